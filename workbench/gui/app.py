"""Starting the app."""

from __future__ import annotations

import gc
import importlib
import signal
import sys
from pathlib import Path

from workbench.gui.display import check_display


def run(path: Path | None = None, demo: bool = False) -> int:
    """Shows footage or a project, the sample, or else the start page. Returns the exit code."""
    check_display()  # before Qt is imported, which fails less kindly
    gc.disable()  # until `keep_responsive` takes over
    # PySide reads the source of every module that is imported after it, so the large ones go first.
    importlib.import_module("workbench.jobs.adapt")
    from workbench.gui.process import application, keep_responsive
    from workbench.gui.window import MainWindow

    app = application()
    window = MainWindow()
    if demo:
        window.open_sample()
    elif path:
        window.open(path)
    window.show()
    sys.excepthook = lambda _kind, error, _trace: window.report(error)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    with keep_responsive():
        return app.exec()
