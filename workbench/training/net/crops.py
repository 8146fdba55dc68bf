"""One training crop: part of an example, with objects pasted in, as another moment might have shown it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from workbench.detectors.net.architecture import CELL, COARSEST_STRIDE, INPUT_ZERO
from workbench.detectors.net.inputs import encode, resized
from workbench.training.net.examples import Cutout, Example, paint
from workbench.training.net.lighting import colour_change, relit
from workbench.training.net.loss import Targets

_LEAST_IN_VIEW, _LEAST_UNCOVERED = 0.35, 0.3  # shares of an object under which it counts neither way
_LEAST_SIDE, _MOST_SIDE = 9, 220  # pixels of its longer side, likewise
_LARGE_SIDE = 140


@dataclass(frozen=True)
class Augmentation:
    """How often crops vary in each way."""

    no_background: float  # the crop comes without one, as from a camera that has moved
    ghost: float  # a pasted object is in the background only, as after someone has left
    absorbed: float  # it is in both, as someone who has stood still
    shadows: float
    occluder: float  # a pole or a wall hides part of what was pasted
    clutter: float  # something that is no object has changed
    colour: float  # the strength of changes of colour and light, from 0 to 1


class View(NamedTuple):
    """The part of a picture that a crop shows: crop pixel = (picture pixel - corner) * scale."""

    corner: np.ndarray  # x, y
    scale: np.ndarray  # x, y; x is negative in a mirrored crop
    size: tuple[int, int]  # of the part of the crop that the picture fills

    @classmethod
    def round(
        cls, rng: np.random.Generator, picture: np.ndarray, point: np.ndarray, scale: float, crop: np.ndarray
    ) -> View:
        """A random view that holds the point."""
        stretch, corner, size = math.exp(rng.normal(0, 0.05)), [], []
        scales = [scale * stretch, scale / stretch]
        for whole, side, factor, at in zip(
            picture.shape[1::-1], crop.shape[1::-1], scales, point.tolist(), strict=True
        ):
            if rng.random() < 0.08:  # a frame is padded on its right and lower sides
                side -= int(rng.random() * COARSEST_STRIDE)
            size.append(max(min(side, int(whole * factor)), 1))
            extent = size[-1] / factor
            corner.append(max(min(at - extent * (0.15 + 0.7 * rng.random()), whole - extent), 0))
        if rng.random() < 0.5:
            corner[0], scales[0] = corner[0] + size[0] / scales[0], -scales[0]
        return cls(np.array(corner), np.array(scales), (size[0], size[1]))

    def boxes(self, xywh: np.ndarray) -> np.ndarray:
        """Boxes of the picture, in the crop's pixels."""
        size = xywh[:, 2:] * np.abs(self.scale)
        return np.hstack([(xywh[:, :2] + xywh[:, 2:] / 2 - self.corner) * self.scale - size / 2, size])

    def of(self, picture: np.ndarray, shift: tuple[float, float] = (0, 0)) -> np.ndarray:
        """The crop of that picture."""
        scale, corner = self.scale, self.corner
        if scale[1] < 0.5:  # interpolation alone would alias
            whole = np.array(picture.shape[1::-1])
            picture = resized(picture, tuple(np.maximum(whole >> int(-np.log2(scale[1])), 1).tolist()))
            shrunk = picture.shape[1::-1] / whole
            scale, corner = scale / shrunk, corner * shrunk
        x, y = (0.5 - corner) * scale - 0.5 + shift
        matrix = np.array([[scale[0], 0, x], [0, scale[1], y]])
        return cv2.warpAffine(picture, matrix, self.size, borderMode=cv2.BORDER_REPLICATE)

    def cells(self, negatives: np.ndarray, crop: np.ndarray) -> np.ndarray:
        """The crop's own weights as background. Its padding is background too."""
        picked = []
        for axis in (1, 0):
            centres = np.arange(CELL / 2, self.size[axis], CELL) / self.scale[axis] + self.corner[axis]
            picked.append(np.minimum((centres / CELL).astype(int), negatives.shape[1 - axis] - 1))
        cells = np.ones((len(crop) // CELL, crop.shape[1] // CELL, negatives.shape[2]), np.uint8)
        cells[: len(picked[0]), : len(picked[1])] = negatives[picked[0]][:, picked[1]]
        return cells


class Paste(NamedTuple):
    """A cut-out's place in a crop."""

    cutout: Cutout
    x: float  # the middle of its box's lower edge
    foot: float
    scale: float


def make_crop(
    rng: np.random.Generator,
    example: Example,
    view: View,
    pastes: Sequence[Paste],
    varied: Augmentation,
    out: np.ndarray,
    with_rows: bool,
) -> Targets:
    """Fills `out` with the network's input. `with_rows` tells it where in the frame the crop lies."""
    picture, background = view.of(example.picture), None
    if example.background is not None and rng.random() >= varied.no_background:
        x, y = rng.normal(0, 0.6, 2) * (rng.random() < 0.25)  # registration is never exact
        background = view.of(example.background, (x, y))
        if rng.random() < varied.clutter:
            _add_clutter(rng, background)
    objects = np.column_stack([view.boxes(example.objects.xywh), example.objects.class_id])
    objects = objects[_share_in_view(objects, view.size) > 0]
    objects, uncovered = _paste_all(rng, picture, background, objects, pastes, varied)
    is_clear = (_share_in_view(objects, view.size) >= _LEAST_IN_VIEW) & (uncovered >= _LEAST_UNCOVERED)
    sides = np.maximum(objects[:, 2], objects[:, 3])
    is_clear &= (sides >= _LEAST_SIDE) & (sides <= _MOST_SIDE)
    negatives = view.cells(example.negatives, out)
    if not is_clear.all():
        # The parts of a large object are no objects, so only its very middle is excused.
        paint(negatives, objects[~is_clear, :4], 0, np.where(sides[~is_clear, None] > _LARGE_SIDE, 0.25, 0.8))
    if view.size != out.shape[1::-1]:
        out.fill(INPUT_ZERO)
    misplaced = view.boxes(example.misplaced.xywh) if len(example.misplaced) else None
    half = len(example.picture) / 2
    rows = (view.corner[1] / half - 1, 1 / (view.scale[1] * half)) if with_rows else (0.0, 0.0)
    encode(*relit(rng, picture, background, varied.colour), rows, out)
    return Targets(objects[is_clear].astype(np.float32), negatives, view.size, misplaced)


@njit(nogil=True, cache=True)
def _share_in_view(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shares = np.ones(len(boxes))
    for row in range(len(boxes)):
        for axis in range(2):
            start, extent = boxes[row, axis], boxes[row, 2 + axis]
            shares[row] *= max(min(start + extent, size[axis]) - max(start, 0), 0) / max(extent, 1e-6)
    return shares


def _add_clutter(rng: np.random.Generator, background: np.ndarray) -> None:
    """Swaying leaves, or a thing that has been moved. Only the background changes, so no object is hidden."""
    rows, columns = background.shape[:2]
    for _ in range(rng.integers(1, 4)):
        sways = rng.random() < 0.5
        shift = rng.integers(-3, 4, 2) if sways else rng.integers(0, (rows, columns))
        mask = np.zeros((rows, columns), np.uint8)
        radii = np.exp(rng.uniform(2.5, 4.2, 2) if sways else rng.uniform(1.0, 3.3, 2)).astype(int).tolist()
        cv2.ellipse(
            mask, rng.integers(0, (columns, rows)).tolist(), radii, rng.uniform(0, 180), 0, 360, 1, -1
        )
        cv2.copyTo(np.roll(background, shift, (0, 1)), mask, background)


def _paste_all(
    rng: np.random.Generator,
    picture: np.ndarray,
    background: np.ndarray | None,
    objects: np.ndarray,
    pastes: Sequence[Paste],
    varied: Augmentation,
) -> tuple[np.ndarray, np.ndarray]:
    """The objects with those that were pasted, and the share of each that is left uncovered."""
    if not pastes:
        return objects, np.ones(len(objects))
    before, owner = picture.copy(), np.zeros(picture.shape[:2], np.uint8)
    shadow = (rng.uniform(0.15, 0.6), rng.normal(0, 0.7), rng.normal(0, 0.25))
    has_shadows, added, areas = rng.random() < varied.shadows, [], []
    for paste in sorted(pastes, key=lambda each: each.foot):
        pixels, (left, top), box = _placed(rng, paste, varied.colour)
        if _hides_a_nearer_object(box, objects):
            continue
        kind = rng.random() if background is not None else 1.0
        if background is not None and kind < varied.ghost + varied.absorbed:
            _blend(pixels, left, top, background, np.empty_like(owner), 0)
            if kind < varied.ghost:
                continue
        elif has_shadows:
            _cast_shadow(pixels, left, top, paste.foot, *shadow, picture, owner)
        added.append((*box, paste.cutout.class_id))
        areas.append(_blend(pixels, left, top, picture, owner, len(added)))
    if added and rng.random() < varied.occluder:
        x, y, width, height, _ = added[rng.integers(len(added))]
        hidden: tuple[slice, slice]
        if rng.random() < 0.5:
            start = x + width * rng.random()
            hidden = np.s_[:, max(int(start), 0) : max(int(start + width * rng.uniform(0.1, 0.4)), 0)]
        else:
            start = y + height * rng.uniform(0.45, 0.8)
            hidden = np.s_[max(int(start), 0) : max(int(start + height * rng.uniform(0.2, 0.6)), 0), :]
        picture[hidden], owner[hidden] = before[hidden], 0
    shown = _owned(owner, len(added)) / np.maximum(areas, 1)
    return np.vstack([objects, np.reshape(added, (-1, 5))]), np.concatenate(
        [_uncovered(objects, owner), shown]
    )


def _placed(
    rng: np.random.Generator, paste: Paste, colour: float
) -> tuple[np.ndarray, tuple[int, int], tuple[float, float, float, float]]:
    """The cut-out's pixels as they are pasted, their top left corner, and its box."""
    source = paste.cutout.pixels
    rows, columns = source.shape[:2]
    size = max(round(columns * paste.scale * rng.uniform(0.88, 1.14)), 2), max(round(rows * paste.scale), 2)
    pixels = resized(source, size)
    x, y, width, height = (paste.cutout.xywh * ((size[0] / columns, size[1] / rows) * 2)).tolist()
    if rng.random() < 0.5:
        pixels, x = cv2.flip(pixels, 1), size[0] - x - width
    left, top = round(paste.x - x - width / 2), round(paste.foot - y - height)
    return (
        cv2.transform(pixels, colour_change(rng, colour, channels=4)),
        (left, top),
        (left + x, top + y, width, height),
    )


@njit(nogil=True, cache=True)
def _hides_a_nearer_object(box: tuple[float, float, float, float], objects: np.ndarray) -> bool:
    left, top, width, height = box
    for x, y, wide, tall, _ in objects:
        across, down = min(left + width, x + wide) - max(left, x), min(top + height, y + tall) - max(top, y)
        if min(across, down) > 0 and y + tall > top + height and across * down > 0.15 * wide * tall:
            return True
    return False


@njit(nogil=True, cache=True)
def _blend(pixels: np.ndarray, left: int, top: int, picture: np.ndarray, owner: np.ndarray, mark: int) -> int:
    """Pastes by opacity, marks the pixels that it takes over, and counts them."""
    taken = 0
    for y in range(max(-top, 0), min(len(pixels), len(picture) - top)):
        for x in range(max(-left, 0), min(pixels.shape[1], picture.shape[1] - left)):
            opacity = np.int64(pixels[y, x, 3])
            if not opacity:
                continue
            for channel in range(3):
                under = np.int64(picture[top + y, left + x, channel])
                picture[top + y, left + x, channel] = (
                    under * (255 - opacity) + pixels[y, x, channel] * opacity + 127
                ) // 255
            if opacity > 127:
                owner[top + y, left + x] = mark
                taken += 1
    return taken


@njit(nogil=True, cache=True)
def _cast_shadow(
    pixels: np.ndarray,
    left: int,
    top: int,
    foot: float,
    depth: float,
    lean: float,
    reach: float,
    picture: np.ndarray,
    owner: np.ndarray,
) -> None:
    """Darkens the ground by the object's outline, laid flat from its foot."""
    reach = np.copysign(max(abs(reach), 0.12), reach)
    end = foot + reach * (foot - top)
    for row in range(max(int(min(foot, end)), 0), min(int(max(foot, end)) + 1, len(picture))):
        up = (row - foot) / reach
        y, start = int(foot - up) - top, left + int(lean * up)
        if 0 <= y < len(pixels):
            for x in range(max(-start, 0), min(pixels.shape[1], picture.shape[1] - start)):
                if pixels[y, x, 3] and not owner[row, start + x]:
                    for channel in range(3):
                        picture[row, start + x, channel] *= 1 - depth * pixels[y, x, 3] / 255


@njit(nogil=True, cache=True)
def _owned(owner: np.ndarray, count: int) -> np.ndarray:
    pixels = np.zeros(count)
    for mark in owner.ravel():
        if mark:
            pixels[mark - 1] += 1
    return pixels


@njit(nogil=True, cache=True)
def _uncovered(objects: np.ndarray, owner: np.ndarray) -> np.ndarray:
    shares = np.ones(len(objects))
    for index in range(len(objects)):
        left, top, width, height = objects[index, :4]
        rows = owner[max(int(top), 0) : max(int(top + height), 0)]
        middle = rows[:, max(int(left + 0.15 * width), 0) : max(int(left + 0.85 * width), 0)]
        shares[index] -= np.count_nonzero(middle) / max(middle.size, 1)
    return shares
