"""How much of each detection differs from the median of the footage."""

import cv2
import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.sampling import chosen_frames
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.detectors.cascade.pyramid import shrunk
from workbench.detectors.scene.background import Background

_FRAMES = 60
_ROWS = 150  # about as many as the background is kept with


def foreground_shares(evidence: Evidence, progress: Progress) -> tuple[Boxes, np.ndarray]:
    """The detections on some of the frames, and the share for each."""
    size = evidence.video.size
    shrink = 2 * max(1, size[1] // (2 * _ROWS))
    numbers = chosen_frames(evidence.detections.frame, _FRAMES, evidence.seed)
    pictures = {
        number: cv2.cvtColor(shrunk(image, shrink), cv2.COLOR_BGR2BGRA)
        for image, number, _ in evidence.video.frames(progress.over(numbers))
        if image.shape[1::-1] == size and min(size) >= 4 * shrink
    }
    if not pictures:
        raise NothingToLearn("There are no detections on pictures of one size to compare with a background.")
    nothing_hidden = [np.empty((0, 4))] * len(pictures)
    background = Background.of(np.stack(list(pictures.values())), nothing_hidden, size, shrink, min_height=0)
    found = {number: evidence.detections.on(number) for number in pictures}
    shares = [
        background.foreground_of_shrunk(pictures[number]).share(boxes.xywh) for number, boxes in found.items()
    ]
    return Boxes.join(found.values()), np.concatenate(shares)
