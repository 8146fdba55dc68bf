"""What every source of frames offers."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress
from workbench.video.times import FrameTimes


class Frame(NamedTuple):
    """A picture with its number and time, in the order that a stream's `step` takes them."""

    image: np.ndarray  # (height, width, 3) BGR uint8, upright
    number: int  # from 1
    time: float  # seconds since the first frame


class Video(ABC):
    """Frames by number. Safe to use from several threads at once."""

    path: Path
    size: tuple[int, int]  # width and height of the first frame
    fps: float  # the typical rate; a frame's own time comes from `time`
    start: datetime | None = None  # the wall-clock time of the first frame, if it is known
    offsets: tuple[int, ...] = (0,)  # for each of `recordings`, how many frames come before it

    @property
    @abstractmethod
    def frame_count(self) -> int:
        """Exact, so it waits for the index."""

    @abstractmethod
    def time(self, number: int) -> float:
        """Seconds since the first frame. They run on from one recording to the next."""

    @abstractmethod
    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        """The given frames (by default all), read lazily. Rising order is fastest."""

    @property
    def cuts(self) -> tuple[int, ...]:
        """The frames that do not follow the one before: after a pause or a jump, or in a new recording.

        It never waits, and is whole up to the last frame that has been read or timed.
        """
        return ()

    def times(self, last: int | None = None) -> FrameTimes:
        """The times and cuts of all frames, or of those up to `last`, which waits for less of the index."""
        seconds = self._seconds(last)
        return FrameTimes(self.fps, self.cuts, seconds)

    def _seconds(self, last: int | None) -> np.ndarray | None:
        """The times of the frames up to `last`, as far as there are any. None for a steady rate."""
        return np.array([self.time(number) for number in self.numbers[:last]])

    def wall_clock(self, number: int) -> datetime | None:
        """When a frame was taken, if its recording's start is known."""
        return self.start + timedelta(seconds=self.time(number)) if self.start else None

    @property
    def recordings(self) -> tuple["Video", ...]:
        """The recordings that this footage is made of."""
        return (self,)

    def locate(self, number: int) -> tuple[int, int]:
        """Which of `recordings` a frame is in, and its number there."""
        recording = max(bisect_left(self.offsets, number) - 1, 0)
        return recording, number - self.offsets[recording]

    def read(self, number: int) -> Frame:
        """One frame."""
        return next(self.frames([number]))

    @property
    def numbers(self) -> range:
        """Every frame's number."""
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
    def notes(self) -> tuple[str, ...]:
        """A sentence for each choice made in reading it: files passed over, or an order in doubt."""
        return ()

    @property
    def warnings(self) -> tuple[str, ...]:
        """All that the user should be told: `notes`, then `damage`."""
        return (*self.notes, *self.damage)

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
