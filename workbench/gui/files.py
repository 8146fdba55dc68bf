"""The commands that read or write files: each asks first, then does its work on a worker."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from workbench.adaptation.methods.table import DEFAULT_METHOD
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.gui.commands import Handlers
from workbench.gui.dialogs.export import CHOICES, DETECTOR, Choice, ExportDialog
from workbench.gui.dialogs.recordings import RecordingsDialog
from workbench.gui.dialogs.small import AspectDialog, ImportDialog
from workbench.gui.dialogs.source import ClassesDialog, SourceDialog
from workbench.gui.jobs import as_sentence, threads_for
from workbench.gui.views.banner import Banner
from workbench.gui.views.page import WorkPage
from workbench.jobs.labels import Meaning, read_label_file
from workbench.project import edits
from workbench.project.database import SUFFIX
from workbench.project.export import export, export_detector
from workbench.project.store import Project
from workbench.video.listing import VIDEO_SUFFIXES

FOOTAGE = f"Footage and projects ({' '.join(f'*{end}' for end in (*VIDEO_SUFFIXES, SUFFIX))});;All files (*)"
Change = Callable[[Project], object]
Reopen = Callable[[Change, Callable[[WorkPage, Any], object] | None], None]  # see `MainWindow.reopen`


def ask_where(parent: QWidget, lost: Path) -> Path | None:
    """Asks where footage has moved to. None if the user gives up."""
    title = f"Where is {lost.name} now?"
    if lost.suffix:
        chosen, _ = QFileDialog.getOpenFileName(parent, title, "", FOOTAGE)
    else:
        chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


class FileCommands:
    """The commands that read or write files, or change the project's footage or detector."""

    def __init__(self, page: WorkPage, banner: Banner, settings: QSettings, reopen: Reopen) -> None:
        self._page, self._banner, self._settings, self._reopen = page, banner, settings, reopen
        self._workspace, self._project = page.workspace, page.workspace.project

    def handlers(self) -> Handlers:
        """The handler of each of them, by its name in the key map."""
        return {
            "add_recording": self._add_recording,
            "recordings": self._edit_recordings,
            "undo": partial(self._undo, False),
            "redo": partial(self._undo, True),
            "classes": lambda: self._choose_source(ClassesDialog(self._page, self._workspace)),
            "aspect": self._set_aspect,
            "save_as": self._save_as,
            "detector": lambda: self._choose_source(SourceDialog(self._page, self._workspace)),
            "import_labels": self._import_labels,
            "export_detector": lambda: self._export(DETECTOR),
            "export_other": lambda: self._export(next(each for each in CHOICES if each.what == "report")),
        }

    def _add_recording(self) -> None:
        beside = str(self._project.recordings[-1].path.parent)
        if chosen := QFileDialog.getOpenFileNames(
            self._page, "Add recordings of this camera", beside, FOOTAGE
        )[0]:
            self._reopen(lambda project: project.add_recordings(chosen), self._show_added)

    def _show_added(self, page: WorkPage, notes: list[str]) -> None:
        added = page.workspace.project.next_undo or ""
        show = self._banner.warn if notes else self._banner.tell
        show(" ".join(map(as_sentence, notes or [f"Done: {added}"])), "Undo", page.keys["undo"].trigger)

    def _edit_recordings(self) -> None:
        dialog = RecordingsDialog(self._page, self._workspace)
        dialog.add.clicked.connect(dialog.reject)
        dialog.add.clicked.connect(
            self._page.keys["add_recording"].trigger, Qt.ConnectionType.QueuedConnection
        )
        dialog.ask(lambda: self._reopen(dialog.change(), None))

    def _undo(self, again: bool) -> None:
        if self._project.step_changes_timeline(forward=again):  # every frame number may change
            self._reopen(Project.redo if again else Project.undo, partial(_show_undone, again))
        else:
            self._workspace.undo(again)

    def _set_aspect(self) -> None:
        dialog = AspectDialog(self._page, self._project.recordings[0].aspect)
        dialog.ask(lambda: self._reopen(partial(_set_aspects, dialog.aspect), None))

    def _save_as(self) -> None:
        suggested = self._folder() / f"{Path(self._project.title).stem}{SUFFIX}"
        chosen, _ = QFileDialog.getSaveFileName(
            self._page, "Keep the project in", str(suggested), f"Projects (*{SUFFIX})"
        )
        if chosen:
            self._reopen(lambda project: project.save_as(chosen), None)

    def _choose_source(self, dialog: ClassesDialog | SourceDialog) -> None:
        def use() -> None:
            settings, new = self._project.settings, set(dialog.classes.new).difference(self._project.classes)
            changes: dict[str, Any] = {"source": dialog.source, "teacher": dialog.teacher_path}
            if dialog.source != settings.source:
                changes |= {"run": None, "thresholds": {}}
            elif dialog.teacher_path == settings.teacher:
                return
            if dialog.fitting and self._workspace.learning.method.name not in dialog.fitting:
                changes["method"] = None if DEFAULT_METHOD in dialog.fitting else dialog.fitting[0]
            self._reopen(lambda project: project.change_settings(**changes), partial(_begin_teaching, new))

        dialog.ask(use)

    def _import_labels(self) -> None:
        dialog = ImportDialog(self._page)
        dialog.ask(
            lambda: self._import(dialog.file.path, dialog.meaning.currentData(), dialog.as_checks.isChecked())
        )

    def _import(self, path: Path | None, meaning: Meaning, as_checks: bool) -> None:
        assert path
        video, classes, notes = self._workspace.video, self._project.classes, list[str]()

        def imported(edit: edits.Edit) -> None:
            outcome = f"Imported {path.name}" if edit else f"{path.name} holds nothing that was not known"
            self._banner.tell(" ".join(map(as_sentence, [outcome, *notes])))

        def store(labels: Labels) -> None:
            rows = len(labels.objects) + len(labels.rejects) + len(labels.complete)
            self._workspace.labelling.do(
                edits.import_labels, labels, path.name, as_checks, then=imported, rows=rows
            )

        # Only the reading can be cancelled, so whatever is stored is also shown.
        self._start(
            lambda _: read_label_file(path, meaning, video, classes, notes.append), store, "Importing"
        )

    def _export(self, first: Choice) -> None:
        dialog = ExportDialog(self._page, self._workspace, self._folder(), first)
        dialog.ask(lambda: self._write(dialog.choice, dialog.path))

    def _write(self, choice: Choice, path: Path | None) -> None:
        assert path
        project, detections = self._project, self._workspace.detections
        layer, thresholds = detections.in_use, detections.chosen_thresholds
        self._settings.setValue("folders/export", str(path.parent))
        self._workspace.store_view_state()

        threads = threads_for(self._workspace.video)

        def work(progress: Progress) -> list[str]:
            if choice is not DETECTOR or not layer:
                return export(project, path, choice.what, choice.format, threads, progress)
            export_detector(layer.detector, path, thresholds, project.inputs)
            fed = " --detections BOXES.txt" if project.settings.source.detections else ""
            return [f'To run it: workbench detect VIDEO --detector "{path}"{fed} -o found.txt']

        self._start(
            work, lambda notes: self._banner.tell(". ".join([f"Exported {path.name}", *notes])), "Exporting"
        )

    def _start(self, work: Callable[[Progress], Any], done: Callable[[Any], object], text: str) -> None:
        job = self._workspace.files
        if job.busy:  # a newer request would cancel it
            self._banner.warn(f"{job.text} is still going on. Wait for it or cancel it, then try again.")
        else:
            self._banner.hide()
            job.submit(work, done, text)

    def _folder(self) -> Path:
        return Path(str(self._settings.value("folders/export", str(Path.home()))))


def _show_undone(again: bool, page: WorkPage, edit: edits.Edit | None) -> None:
    if edit is not None:
        page.workspace.notified.emit(f"{'Redone' if again else 'Undone'}: {edit.description}")


def _begin_teaching(new: set[str], page: WorkPage, _: object) -> None:
    classes = page.workspace.classes
    if taught := [class_id for class_id, name in enumerate(classes.names) if name in new]:
        classes.choose(taught[0])


def _set_aspects(aspect: float | None, project: Project) -> None:
    for index in range(len(project.recordings)):
        project.set_aspect(index, aspect)
