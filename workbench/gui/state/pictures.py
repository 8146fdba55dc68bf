"""Frames decoded ahead of need and scaled for the screen, so that painting one is a copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from workbench.core.progress import Progress
from workbench.core.threads import core_count
from workbench.gui.jobs import BackgroundJob
from workbench.gui.state.tone import Tone
from workbench.gui.throttle import hold_back_work
from workbench.video.base import Frame, Video

_CACHE_BYTES = 96 << 20
_MOST_DECODING_THREADS = 4
_MOST_FRAMES = 120
_FEW, _MANY = 10, 25  # frames read behind at a time
_IN_HAND = 5  # frames from the playhead on; with fewer, other work waits
_SETTLE_MS = 60  # going back costs a seek, so wait until the user has stopped scrubbing


@dataclass(frozen=True)
class Rendering:
    """How frames are made ready for the screen."""

    room: tuple[int, int] = (960, 540)  # the screen pixels that they are fitted into
    tone: Tone = field(default_factory=Tone)


@dataclass(frozen=True)
class ScaledFrame:
    """A decoded frame, ready to be painted."""

    number: int
    time: float
    size: tuple[int, int]  # of the frame, whatever the image was scaled to
    rendering: Rendering
    image: QImage


def to_image(bgr: np.ndarray, size: tuple[int, int], tone: Tone) -> QImage:
    """Scaled to `size`, in the format that Qt paints fastest."""
    while bgr.shape[1] > 2.5 * size[0] and min(bgr.shape[:2]) > 1:
        # Halving averages every pixel, as INTER_AREA does at several times the cost.
        bgr = cv2.resize(bgr, (bgr.shape[1] // 2, bgr.shape[0] // 2))
    image = QImage(*size, QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.bits(), np.uint8).reshape(size[1], size[0], 4)
    cv2.cvtColor(tone.apply(cv2.resize(bgr, size)), cv2.COLOR_BGR2BGRA, dst=pixels)
    return image


def fitted(size: tuple[float, float], room: tuple[int, int]) -> tuple[int, int]:
    """The largest size of that shape that fits the room."""
    scale = min(room[0] / size[0], room[1] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


class FrameCache(QObject):
    """The frames round the playhead, decoded in the background. `arrived` names each new one."""

    arrived = Signal(int)
    _decoded = Signal(object)

    def __init__(self, video: Video, parent: QObject) -> None:
        super().__init__(parent)
        self.rendering = Rendering()
        self._video = video
        # Decoders of its own, so that no work gets in the picture's way. Reading behind counts as work.
        self.viewing = video.for_viewing(min(core_count(), _MOST_DECODING_THREADS))
        self._held: dict[int, ScaledFrame] = {}
        self._ahead: Sequence[int] = ()
        self._behind: Sequence[int] = ()
        self._reading: Sequence[int] = ()
        self._reading_behind: Sequence[int] = ()
        self._unreadable: set[int] = set()
        self._forward, self._backward = BackgroundJob(self, urgent=True), BackgroundJob(self)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self._read_behind)
        self._decoded.connect(self._keep)
        self._forward.changed.connect(self._claim_cores)
        self._forward.failed.connect(lambda: self._unreadable.update(self._missing(self._reading)[:1]))

    @property
    def capacity(self) -> int:
        """How many frames fit the memory that is set aside."""
        width, height = fitted(self._video.size, self.rendering.room)
        return int(np.clip(_CACHE_BYTES // (4 * width * height), 8, _MOST_FRAMES))

    def get(self, number: int) -> ScaledFrame | None:
        """The frame, if it has been decoded. It never waits."""
        return self._held.get(number)

    def request(self, ahead: Sequence[int], behind: Sequence[int] = ()) -> None:
        """Both run outward from the playhead, which is `ahead[0]`."""
        self._ahead, self._behind = ahead, behind
        self._read_ahead()
        if not self._settle.isActive():
            self._settle.start()

    def _missing(self, numbers: Sequence[int]) -> list[int]:
        held = ((number, self._held.get(number)) for number in numbers if number not in self._unreadable)
        return [number for number, picture in held if not picture or picture.rendering != self.rendering]

    def _claim_cores(self) -> None:
        hold_back_work(self._forward.busy and bool(self._missing(self._ahead[:_IN_HAND])))

    def _read_ahead(self) -> None:
        missing = self._missing(self._ahead)
        if self._backward.busy and self._ahead[0] in self._reading_behind:  # it comes sooner that way
            missing = [number for number in missing if number not in self._reading_behind]
        on_its_way = self._forward.busy and missing[:1] == self._missing(self._reading)[:1]
        if missing and not on_its_way:
            if missing[0] == self._ahead[0]:
                self._backward.cancel()
            self._reading = missing
            self._forward.submit(
                partial(self._read, self.viewing, missing, self.rendering), lambda _: self._read_ahead()
            )

    def _read_behind(self) -> None:
        if self._missing(self._ahead[:1]):
            self._read_ahead()
            self._settle.start()
        elif self._missing(self._behind[: len(self._behind) // 2]) and not self._backward.busy:
            # Frames decode in rising order, so the nearest comes last: a few first, when it is needed next.
            missing = self._missing(self._behind)
            self._reading_behind = sorted(missing[: _FEW if missing[0] == self._behind[0] else _MANY])
            work = partial(self._read, self._video, self._reading_behind, self.rendering)
            self._backward.submit(work, lambda _: self._read_behind())

    def _read(self, video: Video, numbers: Sequence[int], rendering: Rendering, progress: Progress) -> None:
        for frame in video.frames(numbers):
            self._decoded.emit(_scaled(frame, rendering))
            progress.check()

    def _keep(self, picture: ScaledFrame) -> None:
        if picture.rendering != self.rendering and picture.number in self._held:
            return
        self._held[picture.number] = picture
        wanted = {*self._ahead, *self._behind}
        spare = [number for number in self._held if number not in wanted]
        for number in spare[: max(len(self._held) - self.capacity, 0)]:
            del self._held[number]
        self._claim_cores()
        self.arrived.emit(picture.number)


def _scaled(frame: Frame, rendering: Rendering) -> ScaledFrame:
    size = frame.image.shape[1], frame.image.shape[0]
    image = to_image(frame.image, fitted(size, rendering.room), rendering.tone)
    return ScaledFrame(frame.number, frame.time, size, rendering, image)
