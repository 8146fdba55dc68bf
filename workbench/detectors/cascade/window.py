"""The grid of cells that a classifier lays over a box."""

from __future__ import annotations

import math

import numpy as np
from pydantic import BaseModel, ConfigDict, Field


class Window(BaseModel):
    """A grid of cells. The object is centred, `object_rows` cells tall, with context round it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rows: int = Field(ge=3, le=64)
    columns: int = Field(ge=3, le=64)
    object_rows: int = Field(ge=2, le=64)
    aspect: float = Field(ge=0.05, le=20)  # the width, over its height, that most objects fit in

    @classmethod
    def fitting(cls, aspect: float, object_cells: float, margin: int) -> Window:
        """A window whose object covers about `object_cells`, with `margin` cells on every side."""
        object_rows = round(math.sqrt(object_cells / aspect))
        columns = 2 * round(aspect * object_rows / 2) + 2 * margin
        return cls(rows=object_rows + 2 * margin, columns=columns, object_rows=object_rows, aspect=aspect)

    @classmethod
    def for_verifying(cls, aspect: float) -> Window:
        """The verifier's window for objects of that shape."""
        return cls.fitting(aspect, 164, 2)

    def grids(self, xywh: np.ndarray) -> np.ndarray:
        """(left, top, cell size) of the window round each box."""
        x, y, width, height = xywh.astype(np.float64).T
        cell = height / self.object_rows
        left, top = x + (width - cell * self.columns) / 2, y + (height - cell * self.rows) / 2
        return np.column_stack([left, top, cell])

    def boxes(self, grids: np.ndarray) -> np.ndarray:
        """The object's box in each window: the inverse of `grids`."""
        left, top, cell = grids.T
        height = cell * self.object_rows
        width = height * self.aspect
        x, y = left + (cell * self.columns - width) / 2, top + (cell * self.rows - height) / 2
        return np.column_stack([x, y, width, height]).astype(np.float32)


def usual_aspect(sizes: np.ndarray) -> float:
    """The width, over its height, that three in four of these (width, height) rows fit in."""
    return float(np.clip(np.quantile(sizes[:, 0] / np.maximum(sizes[:, 1], 1), 0.75), 0.125, 8))
