"""The tracker of Sharma's thesis: link what is beyond doubt, then join the pieces over ever longer gaps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.tracking.linking import Motion, best_links, clear_links, fit_ends
from workbench.tracking.tracklets import Tracklets, fill_gaps, smooth

MIN_SECONDS = 0.5
MIN_CONFIDENT_SHARE = 0.1
P = dict(
    place=0.06,
    speed=0.8,
    turn=0.15,
    size=0.15,
    confidence=0.35,
    look=0.04,
    weak=2.0,
    window=0.7,
    cost=6.0,
    m0=1.5,
    m1=0.7,
    m2=0.3,
    share=0.3,
)


def track(
    boxes: Boxes,
    fps: float,
    cuts: Sequence[int] = (),
    appearance: np.ndarray | None = None,
    max_gap: float = 1.5,
    progress: Progress = SILENT,
) -> Boxes:
    """The same rows, each with a tracklet, numbered from 1 in order of first frame.

    Scores may be on any scale. A tracklet skips at most `max_gap` seconds, and never crosses a cut.
    """
    if not len(boxes):
        return boxes
    order = np.argsort(boxes.frame, kind="stable")
    frame, state = boxes.frame[order].astype(np.int64), _states(boxes)[order]
    looks = (
        np.zeros((len(boxes), 0), np.float32) if appearance is None else appearance[order].astype(np.float32)
    )
    motion = Motion(
        P["place"], P["speed"] / fps, P["turn"] / fps, P["size"], P["confidence"], P["look"], P["weak"]
    )
    window = max(4, round(P["window"] * fps))
    ends = np.append(np.sort(np.asarray(cuts, np.int64)) - 1, np.iinfo(np.int32).max)
    recording_end = ends[np.searchsorted(ends, frame)]

    following, preceding = np.full(len(boxes), -1), np.full(len(boxes), -1)
    for reach, margin in progress.over(_rounds(1 + round(max_gap * fps))):
        tails, heads = np.flatnonzero(following < 0), np.flatnonzero(preceding < 0)
        starts = np.searchsorted(frame[heads], frame[tails], "right")
        stops = np.searchsorted(frame[heads], np.minimum(frame[tails] + reach, recording_end[tails]), "right")
        partners, costs = best_links(
            *fit_ends(tails, preceding, frame, state, looks, window, motion),
            *fit_ends(heads, following, frame, state, looks, window, motion),
            starts,
            stops,
            motion,
            P["cost"],
        )
        linked_tails, linked_heads = clear_links(partners, costs, margin)
        following[tails[linked_tails]], preceding[heads[linked_heads]] = (
            heads[linked_heads],
            tails[linked_tails],
        )

    ids = np.empty(len(boxes), np.int32)
    ids[order] = _number_chains(preceding)
    return replace(boxes, track=ids)


def confident_tracks(tracked: Boxes, threshold: float, fps: float) -> Boxes:
    """The tracklets that last and often reach `threshold`, filled in and smoothed, in frame order."""
    tracklets = Tracklets.of(tracked)
    lasting = tracklets.count >= MIN_SECONDS * fps
    trusted = lasting & (tracklets.share(tracked.score >= np.float32(threshold)) >= P["share"])
    kept = tracked[np.isin(tracked.track, tracklets.id[trusted])]
    whole = smooth(Boxes.join([kept, fill_gaps(kept)]), max(1, round(0.3 * fps)))
    return whole[np.lexsort((whole.track, whole.frame))]


def _states(boxes: Boxes) -> np.ndarray:
    low, high = np.quantile(boxes.score.astype(np.float64), (0.01, 0.99))
    confidence = np.clip((boxes.score - low) / (high - low), 0, 1) if high > low else np.ones(len(boxes))
    return np.column_stack([boxes.centre, np.log(np.maximum(boxes.xywh[:, 2:].max(axis=1), 1.0)), confidence])


def _rounds(longest: int) -> list[tuple[int, float]]:
    """How many frames ahead each round looks, and the margin that it asks for."""
    rounds = [(1, P["m0"]), (1, P["m0"]), (1, P["m1"])]
    while rounds[-1][0] < longest:
        rounds.append((min(2 * rounds[-1][0], longest), P["m1"]))
    return [*rounds, (longest, P["m2"])]


def _number_chains(preceding: np.ndarray) -> np.ndarray:
    """Each box's tracklet. Every pass doubles how far back a box looks for its first."""
    first = np.where(preceding < 0, np.arange(len(preceding)), preceding)
    while not np.array_equal(further := first[first], first):
        first = further
    return np.cumsum(preceding < 0)[first]
