"""What a box looks like, for telling neighbours apart."""

import numpy as np
from numba import njit

from workbench.tracking.linking import APPEARANCE_NORM

_BANDS, _BINS = 3, 8
_ROWS, _COLUMNS = 24, 8
LENGTH = _BANDS * 3 * _BINS


def describe(image: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """(n, LENGTH) uint8: the roots of colour histograms, as vectors of length APPEARANCE_NORM."""
    counts = _histograms(np.ascontiguousarray(image), np.ascontiguousarray(xywh, np.float32))
    return np.rint(APPEARANCE_NORM * np.sqrt(counts / (3 * _ROWS * _COLUMNS))).astype(np.uint8)


@njit(nogil=True, cache=True)
def _histograms(image: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """Brightness and two opponent colours in three bands, on a grid over the middle of each box."""
    counts = np.zeros((len(xywh), LENGTH), np.float32)
    for box in range(len(xywh)):
        for row in range(_ROWS):
            y = int(xywh[box, 1] + xywh[box, 3] * (0.1 + 0.8 * (row + 0.5) / _ROWS))
            y = min(max(y, 0), image.shape[0] - 1)
            for column in range(_COLUMNS):
                x = int(xywh[box, 0] + xywh[box, 2] * (0.25 + 0.5 * (column + 0.5) / _COLUMNS))
                x = min(max(x, 0), image.shape[1] - 1)
                blue, green, red = float(image[y, x, 0]), float(image[y, x, 1]), float(image[y, x, 2])
                light = (blue + green + red) / 3
                for plane, value in enumerate(
                    (light / 255, 0.5 + (red - green) / 96, 0.5 + (blue - light) / 96)
                ):
                    # Shared between two bins, so that a small change of light is a small change here.
                    position = min(max(value, 0.0), 0.9999) * (_BINS - 1)
                    slot = (row * _BANDS // _ROWS * 3 + plane) * _BINS + int(position)
                    counts[box, slot] += 1 - position % 1
                    counts[box, slot + 1] += position % 1
    return counts
