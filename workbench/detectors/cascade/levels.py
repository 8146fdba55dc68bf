"""The scales of a scan, and the grid of cells at each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from workbench.detectors.cascade.channels import describe
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.window import Window

SCALE_STEP = 2 ** (1 / 4)  # coarse, since box regression makes up the difference
_BAND_CELLS = 1 << 16  # keeps a grid's working memory small at any picture size
_BAND_OVERLAP = 4  # cells that smoothing spoils at the two sides of a cut


class Level(NamedTuple):
    """A grid of square cells over part of the picture, at one scale. Lengths are in pixels."""

    left: float
    top: float
    cell: float
    rows: int
    columns: int

    def planes(self, pyramid: Pyramid) -> np.ndarray:
        """The channel features of its cells, (planes, rows, columns) uint8."""
        return describe(pyramid, np.array([self[:3]]), self.rows, self.columns, sharp=False)[0]

    def positions(self, window: Window) -> np.ndarray:
        """Every flat position at which a window fits."""
        rows, columns = np.arange(self.rows - window.rows + 1), np.arange(self.columns - window.columns + 1)
        return (rows[:, None] * self.columns + columns).ravel()


def grids_at(levels: Sequence[Level], positions: Sequence[np.ndarray]) -> np.ndarray:
    """The windows that start at each level's flat positions, as (left, top, cell size)."""
    spread = np.repeat(np.array(levels), list(map(len, positions)), axis=0)
    row, column = np.divmod(np.concatenate(positions), spread[:, 4])
    spread[:, 0] += column * spread[:, 2]
    spread[:, 1] += row * spread[:, 2]
    return spread[:, :3]


def object_heights(min_height: float, frame_height: int) -> list[float]:
    """Heights to scan for. The tallest objects reach beyond the frame."""
    first = min_height * SCALE_STEP**0.25
    count = math.floor(math.log(1.3 * frame_height / first, SCALE_STEP)) + 1
    return [first * SCALE_STEP**step for step in range(count)]


def centre_range(window: Window, height: float, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom limits of an object's centre: the frame's edge may cut the object."""
    inset = 0.1 * height * window.aspect
    return inset, 0.3 * height, size[0] - inset, size[1] - 0.15 * height


def levels_over(window: Window, height: float, centres: tuple[float, float, float, float]) -> list[Level]:
    """Grids that hold the windows of one height whose centres lie in a rectangle."""
    left, top, right, bottom = centres
    if right < left or bottom < top:
        return []
    cell = height / window.object_rows
    columns = round((right - left) / cell) + window.columns
    starts = round((bottom - top) / cell) + 1
    band = max(_BAND_CELLS // columns, 4 * window.rows)
    left, top = left - cell * window.columns / 2, top - cell * window.rows / 2
    return [
        Level(
            left, top + row * cell, cell, min(band + _BAND_OVERLAP, starts - row) + window.rows - 1, columns
        )
        for row in range(0, max(1, starts - _BAND_OVERLAP), band)
    ]


@lru_cache(maxsize=8)
def all_levels(window: Window, min_height: float, size: tuple[int, int]) -> list[Level]:
    """The grids that cover a whole picture at every scale."""
    return [
        level
        for height in object_heights(min_height, size[1])
        for level in levels_over(window, height, centre_range(window, height, size))
    ]
