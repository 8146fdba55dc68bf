"""The two classifiers of a cascade: the proposer scans every window, the verifier looks closely at a few."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from workbench.core.boxes import with_aspect
from workbench.core.progress import checkpoint
from workbench.core.suppress import suppress
from workbench.detectors.base import Parts
from workbench.detectors.cascade.channels import describe, plane_count
from workbench.detectors.cascade.levels import Level, grids_at
from workbench.detectors.cascade.pyramid import Octaves, Pyramid
from workbench.detectors.cascade.regression import Regression
from workbench.detectors.cascade.scan import ScanTrees, scan, windows_at
from workbench.detectors.cascade.trees import REJECTED, Trees
from workbench.detectors.cascade.window import Window

SAME_PROPOSAL = 0.75  # IoU over which a second proposal adds nothing
_PEAKS_PER_LEVEL = 2000
_BATCH = 48  # crops whose features stay in the second-level cache


@dataclass(frozen=True, eq=False)
class _Classifier:
    sharp: ClassVar[bool]
    window: Window
    trees: Trees
    regression: Regression

    def to_parts(self, name: str) -> Parts:
        arrays = self.trees.to_arrays(f"{name}.trees") | self.regression.to_arrays(f"{name}.regression")
        return Parts({name: self.window.model_dump()}, arrays)

    @classmethod
    def from_parts(cls, parts: Parts, name: str) -> Self:
        window = Window.model_validate(parts.values[name])
        count = plane_count(cls.sharp, cues=False) * window.rows * window.columns
        trees = Trees.from_arrays(parts.arrays, f"{name}.trees", count)
        return cls(window, trees, Regression.from_arrays(parts.arrays, f"{name}.regression", count))


@dataclass(frozen=True, eq=False)
class Proposer(_Classifier):
    """The first stage: shallow trees that scan every window at every scale."""

    sharp = False

    def __post_init__(self) -> None:
        if self.trees.table.shape[1] != 4:
            raise ValueError("the scan needs trees of depth 2")

    @cached_property
    def scan_trees(self) -> ScanTrees:
        """Its trees in the scan's form."""
        return ScanTrees.of(self.trees, self.window)

    def propose(
        self,
        pyramid: Pyramid,
        levels: Sequence[Level],
        limit: int,
        wanted: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to `limit` distinct boxes of the window's shape and their scores, best first."""
        places, scores, features = [], [], []
        for level in levels:
            checkpoint()
            planes = level.planes(pyramid)
            positions, found = scan(planes, self.scan_trees, self.window, peaks=True)
            if len(positions) > _PEAKS_PER_LEVEL:
                best = np.argsort(-found, kind="stable")[:_PEAKS_PER_LEVEL]
                positions, found = positions[best], found[best]
            places.append(positions)
            if len(positions):
                scores.append(found)
                features.append(windows_at(planes, positions, self.window))
        if not scores:
            return np.empty((0, 4), np.float32), np.empty(0, np.float32)
        boxes = self.regression.apply(np.concatenate(features), self.window.boxes(grids_at(levels, places)))
        boxes, score = with_aspect(boxes, self.window.aspect), np.concatenate(scores)
        ranked = np.argsort(-score, kind="stable")
        ranked = (ranked[wanted(boxes)[ranked]] if wanted else ranked)[: 4 * limit]
        kept = ranked[suppress(boxes[ranked], score[ranked], SAME_PROPOSAL)[:limit]]
        return boxes[kept], score[kept]


@dataclass(frozen=True, eq=False)
class Verifier(_Classifier):
    """The second stage: deeper trees that score a finer crop of each proposal."""

    sharp = True

    def features(self, pyramid: Pyramid, xywh: np.ndarray) -> np.ndarray:
        """The features of its window on each box."""
        return crop_features(self.window, pyramid, xywh)

    def verify(self, pyramid: Pyramid, xywh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each box's score (or REJECTED), and the box fitted to its object."""
        scores, fitted = np.empty(len(xywh), np.float32), xywh.copy()
        for rows in batches(len(xywh)):
            features = self.features(pyramid, xywh[rows])
            scores[rows] = self.trees.scores(features)
            alive = np.flatnonzero(scores[rows] > REJECTED)
            fitted[rows][alive] = self.regression.apply(features[alive], xywh[rows][alive])
        return scores, fitted


def crop_features(
    window: Window, pyramid: Pyramid, xywh: np.ndarray, cues: Octaves | None = None
) -> np.ndarray:
    """The features of a window laid on each box, (boxes, planes, rows, columns) uint8."""
    checkpoint()
    return describe(pyramid, window.grids(xywh), window.rows, window.columns, True, cues)


def batches(count: int) -> list[slice]:
    """Slices of `count` crops, each small enough to stay in the processor's cache."""
    return [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]
