"""Fitting labels to what a format can hold, and saying what that costs."""

from dataclasses import replace
from enum import Flag, auto

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.words import counted
from workbench.formats.annotations import ANY_CLASS, Annotations, BadLabels, Notify
from workbench.formats.classes import copied_to_every_class


class Holds(Flag):
    """What a format can store."""

    TRACKS = auto()
    IGNORED = auto()
    SHARED_IGNORED = auto()  # an ignored box holds for every class
    EMPTY_FRAMES = auto()  # reviewed, with nothing on them
    PARTIAL_FRAMES = auto()  # with boxes, but not labelled in full
    PIXELS = auto()  # so needs no picture size, and a box may reach over the edge
    SIZES = auto()  # states the picture's size


def fit(annotations: Annotations, holds: Holds, title: str, notify: Notify) -> Annotations:
    """What is left of the labels in a format. `notify` hears of each loss."""

    def lose(count: int, noun: str, what: str, outcome: str) -> None:
        if count:
            notify(f"{title} cannot hold {what}: {counted(count, noun)} {outcome}")

    if not annotations.classes:
        annotations = replace(annotations, classes={0: "person"})
    frames_before = annotations.frames()
    if Holds.IGNORED not in holds or annotations.scored:
        lose(annotations.ignored.sum(), "ignored box", "ignore flags", "left out")
        annotations = annotations[~annotations.ignored]
    if Holds.SHARED_IGNORED not in holds:
        annotations = copied_to_every_class(
            annotations, annotations.ignored & (annotations.class_key == ANY_CLASS)
        )
    if Holds.TRACKS not in holds:
        lose(
            len(np.setdiff1d(annotations.boxes.track, [NONE])), "track", "tracks", "written as separate boxes"
        )
    unsized = [frame for frame in frames_before if not annotations.picture(frame).size]
    if Holds.PIXELS not in holds:
        if unsized:
            raise BadLabels(f"{title} needs the picture's size; name the footage with --video")
        annotations, clipped = _clipped(annotations)
        lose(clipped, "box", "boxes over the picture's edge", "cut to fit")
    if not annotations.scored:
        boxed = set(np.unique(annotations.boxes.frame).tolist())
        if Holds.EMPTY_FRAMES not in holds:
            empty = len(annotations.complete - boxed)
            lose(empty, "frame", "a frame that is reviewed and empty", "will read as not reviewed")
        if Holds.PARTIAL_FRAMES not in holds:
            partial = len(boxed - annotations.complete)
            lose(partial, "frame", "a frame that is partly labelled", "will read as labelled in full")
        if Holds.SIZES in holds and unsized:
            notify("the picture's size is not known, and is written as 0; name the footage with --video")
    return annotations


def _clipped(annotations: Annotations) -> tuple[Annotations, int]:
    boxes = annotations.boxes
    sizes = np.array([annotations.picture(frame).size for frame in boxes.frame.tolist()], float).reshape(
        -1, 2
    )
    start, end = boxes.xywh[:, :2].clip(0, sizes), (boxes.xywh[:, :2] + boxes.xywh[:, 2:]).clip(0, sizes)
    inside = np.hstack([start, end - start])
    cut = replace(annotations, boxes=boxes.with_columns(xywh=inside))
    return cut[(end > start).all(axis=1)], int((abs(inside - boxes.xywh) > 0.01).any(axis=1).sum())
