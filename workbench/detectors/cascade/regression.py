"""Box regression: a linear map from a window's features to where the object really is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit

from workbench.detectors.cascade.trees import flat
from workbench.detectors.checks import checked

_MAX_MOVE = np.array([0.3, 0.3, 1.0, 0.5], np.float32)


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear map from a window's features to the move (see `moves_between`) that fits it to its object."""

    weights: np.ndarray  # (4, leading features) float32
    bias: np.ndarray  # (4,) float32

    @classmethod
    def fit(cls, features: np.ndarray, boxes: np.ndarray, targets: np.ndarray, ridge: float) -> Regression:
        """Ridge regression. `ridge` is the variance, in feature levels, of the noise that it must bear."""
        features, moves = flat(features), moves_between(boxes, targets)
        mean, mean_move = features.mean(axis=0).astype(np.float32), moves.mean(axis=0)
        gram = np.diag(np.full(len(mean), ridge * len(features), np.float32))
        moment = np.zeros((len(mean), 4), np.float32)
        for start in range(0, len(features), 4096):
            block = features[start : start + 4096] - mean
            gram += block.T @ block
            moment += block.T @ (moves[start : start + 4096] - mean_move)
        weights = np.ascontiguousarray(np.linalg.solve(gram, moment).T)
        return cls(weights, (mean_move - weights @ mean).astype(np.float32))

    def apply(self, features: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """The boxes, each moved as its features say."""
        if not len(boxes):
            return boxes
        return moved(boxes, _products(flat(features), self.weights) + self.bias)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        """Its tensors in a `.detector` file."""
        return {f"{name}.weights": self.weights, f"{name}.bias": self.bias}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str, feature_count: int) -> Regression:
        """The stored one, checked."""
        weights = checked(arrays, f"{name}.weights", np.float32, (4, None))
        if weights.shape[1] > feature_count or np.abs(weights).max(initial=0) > 1e3:
            raise ValueError(f"{name} has impossible weights")
        return cls(weights, checked(arrays, f"{name}.bias", np.float32, (4,)))


def moves_between(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """From boxes to targets, (n, 4): the centre's shift in heights, then log changes of shape and height."""
    shift = (targets[:, :2] + targets[:, 2:] / 2 - boxes[:, :2] - boxes[:, 2:] / 2) / boxes[:, 3:]
    shape = np.log(targets[:, 2] * boxes[:, 3] / (targets[:, 3] * boxes[:, 2]))
    return np.column_stack([shift, shape, np.log(targets[:, 3] / boxes[:, 3])]).astype(np.float32)


def moved(boxes: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The boxes after those moves, each limited to a plausible size."""
    moves = np.minimum(np.maximum(moves, -_MAX_MOVE), _MAX_MOVE)
    size = boxes[:, 2:] * np.exp(moves[:, 3:])
    size[:, 0] *= np.exp(moves[:, 2])
    corner = boxes[:, :2] + (boxes[:, 2:] - size) / 2 + moves[:, :2] * boxes[:, 3:]
    return np.concatenate([corner, size], axis=1, dtype=np.float32)


# Not BLAS: its sums depend on the batch and the thread count, and boxes must not.
@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _products(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.empty((len(features), 4), np.float32)
    for row in range(len(features)):
        x = y = shape = size = np.float32(0)
        for column in range(weights.shape[1]):
            value = np.float32(features[row, column])
            x += weights[0, column] * value
            y += weights[1, column] * value
            shape += weights[2, column] * value
            size += weights[3, column] * value
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = x, y, shape, size
    return out
