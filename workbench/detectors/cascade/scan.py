"""The dense scan: depth-2 trees over every window of one scale, in 16-bit integers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from workbench.detectors.cascade.trees import Trees
from workbench.detectors.cascade.window import Window

UNITS = 128  # integer steps per unit of score
_DEAD = np.int16(-24000)
_CEILING = np.int16(24000)
_MAX_VALUE = 8000  # with the two above, no sum can overflow
_CHUNK = 512
_SPARSE = 20  # once under one window in this many is alive, following each is cheaper


class ScanTrees(NamedTuple):
    """Trees of depth 2 in the integer form that the scan kernel reads."""

    places: np.ndarray  # (trees, 6, 3) int32: plane, row and column of each node's two features
    cuts: np.ndarray  # (trees, 3) int16
    table: np.ndarray  # (trees, 4) int16
    rejection: np.ndarray  # (trees,) int16

    @classmethod
    def of(cls, trees: Trees, window: Window) -> ScanTrees:
        """Those trees, with their features located in the window."""
        plane, cell = np.divmod(trees.tests[..., :2].reshape(-1, 6), window.rows * window.columns)
        return cls(
            np.stack([plane, *np.divmod(cell, window.columns)], axis=2).astype(np.int32),
            np.ascontiguousarray(trees.tests[..., 2]),
            np.rint(np.clip(trees.table * UNITS, -_MAX_VALUE, _MAX_VALUE)).astype(np.int16),
            np.clip(trees.rejection * UNITS, _DEAD + _MAX_VALUE + 1, _CEILING).astype(np.int16),
        )


def scan(planes: np.ndarray, trees: ScanTrees, window: Window, peaks: bool) -> tuple[np.ndarray, np.ndarray]:
    """The flat position of each surviving window's first cell, and its score.

    With `peaks`, only those that no neighbouring window beats.
    """
    return _scan(planes, *trees, window.rows, window.columns, peaks)


def windows_at(planes: np.ndarray, positions: np.ndarray, window: Window) -> np.ndarray:
    """The features of the windows at flat positions that `scan` could give."""
    return _windows_at(planes, positions, window.rows, window.columns)


@njit(nogil=True, cache=True)
def _scan(
    planes: np.ndarray,
    places: np.ndarray,
    cuts: np.ndarray,
    table: np.ndarray,
    rejection: np.ndarray,
    window_rows: int,
    window_columns: int,
    peaks: bool,
) -> tuple[np.ndarray, np.ndarray]:
    _, rows, columns = planes.shape
    values = planes.reshape(planes.size)
    offsets = np.empty((len(table), 6), np.uint64)
    for tree in range(len(table)):
        for slot in range(6):
            offsets[tree, slot] = (places[tree, slot, 0] * rows + places[tree, slot, 1]) * columns + places[
                tree, slot, 2
            ]
    total = max(0, (rows - window_rows + 1) * columns - window_columns + 1)
    scores = np.zeros(total, np.int16)
    for first in range(columns - window_columns + 1, total, columns):
        for wrapped in range(first, min(total, first + window_columns - 1)):
            scores[wrapped] = _DEAD
    alive = np.empty(total + 1, np.uint32)
    kept = 0
    for start in range(0, total, _CHUNK):
        chunk = scores[start : start + _CHUNK]
        tree, count = 0, len(chunk)
        while tree < len(table) and count * _SPARSE > len(chunk):
            base = np.uint64(start)
            a0, b0, a1 = base + offsets[tree, 0], base + offsets[tree, 1], base + offsets[tree, 2]
            b1, a2, b2 = base + offsets[tree, 3], base + offsets[tree, 4], base + offsets[tree, 5]
            cut0, cut1, cut2, floor = cuts[tree, 0], cuts[tree, 1], cuts[tree, 2], rejection[tree]
            leaf0, leaf1, leaf2, leaf3 = table[tree, 0], table[tree, 1], table[tree, 2], table[tree, 3]
            # All three nodes are tested and the leaf is selected, so there is no branch to vectorise round.
            for index in range(len(chunk)):
                at = np.uint64(index)
                left = leaf1 if np.int16(values[a1 + at] - values[b1 + at]) > cut1 else leaf0
                right = leaf3 if np.int16(values[a2 + at] - values[b2 + at]) > cut2 else leaf2
                score = np.int16(
                    chunk[index] + (right if np.int16(values[a0 + at] - values[b0 + at]) > cut0 else left)
                )
                chunk[index] = min(score, _CEILING) if score >= floor else _DEAD
            tree += 1
            if tree % 4 == 0:
                living = np.int16(0)
                for index in range(len(chunk)):
                    living = np.int16(living + np.int16(chunk[index] != _DEAD))
                count = int(living)
        end = kept
        if count:
            for index in range(len(chunk)):
                alive[np.uint64(end)] = start + index
                end += chunk[index] != _DEAD
        while tree < len(table) and end > kept:
            count, end = end, kept
            for slot in range(kept, count):
                at = np.uint64(alive[np.uint64(slot)])
                root = np.int16(values[offsets[tree, 0] + at] - values[offsets[tree, 1] + at]) > cuts[tree, 0]
                node = np.uint64(1 + root)
                twice = node + node
                difference = (
                    values[offsets[tree, twice] + at] - values[offsets[tree, twice + np.uint64(1)] + at]
                )
                score = (
                    scores[at] + table[tree, np.uint64(2 * root + (np.int16(difference) > cuts[tree, node]))]
                )
                lives = score >= rejection[tree]
                scores[at] = min(score, _CEILING) if lives else _DEAD
                alive[np.uint64(end)] = at
                end += lives
            tree += 1
        kept = end
    positions, found = np.empty(kept, np.int64), np.empty(kept, np.float32)
    count = 0
    for slot in range(kept):
        position = np.int64(alive[slot])
        beaten = False
        for neighbour in range(9 if peaks else 0):
            other = position + (neighbour // 3 - 1) * columns + neighbour % 3 - 1
            beaten |= 0 <= other < total and scores[other] > scores[position]
        if not beaten:
            positions[count], found[count] = position, scores[position] / UNITS
            count += 1
    return positions[:count], found[:count]


@njit(nogil=True, cache=True)
def _windows_at(
    planes: np.ndarray, positions: np.ndarray, window_rows: int, window_columns: int
) -> np.ndarray:
    count, rows, columns = planes.shape
    values = planes.reshape(planes.size)
    offsets = np.empty(count * window_rows * window_columns, np.uint32)
    feature = 0
    for plane in range(count if len(positions) else 0):
        for row in range(window_rows):
            for column in range(window_columns):
                offsets[np.uint64(feature + column)] = (plane * rows + row) * columns + column
            feature += window_columns
    out = np.empty((len(positions), len(offsets)), np.uint8)
    for index in range(len(positions)):
        start = np.uint64(positions[index])
        for feature in range(len(offsets)):
            out[index, feature] = values[start + offsets[feature]]
    return out
