"""Figures about each tracklet, and mending its path."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.tracking.timing import Timing, frame_times

SMOOTHING_SECONDS = 0.3


@dataclass(frozen=True, eq=False)
class Tracklets:
    """A table of figures with one row for each tracklet, in order of id."""

    id: np.ndarray
    class_id: np.ndarray  # of its best box
    first: np.ndarray  # frame
    last: np.ndarray
    count: np.ndarray  # of boxes
    mean_score: np.ndarray
    best_score: np.ndarray
    best_row: np.ndarray  # the box with that score
    travel: np.ndarray  # the diagonal of the area that its centre visits, in its own heights
    index: np.ndarray  # (boxes,) each box's row in this table, or NONE

    @classmethod
    def of(cls, tracked: Boxes) -> Tracklets:
        """The table of these boxes' tracklets. Boxes with no tracklet are left out."""
        rows = in_track_order(tracked)
        starts = np.flatnonzero(np.diff(tracked.track[rows], prepend=np.int32(NONE)))
        count, index = np.diff(starts, append=len(rows)), np.full(len(tracked), NONE, np.int32)
        index[rows] = np.repeat(np.arange(len(starts), dtype=np.int32), count)
        score = tracked.score[rows]
        best_score = np.maximum.reduceat(score, starts)
        peaks = np.flatnonzero(score == np.repeat(best_score, count))
        centre = tracked.centre[rows]
        extent = np.maximum.reduceat(centre, starts) - np.minimum.reduceat(centre, starts)
        height = np.add.reduceat(tracked.height[rows], starts, dtype=np.float64) / count
        best_row = rows[peaks[np.searchsorted(peaks, starts)]]
        return cls(
            id=tracked.track[rows[starts]],
            class_id=tracked.class_id[best_row],
            first=tracked.frame[rows[starts]],
            last=tracked.frame[rows[starts + count - 1]],
            count=count,
            mean_score=np.add.reduceat(score, starts, dtype=np.float64) / count,
            best_score=best_score,
            best_row=best_row,
            travel=np.hypot(*extent.T) / np.maximum(height, 1e-6),
            index=index,
        )

    def __len__(self) -> int:
        return len(self.id)

    def share(self, chosen: np.ndarray) -> np.ndarray:
        """For a mask over the boxes, the share of each tracklet that it picks."""
        return np.bincount(self.index[chosen & (self.index != NONE)], minlength=len(self)) / self.count

    def per_class(self, values: ArrayLike) -> np.ndarray:
        """For one value, or one for each class, the value for each tracklet."""
        array = np.asarray(values, np.float64)
        return array[self.class_id] if array.ndim else np.full(len(self), array)


def in_track_order(tracked: Boxes) -> np.ndarray:
    """The rows that have a tracklet, by tracklet and then by frame."""
    rows = np.lexsort((tracked.frame, tracked.track))
    return rows[tracked.track[rows] != NONE]


def fill_gaps(tracked: Boxes, timing: Timing = 1.0) -> Boxes:
    """New boxes for the frames that tracklets skip, on the line between the boxes either side.

    A gap that holds a cut is left empty. Without `timing`, frames are taken as evenly spaced.
    """
    ordered, times = tracked[in_track_order(tracked)], frame_times(timing, tracked)
    joined = (np.diff(ordered.track) == 0) & (np.diff(times.segment_of(ordered.frame)) == 0)
    skipped = np.where(joined, np.maximum(np.diff(ordered.frame) - 1, 0), 0)
    rows = np.repeat(np.arange(len(skipped)), skipped)
    before, after = ordered[rows], ordered[rows + 1]
    frame = before.frame + np.arange(len(rows)) - (np.cumsum(skipped) - skipped)[rows] + 1
    began = times.at(before.frame)
    share = (times.at(frame) - began) / (times.at(after.frame) - began)
    return before.with_columns(
        xywh=before.xywh + (after.xywh - before.xywh) * share[:, None],
        frame=frame,
        score=np.minimum(before.score, after.score),
    )


def smooth(tracked: Boxes, seconds: float, timing: Timing = 1.0) -> Boxes:
    """Each box averaged with its tracklet's, up to `seconds` either side, to the nearest frame.

    Neighbours count only in pairs, one as far before as the other is after, so steady motion is not bent.
    Without `timing`, a frame lasts a second.
    """
    rows, times = in_track_order(tracked), frame_times(timing, tracked)
    xywh, frame, track = tracked.xywh[rows], tracked.frame[rows], tracked.track[rows]
    time, segment, step = times.at(frame), times.segment_of(frame), times.step_at(frame)
    radius = np.rint(seconds / step)  # frames
    total, weight = xywh.astype(np.float64), np.ones(len(rows))
    for reach in range(1, min(int(radius.max(initial=0)), (len(rows) - 1) // 2) + 1):
        before, here, after = slice(None, -2 * reach), slice(reach, -reach), slice(2 * reach, None)
        behind, ahead = (time[here] - time[before]) / step[here], (time[after] - time[here]) / step[here]
        paired = (track[before] == track[after]) & (segment[before] == segment[after])
        paired &= (abs(ahead - behind) < 0.5) & (ahead < radius[here] + 0.5)
        share = np.where(paired, 1 - ahead / (radius[here] + 1), 0)
        total[here] += share[:, None] * (xywh[before] + xywh[after])
        weight[here] += 2 * share
    smoothed = tracked.xywh.copy()
    smoothed[rows] = total / weight[:, None]
    return replace(tracked, xywh=smoothed)


def mended(tracked: Boxes, timing: Timing, seconds: float = SMOOTHING_SECONDS) -> Boxes:
    """The tracklets with their gaps filled and their paths smoothed, in frame order."""
    times = frame_times(timing, tracked)
    whole = smooth(Boxes.join([tracked, fill_gaps(tracked, times)]), seconds, times)
    return whole[np.lexsort((whole.track, whole.frame))]
