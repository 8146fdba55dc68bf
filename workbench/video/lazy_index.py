"""An index that grows on demand, in whichever thread needs more of it, and is kept for long files."""

import threading
from pathlib import Path

import av
from platformdirs import user_cache_path

from workbench.core.errors import WorkbenchError
from workbench.video.digest import digest_of
from workbench.video.header import StreamTiming
from workbench.video.index import FrameIndex
from workbench.video.indexer import Indexer

CACHED_FROM_BYTES = 64 << 20  # a smaller file is indexed in a moment
_INDEX_VERSION = 2


class LazyIndex:
    """A file's `FrameIndex`, and the means to extend it."""

    def __init__(self, path: Path, timing: StreamTiming) -> None:
        self._path, self._cache = path, _cache_path(path)
        stored = self._cache and FrameIndex.load(self._cache)
        self.index = stored or FrameIndex()
        self.share_done = 0.0
        self._steps = None if stored else Indexer(path, timing, self.index).steps()
        self._failure: WorkbenchError | None = None
        self._indexing = threading.Lock()

    @property
    def finished(self) -> bool:
        """Whether every frame has been indexed."""
        return self._steps is None

    def grow(self) -> bool:
        """Adds a group of pictures, or waits a moment for the thread that is doing so. False at the end."""
        if self._steps is None:
            return False
        if self._indexing.acquire(timeout=0.005):
            try:
                if self._failure:
                    raise self._failure
                if self._steps is not None:
                    self.share_done = next(self._steps)
            except StopIteration:
                self._steps = None
                if self._cache:
                    self.index.save(self._cache)
            except BaseException as error:  # indexing cannot go on, and must not pass for finished
                self._failure = (
                    error
                    if isinstance(error, WorkbenchError)
                    else WorkbenchError(f"{self._path}: indexing was interrupted")
                )
                raise
            finally:
                self._indexing.release()
        return True

    def has(self, number: int) -> bool:
        """Whether there is such a frame. Indexes as far as it takes to know."""
        while len(self.index) < number and self.grow():
            pass
        return 1 <= number <= len(self.index)


def _cache_path(path: Path) -> Path | None:
    status = path.stat()
    if status.st_size < CACHED_FROM_BYTES:
        return None
    name = f"{digest_of([path])}-{status.st_mtime_ns}-{av.__version__}-{_INDEX_VERSION}.npz"
    return user_cache_path("detector-workbench", appauthor=False) / "video-index" / name
