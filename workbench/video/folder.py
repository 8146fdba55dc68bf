"""Still pictures as footage."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.images import image_size, read_image
from workbench.video.base import Frame, Video
from workbench.video.picture import resized
from workbench.video.snapshots import Snapshots


class ImageFolder(Video):
    """Pictures as frames. One that cannot be read keeps its number, so that labels fit, and is black."""

    def __init__(
        self, path: Path, snapshots: Snapshots, aspect: float | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.path, self._files = path, tuple(file.absolute() for file in snapshots.files)
        self._aspect, self._times, self._clock = aspect, snapshots.times, snapshots.clock
        self.fps, self.start = snapshots.times.fps, snapshots.start
        self._notes = (*notes, *(f"{path}: {note}" for note in snapshots.notes))
        self._faults: dict[int, str] = {}
        first = next((image for image in map(self._image, self.numbers) if image is not None), None)
        if first is None:
            raise WorkbenchError(self._faults[1])
        self.size = first.shape[1], first.shape[0]

    @property
    def frame_count(self) -> int:
        return len(self._files)

    @property
    def image_files(self) -> tuple[Path, ...]:
        return self._files

    def time(self, number: int) -> float:
        if not 1 <= number <= len(self._files):
            raise self._no_frame(number)
        return float(self._times.at(number))

    @property
    def cuts(self) -> tuple[int, ...]:
        return self._times.cuts

    def _seconds(self, last: int | None) -> np.ndarray | None:
        return self._times.seconds

    def wall_clock(self, number: int) -> datetime | None:
        if self._clock is None or not self.start:
            return super().wall_clock(number)
        self.time(number)
        return self.start + timedelta(seconds=float(self._clock[number - 1]))

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        for number in self.numbers if numbers is None else map(int, numbers):
            time, image = self.time(number), self._image(number)
            yield Frame(np.zeros((*self.size[::-1], 3), np.uint8) if image is None else image, number, time)

    def _image(self, number: int) -> np.ndarray | None:
        try:
            image = read_image(self._files[number - 1])
        except WorkbenchError as error:
            self._faults[number] = str(error)
            return None
        return resized(image, self._shown_size(image.shape[1], image.shape[0]))

    def frame_size(self, number: int) -> tuple[int, int]:
        try:
            return self._shown_size(*image_size(self._files[number - 1]))
        except WorkbenchError:
            return self.size

    def _shown_size(self, width: int, height: int) -> tuple[int, int]:
        return max(round(height * self._aspect), 1) if self._aspect else width, height

    @property
    def damage(self) -> tuple[str, ...]:
        return tuple(
            f"{fault}; frame {number} is black" for number, fault in sorted(self._faults.copy().items())
        )
