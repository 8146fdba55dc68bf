"""Labels that were made on a larger or smaller copy of the pictures."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from workbench.core.boxes import group_rows
from workbench.formats.annotations import Annotations, BadLabels, Notify

_SAME_SHAPE = 0.02  # resizing rounds each side, often to a multiple of 8 or 16


def scaled_to(
    found: Annotations, true_size: Callable[[int], tuple[int, int] | None], notify: Notify
) -> Annotations:
    """The boxes in the pixels of each frame's true size, where the file states another of the same shape."""
    xywh, pictures, examples = found.boxes.xywh.copy(), dict(found.pictures), []
    for frame, rows in group_rows(found.boxes.frame) if pictures else ():
        stated = found.picture(frame).size
        if not stated or min(stated) <= 0 or not (size := true_size(frame)) or size == stated:
            continue
        sizes = "is for pictures of {}×{}, not {}×{}".format(*stated, *size)
        factors = np.divide(size, stated)
        if abs(factors[0] / factors[1] - 1) > _SAME_SHAPE:
            raise BadLabels(
                f"{sizes}, so they were cropped, padded or stretched. If stretched, convert it to YOLO "
                "first, whose boxes fit any size"
            )
        xywh[rows] *= np.tile(factors, 2)
        pictures[frame] = pictures[frame]._replace(size=size)
        examples.append(sizes)
    if not examples:
        return found
    notify(f"{examples[0]}, so its boxes are scaled to fit")
    return replace(found, boxes=found.boxes.with_columns(xywh=xywh), pictures=pictures)
