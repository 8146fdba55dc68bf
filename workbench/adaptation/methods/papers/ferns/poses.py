"""Sorting crops into the poses that the user has named on a few examples."""

import numpy as np

_ORIENTATIONS = 6
_CELL_ROWS, _CELL_COLUMNS = 10, 8


def sort_into_poses(crops: np.ndarray, examples: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """For each crop, the pose of the example at the least Bhattacharyya distance, mirrored or not."""
    known = _root_histograms(np.concatenate([examples, examples[:, :, ::-1]]))
    return np.tile(poses, 2)[np.einsum("nd,md->nm", _root_histograms(crops), known).argmax(axis=1)]


def _root_histograms(crops: np.ndarray) -> np.ndarray:
    """Gradient by cell and orientation, as in the cascade's channels, summing to 1 before the root."""
    down, across = np.gradient(crops.astype(np.float32), axis=(1, 2))
    orientation = np.round(np.arctan2(down, across) * (_ORIENTATIONS / np.pi)).astype(int) % _ORIENTATIONS
    rows, columns = np.indices(crops.shape[1:])
    cell = rows // _CELL_ROWS * (columns.max() // _CELL_COLUMNS + 1) + columns // _CELL_COLUMNS
    length = (cell.max() + 1) * _ORIENTATIONS
    slots = np.arange(len(crops))[:, None, None] * length + cell * _ORIENTATIONS + orientation
    sums = np.bincount(slots.ravel(), np.hypot(down, across).ravel(), len(crops) * length).reshape(-1, length)
    return np.sqrt(sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-9))
