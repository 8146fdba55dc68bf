"""Telling a label file's or folder's format from its content."""

import re
from contextlib import closing, suppress
from pathlib import Path

from workbench.core.images import is_image
from workbench.formats import labelme
from workbench.formats.annotations import BadLabels
from workbench.formats.folders import files_in
from workbench.formats.sheet import read_sheet
from workbench.formats.text import check_file, read_json, read_text, xml_parts
from workbench.formats.yolo_layout import holds_labels

_BY_XML_ROOT = {"annotations": "cvat", "annotation": "voc", "dataset": "cvml"}
_COCO_PARTS = re.compile(r"_annotations\.coco\.json|instances_.*\.json")  # Roboflow's and CVAT's


def format_of(path: Path) -> tuple[str, Path]:
    """The format's name, and the file or folder that its reader starts from.

    JSON in one file is called coco: the reader tells the kinds apart once it has parsed it.
    """
    if path.is_dir():
        return _identify_folder(path)
    check_file(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        return "yolo", path
    with path.open("rb") as file:
        start = file.read(4096).translate(None, b"\0\xef\xbb\xbf\xfe\xff").lstrip()  # in any Unicode form
    suffix = path.suffix.lower() if start else ""
    if suffix == ".xml" or (start.startswith(b"<") and not start.startswith(b"<frame>,")):
        with closing(xml_parts(path)) as parts:
            root = next(parts).tag
        if root not in _BY_XML_ROOT:
            raise BadLabels(f"is XML with the root <{root[:40]}>, which is not CVAT's, VOC's or CAVIAR's")
        return _BY_XML_ROOT[root], path
    return "coco" if suffix == ".json" or start.startswith((b"{", b"[")) else "mot", path


def coco_parts(folder: Path) -> list[Path]:
    """The files of a COCO data set that is cut into parts, such as train and valid."""
    return [file for file in files_in(folder) if _COCO_PARTS.fullmatch(file.name)]


def _identify_folder(folder: Path) -> tuple[str, Path]:
    for usual in ("labels.json", "gt/gt.txt", "annotations.xml"):
        if (folder / usual).is_file():
            return format_of(folder / usual)
    files = files_in(folder)
    tops = {file.parts[len(folder.parts)] for file in files}
    if len(tops) == 1 and (inner := folder / tops.pop()).is_dir() and inner.name.lower() != "labels":
        name, source = _identify_folder(inner)  # the folder that an archive wraps round a data set
        return name, folder if inner.name.lower() == "annotations" and source == inner else source
    xml, json = ([file for file in files if file.suffix.lower() == end] for end in (".xml", ".json"))
    if xml:
        name, file = format_of(xml[0])
        if name == "voc" or len(xml) == 1:
            return name, folder if name == "voc" else file
    if (folder / "ImageSets/Main").is_dir() and (folder / "Annotations").is_dir():  # a set of no pictures
        return "voc", folder
    text = list(filter(holds_labels, files))
    tables = text + [file for file in files if file.suffix.lower() in (".csv", ".tsv")]
    if any(file.parent.name == "labels" for file in text):
        return "yolo", folder
    if any(map(_is_labelme, json[:1] + json[1:][-1:])):
        return "labelme", folder
    if len(tables) == 1 and not json and _is_mot(tables[0]):
        return "mot", tables[0]
    if len(text) > len(json):
        return "yolo", folder
    if len(json) == 1:
        return format_of(json[0])
    if parts := coco_parts(folder):
        return "coco", folder if len(parts) > 1 else parts[0]
    if several := json or xml or tables:
        raise BadLabels(f"holds several label files, such as {several[0].relative_to(folder)}; name one")
    if any(file.suffix.lower() in (".yaml", ".yml") for file in files) or (folder / "Annotations").is_dir():
        return "yolo", folder
    pictures = ", only pictures" if any(map(is_image, files)) else ""
    raise BadLabels(f"holds no labels{pictures}: no JSON, VOC XML or YOLO text files")


def _is_labelme(file: Path) -> bool:
    with suppress(BadLabels), file.open("rb") as opened:
        return b'"shapes"' in opened.read(1 << 20).replace(b"\0", b"") and labelme.recognises(read_json(file))
    return False


def _is_mot(file: Path) -> bool:
    """Its boxes are in pixels, where YOLO's are shares."""
    with suppress(BadLabels):
        return file.suffix.lower() != ".txt" or bool(
            (read_sheet(read_text(file), 6).values[:, 2:5] > 2).any()
        )
    return False
