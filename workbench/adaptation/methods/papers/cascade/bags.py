"""Bags of windows, each window reduced to its cell in every tree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.sampling import jittered, measure
from workbench.core.boxes import Boxes, group_rows, with_aspect
from workbench.core.overlap import iou
from workbench.core.progress import Progress
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.merge import SAME_OBJECT
from workbench.detectors.cascade.trees import REJECTED
from workbench.detectors.run import map_frames
from workbench.video.base import Frame

_JITTER = 0.04  # of the height: about as far as the scan's windows lie from their object
_MAX_SCANS = 200  # frames whose windows are kept between runs


@dataclass(frozen=True, eq=False)
class Bags:
    """Bags of windows for multiple-instance learning: an object bag holds at least one good window."""

    cells: np.ndarray  # (windows, trees) uint8, bag after bag
    sizes: np.ndarray  # (bags,) each 1 or more
    is_object: np.ndarray  # (bags,) bool

    @classmethod
    def of(cls, members: list[np.ndarray], is_object: bool, trees: int) -> Bags:
        """Bags of one label, from each one's cells. Empty ones are left out."""
        sizes = np.array([len(cells) for cells in members if len(cells)], np.int64)
        return cls(
            np.concatenate([np.empty((0, trees), np.uint8), *members]), sizes, np.full(len(sizes), is_object)
        )

    @classmethod
    def join(cls, *parts: Bags) -> Bags:
        """The bags of all the parts, in order."""
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, chosen: np.ndarray) -> Bags:
        """The bags that a mask picks."""
        return Bags(self.cells[np.repeat(chosen, self.sizes)], self.sizes[chosen], self.is_object[chosen])

    @property
    def starts(self) -> np.ndarray:
        """The row of each bag's first window."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def columns(self) -> np.ndarray:
        """(trees, windows), for learners that take one tree at a time."""
        return cv2.transpose(self.cells) if len(self) else self.cells.T.copy()  # ten times as fast as numpy

    def singly(self) -> Bags:
        """Hard labels: every window is a bag of its own."""
        return Bags(self.cells, np.ones(len(self.cells), np.int64), np.repeat(self.is_object, self.sizes))

    def firsts(self) -> Bags:
        """Each bag cut down to its first window."""
        return Bags(self.cells[self.starts], np.ones_like(self.sizes), self.is_object)


def cascade_of(evidence: Evidence) -> CascadeDetector:
    """The base, which must be a cascade."""
    if not isinstance(evidence.base, CascadeDetector):
        raise TypeError("this method needs a cascade; `method_for` says so in the user's words")
    return evidence.base


@dataclass(frozen=True)
class _Cells:
    """Each box's cell in every tree of the verifier."""

    cascade: CascadeDetector

    def __call__(self, image: np.ndarray, xywh: np.ndarray) -> np.ndarray:
        return self.cascade.cells(self.cascade.pyramid(image), xywh)


def patches(evidence: Evidence, boxes: Boxes, is_object: bool, size: int, progress: Progress) -> Bags:
    """For each box, a bag of itself and jittered copies. This reaches objects that the scan passes by."""
    base = cascade_of(evidence)
    trees = len(base.verifier.trees)
    copies = jittered(boxes, size, _JITTER, evidence.seed)
    cells = measure(evidence, copies, _Cells(base), progress)
    return Bags.of(list(cells.reshape(len(boxes), size, trees)), is_object, trees)


def unmerged(evidence: Evidence, boxes: Boxes, is_object: bool, size: int, progress: Progress) -> Bags:
    """For each box, a bag of the scan's best windows that would be merged into it, best first."""
    base = cascade_of(evidence)
    aspect = base.verifier.window.aspect
    rows = dict(group_rows(boxes.frame))
    scans = _scans(evidence, list(rows), progress)
    members = [np.empty((0, len(base.verifier.trees)), np.uint8)] * len(boxes)
    for frame, here in rows.items():
        near = iou(with_aspect(boxes.xywh[here], aspect), scans[frame].fitted) >= SAME_OBJECT
        for row, windows in zip(here, near, strict=True):
            members[row] = scans[frame].cells[np.flatnonzero(windows)[:size]]
    return Bags.of(members, is_object, len(base.verifier.trees))


class _Scan(NamedTuple):
    fitted: np.ndarray
    cells: np.ndarray


class _Scans(LRUCache[tuple[CascadeDetector, int], _Scan]):
    """By cascade and frame."""

    def __init__(self) -> None:
        super().__init__(_MAX_SCANS)


def _scans(evidence: Evidence, frames: list[int], progress: Progress) -> dict[int, _Scan]:
    base, cache = cascade_of(evidence), evidence.frame_cache.of(_Scans)
    scans = {number: cache[base, number] for number in frames if (base, number) in cache}

    def scan(frame: Frame) -> _Scan:
        pyramid = base.pyramid(frame.image)
        windows = base.windows(pyramid)
        alive = np.argsort(-windows.scores, kind="stable")[: np.count_nonzero(windows.scores > REJECTED)]
        return _Scan(
            with_aspect(windows.fitted[alive], base.verifier.window.aspect),
            base.cells(pyramid, windows.xywh[alive]),
        )

    scans |= map_frames(scan, evidence.video, set(frames) - scans.keys(), evidence.threads, progress)
    cache.update({(base, number): found for number, found in scans.items()})
    return scans
