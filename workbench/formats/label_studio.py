"""Label Studio's JSON and JSON-MIN: a list of tasks, whose regions are in percent of the picture."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.images import is_image
from workbench.core.words import counted
from workbench.formats.annotations import ANY_CLASS, Annotations, BadLabels, Picture, ReadOptions
from workbench.formats.numbering import frames_of
from workbench.formats.numbers import number, whole_number
from workbench.formats.rows import MAX_IMPLIED, BoxCollector
from workbench.formats.shapes import box_round, points_in, turned
from workbench.formats.text import records, size_in

Region = dict[str, Any]
_NAME_FIELDS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")


def recognises(document: Any) -> bool:
    """Whether parsed JSON is of this format."""
    task = document[0] if isinstance(document, list) and document else document
    if not isinstance(task, dict) or "bbox" in task:
        return False
    is_whole = isinstance(task.get("data"), dict) and "images" not in task
    return is_whole or bool(task.keys() & {"annotation_id", "annotator", "image", "video"})


def read(document: Any, options: ReadOptions) -> Annotations:
    """Tasks of pictures, or the one task of a video. A task that nobody annotated is not reviewed."""
    tasks = records({"tasks": document if isinstance(document, list) else [document]}, "tasks")
    has_labels = any(task.get("annotations") or task.get("completions") for task in tasks)
    source = "annotations" if has_labels else "predictions"
    # JSON-MIN has an entry for each annotation, so a task may come again.
    by_task = {str(task.get("id", -place)): task for place, task in enumerate(tasks, 1)}
    done = [(task, found) for task in by_task.values() if (found := _regions(task, source)) is not None]
    videos = [regions for _, regions in done if any("sequence" in region for region in regions)]
    if len(videos) > 1:
        raise BadLabels("holds the labels of several videos; export the task of this footage alone")
    if videos:
        return _read_video(videos[0], options)

    rows, left_out = BoxCollector(), 0
    names = [_picture_name(task) for task, _ in done]
    frames, pictures = frames_of(names, options), {}
    for frame, name, (_, regions) in zip(frames, names, done, strict=True):
        sizes = (size_in(region, "original_width", "original_height") for region in regions)
        pictures[frame] = Picture(name, size := next(filter(None, sizes), None))
        for region in regions:
            if region.keys() & {"height", "points", "radiusX"}:
                score = (
                    None if has_labels or region.get("score") is None else number(region["score"], "a score")
                )
                box = _box(region, size or _footage_size(frame, options))
                rows.add(frame, box, _class_key(rows, region), NONE, False, score)
            else:
                left_out += bool(region.keys() & {"x", "rle"})
    if left_out:
        options.notify(f"left out {counted(left_out, 'shape')} other than boxes and outlines")
    return rows.finish(options, frames, pictures)


def _regions(task: dict[str, Any], source: str) -> list[Region] | None:
    """Those of the annotation that is marked as the truth, or else the last. None if there is none."""
    if not isinstance(task.get("data"), dict):  # JSON-MIN keeps them under the name of each control
        lists = [value for value in task.values() if isinstance(value, list)]
        found = [each for values in lists for each in values if isinstance(each, dict)]
        return found if found or task.get("annotation_id") else None
    kept = records(task, source) or records(task, "completions")
    if not (kept := [each for each in kept if not each.get("was_cancelled")]):
        return None
    chosen = next((each for each in kept if each.get("ground_truth")), kept[-1])
    regions: dict[str, Region] = {}
    for place, result in enumerate(records(chosen, "result")):  # a shape and its label may be two results
        if isinstance(value := result.get("value"), dict):
            regions.setdefault(str(result.get("id", place)), {}).update(result | value)
    return list(regions.values())


def _picture_name(task: dict[str, Any]) -> str:
    """From its address, which may be signed or name a local file after `?d=`."""
    fields = task["data"] if isinstance(task.get("data"), dict) else task
    for value in (fields.get("image"), *fields.values(), task.get("file_upload")):
        name = (
            unquote(str(value).rpartition("?d=")[2].partition("?")[0]).replace("\\", "/").rpartition("/")[2]
        )
        if isinstance(value, str) and is_image(Path(name)):
            return name
    raise BadLabels(f"has a task, {str(task.get('id'))[:40]}, that names no picture and has no tracks")


def _footage_size(frame: int, options: ReadOptions) -> tuple[int, int]:
    if not (size := options.size_of(frame)):
        raise BadLabels("gives its boxes in percent of the picture; name the footage with --video")
    return size


def _box(region: Region, size: tuple[int, int]) -> list[float]:
    scale = np.array(size) / 100
    if "points" in region:
        return box_round(points_in(region["points"]) * scale)
    degrees = number(region.get("rotation") or 0, "a rotation")
    if "radiusX" in region:
        x, y, across, down = np.tile(scale, 2) * [
            number(region.get(n), n) for n in ("x", "y", "radiusX", "radiusY")
        ]
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        across, down = np.hypot(across * cos, down * sin), np.hypot(across * sin, down * cos)
        return [x - across, y - down, 2 * across, 2 * down]
    sides = [number(region.get(name), f"a box's {name}") for name in ("x", "y", "width", "height")]
    return turned((np.tile(scale, 2) * sides).tolist(), degrees, pivot=0)


def _class_key(rows: BoxCollector, region: Region) -> int:
    names = next((region[name] for name in _NAME_FIELDS if region.get(name)), None)
    return rows.key_for(str(names[0]).strip()) if isinstance(names, list) else ANY_CLASS


def _read_video(regions: list[Region], options: ReadOptions) -> Annotations:
    """A box moves evenly from an `enabled` keyframe to the next, or lasts from it to the video's end."""
    rows, tracks = BoxCollector(), [region for region in regions if region.get("sequence")]
    counts = [whole_number(each.get("framesCount") or 0, "framesCount") for each in tracks]
    keyframes = [key for each in tracks for key in records(each, "sequence")]
    ratio = _frame_ratio(tracks, keyframes, options)

    def frame_of(key: Region) -> int:
        return round((whole_number(key.get("frame"), "a keyframe's frame") - 1) * ratio) + 1

    last = max([int(max(counts, default=0) * ratio), *map(frame_of, keyframes)])
    if last > MAX_IMPLIED:
        raise BadLabels(f"is over the limit of {MAX_IMPLIED:,} frames in a task")
    if (
        options.footage
        and options.footage.frame_count
        and last == (count := options.footage.frame_count()) + 1
    ):
        last = max([count, *map(frame_of, keyframes)])  # Label Studio rounds the video's length up
    size = _footage_size(1, options)
    for identity, track in enumerate(tracks, 1):
        keys = {frame_of(key): key for key in track["sequence"]}
        frames = sorted(keys)
        for frame, following in zip(frames, [*frames[1:], None], strict=True):
            score = None if keys[frame].get("score") is None else number(keys[frame]["score"], "a score")
            rows.add(frame, _box(keys[frame], size), _class_key(rows, track), identity, False, score)
            if keys[frame].get("enabled", True):
                rows.move_last(following or last + 1, _box(keys[following or frame], size))
    return rows.finish(options, range(1, last + 1))


def _frame_ratio(tracks: list[Region], keyframes: list[Region], options: ReadOptions) -> float:
    """The footage's frames for each of Label Studio's, which counts at the rate that it was told."""
    spans = [(each.get("framesCount"), each.get("duration")) for each in tracks]
    spans += [(each.get("frame"), each.get("time")) for each in keyframes]
    known = [(number(count, "a frame"), number(time, "a time")) for count, time in spans if count and time]
    if not (known and options.footage and options.footage.fps):
        return 1.0
    count, seconds = max(known)
    true_count = seconds * options.footage.fps
    if abs(true_count - count) <= 1.5 or min(count, seconds) <= 0:
        return 1.0
    options.notify(f"counts {count / seconds:.4g} frames a second, so its boxes are placed by their times")
    return true_count / count
