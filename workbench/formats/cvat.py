"""CVAT's XML 1.1, for video (tracks) and for images. Its frames count from 0."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.words import counted
from workbench.formats.annotations import Annotations, BadLabels, Picture, ReadOptions, frame_name, shortest
from workbench.formats.numbering import frames_of
from workbench.formats.numbers import number, whole_number
from workbench.formats.rows import MAX_IMPLIED, BoxCollector
from workbench.formats.shapes import turned
from workbench.formats.text import add_element, is_set, size_in, write_xml, xml_parts, xml_safe

_FRAMES_IN_A_TRACK = 500_000  # a longer one is written in pieces, which the reader takes one at a time
_CORNERS = ("xtl", "ytl", "xbr", "ybr")


@dataclass(frozen=True)
class _Task:
    frames: range | None = None
    size: tuple[int, int] | None = None
    reviewed: list[int] | None = None  # our own addition; CVAT takes every frame of a task as labelled
    dumped: bool = False  # written by CVAT itself


def read(path: Path, options: ReadOptions) -> Annotations:
    """Either layout. A frame that was deleted in CVAT has no boxes and is not reviewed."""
    rows, task, other_shapes = BoxCollector(), _Task(), 0
    pictures: list[Picture] = []
    has_tracks = lists_every_frame = False
    for part in xml_parts(path):
        if part.tag == "meta":
            task = _read_meta(part, rows)
        elif part.tag in ("track", "image"):
            other_shapes += sum(shape.tag not in ("box", "tag", "attribute") for shape in part)
        if part.tag == "track":
            has_tracks = True
            lists_every_frame |= part.find("box[@keyframe='0']") is not None
            _read_track(part, task, rows)
        elif part.tag == "image":
            for box in part.iterfind("box"):
                _add(rows, len(pictures), _box(box), box, box.get("label", ""), NONE)
            place = whole_number(part.get("id", len(pictures)), "an image's id")
            pictures.append(Picture(part.get("name", ""), size_in(part.attrib), place + 1))
    if other_shapes:
        options.notify(f"left out {counted(other_shapes, 'shape')} other than boxes")
    if pictures:
        if has_tracks:
            raise BadLabels("mixes CVAT's layouts for video and for images")
        frames = frames_of([each.name for each in pictures], options, [each.id or 0 for each in pictures])
        return rows.finish(options, frames, dict(zip(frames, pictures, strict=True)), frames)
    complete = task.reviewed if task.reviewed is not None else [frame + 1 for frame in task.frames or ()]
    # CVAT's exports list a track on every frame, so a gap in one is a frame that was deleted.
    if lists_every_frame or (task.dumped and 2 * sum(map(len, rows.implied)) < len(rows)):
        deleted = rows.drop_implied()
        complete = [frame for frame in complete if frame not in deleted]
        if deleted:
            options.notify(
                f"skips {counted(len(deleted), 'frame')}, taken as deleted in CVAT and not reviewed"
            )
    found = rows.finish(options, complete)
    if task.frames is None and task.reviewed is None:
        found = replace(found, complete=frozenset(found.frames()))
    sized = {frame: Picture(frame_name(frame), task.size) for frame in found.frames()} if task.size else {}
    return replace(found, pictures=sized)


def _read_meta(meta: Element, rows: BoxCollector) -> _Task:
    tasks = meta.findall("task") + meta.findall("job") + meta.findall("project/tasks/task")
    if len(tasks) > 1:
        raise BadLabels("holds a CVAT project of several tasks; export the task of this footage alone")
    for name in meta.iterfind(".//labels/label/name"):
        rows.key_for(name.text or "")
        rows.naming = "list"
    frames = size = reviewed = None
    for task in tasks:
        stated = re.fullmatch(r"\s*step\s*=\s*([1-9][0-9]{0,8})\s*", task.findtext("frame_filter") or "")
        step, start = int(stated[1]) if stated else 1, _field(task, "start_frame") or 0
        count, stop = _field(task, "size"), _field(task, "stop_frame")
        if stop is not None or count is not None:
            frames = range(start, start + (count or 0) * step if stop is None else stop + 1, step)
            if len(frames) > MAX_IMPLIED and meta.find("reviewed_frames") is None:
                raise BadLabels(f"is over the limit of {MAX_IMPLIED:,} frames in a CVAT task")
    width, height = _field(meta, ".//original_size/width"), _field(meta, ".//original_size/height")
    if width and height:
        size = width, height
    if (listed := meta.findtext("reviewed_frames")) is not None:
        reviewed = [whole_number(frame, "a reviewed frame") + 1 for frame in listed.split()]
    return _Task(frames, size, reviewed, meta.find("dumped") is not None)


def _field(parent: Element, name: str) -> int | None:
    text = (parent.findtext(name) or "").strip()
    return whole_number(text, name.lstrip("./")) if text else None


def _read_track(track: Element, task: _Task, rows: BoxCollector) -> None:
    """As in CVAT, a box moves evenly to the next one, and lasts until one is `outside` or the task ends."""
    label, identity = track.get("label", ""), whole_number(track.get("id", NONE), "a track's id")
    marks = {whole_number(box.get("frame"), "a box's frame"): box for box in track.iterfind("box")}
    frames = sorted(marks)
    step = task.frames.step if task.frames else 1
    for frame, following in zip(frames, [*frames[1:], None], strict=False):
        box = marks[frame]
        if is_set(box.get("outside")):
            continue
        _add(rows, frame + 1, xywh := _box(box), box, label, identity)
        until = following if following is not None else task.frames.stop if task.frames else frame
        if until > frame + step:
            rows.move_last(until + 1, xywh if following is None else _box(marks[following]), step)


def _box(box: Element) -> list[float]:
    """The upright box that surrounds it, if it is rotated."""
    x1, y1, x2, y2 = (number(box.get(name), f"a box's {name}") for name in _CORNERS)
    xywh = [min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1)]
    degrees = number(box.get("rotation", 0), "a rotation")
    return turned(xywh, degrees, pivot=0.5) if degrees else xywh


def _add(rows: BoxCollector, place: int, xywh: list[float], box: Element, label: str, track: int) -> None:
    extra = {each.get("name", "").lower(): each.text for each in box.findall("attribute")}
    rows.add(
        place,
        xywh,
        rows.key_for(label),
        NONE if is_set(extra.get("untracked")) else track,
        is_set(extra.get("ignored", extra.get("ignore"))),
        number(extra["score"], "a score") if extra.get("score") else None,
    )


def write(path: Path, annotations: Annotations) -> None:
    """Every box is a keyframe, and a box outside follows each run, so that CVAT fills no gap."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    last = max(annotations.frames(), default=1)
    attributes = ["score" if annotations.scored else "ignored", "untracked"]
    _write_meta(SubElement(root, "meta"), annotations, last, attributes)

    boxes, spare = annotations.boxes, int(annotations.boxes.track.max(initial=NONE)) + 1
    exact = shortest(boxes.xywh)
    corners = np.hstack([exact[:, :2], exact[:, :2] + exact[:, 2:]]).round(9).tolist()
    scores, frames = shortest(boxes.score).tolist(), boxes.frame.tolist()
    tracks: dict[tuple[int, int, int], dict[int, int]] = {}  # (id, class, piece) to each frame's row
    for row in np.argsort(boxes.frame, kind="stable").tolist():
        key = int(boxes.track[row]), annotations.key_of(row), frames[row] // _FRAMES_IN_A_TRACK
        if key[0] == NONE or frames[row] in tracks.get(key, ()):  # CVAT has only tracks, with one box a frame
            key, spare = (spare, *key[1:]), spare + 1
        tracks.setdefault(key, {})[frames[row]] = row
    for (identity, class_key, _), rows in sorted(tracks.items()):
        label = xml_safe(annotations.classes[class_key])
        track = SubElement(root, "track", id=str(identity), label=label, source="file")
        for frame, row in rows.items():
            first = str(scores[row]) if annotations.scored else str(annotations.ignored[row]).lower()
            values = dict(zip(attributes, (first, str(boxes.track[row] != identity).lower()), strict=True))
            _write_box(track, frame, corners[row], values, outside=False)
            if frame + 1 not in rows and frame < last:
                _write_box(track, frame + 1, corners[row], values, outside=True)
    write_xml(root, path)


def _write_meta(meta: Element, annotations: Annotations, last: int, attributes: list[str]) -> None:
    task = add_element(meta, "task", size=last, mode="interpolation", start_frame=0, stop_frame=last - 1)
    labels = SubElement(task, "labels")
    for name in annotations.classes.values():
        label = SubElement(add_element(labels, "label", name=name, type="rectangle"), "attributes")
        for attribute in attributes:
            control, default = ("text", "") if attribute == "score" else ("checkbox", "false")
            fields = {"mutable": True, "input_type": control, "default_value": default, "values": default}
            add_element(label, "attribute", name=attribute, **fields)
    if size := annotations.picture(last).size:
        add_element(task, "original_size", width=size[0], height=size[1])
    if len(annotations.complete) < last or last > MAX_IMPLIED:
        SubElement(meta, "reviewed_frames").text = " ".join(str(n - 1) for n in sorted(annotations.complete))


def _write_box(
    track: Element, frame: int, corners: list[float], values: dict[str, str], outside: bool
) -> None:
    fields = {"frame": frame - 1, "keyframe": 1, "outside": int(outside), "occluded": 0, "z_order": 0}
    box = SubElement(
        track, "box", {k: str(v) for k, v in (fields | dict(zip(_CORNERS, corners, strict=True))).items()}
    )
    for name, value in values.items():
        SubElement(box, "attribute", name=name).text = value
