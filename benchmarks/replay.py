"""Scoring many adaptations of one detector without detecting again.

The papers' methods change only a cascade's table, or only re-score boxes. So windows, cells and crops are
computed once, and give the boxes that the adapted detector would.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.adaptation.methods.papers.cascade.margins import stage_sums
from workbench.core.boxes import Boxes, clipped, with_aspect
from workbench.core.threads import thread_map
from workbench.detectors.base import Detector
from workbench.detectors.cascade.detector import CascadeDetector, second_pass_windows
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.trees import REJECTED, STAGE
from workbench.detectors.ferns.crops import crop
from workbench.detectors.ferns.detector import FernDetector
from workbench.video.base import Frame, Video


class _Looks(NamedTuple):
    fitted: np.ndarray
    cells: np.ndarray

    def scores(self, cascade: CascadeDetector) -> np.ndarray:
        trees = cascade.verifier.trees
        checks = np.append(trees.rejection[STAGE - 1 : -1 : STAGE], trees.rejection[-1])
        sums = stage_sums(trees.table, self.cells)
        return np.where((sums >= checks).all(axis=1), sums[:, -1], REJECTED).astype(np.float32)


class Replay:
    def __init__(
        self, base: Detector, video: Video, frames: Sequence[int], found: Boxes, threads: int
    ) -> None:
        self.base, self.video, self.frames, self.threads = base, video, frames, threads
        self.found = found[np.argsort(found.frame, kind="stable")]
        self._crops: dict[float, np.ndarray] = {}

    def boxes(self, adapted: Detector) -> Boxes:
        if isinstance(adapted, FernDetector):
            votes = adapted.ferns.votes(self._cropped(adapted.aspect)).max(axis=1)
            return self.found.with_columns(score=adapted.blend.scores(self.found.score, votes))
        assert isinstance(adapted, CascadeDetector)
        parts = []
        for number, (size, first, second, rows) in zip(self.frames, self._looks, strict=True):
            scores = first.scores(adapted)
            again = second_pass_windows(first.fitted, adapted.logits(scores), adapted.verifier.window.aspect)
            taken = _Looks(*(column[[rows[box.tobytes()] for box in again]] for column in second))
            found = adapted.merged(
                np.concatenate([first.fitted, taken.fitted]), np.concatenate([scores, taken.scores(adapted)])
            )
            parts.append(found.with_columns(frame=number, xywh=clipped(found.xywh, size)))
        return Boxes.join(parts)

    def _cropped(self, aspect: float) -> np.ndarray:
        if aspect not in self._crops:
            frames = self.video.frames(self.frames)
            crops = [crop(image, self.found.on(number).xywh, aspect) for image, number, _ in frames]
            self._crops[aspect] = np.concatenate(crops)
        return self._crops[aspect]

    @cached_property
    def _looks(self) -> list[tuple[tuple[int, int], _Looks, _Looks, dict[bytes, int]]]:
        """For each frame: its size, the proposals, every possible second look, and those by box."""
        cascade = self.base
        assert isinstance(cascade, CascadeDetector)

        def look(pyramid: Pyramid, xywh: np.ndarray) -> _Looks:
            features, verifier = cascade.features(pyramid, xywh), cascade.verifier
            return _Looks(verifier.regression.apply(features, xywh), verifier.trees.cells(features))

        def scan(frame: Frame) -> tuple[tuple[int, int], _Looks, _Looks, dict[bytes, int]]:
            pyramid = cascade.pyramid(frame.image)
            first = look(pyramid, cascade.proposals(pyramid))
            again = with_aspect(first.fitted, cascade.verifier.window.aspect)
            rows = {box.tobytes(): row for row, box in enumerate(again)}
            return (pyramid.width, pyramid.height), first, look(pyramid, again), rows

        return list(thread_map(scan, self.video.frames(self.frames), self.threads))
