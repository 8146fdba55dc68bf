"""A soft cascade of shallow trees. Each puts a window in one cell and adds that cell's value."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from workbench.detectors.checks import checked

NEVER = np.float32(-1e6)  # a rejection threshold that rejects nothing
REJECTED = -np.inf
STAGE = 16  # trees between rejection checks


@dataclass(frozen=True, eq=False)
class Trees:
    """Boosted trees of one depth, with a rejection threshold after each. A cell is a leaf."""

    # (trees, cells - 1, 3) int16. Node n holds (a, b, cut): a window goes on to node 2n + 2 if
    # feature a less feature b is over the cut, and otherwise to node 2n + 1.
    tests: np.ndarray
    table: np.ndarray  # (trees, cells) float32
    rejection: np.ndarray  # (trees,) float32: a window whose sum so far is under this is dropped

    def __len__(self) -> int:
        return len(self.table)

    def cells(self, features: np.ndarray) -> np.ndarray:
        """The cell of each window in each tree, (windows, trees) uint8."""
        return _cells(flat(features), self.tests)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Each window's sum, or REJECTED. Checks come after every STAGE trees, and after the last."""
        total = np.zeros(len(features), np.float32)
        _add_scores(flat(features), self.tests, self.table, self.rejection, total)
        return total

    def running_sums(self, cells: np.ndarray) -> np.ndarray:
        """Each window's sum after each tree, (windows, trees)."""
        return np.cumsum(self.table[np.arange(len(self)), cells], axis=1)

    def keeping(self, sums: np.ndarray, loss: float = 0.0, margin: float = 0.0) -> Trees:
        """With the tightest rejection that drops about `loss` of the windows with these running sums."""
        if not len(sums):
            return replace(self, rejection=np.full(len(self), NEVER))
        return replace(self, rejection=(np.quantile(sums, loss / 4, axis=0) - margin).astype(np.float32))

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        """Its tensors in a `.detector` file."""
        return {f"{name}.{field}": array for field, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str, feature_count: int) -> Trees:
        """The stored one, checked."""
        table = checked(arrays, f"{name}.table", np.float32, (None, None))
        count, cells = table.shape
        if not count or cells not in (2, 4, 8, 16):
            raise ValueError(f"{name} has no trees, or trees of an impossible size")
        tests = checked(arrays, f"{name}.tests", np.int16, (count, cells - 1, 3))
        if tests[..., :2].min() < 0 or tests[..., :2].max() >= feature_count:
            raise ValueError(f"{name} tests a feature that does not exist")
        return cls(tests, table, checked(arrays, f"{name}.rejection", np.float32, (count,)))


def flat(features: np.ndarray) -> np.ndarray:
    """The features with one contiguous row for each window."""
    return np.ascontiguousarray(features).reshape(len(features), math.prod(features.shape[1:]))


@njit(nogil=True, cache=True)
def _descend(window: np.ndarray, tests: np.ndarray, first: int, count: int, nodes: np.ndarray) -> None:
    """Takes several trees down a level at a time, so that their loads overlap."""
    for slot in range(STAGE):
        nodes[slot] = 0
    reached = 0
    while reached < tests.shape[1]:
        for slot in range(count):
            tree, node = np.uint64(first + slot), nodes[slot]
            a, b = np.uint16(tests[tree, node, 0]), np.uint16(tests[tree, node, 1])
            nodes[slot] = 2 * node + 1 + (np.int32(window[a]) - np.int32(window[b]) > tests[tree, node, 2])
        reached = 2 * reached + 1


@njit(nogil=True, cache=True)
def _cells(features: np.ndarray, tests: np.ndarray) -> np.ndarray:
    cells = np.empty((len(features), len(tests)), np.uint8)
    nodes = np.empty(STAGE, np.uint32)
    for row in range(len(features)):
        for first in range(0, len(tests), STAGE):
            count = min(STAGE, len(tests) - first)
            _descend(features[row], tests, first, count, nodes)
            for slot in range(count):
                cells[row, first + slot] = nodes[slot] - tests.shape[1]
    return cells


@njit(nogil=True, cache=True)
def _add_scores(
    features: np.ndarray, tests: np.ndarray, table: np.ndarray, rejection: np.ndarray, total: np.ndarray
) -> None:
    nodes = np.empty(STAGE, np.uint32)
    # Trees outermost: a stage's tests stay in cache while the windows pass through it.
    for first in range(0, len(tests), STAGE):
        count = min(STAGE, len(tests) - first)
        for row in range(len(features)):
            score = total[row]
            if score == REJECTED:
                continue
            _descend(features[row], tests, first, count, nodes)
            for slot in range(count):
                score += table[np.uint64(first + slot), np.uint64(nodes[slot] - tests.shape[1])]
            total[row] = score if score >= rejection[first + count - 1] else REJECTED
