"""The playhead: which frame shows, and how it moves."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from workbench.gui.state.pictures import FrameCache, ScaledFrame
from workbench.video.base import Video
from workbench.video.times import FrameTimes

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_MOST_PER_SECOND = 32  # pictures shown; faster play passes over frames
_IN_CASE = 10  # frames kept behind the playhead until the user does step back
_LONGEST_HOLD = 1.0  # seconds on one picture at 1×, so that snapshots can be watched
_CATCH_UP = 0.25  # seconds of lateness that play makes up for, before it lets the clock slip


class Player(QObject):
    """The playhead, and playback at the footage's own pace."""

    moved = Signal()  # `frame` changed; its picture may still be on the way
    shown = Signal()  # `picture` changed
    changed = Signal()  # `playing`, `speed`, `skips_idle` or `frame_count`

    def __init__(self, video: Video, frame_count: int, parent: QObject) -> None:
        super().__init__(parent)
        self.fps, self.frame_count = video.fps, frame_count
        self.times = FrameTimes(video.fps)  # a steady rate, until the footage has been indexed
        self.frame, self.playing, self.speed, self.skips_idle = 1, False, 1.0, False
        self.picture: ScaledFrame | None = None
        self.idle = np.zeros(0, bool)  # by frame number: known to hold nothing
        self.pictures = FrameCache(video, self)
        self.pictures.arrived.connect(self._arrived)
        self._upcoming: list[int] = []
        self._due = 0.0  # when the picture on show was meant to appear
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)

    def seek(self, frame: int) -> None:
        """Moves the playhead, and goes on playing if it was."""
        self._due = time.monotonic()
        self._move(min(max(int(frame), 1), self.frame_count))

    def step(self, frames: int) -> None:
        """Stops that many frames on, or back if it is negative."""
        self.show(self.frame + frames)

    def show(self, frame: int) -> None:
        """Stops on that frame."""
        self.set_playing(False)
        self.seek(frame)

    def set_playing(self, playing: bool) -> None:
        """Plays or pauses. From the last frame, it plays from the start."""
        if playing != self.playing:
            self.playing = playing
            self.seek(1 if playing and self.frame == self.frame_count else self.frame)
            self.changed.emit()

    def set_speed(self, speed: float) -> None:
        """Plays at that multiple of real time, which is one of `SPEEDS`."""
        self.speed = speed
        self.seek(self.frame)
        self.changed.emit()

    def shift_speed(self, steps: int) -> None:
        """Goes that many steps up `SPEEDS`."""
        self.set_speed(SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)])

    def set_skips_idle(self, skips: bool) -> None:
        """Says whether playback jumps over stretches with no detection."""
        self.skips_idle = skips
        self.seek(self.frame)
        self.changed.emit()

    def set_index(self, count: int, times: FrameTimes) -> None:
        """Replaces the estimates of the footage's length and of its frames' times."""
        self.frame_count, self.times = count, times
        self.seek(self.frame)
        self.changed.emit()

    def set_rendering(self, **changes: Any) -> None:
        """Changes fields of the `Rendering`. The old pictures stay on show until the new ones are there."""
        if (rendering := replace(self.pictures.rendering, **changes)) != self.pictures.rendering:
            self.pictures.rendering = rendering
            self.seek(self.frame)

    def _move(self, frame: int) -> None:
        going_back, self.frame = 0 < self.frame - frame <= _IN_CASE, frame
        capacity = self.pictures.capacity
        self._upcoming = self._following(min(capacity // 3, 15 if self.playing else 12))
        reach = 0 if self.playing else min(2 * capacity // 3, 50 if going_back else _IN_CASE)
        behind = range(frame - 1, max(frame - 1 - reach, 0), -1)
        self.pictures.request([frame, *self._upcoming], behind)
        self.moved.emit()
        self._timer.stop()
        self._arrived(frame)

    def _following(self, count: int) -> list[int]:
        stride = math.ceil(self.fps * self.speed / _MOST_PER_SECOND) if self.playing else 1
        frames, frame = list[int](), self.frame
        while len(frames) < count and frame < self.frame_count:
            frame += stride
            if self.playing and self.skips_idle and frame < len(self.idle) and self.idle[frame]:
                frame += int(self.idle[frame:].argmin()) or len(self.idle) - frame
            frames.append(frame := min(frame, self.frame_count))
        return frames

    def _arrived(self, number: int) -> None:
        if number == self.frame and (picture := self.pictures.get(number)) and picture is not self.picture:
            self.picture = picture
            self.shown.emit()
        if self.playing and not self._timer.isActive():
            self._schedule()

    def _schedule(self) -> None:
        if not self._upcoming:
            self.set_playing(False)
        elif (wait := self._interval()) is not None:
            self._timer.start(max(round(1000 * (self._due + wait - time.monotonic())), 0))

    def _interval(self) -> float | None:
        """Seconds from this picture to the next, once both are there."""
        here, following = self.pictures.get(self.frame), self.pictures.get(self._upcoming[0])
        if not (here and following):
            return None
        usual = math.ceil(self.fps * self.speed / _MOST_PER_SECOND) / self.fps
        stamped = following.time - here.time
        return min(stamped if 0 < stamped < 4 * usual else usual, _LONGEST_HOLD) / self.speed

    def _advance(self) -> None:
        self._due = max(self._due + (self._interval() or 0), time.monotonic() - _CATCH_UP)
        self._move(self._upcoming[0])
