"""All that the user has said about the footage, as one immutable table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import closest
from workbench.tracking.tracklets import fill_gaps

SAME_OBJECT = 0.5  # the IoU from which two boxes are taken to be on the same thing


class Kind(IntEnum):
    """The numbers are stored in project files."""

    OBJECT = 0
    REJECT = 1
    MISPLACED = 2
    IGNORED = 3
    REGION = 4  # on every frame
    PRUNED = 5  # this and the next two mark a frame, and their box is unused
    COMPLETE = 6
    CHECK = 7  # drawn at random; it counts once it is complete too
    SPLIT = 8  # a tracklet starts anew at this box
    JOIN = 9  # the two boxes that share a track are on one tracklet


class Origin(IntEnum):
    """The numbers are stored in project files."""

    CLICKED = 0
    DRAWN = 1
    PRUNED = 2
    IMPORTED = 3
    SPREAD = 4


VERDICTS = (Kind.OBJECT, Kind.REJECT, Kind.MISPLACED, Kind.IGNORED)


@dataclass(frozen=True, eq=False)
class Marks:
    """`boxes.track` ties a verdict to its spread, and keyframes to each other. No tracker sets it."""

    id: np.ndarray  # (n,) int64; NONE until the mark is stored
    kind: np.ndarray  # (n,) uint8
    origin: np.ndarray  # (n,) uint8
    boxes: Boxes
    poses: tuple[str, ...] = ()  # the names that `boxes.pose` indexes

    @classmethod
    def of(cls, boxes: Boxes, kind: ArrayLike, origin: ArrayLike = Origin.CLICKED) -> Marks:
        count = len(boxes)
        kinds, origins = np.full(count, kind, np.uint8), np.full(count, origin, np.uint8)
        return cls(np.full(count, NONE, np.int64), kinds, origins, boxes.with_columns(score=1.0))

    @classmethod
    def of_frames(cls, frames: Iterable[int], kind: Kind, origin: Origin = Origin.CLICKED) -> Marks:
        numbers = sorted(frames)
        return cls.of(Boxes.of(np.zeros((len(numbers), 4)), numbers), kind, origin)

    @classmethod
    def join(cls, *parts: Marks) -> Marks:
        """Pose names are only ever added to, so the longest list of them serves every part."""
        return cls(
            np.concatenate([part.id for part in parts]),
            np.concatenate([part.kind for part in parts]),
            np.concatenate([part.origin for part in parts]),
            Boxes.join(part.boxes for part in parts),
            max((part.poses for part in parts), key=len),
        )

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Any) -> Marks:
        if isinstance(rows, int | np.integer):
            rows = [rows]
        elif isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # so that the mask is scanned once, not once a column
        return Marks(self.id[rows], self.kind[rows], self.origin[rows], self.boxes[rows], self.poses)

    def with_boxes(self, **columns: ArrayLike) -> Marks:
        return replace(self, boxes=self.boxes.with_columns(**columns))

    def of_kind(self, *kinds: Kind) -> Marks:
        return self[np.isin(self.kind, np.array(kinds, np.uint8), kind="sort")]

    def on(self, frames: ArrayLike) -> Marks:
        """The marks on one frame, or on any of several."""
        return self[np.isin(self.boxes.frame, frames)]

    def frames(self, *kinds: Kind) -> frozenset[int]:
        return frozenset().union(*(self.boxes.frame[self.kind == int(kind)].tolist() for kind in kinds))

    @property
    def is_spread(self) -> np.ndarray:
        return self.origin == int(Origin.SPREAD)

    @cached_property
    def pending_checks(self) -> list[int]:
        """The check frames that are still to be labelled in full."""
        return sorted(self.frames(Kind.CHECK) - self.frames(Kind.COMPLETE))

    def new_track(self) -> int:
        return int(self.boxes.track.max(initial=0)) + 1

    def verdicts(self, boxes: Boxes) -> np.ndarray:
        """The kind of the mark on each of these boxes, or NONE."""
        judged = self.on(boxes.frame).of_kind(*VERDICTS)
        return np.append(judged.kind.astype(np.int8), np.int8(NONE))[
            closest(boxes, judged.boxes, SAME_OBJECT)
        ]

    @cached_property
    def between_keyframes(self) -> Boxes:
        """The boxes that carry drawn objects from keyframe to keyframe. Complete frames take no more."""
        keyframes = self[self.origin == int(Origin.DRAWN)].of_kind(Kind.OBJECT)
        carried = fill_gaps(keyframes.boxes)
        return carried[~np.isin(carried.frame, list(self.frames(Kind.COMPLETE, Kind.CHECK)))]

    @cached_property
    def labels(self) -> Labels:
        """What the user said directly."""
        complete = self.frames(Kind.COMPLETE)
        said = self._labels(~self.is_spread, Boxes.of())
        return replace(said, complete=complete, checks=complete & self.frames(Kind.CHECK))

    @cached_property
    def spread(self) -> Labels:
        """What follows from it: verdicts along their tracklets, and the boxes between keyframes."""
        return self._labels(self.is_spread, self.between_keyframes)

    def _labels(self, chosen: np.ndarray, more_objects: Boxes) -> Labels:
        objects, rejects, misplaced, ignored, regions = (
            self.boxes[np.flatnonzero(chosen & (self.kind == int(kind)))] for kind in (*VERDICTS, Kind.REGION)
        )
        objects = Boxes.join([objects, more_objects])
        # A name whose last example was deleted is no pose any more.
        named = np.unique(self.boxes.pose[(self.boxes.pose != NONE) & (self.kind == int(Kind.OBJECT))])
        pose = np.where(objects.pose == NONE, NONE, np.searchsorted(named, objects.pose)).astype(np.int32)
        names = tuple(self.poses[index] for index in named)
        return Labels(replace(objects, pose=pose), rejects, misplaced, ignored, regions, poses=names)


NO_MARKS = Marks.of(Boxes.of(), Kind.OBJECT)
