"""The JSON of labelme and X-AnyLabeling: a file for each picture, with shapes as lists of points."""

from pathlib import Path
from typing import Any

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.words import counted
from workbench.formats.annotations import Annotations, BadLabels, Picture, ReadOptions
from workbench.formats.classes import folded
from workbench.formats.folders import files_in, naming_file, picture_of, pictures_for
from workbench.formats.numbering import frames_of
from workbench.formats.numbers import number, whole_number
from workbench.formats.rows import BoxCollector
from workbench.formats.shapes import box_round, points_in
from workbench.formats.text import is_set, read_json, records, size_in

_AREAS = ("rectangle", "polygon", "rotation", "oriented_rectangle", "quadrilateral", "mask", "circle")


def recognises(document: Any) -> bool:
    """Whether parsed JSON is of this format."""
    return isinstance(document, dict) and "shapes" in document


def read(path: Path, options: ReadOptions) -> Annotations:
    """One file, or a folder of them. A picture with no file is not reviewed."""
    path = path.resolve()
    files = [file for file in files_in(path) if file.suffix.lower() == ".json"] if path.is_dir() else [path]
    rows, on_disk, left_out = BoxCollector(), pictures_for(path), 0
    pictures: list[Picture] = []
    for file in files:
        with naming_file(file, path):
            if recognises(document := read_json(file)):
                left_out += _add_shapes(rows, len(pictures), records(document, "shapes"))
                size = size_in(document, "imageWidth", "imageHeight")
                pictures.append(picture_of(file, str(document.get("imagePath", "")), size, on_disk))
    if left_out:
        options.notify(f"left out {counted(left_out, 'shape')} of no area, such as points and lines")
    frames = frames_of([each.name for each in pictures], options, pictured=bool(on_disk))
    return rows.finish(options, frames, dict(zip(frames, pictures, strict=True)), frames)


def _shape_type(shape: dict[str, Any]) -> str:
    return folded(str(shape.get("shape_type") or "polygon"))


def _add_shapes(rows: BoxCollector, place: int, shapes: list[dict[str, Any]]) -> int:
    """Returns how many were left out. Polygons of one label and group are the pieces of one object."""
    objects: dict[object, tuple[dict[str, Any], list[np.ndarray]]] = {}
    areas = [shape for shape in shapes if _shape_type(shape) in _AREAS]
    for index, shape in enumerate(areas):
        points, outline = points_in(shape.get("points")), _shape_type(shape)
        if outline == "circle":  # its centre, and a point on it
            points = points[0] + np.linalg.norm(points[-1] - points[0]) * np.array([[-1], [1]])
        is_piece = outline == "polygon" and shape.get("group_id") is not None
        key = (str(shape.get("label")), str(shape["group_id"])) if is_piece else index
        objects.setdefault(key, (shape, []))[1].append(points)
    groups = [str(shape.get("group_id")) for shape, _ in objects.values()]
    for shape, pieces in objects.values():
        if shape.get("label") is None:
            raise BadLabels("has a shape without a label")
        group, score = shape.get("group_id"), shape.get("score")
        is_track = type(group) is int and groups.count(str(group)) == 1
        rows.add(
            place,
            box_round(np.concatenate(pieces)),
            rows.key_for(str(shape["label"]).strip()),
            whole_number(group, "a group_id") if is_track else NONE,
            is_set(shape.get("difficult")),
            None if score is None else number(score, "a score"),
        )
    return len(shapes) - len(areas)
