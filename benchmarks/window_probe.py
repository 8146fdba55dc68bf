"""The real window, driven by key presses and clicks, with a clock on what reaches the screen."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence, QPaintEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QWidget

from workbench.gui.display import has_display
from workbench.gui.process import application, keep_responsive
from workbench.gui.views.canvas import FrameView
from workbench.gui.views.page import WorkPage
from workbench.gui.views.tiles import TileGrid
from workbench.gui.views.timeline import Timeline
from workbench.gui.window import MainWindow

PATIENCE = 300.0  # seconds


@contextmanager
def probing(size: tuple[int, int] = (1560, 940)) -> Iterator[Probe]:
    """The app as its command sets it up: in a real window where there is a display, or else offscreen."""
    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application()
    probe = Probe(size)
    try:
        with keep_responsive():
            yield probe
    finally:
        probe.window.close()


class Probe:
    def __init__(self, size: tuple[int, int]) -> None:
        self.painted: dict[type, float] = {}  # when each kind of widget last finished painting
        self.frames: list[tuple[float, int]] = []  # when each new frame did
        self.stalls: list[float] = []
        for kind in (FrameView, Timeline, TileGrid):
            self._watch(kind)
        self.window = MainWindow()
        self.window.resize(*size)
        self.window.show()
        self._beat, self._heart = time.perf_counter(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(self._note_beat)
        self._heart.start()

    @property
    def page(self) -> WorkPage:
        assert self.window.page
        return self.window.page

    @property
    def dialog(self) -> QDialog:
        return next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())

    def open(self, path: Path) -> None:
        old = self.window.page
        self.window.open(path)
        self.until(lambda: self.window.page not in (None, old) and self.page.workspace.player.picture)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def until(self, condition: Callable[[], object]) -> None:
        loop, timer, end = QEventLoop(), QTimer(interval=3), time.perf_counter() + PATIENCE
        timer.timeout.connect(lambda: loop.quit() if condition() or time.perf_counter() > end else None)
        timer.start()
        loop.exec()
        timer.stop()
        if time.perf_counter() > end:
            raise TimeoutError(self.window.banner.text.text() or "the window did not get there")

    def settle(self) -> None:
        """Waits until no work is running or due."""
        self.until(lambda: not self.window.working)

    def pause(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def press(self, key: str) -> None:
        QTest.keySequence(self.page.canvas, QKeySequence(key))

    def click(self, widget: QWidget, point: QPoint) -> None:
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)

    def to_paint(self, act: Callable[[], object], kind: type = FrameView) -> float:
        """Seconds from `act` until such a widget has been painted again."""
        start = time.perf_counter()
        act()
        seen = time.perf_counter()
        self.until(lambda: self.painted.get(kind, 0) > seen)
        return self.painted[kind] - start

    def to_frame(self, act: Callable[[], object]) -> float:
        """Seconds from `act` until the frame that it asks for has been painted."""
        start = time.perf_counter()
        act()
        self.until(lambda: self.frames[-1][1] == self.page.workspace.player.frame)
        return max(self.frames[-1][0] - start, 0)

    def play(self, seconds: float) -> tuple[float, float]:
        """Frames painted a second, and the share of the frames' turns at which no new one was."""
        player = self.page.workspace.player
        self.to_frame(lambda: player.show(1))
        self.pause(0.3)
        self.press("Space")
        first = len(self.frames)
        self.pause(seconds)
        player.set_playing(False)
        gaps = np.diff([when for when, _ in self.frames[first:]])
        dropped = np.maximum(np.round(gaps * player.fps) - 1, 0).sum()
        return len(gaps) / gaps.sum(), dropped / (gaps.sum() * player.fps)

    def _watch(self, kind: type) -> None:
        paint = kind.paintEvent

        def timed(widget: QWidget, event: QPaintEvent) -> None:
            paint(widget, event)
            now = self.painted[kind] = time.perf_counter()
            picture = self.window.page and self.page.workspace.player.picture
            if kind is FrameView and picture and (not self.frames or self.frames[-1][1] != picture.number):
                self.frames.append((now, picture.number))

        kind.paintEvent = timed

    def _note_beat(self) -> None:
        now = time.perf_counter()
        self.stalls.append(now - self._beat)
        self._beat = now
