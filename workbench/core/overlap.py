"""How much boxes overlap. Arrays are (n, 4): left, top, width, height."""

import numpy as np


def area(xywh: np.ndarray) -> np.ndarray:
    """Of each box, in float64."""
    return xywh[..., 2].astype(np.float64) * xywh[..., 3]


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of every pair, (n, m) float64."""
    return paired_iou(first[:, None], second[None])


def paired_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The same for each row of one with that row of the other."""
    shared = _shared_area(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-12)


def covered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of each `first` box that lies inside each `second` box."""
    return _shared_area(first[:, None], second[None]) / np.maximum(area(first)[:, None], 1e-12)


def _shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first.astype(np.float64), second.astype(np.float64)
    width = np.minimum(a[..., 0] + a[..., 2], b[..., 0] + b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 1] + a[..., 3], b[..., 1] + b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)
