"""Tracked detections, indexed so that the GUI thread finds a frame or a tracklet without a scan."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.overlap import iou
from workbench.core.pairs import closest
from workbench.project.marks import SAME_OBJECT
from workbench.tracking.tracklets import Tracklets, in_track_order


def best_overlaps(boxes: Boxes, others: Boxes, min_iou: float = SAME_OBJECT) -> np.ndarray:
    """What `closest` gives for boxes that are all on one frame, in a tenth of the time."""
    if not (len(boxes) and len(others)):
        return np.full(len(boxes), NONE)
    overlaps = iou(boxes.xywh, others.xywh)
    return np.where(overlaps.max(axis=1) >= min_iou, overlaps.argmax(axis=1), NONE)


@dataclass(frozen=True, eq=False)
class TrackIndex:
    boxes: Boxes  # in frame order
    table: Tracklets
    _order: np.ndarray  # the rows of `boxes`, by tracklet and then by frame
    _starts: np.ndarray  # where each tracklet begins in `_order`

    @classmethod
    def of(cls, tracked: Boxes) -> TrackIndex:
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
        return int(self.table.count[self.rows(tracks[tracks != NONE])].sum())

    def identify(self, boxes: Boxes) -> Boxes:
        """The boxes, each with the tracklet that it lies on, or NONE. Tracking anew changes the ids."""
        if not len(boxes):
            return boxes
        first, last = boxes.frame.min(), boxes.frame.max()
        near = self.boxes.between(first, last)
        rows = best_overlaps(boxes, near) if first == last else closest(boxes, near, SAME_OBJECT)
        return replace(boxes, track=np.append(near.track, np.int32(NONE))[rows])


NO_TRACKS = TrackIndex.of(Boxes.of())
