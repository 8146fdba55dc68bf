"""Several recordings of one camera as one video."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby

from workbench.core.progress import SILENT, Progress
from workbench.video.base import Frame, Video


class Chain(Video):
    """Numbers and times run on from each recording to the next. Pictures keep their own size."""

    def __init__(self, videos: Sequence[Video]) -> None:
        self.videos = tuple(videos)
        self.path, self.size, self.fps = videos[0].path, videos[0].size, videos[0].fps
        # The last recording's length is not needed, so it can still be indexed on demand.
        self.offsets = (0, *accumulate(video.frame_count for video in videos[:-1]))
        lengths = (video.time(video.frame_count) + 1 / video.fps for video in videos[:-1])
        self._start_times = (0.0, *accumulate(lengths))
        self.cuts = tuple(offset + 1 for offset in self.offsets[1:])

    def locate(self, number: int) -> tuple[int, int]:
        """Which recording a frame is in, and its number there."""
        recording = max(bisect_left(self.offsets, number) - 1, 0)
        return recording, number - self.offsets[recording]

    @property
    def frame_count(self) -> int:
        return self.offsets[-1] + self.videos[-1].frame_count

    @property
    def estimated_count(self) -> int:
        return self.offsets[-1] + self.videos[-1].estimated_count

    @property
    def indexed(self) -> bool:
        return self.videos[-1].indexed

    def index(self, progress: Progress = SILENT) -> None:
        self.videos[-1].index(progress)

    def time(self, number: int) -> float:
        recording, own = self.locate(number)
        return self._start_times[recording] + self.videos[recording].time(own)

    def for_viewing(self, threads: int) -> Video:
        return Chain([video.for_viewing(threads) for video in self.videos])

    def quick_frame_near(self, number: int) -> int:
        recording, own = self.locate(number)
        return self.offsets[recording] + self.videos[recording].quick_frame_near(own)

    def frame_size(self, number: int) -> tuple[int, int]:
        recording, own = self.locate(number)
        return self.videos[recording].frame_size(own)

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        located = map(self.locate, self.numbers if numbers is None else numbers)
        for recording, run in groupby(located, key=lambda place: place[0]):
            for image, number, time in self.videos[recording].frames(own for _, own in run):
                yield Frame(image, self.offsets[recording] + number, self._start_times[recording] + time)

    @property
    def damage(self) -> tuple[str, ...]:
        return tuple(sentence for video in self.videos for sentence in video.damage)

    def close(self) -> None:
        for video in self.videos:
            video.close()
