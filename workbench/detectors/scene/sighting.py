"""One frame, prepared for a scene's classifiers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from workbench.detectors.cascade.detector import proposal_limit
from workbench.detectors.cascade.levels import Level, centre_range, levels_over, object_heights
from workbench.detectors.cascade.pyramid import Octaves, Pyramid
from workbench.detectors.cascade.stages import Proposer
from workbench.detectors.cascade.window import Window
from workbench.detectors.scene.background import Background, ForegroundMask

LEAST_CHANGE = 0.1  # share of a box that must differ from the background for it to be looked at


class FrameFeatures(NamedTuple):
    pyramid: Pyramid
    glance: ForegroundMask
    cues: Octaves

    @classmethod
    def of(
        cls, pyramid: Pyramid, background: Background, glance: ForegroundMask | None = None
    ) -> FrameFeatures:
        picture = pyramid.colour.first()
        glance = glance or background.glance_shrunk(picture)
        return cls(pyramid, glance, background.cues(picture, glance))

    def proposals(self, proposer: Proposer, levels: list[Level], min_height: float) -> np.ndarray:
        limit = proposal_limit((self.pyramid.width, self.pyramid.height), min_height)
        return proposer.propose(self.pyramid, levels, limit, lambda boxes: is_changed(self.glance, boxes))[0]


def is_changed(glance: ForegroundMask, xywh: np.ndarray) -> np.ndarray:
    return glance.share(xywh) >= LEAST_CHANGE


def changed_levels(
    glance: ForegroundMask, window: Window, min_height: float, size: tuple[int, int]
) -> list[Level]:
    """The parts of each scale where something differs from the background. None on an idle frame."""
    levels = []
    for height in object_heights(min_height, size[1]):
        extent = glance.extent(height * window.aspect, height, 1.3 * LEAST_CHANGE)
        if extent:
            limits = centre_range(window, height, size)
            left, top = max(extent[0], limits[0]), max(extent[1], limits[1])
            levels += levels_over(
                window, height, (left, top, min(extent[2], limits[2]), min(extent[3], limits[3]))
            )
    return levels
