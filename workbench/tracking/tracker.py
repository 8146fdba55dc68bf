"""The tracker of Sharma's thesis: link what is beyond doubt, then join the pieces over ever longer gaps."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import Boxes, group_rows
from workbench.core.pairs import closest
from workbench.core.progress import SILENT, Progress, checkpoint
from workbench.tracking.judgement import confident_tracks
from workbench.tracking.linking import best_links, clear_links, fit_ends
from workbench.tracking.time_lapse import apparent_rate
from workbench.tracking.timing import Timing, detection_stride, frame_times
from workbench.video.times import FrameTimes

# How far a link's cost must be under its rivals': at first, as tracklets grow, and in the last rounds.
_STRICT, _USUAL, _LAX = 1.5, 0.7, 0.12
_AT_ONCE = 100_000  # boxes: on hours of footage, memory stays small and Cancel quick
_CONTEXT = 6  # longest gaps, either side of those boxes, that are linked along with them
# The share of the confident boxes that tracks keep at the true rate, and one that casts doubt on the rate.
_USUALLY_KEPT, _TOO_FEW_KEPT = 0.85, 0.6
_FASTEST_TRAFFIC = 7  # times a walk, in the objects' own sizes; far cars on a motorway reach 6
# Between pictures this many seconds apart motion is hard to follow, but a box that stays put is not.
_SPARSE, _TOO_SPARSE, _SAME_PLACE = 1.2, 90.0, 0.8
_SPARSE_SLACK = 0.6  # taken off a link's cost there, as even the true one is a poor match


def track(
    boxes: Boxes,
    timing: Timing,
    cuts: Sequence[int] = (),
    appearance: np.ndarray | None = None,
    max_gap: float = 1.5,
    progress: Progress = SILENT,
) -> Boxes:
    """The same rows, each with a tracklet, numbered from 1 in order of first frame.

    Scores may be on any scale, and `appearance` comes from `describe`. A tracklet has one class, skips
    at most `max_gap` seconds, and crosses neither the footage's cuts nor those in `cuts`.
    """
    if not len(boxes):
        return boxes
    times = frame_times(timing, boxes)
    times = replace(times, cuts=tuple(sorted({*times.cuts, *cuts})))
    order = np.argsort(boxes.frame, kind="stable")
    stride = detection_stride(boxes.frame, 1 + round(max_gap * times.fps))
    appearance = np.zeros((len(boxes), 0), np.uint8) if appearance is None else appearance
    preceding, done = np.full(len(boxes), -1), 0
    for _, places in group_rows(boxes.class_id[order]):
        part = progress.part(done / len(boxes), (done := done + len(places)) / len(boxes))
        linked = _link_in_parts(boxes, order[places], appearance, times, stride, max_gap, part)
        preceding[places] = np.where(linked >= 0, places[linked], -1)
    ids = np.empty(len(boxes), np.int32)
    ids[order] = _number_chains(preceding)
    return replace(boxes, track=ids)


def find_tracks(
    boxes: Boxes,
    timing: Timing,
    thresholds: ArrayLike,
    appearance: np.ndarray | None = None,
    progress: Progress = SILENT,
    notify: Callable[[str], None] | None = None,
) -> Boxes:
    """From a detector's candidates to the tracks worth keeping, mended and in frame order.

    Motion that is too fast to follow is tracked at the rate at which it would be a walk. If it is too fast
    even for traffic, `notify` is told of a time-lapse.
    """
    times = frame_times(timing, boxes)
    confident = boxes.above(thresholds)

    def tracks_at(times: FrameTimes, progress: Progress) -> tuple[Boxes, float]:
        """The tracks, and the share of the confident boxes that they keep."""
        tracked = track(boxes, times, appearance=appearance, progress=progress)
        kept = confident_tracks(tracked, thresholds, times)
        return kept, len(kept.above(thresholds)) / max(len(confident), 1)

    kept, share = tracks_at(times, progress)
    if share >= _TOO_FEW_KEPT or not (rate := apparent_rate(confident, times)):
        return kept
    is_time_lapse = times.fps > _FASTEST_TRAFFIC * rate
    # In a crowd the nearest box is often another object, so the apparent rate errs on the high side.
    while (retimed := tracks_at(times.at_rate(rate), progress.part(1, 1)))[1] < _USUALLY_KEPT and rate > 1:
        rate = max(rate / 2, 1.0)
    if notify and is_time_lapse:
        notify(
            f"Objects move too far between frames for {times.fps:.3g} frames a second, so this looks like "
            f"a time-lapse. It was tracked as {rate:.2g} a second; give the true rate with --fps"
        )
    return retimed[0]


def _link_in_parts(
    boxes: Boxes,
    rows: np.ndarray,
    appearance: np.ndarray,
    times: FrameTimes,
    stride: int,
    max_gap: float,
    progress: Progress,
) -> np.ndarray:
    """For these rows, which are in frame order, the place among them of each one's predecessor, or -1."""
    seconds = times.at(boxes.frame[rows])
    score_range = np.quantile(boxes.score[rows].astype(np.float64), (0.01, 0.99))
    context = _CONTEXT * (max(max_gap, 1.0) + stride / times.fps)
    preceding, taken = np.full(len(rows), -1), np.zeros(len(rows), bool)
    for start in range(0, len(rows), _AT_ONCE):
        stop = min(start + _AT_ONCE, len(rows))
        first, last = np.searchsorted(seconds, (seconds[start] - context, seconds[stop - 1] + context))
        near, part = rows[first:last], progress.part(start / len(rows), stop / len(rows))
        linked = _link(boxes[near], score_range, appearance[near], times, stride, max_gap, part)
        heads = start + np.flatnonzero(linked[start - first : stop - first] >= 0)
        tails = first + linked[heads - first]
        free = ~taken[tails]  # two parts may, rarely, see their border differently
        preceding[heads[free]], taken[tails] = tails[free], True
    return preceding


def _link(
    boxes: Boxes,
    score_range: np.ndarray,
    appearance: np.ndarray,
    times: FrameTimes,
    stride: int,
    max_gap: float,
    progress: Progress,
) -> np.ndarray:
    """For boxes in frame order, the row before each on its tracklet, or -1."""
    frame, state = boxes.frame.astype(np.int64), _states(boxes, *score_range)
    seconds, step, segment = times.at(frame), times.step_at(frame), times.segment_of(frame)
    # The frames that a link may span at the rate there, and the first row that is out of its reach.
    span = np.maximum(1 + np.rint(max_gap / step), stride)
    limit = np.minimum(
        np.searchsorted(seconds, seconds + (span + 0.5) * step), np.searchsorted(segment, segment, "right")
    )
    following, preceding = np.full(len(boxes), -1), np.full(len(boxes), -1)
    sparse = np.flatnonzero((stride * step > _SPARSE) & (stride * step <= _TOO_SPARSE))
    tails, heads = _unmoved(boxes, sparse, stride, limit)
    following[tails], preceding[heads] = heads, tails
    slack = np.where(stride * step > _SPARSE, _SPARSE_SLACK, 0.0)
    columns = frame / stride, seconds, 1 / (stride * step), state, appearance
    for reach, margin in progress.over(_rounds(stride, int(span.max()))):
        checkpoint()
        tails, heads = np.flatnonzero(following < 0), np.flatnonzero(preceding < 0)
        starts = np.searchsorted(frame[heads], frame[tails], "right")
        stops = np.searchsorted(frame[heads], frame[tails] + reach, "right")
        stops = np.minimum(stops, np.searchsorted(heads, limit[tails]))
        fits = *fit_ends(tails, preceding, *columns), *fit_ends(heads, following, *columns)
        tail_rows, head_rows = clear_links(*best_links(*fits, starts, stops, slack[tails]), margin)
        following[tails[tail_rows]], preceding[heads[head_rows]] = heads[head_rows], tails[tail_rows]
    return preceding


def _unmoved(boxes: Boxes, rows: np.ndarray, stride: int, limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tails and heads, among these rows, of boxes that are at the same place in the next picture."""
    some = boxes[rows]
    partners = closest(replace(some, frame=some.frame + stride), some, _SAME_PLACE)
    linked = (partners >= 0) & (rows[partners] < limit[rows])
    heads, firsts = np.unique(rows[partners[linked]], return_index=True)
    return rows[linked][firsts], heads


def _states(boxes: Boxes, low: float, high: float) -> np.ndarray:
    confidence = np.clip((boxes.score - low) / (high - low), 0, 1) if high > low else np.ones(len(boxes))
    return np.column_stack([boxes.centre, np.log(np.maximum(boxes.xywh[:, 2:].max(axis=1), 1.0)), confidence])


def _rounds(stride: int, longest: int) -> list[tuple[int, float]]:
    """How many frames ahead each round looks, and the margin that it asks for."""
    rounds = [(stride, _STRICT), (stride, _STRICT), (stride, _USUAL)]
    while rounds[-1][0] < longest:
        rounds.append((min(2 * rounds[-1][0], longest), _USUAL))
    return [*rounds, (longest, _LAX), (longest, _LAX)]


def _number_chains(preceding: np.ndarray) -> np.ndarray:
    """Each box's tracklet. Every pass doubles how far back a box looks for its first."""
    first = np.where(preceding < 0, np.arange(len(preceding)), preceding)
    while not np.array_equal(further := first[first], first):
        first = further
    return np.cumsum(preceding < 0)[first]
