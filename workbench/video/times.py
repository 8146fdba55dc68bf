"""When frames were taken, and where footage does not run on from one frame to the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

DEFAULT_FPS = 25.0  # for footage that does not say
_PAUSE_SECONDS, _PAUSE_STEPS = 2.0, 3.25
_NEIGHBOURS = np.arange(-3, 4)  # the frames whose steps give the rate at a frame


def longest_step(fps: float) -> float:
    """The seconds between two frames beyond which a recording of that usual rate has paused."""
    return max(_PAUSE_SECONDS, _PAUSE_STEPS / fps)


def usual_step(times: ArrayLike) -> float:
    """The typical step between these times, which pauses do not sway; 0 if there is none."""
    steps = np.diff(np.unique(np.asarray(times, float)))
    if not len(steps):
        return 0.0
    middle = np.sort(steps)[(len(steps) - 1) // 2]
    return float(steps[abs(steps - middle) <= middle / 4].mean())  # the mean undoes rounding to ticks


@dataclass(frozen=True, eq=False)
class FrameTimes:
    """The times and cuts of some footage, without its pictures. `FrameTimes(fps)` is a steady rate."""

    fps: float  # the usual rate
    cuts: tuple[int, ...] = ()  # rising: the frames that do not follow the one before
    seconds: np.ndarray | None = None  # (frames,) rising; frames beyond these follow at the usual rate

    def at(self, frames: ArrayLike) -> np.ndarray:
        """The time of each of these frames, in seconds from the first."""
        places = np.asarray(frames, np.int64) - 1
        if self.seconds is None or not len(self.seconds):
            return places / self.fps
        known = np.clip(places, 0, len(self.seconds) - 1)
        return self.seconds[known] + (places - known) / self.fps

    def step_at(self, frames: ArrayLike) -> np.ndarray:
        """The usual seconds from one frame to the next around each of these frames, as rates can vary."""
        if self.seconds is None:
            return np.full(np.shape(frames), 1 / self.fps)
        distinct, inverse = np.unique(frames, return_inverse=True)
        steps = np.sort(np.diff(self.at(distinct[:, None] + _NEIGHBOURS)))
        middle = steps[:, (steps.shape[1] - 1) // 2]
        # Timestamps are rounded and jitter, which is no change of rate.
        return np.where(abs(middle * self.fps - 1) < 0.25, 1 / self.fps, middle)[inverse]

    def segment_of(self, frames: ArrayLike) -> np.ndarray:
        """How many cuts come at or before each frame. Frames with no cut between them share the number."""
        return np.searchsorted(np.asarray(self.cuts, np.int64), frames, "right")

    def at_rate(self, fps: float) -> FrameTimes:
        """The same footage, with all its times stretched so that this is the usual rate."""
        return FrameTimes(fps, self.cuts, None if self.seconds is None else self.seconds * (self.fps / fps))
