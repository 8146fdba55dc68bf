"""Tracklets as the user sees them: the tracker's, with the user's splits and joins."""

from dataclasses import replace

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.pairs import closest
from workbench.core.progress import SILENT, Progress
from workbench.project.marks import SAME_OBJECT, Kind, Marks
from workbench.tracking.tracker import track
from workbench.video.base import Video


def tracklets(boxes: Boxes, video: Video, marks: Marks | None = None, progress: Progress = SILENT) -> Boxes:
    """The boxes with their `track` set."""
    tracked = track(boxes, video, progress=progress)
    return tracked if marks is None else corrected(tracked, marks)


def corrected(tracked: Boxes, marks: Marks) -> Boxes:
    """Splits and joins are stored as boxes, so they apply to whichever tracklets pass there now."""
    changes = marks.of_kind(Kind.SPLIT, Kind.JOIN)
    if not len(changes):
        return tracked
    changes = changes[np.argsort(changes.id)]
    ids, frame = tracked.track.copy(), tracked.frame
    first_ends: dict[int, int] = {}
    rows = closest(changes.boxes, tracked, SAME_OBJECT)
    for kind, pair, row in zip(changes.kind, changes.boxes.track, rows, strict=True):
        if row < 0:
            continue
        own = np.flatnonzero(ids == ids[row])
        if kind == Kind.SPLIT:
            ids[own[frame[own] >= frame[row]]] = ids.max() + 1
        elif (other := first_ends.setdefault(pair, row)) != row:
            # A tracklet has one box a frame, so where the two overlap in time the second keeps its own.
            ids[own[~np.isin(frame[own], frame[ids == ids[other]])]] = ids[other]
    return replace(tracked, track=ids)
