"""Pascal VOC: an XML file for each picture.

The challenge's pixels count from 1, and a box includes both ends. Datumaro and CVAT read and write plain
corners instead. So do we, and a mark in each file tells the two apart.
"""

import json
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from workbench.core.boxes import NONE, group_rows
from workbench.formats.annotations import Annotations, BadLabels, ReadOptions, shortest
from workbench.formats.folders import file_stems, files_in, naming_file, picture_of, pictures_for
from workbench.formats.numbering import frames_of
from workbench.formats.numbers import number, whole_number
from workbench.formats.rows import BoxCollector
from workbench.formats.text import add_element, is_set, size_in, write_xml, xml_parts, xml_safe

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_DATUMARO_SOURCE = {"database": "Unknown", "annotation": "Unknown", "image": "Unknown"}


def read(path: Path, options: ReadOptions) -> Annotations:
    """A data set, its `Annotations` folder, or one file."""
    path = path.resolve()
    files = [file for file in files_in(path) if file.suffix.lower() == ".xml"] if path.is_dir() else [path]
    rows, pictures, complete, on_disk = BoxCollector(), [], [], pictures_for(path)
    for place, file in enumerate(files):
        with naming_file(file, path):
            name, size, in_full = _read_file(file, place, rows)
        pictures.append(picture_of(file, name, size, on_disk))
        complete.append(in_full)
    frames = frames_of([picture.name for picture in pictures], options, pictured=bool(on_disk))
    reviewed = [frame for frame, in_full in zip(frames, complete, strict=True) if in_full]
    return rows.finish(options, reviewed, dict(zip(frames, pictures, strict=True)), frames)


def _read_file(file: Path, place: int, rows: BoxCollector) -> tuple[str, tuple[int, int] | None, bool]:
    parts = xml_parts(file)
    if next(parts).tag != "annotation":
        raise BadLabels("is not Pascal VOC: its root is not <annotation>")
    name, size, in_full, first_pixel = "", None, True, 1
    for part in parts:
        if part.tag == "filename":
            name = (part.text or "").strip()
        elif part.tag == "source" and {each.tag: each.text for each in part} == _DATUMARO_SOURCE:
            first_pixel = 0
        elif part.tag == "size":
            size = size_in({each.tag: each.text for each in part})
        elif part.tag == "complete":
            in_full = is_set(part.text)
        elif part.tag == "object":  # its own box: those under <part> are heads, hands and feet
            x1, y1, x2, y2 = (number(part.findtext(f"bndbox/{side}"), side) for side in _CORNERS)
            # Only a box that is backwards by a pixel or more was dragged so: one of half a pixel is not.
            left, right = (x2, x1) if x2 <= x1 - first_pixel else (x1, x2)
            top, bottom = (y2, y1) if y2 <= y1 - first_pixel else (y1, y2)
            left, top = left - first_pixel, top - first_pixel
            extra = {each.findtext("name"): each.findtext("value") for each in part.iterfind("attributes/*")}
            rows.add(
                place,
                (left, top, right - left, bottom - top),
                rows.key_for((part.findtext("name") or "").strip()),
                whole_number(extra.get("track_id") or NONE, "a track_id"),
                is_set(part.findtext("difficult")),
                number(extra["score"], "a score") if extra.get("score") else None,
            )
    return name, size, in_full


def write(folder: Path, annotations: Annotations) -> None:
    """The layout that Datumaro and CVAT read: `Annotations/`, and lists of the pictures and the classes."""
    boxes = annotations.boxes
    exact = shortest(boxes.xywh)
    corners = np.hstack([exact[:, :2], exact[:, :2] + exact[:, 2:]]).tolist()
    rows_on, scores = dict(group_rows(boxes.frame)), shortest(boxes.score)
    (folder / "Annotations").mkdir()
    stems = file_stems(annotations)
    _write_lists(folder, list(stems.values()), list(annotations.classes.values()))
    for frame, name in stems.items():
        picture, root = annotations.picture(frame), Element("annotation")
        SubElement(root, "filename").text = xml_safe(picture.name)
        add_element(root, "source", **_DATUMARO_SOURCE)
        width, height = picture.size or (0, 0)
        add_element(root, "size", width=width, height=height, depth=3)
        if frame not in annotations.complete:
            SubElement(root, "complete").text = "0"
        for row in rows_on.get(frame, ()):
            label, difficult = annotations.classes[annotations.key_of(row)], int(annotations.ignored[row])
            thing = add_element(
                root, "object", name=label, pose="Unspecified", truncated=0, difficult=difficult
            )
            add_element(
                thing, "bndbox", **{k: f"{v:.12g}" for k, v in zip(_CORNERS, corners[row], strict=True)}
            )
            extra = SubElement(thing, "attributes")  # as CVAT keeps them
            if boxes.track[row] != NONE:
                add_element(extra, "attribute", name="track_id", value=boxes.track[row])
            if annotations.scored:
                add_element(extra, "attribute", name="score", value=scores[row])
        write_xml(root, folder / "Annotations" / f"{name}.xml")


def _write_lists(folder: Path, stems: list[str], classes: list[str]) -> None:
    (folder / "ImageSets/Main").mkdir(parents=True)
    (folder / "ImageSets/Main/default.txt").write_text("".join(f"{name}\n" for name in stems), "utf-8")
    names = list(dict.fromkeys(map(xml_safe, classes)))
    if all(name.isprintable() and name == name.strip(" #") and ":" not in name for name in names):
        (folder / "labelmap.txt").write_text("".join(f"{name}:::\n" for name in names), "utf-8")
    else:  # Datumaro's other list, which holds any name
        (folder / "dataset_meta.json").write_text(json.dumps({"labels": names}), "ascii")
