"""Between a file's `Annotations` and the `Boxes` and `Labels` that the rest of the program uses."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.formats.annotations import ANY_CLASS, Annotations

AnyPath = str | PathLike[str]
ClassNames = str | Sequence[str] | None  # names or numbers; "van,truck" takes two as one


def from_labels(labels: Labels, object_name: str) -> Annotations:
    """Labels as a file holds them. A region to ignore becomes an ignored box on every frame that is written.

    A frame is labelled in full only if it is so for every class that has any labels.
    """
    names = names_by_id(labels.objects, labels.classes or (object_name,))
    labelled = [key for key in names if labels.complete_for(key) or key in labels.objects.class_id]
    complete = labels.complete.intersection(*map(labels.complete_for, labelled))
    frames = sorted(complete.union(labels.objects.frame.tolist(), labels.ignored.frame.tolist()))
    regions = Boxes.of(np.tile(labels.regions.xywh, (len(frames), 1)), np.repeat(frames, len(labels.regions)))
    boxes = Boxes.join([labels.objects, labels.ignored, regions])
    ignored = np.arange(len(boxes)) >= len(labels.objects)
    classes = {key: names[key] for key in labelled} or names
    return Annotations(boxes, ignored, np.where(ignored, ANY_CLASS, boxes.class_id), classes, complete)


def listed(classes: ClassNames) -> tuple[str, ...]:
    """The names as a tuple, however they were given."""
    return (classes,) if classes and isinstance(classes, str) else tuple(classes or ())


def names_by_id(boxes: Boxes, classes: tuple[str, ...]) -> dict[int, str]:
    """By `class_id`. A class past the end of the list is called by its number."""
    return {key: str(key) for key in range(boxes.class_id.max(initial=-1) + 1)} | dict(enumerate(classes))


def objects_of(found: Annotations, path: AnyPath, classes: ClassNames) -> Boxes:
    """The boxes that are not ignored, from classes that `pick` has keyed."""
    found = found[~found.ignored]
    if len(wanted := listed(classes)) > 1 and (found.class_key == ANY_CLASS).any():
        raise WorkbenchError(
            f"{path}: does not say which of {', '.join(wanted)} its boxes are; give it nine columns, with "
            "the class's place in that list in column 8"
        )
    return found.boxes.with_columns(class_id=np.maximum(found.class_key, 0))


def to_labels(found: Annotations, path: AnyPath, classes: ClassNames) -> Labels:
    """From classes that `pick` has keyed. A class that the file lacks is not labelled in full anywhere."""
    wanted, ignored = listed(classes), found.boxes[found.ignored]
    if len(wanted) > 1:  # most formats repeat an ignored box for each class
        _, firsts = np.unique(np.column_stack([ignored.frame, ignored.xywh]), axis=0, return_index=True)
        ignored = ignored[np.sort(firsts)]
    by_class = tuple(
        found.complete if place in found.classes else frozenset() for place in range(len(wanted))
    )
    return Labels(
        objects=objects_of(found, path, classes).with_columns(score=1.0),
        ignored=ignored.with_columns(score=1.0),
        complete=found.complete,
        classes=wanted,
        complete_by_class=by_class if 0 < len(found.classes) < len(wanted) and found.complete else (),
    )
