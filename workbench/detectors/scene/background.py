"""The empty scene, and how a frame differs from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from workbench.core.progress import checkpoint
from workbench.detectors.bounds import Positive, Share, Weight
from workbench.detectors.cascade.pyramid import Octaves
from workbench.detectors.checks import checked
from workbench.video.change import changed, fit_light

_LANDMARKS = 600
_LEAST_NOISE = 3
_MOSTLY_HIDDEN = 0.93  # share of the frames


class ForegroundParameters(NamedTuple):
    """When a point counts as foreground, and when a frame no longer shows the scene."""

    noise_weight: Weight = 1.5  # a point has changed beyond this many times its usual difference...
    min_difference: Weight = 5.0  # ...plus this many grey levels
    min_box_share: Share = 0.1  # of a box that must be foreground for it to be scored
    scan_margin: Positive = 1.3  # times that share, for a region to be scanned at all
    landmark_strength: Weight = 10.0  # grey levels above the noise, for an edge to be a landmark
    landmark_tolerance: Weight = 0.35  # share of its contrast by which a landmark may differ
    min_agreement: Share = 0.35  # of the landmarks, or else the view has moved
    max_changed_share: Share = 0.6  # of the picture
    min_gain: Weight = 0.15  # the range of light that a gain can undo
    max_gain: Weight = 4.0


@dataclass(frozen=True)
class ForegroundMask:
    """A sparse comparison of one frame with the background."""

    light: np.ndarray  # (3, 2) float32: gain and offset from the background's colours to the frame's
    agreement: float  # share of the background's landmarks that are where they were
    changed: np.ndarray  # summed-area table of the lattice points that differ
    spacing: float  # pixels between lattice points
    parameters: ForegroundParameters

    @property
    def changed_share(self) -> float:
        """The share of the picture that is foreground."""
        return float(self.changed[-1, -1]) / ((self.changed.shape[0] - 1) * (self.changed.shape[1] - 1))

    @property
    def shows_scene(self) -> bool:
        """False once the view has moved, or the light has changed past what a gain can undo."""
        limits = self.parameters
        return (
            self.agreement >= limits.min_agreement
            and self.changed_share <= limits.max_changed_share
            and limits.min_gain <= self.light[1, 0] <= limits.max_gain
        )

    def covers(self, xywh: np.ndarray) -> np.ndarray:
        """Whether enough of each box is foreground for it to be scored."""
        return self.share(xywh) >= self.parameters.min_box_share

    def share(self, xywh: np.ndarray) -> np.ndarray:
        """How much of each box, as far as it is in the picture, differs from the background."""
        return _shares(self.changed, np.ascontiguousarray(xywh, np.float32), self.spacing)

    def extent(self, width: float, height: float, share: float) -> tuple[float, float, float, float] | None:
        """Left, top, right and bottom of the centres at which a box of this size has that much changed."""
        found = _extent(self.changed, width, height, share, self.spacing)
        return found if found[2] >= found[0] else None


@dataclass(frozen=True, eq=False)
class Background:
    """A reduced picture of the empty scene, with each pixel's usual noise."""

    size: tuple[int, int]  # of the camera's frames
    shrink: int  # frame pixels for each pixel of the two maps
    stride: int  # map pixels between lattice points
    picture: np.ndarray  # (rows, columns, 4) uint8: blue, green, red, and the usual difference from them
    parameters: ForegroundParameters = field(default_factory=ForegroundParameters)

    @classmethod
    def of(
        cls,
        pictures: np.ndarray,
        objects: list[np.ndarray],
        size: tuple[int, int],
        shrink: int,
        min_height: float,
    ) -> Background:
        """The median of (frames, rows, columns, 4) shrunk frames, leaving out the boxes in `objects`.

        Where a spot is hardly ever free, what covers it is taken for background.
        """
        hidden = np.stack([box_mask(boxes / shrink, pictures.shape[1:3]) for boxes in objects])
        hidden &= hidden.mean(axis=0) < _MOSTLY_HIDDEN
        free = len(pictures) - hidden.sum(axis=0)
        checkpoint()
        masked = pictures.copy()
        masked.view(np.uint32)[..., 0][hidden] = 0xFFFFFFFF
        median = _ranked(masked, np.repeat(free[..., None] // 2, 4, axis=2))
        del masked
        checkpoint()
        spread = np.stack(
            [reduce(np.maximum, cv2.split(cv2.absdiff(picture, median))[:3]) for picture in pictures]
        )
        spread[hidden] = 255
        # Below the median, since on a busy spot much of the spread is objects that nobody boxed.
        usual = _ranked(spread, free // 3).astype(np.float32)
        median[..., 3] = np.clip(cv2.GaussianBlur(2 * usual, (0, 0), 1.5) + _LEAST_NOISE, 0, 40)
        return cls(size, shrink, max(1, round(min_height / 10 / shrink)), median)

    @property
    def noise(self) -> np.ndarray:
        """Each pixel's usual difference from the background, in grey levels."""
        return self.picture[..., 3]

    @cached_property
    def landmarks(self) -> np.ndarray:
        """(n, 4) int32: the two ends of the strongest edge in each block of the picture."""
        green = self.picture[..., 1].astype(np.int16)
        rows, columns = green.shape
        across, down = np.zeros_like(green), np.zeros_like(green)
        across[:, :-2], down[:-2] = np.abs(green[:, 2:] - green[:, :-2]), np.abs(green[2:] - green[:-2])
        strength = np.maximum(across, down) - 2 * self.noise.astype(np.int16)
        side = max(1, min(round((rows * columns / _LANDMARKS) ** 0.5), rows, columns))
        blocks = strength[: rows // side * side, : columns // side * side].reshape(
            rows // side, side, -1, side
        )
        best = blocks.transpose(0, 2, 1, 3).reshape(rows // side, -1, side * side).argmax(axis=2)
        block_row, block_column = np.indices(best.shape)
        y, x = (block_row * side + best // side).ravel(), (block_column * side + best % side).ravel()
        is_across = across[y, x] >= down[y, x]
        ends = np.column_stack([x, y, x + 2 * is_across, y + 2 * ~is_across])
        return ends[strength[y, x] > self.parameters.landmark_strength].astype(np.int32)

    def foreground(self, image: np.ndarray) -> ForegroundMask | None:
        """Where a frame differs from the background. None for a picture of another size."""
        if image.shape[1::-1] != self.size:
            return None
        return self._foreground(image, self.shrink)

    def foreground_of_shrunk(self, picture: np.ndarray) -> ForegroundMask:
        """The same for a frame that is already reduced to the background's size."""
        return self._foreground(picture, 1)

    def _foreground(self, image: np.ndarray, shrink: int) -> ForegroundMask:
        lattice = _lattice(image, shrink, self.stride, self._lattice.shape[0], self._lattice.shape[1])
        light = fit_light(lattice, self._lattice)
        tolerance = self.parameters.landmark_tolerance
        agreement = _agreement(image, shrink, self.picture, self.landmarks, light[1, 0], tolerance)
        table = cv2.integral(changed(lattice, self._lattice, light, *self._limit_line))
        return ForegroundMask(light, agreement, table, float(self.shrink * self.stride), self.parameters)

    def limits(self, gain: float) -> np.ndarray:
        """At each lattice point, the difference beyond which it has changed, in light of that strength."""
        weight, least = self._limit_line
        return np.minimum(min(gain, 1) * (weight * self._lattice[..., 3] + least), 255).astype(np.uint8)

    @cached_property
    def _limit_line(self) -> tuple[np.float32, np.float32]:
        return np.float32(self.parameters.noise_weight), np.float32(self.parameters.min_difference)

    @cached_property
    def _lattice(self) -> np.ndarray:
        return np.ascontiguousarray(self.picture[:: self.stride, :: self.stride])

    def cues(self, picture: np.ndarray, foreground: ForegroundMask) -> Octaves:
        """Four planes that say how a shrunk frame differs from the background."""
        words = [np.ascontiguousarray(image).view(np.uint32).ravel() for image in (picture, self.picture)]
        cues = _cues(words[0], words[1], picture.shape[1], foreground.light)
        return Octaves.of(cues.view(np.uint8).reshape(picture.shape), self.shrink)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Its tensors in a `.detector` file."""
        layout = np.array([*self.size, self.shrink, self.stride], np.int64)
        return {"background.picture": self.picture, "background.layout": layout}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], parameters: ForegroundParameters) -> Background:
        """The stored background, checked."""
        width, height, shrink, stride = checked(arrays, "background.layout", np.int64, (4,), 1 << 16).tolist()
        if shrink < 2 or shrink % 2 or stride < 1 or min(width, height) < 4 * shrink:
            raise ValueError("background.layout is impossible")
        picture = checked(arrays, "background.picture", np.uint8, (height // shrink, width // shrink, 4))
        return cls((width, height), shrink, stride, picture, parameters)


def box_mask(xywh: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """True inside the boxes and a little way round them."""
    mask, margin = np.zeros(shape, bool), xywh[:, 3:] * (0.08, 0.04) + 1
    corners = np.column_stack([xywh[:, :2] - margin, xywh[:, :2] + xywh[:, 2:] + margin])
    for left, top, right, bottom in np.maximum(np.rint(corners), 0).astype(int):
        mask[top:bottom, left:right] = True
    return mask


def _ranked(stack: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return _select(stack.reshape(len(stack), -1), ranks.astype(np.uint16).ravel()).reshape(ranks.shape)


@njit(nogil=True, cache=True)
def _select(stack: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The value of that rank in each column, found a bit at a time, which vectorises where sorting cannot."""
    out = np.zeros(stack.shape[1], np.uint8)
    below = np.empty(4096, np.uint16)
    for start in range(0, len(out), len(below)):
        value, rank = out[start : start + len(below)], ranks[start:]
        for power in range(8):
            bit = np.uint8(128 >> power)
            for column in range(len(value)):
                below[column] = 0
            for row in range(len(stack)):
                line = stack[row, start:]
                for column in range(len(value)):
                    below[column] += line[column] < np.uint8(value[column] | bit)
            for column in range(len(value)):
                value[column] |= bit if below[column] <= rank[column] else np.uint8(0)
    return out


@njit(nogil=True, cache=True, inline="always")
def _shrunk_value(image: np.ndarray, shrink: int, x: int, y: int, plane: int) -> int:
    """What `pyramid.shrunk` would put at (x, y): the mean of the middle four pixels of its block."""
    left, right = np.uint64(x * shrink + (shrink - 1) // 2), np.uint64(x * shrink + shrink // 2)
    top, bottom = np.uint64(y * shrink + (shrink - 1) // 2), np.uint64(y * shrink + shrink // 2)
    upper = image[top, left, plane] + image[top, right, plane]
    return int(upper + image[bottom, left, plane] + image[bottom, right, plane] + 2) >> 2


@njit(nogil=True, cache=True)
def _lattice(image: np.ndarray, shrink: int, stride: int, rows: int, columns: int) -> np.ndarray:
    out = np.empty((rows, columns, 3), np.uint8)
    for row in range(rows):
        for column in range(columns):
            for plane in range(3):
                out[row, column, plane] = _shrunk_value(image, shrink, column * stride, row * stride, plane)
    return out


@njit(nogil=True, cache=True)
def _agreement(
    image: np.ndarray, shrink: int, picture: np.ndarray, landmarks: np.ndarray, gain: float, tolerance: float
) -> float:
    same = 0
    for index in range(len(landmarks)):
        x0, y0, x1, y1 = landmarks[index, 0], landmarks[index, 1], landmarks[index, 2], landmarks[index, 3]
        was = gain * (np.int64(picture[y1, x1, 1]) - np.int64(picture[y0, x0, 1]))
        now = _shrunk_value(image, shrink, x1, y1, 1) - _shrunk_value(image, shrink, x0, y0, 1)
        same += int(abs(now - was) < tolerance * abs(was))
    # With few landmarks, a bare scene has nothing to disagree with.
    return (same + 5) / (len(landmarks) + 5)


@njit(nogil=True, cache=True, inline="always")
def _share(table: np.ndarray, x: float, y: float, width: float, height: float, spacing: float) -> float:
    rows, columns = table.shape[0] - 1, table.shape[1] - 1
    left, top = (
        min(max(int(x / spacing + 0.5), 0), columns - 1),
        min(max(int(y / spacing + 0.5), 0), rows - 1),
    )
    right = min(max(int((x + width) / spacing + 0.5), left + 1), columns)
    bottom = min(max(int((y + height) / spacing + 0.5), top + 1), rows)
    count = table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]
    return count / ((right - left) * (bottom - top))


@njit(nogil=True, cache=True, error_model="numpy")
def _shares(table: np.ndarray, xywh: np.ndarray, spacing: float) -> np.ndarray:
    out = np.empty(len(xywh))
    for row in range(len(xywh)):
        out[row] = _share(table, xywh[row, 0], xywh[row, 1], xywh[row, 2], xywh[row, 3], spacing)
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _extent(
    table: np.ndarray, width: float, height: float, share: float, spacing: float
) -> tuple[float, float, float, float]:
    rows, columns = table.shape[0] - 1, table.shape[1] - 1
    across, down = max(1, int(width / spacing + 0.5)), max(1, int(height / spacing + 0.5))
    step_x, step_y = max(1, across // 2), max(1, down // 4)
    least = share * across * down
    first_x, first_y, last_x, last_y = np.inf, np.inf, -np.inf, -np.inf
    if table[rows, columns] >= least:
        for top in range(-down // 2, rows - down // 2 + step_y, step_y):
            upper, lower = table[min(max(top, 0), rows)], table[min(max(top + down, 0), rows)]
            for start in range(-across // 2, columns - across // 2 + step_x, step_x):
                left, right = (
                    np.uint64(min(max(start, 0), columns)),
                    np.uint64(min(max(start + across, 0), columns)),
                )
                if lower[right] - upper[right] - lower[left] + upper[left] >= least:
                    first_x, last_x = min(first_x, start + across / 2), max(last_x, start + across / 2)
                    first_y, last_y = min(first_y, top + down / 2), max(last_y, top + down / 2)
    return (
        (first_x - step_x) * spacing,
        (first_y - step_y) * spacing,
        (last_x + step_x) * spacing,
        (last_y + step_y) * spacing,
    )


@njit(nogil=True, cache=True, error_model="numpy")
def _cues(frame: np.ndarray, background: np.ndarray, columns: int, light: np.ndarray) -> np.ndarray:
    """A word's bytes: changed or not; change of hue, which shadows lack; new edges; lighter or darker."""
    count = len(frame)
    out = np.empty(count, np.uint32)
    lighter = np.zeros(count + 2 * columns, np.float32)
    inner = lighter[columns:]
    one, top = np.float32(1), np.float32(255)
    blue_gain, green_gain, red_gain = light[0, 0], light[1, 0], light[2, 0]
    blue_offset, green_offset, red_offset = light[0, 1], light[1, 1], light[2, 1]
    undo = one / max(min(green_gain, one), np.float32(0.25))
    for pixel in range(count):
        now, was = frame[pixel], background[pixel]
        blue, green = np.float32(np.uint8(now)), np.float32(np.uint8(now >> np.uint32(8)))
        red = np.float32(np.uint8(now >> np.uint32(16)))
        old_blue = min(blue_gain * np.float32(np.uint8(was)) + blue_offset, top)
        old_green = min(green_gain * np.float32(np.uint8(was >> np.uint32(8))) + green_offset, top)
        old_red = min(red_gain * np.float32(np.uint8(was >> np.uint32(16))) + red_offset, top)
        noise = np.float32(np.uint8(was >> np.uint32(24))) * np.float32(2) + np.float32(8)
        most = undo * max(abs(blue - old_blue), abs(green - old_green), abs(red - old_red))
        total, old_total = blue + green + red, old_blue + old_green + old_red
        shade = (total + np.float32(30)) / (abs(old_total) + np.float32(30))
        hue = undo * (
            abs(blue - green - shade * (old_blue - old_green))
            + abs(red - green - shade * (old_red - old_green))
        )
        changed = np.int32(top * most * most / (most * most + noise * noise))
        recoloured = np.int32(top * hue / (hue + noise))
        signed = np.int32(top * shade / (shade + one))
        inner[pixel] = undo * (total - old_total)
        out[pixel] = np.uint32(changed | recoloured << np.int32(8) | signed << np.int32(24))
    before, after, below = lighter[columns - 1 :], lighter[columns + 1 :], lighter[2 * columns :]
    for pixel in range(count):
        edge = abs(after[pixel] - before[pixel]) + abs(below[pixel] - lighter[pixel])
        out[pixel] |= np.uint32(np.int32(top * edge / (edge + np.float32(100))) << np.int32(16))
    return out
