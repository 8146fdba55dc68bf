"""Pascal VOC: an XML file for each picture. Its pixels count from 1, and a box includes both ends."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from workbench.core.boxes import NONE, group_rows
from workbench.formats.annotations import Annotations, BadLabels, Picture, ReadOptions, shortest
from workbench.formats.folders import file_stems, files_in, naming_file, pairing_key, pictures_for
from workbench.formats.numbering import frames_of, stem
from workbench.formats.rows import BoxCollector
from workbench.formats.text import add_element, is_set, number, whole_number, write_xml, xml_parts, xml_safe

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(path: Path, options: ReadOptions) -> Annotations:
    path = path.resolve()
    files = [file for file in files_in(path) if file.suffix.lower() == ".xml"] if path.is_dir() else [path]
    rows, pictures, complete, on_disk = BoxCollector(), [], [], pictures_for(path)
    for place, file in enumerate(files):
        with naming_file(file, path):
            name, size, in_full = _read_file(file, place, rows)
        # The name inside goes stale when files are renamed, so the file's own comes first.
        found = on_disk.get(pairing_key(file)) or on_disk.get(pairing_key(file.parent / f"{stem(name)}.xml"))
        name = found.name if found else name if stem(name) == file.stem else f"{file.stem}.jpg"
        pictures.append(Picture(name, size, path=found))
        complete.append(in_full)
    frames = frames_of([picture.name for picture in pictures], options, pictured=bool(on_disk))
    reviewed = [frame for frame, in_full in zip(frames, complete, strict=True) if in_full]
    return rows.finish(options, reviewed, dict(zip(frames, pictures, strict=True)), frames)


def _read_file(file: Path, place: int, rows: BoxCollector) -> tuple[str, tuple[int, int] | None, bool]:
    parts = xml_parts(file)
    if next(parts).tag != "annotation":
        raise BadLabels("is not Pascal VOC: its root is not <annotation>")
    name, size, in_full = "", None, True
    for part in parts:
        if part.tag == "filename":
            name = (part.text or "").strip()
        elif part.tag == "size":
            width, height = (
                round(number(part.findtext(side) or 0, f"a {side}")) for side in ("width", "height")
            )
            size = (width, height) if width > 0 and height > 0 else None
        elif part.tag == "complete":
            in_full = is_set(part.text)
        elif part.tag == "object":  # its own box: those under <part> are heads, hands and feet
            left, top, right, bottom = (number(part.findtext(f"bndbox/{side}"), side) for side in _CORNERS)
            extra = {each.findtext("name"): each.findtext("value") for each in part.iterfind("attributes/*")}
            rows.add(
                place,
                (left - 1, top - 1, right - left + 1, bottom - top + 1),
                rows.key_for((part.findtext("name") or "").strip()),
                whole_number(extra.get("track_id") or NONE, "a track_id"),
                is_set(part.findtext("difficult")),
                number(extra["score"], "a score") if extra.get("score") else None,
            )
    return name, size, in_full


def write(folder: Path, annotations: Annotations) -> None:
    boxes = annotations.boxes
    exact = shortest(boxes.xywh)
    corners = np.hstack([exact[:, :2] + 1, exact[:, :2] + exact[:, 2:]]).tolist()
    rows_on, scores = dict(group_rows(boxes.frame)), shortest(boxes.score)
    (folder / "Annotations").mkdir()
    for frame, name in file_stems(annotations).items():
        picture, root = annotations.picture(frame), Element("annotation")
        SubElement(root, "filename").text = xml_safe(picture.name)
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
