"""A video file, read frame-exactly."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from copy import copy
from itertools import count, takewhile
from pathlib import Path
from weakref import WeakSet

import av
import numpy as np

from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.progress import SILENT, Progress
from workbench.video.base import Frame, Video, describe_frames
from workbench.video.container import Decoder, Demuxer, is_damaged
from workbench.video.groups import MAX_FRAMES
from workbench.video.header import StreamTiming, check_size, first_picture
from workbench.video.lazy_index import LazyIndex
from workbench.video.picture import Geometry
from workbench.video.reader import Reader
from workbench.video.stamps import start_in_metadata, start_in_name

_READERS, _VIEWERS = 4, 2  # more only while all are in use: each holds about 40 MB at 1080p


class VideoFile(Video):
    """One recording in any container. `fps` stretches its times, for a time-lapse."""

    def __init__(
        self, path: Path, aspect: float | None = None, threads: int = 1, fps: float | None = None
    ) -> None:
        self.path, self._threads = path, threads
        self._source = path.resolve()  # the working folder may change
        with closing(Demuxer(path)) as demuxer:
            self._timing = StreamTiming.of(demuxer)
            self.start = start_in_name(path) or start_in_metadata(demuxer.container.metadata)
        decoder = Decoder(path)
        with closing(decoder.demuxer):
            first = first_picture(decoder)
            self._geometry = Geometry.of(
                first, float(decoder.demuxer.stream.sample_aspect_ratio or 1), aspect
            )
            check_size(decoder, *self._geometry.size)
        self.size, self.fps = self._geometry.size, fps or self._timing.fps
        self._stretch = self._timing.fps / self.fps

        self._lazy = LazyIndex(self._source, self._timing)
        self._index = self._lazy.index
        self._lock = threading.Lock()
        self._idle: list[Reader] = []
        self._readers, self._usual_readers = WeakSet[Reader](), _READERS
        self._patched: set[int] = set()
        self._replaced: set[int] = set()

    def for_viewing(self, threads: int) -> Video:
        view = copy(self)
        view._threads, view._idle, view._readers, view._usual_readers = threads, [], WeakSet(), _VIEWERS
        return view

    @property
    def indexed(self) -> bool:
        return self._lazy.finished

    @property
    def frame_count(self) -> int:
        self.index()
        return len(self._index)

    @property
    def estimated_count(self) -> int:
        if self.indexed:
            return len(self._index)
        by_size = len(self._index) / self._lazy.share_done if self._lazy.share_done else 1
        return max(round(self._timing.stated_duration * self._timing.fps or by_size), len(self._index), 1)

    def index(self, progress: Progress = SILENT) -> None:
        while self._lazy.grow():
            progress.report(self._lazy.share_done)
        progress.report(1.0)

    def time(self, number: int) -> float:
        if not self._lazy.has(number):
            raise self._no_frame(number)
        return self._index.times[number - 1] * self._stretch

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(self._index.cuts)

    def _seconds(self, last: int | None) -> np.ndarray:
        self._lazy.has(MAX_FRAMES + 1 if last is None else last)
        return np.array(self._index.times[:last]) * self._stretch

    def quick_frame_near(self, number: int) -> int:
        self.time(number)
        index, group = self._index, self._index.group_of_frame(number)
        keys = (
            index.numbers[key.packet]
            for key in index.keys[group : group + 2]
            if key.packet < len(index.numbers)
        )
        return min((key for key in keys if key > 0), key=lambda key: abs(key - number), default=number)

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        reader = None
        try:
            for number in takewhile(self._lazy.has, count(1)) if numbers is None else map(int, numbers):
                time = self.time(number)
                held, reader = reader or self._take_reader(number), None  # one that fails is not kept
                try:
                    image = self._image(held, number)
                except Cancelled:
                    reader = held
                    raise
                reader = held
                yield Frame(image, number, time)
        finally:
            if reader:
                self._keep_reader(reader)

    def _image(self, reader: Reader, number: int) -> np.ndarray:
        picture, is_own = reader.picture(number)
        if not is_own:
            self._replaced.add(number)
        elif picture and is_damaged(picture):
            self._patched.add(number)
        if picture is None:
            return np.zeros((self.size[1], self.size[0], 3), np.uint8)
        try:
            return reader.convert(picture)
        except av.FFmpegError as error:
            raise WorkbenchError(
                f"{self.path}: frame {number} has colours that cannot be converted"
            ) from error

    def _take_reader(self, number: int) -> Reader:
        with self._lock:
            while len(self._idle) > self._usual_readers:
                self._idle.pop(0).close()
            ahead = [reader for reader in self._idle if reader.reaches(number)]
            if ahead or (self._idle and len(self._readers) >= self._usual_readers):
                reader = max(ahead, key=lambda reader: reader.passed) if ahead else self._idle[0]
                self._idle.remove(reader)
                return reader
        reader = Reader(self._source, self._lazy, self._geometry, self._threads)
        self._readers.add(reader)
        return reader

    def _keep_reader(self, reader: Reader) -> None:
        # No lock: the garbage collector may finish a generator, and so come here, while this thread holds it.
        self._idle.append(reader)

    @property
    def damage(self) -> tuple[str, ...]:
        found = list(self._index.damage)
        if self._patched:
            found.append(f"{describe_frames(self._patched)} decoded with errors")
        if self._replaced:
            found.append(f"{describe_frames(self._replaced)} did not decode; the nearest picture stands in")
        return tuple(f"{self.path}: {sentence}" for sentence in found)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
