"""Work that is not urgent gives way: to the picture when it waits for frames, and to a late GUI thread.

Thread priorities cannot do that. The GUI thread needs the GIL hundreds of times a frame, and a worker of
low priority that holds it is the last to be given a core.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from PySide6.QtCore import Qt, QTimer

_LONGEST_WAIT, _FREE_RUN = 0.25, 0.05  # seconds, in turn, so that work always gets on
_POLL = 0.004
_BEAT_MS, _RESTING_BEAT_MS = 5, 100
_LATE = 0.005  # seconds


@dataclass
class _Load:
    picture_waits: bool = False
    beat_due: float = math.inf
    used: float = -math.inf  # when work last asked


_load = _Load()


def hold_back_work(picture_waits: bool) -> None:
    """Says whether the picture is waiting for frames."""
    _load.picture_waits = picture_waits


class ThrottlingEvent(threading.Event):
    """Work asks often whether it is cancelled, and that is where it is held back."""

    _free_until = -math.inf

    def is_set(self) -> bool:
        """Whether the work is cancelled. It first waits for as long as the work should give way."""
        began = now = _load.used = time.monotonic()
        while now > self._free_until and (_load.picture_waits or now > _load.beat_due + _LATE):
            if self.wait(_POLL):
                break
            if (now := time.monotonic()) > began + _LONGEST_WAIT:
                self._free_until = now + _FREE_RUN
        return super().is_set()


@contextmanager
def heartbeat() -> Iterator[None]:
    """Lets workers tell that the GUI thread is late. It slows down when there are none."""
    timer = QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)

    def beat() -> None:
        now = time.monotonic()
        interval = _BEAT_MS if now < _load.used + 1 else _RESTING_BEAT_MS
        _load.beat_due = now + interval / 1000
        timer.start(interval)

    timer.timeout.connect(beat)
    beat()
    try:
        yield
    finally:
        timer.stop()
        _load.beat_due = math.inf
