"""Tracked detections, indexed so that a frame or a tracklet is found without a scan."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.overlap import iou
from workbench.core.pairs import closest
from workbench.project.marks import SAME_OBJECT
from workbench.tracking.tracklets import Tracklets, in_track_order


def best_overlaps(
    boxes: Boxes, others: Boxes, min_iou: float = SAME_OBJECT, any_class: bool = False
) -> np.ndarray:
    """For each box, the row of `others` of its class that overlaps it most, or NONE.

    All must be on one frame, which makes it ten times as quick as `closest`. With `any_class`, a box of
    another class will do where there is none of the same.
    """
    if not (len(boxes) and len(others)):
        return np.full(len(boxes), NONE)
    overlaps, same = iou(boxes.xywh, others.xywh), boxes.class_id[:, None] == others.class_id
    merit = np.where((overlaps >= min_iou) & (same | any_class), overlaps + same, -1)
    return np.where(merit.max(axis=1) >= 0, merit.argmax(axis=1), NONE)


@dataclass(frozen=True, eq=False)
class TrackIndex:
    """Tracked boxes with their table of tracklets, sorted both by frame and by tracklet."""

    boxes: Boxes  # in frame order
    table: Tracklets
    _order: np.ndarray  # the rows of `boxes`, by tracklet and then by frame
    _starts: np.ndarray  # where each tracklet begins in `_order`

    @classmethod
    def of(cls, tracked: Boxes) -> TrackIndex:
        """The index of boxes that all have a track."""
        is_ordered = (tracked.frame[1:] >= tracked.frame[:-1]).all()
        boxes = tracked if is_ordered else tracked[np.argsort(tracked.frame, kind="stable")]
        table = Tracklets.of(boxes)
        return cls(boxes, table, in_track_order(boxes).astype(np.int32), np.cumsum(table.count) - table.count)

    def rows(self, tracks: np.ndarray) -> np.ndarray:
        """The rows of these tracklets in `table`."""
        return self.table.id.searchsorted(tracks)

    def paths(self, tracks: np.ndarray) -> Boxes:
        """Every box of these tracklets, by tracklet and then by frame."""
        rows = self.rows(np.unique(tracks[tracks != NONE]))
        counts = self.table.count[rows]
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return self.boxes[self._order[np.repeat(self._starts[rows], counts) + within]]

    def box_count(self, tracks: np.ndarray) -> int:
        """How many boxes these tracklets have."""
        return int(self.table.count[self.rows(tracks[tracks != NONE])].sum())

    def identify(self, boxes: Boxes) -> Boxes:
        """The boxes, each with the tracklet that it lies on, or NONE. Tracking anew changes the ids."""
        if not len(boxes):
            return boxes
        first, last = boxes.frame.min(), boxes.frame.max()
        near = self.boxes.between(first, last)
        rows = (
            best_overlaps(boxes, near, any_class=True) if first == last else closest(boxes, near, SAME_OBJECT)
        )
        return replace(boxes, track=np.append(near.track, np.int32(NONE))[rows])


NO_TRACKS = TrackIndex.of(Boxes.of())
