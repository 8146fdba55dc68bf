"""Work off the GUI thread, as numbered requests: a newer one cancels an older one of its kind."""

from __future__ import annotations

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QThread, QTimer, Signal

from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.progress import Progress, interruptible
from workbench.core.threads import core_count
from workbench.core.words import duration
from workbench.gui.throttle import ThrottlingEvent
from workbench.video.base import Video

Result = TypeVar("Result")
_NICENESS = 10
_PIXELS_AT_ONCE = 4 * 1920 * 1080
_REPORT_EVERY = 0.05  # seconds


def threads_for(video: Video) -> int:
    """Every core, unless their decoders and pictures would fill the memory."""
    return min(core_count(), max(_PIXELS_AT_ONCE // (video.size[0] * video.size[1]), 2))


def as_sentence(text: str) -> str:
    """With one full stop. It keeps its first letter, which may belong to a name."""
    return text.rstrip(".") + "."


def error_message(error: BaseException) -> str:
    """What the user reads about an error."""
    if isinstance(error, WorkbenchError):
        return as_sentence(str(error))
    if isinstance(error, MemoryError):
        return "There is not enough memory for that. Your labels are safe."
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error}). Your labels are safe."


@dataclass(frozen=True)
class _Request:
    number: int
    work: Callable[[Progress], Any]
    progress: Progress


class BackgroundJob(QThread):
    """One kind of work, on a thread of its own. Its public signals and callbacks run on the GUI thread."""

    changed = Signal()  # `busy`, `share` or `text`
    failed = Signal(str)
    _answered = Signal(int, object, object)
    _reported = Signal(int, float, str)

    def __init__(self, parent: QObject, urgent: bool = False) -> None:
        """Work that is not `urgent` gives way to the work that the picture is waiting for."""
        super().__init__(parent)
        self._urgent = urgent
        self.busy, self.share, self.text = False, 0.0, ""
        self._requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._number, self._progress, self._closed = 0, Progress(), False
        self._began = self._last_report = 0.0
        self._done: Callable[[Any], object] | None = None
        self._answered.connect(self._deliver)
        self._reported.connect(self._show)

    @property
    def pending(self) -> bool:
        """Whether work is running or due."""
        return self.busy

    def submit(
        self, work: Callable[[Progress], Result], done: Callable[[Result], object], text: str = ""
    ) -> None:
        """`work` must touch no widget, and nothing that the GUI thread goes on changing."""
        if self._closed:
            return
        self._progress.cancel()
        self._number += 1
        cancelled = threading.Event() if self._urgent else ThrottlingEvent()
        self._progress = Progress(partial(self._report, self._number), cancelled, text=text)
        self._done, self._began = done, time.monotonic()
        self.busy, self.share, self.text = True, 0.0, text
        self._requests.put(_Request(self._number, work, self._progress))
        self.start(QThread.Priority.NormalPriority if self._urgent else QThread.Priority.LowPriority)
        self.changed.emit()

    def is_running(self, progress: Progress) -> bool:
        """Whether that belongs to the request in force."""
        return self.busy and progress is self._progress

    def stop(self) -> None:
        """Asks the work to finish now with the best that it has. Its result is still delivered."""
        if self.busy:
            self._progress.stop()
            self.changed.emit()

    @property
    def stopping(self) -> bool:
        """Whether the work in hand was asked to stop."""
        return self.busy and self._progress.stopped

    def cancel(self) -> None:
        """Abandons the work. Its result, if one still comes, is dropped."""
        self._progress.cancel()
        self._number += 1
        if self.busy:
            self.busy, self._done = False, None
            self.changed.emit()

    def close(self) -> None:
        """Cancels, and lets the thread end. `wait` for it before the job is deleted."""
        self._closed = True
        self.cancel()
        self._requests.put(None)

    def status(self) -> str:
        """What is going on, with the time left once that can be told."""
        if self.stopping:
            return "Finishing…"
        spent = time.monotonic() - self._began
        if spent < 1.5 or self.share < 0.05:
            return f"{self.text}…"
        left = spent * (1 - self.share) / self.share
        return f"{self.text}, {duration(left)} left"

    def run(self) -> None:
        if sys.platform == "linux" and not self._urgent:
            os.nice(_NICENESS)  # Qt's priorities do nothing there. This reaches one thread and its offspring
        while request := self._requests.get():
            self._answer(request)

    def _answer(self, request: _Request) -> None:
        try:
            request.progress.check()
            with interruptible(request.progress):
                self._answered.emit(request.number, _Opaque(request.work(request.progress)), None)
        except Cancelled:
            pass
        except Exception as error:
            self._answered.emit(request.number, None, error_message(error))

    def _report(self, number: int, share: float, text: str) -> None:
        if (now := time.monotonic()) - self._last_report > _REPORT_EVERY or text != self.text:
            self._last_report = now
            self._reported.emit(number, share, text)

    def _show(self, number: int, share: float, text: str) -> None:
        if number == self._number and self.busy:
            self.share, self.text = share, text
            self.changed.emit()

    def _deliver(self, number: int, answer: _Opaque | None, problem: str | None) -> None:
        if number != self._number:
            return
        done, self._done, self.busy = self._done, None, False
        if answer and done:
            done(answer.value)
        else:
            self.failed.emit(problem)
        self.changed.emit()


class DebouncedJob(BackgroundJob):
    """Keeps a result up to date with inputs that change all the time, and still finishes."""

    def __init__(self, begin: Callable[[], object], delay_ms: int, parent: QObject) -> None:
        """`begin` submits the work, on the inputs as they are by then."""
        super().__init__(parent)
        self._begin, self._delay_ms, self._stale = begin, delay_ms, False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.now)
        self.changed.connect(self._go_on)

    @property
    def pending(self) -> bool:
        """Whether work is running or due."""
        return self.busy or self._stale

    def soon(self) -> None:
        """Lets running work finish first."""
        self._stale = True
        if not (self.busy or self._timer.isActive()):
            self._timer.start(self._delay_ms)

    def now(self) -> None:
        """Begins at once, in place of any running work."""
        self._stale = False
        self._timer.stop()
        if not self._closed:
            self._begin()

    def cancel(self) -> None:
        """Abandons the running work and any that is due."""
        self._stale = False
        self._timer.stop()
        super().cancel()

    def _go_on(self) -> None:
        if self._stale and not (self.busy or self._timer.isActive()):
            self._timer.start(self._delay_ms)


@dataclass(frozen=True)
class _Opaque:
    """Keeps Qt from turning a result's tuples and dicts into its own containers on the way."""

    value: Any
