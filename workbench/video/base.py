"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Frame(NamedTuple):
    """In the order that a stream's `step` takes them."""

    image: np.ndarray  # (height, width, 3) BGR uint8, upright
    number: int  # from 1
    time: float  # seconds since the first frame


class Video(ABC):
    """Frames by number. Safe to use from several threads at once."""

    path: Path
    size: tuple[int, int]  # width and height of the first frame
    fps: float  # the typical rate; a frame's own time comes from `time`
    cuts: tuple[int, ...] = ()  # frames that start a new recording, so do not follow the one before

    @property
    @abstractmethod
    def frame_count(self) -> int: ...

    @abstractmethod
    def time(self, number: int) -> float: ...

    @abstractmethod
    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        """The given frames (by default all), read lazily. Rising order is fastest."""

    def read(self, number: int) -> Frame:
        return next(self.frames([number]))

    @property
    def numbers(self) -> range:
        return range(1, self.frame_count + 1)
