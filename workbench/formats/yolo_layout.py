"""Where a YOLO data set keeps its label files, its pictures and the names of its classes."""

import os
from dataclasses import dataclass, field
from math import prod
from pathlib import Path, PureWindowsPath
from typing import Any

from workbench.core.images import is_image
from workbench.core.words import counted
from workbench.formats.annotations import BadLabels, ReadOptions
from workbench.formats.folders import files_in, naming_file, pairing_key, pictures_for
from workbench.formats.numbers import whole_number
from workbench.formats.text import read_text

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_PARTS = ("train", "val", "valid", "test")
_NOT_LABELS = (*_PARTS, "trainval", "validation", "readme", "license", "notes")
_MAX_YAML_BYTES = 200_000

Key = tuple[str, ...]  # a `pairing_key`


@dataclass
class YoloLayout:
    """The files of a YOLO data set, and what its description says."""

    labels: dict[Key, Path] = field(default_factory=dict)
    pictures: dict[Key, Path] = field(default_factory=dict)
    validation: set[Key] = field(default_factory=set)  # kept apart from training
    classes: dict[int, str] = field(default_factory=dict)
    key_points: int | None = None  # how many numbers they take in a row

    def add(self, files: list[Path], pictures: dict[Key, Path]) -> set[Key]:
        """Takes those pictures, and the label files among `files`. Returns their keys."""
        keyed = ((pairing_key(file), file) for file in files)
        labels = {key: file for key, file in keyed if holds_labels(file, key in pictures)}
        self.labels |= labels
        self.pictures |= pictures
        return labels.keys() | pictures.keys()


def holds_labels(file: Path, has_picture: bool = False) -> bool:
    """Whether a file's name is that of a picture's labels, and not of a list or a note."""
    if file.suffix.lower() != ".txt" or file.name.lower() in _NAME_LISTS:
        return False
    return has_picture or file.name.lower().split(".")[0] not in _NOT_LABELS


def find_layout(path: Path, options: ReadOptions) -> YoloLayout:
    """From a YAML file, the parts that it names. From a folder, all that is in it."""
    path = path.resolve()
    folder, layout = path if path.is_dir() else path.parent, YoloLayout()
    described_in, fields = _find_description(folder) if path.is_dir() else (path, _read_yaml(path))
    if not path.is_dir() and not fields.keys() & {"names", *_PARTS}:
        raise BadLabels("is YAML, but describes no YOLO data set: it has no names, train or val")
    layout.classes = _classes(fields) or _classes(_find_description(folder)[1])
    if isinstance(shape := fields.get("kpt_shape"), list):
        layout.key_points = prod(whole_number(each, "kpt_shape") for each in shape[:2])

    if path.is_dir():
        layout.add(files_in(folder), pictures_for(folder))
        if layout.labels and fields.get("val") == fields.get("train"):  # so nothing is kept apart
            return layout
    parts, missing = _add_parts(named := YoloLayout(), described_in, fields, options)
    if not (path.is_dir() or any(parts.values())):
        layout.add(files_in(folder), pictures_for(folder))
    if any(parts.values()) and not layout.labels:
        layout.labels, layout.pictures = named.labels, named.pictures
        for entry in missing:
            options.notify(f"names {entry!r}, which is not there")
    if not (layout.labels or layout.pictures or (folder / "labels").is_dir()):
        named_first = f"names {missing[0]!r}, which is not there" if missing else "leads to no labels"
        raise BadLabels(f"{named_first}; correct its path, train and val")
    layout.validation = (parts.get("val", set()) | parts.get("valid", set())) - parts.get("train", set())
    return layout


def _add_parts(
    layout: YoloLayout, file: Path, fields: dict[str, Any], options: ReadOptions
) -> tuple[dict[str, set[Key]], list[str]]:
    """Follows `path`, `train`, `val` and `test`. Returns each part's keys, and the absent entries."""
    stated = fields.get("path") if isinstance(fields.get("path"), str) else ""
    # `path` is meant from the file, from the folder that training ran in, or from Ultralytics' `datasets`.
    homes = (file.parent, file.parent.parent, file.parent / "datasets", file.parent.parent / "datasets")
    roots = [root for home in homes if stated and (root := _under(home, stated, options))] + [file.parent]
    parts: dict[str, set[Key]] = {}
    missing = []
    for part in _PARTS:
        entries = fields.get(part) or []
        for entry in (entries if isinstance(entries, list) else [entries])[:1000]:
            if not isinstance(entry, str):
                raise BadLabels(f"has a {part} that is not a path or a list of paths")
            # Roboflow writes ../train/images for a folder that is beside the file.
            places = (
                _under(root, name, options) for root in roots for name in (entry.removeprefix("../"), entry)
            )
            if place := next((each for each in places if each and _is_there(each)), None):
                parts.setdefault(part, set()).update(_add_part(layout, place, roots, options))
            else:
                missing.append(entry)
    return parts, missing


def _add_part(layout: YoloLayout, place: Path, roots: list[Path], options: ReadOptions) -> set[Key]:
    """`place` is a folder of pictures, or a text file that lists them."""
    if not place.is_file():
        files = files_in(place)
        pictures = {pairing_key(file): file for file in files if is_image(file)}
        return layout.add(files + files_in(_labels_place(place)), pictures)
    listed, lines = [], list(filter(None, map(str.strip, read_text(place).splitlines())))
    for line in lines:
        names = (line, line.removeprefix("data/"))  # CVAT's lists start with a folder that is not there
        paths = (_under(root, name, options) for root in (place.parent, *roots) for name in names)
        if picture := next((each for each in paths if each and is_image(each) and _is_there(each)), None):
            listed.append(picture)
    if absent := len(lines) - len(listed):
        options.notify(f"lists {counted(absent, 'picture')} in {place.name} with neither a file nor labels")
    files = [file for each in listed for file in (each.with_suffix(".txt"), _labels_place(each))]
    return layout.add(
        list(filter(Path.is_file, files)), {pairing_key(each): each for each in listed if each.is_file()}
    )


def _under(root: Path, name: str, options: ReadOptions) -> Path | None:
    """The path that a description means, unless it is on a network share or leads out of an archive."""
    if PureWindowsPath(name).drive.startswith("\\\\") or not name.isprintable():
        return None
    path = Path(os.path.realpath(root / name.replace("\\", "/")))
    return path if options.archive is None or path.is_relative_to(options.archive) else None


def _is_there(pictures: Path) -> bool:
    return any(map(os.path.exists, (pictures, _labels_place(pictures))))  # which takes a name of any length


def _labels_place(pictures: Path) -> Path:
    """The labels of a picture or a folder of them: the last `images` in its path becomes `labels`."""
    parts = list(pictures.parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts).with_suffix(".txt") if is_image(pictures) else Path(*parts)


def _find_description(folder: Path) -> tuple[Path, dict[str, Any]]:
    """The first YAML file or list that names the classes, in or just above a folder."""
    above = [parent.parent for parent in (folder, folder.parent) if parent.name.lower() == "labels"]
    inside = [folder / "labels"] if (folder / "labels").is_dir() else []
    # One part of a data set, or that part's labels.
    above += [each.parent for each in (folder, *above) if each.name.lower() in (*_PARTS, "obj_train_data")]
    for file in (file for place in (folder, *inside, *above) for file in sorted(place.iterdir())):
        with naming_file(file, folder):
            if file.suffix.lower() in (".yaml", ".yml") and _classes(fields := _read_yaml(file)):
                parts = () if file.parent == folder else _PARTS  # only the part that was asked for is read
                return file, {key: value for key, value in fields.items() if key not in parts}
            if file.name.lower() in _NAME_LISTS or file.suffix.lower() == ".names":
                return file, {"names": [line.strip() for line in read_text(file).strip().splitlines()]}
    return folder, {}


def _read_yaml(file: Path) -> dict[str, Any]:
    import yaml  # slow to load, and `detect` imports this file

    if len(text := read_text(file)) > _MAX_YAML_BYTES:
        raise BadLabels(f"is over the limit of {_MAX_YAML_BYTES // 1000} kB for a data set's description")
    try:  # BaseLoader leaves every value as text, so a class called `no` or `007` keeps its name
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BadLabels("is not valid YAML") from error
    return document if isinstance(document, dict) else {}


def _classes(fields: dict[str, Any]) -> dict[int, str]:
    names = fields.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
    return {whole_number(key, "a class's number"): name for key, name in pairs if isinstance(name, str)}
