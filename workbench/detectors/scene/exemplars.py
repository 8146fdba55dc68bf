"""The user's verdicts, kept as exemplars: they move the scores of boxes that look the same."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from workbench.detectors.bounds import Positive, Share, Weight
from workbench.detectors.cascade.channels import CHANNELS, describe
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.window import Window
from workbench.detectors.checks import checked

_COARSE = Window(rows=8, columns=4, object_rows=8, aspect=0.5)
DESCRIPTOR_SIZE = CHANNELS * _COARSE.rows * _COARSE.columns


class ExemplarParameters(NamedTuple):
    """How far an exemplar reaches. Distances are root mean square differences between descriptors."""

    same_distance: Weight = 7.0  # up to which it has its full effect
    fade_distance: Positive = 7.0  # further on, it has none
    elsewhere: Share = 0.5  # of its effect, away from its own spot


def describe_boxes(pyramid: Pyramid, xywh: np.ndarray) -> np.ndarray:
    """A coarse description of each box, (n, DESCRIPTOR_SIZE) uint8."""
    planes = describe(pyramid, _COARSE.grids(xywh), _COARSE.rows, _COARSE.columns, sharp=False)
    return np.ascontiguousarray(planes[:, 1:]).reshape(len(xywh), DESCRIPTOR_SIZE)


@dataclass(frozen=True, eq=False)
class Exemplars:
    """Boxes that the user confirmed or rejected, with what they looked like."""

    xywh: np.ndarray  # (n, 4) float32
    descriptors: np.ndarray  # (n, DESCRIPTOR_SIZE) uint8
    logits: np.ndarray  # (n,) float32: added to an exact repeat; negative for a false alarm

    def offsets(
        self, xywh: np.ndarray, descriptors: np.ndarray, parameters: ExemplarParameters
    ) -> np.ndarray:
        """Logits to add to each box: the strongest exemplar for it plus the strongest against."""
        xywh, descriptors = np.ascontiguousarray(xywh), np.ascontiguousarray(descriptors)
        return _offsets(xywh, descriptors, self.xywh, self.descriptors, self.logits, parameters)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Its tensors in a `.detector` file."""
        return {"verdicts.xywh": self.xywh, "verdicts.looks": self.descriptors, "verdicts.pull": self.logits}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Exemplars:
        """The stored exemplars, checked."""
        xywh = checked(arrays, "verdicts.xywh", np.float32, (None, 4))
        descriptors = checked(arrays, "verdicts.looks", np.uint8, (len(xywh), DESCRIPTOR_SIZE))
        return cls(xywh, descriptors, checked(arrays, "verdicts.pull", np.float32, (len(xywh),)))


@njit(nogil=True, cache=True, error_model="numpy")
def _offsets(
    xywh: np.ndarray,
    descriptors: np.ndarray,
    spots: np.ndarray,
    examples: np.ndarray,
    logits: np.ndarray,
    parameters: ExemplarParameters,
) -> np.ndarray:
    out, reach = np.empty(len(xywh)), parameters.same_distance + parameters.fade_distance
    for row in range(len(xywh)):
        up = down = 0.0
        for example in range(len(spots)):
            total = np.int32(0)
            for feature in range(DESCRIPTOR_SIZE):
                difference = np.int16(descriptors[row, feature] - examples[example, feature])
                total = np.int32(total + difference * difference)
            likeness = min((reach - np.sqrt(total / DESCRIPTOR_SIZE)) / parameters.fade_distance, 1.0)
            if likeness > 0:
                across = xywh[row, 0] - spots[example, 0] + (xywh[row, 2] - spots[example, 2]) / 2
                apart = (
                    abs(across)
                    + abs(xywh[row, 1] - spots[example, 1])
                    + abs(xywh[row, 3] - spots[example, 3])
                )
                near = max(1 - apart / spots[example, 3], 0.0)
                offset = logits[example] * likeness * (parameters.elsewhere * likeness * (1 - near) + near)
                up, down = max(up, offset), min(down, offset)
        out[row] = up + down
    return out
