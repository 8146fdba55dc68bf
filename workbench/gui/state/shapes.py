"""What is drawn on a frame: labels and detections, merged into one list of shapes."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.jobs.track_index import best_overlaps
from workbench.project.edits import SAME_BOX
from workbench.project.marks import VERDICTS, Kind, Marks, Origin

_IDENTICAL = 0.95  # IoU


class BoxStyle(Enum):
    """What a box on the picture stands for. `views.painting.STROKES` says how each is drawn."""

    DETECTION = auto()
    CORRECT = auto()
    DRAWN = auto()
    INTERPOLATED = auto()  # between two keyframes
    FALSE_ALARM = auto()
    WRONG_BOX = auto()
    IGNORED = auto()
    CANDIDATE = auto()  # something with no box, or a candidate under the threshold
    REMOVED = auto()  # this and the next two compare before with after
    GAINED = auto()
    LOST = auto()


VERDICT_STYLES = {
    Kind.OBJECT: BoxStyle.CORRECT,
    Kind.REJECT: BoxStyle.FALSE_ALARM,
    Kind.MISPLACED: BoxStyle.WRONG_BOX,
    Kind.IGNORED: BoxStyle.IGNORED,
    Kind.REGION: BoxStyle.IGNORED,
}


@dataclass(frozen=True, eq=False)
class Shape:
    """One box on the picture: a detection, a label, or a hint."""

    box: Boxes  # one row. For DRAWN and CARRIED shapes, `track` ties the keyframes together
    style: BoxStyle
    text: str = ""
    mark: int | None = None  # the stored mark that it shows
    editable: bool = False  # drawn or imported, as against a verdict on a detection

    @property
    def xywh(self) -> np.ndarray:
        """Left, top, width and height, in the picture's pixels."""
        return self.box.xywh[0]

    @property
    def class_id(self) -> int | None:
        """None for an ignored box or region, which holds for every class."""
        return None if self.style is BoxStyle.IGNORED else int(self.box.class_id[0])


def plain_shapes(boxes: Boxes, style: BoxStyle, text: str = "") -> list[Shape]:
    """A shape in that style for each box."""
    return [Shape(boxes[row : row + 1], style, text) for row in range(len(boxes))]


def label_shapes(marks: Marks) -> list[Shape]:
    """A shape for each mark, in the style of its kind."""
    shapes = []
    for row in range(len(marks)):
        kind, origin, pose = Kind(marks.kind[row]), marks.origin[row], marks.boxes.pose[row]
        style = BoxStyle.DRAWN if (kind, origin) == (Kind.OBJECT, Origin.DRAWN) else VERDICT_STYLES[kind]
        text = "" if pose == NONE else marks.poses[pose]
        editable = origin in (Origin.DRAWN, Origin.IMPORTED)
        shapes.append(Shape(marks.boxes[row : row + 1], style, text, int(marks.id[row]), editable))
    return shapes


def frame_shapes(marks: Marks, interpolated: Boxes, detections: Boxes, poses: tuple[str, ...]) -> list[Shape]:
    """From one frame's marks, interpolated boxes and detections. A judged detection shows as its verdict."""
    labels = []
    if len(marks):
        marks = marks[marks.kind <= max(VERDICTS)]
        detection = best_overlaps(marks.boxes, detections)
        # A rejection that spread here is of no more interest once the detector has stopped firing there.
        wanted = ~marks.is_spread | (marks.kind == Kind.OBJECT) | (detection != NONE)
        labels = label_shapes(marks[wanted & ~_is_reclassified(marks)])
        is_verdict = (marks.origin != Origin.DRAWN) & (marks.origin != Origin.IMPORTED)
        judged = best_overlaps(detections, marks.boxes[is_verdict], SAME_BOX) != NONE
        judged[detection[is_verdict & (detection != NONE)]] = True
        detections = detections[~judged]
    found = [
        Shape(detections[row : row + 1], BoxStyle.DETECTION, poses[pose] if 0 <= pose < len(poses) else "")
        for row, pose in enumerate(detections.pose.tolist())
    ]
    between = [
        Shape(interpolated[row], BoxStyle.INTERPOLATED, editable=True) for row in range(len(interpolated))
    ]
    return found + labels + between


def _is_reclassified(marks: Marks) -> np.ndarray:
    """Which marks only say that an object is not of the class that the detector took it for."""
    is_reject = marks.kind == Kind.REJECT
    if not is_reject.any():
        return is_reject
    objects = marks.boxes[marks.kind == Kind.OBJECT]
    row = best_overlaps(marks.boxes, objects, _IDENTICAL, any_class=True)
    return is_reject & (row != NONE) & (np.append(objects.class_id, NONE)[row] != marks.boxes.class_id)
