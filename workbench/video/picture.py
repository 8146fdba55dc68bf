"""From a decoded picture to an upright BGR image with square pixels."""

from __future__ import annotations

import weakref
from collections import deque
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

_SPARE_BUFFERS = 2
_SCALER_STEP = 16  # it writes into a given picture only if the width is a multiple of this
_FIELD_BLEND = np.array([[0.25], [0.5], [0.25]], np.float32)


@dataclass(frozen=True)
class Geometry:
    """What to do to each picture of a file: scale it, then transpose it, then flip it."""

    scaled: tuple[int, int]
    transposed: bool
    flip_across: bool
    flip_down: bool

    @classmethod
    def of(cls, first: av.VideoFrame, pixel_aspect: float, aspect: float | None) -> Geometry:
        """`aspect` is the upright picture's width over its height, and overrides the file's own."""
        tag = first.side_data.get("DISPLAYMATRIX")
        # The matrix takes a stored point (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist() if tag else (1, 0, 0, 0, 1)
        transposed = abs(b) > abs(a)
        width = first.width * pixel_aspect
        if aspect:
            width = first.height / aspect if transposed else first.height * aspect
        across, down = (c, b) if transposed else (a, d)
        return cls((max(round(width), 1), first.height), transposed, across < 0, down < 0)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright picture."""
        return self.scaled[::-1] if self.transposed else self.scaled


class Converter:
    """Turns decoded pictures into images. It keeps its scaler, which is costly to make. For one thread."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._reformatter = VideoReformatter()
        self._spare: deque[av.VideoFrame] = deque(maxlen=_SPARE_BUFFERS)

    def __call__(self, picture: av.VideoFrame) -> np.ndarray:
        geometry = self._geometry
        image = self._as_bgr(picture)
        if picture.interlaced_frame:  # or whatever moves would be combed
            image = cv2.filter2D(image, -1, _FIELD_BLEND)
        image = resized(image, geometry.scaled)
        if geometry.transposed:
            image = cv2.transpose(image)
        if geometry.flip_across:
            image = cv2.flip(image, 1)
        if geometry.flip_down:
            image = cv2.flip(image, 0)
        return np.ascontiguousarray(image)

    def _as_bgr(self, picture: av.VideoFrame) -> np.ndarray:
        """Reuses an image's memory once its last view has gone: fresh pages can cost as much as decoding."""
        width, height = picture.width, picture.height
        if width % _SCALER_STEP:
            converted = self._reformatter.reformat(picture, format="bgr24", threads=1)
            return converted.to_ndarray(copy=True)
        target = self._spare.pop() if self._spare else None
        if target is None or (target.width, target.height) != (width, height):
            target = av.VideoFrame(width, height, "bgr24")
        self._reformatter.reformat_to(picture, target, threads=1)
        plane = target.planes[0]
        memory = np.frombuffer(memoryview(plane), np.uint8)
        weakref.finalize(memory, self._spare.append, target)
        return memory.reshape(height, plane.line_size)[:, : 3 * width].reshape(height, width, 3)


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The image at that width and height."""
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
    )
