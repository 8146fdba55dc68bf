"""Small pictures of boxes, cut on request and cached."""

from __future__ import annotations

from functools import partial

import cv2
import numpy as np
from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.gui.jobs import BackgroundJob
from workbench.gui.state.pictures import to_image
from workbench.gui.state.tone import Tone
from workbench.video.base import Video

TILE_WIDTHS = (56, 80, 120, 180, 250)  # pixels on screen
DEFAULT_TILE_WIDTH = 80
_LEAST_SIDE = 144  # pixels of a thumbnail, which also serves as a question's close-up
_CACHE_BYTES = 75 << 20
_MARGIN = 1.2
_SURROUNDINGS = 0.7  # of their brightness
_BRIGHT, _MOST_GAIN = 220, 2.5  # a dark thumbnail is brightened until its highlights reach that grey level
_Key = tuple[int, bytes]


class Thumbnails(QObject):
    """Square crops round boxes. `get` never waits: `request` the missing ones, and `arrived` follows."""

    arrived = Signal()
    resized = Signal()  # `tile_width`
    _cut = Signal(int, object, QImage)

    def __init__(self, video: Video, parent: QObject) -> None:
        super().__init__(parent)
        self.tile_width, self._tone, self._video = DEFAULT_TILE_WIDTH, Tone(), video
        self._cache: LRUCache[_Key, QImage] = LRUCache(_CACHE_BYTES, QImage.sizeInBytes)
        self._generation = 0  # thumbnails that were begun in another size or tone are dropped
        self._stills, self._animations = BackgroundJob(self), BackgroundJob(self)
        self._asked: dict[BackgroundJob, set[_Key]] = {self._stills: set(), self._animations: set()}
        self._cut.connect(self._keep)

    def get(self, boxes: Boxes, row: int = 0) -> QImage | None:
        """The thumbnail of that row, if it has been cut."""
        return self._cache.get(_key(boxes, row))

    def request(self, boxes: Boxes) -> None:
        """Starts on the missing thumbnails of these boxes, in place of the last such request."""
        self._ask(self._stills, boxes)

    def request_animation(self, boxes: Boxes) -> None:
        """The same, on a thread of its own, so that it does not cancel the gallery's request."""
        self._ask(self._animations, boxes)

    def set_tone(self, tone: Tone) -> None:
        """Has every thumbnail cut again in that tone."""
        self._tone = tone
        self._invalidate()

    def set_tile_width(self, width: int) -> None:
        """Says how wide the tiles are on screen, so that thumbnails are cut large enough."""
        side, self.tile_width = self._side, width
        if side != self._side:
            self._invalidate()
        self.resized.emit()

    def shift_tile_width(self, steps: int) -> None:
        """Goes that many steps up `TILE_WIDTHS`."""
        at = int(np.searchsorted(TILE_WIDTHS, self.tile_width)) + steps
        self.set_tile_width(TILE_WIDTHS[min(max(at, 0), len(TILE_WIDTHS) - 1)])

    @property
    def _side(self) -> int:
        return max(round(1.3 * self.tile_width), _LEAST_SIDE)  # tiles stretch to fill their row

    def _invalidate(self) -> None:
        self._generation += 1
        self._cache.clear()
        for asked in self._asked.values():
            asked.clear()
        self.arrived.emit()

    def _ask(self, job: BackgroundJob, boxes: Boxes) -> None:
        missing = {row: key for row in range(len(boxes)) if (key := _key(boxes, row)) not in self._cache}
        if not self._asked[job].issuperset(missing.values()):
            self._asked[job] = set(missing.values())
            work = partial(self._read, boxes[list(missing)], self._generation, self._side, self._tone)
            job.submit(work, lambda _: self._asked[job].clear())

    def _read(self, boxes: Boxes, generation: int, side: int, tone: Tone, progress: Progress) -> None:
        for frame in self._video.frames(np.unique(boxes.frame).tolist()):
            here = boxes.on(frame.number)
            for row in range(len(here)):
                crop = _crop(frame.image, here.xywh[row], side)
                self._cut.emit(generation, here[row], to_image(crop, (side, side), tone))
            progress.check()

    def _keep(self, generation: int, box: Boxes, image: QImage) -> None:
        if generation == self._generation:
            self._cache[_key(box, 0)] = image
            self.arrived.emit()


def _key(boxes: Boxes, row: int) -> _Key:
    return int(boxes.frame[row]), boxes.xywh[row].tobytes()


def _crop(image: np.ndarray, xywh: np.ndarray, side: int) -> np.ndarray:
    """The box with some of its surroundings, which are dimmed so that the box's fit can be judged."""
    scale = side / (_MARGIN * max(*xywh[2:], 3))
    # Sampled at twice the size and then halved, or a large box would come out grainy.
    shift = side - (xywh[:2] + xywh[2:] / 2) * 2 * scale
    warp = np.array([[2 * scale, 0, shift[0]], [0, 2 * scale, shift[1]]])
    crop = cv2.resize(cv2.warpAffine(image, warp, (2 * side, 2 * side)), (side, side))
    gain = float(np.clip(_BRIGHT / max(np.percentile(crop[::4, ::4], 99), 1), 1, _MOST_GAIN))
    left, top = np.clip(np.round(side / 2 - xywh[2:] * scale / 2), 1, side // 2 - 1).astype(int)
    shown = cv2.convertScaleAbs(crop, alpha=gain * _SURROUNDINGS)
    shown[top:-top, left:-left] = cv2.convertScaleAbs(crop[top:-top, left:-left], alpha=gain)
    return shown
