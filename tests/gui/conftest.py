import gc
import shutil
import threading

import pytest
from PySide6.QtCore import QEvent, QThread, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.gui import yard as made_up
from tests.gui.user import User
from tests.support.clips import write_clip
from tests.support.scenes import Yard, walkers
from workbench.core.labels import Labels
from workbench.formats.table import write_detections
from workbench.gui.process import application
from workbench.gui.window import MainWindow
from workbench.project import edits
from workbench.project.source import Source
from workbench.project.store import Project


@pytest.fixture
def launch(qtbot):
    """Starts windows. The test fails if one leaves a thread or a timer running once it is closed."""
    application()
    threads, windows = set(threading.enumerate()), []
    gc.disable()  # as in the app: a collection on a worker would destroy widgets there

    def start():
        windows.append(window := MainWindow())
        window.resize(1366, 740)
        window.show()
        qtbot.waitExposed(window)
        return User(qtbot, window)

    yield start
    for window in windows:
        window.close()
        running = [thread for thread in window.findChildren(QThread) if thread.isRunning()]
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        ticking = [
            timer for timer in window.findChildren(QTimer) if timer.isActive() and not timer.isSingleShot()
        ]
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert (running, ticking) == ([], [])
    windows.clear()
    gc.collect(0)
    gc.enable()
    # Python notes a QThread as a "dummy" thread once code on it asks which thread it is.
    assert [each for each in set(threading.enumerate()) - threads if not each.name.startswith("Dummy")] == []


@pytest.fixture
def newcomer(launch):
    return launch()


@pytest.fixture(scope="session")
def yard_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    write_clip(folder / "yard.mp4", (frame.image for frame in Yard(made_up.FRAMES).frames()), rate=10)
    write_detections(folder / "boxes.txt", made_up.detections())
    return folder


@pytest.fixture
def yard(yard_files, tmp_path):
    """The clip, whose project is set to the recorded boxes and a quick method."""
    folder = shutil.copytree(yard_files, tmp_path / "camera")
    with Project.open(folder / "yard.mp4") as project:
        project.change_settings(source=Source(detections=folder / "boxes.txt"), method="ferns")
    return folder / "yard.mp4"


@pytest.fixture
def user(newcomer, yard):
    """At the yard, and adapting only when asked to."""
    newcomer.open(yard)
    newcomer.click(newcomer.page.panel.automatic)
    assert not newcomer.workspace.learning.automatic
    return newcomer


@pytest.fixture
def measured(user):
    """With check frames, and enough verdicts for the guard to go by."""
    labelling, truth = (
        user.workspace.labelling,
        Labels(walkers(made_up.FRAMES), complete=frozenset(range(1, made_up.FRAMES + 1))),
    )
    labelling.do(edits.import_labels, truth.on(made_up.CHECKS), "checks", True)
    labelling.do(edits.import_labels, truth.on(range(3, made_up.FRAMES, 10)), "frames", False)
    user.settle()
    return user


@pytest.fixture
def pick(monkeypatch):
    """Sets what the system's file dialogs answer."""

    def answer(path):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))

    return answer
