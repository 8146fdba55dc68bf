"""Still pictures as footage."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.images import image_size, read_image
from workbench.video.base import Frame, Video
from workbench.video.picture import resized


class ImageFolder(Video):
    """A picture that cannot be read keeps its number, so that labels still fit, and shows as black."""

    fps = 25.0  # stills have no times of their own

    def __init__(self, path: Path, files: Sequence[Path], aspect: float | None = None) -> None:
        self.path, self._files, self._aspect = path, tuple(file.absolute() for file in files), aspect
        self._faults: dict[int, str] = {}
        first = next((image for image in map(self._image, self.numbers) if image is not None), None)
        if first is None:
            raise WorkbenchError(self._faults.get(1, f"{path}: holds no pictures"))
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
        return (number - 1) / self.fps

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
