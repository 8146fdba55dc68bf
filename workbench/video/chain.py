"""Several recordings of one camera as one video."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from workbench.core.progress import SILENT, Progress
from workbench.video.base import Frame, Video

_MOST_OPEN = 4  # recordings that keep their decoders between reads


class _OpenRecordings(LRUCache[int, Video]):
    """Closes the recording that was read longest ago, so that a day of clips takes no more than a few."""

    def popitem(self) -> tuple[int, Video]:
        place, video = super().popitem()
        video.close()
        return place, video


class Chain(Video):
    """Recordings end to end. Numbers and times run on from each to the next. Pictures keep their own size."""

    def __init__(self, videos: Sequence[Video], path: Path | None = None, notes: Sequence[str] = ()) -> None:
        self.videos, self._notes = tuple(videos), tuple(notes)
        first = videos[0]
        self.path, self.size, self.fps, self.start = path or first.path, first.size, first.fps, first.start
        # The last recording's length is not needed, so it can still be indexed on demand.
        self.offsets = (0, *accumulate(video.frame_count for video in videos[:-1]))
        lengths = (video.time(video.frame_count) + 1 / video.fps for video in videos[:-1])
        self._start_times = (0.0, *accumulate(lengths))
        self._earlier_cuts = tuple(
            offset + cut
            for offset, video in zip(self.offsets, videos[:-1], strict=False)
            for cut in (*video.cuts, video.frame_count + 1)
        )
        self._open, self._lock = _OpenRecordings(_MOST_OPEN), threading.Lock()

    @property
    def recordings(self) -> tuple[Video, ...]:
        return self.videos

    @property
    def cuts(self) -> tuple[int, ...]:
        return self._earlier_cuts + tuple(self.offsets[-1] + cut for cut in self.videos[-1].cuts)

    def _seconds(self, last: int | None) -> np.ndarray:
        parts = [np.empty(0)]
        for offset, start, video in zip(self.offsets, self._start_times, self.videos, strict=True):
            if last is None or last > offset:
                own = video.times(last and last - offset)
                count = video.frame_count if own.seconds is None else len(own.seconds)
                parts.append(start + own.at(np.arange(1, count + 1)))
        return np.concatenate(parts)

    def wall_clock(self, number: int) -> datetime | None:
        recording, own = self.locate(number)
        return self.videos[recording].wall_clock(own)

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
        return Chain([video.for_viewing(threads) for video in self.videos], self.path, self._notes)

    def quick_frame_near(self, number: int) -> int:
        recording, own = self.locate(number)
        return self.offsets[recording] + self.videos[recording].quick_frame_near(own)

    def frame_size(self, number: int) -> tuple[int, int]:
        recording, own = self.locate(number)
        return self.videos[recording].frame_size(own)

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        located = map(self.locate, self.numbers if numbers is None else numbers)
        for recording, run in groupby(located, key=lambda place: place[0]):
            with self._lock:
                self._open[recording] = self.videos[recording]
            for image, number, time in self.videos[recording].frames(own for _, own in run):
                yield Frame(image, self.offsets[recording] + number, self._start_times[recording] + time)

    @property
    def damage(self) -> tuple[str, ...]:
        return tuple(sentence for video in self.videos for sentence in video.damage)

    @property
    def image_files(self) -> tuple[Path, ...]:
        parts = [video.image_files for video in self.videos]
        return tuple(file for part in parts for file in part) if all(parts) else ()

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._notes, *(sentence for video in self.videos for sentence in video.notes))

    def close(self) -> None:
        for video in self.videos:
            video.close()
