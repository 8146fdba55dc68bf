"""A frame as the network's input: its colour, its difference from the background, and its rows."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from workbench.detectors.net.architecture import COARSEST_STRIDE, INPUT_CHANNELS, INPUT_ZERO

# The square root keeps faint differences apart without letting strong ones swamp them.
_STEPS = np.arange(-255, 256)
_SIGNED_ROOT = np.rint(INPUT_ZERO + np.sign(_STEPS) * np.sqrt(np.abs(_STEPS) / 255) * 127).astype(np.uint8)
_NO_BACKGROUND = np.zeros((0, 0, 3), np.uint8)


def scaled_size(size: tuple[int, ...], scale: float) -> tuple[int, int]:
    """A width and height at that scale."""
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The picture at that width and height. Halving first avoids aliasing, faster than INTER_AREA."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[1::-1] == size else cv2.resize(image, size)


def network_input(picture: np.ndarray, background: np.ndarray | None) -> np.ndarray:
    """(height, width, 8) uint8, padded to the network's coarsest stride."""
    height, width = (-(-side // COARSEST_STRIDE) * COARSEST_STRIDE for side in picture.shape[:2])
    encoded = np.empty((height, width, INPUT_CHANNELS), np.uint8)
    encoded[len(picture) :] = encoded[:, picture.shape[1] :] = INPUT_ZERO
    encode(picture, background, (-1.0, 2 / len(picture)), encoded)
    return encoded


def encode(
    picture: np.ndarray, background: np.ndarray | None, rows: tuple[float, float], out: np.ndarray
) -> None:
    """Fills the top left of `out`. `rows` is the first row's place in the frame (-1 to 1) and the step."""
    _encode(picture, _NO_BACKGROUND if background is None else background, *rows, _SIGNED_ROOT, out)


@njit(nogil=True, cache=True)
def _encode(
    picture: np.ndarray, background: np.ndarray, first: float, step: float, root: np.ndarray, out: np.ndarray
) -> None:
    for y in range(picture.shape[0]):
        place = np.uint8(min(max(128.5 + 64 * (first + step * y), 0), 255))
        seen, encoded = picture[y], out[y]
        for x in range(picture.shape[1]):
            encoded[x, 0], encoded[x, 1], encoded[x, 2] = seen[x, 0], seen[x, 1], seen[x, 2]
            encoded[x, 7] = place
        if not len(background):  # a size of difference under zero says that there is no background
            for x in range(picture.shape[1]):
                encoded[x, 3], encoded[x, 4], encoded[x, 5], encoded[x, 6] = 128, 128, 128, 64
            continue
        empty = background[y]
        for x in range(picture.shape[1]):
            size = np.int64(0)
            for channel in range(3):
                difference = np.int64(seen[x, channel]) - np.int64(empty[x, channel])
                encoded[x, 3 + channel] = root[np.uint64(difference + 255)]
                size = max(size, abs(difference))
            encoded[x, 6] = 128 + np.minimum(2 * size, 127)
