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


class FrameFeatures(NamedTuple):
    """A frame's image pyramid, its foreground, and the planes that describe how it has changed."""

    pyramid: Pyramid
    foreground: ForegroundMask
    cues: Octaves

    @classmethod
    def of(
        cls, pyramid: Pyramid, background: Background, foreground: ForegroundMask | None = None
    ) -> FrameFeatures:
        """Compares the pyramid's picture with the background, unless `foreground` already does."""
        picture = pyramid.colour.first()
        foreground = foreground or background.foreground_of_shrunk(picture)
        return cls(pyramid, foreground, background.cues(picture, foreground))

    def proposals(self, proposer: Proposer, levels: list[Level], min_height: float) -> np.ndarray:
        """The proposer's windows on those levels that lie on foreground, (n, 4)."""
        limit = proposal_limit((self.pyramid.width, self.pyramid.height), min_height)
        return proposer.propose(self.pyramid, levels, limit, self.foreground.covers)[0]


def changed_levels(
    foreground: ForegroundMask, window: Window, min_height: float, size: tuple[int, int]
) -> list[Level]:
    """The parts of each scale where something differs from the background. None on an idle frame."""
    levels, share = [], foreground.parameters.scan_margin * foreground.parameters.min_box_share
    for height in object_heights(min_height, size[1]):
        extent = foreground.extent(height * window.aspect, height, share)
        if extent:
            limits = centre_range(window, height, size)
            left, top = max(extent[0], limits[0]), max(extent[1], limits[1])
            levels += levels_over(
                window, height, (left, top, min(extent[2], limits[2]), min(extent[3], limits[3]))
            )
    return levels
