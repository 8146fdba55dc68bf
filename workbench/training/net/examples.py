"""What training crops are made from: labelled pictures, and objects cut out of them."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np
from numba import njit

from workbench.core.boxes import Boxes
from workbench.core.overlap import iou
from workbench.detectors.net.architecture import CELL

HARD_WEIGHT = 4  # as background, of a cell that the user has corrected
_FILLED, _MOST_TRIMMED = 0.3, 0.15  # shares of the greatest difference, and of a box on each side
_MARGIN = 0.12  # of a box's size, cut out with it
_FAINT, _CLEAR = 8, 22  # differences from the background at which a cut-out starts to show, and is solid


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and what is known of it, in the picture's own pixels."""

    picture: np.ndarray  # (height, width, 3) BGR uint8
    background: np.ndarray | None  # matched to the picture
    objects: Boxes
    negatives: np.ndarray  # (height / 4, width / 4, classes) uint8: weight as background; 0 is unknown
    hard: Boxes = field(default_factory=Boxes.of)  # false alarms, which crops should often show
    misplaced: Boxes = field(default_factory=Boxes.of)  # wrong boxes on real objects


@dataclass(frozen=True, eq=False)
class Cutout:
    """An object that can be pasted elsewhere."""

    pixels: np.ndarray  # (height, width, 4) BGR and opacity
    xywh: np.ndarray  # its box within `pixels`
    class_id: int
    foot: float  # the row of the picture that it stood on


def blank_negatives(picture: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`Example.negatives` with one weight for each class."""
    rows, columns = (-(-side // CELL) for side in picture.shape[:2])
    return np.tile(weights.astype(np.uint8), (rows, columns, 1))


def paint(negatives: np.ndarray, xywh: np.ndarray, weight: int, inner: float | np.ndarray = 0.8) -> None:
    """Sets the weight of the cells under the middle of each box, where an object's own cells would be."""
    centres, reach = xywh[:, :2] + xywh[:, 2:] / 2, np.maximum(inner * xywh[:, 2:], CELL) / 2
    corners = np.maximum(np.hstack([centres - reach, centres + reach + CELL - 1e-3]) / CELL, 0).astype(int)
    for left, top, right, bottom in corners.tolist():
        negatives[top:bottom, left:right] = weight


def surround(xywh: np.ndarray, picture: np.ndarray) -> tuple[slice, slice] | None:
    """The rows and columns of a box with its margin, or None if the picture's edge may cut the object."""
    left, top, width, height = xywh.tolist()
    rows, columns = picture.shape[:2]
    if min(left, top, columns - left - width, rows - top - height) < 1 or min(width, height) < 4:
        return None
    across, down = _MARGIN * width + 1, _MARGIN * min(width, height) + 1
    return (
        slice(max(int(top - down), 0), int(top + height + down) + 1),
        slice(max(int(left - across), 0), int(left + width + across) + 1),
    )


def stands_alone(boxes: Boxes, others: Boxes, most_overlap: float = 0.04) -> np.ndarray:
    """Whether each box is clear of the others, among which it may be itself."""
    overlaps = iou(boxes.xywh, others.xywh)
    return np.where(overlaps > 0.7, 0, overlaps).sum(axis=1) < most_overlap


def difference_mask(picture: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Opacity from 0 to 255, by how much each pixel differs from the background."""
    difference = cv2.absdiff(picture, background).max(axis=2).astype(np.float32)
    opacity = (255 * ((difference - _FAINT) / (_CLEAR - _FAINT)).clip(0, 1)).astype(np.uint8)
    side = 2 * (min(picture.shape[:2]) // 14) + 1
    closed = cv2.morphologyEx(opacity, cv2.MORPH_CLOSE, np.ones((max(side, 3),) * 2, np.uint8))
    return cv2.medianBlur(closed, 3)


def cutout(picture: np.ndarray, box: Boxes, place: tuple[slice, slice], opacity: np.ndarray) -> Cutout:
    """One object of a picture, given the opacity of its `surround`."""
    xywh = box.xywh[0] - np.array([place[1].start, place[0].start, 0, 0], np.float32)
    return Cutout(
        np.dstack([picture[place], opacity]), xywh, int(box.class_id[0]), float(box.xywh[0, 1::2].sum())
    )


def cutouts_by_difference(example: Example, boxes: Boxes, others: Boxes) -> list[Cutout]:
    """Those of the boxes whose object stands alone, whole and clear of the background."""
    found = []
    for row in np.flatnonzero(stands_alone(boxes, others)) if example.background is not None else ():
        if (place := surround(boxes.xywh[row], example.picture)) and example.background is not None:
            opacity = difference_mask(example.picture[place], example.background[place])
            edge = np.concatenate([opacity[0], opacity[:, 0], opacity[:, -1]])
            if opacity.mean() > 0.15 * 255 and edge.mean() < 0.35 * 255:
                found.append(cutout(example.picture, boxes[row], place, opacity))
    return found


@njit(nogil=True, cache=True)
def foreground_share(picture: np.ndarray, background: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """The share of each box that clearly differs from the background, from a grid of its pixels."""
    shares = np.zeros(len(xywh))
    for index in range(len(xywh)):
        left, top, width, height = xywh[index]
        for down in range(12):
            y = min(max(int(top + height * (down + 0.5) / 12), 0), len(picture) - 1)
            for across in range(8):
                x = min(max(int(left + width * (across + 0.5) / 8), 0), picture.shape[1] - 1)
                most = np.int64(0)
                for channel in range(3):
                    most = max(
                        most, abs(np.int64(picture[y, x, channel]) - np.int64(background[y, x, channel]))
                    )
                shares[index] += (most > (_FAINT + _CLEAR) / 2) / 96
    return shares


@njit(nogil=True, cache=True)
def correlations(picture: np.ndarray, background: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """How alike each box's pattern is in the two, from -1 to 1, whatever the light on it."""
    found = np.zeros(len(xywh))
    for index in range(len(xywh)):
        left, top, width, height = xywh[index]
        step = max(int(np.sqrt(width * height) / 16), 1)
        rows, columns = (
            slice(max(int(top), 0), max(int(top + height), 0), step),
            slice(max(int(left), 0), max(int(left + width), 0), step),
        )
        now, was = (
            picture[rows, columns, 1].astype(np.float32),
            background[rows, columns, 1].astype(np.float32),
        )
        if now.size:
            now, was = now - now.mean(), was - was.mean()
            found[index] = (now * was).sum() / np.sqrt((now * now).sum() * (was * was).sum() + 1)
    return found


def tightened(picture: np.ndarray, background: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """The box less any margins that hardly differ from the background."""
    start = np.rint(xywh[:2]).astype(int)
    stop, box = start + np.rint(xywh[2:]).astype(int), xywh.copy()
    if (start < 0).any() or (stop > picture.shape[1::-1]).any() or (stop - start < 4).any():
        return box
    place = np.s_[start[1] : stop[1], start[0] : stop[0]]
    difference = np.minimum(cv2.absdiff(picture[place], background[place]).max(axis=2), 3 * _CLEAR)
    for axis in range(2):
        profile = difference.mean(axis=axis)
        filled, most = np.flatnonzero(profile >= _FILLED * profile.max()), _MOST_TRIMMED * len(profile)
        before, after = min(filled[0], most), min(len(profile) - 1 - filled[-1], most)
        box[axis], box[2 + axis] = box[axis] + before, box[2 + axis] - before - after
    return box


def still_cells(picture: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Whether each cell and its neighbours equal the background."""
    rows, columns = (-(-side // CELL) for side in picture.shape[:2])
    differs = cv2.inRange(cv2.absdiff(picture, background), (0, 0, 0), (_CLEAR,) * 3)
    same = cv2.resize(differs, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.blur(same, (3, 3)) > 0.9 * 255
