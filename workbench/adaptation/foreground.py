"""How much of each detection differs from the median of the footage."""

import cv2
import numpy as np

from workbench.adaptation.method import Evidence
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress

_FRAMES = 60
_SIZE = 320, 240
_MIN_DIFFERENCE = 20  # grey levels


def foreground_shares(evidence: Evidence, progress: Progress) -> tuple[Boxes, np.ndarray]:
    """The detections on some frames spread over the footage, and the share for each."""
    frames = evidence.frames
    numbers = frames[:: -(-len(frames) // _FRAMES)]
    pictures, scales = [], []
    for frame in evidence.video.frames(progress.over(numbers)):
        pictures.append(
            cv2.resize(cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY), _SIZE, interpolation=cv2.INTER_AREA)
        )
        scales.append(np.divide(_SIZE, frame.image.shape[1::-1]))
    changed = np.abs(pictures - np.median(pictures, axis=0)) > _MIN_DIFFERENCE

    boxes = evidence.detections.on(numbers)
    shares = np.zeros(len(boxes))
    for row, (index, box) in enumerate(zip(np.searchsorted(numbers, boxes.frame), boxes.xywh, strict=True)):
        # The middle half of the width, which the object fills.
        corners = (box[:2] + box[2:] * [(0.25, 0), (0.75, 1)]) * scales[index]
        (left, top), (right, bottom) = np.clip(corners, 0, np.subtract(_SIZE, 1)).astype(int)
        shares[row] = changed[index, top : bottom + 1, left : right + 1].mean()
    return boxes, shares
