"""How the functions of this package are told the frames' times."""

import numpy as np

from workbench.core.boxes import Boxes
from workbench.video.base import Video
from workbench.video.times import FrameTimes

Timing = Video | FrameTimes | float  # a number is a steady rate, in frames a second


def frame_times(timing: Timing, boxes: Boxes) -> FrameTimes:
    """The times of the frames that these boxes are on. A video is indexed no further than that."""
    return times_up_to(timing, int(boxes.frame.max(initial=1)))


def times_up_to(timing: Timing, last: int) -> FrameTimes:
    """The times of the frames up to that one."""
    if isinstance(timing, Video):
        return timing.times(last)
    return timing if isinstance(timing, FrameTimes) else FrameTimes(timing)


def detection_stride(frames: np.ndarray, most: int) -> int:
    """Detections made on every n-th frame only are footage at a lower rate, with no gaps. This is n."""
    return int(np.diff(np.unique(frames)).min(initial=most))
