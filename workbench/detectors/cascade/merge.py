"""From many overlapping windows to one box for each object."""

import numpy as np

from workbench.core.boxes import with_aspect
from workbench.core.overlap import covered, iou
from workbench.core.suppress import leaders

SAME_OBJECT = 0.5  # IoU, at the window's shape, over which only the better box stays
CROWDING = 0.25  # IoU from which a box must be surer, as it may be a second look at its neighbour
CROWDING_COST = 12.0  # logits per unit of IoU beyond that
INSIDE = 0.6  # share inside a better box from which a box may be only a part of that object
INSIDE_COST = 6.0


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -40, 40)))


def merge(xywh: np.ndarray, logits: np.ndarray, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and their logits, best first. Each box is the weighted mean of those that it suppressed."""
    if not len(xywh):
        return xywh, logits
    order = np.argsort(-logits, kind="stable")
    xywh, logits = xywh[order], logits[order]
    owner = leaders(with_aspect(xywh, aspect), SAME_OBJECT)
    kept = np.flatnonzero(owner == np.arange(len(owner)))
    say = np.exp(0.5 * (logits - logits[owner]))
    sums = np.zeros((len(owner), 4))
    np.add.at(sums, owner, xywh * say[:, None])
    boxes = (sums[kept] / np.bincount(owner, say)[kept, None]).astype(np.float32)
    shaped, logits = with_aspect(boxes, aspect), logits[kept]
    inside = covered(shaped, shaped)
    cost = np.maximum(
        CROWDING_COST * (iou(shaped, shaped) - CROWDING),
        INSIDE_COST * (np.maximum(inside, inside.T) - INSIDE),
    )
    logits = logits - np.tril(cost * sigmoid(logits), -1).max(axis=1)
    order = np.argsort(-logits, kind="stable")
    return boxes[order], logits[order].astype(np.float32)
