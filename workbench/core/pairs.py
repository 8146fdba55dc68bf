"""Pairs of boxes that overlap on the same frame, found without a loop over the frames."""

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.overlap import area

_PAIRS_AT_ONCE = 1 << 19  # bounds the memory that crowded frames take


def overlapping(boxes: Boxes, others: Boxes, min_iou: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row in `boxes`, the row in `others` and the IoU of each pair that reaches `min_iou`."""
    near = np.flatnonzero(np.isin(others.frame, boxes.frame))
    near = near[np.argsort(others.frame[near], kind="stable")]
    frames = others.frame[near]
    starts = np.searchsorted(frames, boxes.frame, "left")
    counts = np.searchsorted(frames, boxes.frame, "right") - starts
    paired = np.flatnonzero(counts)
    found = []
    for rows in np.array_split(paired, 1 + int(counts.sum()) // _PAIRS_AT_ONCE):
        mine = np.repeat(rows, counts[rows])
        offsets = np.arange(len(mine)) - np.repeat(np.cumsum(counts[rows]) - counts[rows], counts[rows])
        theirs = near[starts[mine] + offsets]
        overlap = _row_iou(boxes.xywh[mine], others.xywh[theirs])
        enough = overlap >= min_iou
        found.append((mine[enough], theirs[enough], overlap[enough]))
    mine, theirs, overlap = map(np.concatenate, zip(*found, strict=True))
    return mine, theirs, overlap


def touches(boxes: Boxes, others: Boxes, min_iou: float) -> np.ndarray:
    """Which of `boxes` reach `min_iou` with any of `others`."""
    mask = np.zeros(len(boxes), bool)
    if len(others) < len(boxes):
        mask[overlapping(others, boxes, min_iou)[1]] = True
    else:
        mask[overlapping(boxes, others, min_iou)[0]] = True
    return mask


def closest(boxes: Boxes, others: Boxes, min_iou: float) -> np.ndarray:
    """For each box, the row of `others` that it overlaps most, or -1 if none reaches `min_iou`."""
    mine, theirs, overlap = overlapping(boxes, others, min_iou)
    order = np.lexsort((-overlap, mine))
    rows, best = np.unique(mine[order], return_index=True)
    partners = np.full(len(boxes), -1)
    partners[rows] = theirs[order[best]]
    return partners


def _row_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    far = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    sides = np.maximum(far - np.maximum(first[:, :2], second[:, :2]), 0)
    shared = sides[:, 0].astype(np.float64) * sides[:, 1]
    return shared / np.maximum(area(first) + area(second) - shared, 1e-12)
