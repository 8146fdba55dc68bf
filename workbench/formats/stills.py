"""Labelled pictures to train on: COCO, Pascal VOC and YOLO data sets."""

import atexit
import os
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PureWindowsPath

import numpy as np

from workbench.core.boxes import group_rows
from workbench.core.errors import WorkbenchError
from workbench.core.images import image_size
from workbench.formats.annotations import Picture
from workbench.formats.archive import is_archive, unpacked
from workbench.formats.identify import format_of
from workbench.formats.scaling import scaled_to
from workbench.formats.table import blaming, read

_PICTURE_FOLDERS = ("images", ".", "JPEGImages", "data")


@dataclass(frozen=True, eq=False)
class Still:
    """A picture on disk, with its boxes of one class."""

    path: Path
    objects: np.ndarray  # (n, 4) float32: left, top, width, height
    ignored: np.ndarray  # (m, 4): neither objects nor background
    validation: bool = False  # its data set keeps it apart from training


def read_stills(path: str | PathLike[str], class_name: str | None = None) -> tuple[str, list[Still]]:
    """The class's name, and every picture of the set. One without boxes is background."""
    path = place = Path(path)
    with blaming(path):
        if is_archive(path):  # its pictures are needed for as long as the program trains
            atexit.register((stack := ExitStack()).close)
            place = stack.enter_context(unpacked(path))
    found = read(place, class_name, archive=None if place == path else place)
    if not found.pictures:
        raise WorkbenchError(f"{path}: names no pictures; give a COCO, VOC or YOLO data set")
    folders = _picture_folders(format_of(place)[1])
    files = {
        frame: _locate(picture, folders, path)
        for frame, picture in sorted(found.pictures.items())
        # YOLO's trainers take a picture with no label file for background.
        if frame in found.complete or found.format_name == "yolo"
    }
    with blaming(path):
        found = scaled_to(
            found, lambda frame: image_size(files[frame]) if frame in files else None, lambda _: None
        )
    rows_on, stills = dict(group_rows(found.boxes.frame)), []
    for frame, file in files.items():
        rows = rows_on.get(frame, np.zeros(0, int))
        boxes, ignored = found.boxes.xywh[rows], found.ignored[rows]
        stills.append(Still(file, boxes[~ignored], boxes[ignored], found.pictures[frame].validation))
    return found.classes[0], stills


def _picture_folders(source: Path) -> list[Path]:
    """Beside the labels or, as COCO has it, `train2017/` for `annotations/instances_train2017.json`."""
    home, part = source if source.is_dir() else source.parent, source.stem.rpartition("_")[2]
    roots = (home, home.resolve().parent)
    return [root / name / under for root in roots for name in _PICTURE_FOLDERS for under in (".", part)]


def _locate(picture: Picture, folders: list[Path], data_set: Path) -> Path:
    if picture.path:
        return picture.path
    written = PureWindowsPath(picture.name)
    # Never outside the data set: an absolute name is another machine's, and could be a network share.
    names = [written.name] if written.anchor or ".." in written.parts else [written.as_posix(), written.name]
    for candidate in (folder / name for name in names for folder in folders):
        if os.path.isfile(candidate):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return candidate
    raise WorkbenchError(f"{data_set}: lists the picture {picture.name!r}, which is not in {folders[0]}")
