"""Whether recordings show the same view."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from cachetools import cached

from workbench.core.errors import WorkbenchError
from workbench.video.base import Video

_THUMBNAIL = (160, 120)
_MARGIN = 12  # thumbnail pixels: a recorder's captions lie here, and a knocked camera may shift this far
_SAMPLED_FRAMES = (1, 30, 100)
_SAME_VIEW, _STEADY_VIEW = 0.25, 0.35  # correlations of edges
_LEAST_CONTRAST = 0.5  # grey levels
_MOST_COMPARED = 8


def camera_difference(video: Video, others: Sequence[Video]) -> str | None:
    """A sentence if the recording shows a view that none of the others does. It decodes a few frames.

    Edges are compared, since they stay where they are as the light changes.
    """
    if not others:
        return None
    recordings = [recording for other in others for recording in other.recordings]
    compared = [*recordings[:0:-1][: _MOST_COMPARED - 1], recordings[0]]
    own, could_tell = _view(video), False
    for other in compared if own is not None else ():
        if own is not None and (theirs := _view(other)) is not None:
            if _likeness(own, theirs) >= _SAME_VIEW:
                return None
            could_tell = True
    if could_tell:
        cause = f"it shows another view than {recordings[0].path.name}"
    elif all(video.size != other.size for other in recordings):
        cause = "it is {}×{}, not {}×{}".format(*video.size, *recordings[0].size)
    else:
        return None
    return f"{video.path}: seems to be from another camera: {cause}"


@cached(WeakKeyDictionary(), key=lambda video: video)
def _view(video: Video) -> np.ndarray | None:
    """The edges that stay put early in the recording. None if it is blank, or if the camera moves."""
    numbers = set()
    for number in _SAMPLED_FRAMES:
        try:
            video.time(number)
        except WorkbenchError:
            number = video.frame_count
        numbers.add(number)
    greys = [
        cv2.cvtColor(cv2.resize(frame.image, _THUMBNAIL, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
        for frame in video.frames(sorted(numbers))
    ]
    video.close()
    view, first, last = (_edges(grey) for grey in (np.median(greys, axis=0), greys[0], greys[-1]))
    if view is None or first is None or last is None or _likeness(first, last) < _STEADY_VIEW:
        return None
    return view


def _edges(grey: np.ndarray) -> np.ndarray | None:
    """Fine detail, scaled by the local contrast so that dark and bright parts count alike."""
    picture = grey.astype(np.float32)
    detail = cv2.GaussianBlur(picture, (0, 0), 0.8) - cv2.GaussianBlur(picture, (0, 0), 2.0)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 6.0))
    return detail / (contrast + _LEAST_CONTRAST) if contrast.mean() >= _LEAST_CONTRAST / 2 else None


def _likeness(view: np.ndarray, other: np.ndarray) -> float:
    middle = view[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    return float(cv2.matchTemplate(other, middle, cv2.TM_CCOEFF_NORMED).max())
