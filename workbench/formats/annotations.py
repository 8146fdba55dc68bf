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
ANY_CLASS = -1  # an ignored box that holds for every class
_PERSON_NAMES = {"person", "pedestrian", "people", "persons", "pedestrians", "human"}

Notify = Callable[[str], None]


class BadLabels(Exception):
    """The cause alone. The table's entry points put the file's name in front."""


class Picture(NamedTuple):
    name: str
    size: tuple[int, int] | None = None
    id: int | str | None = None  # COCO's
    path: Path | None = None  # where the reader found it


@dataclass(frozen=True)
class Footage:
    """What a label file may need to know of the footage that it describes."""

    size: tuple[int, int]
    files: Sequence[Path] = ()  # if it is a folder of pictures
    frame_size: Callable[[int], tuple[int, int]] | None = None  # where frames may differ from `size`

    @classmethod
    def of(cls, video: Any) -> Self:
        return cls(video.size, video.image_files, video.frame_size)

    def picture(self, frame: int) -> Picture:
        if self.files and not 1 <= frame <= len(self.files):
            raise BadLabels(f"has a label on frame {frame}, but there are only {len(self.files)} pictures")
        name = self.files[frame - 1].name if self.files else frame_name(frame)
        return Picture(name, self.frame_size(frame) if self.frame_size else self.size)


@dataclass(frozen=True)
class Reading:
    """What the caller knows that the file may not say."""

    notify: Notify
    meaning: Literal["truth", "detections", "boxes"] | None = None  # of MOT's column 7; None: as it looks
    footage: Footage | None = None
    first_frame: int | None = None  # the number that the file gives the first frame; None: as it looks
    pictures: Mapping[int, Picture] = field(default_factory=dict)  # by frame, from a companion file
    classes: Mapping[int, str] = field(default_factory=dict)  # likewise


@dataclass(frozen=True)
class Annotations:
    boxes: Boxes
    ignored: np.ndarray  # (n,) bool
    kind: np.ndarray  # (n,) a key of `classes`, or ANY_CLASS
    classes: Mapping[int, str]  # by the file's own numbers
    complete: frozenset[int] = frozenset()  # frames that are labelled in full, the empty ones too
    scored: bool = False  # detections, not labels
    pictures: Mapping[int, Picture] = field(default_factory=dict)

    def __getitem__(self, rows: np.ndarray) -> Annotations:
        return replace(self, boxes=self.boxes[rows], ignored=self.ignored[rows], kind=self.kind[rows])

    def frames(self) -> list[int]:
        return sorted(self.complete.union(np.unique(self.boxes.frame).tolist()))

    def picture(self, frame: int) -> Picture:
        return self.pictures.get(frame) or Picture(frame_name(frame))

    def class_of(self, row: int) -> int:
        return int(self.kind[row]) if self.kind[row] != ANY_CLASS else next(iter(self.classes))

    def of_class(self, wanted: str | None) -> Annotations:
        """One class, by name or number; several, joined by commas, count as one. The default is person."""
        keys = self._keys_named(wanted) if wanted else self._default_keys()
        kept = self[np.isin(self.kind, [*keys, ANY_CLASS])]
        name = self.classes[keys[0]] if keys else wanted or "person"
        name = wanted if wanted and len(keys) > 1 else name
        return replace(kept, kind=np.zeros(len(kept.boxes), int), classes={0: name})

    def _default_keys(self) -> list[int]:
        people = [key for key, name in self.classes.items() if name.strip().casefold() in _PERSON_NAMES]
        used = [key for key in np.unique(self.kind).tolist() if key != ANY_CLASS]
        if not people and len(used) > 1:
            raise BadLabels(f"has several classes ({self._listed()}); choose one with --class")
        return people or used

    def _keys_named(self, wanted: str) -> list[int]:
        if not self.classes:
            return []
        keys = self._keys_matching(wanted)
        for part in [] if keys else wanted.split(","):
            if not (matching := self._keys_matching(part)):
                raise BadLabels(f"has no class {part!r}; its classes are {self._listed()}")
            keys += matching
        return keys

    def _keys_matching(self, wanted: str) -> list[int]:
        wanted = wanted.strip().casefold()
        names = {key: name.strip().casefold() for key, name in self.classes.items()}
        return (
            [key for key, name in names.items() if name == wanted]
            or [key for key in names if str(key) == wanted]
            or [key for key, name in names.items() if {name, wanted} <= _PERSON_NAMES]
        )

    def _listed(self) -> str:
        return ", ".join(list(self.classes.values())[:12]) + (", …" if len(self.classes) > 12 else "")


def build(
    reading: Reading,
    frame: ArrayLike,
    xywh: ArrayLike,
    *,
    score: ArrayLike = 1.0,
    track: ArrayLike = NONE,
    ignored: ArrayLike = False,
    kind: ArrayLike = ANY_CLASS,
    classes: Mapping[int, str] | None = None,
    complete: ArrayLike = (),
    scored: bool = False,
    pictures: Mapping[int, Picture] | None = None,
) -> Annotations:
    """Checks what a reader found. Boxes over the picture's edge stay as they are; those of no area go."""
    corners = np.asarray(xywh, float).reshape(-1, 4)
    count = len(corners)
    if count > MAX_BOXES:
        raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
    frames, scores, tracks, kinds = (np.full(count, each, float) for each in (frame, score, track, kind))
    reviewed = np.asarray(complete, float)
    _check("frame", np.concatenate([frames, reviewed]), 1, MAX_FRAME, whole=True)
    _check("coordinate", corners, -MAX_COORDINATE, MAX_COORDINATE)
    _check("score", scores, -1e38, 1e38)
    _check("track id", tracks, -(2**31), 2**31 - 1, whole=True)
    _check("class", kinds, ANY_CLASS, 2**31 - 1, whole=True)
    found = Annotations(
        Boxes.of(corners, frames, scores, np.maximum(tracks, NONE)),
        np.full(count, ignored, bool),
        kinds.astype(int),
        {int(key): str(int(key)) for key in np.unique(kinds) if key != ANY_CLASS} | dict(classes or {}),
        frozenset(reviewed.astype(int).tolist()),
        scored,
        pictures or {},
    )
    has_area = found.boxes.xywh[:, 2:].min(axis=1) > 0
    if has_area.all():
        return found
    reading.notify(f"left out {counted(count - has_area.sum(), 'box')} of no area")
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
    return f"{frame:06d}.jpg"


def shortest(values: np.ndarray) -> np.ndarray:
    """For each `float32`, the `float64` of fewest decimal digits that reads back as the same value."""
    exact = best = values.astype(float)
    magnitude = np.floor(np.log10(np.maximum(abs(exact), 1e-12)))
    for digits in (9, 8, 7, 6):
        scale = 10 ** np.maximum(digits - 1 - magnitude, 0)
        rounded = np.round(exact * scale) / scale
        best = np.where(rounded.astype(np.float32) == values, rounded, best)
    return best
