"""The scale at which the network sees a camera, chosen by the sizes of its objects."""

from __future__ import annotations

import numpy as np

from workbench.core.boxes import Boxes
from workbench.detectors.net.detector import SMALL_OBJECT, largest_scale
from workbench.detectors.net.network import COARSE_SCALE

# Sizes are in the network's pixels.
_TYPICAL = 60.0  # wanted of the median object's person height
_LEAST_ROWS = 200  # so that objects further off than any yet seen are still found
_LARGE = 100.0  # a longer side from which a second, coarser pass is worth its cost
_CROPS = (128, 6), (160, 4)  # a crop's side and the crops in a shard, for small and large objects


def person_heights(boxes: Boxes) -> np.ndarray:
    """The height of a standing person whose box has the same area, which compares objects of any shape."""
    return 1.6 * np.sqrt(boxes.xywh[:, 2] * boxes.xywh[:, 3])


def choose_scale(objects: Boxes, frame: tuple[int, int], min_height: float | None) -> float:
    """Large enough for the small objects, and for the user's least height unless all are far over it."""
    most = largest_scale(*frame)
    if not len(objects):
        return min(SMALL_OBJECT / min_height, most) if min_height else most
    small, typical = np.quantile(person_heights(objects), (0.05, 0.5)).tolist()
    if not min_height:
        return min(max(_TYPICAL / typical, SMALL_OBJECT / small, _LEAST_ROWS / frame[1]), most)
    scale = max(_TYPICAL / typical, SMALL_OBJECT / np.clip(small, min_height, 2 * min_height))
    return min(scale, 1.5 * SMALL_OBJECT / min_height, most)


def coarse_scale(objects: Boxes) -> float:
    """`Decoding.coarse_scale` for objects like these, in the network's pixels."""
    return COARSE_SCALE if not len(objects) or _longer_side(objects, 0.95) > _LARGE else 0.0


def crop_shape(objects: Boxes) -> tuple[int, int]:
    """The side of a training crop that holds most such objects whole, and how many make a shard."""
    return _CROPS[bool(len(objects) and _longer_side(objects, 0.85) > _LARGE)]


def _longer_side(objects: Boxes, quantile: float) -> float:
    return float(np.quantile(objects.xywh[:, 2:].max(axis=1), quantile))
