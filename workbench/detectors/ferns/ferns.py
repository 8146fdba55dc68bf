"""Random ferns (Özuysal, Fua and Lepetit, 2007): comparisons of grey pixels whose bits index a table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

MAX_BITS = 16


@dataclass(frozen=True, eq=False)
class Ferns:
    """A set of ferns: the pixels that each compares, and its votes for each outcome."""

    pairs: np.ndarray  # (ferns, bits, 2) int32: pixels of a flattened crop; the first bit is the highest
    tables: np.ndarray  # (ferns, 2 ** bits, poses) float32: each pose's vote against "not the object"

    def votes(self, crops: np.ndarray) -> np.ndarray:
        """The sum of the ferns' votes on each crop, (n, poses) float32."""
        codes = fern_codes(crops, self.pairs)
        return self.tables[np.arange(len(codes))[:, None], codes].sum(axis=0)


def fern_codes(crops: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each fern's comparisons on each crop as one number, (ferns, n) uint16."""
    # One row for each pixel, so that a comparison runs along two contiguous rows and vectorises.
    pixels = np.ascontiguousarray(crops.reshape(len(crops), crops.shape[1] * crops.shape[2]).T)
    return _codes(pixels, pairs)


@njit(nogil=True, cache=True)
def _codes(pixels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    codes = np.zeros((len(pairs), pixels.shape[1]), np.uint16)
    for fern in range(len(pairs)):
        code = codes[fern]
        for bit in range(pairs.shape[1]):
            first, second = pixels[pairs[fern, bit, 0]], pixels[pairs[fern, bit, 1]]
            for crop in range(len(code)):
                code[crop] = 2 * code[crop] + (first[crop] > second[crop])
    return codes
