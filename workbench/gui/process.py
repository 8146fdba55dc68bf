"""Settings of the whole process that the window depends on."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from workbench.core.memory import share_heaps

_SWITCH_SECONDS = 0.0002
_COLLECT_MS = 100


def application() -> QApplication:
    """The one `QApplication`, made if need be."""
    existing = QApplication.instance()
    app = existing if isinstance(existing, QApplication) else QApplication(["workbench"])
    share_heaps()
    app.setApplicationName("Detector Workbench")
    app.setStyle("Fusion")
    return app


@contextmanager
def keep_responsive() -> Iterator[None]:
    """Keeps workers that run Python from holding up the GUI thread.

    That thread gives up the GIL hundreds of times a frame, and by default waits 5 ms to get it back each
    time. A full garbage collection takes longer than a frame too, and on a worker it would destroy Qt
    objects on the wrong thread; so the GUI thread collects, and only the young objects.
    """
    usual = sys.getswitchinterval()
    timer = QTimer(interval=_COLLECT_MS)
    timer.timeout.connect(lambda: gc.collect(1))
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()
    gc.freeze()
    timer.start()
    try:
        yield
    finally:
        timer.stop()
        gc.unfreeze()
        gc.enable()
        sys.setswitchinterval(usual)
