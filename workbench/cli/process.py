"""Settings of the whole process, which libraries read once, as they load."""

import atexit
import gc
import io
import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Work is spread over threads by the product. Pools inside the libraries would only contend with that.
_POOL_SIZES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("OPENCV_FOR_THREADS_NUM", "NUMBA_NUM_THREADS"),
)


def prepare() -> None:
    """Call it before numpy, OpenCV or numba is imported."""
    if "numba" not in sys.modules:
        os.environ.update(dict.fromkeys(_POOL_SIZES, "1"))
        if "NUMBA_CACHE_DIR" not in os.environ and not _is_writable(Path(__file__).parents[1]):
            os.environ["NUMBA_CACHE_DIR"] = _kernel_cache()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name in any script, on any terminal


def pause_collector() -> None:
    """Imports make many objects and no garbage, and searching them costs a third of a second."""
    if "numpy" not in sys.modules:  # otherwise this is part of some other program
        gc.disable()


def finish_starting() -> None:
    """Ends the pause, and keeps OpenCV to one thread."""
    import cv2

    cv2.setNumThreads(1)
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


@contextmanager
def unwinding_when_killed() -> Iterator[None]:
    """Within it, a plain `kill` or a closed terminal stops the work as Ctrl+C does, so no draft is left."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    asked = (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP"))
    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [each for each in asked if each and on_main_thread and signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, leave)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def _kernel_cache() -> str:
    """For a read-only install: the user's cache, or failing that a private folder for this run alone."""
    import platformdirs

    folder = platformdirs.user_cache_path("detector-workbench", False) / "kernels"
    if _is_writable(folder):
        return str(folder)
    private = tempfile.mkdtemp(prefix="workbench-")
    atexit.register(shutil.rmtree, private, ignore_errors=True)
    return private


def _is_writable(folder: Path) -> bool:
    """Tries once. `tempfile` would try other names without end in a folder that Windows protects."""
    probe = folder / f".probe-{secrets.token_hex(8)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError:
        return False
    return True
