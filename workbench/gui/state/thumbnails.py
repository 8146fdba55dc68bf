"""Small pictures of boxes, cut on request and remembered."""

from __future__ import annotations

from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.gui.jobs import BackgroundJob
from workbench.gui.state.pictures import to_image
from workbench.video.base import Video

_MOST_KEPT = 1200  # about 75 MB
_MARGIN = 1.25
_Key = tuple[int, bytes]


class Thumbnails(QObject):
    SIZE = (104, 152)
    arrived = Signal()
    _cut = Signal(object, QImage)

    def __init__(self, video: Video, parent: QObject) -> None:
        super().__init__(parent)
        self._video = video
        self._kept: dict[_Key, QImage] = {}
        self._stills, self._animations = BackgroundJob(self), BackgroundJob(self)
        self._asked: dict[BackgroundJob, set[_Key]] = {self._stills: set(), self._animations: set()}
        self._cut.connect(self._keep)

    def get(self, boxes: Boxes, row: int = 0) -> QImage | None:
        return self._kept.get(_key(boxes, row))

    def request(self, boxes: Boxes) -> None:
        self._ask(self._stills, boxes)

    def request_animation(self, boxes: Boxes) -> None:
        self._ask(self._animations, boxes)

    def _ask(self, job: BackgroundJob, boxes: Boxes) -> None:
        missing = {row: key for row in range(len(boxes)) if (key := _key(boxes, row)) not in self._kept}
        if not self._asked[job].issuperset(missing.values()):
            self._asked[job] = set(missing.values())
            job.submit(partial(self._read, boxes[list(missing)]), lambda _: self._asked[job].clear())

    def _read(self, boxes: Boxes, progress: Progress) -> None:
        for frame in self._video.frames(np.unique(boxes.frame).tolist()):
            here = boxes.on(frame.number)
            for row in range(len(here)):
                self._cut.emit(here[row], _thumbnail(frame.image, here.xywh[row]))
            progress.check()

    def _keep(self, box: Boxes, image: QImage) -> None:
        self._kept[_key(box, 0)] = image
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        self.arrived.emit()


def _key(boxes: Boxes, row: int) -> _Key:
    return int(boxes.frame[row]), boxes.xywh[row].tobytes()


def _thumbnail(image: np.ndarray, xywh: np.ndarray) -> QImage:
    """The box with some of its surroundings, dimmed so that the box's fit can be judged."""
    size = np.array(Thumbnails.SIZE)
    scale = 1 / (_MARGIN * max(*(xywh[2:] / size), 0.02))
    # Sampled at twice the size and then halved, or a tall box would come out grainy.
    shift = size - (xywh[:2] + xywh[2:] / 2) * 2 * scale
    warp = np.array([[2 * scale, 0, shift[0]], [0, 2 * scale, shift[1]]])
    cut = cv2.resize(cv2.warpAffine(image, warp, (2 * size).tolist()), Thumbnails.SIZE)
    left, top = np.round(size / 2 - xywh[2:] * scale / 2).astype(int)
    shown = cv2.convertScaleAbs(cut, alpha=0.55)
    shown[top:-top, left:-left] = cut[top:-top, left:-left]
    return to_image(shown, Thumbnails.SIZE)
