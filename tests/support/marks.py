"""Boxes and edits for tests of the store."""

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.project import edits
from workbench.project.marks import Kind


def tracklet(track=1, frames=range(1, 21), x=10.0, speed=1.0, score=0.9):
    frames = np.array(frames)
    return Boxes.of([(x + speed * frame, 20, 16, 40) for frame in frames], frames, score, track)


def contents(marks):
    """Comparable whatever the order of the rows."""
    boxes = marks.boxes
    columns = (marks.id, marks.kind, marks.origin, boxes.frame, boxes.track, boxes.pose, *boxes.xywh.T)
    names = np.where(marks.has_class, np.array(marks.classes or [""])[boxes.class_id], "")
    return sorted(zip(*(column.tolist() for column in (*columns, names)), strict=True))


def random_edit(project, random):
    """Any one of the commands, or an undo or a redo. It depends only on the marks and `random`."""
    boxes = tracklet(x=30.0 * random.integers(4))
    box, frame = boxes[int(random.integers(20))], int(random.integers(1, 21))
    ids = np.sort(project.marks.of_kind(Kind.OBJECT).id)
    some = ids[random.integers(len(ids))] if len(ids) else -1
    xywh = random.uniform(5, 60, 4)
    steps = [
        lambda: project.do(edits.judge, box, Kind.OBJECT, boxes),
        lambda: project.do(edits.judge, box, Kind.REJECT, boxes),
        lambda: project.do(edits.judge, box, None, boxes),
        lambda: project.do(edits.draw, frame, xywh),
        lambda: project.do(edits.draw, frame, xywh, class_name=f"class {frame % 2}"),
        lambda: project.do(edits.change_class, box, f"class {frame % 2}", boxes),
        lambda: project.do(edits.move, some, xywh),
        lambda: project.do(edits.delete, [some]),
        lambda: project.do(edits.name_pose, [some], f"pose {frame % 3}"),
        lambda: project.do(edits.ignore_region, xywh),
        lambda: project.do(edits.prune, frame, boxes),
        lambda: project.do(edits.complete, frame, boxes),
        lambda: project.do(edits.reopen, frame),
        lambda: project.do(edits.add_checks, [frame]),
        lambda: project.do(edits.split, box),
        lambda: project.do(edits.join, box, tracklet(x=200.0)[0]),
        lambda: project.do(edits.import_labels, Labels(boxes[:3], complete=frozenset({2})), "file"),
        project.undo,
        project.undo,
        project.redo,
    ]
    return steps[random.integers(len(steps))]()
