"""Training samples from labelled stills: objects, and the windows that fool the classifier so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from workbench.core.boxes import with_aspect
from workbench.core.images import read_image
from workbench.core.overlap import covered, iou
from workbench.core.progress import Progress
from workbench.core.threads import thread_map
from workbench.detectors.cascade.channels import plane_count
from workbench.detectors.cascade.detector import SMALLEST, proposal_limit
from workbench.detectors.cascade.levels import Level, all_levels, grids_at
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.regression import moved
from workbench.detectors.cascade.scan import ScanTrees, scan, windows_at
from workbench.detectors.cascade.stages import Proposer, crop_features
from workbench.detectors.cascade.trees import Trees, flat
from workbench.detectors.cascade.window import Window
from workbench.formats.stills import Still
from workbench.training.cascade.augment import View, upside_down, varied

Result = TypeVar("Result")

_LONGEST_SIDE = 800  # pixels; larger stills are shrunk, as far as their objects allow
_AMPLE_HEIGHT = 96


class WindowSamples(NamedTuple):
    """Training windows, with their features and the boxes that regression should move them to."""

    features: np.ndarray  # (n, features) uint8
    boxes: np.ndarray  # (n, 4): the windows
    targets: np.ndarray  # (n, 4): the objects that they show; for background, the windows again

    @classmethod
    def join(cls, parts: Sequence[WindowSamples]) -> WindowSamples:
        """The rows of all the parts."""
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@dataclass(frozen=True)
class PreparedView:
    """An augmented still with its pyramid and its own random numbers, ready to take windows from."""

    view: View
    pyramid: Pyramid
    min_height: float
    rng: np.random.Generator

    def levels(self, window: Window) -> list[Level]:
        """The grids that a scan with that window covers."""
        return all_levels(window, self.min_height, (self.pyramid.width, self.pyramid.height))

    def proposals(self, proposer: Proposer) -> np.ndarray:
        """The proposer's boxes, best first."""
        limit = proposal_limit((self.pyramid.width, self.pyramid.height), self.min_height)
        return proposer.propose(self.pyramid, self.levels(proposer.window), limit)[0]

    @property
    def objects(self) -> np.ndarray:
        """The objects that are tall enough to learn from."""
        return self.view.objects[self.view.objects[:, 3] >= 0.9 * self.min_height]

    def is_background(self, boxes: np.ndarray, aspect: float, max_iou: float) -> np.ndarray:
        """Parts of objects and badly placed boxes count as background."""
        objects, ignored = self.view.objects, self.view.ignored
        clear = iou(boxes, with_aspect(objects, aspect)).max(axis=1, initial=0) < max_iou
        clear &= iou(boxes, with_aspect(ignored, aspect)).max(axis=1, initial=0) < 0.3
        clear &= covered(boxes, ignored).max(axis=1, initial=0) < 0.5
        if objects[:, 3].max(initial=0) > 0.8 * self.pyramid.height:
            # In a portrait, nobody labels the bystanders.
            clear &= covered(boxes, objects).max(axis=1) > 0.6
        return clear


@dataclass(frozen=True)
class ViewSampler:
    """An endless seeded supply of augmented views of some stills."""

    stills: Sequence[Still]
    min_height: float
    threads: int

    def map(
        self,
        work: Callable[[PreparedView], Result],
        count: int,
        rng: np.random.Generator,
        progress: Progress,
        vary: bool = True,
    ) -> Iterator[Result]:
        """`work` on `count` views, going round the stills in order."""
        seed = int(rng.integers(1 << 62))

        def run(index: int) -> Result:
            own = np.random.default_rng([seed, index])
            view = read_view(self.stills[index % len(self.stills)])
            if vary:
                if not len(view.objects) and own.random() < 0.25:
                    view = upside_down(view)
                view = varied(view, own, SMALLEST * 1.2)
            least = max(min(SMALLEST, self.min_height), self.min_height * min(view.scale, 1))
            return work(PreparedView(view, Pyramid.of(view.image, least), least, own))

        return thread_map(run, progress.over(range(count)), self.threads)


def read_view(still: Still) -> View:
    """A still's picture and boxes, shrunk if it is larger than its objects need."""
    image = read_image(still.path)
    objects, ignored = still.objects.astype(np.float32), still.ignored.astype(np.float32)
    scale = max(_LONGEST_SIDE / max(image.shape), _AMPLE_HEIGHT / float(objects[:, 3].min(initial=np.inf)))
    if scale >= 1:
        return View(image, objects, ignored)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return View(image, objects * scale, ignored * scale)


def scan_objects(
    pyramid: Pyramid,
    levels: list[Level],
    window: Window,
    objects: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> WindowSamples:
    """For each object, `count` windows on the scan's own grids: the nearest, then others round it."""
    wanted = np.repeat(with_aspect(objects, window.aspect), count, axis=0)
    spread = np.tile(np.arange(count) > 0, len(objects))[:, None] * np.array([0.05, 0.07, 0, 0.12])
    grids = window.grids(moved(wanted, rng.normal(0, 1, wanted.shape) * spread))
    nothing = np.empty((0, 4), np.float32)
    if not levels or not len(objects):
        return WindowSamples(_blank(window, 0), nothing, nothing)
    left, top, cell, rows, columns = np.array(levels).T
    column = np.clip(
        np.rint((grids[:, :1] + (grids[:, 2:] - cell) * window.columns / 2 - left) / cell),
        0,
        columns - window.columns,
    )
    row = np.clip(
        np.rint((grids[:, 1:2] + (grids[:, 2:] - cell) * window.rows / 2 - top) / cell), 0, rows - window.rows
    )
    middle = np.stack(
        [left + (column + window.columns / 2) * cell, top + (row + window.rows / 2) * cell], axis=2
    )
    aim = grids[:, :2] + grids[:, 2:] * (window.columns / 2, window.rows / 2)
    beyond = np.maximum(np.abs(middle - aim[:, None]).max(axis=2) / cell - 0.5, 0)
    best = (np.abs(np.log(grids[:, 2:] / cell)) + beyond / 4).argmin(axis=1)
    positions = (row * columns + column).astype(np.int64)[np.arange(len(best)), best]
    features, boxes = _blank(window, len(wanted)), np.empty_like(wanted)
    for index in np.unique(best):
        here, level = best == index, levels[index]
        features[here] = windows_at(level.planes(pyramid), positions[here], window)
        boxes[here] = window.boxes(grids_at([level], [positions[here]]))
    return WindowSamples(features, boxes, wanted)


def scan_background(
    pyramid: Pyramid,
    levels: list[Level],
    window: Window,
    trees: Trees | None,
    is_background: Callable[[np.ndarray], np.ndarray],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The features of up to `count` background windows that `trees` let through (or of any, with none)."""
    scan_trees = ScanTrees.of(trees, window) if trees else None
    planes, positions, scores = [], [], []
    for level in levels:
        planes.append(level.planes(pyramid))
        if scan_trees:
            alive, score = scan(planes[-1], scan_trees, window, peaks=True)
        else:
            alive = level.positions(window)
            alive, score = (
                rng.choice(alive, min(count, len(alive)), replace=False),
                np.zeros(min(count, len(alive))),
            )
        positions.append(alive)
        scores.append(score)
    found = [_blank(window, 0)]
    if levels:
        owner = np.repeat(np.arange(len(levels)), list(map(len, positions)))
        boxes = window.boxes(grids_at(levels, positions))
        chosen = hardest(np.concatenate(scores), is_background(boxes), count, rng)
        everywhere = np.concatenate(positions)
        found += [
            windows_at(planes[index], everywhere[chosen[owner[chosen] == index]], window)
            for index in np.unique(owner[chosen])
        ]
    return np.concatenate(found)


def hardest(scores: np.ndarray, allowed: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of up to `count` allowed rows, drawn in favour of high scores."""
    rows = np.flatnonzero(allowed & np.isfinite(scores))
    return rows[np.argsort(-(scores[rows] + rng.gumbel(0, 1, len(rows))), kind="stable")[:count]]


def jittered(objects: np.ndarray, aspect: float, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Boxes of the window's shape near the objects. A `spread` of 1 is about a good proposal's error."""
    noise = rng.normal(0, spread, objects.shape) * (0.05 * min(aspect, 0.6), 0.025, 0, 0.045)
    return moved(with_aspect(objects, aspect), noise)


def crop_objects(
    pyramid: Pyramid, window: Window, objects: np.ndarray, proposals: np.ndarray, rng: np.random.Generator
) -> tuple[WindowSamples, WindowSamples]:
    """Crops that show each object well (one jittered, one proposed), and looser ones to fit boxes on."""
    overlaps = iou(with_aspect(objects, window.aspect), proposals)
    best = overlaps.argmax(axis=1) if overlaps.size else np.zeros(len(objects), int)
    matched = overlaps.max(axis=1, initial=0) > 0.65
    boxes = np.concatenate([jittered(objects, window.aspect, 1, rng), proposals[best[matched]]])
    targets = np.concatenate([objects, objects[matched]])
    loose = jittered(objects, window.aspect, 2.2, rng)
    return (
        WindowSamples(flat(crop_features(window, pyramid, boxes)), boxes, targets),
        WindowSamples(flat(crop_features(window, pyramid, loose)), loose, objects),
    )


def _blank(window: Window, count: int) -> np.ndarray:
    return np.empty((count, plane_count(sharp=False, cues=False) * window.rows * window.columns), np.uint8)
