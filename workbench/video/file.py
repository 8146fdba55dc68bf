"""A video file, read frame-exactly."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path

import av
import numpy as np
from platformdirs import user_cache_path

from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress
from workbench.video.base import Frame, Video, describe_frames
from workbench.video.container import Decoder, Demuxer, is_damaged
from workbench.video.fingerprint import fingerprint
from workbench.video.header import Timing, check_size, first_picture
from workbench.video.index import FrameIndex
from workbench.video.indexer import Indexer
from workbench.video.picture import Geometry
from workbench.video.reader import Reader

CACHED_FROM_BYTES = 64 << 20  # a smaller file is indexed in a moment
_INDEX_VERSION = 1
_IDLE_READERS = 6


class VideoFile(Video):
    """The index grows on demand, in whichever thread needs more of it."""

    def __init__(self, path: Path, aspect: float | None = None, threads: int = 1) -> None:
        self.path, self._threads = path, threads
        self._source = path.resolve()  # the working folder may change
        with closing(Demuxer(path)) as demuxer:
            self._timing = Timing.of(demuxer)
        decoder = Decoder(path)
        with closing(decoder.demuxer):
            first = first_picture(decoder)
            self._geometry = Geometry.of(
                first, float(decoder.demuxer.stream.sample_aspect_ratio or 1), aspect
            )
            check_size(decoder, *self._geometry.size)
        self.size, self.fps = self._geometry.size, self._timing.fps

        self._cache = _cache_path(path)
        stored = self._cache and FrameIndex.load(self._cache)
        self._index = stored or FrameIndex()
        self._steps = None if stored else Indexer(self._source, self._timing, self._index).steps()
        self._share_indexed = 0.0
        self._failure: WorkbenchError | None = None
        self._indexing, self._lock = threading.Lock(), threading.Lock()
        self._idle: list[Reader] = []
        self._patched: set[int] = set()
        self._replaced: set[int] = set()

    @property
    def indexed(self) -> bool:
        return self._steps is None

    @property
    def frame_count(self) -> int:
        self.index()
        return len(self._index)

    @property
    def estimated_count(self) -> int:
        if self.indexed:
            return len(self._index)
        by_size = len(self._index) / self._share_indexed if self._share_indexed else 1
        return max(round(self._timing.stated_duration * self.fps or by_size), len(self._index), 1)

    def index(self, progress: Progress = SILENT) -> None:
        while self._grow():
            progress.report(self._share_indexed)
        progress.report(1.0)

    def _grow(self) -> bool:
        """Adds a group of pictures, or waits a moment for the thread that is doing so. False at the end."""
        if self._steps is None:
            return False
        if self._indexing.acquire(timeout=0.005):
            try:
                if self._failure:
                    raise self._failure
                if self._steps is not None:
                    self._share_indexed = next(self._steps)
            except StopIteration:
                self._steps = None
                if self._cache:
                    self._index.save(self._cache)
            except BaseException as error:  # the scan cannot go on, and must not pass for a finished one
                self._failure = (
                    error
                    if isinstance(error, WorkbenchError)
                    else WorkbenchError(f"{self.path}: indexing was interrupted")
                )
                raise
            finally:
                self._indexing.release()
        return True

    def _has(self, number: int) -> bool:
        while len(self._index) < number and self._grow():
            pass
        return 1 <= number <= len(self._index)

    def time(self, number: int) -> float:
        if not self._has(number):
            raise self._no_frame(number)
        return self._index.times[number - 1]

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        reader = None
        try:
            for number in takewhile(self._has, count(1)) if numbers is None else map(int, numbers):
                time = self.time(number)
                held, reader = reader or self._take_reader(number), None  # one that fails is not kept
                image = self._image(held, number)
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
            ahead = [reader for reader in self._idle if reader.reaches(number)]
            if ahead or len(self._idle) >= _IDLE_READERS:
                reader = max(ahead, key=lambda reader: reader.passed) if ahead else self._idle[0]
                self._idle.remove(reader)
                return reader
        return Reader(self._source, self._index, self._grow, self._geometry, self._threads)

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


def _cache_path(path: Path) -> Path | None:
    status = path.stat()
    if status.st_size < CACHED_FROM_BYTES:
        return None
    name = f"{fingerprint(path)}-{status.st_mtime_ns}-{av.__version__}-{_INDEX_VERSION}.npz"
    return user_cache_path("detector-workbench", appauthor=False) / "video-index" / name
