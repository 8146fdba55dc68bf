"""COCO's JSON: a data set of images and annotations, or a list of results."""

import json
from pathlib import Path
from typing import Any

from workbench.core.boxes import NONE
from workbench.formats.annotations import (
    ANY_CLASS,
    Annotations,
    BadLabels,
    Naming,
    Picture,
    ReadOptions,
    shortest,
)
from workbench.formats.classes import names_by_place
from workbench.formats.folders import naming_file
from workbench.formats.numbering import frames_of, shift_to_one, stem
from workbench.formats.numbers import number, whole_number
from workbench.formats.rows import BoxCollector
from workbench.formats.text import is_set, read_json, records, size_in

_OUR_INFO = {"description": "An image's id is its frame, counted from 1."}
_COCO_IDS = [key for key in range(1, 91) if key not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


def recognises(document: Any) -> bool:
    """Whether parsed JSON is of this format."""
    return isinstance(document, list) or (
        isinstance(document, dict) and bool({"images", "annotations"} & document.keys())
    )


def joined(files: list[Path], folder: Path) -> dict[str, Any]:
    """The parts of a data set as one, with the pictures' names leading to their part's folder."""
    images, entries, categories = [], [], dict[str, dict[str, Any]]()
    for file in files:
        part = file.stem.partition("_")[2] if file.stem.startswith("instances_") else file.parent.name
        with naming_file(file, folder):
            if not isinstance(document := read_json(file), dict):
                raise BadLabels("is not a COCO data set")
            for image in records(document, "images"):
                renamed = {"id": f"{part}/{image.get('id')}", "file_name": f"{part}/{image.get('file_name')}"}
                images.append(image | renamed | {"validation": part.startswith("val")})
            for entry in records(document, "annotations"):
                entries.append(entry | {"image_id": f"{part}/{entry.get('image_id')}"})
            for each in records(document, "categories"):
                if categories.setdefault(str(each.get("id")), each).get("name") != each.get("name"):
                    raise BadLabels(f"numbers its categories unlike {files[0].name}; name one file")
    return {"images": images, "annotations": entries, "categories": list(categories.values())}


def read(document: Any, options: ReadOptions) -> Annotations:
    """A data set, in which every image is labelled in full unless it says otherwise, or a list of results."""
    parts = {"annotations": document} if isinstance(document, list) else document
    entries, images = records(parts, "annotations"), records(parts, "images")
    pictures = [_picture(image) for image in images]
    if pictures:
        ids = [picture.id or 0 for picture in pictures]
        if len(set(ids)) < len(ids):
            raise BadLabels("gives two images the same id")
        names, is_ours = [picture.name for picture in pictures], parts.get("info") == _OUR_INFO
        frames = frames_of(names, options, ids, ids_are_frames=is_ours)
    else:
        stated = {_id(entry.get("image_id")): entry.get("frame") for entry in entries}
        ids = list(stated)
        is_ours = all(type(frame) is int and frame == image_id for image_id, frame in stated.items())
        frames = (
            [whole_number(each, "a frame") for each in ids] if is_ours else _frames_of_results(ids, options)
        )
    places = {image_id: place for place, image_id in enumerate(ids)}

    rows = BoxCollector()
    for category in records(parts, "categories"):
        key = whole_number(category.get("id"), "a category's id")
        rows.classes[key] = str(category.get("name", key))
    rows.naming = "ids"
    for entry in entries:
        image_id = _id(entry.get("image_id"))
        if image_id not in places:
            raise BadLabels(f"has a box on image {image_id!r}, which it does not list")
        _add(rows, places[image_id], entry)
    if not rows.classes:
        rows.classes, rows.naming = _classes_of_results(entries, options)
    complete = [frame for frame, image in zip(frames, images, strict=False) if image.get("complete", True)]
    return rows.finish(options, complete, dict(zip(frames, pictures, strict=False)), frames)


def _classes_of_results(entries: list[dict[str, Any]], options: ReadOptions) -> tuple[dict[int, str], Naming]:
    """A list of results only numbers its categories, and tools count them from 0 or from 1."""
    stated = {
        whole_number(entry["category_id"], "a category_id"): entry.get("category_name")
        for entry in entries
        if entry.get("category_id") is not None
    }
    if stated and all(isinstance(name, str) for name in stated.values()):
        return {key: str(name) for key, name in stated.items()}, "ids"
    used, truth, first = stated.keys(), options.truth, int(0 not in stated)
    if truth and truth.naming == "ids" and used <= truth.classes.keys():
        return dict(truth.classes), "ids"
    listed = truth.class_list() if truth else []
    if listed[79:] == ["toothbrush"] and first and used <= set(_COCO_IDS):  # COCO's own 80 classes
        return dict(zip(_COCO_IDS, listed, strict=True)), "ids"
    if names := names_by_place(used, first, options):
        if first and 1 < len(names) not in used:
            options.notify("does not name its categories, which are taken to count from 1")
        return names, "list"
    if truth and truth.naming == "ids" and used & truth.classes.keys():
        return dict(truth.classes), "ids"
    return {first: "person"} if first in used else {}, "assumed"


def _id(value: object) -> int | str:
    if isinstance(value, str) and not (value.isascii() and value.isdigit() and len(value) < 16):
        return value
    return value if type(value) is int else whole_number(value, "an image's id")


def _picture(image: dict[str, Any]) -> Picture:
    image_id = _id(image.get("id"))
    name = str(image.get("file_name") or image_id)
    return Picture(name, size_in(image), image_id, validation=image.get("validation") is True)


def _frames_of_results(ids: list[int | str], options: ReadOptions) -> list[int]:
    pictures = options.truth.pictures if options.truth else {}
    known: dict[object, int] = {stem(picture.name): frame for frame, picture in pictures.items()}
    # Ultralytics makes an id of a name that is all digits.
    known |= {_id(name): frame for name, frame in known.items() if not pictures[frame].id}
    known |= {picture.id: frame for frame, picture in pictures.items()}
    if all(image_id in known for image_id in ids):
        return [known[image_id] for image_id in ids]
    numbers = [image_id for image_id in ids if isinstance(image_id, int) and abs(image_id) < 2**53]
    if len(numbers) < len(ids):
        return frames_of(list(map(str, ids)), options)
    listed = {image_id: frame for image_id, frame in known.items() if isinstance(image_id, int)}
    shifts = {frame - image_id for image_id, frame in listed.items()}
    if len(shifts) > 1:
        stray = next(image_id for image_id in numbers if image_id not in listed)
        raise BadLabels(f"has a box on image {stray}, which the truth does not list")
    shift = shifts.pop() if shifts else shift_to_one(numbers, options)
    return [image_id + shift for image_id in numbers]


def _add(rows: BoxCollector, place: int, entry: dict[str, Any]) -> None:
    box = entry.get("bbox")
    if not isinstance(box, list) or len(box) != 4:
        raise BadLabels(
            f"has an annotation on image {entry.get('image_id')!r} without a bbox of four numbers"
        )
    extra = entry.get("attributes")  # where CVAT puts them
    fields = (extra if isinstance(extra, dict) else {}) | entry
    class_key, track, score = fields.get("category_id"), fields.get("track_id"), fields.get("score")
    rows.add(
        place,
        [number(value, "part of a bbox") for value in box],
        ANY_CLASS if class_key is None else whole_number(class_key, "a category_id"),
        NONE if track is None else whole_number(track, "a track_id"),
        any(is_set(fields[flag]) for flag in ("iscrowd", "ignore", "ignored") if flag in fields),
        None if score is None else number(score, "a score"),
    )


def write(path: Path, annotations: Annotations) -> None:
    """An image's id is its frame. Detections are written as a list of results."""
    boxes = annotations.boxes
    # Numbers from 0 move up by one, as many tools keep category 0 for the background.
    shift = int(min(annotations.classes) == 0)
    corners, scores = (
        shortest(boxes.xywh).tolist(),
        shortest(boxes.score).tolist(),
    )
    entries = []
    for row, (frame, track) in enumerate(zip(boxes.frame.tolist(), boxes.track.tolist(), strict=True)):
        box = corners[row]
        entry = {"image_id": frame, "category_id": annotations.key_of(row) + shift, "bbox": box}
        if annotations.scored:
            name = annotations.classes[annotations.key_of(row)]
            entry |= {"score": scores[row], "category_name": name, "frame": frame}
        else:
            area = round(box[2] * box[3], 2)
            entry |= {
                "id": row + 1,
                "area": area,
                "iscrowd": int(annotations.ignored[row]),
                "segmentation": [],
            }
        entries.append(entry if track == NONE else entry | {"track_id": track})
    document: object = entries
    if not annotations.scored:
        document = {
            "info": _OUR_INFO,
            "licenses": [],
            "images": [_image(annotations, frame) for frame in annotations.frames()],
            "annotations": entries,
            "categories": [{"id": key + shift, "name": name} for key, name in annotations.classes.items()],
        }
    path.write_text(json.dumps(document), "ascii")


def _image(annotations: Annotations, frame: int) -> dict[str, object]:
    picture = annotations.picture(frame)
    width, height = picture.size or (0, 0)
    image = {"id": frame, "file_name": picture.name, "width": width, "height": height}
    return image if frame in annotations.complete else image | {"complete": False}
