"""The user's verdicts, kept as examples: they sway boxes that look the same, most of all at the same spot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit

from workbench.detectors.cascade.channels import CHANNELS, describe
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.window import Window
from workbench.detectors.checks import checked

_COARSE = Window(rows=8, columns=4, object_rows=8, aspect=0.5)
LOOK_SIZE = CHANNELS * _COARSE.rows * _COARSE.columns
# Root mean square differences between looks: the same thing again, and clearly something else.
_SAME, _OTHER = 7.0, 14.0
_ELSEWHERE = 0.5  # of a verdict's pull, away from its spot


def looks_of(pyramid: Pyramid, xywh: np.ndarray) -> np.ndarray:
    """A coarse description of each box, (n, LOOK_SIZE) uint8."""
    planes = describe(pyramid, _COARSE.grids(xywh), _COARSE.rows, _COARSE.columns, sharp=False)
    return np.ascontiguousarray(planes[:, 1:]).reshape(len(xywh), LOOK_SIZE)


def look_the_same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return ((first.astype(np.float32) - second) ** 2).mean(axis=1) < _SAME**2


@dataclass(frozen=True, eq=False)
class Verdicts:
    xywh: np.ndarray  # (n, 4) float32
    looks: np.ndarray  # (n, LOOK_SIZE) uint8
    pull: np.ndarray  # (n,) float32: logits for an exact repeat; negative for a false alarm

    def sway(self, xywh: np.ndarray, looks: np.ndarray) -> np.ndarray:
        """Logits to add: the strongest pull up plus the strongest pull down."""
        return _sway(
            np.ascontiguousarray(xywh), np.ascontiguousarray(looks), self.xywh, self.looks, self.pull
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"verdicts.{name}": column for name, column in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Verdicts:
        xywh = checked(arrays, "verdicts.xywh", np.float32, (None, 4))
        looks = checked(arrays, "verdicts.looks", np.uint8, (len(xywh), LOOK_SIZE))
        return cls(xywh, looks, checked(arrays, "verdicts.pull", np.float32, (len(xywh),)))


@njit(nogil=True, cache=True, error_model="numpy")
def _sway(
    xywh: np.ndarray, looks: np.ndarray, spots: np.ndarray, examples: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    out = np.empty(len(xywh))
    for row in range(len(xywh)):
        up = down = 0.0
        for example in range(len(spots)):
            total = np.int32(0)
            for feature in range(LOOK_SIZE):
                difference = np.int16(looks[row, feature] - examples[example, feature])
                total = np.int32(total + difference * difference)
            likeness = min((_OTHER - np.sqrt(total / LOOK_SIZE)) / (_OTHER - _SAME), 1.0)
            if likeness > 0:
                across = xywh[row, 0] - spots[example, 0] + (xywh[row, 2] - spots[example, 2]) / 2
                apart = (
                    abs(across)
                    + abs(xywh[row, 1] - spots[example, 1])
                    + abs(xywh[row, 3] - spots[example, 3])
                )
                near = max(1 - apart / spots[example, 3], 0.0)
                force = pull[example] * likeness * (_ELSEWHERE * likeness * (1 - near) + near)
                up, down = max(up, force), min(down, force)
        out[row] = up + down
    return out
