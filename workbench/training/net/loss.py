"""What the head should say about a crop, and the gradient of how far it is from that.

Cells near an object's centre learn its box by a Huber loss, and learn as their score the overlap of the box
that they predict (the quality focal loss of Li et al., NeurIPS 2020). Other cells learn a score of zero.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from workbench.core.overlap import iou
from workbench.detectors.net.architecture import BOX_FIELDS, BOX_UNIT, CELL
from workbench.training.net.examples import HARD_WEIGHT

_CENTRE_X, _CENTRE_Y = 0.22, 0.16  # radii of the positive cells, in box sizes
_LEAST_RADIUS = 0.72 * CELL  # which holds a cell wherever the centre falls
_RING = 1.8  # radii within which a cell still learns the box
_DUPLICATE = 0.65  # overlap from which a ring cell's box would be suppressed, so its score does not matter
_HUBER = 0.1
_FULL_CELLS = 4.0  # an object with more positive cells than this gains weight only by the square root


class Targets(NamedTuple):
    """What is known of one crop."""

    objects: np.ndarray  # (n, 5) float32: left, top, width, height, class
    negatives: np.ndarray  # (rows, columns, classes) uint8: each cell's weight as background; 0 is unknown
    size: tuple[int, int]  # width and height of the part that shows the picture
    misplaced: np.ndarray | None = None  # (m, 4): boxes that no cell should predict


def loss_gradient(head: np.ndarray, targets: Targets, out: np.ndarray) -> float:
    """Writes the gradient by `head` into `out`, and returns the loss."""
    out[:], (width, height) = 0, targets.size
    if targets.misplaced is not None:
        targets.negatives[_predicts_any(head, targets.misplaced)] = HARD_WEIGHT
    return _gradient(head, targets.objects, targets.negatives, width, height, CELL, BOX_UNIT, BOX_FIELDS, out)


def _predicts_any(head: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """Whether each cell's box is one of those."""
    rows, columns = 2 * head.shape[0], 2 * head.shape[1]
    fields = head[..., : 4 * BOX_FIELDS].reshape(*head.shape[:2], BOX_FIELDS, 2, 2)
    fields = fields.transpose(0, 3, 1, 4, 2).reshape(-1, BOX_FIELDS)
    sizes = BOX_UNIT * np.exp(np.minimum(fields[:, 2:], 4))
    centres = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) * CELL
    boxes = np.hstack([centres + (fields[:, :2] - 0.5) * sizes, sizes])
    return (iou(boxes, xywh).max(axis=1) > _DUPLICATE).reshape(rows, columns)


@njit(nogil=True, cache=True)
def _assign(
    objects: np.ndarray, rows: int, columns: int, width: int, height: int, cell: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's nearest object or -1, and the distance in radii from the centre of its part in view."""
    owner, distance = np.full((rows, columns), -1), np.full((rows, columns), _RING)
    for index in range(len(objects)):
        left, top = max(objects[index, 0], 0), max(objects[index, 1], 0)
        right = min(objects[index, 0] + objects[index, 2], width)
        bottom = min(objects[index, 1] + objects[index, 3], height)
        x, y = (left + right) / 2, (top + bottom) / 2
        across = max(_CENTRE_X * (right - left), _LEAST_RADIUS)
        down = max(_CENTRE_Y * (bottom - top), _LEAST_RADIUS)
        for row in range(
            max(int((y - _RING * down) / cell), 0), min(int((y + _RING * down) / cell) + 1, rows)
        ):
            first = max(int((x - _RING * across) / cell), 0)
            for column in range(first, min(int((x + _RING * across) / cell) + 1, columns)):
                away = np.hypot(((column + 0.5) * cell - x) / across, ((row + 0.5) * cell - y) / down)
                if away < distance[row, column]:
                    owner[row, column], distance[row, column] = index, away
    return owner, distance


@njit(nogil=True, cache=True, fastmath=True)
def _gradient(
    head: np.ndarray,
    objects: np.ndarray,
    negatives: np.ndarray,
    width: int,
    height: int,
    cell: float,
    unit: float,
    box_fields: int,
    out: np.ndarray,
) -> float:
    rows, columns, class_count = negatives.shape
    owner, distance = _assign(objects, rows, columns, width, height, cell)
    cells = np.zeros(len(objects))
    for row in range(rows):
        for column in range(columns):
            if distance[row, column] <= 1:
                cells[owner[row, column]] += 1
    loss, wanted = 0.0, np.empty(4)
    for row in range(rows):
        for column in range(columns):
            down, across, part = row // 2, column // 2, 2 * (row % 2) + column % 2
            index, is_centre = owner[row, column], distance[row, column] <= 1
            own_class, overlap, share = -1, 0.0, 0.0
            if index >= 0:
                left, top, wide, tall = objects[index, :4]
                own_class, share = int(objects[index, 4]), np.sqrt(_FULL_CELLS / max(cells[index], 2.0))
                wanted[0] = (left + wide / 2 - (column + 0.5) * cell) / wide
                wanted[1] = (top + tall / 2 - (row + 0.5) * cell) / tall
                wanted[2], wanted[3] = np.log(wide / unit), np.log(tall / unit)
                shared, area = 1.0, 1.0  # in units of the object's own size
                for axis in range(2):
                    ratio = np.exp(min(head[down, across, 8 + 4 * axis + part] - wanted[2 + axis], 4.0))
                    off = abs(head[down, across, 4 * axis + part] * ratio - wanted[axis])
                    shared *= max(min((1 + ratio) / 2 - off, ratio, 1.0), 0.0)
                    area *= ratio
                overlap = shared / (1 + area - shared)
                weight = share * (0.5 if is_centre else 0.1)
                for field in range(4):
                    error = head[down, across, 4 * field + part] - wanted[field]
                    slope, stress = min(max(error / _HUBER, -1.0), 1.0), 2.0 if field < 2 else 1.0
                    out[down, across, 4 * field + part] = weight * stress * slope
                    loss += weight * stress * slope * (error - slope * _HUBER / 2)
            for class_id in range(class_count):
                target, weight = 0.0, float(negatives[row, column, class_id])
                if is_centre:  # an object is of no other class, even where that class is not labelled
                    target, weight = max(overlap, 0.2) if class_id == own_class else 0.0, 2 * share
                elif class_id == own_class and overlap > _DUPLICATE:
                    continue
                column_of_class = 4 * (box_fields + class_id) + part
                logit = min(head[down, across, column_of_class], 15.0)
                if weight == 0 or (logit < -6 and target == 0):
                    continue
                score = 1 / (1 + np.exp(-logit))
                entropy = np.log1p(np.exp(logit)) - target * logit
                miss = score - target
                loss += weight * miss * miss * entropy
                out[down, across, column_of_class] = (
                    weight * miss * (2 * score * (1 - score) * entropy + miss * miss)
                )
    return loss
