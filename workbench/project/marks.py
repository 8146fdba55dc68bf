"""All that the user has said about the footage, as one immutable table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.pairs import overlapping
from workbench.tracking.tracklets import fill_gaps

SAME_OBJECT = 0.5  # the IoU from which two boxes are taken to be on the same thing


class Kind(IntEnum):
    """What a mark says. The numbers are stored in project files."""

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
    """How a mark was made. The numbers are stored in project files."""

    CLICKED = 0
    DRAWN = 1
    PRUNED = 2
    IMPORTED = 3
    SPREAD = 4


VERDICTS = (Kind.OBJECT, Kind.REJECT, Kind.MISPLACED, Kind.IGNORED)
CLASSLESS = (Kind.IGNORED, Kind.REGION, Kind.CHECK)  # they hold for every class, and their `class_id` is 0
_HAS_CLASS = ~np.isin(np.arange(256), CLASSLESS)  # by kind


@dataclass(frozen=True, eq=False)
class Marks:
    """One row for each label, marked frame, split and join.

    `boxes.track` ties a verdict to its spread, and keyframes to each other; no tracker sets it.
    `classes` starts with the detector's classes in its order, so a detection's `class_id` is valid here.
    """

    id: np.ndarray  # (n,) int64; NONE until the mark is stored
    kind: np.ndarray  # (n,) uint8
    origin: np.ndarray  # (n,) uint8
    boxes: Boxes
    poses: tuple[str, ...] = ()  # the names that `boxes.pose` indexes
    classes: tuple[str, ...] = ()  # the names that `boxes.class_id` indexes
    active_count: int = 1  # how many of them, from the first, are being looked for

    @classmethod
    def of(cls, boxes: Boxes, kind: ArrayLike, origin: ArrayLike = Origin.CLICKED) -> Marks:
        """New marks on these boxes."""
        count = len(boxes)
        kinds, origins = np.full(count, kind, np.uint8), np.full(count, origin, np.uint8)
        boxes = boxes.with_columns(score=1.0, class_id=boxes.class_id * _HAS_CLASS[kinds])
        return cls(np.full(count, NONE, np.int64), kinds, origins, boxes)

    @classmethod
    def of_frames(
        cls, frames: Iterable[int], kind: Kind, origin: Origin = Origin.CLICKED, class_id: int = 0
    ) -> Marks:
        """New marks on whole frames."""
        numbers = sorted(frames)
        return cls.of(Boxes.of(np.zeros((len(numbers), 4)), numbers, class_id=class_id), kind, origin)

    @classmethod
    def join(cls, *parts: Marks) -> Marks:
        """The rows of all parts. Edits only add names, so the longest list of them serves every part."""
        return cls(
            np.concatenate([part.id for part in parts]),
            np.concatenate([part.kind for part in parts]),
            np.concatenate([part.origin for part in parts]),
            Boxes.join(part.boxes for part in parts),
            max((part.poses for part in parts), key=len),
            max((part.classes for part in parts), key=len),
            max(part.active_count for part in parts),
        )

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Any) -> Marks:
        if isinstance(rows, int | np.integer):
            rows = [rows]
        elif isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # so that the mask is scanned once, not once a column
        return replace(
            self, id=self.id[rows], kind=self.kind[rows], origin=self.origin[rows], boxes=self.boxes[rows]
        )

    def applied(self, added: Marks, removed: Marks) -> Marks:
        """These marks after a change."""
        if not len(removed):
            return Marks.join(self, added)
        gone = np.flatnonzero(np.isin(self.id, removed.id))
        # What goes usually lies in a few runs of rows, and slices copy far faster than a mask picks.
        starts, stops = np.append(0, gone + 1), np.append(gone, len(self))
        runs = np.flatnonzero(stops > starts)
        if len(runs) > 200:
            return Marks.join(self[np.delete(np.arange(len(self)), gone)], added)
        return Marks.join(self[:0], *(self[starts[run] : stops[run]] for run in runs), added)

    def with_boxes(self, **columns: ArrayLike) -> Marks:
        """A copy with those columns of its boxes changed."""
        return replace(self, boxes=self.boxes.with_columns(**columns))

    @property
    def active_classes(self) -> tuple[str, ...]:
        """The classes that are being looked for."""
        return self.classes[: self.active_count]

    @property
    def has_class(self) -> np.ndarray:
        """Which rows speak of one class, not of all."""
        return _HAS_CLASS[self.kind]

    def with_classes(self, names: Iterable[str]) -> tuple[Marks, list[int]]:
        """A copy that knows these classes too, and the `class_id` of each."""
        classes, ids = extended(self.classes, names)
        return replace(self, classes=classes), ids

    def looking_for(self, active: Sequence[str]) -> Marks:
        """The same marks, renumbered so that these classes come first."""
        classes, ids = extended(tuple(active), self.classes)
        class_id = np.array([*ids, 0], np.int32)[np.where(self.has_class, self.boxes.class_id, NONE)]
        boxes = replace(self.boxes, class_id=class_id)
        return replace(self, boxes=boxes, classes=classes, active_count=len(active))

    def of_kind(self, *kinds: Kind) -> Marks:
        """The marks of any of those kinds."""
        return self[np.isin(self.kind, np.array(kinds, np.uint8), kind="sort")]

    def on(self, frames: ArrayLike) -> Marks:
        """The marks on one frame, or on any of several."""
        return self[np.isin(self.boxes.frame, frames)]

    def frames(self, *kinds: Kind) -> frozenset[int]:
        """The frames that have a mark of those kinds, in any class."""
        return frozenset().union(*(self.boxes.frame[self.kind == int(kind)].tolist() for kind in kinds))

    def frames_by_class(self, kind: Kind) -> tuple[frozenset[int], ...]:
        """For each class, the frames that have a mark of that kind."""
        marked = self.boxes[np.flatnonzero(self.kind == int(kind))]
        count = max(len(self.classes), 1)
        return tuple(frozenset(marked.frame[marked.class_id == each].tolist()) for each in range(count))

    def finished(self, kind: Kind) -> frozenset[int]:
        """The frames that are pruned, or complete, for every class that is being looked for."""
        return frozenset.intersection(*self.frames_by_class(kind)[: self.active_count])

    def on_complete(self, boxes: Boxes) -> np.ndarray:
        """Which of these boxes are on a frame that is labelled in full for their class."""
        complete = self.boxes[np.flatnonzero(self.kind == int(Kind.COMPLETE))]
        return np.isin(paired(boxes.class_id, boxes.frame), paired(complete.class_id, complete.frame))

    def on_settled(self, boxes: Boxes) -> np.ndarray:
        """Which of these boxes are on a frame that takes no inferred label: a complete or check frame."""
        return self.on_complete(boxes) | np.isin(boxes.frame, list(self.frames(Kind.CHECK)))

    @property
    def is_spread(self) -> np.ndarray:
        """Which rows follow from a verdict elsewhere on their tracklet."""
        return self.origin == int(Origin.SPREAD)

    @cached_property
    def pending_checks(self) -> list[int]:
        """The check frames that are still to be labelled in full."""
        return sorted(self.frames(Kind.CHECK) - self.finished(Kind.COMPLETE))

    def new_track(self) -> int:
        """A track number that no mark has."""
        return int(self.boxes.track.max(initial=0)) + 1

    def touching(self, boxes: Boxes, min_iou: float) -> np.ndarray:
        """Which marks reach that IoU with one of these boxes of their class."""
        touched = np.zeros(len(self), bool)
        touched[self._pairs(boxes, min_iou)[1]] = True
        return touched

    def covering(self, boxes: Boxes, min_iou: float) -> np.ndarray:
        """Which of these boxes reach that IoU with a mark of their class."""
        covered = np.zeros(len(boxes), bool)
        covered[self._pairs(boxes, min_iou)[0]] = True
        return covered

    def closest(self, boxes: Boxes, min_iou: float) -> np.ndarray:
        """For each box, the row of the mark of its class that overlaps it most, or NONE."""
        box_rows, rows, overlap = self._pairs(boxes, min_iou)
        order = np.lexsort((-overlap, box_rows))
        matched, best = np.unique(box_rows[order], return_index=True)
        closest = np.full(len(boxes), NONE)
        closest[matched] = rows[order[best]]
        return closest

    def verdicts(self, boxes: Boxes) -> np.ndarray:
        """The kind of the mark on each of these boxes, or NONE."""
        judged = self.on(boxes.frame).of_kind(*VERDICTS)
        return np.append(judged.kind.astype(np.int8), np.int8(NONE))[judged.closest(boxes, SAME_OBJECT)]

    @cached_property
    def between_keyframes(self) -> Boxes:
        """The boxes that carry drawn objects from keyframe to keyframe. Complete frames take no more."""
        keyframes = self[self.origin == int(Origin.DRAWN)].of_kind(Kind.OBJECT).boxes
        carried = Boxes.join(
            fill_gaps(keyframes.of_class(each)).with_columns(class_id=each)
            for each in np.unique(keyframes.class_id)
        )
        return carried[~self.on_settled(carried)]

    @cached_property
    def labels(self) -> Labels:
        """What the user said directly, in every class."""
        return self._with_complete_frames(self._labels(~self.is_spread, Boxes.of()))

    @cached_property
    def spread(self) -> Labels:
        """What follows from it: verdicts along their tracklets, and the boxes between keyframes."""
        return self._labels(self.is_spread, self.between_keyframes)

    @cached_property
    def all_labels(self) -> Labels:
        """`labels` and `spread` as one, for showing and exporting. Curves keep the two apart."""
        return self._with_complete_frames(self._labels(np.ones(len(self), bool), self.between_keyframes))

    def _with_complete_frames(self, labels: Labels) -> Labels:
        by_class = self.frames_by_class(Kind.COMPLETE)
        complete = frozenset().union(*by_class)
        return replace(
            labels,
            complete=complete,
            checks=complete & self.frames(Kind.CHECK),
            complete_by_class=by_class if len(set(by_class)) > 1 else (),
        )

    def _labels(self, chosen: np.ndarray, more_objects: Boxes) -> Labels:
        objects, rejects, misplaced, ignored, regions = (
            self.boxes[np.flatnonzero(chosen & (self.kind == int(kind)))] for kind in (*VERDICTS, Kind.REGION)
        )
        objects = Boxes.join([objects, more_objects])
        # A name whose last example was deleted is no pose any more.
        named = np.unique(self.boxes.pose[(self.boxes.pose != NONE) & (self.kind == int(Kind.OBJECT))])
        pose = np.where(objects.pose == NONE, NONE, np.searchsorted(named, objects.pose)).astype(np.int32)
        names = tuple(self.poses[index] for index in named)
        return Labels(
            replace(objects, pose=pose),
            rejects,
            misplaced,
            ignored,
            regions,
            poses=names,
            classes=self.classes,
        )

    def _pairs(self, boxes: Boxes, min_iou: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if len(self) < len(boxes):
            rows, box_rows, overlap = overlapping(self.boxes, boxes, min_iou)
        else:
            box_rows, rows, overlap = overlapping(boxes, self.boxes, min_iou)
        alike = (self.boxes.class_id[rows] == boxes.class_id[box_rows]) | ~_HAS_CLASS[self.kind[rows]]
        return box_rows[alike], rows[alike], overlap[alike]


def extended(classes: tuple[str, ...], names: Iterable[str]) -> tuple[tuple[str, ...], list[int]]:
    """`classes` followed by those of `names` that it lacks in any letter case, and the place of each name."""
    listed, ids = list(classes), []
    places = {name.casefold(): place for place, name in reversed(list(enumerate(classes)))}
    for name in map(str.strip, names):
        if not name:
            raise WorkbenchError("a class needs a name")
        ids.append(places.setdefault(name.casefold(), len(listed)))
        if ids[-1] == len(listed):
            listed.append(name)
    return tuple(listed), ids


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One int64 for each pair of int32 values, so that pairs can be looked up with `np.isin`."""
    return (first.astype(np.int64) << 32) + second


NO_MARKS = Marks.of(Boxes.of(), Kind.OBJECT)
