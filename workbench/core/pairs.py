"""Pairs of boxes that overlap on the same frame, found without a loop over the frames."""

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.overlap import paired_iou
from workbench.core.progress import checkpoint

_PAIRS_AT_ONCE = 1 << 17  # bounds the memory that crowded frames take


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
        checkpoint()
        mine = np.repeat(rows, counts[rows])
        offsets = np.arange(len(mine)) - np.repeat(np.cumsum(counts[rows]) - counts[rows], counts[rows])
        theirs = near[starts[mine] + offsets]
        overlap = paired_iou(boxes.xywh[mine], others.xywh[theirs])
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


def touches_own_class(boxes: Boxes, others: Boxes, min_iou: float) -> np.ndarray:
    """The same, where only a box of the same class counts."""
    mine, theirs, _ = overlapping(boxes, others, min_iou)
    return np.isin(np.arange(len(boxes)), mine[boxes.class_id[mine] == others.class_id[theirs]])


def nearest(boxes: Boxes, others: Boxes, min_iou: float = 1e-12) -> tuple[np.ndarray, np.ndarray]:
    """For each box, its best IoU with `others` and that row; 0 and -1 if none reaches `min_iou`."""
    mine, theirs, overlap = overlapping(boxes, others, min_iou)
    order = np.lexsort((-overlap, mine))
    rows, best = np.unique(mine[order], return_index=True)
    overlaps, partners = np.zeros(len(boxes)), np.full(len(boxes), -1)
    overlaps[rows], partners[rows] = overlap[order[best]], theirs[order[best]]
    return overlaps, partners


def closest(boxes: Boxes, others: Boxes, min_iou: float) -> np.ndarray:
    """For each box, the row of `others` that overlaps it most; -1 if none reaches `min_iou`."""
    return nearest(boxes, others, min_iou)[1]
