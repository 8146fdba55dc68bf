"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress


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
    def frame_count(self) -> int:
        """Exact, so it waits for the index."""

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

    def for_viewing(self, threads: int) -> "Video":
        """The same frames and index, with decoders of its own, which other work does not move."""
        return self

    def quick_frame_near(self, number: int) -> int:
        """A frame near that one that takes little decoding to reach."""
        return number

    def frame_size(self, number: int) -> tuple[int, int]:
        """Width and height, without decoding the frame."""
        return self.size

    @property
    def indexed(self) -> bool:
        """Whether every frame has been counted."""
        return True

    @property
    def estimated_count(self) -> int:
        """Never waits. Exact once `indexed`."""
        return self.frame_count

    def index(self, progress: Progress = SILENT) -> None:
        """Counts the remaining frames now. Other threads can go on reading meanwhile."""
        progress.report(1.0)

    @property
    def damage(self) -> tuple[str, ...]:
        """A sentence for each fault found so far. Reading may find more."""
        return ()

    @property
    def image_files(self) -> tuple[Path, ...]:
        """Each frame's own file, if the frames are stills."""
        return ()

    def close(self) -> None:  # noqa: B027
        """Lets go of the files that are kept open between reads."""

    def _no_frame(self, number: int) -> WorkbenchError:
        return WorkbenchError(f"{self.path}: has no frame {number}; its frames are 1-{self.frame_count}")


def describe_frames(numbers: set[int], most: int = 8) -> str:
    """Such as "frames 3-7, 12"."""
    ordered = np.array(sorted(numbers.copy()))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    named = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:most])
    rest = sum(map(len, runs[most:]))
    return f"frame{'s' * (len(ordered) > 1)} {named}" + (f" and {rest} more" if rest else "")
