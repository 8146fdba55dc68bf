"""Random changes of colour, light and noise, for training crops."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
from numba import njit

_NOISE_LEVELS = 1.0, 2.0, 3.5, 7.0  # standard deviations
_NOISE_SIDE = 512


def colour_change(rng: np.random.Generator, strength: float, channels: int = 3) -> np.ndarray:
    """A map for `cv2.transform` of gain, tint, saturation and offset. It leaves a fourth channel alone."""
    return _colour_change(rng.standard_normal(6) * strength, rng.random(3), strength, channels)


@njit(nogil=True, cache=True)
def _colour_change(draws: np.ndarray, chances: np.ndarray, strength: float, channels: int) -> np.ndarray:
    saturation = 0.0 if chances[0] < 0.1 * strength else max(1 + 0.3 * draws[0], 0.0)
    turn = int(6 * chances[2]) if chances[1] < 0.2 * strength else 0  # one of the six orders of the channels
    change = np.eye(channels, channels + 1, 0, np.float32)
    for row in range(3):
        gain, source = np.exp(0.28 * draws[1] + 0.05 * draws[2 + row]), (row * (1 + turn // 3) + turn) % 3
        for column in range(3):
            change[row, column] = gain * ((1 - saturation) / 3 + saturation * (column == source))
        change[row, channels] = 12 * (draws[5] - draws[1])
    return change


def relit(
    rng: np.random.Generator, picture: np.ndarray, background: np.ndarray | None, strength: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """Both in another light, and the picture alone under patchy light and noise."""
    change, chances = colour_change(rng, strength), rng.random(3)
    rows, columns = picture.shape[:2]
    if chances[0] < 0.4 * strength:
        patches = rng.standard_normal((rng.integers(2, 7), rng.integers(2, 7)), np.float32)
        sharp = np.float32(np.exp(rng.uniform(-0.5, 2.5))) * patches
        field = cv2.resize(sharp, (columns, rows), interpolation=cv2.INTER_CUBIC)
        picture = _shaded(picture, field, rng.uniform(0.03, 0.35))
    picture = cv2.transform(picture, change)
    background = None if background is None else cv2.transform(background, change)
    if chances[1] < 0.15 * strength:
        blur = rng.uniform(0.5, 1.0)
        picture = cv2.GaussianBlur(picture, (3, 3), blur)
        background = None if background is None else cv2.GaussianBlur(background, (3, 3), blur)
    if chances[2] < 0.4 + 0.4 * strength:
        top, left = rng.integers(0, _NOISE_SIDE - max(rows, columns), 2)
        noise = _noise()[rng.integers(len(_NOISE_LEVELS))][top : top + rows, left : left + columns]
        picture = cv2.addWeighted(picture, 1, noise, 1, -128)
    return picture, background


@njit(nogil=True, cache=True)
def _shaded(picture: np.ndarray, field: np.ndarray, depth: float) -> np.ndarray:
    out, given, gains = np.empty_like(picture), picture.ravel(), field.ravel()
    flat = out.ravel()
    for pixel in range(len(gains)):
        gain = np.float32(1) + np.float32(depth) * min(max(gains[pixel], np.float32(-1)), np.float32(1))
        for channel in range(3):
            flat[3 * pixel + channel] = np.uint8(
                min(gain * np.float32(given[3 * pixel + channel]), np.float32(255))
            )
    return out


@cache
def _noise() -> list[np.ndarray]:
    """About 128. It is mostly the same in all channels, as a codec leaves it."""
    draws = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE, 4), np.float32)
    unit = 0.9 * draws[..., :1] + 0.45 * draws[..., 1:]
    return [np.rint(128 + level * unit).astype(np.uint8) for level in _NOISE_LEVELS]
