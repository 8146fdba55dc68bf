"""A picture at successive halvings, from which any region is sampled at any scale."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

# Heights in pixels beyond which more detail adds nothing to the channels.
_LUMA_DETAIL = 70
_COLOUR_DETAIL = 20


class Octaves(NamedTuple):
    """Images of halving size in one buffer, so that a kernel can choose among them."""

    pixels: np.ndarray  # uint8 for grey; uint32 for four interleaved planes
    layout: np.ndarray  # (octaves, 3) int64: offset, width, height
    shrink: float  # picture pixels per pixel of the first octave

    @classmethod
    def of(cls, image: np.ndarray, shrink: float) -> Octaves:
        """`image` is uint8, either grey or with four planes."""
        sizes = [image.shape[:2]]
        while min(sizes[-1]) >= 8:
            sizes.append((sizes[-1][0] // 2, sizes[-1][1] // 2))
        ends = np.cumsum([rows * columns for rows, columns in sizes]).tolist()
        pixels = np.empty(ends[-1], np.uint8 if image.ndim == 2 else np.uint32)
        layout = []
        for (rows, columns), end in zip(sizes, ends, strict=True):
            start = end - rows * columns
            octave = pixels[start:end].view(np.uint8).reshape(rows, columns, *image.shape[2:])
            if start:
                cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), octave, 0, 0, cv2.INTER_AREA)
            else:
                octave[:] = image
            image = octave
            layout.append((start, columns, rows))
        return cls(pixels, np.array(layout, np.int64), float(shrink))

    def first(self) -> np.ndarray:
        """The largest image, (rows, columns, planes) uint8."""
        _, columns, rows = self.layout[0]
        return self.pixels[: rows * columns].view(np.uint8).reshape(rows, columns, -1)


class Pyramid(NamedTuple):
    """A picture's grey and colour octaves, with its size in pixels."""

    width: int
    height: int
    luma: Octaves
    colour: Octaves  # BGRA

    @classmethod
    def of(cls, image: np.ndarray, min_height: float) -> Pyramid:
        """Keeps no more detail than objects from `min_height` pixels tall need."""
        luma_shrink = _power_of_two(min_height / _LUMA_DETAIL)
        luma = cv2.cvtColor(shrunk(image, luma_shrink), cv2.COLOR_BGR2GRAY)
        colour = cv2.cvtColor(shrunk(image, colour_shrink(min_height)), cv2.COLOR_BGR2BGRA)
        height, width = image.shape[:2]
        return cls(
            width, height, Octaves.of(luma, luma_shrink), Octaves.of(colour, colour_shrink(min_height))
        )


def colour_shrink(min_height: float) -> int:
    """Picture pixels for each pixel of the first colour octave."""
    return max(2, _power_of_two(min_height / _COLOUR_DETAIL))


def shrunk(image: np.ndarray, factor: int) -> np.ndarray:
    """Each side divided by `factor`, less any odd remainder, so that coordinates scale exactly."""
    if factor == 1:
        return image
    rows, columns = max(1, image.shape[0] // factor), max(1, image.shape[1] // factor)
    return cv2.resize(image[: rows * factor, : columns * factor], (columns, rows))


def _power_of_two(at_most: float) -> int:
    return 1 << max(0, int(at_most).bit_length() - 1)
