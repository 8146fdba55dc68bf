"""Change detection: where a picture differs from a reference, once a change of light is allowed for.

A picture is (rows, columns, 3) BGR uint8. A reference has a fourth plane: how much each point usually
varies. Stored `scene` detectors depend on these kernels' exact results.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

_LIGHT_SAMPLES = 1500


def changed_from(picture: np.ndarray, others: Sequence[np.ndarray], limit: float) -> np.ndarray:
    """(others, rows, columns) bool: where the picture differs from each other by over `limit` grey levels."""
    picture, masks = np.ascontiguousarray(picture), np.empty((len(others), *picture.shape[:2]), bool)
    for mask, other in zip(masks, others, strict=True):
        reference = np.dstack([other, np.zeros(other.shape[:2], np.uint8)])
        mask[:] = changed(picture, reference, fit_light(picture, reference), np.float32(0), np.float32(limit))
    return masks


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc"})
def fit_light(picture: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(3, 2) float32: for each colour, the gain and offset that take the reference to the picture.

    It is least squares that gives ever less weight to points far from the line, so objects do not sway it.
    """
    rows, columns, _ = picture.shape
    step = max(1, rows * columns // _LIGHT_SAMPLES) | 1
    count = (rows * columns + step - 1) // step
    was, now = np.empty(count, np.float32), np.empty(count, np.float32)
    light = np.empty((3, 2), np.float32)
    flat, flat_reference = picture.reshape(-1, 3), reference.reshape(-1, 4)
    for plane in range(3):
        for point in range(count):
            was[point], now[point] = flat_reference[point * step, plane], flat[point * step, plane]
        gain, offset, tolerance = np.float32(1), np.float32(0), np.float32(96 * 96)
        for _ in range(6):
            total = x = y = xx = xy = np.float32(0)
            for point in range(count):
                error = now[point] - gain * was[point] - offset
                weight = tolerance / (tolerance + error * error)
                weight *= weight
                total += weight
                x += weight * was[point]
                y += weight * now[point]
                xx += weight * was[point] * was[point]
                xy += weight * was[point] * now[point]
            # The added spread holds the gain near 1 where the scene is all one shade.
            gain = np.float32((xy - x * y / total + 10 * total) / (xx - x * x / total + 10 * total))
            offset = (y - gain * x) / total
            tolerance *= np.float32(0.3)
        light[plane, 0], light[plane, 1] = gain, offset
    return light


@njit(nogil=True, cache=True)
def changed(
    picture: np.ndarray,
    reference: np.ndarray,
    light: np.ndarray,
    noise_weight: np.float32,
    least: np.float32,
) -> np.ndarray:
    """(rows, columns) uint8: 1 where a colour differs from the relit reference by more than its limit.

    The limit is `least` plus `noise_weight` times the reference's noise there, and less in dimmer light.
    """
    out = np.empty(picture.shape[:2], np.uint8)
    now, was, flags = picture.reshape(-1), reference.reshape(-1), out.reshape(-1)
    scale = min(light[1, 0], np.float32(1))
    for point in range(len(flags)):
        most = np.float32(0)
        for plane in range(3):
            expected = min(
                light[plane, 0] * np.float32(was[4 * point + plane]) + light[plane, 1], np.float32(255)
            )
            most = max(most, abs(np.float32(now[3 * point + plane]) - expected))
        flags[point] = most > scale * (np.float32(was[4 * point + 3]) * noise_weight + least)
    return out


@njit(nogil=True, cache=True)
def changed_rows(
    lines: np.ndarray, rows: np.ndarray, limits: np.ndarray, least_limit: np.uint8, spacing: int
) -> tuple[np.ndarray, int]:
    """The same test on a lattice in unchanged light, for a still picture in a fraction of the time.

    `lines` is the picture as (height, 3 × width), and `rows` every `spacing`-th such line of the reference.
    It gives the points at which a pair of pixels differs by more than `limits`, and their count.
    """
    flags, count = np.zeros(limits.shape, np.uint8), 0
    for row in range(len(rows)):
        now, was = lines[row * spacing], rows[row]
        # Most rows are ruled out whole by this loop, which vectorises.
        most = np.uint8(0)
        for byte in range(len(was)):
            most = max(most, np.uint8(max(now[byte], was[byte]) - min(now[byte], was[byte])))
        if most <= least_limit:
            continue
        for column in range(limits.shape[1]):
            differs = 0
            for plane in range(3):
                left = np.uint64(3 * spacing * column + plane)
                right = left + np.uint64(3)
                change = (
                    np.int32(now[left]) + np.int32(now[right]) - np.int32(was[left]) - np.int32(was[right])
                )
                differs |= int(abs(change) > 2 * np.int32(limits[row, column]))
            flags[row, column] = differs
            count += differs
    return flags, count
