"""YOLO: a text file for each picture, with a class and a box's centre and size as shares of the picture."""

from math import isnan
from pathlib import Path

import numpy as np

from workbench.core.boxes import group_rows
from workbench.core.images import image_size
from workbench.formats.annotations import Annotations, BadLabels, Picture, ReadOptions, shortest
from workbench.formats.classes import names_by_place
from workbench.formats.folders import file_stems, naming_file
from workbench.formats.numbering import frames_of
from workbench.formats.numbers import whole_number
from workbench.formats.rows import BoxCollector
from workbench.formats.sheet import read_sheet
from workbench.formats.text import read_text
from workbench.formats.yolo_layout import find_layout
from workbench.formats.yolo_rows import Row, YoloBox, interpret

_MAX_SHARE = 2.0  # a box may reach over the edge, but a larger value is in pixels


def read(path: Path, options: ReadOptions) -> Annotations:
    """A picture with an empty file is reviewed and empty. One with no file is not reviewed."""
    layout, rows = find_layout(path, options), BoxCollector()
    keys = list(layout.labels | layout.pictures)
    names = [layout.pictures[key].name if key in layout.pictures else f"{key[-1]}.jpg" for key in keys]
    frames = frames_of(names, options, pictured=bool(layout.pictures))
    pictures = {
        frame: Picture(name, path=layout.pictures.get(key), validation=key in layout.validation)
        for frame, name, key in zip(frames, names, keys, strict=True)
    }
    tables = []
    for file in layout.labels.values():
        with naming_file(file, path):
            tables.append(_read_file(file))
    by_file = interpret(tables, layout.key_points)
    for frame, file, boxes in zip(frames, layout.labels.values(), by_file, strict=False):
        on_disk = pictures[frame].path
        size = image_size(on_disk) if on_disk and not options.footage else options.size_of(frame)
        pictures[frame] = pictures[frame]._replace(size=size)
        with naming_file(file, path):
            _add(rows, frame, boxes, size)
    used = {int(box.class_key) for boxes in by_file for box in boxes}
    classes = layout.classes or names_by_place(used, 0, options)
    rows.classes, rows.naming = (classes, "list") if classes else ({0: "person"}, "assumed")
    return rows.finish(options, frames[: len(tables)], pictures)


def _read_file(file: Path) -> list[Row]:
    sheet = read_sheet(read_text(file), least_columns=5, ragged=True)
    rows = [[value for value in row if not isnan(value)] for row in sheet.values.tolist()]
    for place, row in enumerate(rows):
        if len(row) < 5 or not sum(map(abs, row)) < 1e38:
            raise sheet.fault(place, "is not a class and four shares of the picture, from 0 to 1")
    return rows


def _add(rows: BoxCollector, frame: int, boxes: list[YoloBox], size: tuple[int, int] | None) -> None:
    for place, (class_key, shares, score, track) in enumerate(boxes, 1):
        if max(map(abs, shares)) > _MAX_SHARE:
            raise BadLabels(f"row {place} is not a class and four shares of the picture, from 0 to 1")
        if not size:
            raise BadLabels(
                "has no picture beside it to give YOLO's boxes their size; name the footage with --video"
            )
        (x, y, width, height), (across, down) = shares, size
        box = ((x - width / 2) * across, (y - height / 2) * down, width * across, height * down)
        rows.add(
            frame, box, whole_number(class_key, "a class"), whole_number(track, "a track id"), False, score
        )


def write(folder: Path, annotations: Annotations) -> None:
    """The layout that Ultralytics reads: `labels/` and `data.yaml`, with `images/` for the pictures."""
    boxes = annotations.boxes
    rows_on, scores = dict(group_rows(boxes.frame)), shortest(boxes.score)
    numbers = {key: place for place, key in enumerate(sorted(annotations.classes))}
    (folder / "labels").mkdir()
    for frame, name in file_stems(annotations).items():
        lines = []
        for row in rows_on.get(frame, ()):
            box, size = boxes.xywh[row].astype(float), annotations.picture(frame).size
            shares = np.concatenate([(box[:2] + box[2:] / 2) / size, box[2:] / size]).clip(0, 1)
            cells = [str(numbers[annotations.key_of(row)]), *(f"{share:.7f}" for share in shares)]
            lines.append(" ".join([*cells, str(scores[row])] if annotations.scored else cells) + "\n")
        (folder / "labels" / f"{name}.txt").write_text("".join(lines), "ascii")
    describe(folder, {place: annotations.classes[key] for key, place in numbers.items()})


def describe(folder: Path, names: dict[int, str], train: str = "images", val: str = "images") -> None:
    """Writes `data.yaml`."""
    import yaml

    description = yaml.safe_dump({"train": train, "val": val, "names": names}, sort_keys=False)
    (folder / "data.yaml").write_text(description, "ascii")
