"""A video that remembers the pictures it has decoded."""

from collections.abc import Iterable, Iterator

from workbench.video.base import Frame, Video

MOST_BYTES = 160 << 20


class CachedVideo(Video):
    """For the few frames that are scored after every verdict, where seeking would cost more than detecting.

    Once it is full it keeps what it has: the frames come round in a cycle, which defeats keeping the latest.
    """

    def __init__(self, video: Video) -> None:
        self.path, self.size, self.fps = video.path, video.size, video.fps
        self._video = video
        self._kept: dict[int, Frame] = {}

    @property
    def cuts(self) -> tuple[int, ...]:
        return self._video.cuts

    @property
    def frame_count(self) -> int:
        return self._video.frame_count

    def time(self, number: int) -> float:
        return self._video.time(number)

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        wanted, kept = list(self.numbers if numbers is None else numbers), dict(self._kept)
        decoded = self._video.frames(number for number in wanted if number not in kept)
        for number in wanted:
            frame = kept.get(number) or next(decoded)
            if (len(self._kept) + 1) * frame.image.nbytes <= MOST_BYTES:
                self._kept[number] = frame
            yield frame
