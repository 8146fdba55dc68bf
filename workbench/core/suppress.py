"""Greedy suppression of duplicate boxes."""

import numpy as np
from numba import njit


def suppress(xywh: np.ndarray, scores: np.ndarray, max_iou: float, max_covered: float = 1.0) -> np.ndarray:
    """Indices of the boxes that stay, best first.

    A box goes when its IoU with a better one that stays is over `max_iou`, or when more than
    `max_covered` of the smaller of the two lies inside the other.
    """
    order = np.argsort(-scores, kind="stable")
    owner = leaders(xywh[order], max_iou, max_covered)
    return order[owner == np.arange(len(order))]


def leaders(ranked: np.ndarray, max_iou: float, max_covered: float = 1.0) -> np.ndarray:
    """For boxes given best first, the row that suppresses each one: its own if it stays."""
    return _leaders(np.ascontiguousarray(ranked, np.float32), float(max_iou), float(max_covered))


@njit(nogil=True, cache=True)
def _leaders(ranked: np.ndarray, max_iou: float, max_covered: float) -> np.ndarray:
    owner = np.empty(len(ranked), np.int64)
    kept = np.empty(len(ranked), np.int64)
    count = 0
    for row in range(len(ranked)):
        x, y, w, h = ranked[row, 0], ranked[row, 1], ranked[row, 2], ranked[row, 3]
        owner[row] = row
        for slot in range(count):
            other = kept[slot]
            across = min(x + w, ranked[other, 0] + ranked[other, 2]) - max(x, ranked[other, 0])
            if across <= 0:
                continue
            shared = across * max(
                min(y + h, ranked[other, 1] + ranked[other, 3]) - max(y, ranked[other, 1]), 0
            )
            size = ranked[other, 2] * ranked[other, 3]
            if shared > max_iou * (w * h + size - shared) or shared > (max_covered + 1e-4) * min(w * h, size):
                owner[row] = other
                break
        if owner[row] == row:
            kept[count] = row
            count += 1
    return owner
