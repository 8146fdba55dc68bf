"""Figures about each tracklet, and mending its path."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes


@dataclass(frozen=True, eq=False)
class Tracklets:
    """One row for each tracklet, in order of id."""

    id: np.ndarray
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
        return cls(
            id=tracked.track[rows[starts]],
            first=tracked.frame[rows[starts]],
            last=tracked.frame[rows[starts + count - 1]],
            count=count,
            mean_score=np.add.reduceat(score, starts, dtype=np.float64) / count,
            best_score=best_score,
            best_row=rows[peaks[np.searchsorted(peaks, starts)]],
            travel=np.hypot(*extent.T) / np.maximum(height, 1e-6),
            index=index,
        )

    def __len__(self) -> int:
        return len(self.id)

    def share(self, chosen: np.ndarray) -> np.ndarray:
        """For a mask over the boxes, the share of each tracklet that it picks."""
        return np.bincount(self.index[chosen & (self.index != NONE)], minlength=len(self)) / self.count


def in_track_order(tracked: Boxes) -> np.ndarray:
    """The rows that have a tracklet, by tracklet and then by frame."""
    rows = np.lexsort((tracked.frame, tracked.track))
    return rows[tracked.track[rows] != NONE]


def fill_gaps(tracked: Boxes) -> Boxes:
    """New boxes for the frames that tracklets skip, on the line between the boxes either side."""
    ordered = tracked[in_track_order(tracked)]
    skipped = np.where(np.diff(ordered.track) == 0, np.maximum(np.diff(ordered.frame) - 1, 0), 0)
    rows = np.repeat(np.arange(len(skipped)), skipped)
    step = np.arange(len(rows)) - (np.cumsum(skipped) - skipped)[rows] + 1
    before, after = ordered[rows], ordered[rows + 1]
    return before.with_columns(
        xywh=before.xywh + (after.xywh - before.xywh) * (step / (skipped[rows] + 1))[:, None],
        frame=before.frame + step,
        score=np.minimum(before.score, after.score),
    )


def smooth(tracked: Boxes, radius: int) -> Boxes:
    """Each box averaged with its tracklet's, up to `radius` frames either side.

    Neighbours count only in pairs, one as far before as the other is after, so steady motion is not bent.
    """
    rows = in_track_order(tracked)
    xywh, frame, track = tracked.xywh[rows], tracked.frame[rows], tracked.track[rows]
    total, weight = xywh.astype(np.float64), np.ones(len(rows))
    for reach in range(1, min(radius, (len(rows) - 1) // 2) + 1):
        before, here, after = slice(None, -2 * reach), slice(reach, -reach), slice(2 * reach, None)
        ahead = frame[after] - frame[here]
        paired = (track[before] == track[after]) & (frame[here] - frame[before] == ahead) & (ahead <= radius)
        share = np.where(paired, 1 - ahead / (radius + 1), 0)
        total[here] += share[:, None] * (xywh[before] + xywh[after])
        weight[here] += 2 * share
    smoothed = tracked.xywh.copy()
    smoothed[rows] = total / weight[:, None]
    return replace(tracked, xywh=smoothed)
