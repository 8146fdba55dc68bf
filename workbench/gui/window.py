"""The main window: its menus, and opening and closing projects."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QMargins, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QIcon, QKeyEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu, QStackedWidget

from workbench.core.errors import WorkbenchError
from workbench.core.files import bundled
from workbench.core.progress import Progress
from workbench.gui.commands import Handlers, page_commands
from workbench.gui.dialogs.keys import KeysDialog
from workbench.gui.files import FOOTAGE, Change, FileCommands, ask_where
from workbench.gui.jobs import BackgroundJob, as_sentence, error_message
from workbench.gui.keys import KeyMap
from workbench.gui.state.workspace import Workspace
from workbench.gui.theme import DARK, LIGHT, apply_theme, colours
from workbench.gui.views.banner import Banner
from workbench.gui.views.page import WorkPage
from workbench.gui.views.parts import column, framed
from workbench.gui.views.start import StartPage
from workbench.jobs.demo import open_demo
from workbench.project import places
from workbench.project.store import Project
from workbench.video.base import Video

TITLE = "Detector Workbench"
_MOST_NOTES = 4
_Then = Callable[[WorkPage, Any], object]


@dataclass(frozen=True)
class _Opened:
    project: Project
    video: Video | None  # None while some footage is missing
    states: Sequence[str]  # of the recordings
    problem: str
    outcome: object  # what the change returned


class MainWindow(QMainWindow):
    """Shows the start page or one project's page, and owns the menus and the banner."""

    def __init__(self) -> None:
        super().__init__()
        self.settings = QSettings(str(places.data_folder() / "window.ini"), QSettings.Format.IniFormat, self)
        self.keys = KeyMap(self.settings, self)
        self.page: WorkPage | None = None
        self.opening = BackgroundJob(self, urgent=True)
        self.handlers: Handlers = {}
        self._sweep = QTimer(self, singleShot=True, interval=500)  # closed models hold each other
        self._sweep.timeout.connect(lambda: gc.collect())
        self._unclaimed: list[Project] = []  # opened by a worker, and closed here unless a page takes it
        light = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light
        apply_theme(
            self, LIGHT if self.settings.value("theme", "light" if light else "dark") == "light" else DARK
        )
        self.start, self._pages = StartPage(self.keys), QStackedWidget()
        self._pages.addWidget(self.start)
        self.setCentralWidget(central := framed(column(self._pages)))
        self.banner = Banner(central)
        self._build_menus()
        self.setWindowIcon(QIcon(str(bundled("resources/icons/app.svg"))))
        self.setAcceptDrops(True)
        if geometry := self.settings.value("layout/window"):
            self.restoreGeometry(geometry)
        else:
            self.resize(
                self.screen().availableSize().shrunkBy(QMargins(0, 16, 0, 16)).boundedTo(QSize(1560, 940))
            )
        self.start.chosen.connect(self.open)
        self.opening.failed.connect(self._not_opened)
        self._show_start()

    @property
    def working(self) -> bool:
        """Whether any work is running or due, or has yet to stop."""
        closing = len(self.findChildren(Workspace)) > (self.page is not None)
        return closing or any(job.pending for job in self.findChildren(BackgroundJob))

    def open(self, path: Path) -> None:
        """Opens footage or a project in the background."""
        self._open(path.name, partial(Project.open, path))

    def open_sample(self) -> None:
        """Opens the bundled clip's project."""
        self._open("the sample", open_demo)

    def reopen(self, change: Change, then: _Then | None = None) -> None:
        """Changes what the project is built on, with all work on it stopped, and shows it anew.

        If the change succeeds, `then` gets the new page and what the change returned.
        """
        if self.page:
            project = self.page.workspace.project
            self.start.set_opening(project.title)
            self._close_page(
                then=partial(self._open, project.title, partial(Project.open, project.path), change, then)
            )

    def close_project(self) -> None:
        """Goes back to the start page."""
        self.opening.cancel()
        self.banner.hide()
        self._close_page()
        self._show_start()

    def report(self, error: BaseException) -> None:
        """Shows an error that nothing else has handled."""
        self.banner.warn(error_message(error))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.settings.setValue("layout/window", self.saveGeometry())
        self.hide()  # at once, even if a worker needs a moment
        self.close_project()
        self.opening.close()
        for workspace in self.findChildren(Workspace):
            workspace.finish_closing(wait=True)
        self.opening.wait()
        self._close_unclaimed()
        self.settings.sync()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open(next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        held = (keys[0].key() for keys in self.keys["before"].shortcuts())  # type: ignore[index]
        if not event.isAutoRepeat() and event.key() in held:
            self._release_before()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and not self.isActiveWindow():
            self._release_before()
        super().changeEvent(event)

    def _release_before(self) -> None:
        if self.page and self.page.workspace.review.showing_before:
            self.page.workspace.review.set_view(showing_before=False)

    def _build_menus(self) -> None:
        menus: dict[str, QMenu] = {}
        for name, command in self.keys.commands.items():
            if command.menu not in menus:
                menus[command.menu] = self.menuBar().addMenu(f"&{command.menu}")
            if command.gap:
                menus[command.menu].addSeparator()
            menus[command.menu].addAction(self.keys[name])
            self.keys[name].triggered.connect(partial(self._perform, name))

    def _perform(self, name: str, checked: bool = False) -> None:
        self.handlers[name]()

    def _offer(self, handlers: Handlers) -> None:
        self.handlers = handlers | {
            "open": self._ask_for_file,
            "open_folder": self._ask_for_folder,
            "open_sample": self.open_sample,
            "quit": self.close,
            "theme": self._switch_theme,
            "keys": lambda: KeysDialog(self, self.keys).open(),
        }
        for name in self.keys.commands:
            self.keys[name].setEnabled(name in self.handlers)

    def _switch_theme(self) -> None:
        self.settings.setValue("theme", "light" if colours() is DARK else "dark")
        apply_theme(self, LIGHT if colours() is DARK else DARK)

    def _ask_for_file(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(
            self, "Open", str(self.settings.value("folders/footage", "")), FOOTAGE
        )
        if chosen:
            self.settings.setValue("folders/footage", str(Path(chosen).parent))
            self.open(Path(chosen))

    def _ask_for_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Open a folder of recordings or pictures"):
            self.open(Path(chosen))

    def _show_start(self) -> None:
        self._offer({})
        self.start.set_opening(None)
        self.start.set_recent(places.recent_footage())
        self.setWindowTitle(TITLE)

    def _open(
        self, name: str, load: Callable[[], Project], change: Change | None = None, then: _Then | None = None
    ) -> None:
        self.banner.hide()
        self.start.set_opening(name)

        def work(progress: Progress) -> _Opened:
            project, problem, outcome = load(), "", None
            self._unclaimed.append(project)
            try:
                if change:
                    outcome = change(project)
            except WorkbenchError as error:  # the project still opens, as it was
                problem = error_message(error)
            states = [recording.status() for recording in project.recordings]
            return _Opened(
                project, None if "missing" in states else project.open_video(), states, problem, outcome
            )

        self.opening.submit(work, partial(self._show, then))

    def _not_opened(self, problem: str) -> None:
        self._close_unclaimed()
        self.start.set_opening(None)
        self.banner.warn(problem)

    def _show(self, then: _Then | None, opened: _Opened) -> None:
        project = opened.project
        if opened.video is None:
            self._offer_to_find(project, opened.states.index("missing"), opened.problem)
            return
        self._unclaimed = [other for other in self._unclaimed if other is not project]
        self._close_unclaimed()
        self._close_page()
        workspace = Workspace(project, opened.video, self)
        workspace.failed.connect(self.banner.warn)
        workspace.detections.loading.failed.connect(self._offer_another_detector)
        workspace.invalidated.connect(lambda: self.reopen(lambda _: None), Qt.ConnectionType.QueuedConnection)
        workspace.start()
        self.page = WorkPage(workspace, self.keys, self.settings)
        files = FileCommands(self.page, self.banner, self.settings, self.reopen)
        self._offer(page_commands(self.page) | files.handlers() | {"close": self.close_project})
        workspace.review.refresh()
        self._pages.setCurrentIndex(self._pages.addWidget(self.page))
        self.page.canvas.setFocus()
        self.banner.float_over(self.page.canvas)
        self.setWindowTitle(f"{project.title} – {TITLE}")
        if opened.problem:
            self.banner.warn(opened.problem)
        elif "changed" in opened.states:
            self._offer_to_accept(project, opened.states.index("changed"))
        elif project.notes:
            notes = " ".join(map(as_sentence, project.notes[:_MOST_NOTES]))
            self.banner.warn(notes, "Recordings…", self.keys["recordings"].trigger)
        if then and not opened.problem:
            then(self.page, opened.outcome)

    def _offer_to_accept(self, project: Project, index: int) -> None:
        path = project.recordings[index].path
        accept = partial(self.reopen, lambda again: again.relink(index, path))
        self.banner.warn(
            f"{path} has changed since it was labelled, so labels may not fit it.", "They fit", accept
        )

    def _offer_another_detector(self, problem: str) -> None:
        self.banner.warn(problem, "Choose a detector…", self.keys["detector"].trigger)

    def _offer_to_find(self, project: Project, index: int, problem: str) -> None:
        lost, load = project.recordings[index], partial(Project.open, project.path)

        def find() -> None:
            if found := ask_where(self, lost.path):
                self._open(lost.path.name, load, lambda project: project.relink(index, found))

        self._not_opened(problem)
        self.banner.warn(
            problem or f"{lost.path} is no longer there. Your labels are safe.", "Find it…", find
        )

    def _close_page(self, then: Callable[[], object] | None = None) -> None:
        """Removes the page at once. Its project closes when the work on it has stopped."""
        page, self.page = self.page, None
        if not page:
            return
        self._offer({})
        self.banner.float_over(None)
        page.workspace.closed.connect(page.workspace.project.close)
        page.workspace.closed.connect(self._sweep.start)
        if then:
            page.workspace.closed.connect(then)
        page.remember_layout()
        page.workspace.close()
        self._pages.removeWidget(page)
        page.deleteLater()

    def _close_unclaimed(self) -> None:
        while self._unclaimed:
            self._unclaimed.pop().close()
