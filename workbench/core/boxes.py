"""Boxes as a table of typed columns: detections, tracklets and labels alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

NONE = -1
HEIGHT_SLACK = 1.25  # a box this much under the least height may be on an object that reaches it


@dataclass(frozen=True, eq=False)
class Boxes:
    """One row per box, in no promised order. Build one with `Boxes.of`, and never write to it."""

    xywh: np.ndarray  # (n, 4) float32: left, top, width, height in pixels of the upright picture
    frame: np.ndarray  # (n,) int32, from 1
    score: np.ndarray  # (n,) float32
    track: np.ndarray  # (n,) int32: the tracklet, or NONE
    pose: np.ndarray  # (n,) int32: an index into the pose names of the card or labels, or NONE
    class_id: np.ndarray  # (n,) int32: an index into the class names of the card or labels

    @classmethod
    def of(
        cls,
        xywh: ArrayLike = (),
        frame: ArrayLike = 1,
        score: ArrayLike = 1.0,
        track: ArrayLike = NONE,
        pose: ArrayLike = NONE,
        class_id: ArrayLike = 0,
    ) -> Boxes:
        """Copies the columns. A single value stands for every row; no arguments give no rows."""
        rows = np.array(xywh, np.float32, order="C").reshape(-1, 4)
        count = len(rows)
        return cls(
            rows,
            np.full(count, frame, np.int32),
            np.full(count, score, np.float32),
            np.full(count, track, np.int32),
            np.full(count, pose, np.int32),
            np.full(count, class_id, np.int32),
        )

    @classmethod
    def join(cls, parts: Iterable[Boxes]) -> Boxes:
        """The rows of all the parts, in order."""
        columns = zip(*(part._columns() for part in (cls.of(), *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.xywh, self.frame, self.score, self.track, self.pose, self.class_id

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Any) -> Boxes:
        """The rows picked by an index, a slice, a mask or a list of indices."""
        if isinstance(rows, int | np.integer):
            rows = [rows]
        return Boxes(*(column[rows] for column in self._columns()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boxes) and all(map(np.array_equal, self._columns(), other._columns()))

    def with_columns(self, **columns: ArrayLike) -> Boxes:
        """A copy with those columns replaced. A single value stands for every row."""
        return Boxes.of(**{field.name: getattr(self, field.name) for field in fields(self)} | columns)

    @property
    def height(self) -> np.ndarray:
        """(n,) in pixels."""
        return self.xywh[:, 3]

    @property
    def centre(self) -> np.ndarray:
        """(n, 2): x and y."""
        return self.xywh[:, :2] + self.xywh[:, 2:] / 2

    def on(self, frames: int | range | Iterable[int]) -> Boxes:
        """The rows on one frame, or on any of several."""
        if isinstance(frames, int | np.integer):
            return self[self.frame == frames]
        if isinstance(frames, range) and frames.step == 1:
            return self[(self.frame >= frames.start) & (self.frame < frames.stop)]
        return self[np.isin(self.frame, np.fromiter(frames, np.int64))]

    def between(self, first: int, last: int) -> Boxes:
        """The rows on those frames, found without a scan. Only for a table in frame order."""
        # Keys of another type would make numpy convert the whole column.
        start, stop = self.frame.searchsorted(np.array([first, last + 1], np.int32))
        return self[start:stop]

    def above(self, threshold: ArrayLike) -> Boxes:
        """The rows that reach a threshold: one for all, or one for each class."""
        return self[self.reach(threshold)]

    def reach(self, threshold: ArrayLike) -> np.ndarray:
        """Whether each row's score reaches a threshold: one for all, or one for each class."""
        limits = np.asarray(threshold, np.float32)
        return self.score >= (limits[self.class_id] if limits.ndim else limits)

    def of_class(self, class_id: int) -> Boxes:
        """The rows of one class."""
        return self[self.class_id == class_id]

    def renumbered(self, names: Sequence[str], wanted: Sequence[str]) -> Boxes:
        """Rows whose `class_id` indexes `names`, made to index `wanted`. Other classes are left out."""
        places = np.array([wanted.index(name) if name in wanted else NONE for name in names], np.int32)
        moved = replace(self, class_id=places[self.class_id])
        return moved[moved.class_id != NONE]

    def best_first(self) -> Boxes:
        """By falling score. Equal scores keep their order."""
        return self[np.argsort(-self.score, kind="stable")]

    def by_frame(self) -> Iterator[tuple[int, Boxes]]:
        """Each frame that has boxes, rising, with its boxes."""
        return ((frame, self[rows]) for frame, rows in group_rows(self.frame))

    def by_track(self) -> Iterator[tuple[int, Boxes]]:
        """Each tracklet's boxes in frame order. Rows with no tracklet are left out."""
        ordered = self[np.argsort(self.frame, kind="stable")]
        return ((track, ordered[rows]) for track, rows in group_rows(ordered.track) if track != NONE)

    def with_aspect(self, aspect: float) -> Boxes:
        """Every box set to `aspect` of its height wide, about its centre."""
        return replace(self, xywh=with_aspect(self.xywh, aspect))


def clipped(xywh: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The part of each box that is inside a picture of that width and height; a pixel at the least."""
    limit = np.array(size, xywh.dtype)
    corner = np.minimum(np.maximum(xywh[:, :2], 0), limit - 1)
    extent = np.minimum(xywh[:, 2:] - (corner - xywh[:, :2]), limit - corner)
    return np.concatenate([corner, np.maximum(extent, 1)], axis=1)


def with_aspect(xywh: np.ndarray, aspect: float) -> np.ndarray:
    """Each box set to `aspect` of its height wide, about its centre."""
    changed = xywh.copy()
    changed[:, 2] = aspect * xywh[:, 3]
    changed[:, 0] += (xywh[:, 2] - changed[:, 2]) / 2
    return changed


def group_rows(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key in rising order, with the indices of the rows that hold it."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
