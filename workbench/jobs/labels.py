"""Label files as `Labels`: for an import into a project, and for the options of `adapt`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.words import counted
from workbench.formats.annotations import Footage, Notify
from workbench.formats.table import classes_in, read_boxes, read_rejects, read_truth
from workbench.project import edits
from workbench.project.marks import NO_MARKS
from workbench.video.base import Video

Meaning = Literal["truth", "objects", "rejects"]  # frames labelled in full; some objects; some false alarms


def read_label_file(
    path: Path, meaning: Meaning, video: Video, classes: Sequence[str], notify: Notify | None = None
) -> Labels:
    """What `edits.import_labels` should add to a project that looks for `classes`. It stores nothing.

    The file's other classes are kept under their own names. Frames past the footage's end are left out.
    """
    footage, tell = Footage.of(video), notify or (lambda _: None)
    others = [name for name in classes_in(path, footage, classes) if name not in classes]
    labels = _read(path, meaning, footage, (*classes, *others), notify, strict=True)
    if others:
        tell(f"{path}: its labels of {', '.join(others)} are kept, but the project is not looking for that")
    inside = labels.on(video.numbers)
    if beyond := len(labels.frames()) - len(inside.frames()):
        tell(f"{path}: left out {counted(beyond, 'frame')} past the end of the footage")
    return inside


def read_labels(
    video: Video,
    labels: Path | None = None,
    rejects: Path | None = None,
    truth: Path | None = None,
    onto: Labels | None = None,
    notify: Notify | None = None,
    classes: Sequence[str] = ("person",),
    strict: bool = False,
) -> Labels:
    """The three kinds of label file as one set of labels in `classes`, added to those of `onto`.

    Unless `strict`, a file whose only class has another name is taken to hold the one that is wanted.
    """
    footage, parts = Footage.of(video), [(onto or Labels()).in_classes(classes)]
    files: dict[Meaning, Path | None] = {"truth": truth, "objects": labels, "rejects": rejects}
    for meaning, path in files.items():
        if path:
            parts.append(_read(path, meaning, footage, tuple(classes), notify, strict))
            if (last := max(parts[-1].frames(), default=0)) > video.frame_count:
                raise WorkbenchError(
                    f"{path}: has labels on frame {last:,}, but {video.path} has {video.frame_count:,} frames"
                )
    marks = NO_MARKS.looking_for(classes)  # importing keeps an object in two of the files from counting twice
    for part in parts:
        marks = marks.applied(
            edits.import_labels(marks, replace(part, rejects=Boxes.of()), "").added, NO_MARKS
        )
    return replace(marks.labels, rejects=Boxes.join(part.rejects for part in parts))


def _read(
    path: Path,
    meaning: Meaning,
    footage: Footage,
    classes: tuple[str, ...],
    notify: Notify | None,
    strict: bool,
) -> Labels:
    if meaning == "truth":
        return read_truth(path, classes, footage, notify=notify, strict=strict)
    if meaning == "objects":
        return Labels(
            objects=read_boxes(path, classes, footage, notify=notify, strict=strict), classes=classes
        )
    return Labels(rejects=read_rejects(path, classes, footage, notify=notify, strict=strict), classes=classes)
