"""Whether anything has moved since a key frame. While nothing has, what was seen there still holds.

Key frames have fixed numbers, so the answer is the same wherever the footage is cut.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from workbench.detectors.bounds import Weight
from workbench.detectors.scene.background import ForegroundMask
from workbench.video.change import changed_rows


class KeyFrameParameters(NamedTuple):
    """How often a still picture is scanned."""

    frames_apart: Annotated[int, Field(ge=1, le=10_000)] = 50  # at 1080p and over
    max_stretch: Annotated[int, Field(ge=1, le=100)] = 4  # times as far apart, on small pictures
    unknown_gain: Weight = 0.5  # the light assumed in an unrecognised view: low, so that little is missed

    def spacing(self, size: tuple[int, int]) -> int:
        """Frames between keys. More on small pictures, which decode faster but scan no faster."""
        smaller = round((1920 * 1080 / (size[0] * size[1])) ** 0.5)
        return self.frames_apart * min(max(smaller, 1), self.max_stretch)


@dataclass(frozen=True, eq=False)
class KeyFrame:
    """A sparse copy of a scanned frame, with which later frames are compared."""

    shape: tuple[int, ...]
    rows: np.ndarray  # the picture's rows that hold lattice points, (lattice rows, 3 × width) uint8
    limits: np.ndarray  # (lattice rows, lattice columns) uint8: a greater difference is a change
    least_limit: np.uint8
    foreground: ForegroundMask
    smallest: tuple[float, float]  # width and height of an object

    @classmethod
    def of(
        cls, image: np.ndarray, foreground: ForegroundMask, limits: np.ndarray, smallest: tuple[float, float]
    ) -> KeyFrame:
        """`limits` is the background's, and `smallest` the width and height of the smallest object."""
        rows = image[:: int(foreground.spacing)][: len(limits)].reshape(len(limits), -1).copy()
        return cls(image.shape, rows, limits, limits.min(), foreground, smallest)

    def still_shown_by(self, image: np.ndarray) -> bool:
        """False once any place the size of an object has changed, by less than would get it scanned."""
        if image.shape != self.shape:
            return False
        lines, spacing = image.reshape(len(image), -1), int(self.foreground.spacing)
        moved, count = changed_rows(lines, self.rows, self.limits, self.least_limit, spacing)
        # A larger box that has changed that much holds a smallest one that has, so one size is enough.
        return not count or not replace(self.foreground, changed=cv2.integral(moved)).extent(
            *self.smallest, self.foreground.parameters.min_box_share
        )
