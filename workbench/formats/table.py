"""The label formats, and the one way in and one way out that all reading and writing takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import creating_folder, replacing
from workbench.core.labels import Labels
from workbench.core.words import counted
from workbench.formats import coco, cvat, cvml, label_studio, labelme, mot, voc, yolo
from workbench.formats.annotations import (
    ANY_CLASS,
    Annotations,
    BadLabels,
    Footage,
    Notify,
    ReadOptions,
)
from workbench.formats.archive import is_archive, unpacked
from workbench.formats.classes import copied_to_every_class, keys_named, note_garbled, pick
from workbench.formats.core_types import (
    AnyPath,
    ClassNames,
    from_labels,
    listed,
    names_by_id,
    objects_of,
    to_labels,
)
from workbench.formats.folders import files_in
from workbench.formats.identify import coco_parts, format_of
from workbench.formats.losses import Holds, fit
from workbench.formats.numbers import numbers_of
from workbench.formats.scaling import scaled_to
from workbench.formats.text import MAX_BYTES, read_json, read_text


@dataclass(frozen=True)
class LabelFormat:
    """A label format: its names, its reader and writer, and what it can store."""

    name: str
    title: str
    suffix: str  # empty for a folder
    read: Callable[[Path, ReadOptions], Annotations]
    write: Callable[[Path, Annotations], None] | None = None
    holds: Holds = ~Holds.SHARED_IGNORED


def _read_json(path: Path, options: ReadOptions) -> Annotations:
    """Any kind of JSON, which is parsed only once; or the folder of a COCO data set in parts."""
    document = coco.joined(coco_parts(path), path) if path.is_dir() else read_json(path)
    if labelme.recognises(document):
        return replace(labelme.read(path, options), format_name="labelme")
    if label_studio.recognises(document):
        return replace(label_studio.read(document, options), format_name="label-studio")
    if coco.recognises(document):
        return coco.read(document, options)
    raise BadLabels("is JSON, but not COCO's, labelme's or Label Studio's")


FORMATS = {
    each.name: each
    for each in (
        LabelFormat(
            "mot",
            "MOTChallenge",
            ".txt",
            mot.read,
            mot.write,
            Holds.TRACKS | Holds.IGNORED | Holds.SHARED_IGNORED | Holds.PIXELS,
        ),
        LabelFormat(
            "cvat", "CVAT for video", ".xml", cvat.read, cvat.write, ~(Holds.SIZES | Holds.SHARED_IGNORED)
        ),
        LabelFormat("coco", "COCO", ".json", _read_json, coco.write),
        LabelFormat("yolo", "YOLO", "", yolo.read, yolo.write, Holds.EMPTY_FRAMES),
        LabelFormat("voc", "Pascal VOC", "", voc.read, voc.write),
        LabelFormat("cvml", "CAVIAR and PETS XML", ".xml", cvml.read),
        LabelFormat("labelme", "labelme", ".json", labelme.read),
        LabelFormat("label-studio", "Label Studio", ".json", _read_json),
    )
}
_BY_SUFFIX = {".txt": "mot", ".csv": "mot", ".xml": "cvat", ".json": "coco"}


def read(
    path: AnyPath,
    classes: ClassNames = None,
    footage: Footage | None = None,
    notify: Notify | None = None,
    every_class: bool = False,
    strict: bool = True,
    **known: Any,
) -> Annotations:
    """Any label file, folder or zip archive, with the classes that `pick` chooses, or with `every_class`.

    `notify` hears of what was left out or assumed. `known` is for `ReadOptions`.
    """
    path, wanted = Path(path), listed(classes)
    tell = telling(path, notify)
    with blaming(path), unpacked(path) if is_archive(path) else nullcontext() as archive:
        name, source = format_of(archive or path)
        known.setdefault("archive", archive)
        options = ReadOptions(tell, footage=footage, wanted=wanted, **known)
        with numbers_of(lambda: _texts_under(source)):
            found = FORMATS[name].read(source, options)
        found = replace(found, format_name=found.format_name or name)
        note_garbled(found.classes, tell)
        if footage:
            found = scaled_to(found, lambda frame: footage.picture(frame).size, tell)
        elif truth := known.get("truth"):
            found = scaled_to(found, lambda frame: truth.picture(frame).size, tell)
        return found if every_class else pick(found, wanted, tell, strict)


def write(
    path: AnyPath,
    annotations: Annotations,
    format: str | None = None,
    footage: Footage | None = None,
    keep_order: bool = False,
) -> list[str]:
    """Whole or not at all. Returns a sentence for each thing that the format could not hold.

    With `keep_order`, MOT numbers the classes in the order given, and no list of them is written.
    """
    path, notes = Path(path), list[str]()
    tell = telling(path, notes.append)
    with blaming(path):
        chosen = format_for(path, format)
        assert chosen.write
        if footage:
            pictures = {frame: footage.picture(frame) for frame in annotations.frames()}
            annotations = replace(annotations, pictures=pictures)
        annotations = fit(annotations, chosen.holds, chosen.title, tell)
        if chosen.name == "mot":
            annotations = mot.numbered_for(path, annotations, keep_order, tell)
        with (replacing if chosen.suffix else creating_folder)(path) as draft:
            chosen.write(draft, annotations)
            if draft.stat().st_size > MAX_BYTES:
                raise BadLabels(
                    f"would be over the limit of {MAX_BYTES >> 30} GB for a label file; use MOT text"
                )
        if chosen.name == "mot" and not keep_order:
            mot.write_names_beside(path, annotations, tell)
    return notes


def format_for(path: Path, name: str | None) -> LabelFormat:
    """The format to write: the named one, or the one that the path suggests."""
    writable = [each.name for each in FORMATS.values() if each.write]
    in_name = [each for each in ("yolo", "voc") if each in path.name.lower() and not path.suffix]
    name = name or _BY_SUFFIX.get(path.suffix.lower()) or (in_name[0] if len(in_name) == 1 else None)
    if name is None or name.lower() not in writable:
        cause = f"cannot be written as {name}" if name else "has a name that does not tell its format"
        raise WorkbenchError(f"{path}: {cause}; give --format one of {', '.join(writable)}")
    return FORMATS[name.lower()]


def classes_in(path: AnyPath, footage: Footage | None = None, expected: ClassNames = None) -> tuple[str, ...]:
    """The classes that have boxes in a file, spelt as in `expected` where they are there. None if unnamed."""
    found = read(path, expected, footage, every_class=True, meaning="truth")
    if found.is_unnamed:
        return ()
    spelling = {key: name for name in listed(expected) for key in keys_named(found.classes, name)}
    used = found[~found.ignored].keys_in_use()
    return tuple(dict.fromkeys(spelling.get(key, found.classes[key]) for key in used))


def read_detections(
    path: AnyPath, classes: ClassNames = None, footage: Footage | None = None, **known: Any
) -> Boxes:
    """Scored boxes, whose `class_id` indexes `classes`."""
    return objects_of(read(path, classes, footage, meaning="detections", **known), path, classes)


def read_boxes(
    path: AnyPath, classes: ClassNames = None, footage: Footage | None = None, **known: Any
) -> Boxes:
    """Boxes that say nothing about the rest of their frames. MOT's column 7 is unused."""
    found = read(path, classes, footage, meaning="boxes", **known)
    return objects_of(found, path, classes).with_columns(score=1.0)


def read_rejects(
    path: AnyPath, classes: ClassNames = None, footage: Footage | None = None, **known: Any
) -> Boxes:
    """False alarms. One of no class is a false alarm for every class."""
    found = read(path, classes, footage, meaning="boxes", **known)
    found = replace(found, classes=dict(enumerate(listed(classes))) or found.classes)
    found = copied_to_every_class(found, found.class_key == ANY_CLASS)
    return objects_of(found, path, classes).with_columns(score=1.0)


def read_truth(
    path: AnyPath, classes: ClassNames = None, footage: Footage | None = None, **known: Any
) -> Labels:
    """Frames labelled in full. With no `classes`, the labels are of one class and do not name it."""
    return to_labels(read(path, classes, footage, meaning="truth", **known), path, classes)


def write_detections(
    path: AnyPath,
    boxes: Boxes,
    format: str | None = None,
    footage: Footage | None = None,
    classes: ClassNames = "person",
) -> list[str]:
    """MOT, unless the name or `format` says otherwise. `boxes.class_id` indexes `classes`."""
    if format is None and Path(path).suffix.lower() not in _BY_SUFFIX:
        format = "mot"
    names = names_by_id(boxes, listed(classes))
    found = Annotations(boxes, np.zeros(len(boxes), bool), boxes.class_id, names, scored=True)
    return write(path, found, format, footage, keep_order=True)


def write_labels(
    path: AnyPath,
    labels: Labels,
    format: str | None = None,
    footage: Footage | None = None,
    object_name: str = "person",
) -> list[str]:
    """Returns what the format could not hold. `object_name` is for labels that do not name their class."""
    annotations = from_labels(labels, object_name)
    notes = write(path, annotations, format, footage)
    if partly := len(labels.complete - annotations.complete):
        notes.append(
            f"{path}: label files cannot hold a frame that is labelled in full for only some classes: "
            f"{counted(partly, 'frame')} taken as partly labelled"
        )
    if verdicts := len(labels.rejects) + len(labels.misplaced):
        notes.append(
            f"{path}: label files cannot hold false alarms: {counted(verdicts, 'rejected box')} left out"
        )
    if (labels.objects.pose >= 0).any():
        notes.append(f"{path}: label files cannot hold poses: they are left out")
    return notes


def convert(
    source: AnyPath,
    target: AnyPath,
    format: str | None = None,
    classes: ClassNames = None,
    footage: Footage | None = None,
    first_frame: int | None = None,
) -> list[str]:
    """Keeps every class, unless some are named. Returns what was left out or assumed."""
    source, target, notes = Path(source), Path(target), list[str]()
    format_for(target, format)
    found = read(source, classes, footage, notes.append, every_class=not classes, first_frame=first_frame)
    objects_of(found, source, classes)
    if target.exists() and (target.samefile(source) or source.resolve() in target.resolve().parents):
        raise WorkbenchError(f"{target}: is the input, or part of it; choose another name")
    return notes + write(target, found, format, footage)


def _texts_under(source: Path) -> Iterator[str]:
    files = files_in(source) if source.is_dir() else [source]
    return (read_text(file) for file in files if file == source or file.suffix.lower() in (".xml", ".json"))


def telling(path: Path, notify: Notify | None) -> Notify:
    """Passes on notes about a file, with its name in front."""
    return lambda sentence: notify(f"{path}: {sentence}") if notify else None


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turns a fault in labels into an error that names their file."""
    try:
        yield
    except BadLabels as error:
        raise WorkbenchError(f"{path}: {' '.join(str(error).splitlines())}") from error
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise WorkbenchError(f"{path}: is too large for this machine's memory") from error
