"""The content of a label file, in terms that every format shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.core.words import counted

MAX_BOXES = 10_000_000
MAX_FRAME = 20_000_000
MAX_COORDINATE = 1_000_000
ANY_CLASS = -1  # an ignored box that holds for every class, or a box whose class the file does not give

Notify = Callable[[str], None]
# Where the names of the classes come from: COCO's table of ids, an ordered list, each box, or a convention.
Naming = Literal["ids", "list", "boxes", "assumed"]


class BadLabels(Exception):
    """The cause alone. The table's entry points put the file's name in front."""


class Picture(NamedTuple):
    """A picture that a label file names, with its width and height."""

    name: str
    size: tuple[int, int] | None = None
    id: int | str | None = None  # COCO's
    path: Path | None = None  # where the reader found it
    validation: bool = False  # the data set keeps it apart from training


@dataclass(frozen=True)
class Footage:
    """What a label file may need to know of the footage that it describes."""

    size: tuple[int, int]
    files: Sequence[Path] = ()  # if it is a folder of pictures
    frame_size: Callable[[int], tuple[int, int]] | None = None  # where frames may differ from `size`
    fps: float | None = None
    frame_count: Callable[[], int] | None = None  # may have to read the whole video

    @classmethod
    def of(cls, video: Any) -> Self:
        """From a `Video`."""
        return cls(video.size, video.image_files, video.frame_size, video.fps, lambda: video.frame_count)

    def picture(self, frame: int) -> Picture:
        """The name and size of a frame."""
        if self.files and not 1 <= frame <= len(self.files):
            raise BadLabels(f"has a label on frame {frame}, but there are only {len(self.files)} pictures")
        name = self.files[frame - 1].name if self.files else frame_name(frame)
        return Picture(name, self.frame_size(frame) if self.frame_size else self.size)


@dataclass(frozen=True)
class ReadOptions:
    """What the caller knows that the file may not say."""

    notify: Notify
    meaning: Literal["truth", "detections", "boxes"] | None = None  # of MOT's column 7; None: as it looks
    footage: Footage | None = None
    first_frame: int | None = None  # the number that the file gives the first frame; None: as it looks
    wanted: tuple[str, ...] = ()  # the classes that will be picked
    truth: Annotations | None = None  # what these detections are for: it knows their pictures and classes
    names_are_frames: bool = False  # the number in a picture's name is its frame, as if with a video
    archive: Path | None = None  # the folder that a zip archive was unpacked to, which no path may leave

    def size_of(self, frame: int) -> tuple[int, int] | None:
        """A frame's size, if the footage or the truth tells it."""
        if self.footage:
            return self.footage.picture(frame).size
        pictures = self.truth.pictures if self.truth else {}
        known = pictures.get(frame) or next(iter(pictures.values()), None)
        return known.size if known else None


@dataclass(frozen=True)
class Annotations:
    """The boxes, classes, reviewed frames and pictures of one label file."""

    boxes: Boxes  # whose `class_id` is unused
    ignored: np.ndarray  # (n,) bool
    class_key: np.ndarray  # (n,) a key of `classes`, or ANY_CLASS
    classes: Mapping[int, str]  # by the file's own numbers
    complete: frozenset[int] = frozenset()  # frames that are labelled in full, the empty ones too
    scored: bool = False  # detections, not labels
    pictures: Mapping[int, Picture] = field(default_factory=dict)  # by frame
    naming: Naming = "list"
    format_name: str = ""  # of the file that it was read from

    def __getitem__(self, rows: np.ndarray) -> Annotations:
        return replace(
            self, boxes=self.boxes[rows], ignored=self.ignored[rows], class_key=self.class_key[rows]
        )

    def frames(self) -> list[int]:
        """Those that are reviewed or have a box, in order."""
        return sorted(self.complete.union(np.unique(self.boxes.frame).tolist()))

    def picture(self, frame: int) -> Picture:
        """The picture that the file names for a frame, or else one that is named after the frame."""
        return self.pictures.get(frame) or Picture(frame_name(frame))

    def key_of(self, row: int) -> int:
        """The key to write a box under. One of no class gets the first."""
        return int(self.class_key[row]) if self.class_key[row] != ANY_CLASS else next(iter(self.classes))

    def keys_in_use(self) -> list[int]:
        """Those of the classes that have a box."""
        return np.setdiff1d(self.class_key, [ANY_CLASS]).tolist()

    def class_list(self) -> list[str]:
        """The names in the order that a model trained on this file numbers them. Empty if that is unknown."""
        known = self.naming in ("ids", "list") or (self.naming == "boxes" and len(self.classes) == 1)
        return [name for _, name in sorted(self.classes.items())] if known else []

    @property
    def is_unnamed(self) -> bool:
        """Whether the file holds one class, under the first number, and does not say what it is."""
        return self.naming == "assumed" and [self.classes[key] for key in self.keys_in_use()] in (
            [],
            ["person"],
        )


def build(
    options: ReadOptions,
    frame: ArrayLike,
    xywh: ArrayLike,
    *,
    score: ArrayLike = 1.0,
    track: ArrayLike = NONE,
    ignored: ArrayLike = False,
    class_key: ArrayLike = ANY_CLASS,
    classes: Mapping[int, str] | None = None,
    complete: ArrayLike = (),
    scored: bool = False,
    pictures: Mapping[int, Picture] | None = None,
    naming: Naming = "list",
) -> Annotations:
    """Checks what a reader found. Boxes over the picture's edge stay as they are; those of no area go."""
    corners = np.array(xywh, float).reshape(-1, 4)
    count = len(corners)
    if count > MAX_BOXES:
        raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
    frames, scores, tracks, class_keys = (
        np.full(count, each, float) for each in (frame, score, track, class_key)
    )
    reviewed = np.asarray(complete, float)
    _check("frame", np.concatenate([frames, reviewed]), 1, MAX_FRAME, whole=True)
    _check("coordinate", corners, -MAX_COORDINATE, MAX_COORDINATE)
    _check("score", scores, -1e38, 1e38)
    _check("track id", tracks, -(2**31), 2**31 - 1, whole=True)
    _check("class", class_keys, ANY_CLASS, 2**31 - 1, whole=True)
    # A box that was dragged up or to the left has a negative side. Two of -1 stand for no box.
    backwards = np.minimum(corners[:, 2:], 0) * (corners[:, 2:] != -1).any(axis=1, keepdims=True)
    corners += np.hstack([backwards, -2 * backwards])
    found = Annotations(
        Boxes.of(corners, frames, scores, np.maximum(tracks, NONE)),
        np.full(count, ignored, bool),
        class_keys.astype(int),
        {int(key): str(int(key)) for key in np.unique(class_keys) if key != ANY_CLASS} | dict(classes or {}),
        frozenset(reviewed.astype(int).tolist()),
        scored,
        pictures or {},
        naming,
    )
    has_area = found.boxes.xywh[:, 2:].min(axis=1) > 0
    if has_area.all():
        return found
    options.notify(f"left out {counted(count - has_area.sum(), 'box')} of no area")
    return found[has_area]


def _check(name: str, values: np.ndarray, low: float, high: float, whole: bool = False) -> None:
    good = (values >= low) & (values <= high)
    if whole:
        good &= values == np.round(values)
    if not good.all():
        raise BadLabels(
            f"has a {name} of {values[~good][0]:g}, which is not a {'whole ' * whole}number "
            f"from {low:.10g} to {high:.10g}"
        )


def frame_name(frame: int) -> str:
    """The name of a video's frame as a picture. It is CVAT's, which counts from 0."""
    return f"frame_{frame - 1:06d}.jpg"


def shortest(values: np.ndarray) -> np.ndarray:
    """For each `float32`, the `float64` of fewest decimal digits that reads back as the same value."""
    exact = best = values.astype(float)
    magnitude = np.floor(np.log10(np.maximum(abs(exact), 1e-12)))
    for digits in (9, 8, 7, 6):
        scale = 10 ** np.maximum(digits - 1 - magnitude, 0)
        rounded = np.round(exact * scale) / scale
        best = np.where(rounded.astype(np.float32) == values, rounded, best)
    return best
