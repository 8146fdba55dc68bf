"""The tracker of Sharma's thesis: link what is beyond doubt, then join the pieces over ever longer gaps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress, checkpoint
from workbench.tracking.linking import best_links, clear_links, fit_ends
from workbench.tracking.tracklets import Tracklets, fill_gaps, smooth

MIN_SECONDS, MIN_BOXES = 0.5, 3
MIN_CONFIDENT_SHARE = 0.5
# How far a link's cost must be under its rivals': at first, as tracklets grow, and in the last rounds.
_STRICT, _USUAL, _LAX = 1.5, 0.7, 0.12
_AT_ONCE = 100_000  # boxes: on hours of footage, memory stays small and Cancel quick
_CONTEXT = 6  # longest gaps, either side of those boxes, that are linked along with them


def track(
    boxes: Boxes,
    fps: float,
    cuts: Sequence[int] = (),
    appearance: np.ndarray | None = None,
    max_gap: float = 1.5,
    progress: Progress = SILENT,
) -> Boxes:
    """The same rows, each with a tracklet, numbered from 1 in order of first frame.

    Scores may be on any scale, and `appearance` comes from `describe`.
    A tracklet skips at most `max_gap` seconds, and never crosses a cut.
    """
    if not len(boxes):
        return boxes
    order = np.argsort(boxes.frame, kind="stable")
    frame, score_range = boxes.frame[order], np.quantile(boxes.score.astype(np.float64), (0.01, 0.99))
    longest = 1 + round(max_gap * fps)
    step, context = _step(frame, longest), _CONTEXT * max(longest, round(fps))
    preceding, taken = np.full(len(boxes), -1), np.zeros(len(boxes), bool)
    for start in range(0, len(boxes), _AT_ONCE):
        stop = min(start + _AT_ONCE, len(boxes))
        first = np.searchsorted(frame, frame[start] - context)
        rows = order[first : np.searchsorted(frame, frame[stop - 1] + context)]
        looks = np.zeros((len(rows), 0), np.uint8) if appearance is None else appearance[rows]
        part = progress.part(start / len(boxes), stop / len(boxes))
        linked = _link(boxes[rows], score_range, looks, cuts, fps, step, longest, part)
        heads = start + np.flatnonzero(linked[start - first : stop - first] >= 0)
        tails = first + linked[heads - first]
        free = ~taken[tails]  # two parts may, rarely, see their border differently
        preceding[heads[free]], taken[tails] = tails[free], True
    ids = np.empty(len(boxes), np.int32)
    ids[order] = _number_chains(preceding)
    return replace(boxes, track=ids)


def _link(
    boxes: Boxes,
    score_range: np.ndarray,
    looks: np.ndarray,
    cuts: Sequence[int],
    fps: float,
    step: int,
    longest: int,
    progress: Progress,
) -> np.ndarray:
    """For boxes in frame order, the row before each on its tracklet, or -1."""
    frame, state = boxes.frame.astype(np.int64), _states(boxes, *score_range)
    ends = np.append(np.sort(np.asarray(cuts, np.int64)) - 1, np.iinfo(np.int32).max)
    recording_end, time = ends[np.searchsorted(ends, frame)], frame / step
    following, preceding = np.full(len(boxes), -1), np.full(len(boxes), -1)
    for reach, margin in progress.over(_rounds(step, longest)):
        checkpoint()
        tails, heads = np.flatnonzero(following < 0), np.flatnonzero(preceding < 0)
        starts = np.searchsorted(frame[heads], frame[tails], "right")
        stops = np.searchsorted(frame[heads], np.minimum(frame[tails] + reach, recording_end[tails]), "right")
        tail_fits = fit_ends(tails, preceding, time, state, looks, fps / step)
        head_fits = fit_ends(heads, following, time, state, looks, fps / step)
        partners, costs = best_links(*tail_fits, *head_fits, starts, stops, fps / step)
        tail_rows, head_rows = clear_links(partners, costs, margin)
        following[tails[tail_rows]], preceding[heads[head_rows]] = heads[head_rows], tails[tail_rows]
    return preceding


def trusted(
    tracked: Boxes, threshold: float, fps: float, min_share: float = MIN_CONFIDENT_SHARE
) -> np.ndarray:
    """Which boxes are on a tracklet that lasts and often reaches `threshold`.

    Those before it first does, and after it last does, are left out: there it drifts off its object.
    """
    tracklets, confident = Tracklets.of(tracked), tracked.score >= np.float32(threshold)
    lasting = tracklets.count >= max(MIN_BOXES, MIN_SECONDS * fps / _step(tracked.frame, math.ceil(fps)))
    sure = Tracklets.of(tracked[confident])
    ids = tracklets.id[lasting & (tracklets.share(confident) >= min_share)]
    kept = np.isin(tracked.track, np.intersect1d(ids, sure.id))
    row, frame = np.searchsorted(sure.id, tracked.track[kept]), tracked.frame[kept]
    kept[kept] = (frame >= sure.first[row]) & (frame <= sure.last[row])
    return kept


def confident_tracks(tracked: Boxes, threshold: float, fps: float) -> Boxes:
    """The trusted tracklets, filled in and smoothed, in frame order."""
    kept = tracked[trusted(tracked, threshold, fps)]
    whole = smooth(Boxes.join([kept, fill_gaps(kept)]), max(1, round(0.3 * fps)))
    return whole[np.lexsort((whole.track, whole.frame))]


def _step(frames: np.ndarray, most: int) -> int:
    """Detections made on every n-th frame only are footage at a lower rate, with no gaps."""
    return int(np.diff(np.unique(frames)).min(initial=most))


def _states(boxes: Boxes, low: float, high: float) -> np.ndarray:
    confidence = np.clip((boxes.score - low) / (high - low), 0, 1) if high > low else np.ones(len(boxes))
    return np.column_stack([boxes.centre, np.log(np.maximum(boxes.xywh[:, 2:].max(axis=1), 1.0)), confidence])


def _rounds(step: int, longest: int) -> list[tuple[int, float]]:
    """How many frames ahead each round looks, and the margin that it asks for."""
    rounds = [(step, _STRICT), (step, _STRICT), (step, _USUAL)]
    while rounds[-1][0] < longest:
        rounds.append((min(2 * rounds[-1][0], longest), _USUAL))
    return [*rounds, (longest, _LAX), (longest, _LAX)]


def _number_chains(preceding: np.ndarray) -> np.ndarray:
    """Each box's tracklet. Every pass doubles how far back a box looks for its first."""
    first = np.where(preceding < 0, np.arange(len(preceding)), preceding)
    while not np.array_equal(further := first[first], first):
        first = further
    return np.cumsum(preceding < 0)[first]
