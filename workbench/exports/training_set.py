"""The reviewed frames as a data set for training another detector."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import creating_folder
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.core.words import counted
from workbench.formats import coco, yolo
from workbench.formats.annotations import Picture, frame_name
from workbench.formats.core_types import from_labels
from workbench.formats.losses import fit
from workbench.formats.table import FORMATS
from workbench.video.base import Video

GREY = 114  # what YOLO's trainers pad with
_MARGIN = 0.15  # of a judged box's height, kept round it
_VALIDATION_SHARE = 0.2


def export_training_set(
    folder: Path,
    video: Video,
    labels: Labels,
    format: str = "yolo",
    object_name: str = "person",
    progress: Progress = SILENT,
) -> list[str]:
    """Writes the pictures and their labels, of every class, and returns notes for the user.

    A trainer takes all that has no box for background. So on a frame that is not labelled in full, only
    the confirmed objects and the false alarms (the hard negatives) are shown, and the rest is grey.
    """
    if (format := format.lower()) not in ("yolo", "coco"):
        raise WorkbenchError(f"{folder}: a training set is yolo or coco, not {format}")
    frames = sorted(labels.complete.union(labels.objects.frame.tolist(), labels.rejects.frame.tolist()))
    if not frames:
        raise WorkbenchError(f"{folder}: there are no reviewed frames to export yet")
    labels = labels.on(frames)
    judged_so_far = from_labels(labels, object_name)
    partial = set(frames) - judged_so_far.complete
    annotations = from_labels(replace(labels, complete=frozenset(frames), complete_by_class=()), object_name)
    annotations = replace(annotations, classes=judged_so_far.classes)
    ignored = dict(annotations.boxes[annotations.ignored].by_frame()) if format == "yolo" else {}
    objects, rejects = dict(labels.objects.by_frame()), dict(labels.rejects.by_frame())
    names, pictures, notes = _file_names(video, frames), {}, list[str]()
    nothing = Boxes.of()

    with creating_folder(folder) as draft:
        (draft / "images").mkdir()
        for image, number, _ in video.frames(progress.over(frames)):
            known = np.full(image.shape[:2], number not in partial)
            if number in partial:
                judged = Boxes.join([objects.get(number, nothing), rejects.get(number, nothing)])
                _mark(known, judged, True, _MARGIN)
            _mark(known, ignored.get(number, nothing), False)  # YOLO has no flag for them
            _mark(known, objects.get(number, nothing), True)
            image[~known] = GREY
            encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
            (draft / "images" / names[number]).write_bytes(encoded.tobytes())
            pictures[number] = Picture(names[number], (image.shape[1], image.shape[0]))
        annotations = replace(
            annotations, pictures=pictures, boxes=annotations.boxes.with_columns(track=NONE)
        )
        if format == "coco":
            coco.write(draft / "labels.json", fit(annotations, FORMATS["coco"].holds, "COCO", notes.append))
            (draft / "annotations").mkdir()  # the only place where Datumaro looks
            shutil.copyfile(draft / "labels.json", draft / "annotations/instances_default.json")
        else:
            yolo.write(
                draft, fit(annotations[~annotations.ignored], FORMATS["yolo"].holds, "YOLO", notes.append)
            )
            _split(draft, list(names.values()), annotations.class_list())

    summary = f"{counted(len(frames), 'picture')}, with {counted(len(labels.objects), 'object')}"
    notes.insert(0, f"{summary} and {counted(len(labels.rejects), 'hard negative')}")
    if partial:
        notes.append(
            f"on {counted(len(partial), 'picture')} not labelled in full, all that was not judged is grey"
        )
    if ignored:
        notes.append("YOLO cannot hold ignore flags: ignored boxes are painted grey")
    return [f"{folder}: {note}" for note in notes]


def _file_names(video: Video, frames: list[int]) -> dict[int, str]:
    """Names that lead back to the frames, if the set is imported again."""
    files = video.image_files
    if files and len({file.stem.casefold() for file in files}) == len(files) >= frames[-1]:
        return {frame: f"{files[frame - 1].stem}.jpg" for frame in frames}
    return {frame: frame_name(frame) for frame in frames}


def _mark(mask: np.ndarray, boxes: Boxes, value: bool, margin: float = 0.0) -> None:
    for x, y, width, height in boxes.xywh.tolist():
        extra = margin * height
        left, top, right, bottom = (
            max(round(edge), 0) for edge in (x - extra, y - extra, x + width + extra, y + height + extra)
        )
        mask[top:bottom, left:right] = value


def _split(folder: Path, names: list[str], classes: list[str]) -> None:
    """By time: neighbouring frames on both sides of a split would flatter the validation score."""
    if held_out := int(len(names) * _VALIDATION_SHARE):
        for part, members in (("train", names[:-held_out]), ("val", names[-held_out:])):
            lines = "".join(f"./images/{name}\n" for name in members)
            (folder / f"{part}.txt").write_text(lines, "utf-8", "surrogateescape")
        yolo.describe(folder, dict(enumerate(classes)), train="train.txt", val="val.txt")
