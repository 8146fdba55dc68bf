"""Whether anything has moved since a key frame. While nothing has, its boxes still hold."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from workbench.video.change import changed_rows


class Resting(NamedTuple):
    """When the network is spared a frame."""

    frames_apart: Annotated[int, Field(ge=1, le=10_000)] = 100  # of key frames, whose numbers are fixed
    lattice: Annotated[int, Field(ge=1, le=64)] = (
        4  # the network's pixels between the points that are compared
    )
    # A point has changed beyond this share of the picture's range of tones, so dim footage is read closely.
    contrast_share: Annotated[float, Field(gt=0, le=1)] = 0.07
    least_change: Annotated[int, Field(ge=1, le=255)] = 4  # grey levels
    least_points: Annotated[int, Field(ge=1, le=9)] = 3  # changed ones among nine neighbours

    def key_for(self, number: int) -> int:
        """The key frame at or before that frame."""
        return number - (number - 1) % self.frames_apart


class SparseFrame:
    """A few rows of a key frame, with which later frames are compared."""

    def __init__(self, image: np.ndarray, scale: float, resting: Resting) -> None:
        self._shape, self._least_points = image.shape, resting.least_points
        self._spacing = max(round(resting.lattice / scale), 2)
        rows = image[:: self._spacing]
        self._rows = rows.reshape(len(rows), -1).copy()
        dark, light = np.quantile(rows[::2, :: 2 * self._spacing, 1], (0.02, 0.98))
        self._limit = np.uint8(max(resting.contrast_share * (light - dark), resting.least_change))
        self._limits = np.full((len(rows), image.shape[1] // self._spacing), self._limit)

    def still_shown_by(self, image: np.ndarray) -> bool:
        """False once any place the size of a small object has changed."""
        if image.shape != self._shape:
            return False
        lines = image.reshape(len(image), -1)
        changed, count = changed_rows(lines, self._rows, self._limits, self._limit, self._spacing)
        if count < self._least_points:
            return True
        return cv2.boxFilter(changed, -1, (3, 3), normalize=False).max() < self._least_points
