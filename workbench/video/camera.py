"""Whether recordings show the same view."""

from collections.abc import Sequence
from dataclasses import dataclass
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
_OTHER_LIGHT = 2.0  # a ratio of mean brightness
_LEAST_COLOUR = 2.0  # the spread of the differences between channels, in grey levels; infrared has less


@dataclass(frozen=True, eq=False)
class _CameraView:
    edges: np.ndarray
    brightness: float
    has_colour: bool

    def is_lit_like(self, other: "_CameraView") -> bool:
        dark, bright = sorted((self.brightness, other.brightness))
        return self.has_colour == other.has_colour and bright < _OTHER_LIGHT * dark


def camera_difference(video: Video, others: Sequence[Video]) -> str | None:
    """A sentence if the recording shows a view that none of the others does. It decodes a few frames.

    Edges are compared, since they stay where they are as the light changes. Lamps and infrared can show
    quite other edges than daylight does, so only a view in like light can prove a difference.
    """
    if not others:
        return None
    recordings = [recording for other in others for recording in other.recordings]
    compared = [*recordings[:0:-1][: _MOST_COMPARED - 1], recordings[0]]
    own, could_tell = _view(video), False
    for other in compared if own is not None else ():
        if own is not None and (theirs := _view(other)) is not None:
            if _likeness(own.edges, theirs.edges) >= _SAME_VIEW:
                return None
            could_tell |= own.is_lit_like(theirs)
    if could_tell:
        cause = f"it shows another view than {recordings[0].path.name}"
    elif all(video.size != other.size for other in recordings):
        cause = "it is {}×{}, not {}×{}".format(*video.size, *recordings[0].size)
    else:
        return None
    return f"{video.path}: seems to be from another camera: {cause}"


@cached(WeakKeyDictionary(), key=lambda video: video)
def _view(video: Video) -> _CameraView | None:
    """The edges that stay put early in the recording. None if it is blank, or if the camera moves."""
    numbers = set()
    for number in _SAMPLED_FRAMES:
        try:
            video.time(number)
        except WorkbenchError:
            number = video.frame_count
        numbers.add(number)
    images = [
        cv2.resize(frame.image, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        for frame in video.frames(sorted(numbers))
    ]
    greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]
    video.close()
    view, first, last = (_edges(grey) for grey in (np.median(greys, axis=0), greys[0], greys[-1]))
    if view is None or first is None or last is None or _likeness(first, last) < _STEADY_VIEW:
        return None
    colour = np.diff(np.array(images, np.float32)).reshape(-1, 2).std(axis=0).max()
    return _CameraView(view, float(np.mean(greys)), bool(colour >= _LEAST_COLOUR))


def _edges(grey: np.ndarray) -> np.ndarray | None:
    """Fine detail, scaled by the local contrast so that dark and bright parts count alike."""
    picture = grey.astype(np.float32)
    detail = cv2.GaussianBlur(picture, (0, 0), 0.8) - cv2.GaussianBlur(picture, (0, 0), 2.0)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 6.0))
    return detail / (contrast + _LEAST_CONTRAST) if contrast.mean() >= _LEAST_CONTRAST / 2 else None


def _likeness(view: np.ndarray, other: np.ndarray) -> float:
    middle = view[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    return float(cv2.matchTemplate(other, middle, cv2.TM_CCOEFF_NORMED).max())
