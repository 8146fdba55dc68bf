"""YOLO: a text file for each picture, with a class and a box's centre and size as shares of the picture."""

from pathlib import Path

import numpy as np

from workbench.core.boxes import NONE, group_rows
from workbench.core.images import image_size
from workbench.formats.annotations import Annotations, BadLabels, Picture, ReadOptions, shortest
from workbench.formats.classes import names_by_place
from workbench.formats.folders import file_stems, files_in, naming_file, pairing_key, pictures_for
from workbench.formats.numbering import frames_of
from workbench.formats.rows import BoxCollector
from workbench.formats.sheet import read_sheet
from workbench.formats.text import read_text, whole_number

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_NOT_LABELS = ("train", "val", "valid", "test", "trainval", "readme", "license", "notes")
_MAX_NAMES_BYTES = 200_000
_MAX_SHARE = 2.0  # a box may reach over the edge, but a larger value is in pixels


def read(path: Path, options: ReadOptions) -> Annotations:
    """A picture with an empty file is reviewed and empty. One with no file is not reviewed."""
    folder = path.resolve() if path.is_dir() else path.resolve().parent
    on_disk, rows = pictures_for(folder), BoxCollector()
    files = {
        pairing_key(file): file
        for file in files_in(folder)
        if holds_labels(file, pairing_key(file) in on_disk)
    }
    keys = [*files, *(key for key in on_disk if key not in files)]
    names = [on_disk[key].name if key in on_disk else f"{key[-1]}.jpg" for key in keys]
    frames = frames_of(names, options, pictured=bool(on_disk))
    pictures = {
        frame: Picture(name, path=on_disk.get(key))
        for frame, name, key in zip(frames, names, keys, strict=True)
    }
    tables, (classes, has_points) = [], _read_description(folder)
    for frame, file in zip(frames, files.values(), strict=False):
        with naming_file(file, folder):
            tables.append(table := _read_file(file, has_points))
            pictures[frame] = pictures[frame]._replace(
                size=_size(pictures[frame], frame, options, bool(table))
            )
    # After the box, Ultralytics writes a score, a track id, or both.
    sixths = [row[5] for table in tables for row in table if len(row) == 6]
    sixth_is_track = max(sixths, default=0) > 1 and all(map(float.is_integer, sixths))
    for frame, table in zip(frames, tables, strict=False):
        across, down = pictures[frame].size or (0, 0)
        for class_key, x, y, width, height, *rest in table:
            track = rest.pop() if len(rest) == 2 or (rest and sixth_is_track) else NONE
            box = ((x - width / 2) * across, (y - height / 2) * down, width * across, height * down)
            rows.add(
                frame,
                box,
                whole_number(class_key, "a class"),
                whole_number(track, "a track id"),
                False,
                *rest,
            )
    classes = classes or names_by_place({int(row[0]) for table in tables for row in table}, 0, options)
    rows.classes, rows.naming = (classes, "list") if classes else ({0: "person"}, "assumed")
    return rows.finish(options, frames[: len(files)], pictures)


def holds_labels(file: Path, has_picture: bool = False) -> bool:
    if file.suffix.lower() != ".txt" or file.name.lower() in _NAME_LISTS:
        return False
    return has_picture or file.name.lower().split(".")[0] not in _NOT_LABELS


def _read_file(file: Path, has_points: bool) -> list[list[float]]:
    """Rows of class, box and what follows it. An outline becomes the box round it."""
    text = read_text(file)
    try:
        table = [[float(cell) for cell in line.split()] for line in text.splitlines() if line.strip()]
    except ValueError:
        table = [row[~np.isnan(row)].tolist() for row in read_sheet(text, least_columns=5).values]
    for place, row in enumerate(table):
        has_track = len(row) == 7 and row[6] >= 1 and row[6].is_integer()
        with_visibility = len(row) % 3 == 2 and 2 in row[7::3]
        if len(row) >= 7 and len(row) % 2 and not (has_track or has_points or with_visibility):
            left, right, top, bottom = min(row[1::2]), max(row[1::2]), min(row[2::2]), max(row[2::2])
            row[1:] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        elif len(row) > 7 or has_points:  # key points
            del row[5:]
        if len(row) < 5 or not all(abs(share) <= _MAX_SHARE for share in row[1:5]):
            raise BadLabels(f"row {place + 1} is not a class and four shares of the picture, from 0 to 1")
    return table


def _size(picture: Picture, frame: int, options: ReadOptions, needed: bool) -> tuple[int, int] | None:
    if options.footage:
        return options.footage.picture(frame).size
    if picture.path:
        return image_size(picture.path)
    others = options.truth.pictures if options.truth else {}
    known = others.get(frame) or next(iter(others.values()), None)
    if needed and not (known and known.size):
        raise BadLabels(
            "has no picture beside it to give YOLO's boxes their size; name the footage with --video"
        )
    return known.size if known else None


def _read_description(folder: Path) -> tuple[dict[int, str], bool]:
    """The names of the classes, and whether key points follow each box."""
    above = [parent.parent for parent in (folder, folder.parent) if parent.name.lower() == "labels"]
    inside = [folder / "labels"] if (folder / "labels").is_dir() else []
    if folder.name.lower() in (*_NOT_LABELS, "obj_train_data"):  # one part of a data set
        above.append(folder.parent)
    for file in (file for place in (folder, *inside, *above) for file in sorted(place.iterdir())):
        with naming_file(file, folder):
            if file.suffix.lower() in (".yaml", ".yml") and (described := _read_yaml(file))[0]:
                return described
            if file.name.lower() in _NAME_LISTS or file.suffix.lower() == ".names":
                lines = read_text(file, _MAX_NAMES_BYTES).strip().splitlines()
                return dict(enumerate(map(str.strip, lines))), False
    return {}, False


def _read_yaml(file: Path) -> tuple[dict[int, str], bool]:
    import yaml  # slow to load, and `detect` imports this file

    try:  # BaseLoader leaves every value as text, so a class called `no` or `007` keeps its name
        document = yaml.load(read_text(file, _MAX_NAMES_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BadLabels("is not valid YAML") from error
    fields = document if isinstance(document, dict) else {}
    names = fields.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
    classes = {whole_number(key, "a class's number"): name for key, name in pairs if isinstance(name, str)}
    return classes, "kpt_shape" in fields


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
    import yaml

    description = yaml.safe_dump({"train": train, "val": val, "names": names}, sort_keys=False)
    (folder / "data.yaml").write_text(description, "ascii")
