"""From many overlapping windows to one box for each object."""

import numpy as np
from numba import njit

from workbench.core.boxes import with_aspect
from workbench.core.suppress import leaders

SAME_OBJECT = 0.55  # IoU, at the window's shape, over which only the better box stays
_LONE_COST = 3.0  # logits by which a runner-up may trail, and does if there is none
_SQUEEZED_FROM = 6.0  # logit
_INSIDE = 0.65  # share inside a better box from which a box may be only a part of that object
_INSIDE_COST = 5.0  # logits for each unit of share beyond that


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function, safe from overflow."""
    return 1 / (1 + np.exp(-np.clip(logits, -40, 40)))


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Scores for these logits. The highest are compressed, so that `float32` keeps them in order."""
    squeezed = _SQUEEZED_FROM + np.log1p(np.maximum(logits - _SQUEEZED_FROM, 0))
    return sigmoid(np.where(logits > _SQUEEZED_FROM, squeezed, logits))


def logit(scores: np.ndarray) -> np.ndarray:
    """The log odds of probabilities, kept finite."""
    scores = np.clip(scores.astype(np.float64), 1e-6, 1 - 1e-6)
    return np.log(scores / (1 - scores))


def merge(xywh: np.ndarray, logits: np.ndarray, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and their logits, best first.

    A box is the weighted mean of its windows, and scores the mean of the best two: an object
    survives a small shift of the window, and a fluke does not.
    """
    order = np.argsort(-logits, kind="stable")
    xywh, logits = xywh[order], logits[order].astype(np.float64)
    boxes, logits = _pool(xywh, logits, leaders(with_aspect(xywh, aspect), SAME_OBJECT), aspect)
    order = np.argsort(-logits, kind="stable")
    return boxes[order], logits[order]


@njit(nogil=True, cache=True, error_model="numpy")
def _pool(
    xywh: np.ndarray, logits: np.ndarray, owner: np.ndarray, aspect: float
) -> tuple[np.ndarray, np.ndarray]:
    sums, runner_up = np.zeros((len(xywh), 5)), np.empty(len(xywh))
    for row in range(len(xywh)):
        leader = owner[row]
        runner_up[leader] = logits[row] - _LONE_COST if leader == row else max(runner_up[leader], logits[row])
        weight = np.exp(0.5 * (logits[row] - logits[leader]))
        for side in range(4):
            sums[leader, side] += weight * xywh[row, side]
        sums[leader, 4] += weight
    boxes, pooled, probability = (
        np.empty((len(xywh), 4), np.float32),
        np.empty(len(xywh)),
        np.empty(len(xywh)),
    )
    count = 0
    for row in range(len(xywh)):
        if owner[row] != row:
            continue
        for side in range(4):
            boxes[count, side] = sums[row, side] / sums[row, 4]
        middle, top, height = boxes[count, 0] + boxes[count, 2] / 2, boxes[count, 1], boxes[count, 3]
        cost = 0.0
        for better in range(count):
            other = boxes[better, 3]
            least = min(height, other)
            across = aspect * (height + other) / 2 - abs(middle - boxes[better, 0] - boxes[better, 2] / 2)
            down = min(top + height, boxes[better, 1] + other) - max(top, boxes[better, 1])
            if across > 0 and down > 0:
                inside = min(across / (aspect * least), 1.0) * down / least
                cost = max(cost, _INSIDE_COST * (inside - _INSIDE) * probability[better])
        pooled[count] = (logits[row] + runner_up[row]) / 2 - cost
        probability[count] = 1 / (1 + np.exp(-pooled[count]))
        count += 1
    return boxes[:count], pooled[:count]
