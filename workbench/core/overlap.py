"""How much boxes overlap. Arrays are (n, 4): left, top, width, height."""

import numpy as np

from workbench.core.boxes import Boxes, group_rows


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Shared area of every pair, (n, m) float64."""
    a, b = first.astype(np.float64).T[:, :, None], second.astype(np.float64).T[:, None, :]
    width = np.minimum(a[0] + a[2], b[0] + b[2]) - np.maximum(a[0], b[0])
    height = np.minimum(a[1] + a[3], b[1] + b[3]) - np.maximum(a[1], b[1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def area(xywh: np.ndarray) -> np.ndarray:
    return xywh[:, 2].astype(np.float64) * xywh[:, 3]


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of every pair."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-12)


def covered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of each `first` box that lies inside each `second` box."""
    return intersection(first, second) / np.maximum(area(first)[:, None], 1e-12)


def nearest(boxes: Boxes, others: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """For each box: its best IoU with `others` on the same frame, and that row (-1 if none touches)."""
    best, row = np.zeros(len(boxes)), np.full(len(boxes), -1)
    other_rows = dict(group_rows(others.frame))
    for frame, here in group_rows(boxes.frame):
        if (there := other_rows.get(frame)) is not None:
            overlaps = iou(boxes.xywh[here], others.xywh[there])
            best[here] = overlaps.max(axis=1)
            row[here] = np.where(best[here] > 0, there[overlaps.argmax(axis=1)], -1)
    return best, row
