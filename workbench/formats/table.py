"""The label formats, and the one way in and one way out that all reading and writing takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import creating_folder, replacing
from workbench.core.labels import Labels
from workbench.core.words import counted
from workbench.formats import coco, cvat, cvml, mot, voc, yolo
from workbench.formats.annotations import Annotations, BadLabels, Footage, Notify, Reading
from workbench.formats.folders import files_in
from workbench.formats.losses import Holds, fit
from workbench.formats.text import read_text, xml_parts

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    suffix: str  # empty for a folder
    read: Callable[[Path, Reading], Annotations]
    write: Callable[[Path, Annotations], None] | None = None
    holds: Holds = ~Holds(0)


FORMATS = {
    each.name: each
    for each in (
        Format(
            "mot", "MOTChallenge", ".txt", mot.read, mot.write, Holds.TRACKS | Holds.IGNORED | Holds.PIXELS
        ),
        Format("cvat", "CVAT for video", ".xml", cvat.read, cvat.write, ~Holds.SIZES),
        Format("coco", "COCO", ".json", coco.read, coco.write),
        Format("yolo", "YOLO", "", yolo.read, yolo.write, Holds.CLASSES | Holds.EMPTY_FRAMES),
        Format("voc", "Pascal VOC", "", voc.read, voc.write),
        Format("cvml", "CAVIAR and PETS XML", ".xml", cvml.read),
    )
}
_BY_XML_ROOT = {"annotations": "cvat", "annotation": "voc", "dataset": "cvml"}
_BY_SUFFIX = {".txt": "mot", ".csv": "mot", ".xml": "cvat", ".json": "coco"}


def read(
    path: AnyPath,
    class_name: str | None = None,
    footage: Footage | None = None,
    notify: Notify | None = None,
    every_class: bool = False,
    **known: Any,
) -> Annotations:
    """Any label file or folder. `notify` hears of what was left out or assumed; `known` is for `Reading`."""
    path = Path(path)
    tell = _telling(path, notify)
    with _blaming(path):
        found_format, source = identify(path)
        found = found_format.read(source, Reading(tell, footage=footage, **known))
        if footage and not footage.files:
            for size in sorted({each.size for each in found.pictures.values() if each.size} - {footage.size})[
                :1
            ]:
                tell("is for pictures of {}×{}, but the footage is {}×{}".format(*size, *footage.size))
        if every_class and class_name is None:
            return found
        chosen = found.of_class(class_name)
    if others := len(found.boxes) - len(chosen.boxes):
        tell(f"left out {counted(others, 'box')} of classes other than {chosen.classes[0]}")
    return chosen


def write(
    path: AnyPath, annotations: Annotations, format: str | None = None, footage: Footage | None = None
) -> list[str]:
    """Whole or not at all. Returns a sentence for each thing that the format could not hold."""
    path, notes = Path(path), list[str]()
    with _blaming(path):
        chosen = format_for(path, format)
        assert chosen.write
        if footage:
            pictures = {frame: footage.picture(frame) for frame in annotations.frames()}
            annotations = replace(annotations, pictures=pictures)
        annotations = fit(annotations, chosen.holds, chosen.title, _telling(path, notes.append))
        with (replacing if chosen.suffix else creating_folder)(path) as draft:
            chosen.write(draft, annotations)
    return notes


def identify(path: Path) -> tuple[Format, Path]:
    """The format, by content, and the file or folder that its reader starts from."""
    if path.is_dir():
        return _identify_folder(path)
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        return FORMATS["yolo"], path
    start = read_text(path, at_most=4096).lstrip()
    if start.startswith("PK\x03\x04"):
        raise BadLabels("is a zip archive or a workbook; unpack it, or save it as CSV")
    if "\0" in start or start.count("\ufffd") > 10 + len(start) / 4:
        raise BadLabels("is not a text file, so holds no labels")
    suffix = path.suffix.lower() if start else ""
    if suffix == ".xml" or (start.startswith("<") and not start.startswith("<frame>,")):
        with closing(xml_parts(path)) as parts:
            root = next(parts).tag
        if root not in _BY_XML_ROOT:
            raise BadLabels(f"is XML with the root <{root[:40]}>, which is not CVAT's, VOC's or CAVIAR's")
        return FORMATS[_BY_XML_ROOT[root]], path
    return FORMATS["coco" if suffix == ".json" or start.startswith(("{", "[")) else "mot"], path


def _identify_folder(folder: Path) -> tuple[Format, Path]:
    for usual in ("labels.json", "gt/gt.txt", "annotations.xml"):
        if (folder / usual).is_file():
            return identify(folder / usual)
    files = files_in(folder)
    xml, json = ([file for file in files if file.suffix.lower() == end] for end in (".xml", ".json"))
    if xml:
        found, file = identify(xml[0])
        if found.name == "voc" or len(xml) == 1:
            return found, folder if found.name == "voc" else file
    text = list(filter(yolo.holds_labels, files))
    if len(text) > len(json) or any(file.parent.name == "labels" for file in text):
        return FORMATS["yolo"], folder
    if len(json) == 1:
        return identify(json[0])
    if json or xml:
        raise BadLabels(
            f"holds several label files, such as {(json or xml)[0].relative_to(folder)}; name one"
        )
    if (folder / "data.yaml").is_file() or (folder / "Annotations").is_dir():  # a set of no pictures
        return FORMATS["yolo"], folder
    raise BadLabels("holds no labels: no COCO JSON, VOC XML or YOLO text files")


def format_for(path: Path, name: str | None) -> Format:
    """The format to write: the named one, or the one that the path suggests."""
    writable = [each.name for each in FORMATS.values() if each.write]
    in_name = [each for each in ("yolo", "voc") if each in path.name.lower() and not path.suffix]
    name = name or _BY_SUFFIX.get(path.suffix.lower()) or (in_name[0] if len(in_name) == 1 else None)
    if name is None or name.lower() not in writable:
        cause = f"cannot be written as {name}" if name else "has a name that does not tell its format"
        raise WorkbenchError(f"{path}: {cause}; give --format one of {', '.join(writable)}")
    return FORMATS[name.lower()]


def read_detections(
    path: AnyPath, class_name: str | None = None, footage: Footage | None = None, **known: Any
) -> Boxes:
    found = read(path, class_name, footage, meaning="detections", **known)
    return found.boxes[~found.ignored]


def read_boxes(
    path: AnyPath, class_name: str | None = None, footage: Footage | None = None, **known: Any
) -> Boxes:
    """Boxes that say nothing about the rest of their frames. MOT's column 7 is unused."""
    found = read(path, class_name, footage, meaning="boxes", **known)
    return found.boxes[~found.ignored].with_columns(score=1.0)


def read_truth(
    path: AnyPath, class_name: str | None = None, footage: Footage | None = None, **known: Any
) -> Labels:
    return _to_labels(read(path, class_name, footage, meaning="truth", **known))


def read_pair(
    detections: AnyPath,
    truth: AnyPath,
    class_name: str | None = None,
    footage: Footage | None = None,
    **known: Any,
) -> tuple[Boxes, Labels]:
    """Detections and their truth. COCO's and YOLO's detections lean on it for pictures and classes."""
    whole = read(truth, None, footage, every_class=True, meaning="truth", **known)
    with _blaming(Path(truth)):
        chosen = whole.of_class(class_name)
    name = chosen.classes[0] if class_name and whole.classes else class_name
    found = read_detections(
        detections, name, footage, pictures=whole.pictures, classes=whole.classes, **known
    )
    return found, _to_labels(chosen)


def write_detections(
    path: AnyPath,
    boxes: Boxes,
    format: str | None = None,
    footage: Footage | None = None,
    object_name: str = "person",
) -> list[str]:
    """MOT, unless the name or `format` says otherwise."""
    if format is None and Path(path).suffix.lower() not in _BY_SUFFIX:
        format = "mot"
    count = len(boxes)
    found = Annotations(boxes, np.zeros(count, bool), np.zeros(count, int), {0: object_name}, scored=True)
    return write(path, found, format, footage)


def write_labels(
    path: AnyPath,
    labels: Labels,
    format: str | None = None,
    footage: Footage | None = None,
    object_name: str = "person",
) -> list[str]:
    notes = write(path, from_labels(labels, object_name), format, footage)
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
    class_name: str | None = None,
    footage: Footage | None = None,
    first_frame: int | None = None,
) -> list[str]:
    """Keeps every class, unless one is named. Returns what was left out or assumed."""
    source, target, notes = Path(source), Path(target), list[str]()
    format_for(target, format)
    found = read(source, class_name, footage, notes.append, every_class=True, first_frame=first_frame)
    if target.exists() and (target.samefile(source) or source.resolve() in target.resolve().parents):
        raise WorkbenchError(f"{target}: is the input, or part of it; choose another name")
    return notes + write(target, found, format, footage)


def from_labels(labels: Labels, object_name: str) -> Annotations:
    """A region to ignore becomes an ignored box on every frame that is written."""
    frames = sorted(labels.complete.union(labels.objects.frame.tolist(), labels.ignored.frame.tolist()))
    regions = Boxes.of(np.tile(labels.regions.xywh, (len(frames), 1)), np.repeat(frames, len(labels.regions)))
    boxes = Boxes.join([labels.objects, labels.ignored, regions])
    ignored = np.arange(len(boxes)) >= len(labels.objects)
    return Annotations(boxes, ignored, np.zeros(len(boxes), int), {0: object_name}, labels.complete)


def _to_labels(found: Annotations) -> Labels:
    boxes = found.boxes.with_columns(score=1.0)
    return Labels(objects=boxes[~found.ignored], ignored=boxes[found.ignored], complete=found.complete)


def _telling(path: Path, notify: Notify | None) -> Notify:
    return lambda sentence: notify(f"{path}: {sentence}") if notify else None


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadLabels as error:
        raise WorkbenchError(f"{path}: {' '.join(str(error).splitlines())}") from error
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise WorkbenchError(f"{path}: is too large for this machine's memory") from error
