"""The commands that read or write files: each asks first, then does its work on a worker."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QWidget

from workbench.adaptation.methods.table import methods_for
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.base import Detector
from workbench.formats.annotations import Footage
from workbench.formats.table import read_boxes, read_truth
from workbench.gui.commands import Handlers
from workbench.gui.dialogs.export import CHOICES, DETECTOR, Choice, ExportDialog
from workbench.gui.dialogs.small import AspectDialog, ImportDialog
from workbench.gui.dialogs.source import SourceDialog
from workbench.gui.jobs import threads_for
from workbench.gui.views.banner import Banner
from workbench.gui.views.page import WorkPage
from workbench.project import edits
from workbench.project.database import SUFFIX
from workbench.project.export import export, export_detector
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.video.open import VIDEO_SUFFIXES

FOOTAGE = f"Footage and projects ({' '.join(f'*{end}' for end in (*VIDEO_SUFFIXES, SUFFIX))});;All files (*)"
Change = Callable[[Project], object]


def ask_where(parent: QWidget, lost: Path) -> Path | None:
    title = f"Where is {lost.name} now?"
    if lost.suffix:
        chosen, _ = QFileDialog.getOpenFileName(parent, title, "", FOOTAGE)
    else:
        chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


class FileCommands:
    def __init__(
        self, page: WorkPage, banner: Banner, settings: QSettings, reopen: Callable[[Change], None]
    ) -> None:
        self._page, self._banner, self._settings, self._reopen = page, banner, settings, reopen
        self._workspace, self._project = page.workspace, page.workspace.project

    def handlers(self) -> Handlers:
        return {
            "add_recording": self._add_recording,
            "aspect": self._set_aspect,
            "save_as": self._save_as,
            "detector": self._choose_detector,
            "import_labels": self._import_labels,
            "export_detector": lambda: self._export(DETECTOR),
            "export_other": lambda: self._export(next(each for each in CHOICES if each.what == "report")),
        }

    def _add_recording(self) -> None:
        beside = str(self._project.recordings[-1].path.parent)
        if chosen := QFileDialog.getOpenFileNames(
            self._page, "Add recordings of this camera", beside, FOOTAGE
        )[0]:
            self._reopen(partial(_add_recordings, chosen))

    def _set_aspect(self) -> None:
        dialog = AspectDialog(self._page, self._project.recordings[0].aspect)
        dialog.ask(lambda: self._reopen(partial(_set_aspects, dialog.aspect)))

    def _save_as(self) -> None:
        suggested = self._folder() / f"{Path(self._project.title).stem}{SUFFIX}"
        chosen, _ = QFileDialog.getSaveFileName(
            self._page, "Keep the project in", str(suggested), f"Projects (*{SUFFIX})"
        )
        if chosen:
            self._reopen(lambda project: project.save_as(chosen))

    def _choose_detector(self) -> None:
        settings, base = self._project.settings, self._workspace.detections.before
        usual = base.detector.least_height(self._workspace.video.size[1]) if base else 0
        dialog = SourceDialog(self._page, settings.source, settings.teacher, usual)
        dialog.ask(lambda: self._use_source(dialog.source, dialog.teacher.path))

    def _use_source(self, source: Source, teacher: Path | None) -> None:
        settings = self._project.settings

        def try_out(progress: Progress) -> Detector:
            if teacher:
                Source.of_file(teacher).open()
            return source.open()

        def use(detector: Detector) -> None:
            fits = any(method.name == settings.method for method in methods_for(detector))
            anew = {} if source == settings.source else {"run": None, "threshold": None}
            changes = {
                "source": source,
                "teacher": teacher,
                "method": settings.method if fits else None,
                **anew,
            }
            self._reopen(lambda project: project.change_settings(**changes))

        self._start(try_out, use, "Reading the detector")

    def _import_labels(self) -> None:
        dialog = ImportDialog(self._page)
        dialog.ask(
            lambda: self._import(dialog.file.path, dialog.meaning.currentData(), dialog.as_checks.isChecked())
        )

    def _import(self, path: Path | None, meaning: str, as_checks: bool) -> None:
        assert path
        project, video, labelling, notes = (
            self._project,
            self._workspace.video,
            self._workspace.labelling,
            list[str](),
        )

        def work(progress: Progress) -> edits.Edit:
            footage = Footage.of(video)
            if meaning == "truth":
                labels = read_truth(path, footage=footage, notify=notes.append)
            else:
                boxes = read_boxes(path, footage=footage, notify=notes.append)
                labels = Labels(objects=boxes) if meaning == "objects" else Labels(rejects=boxes)
            inside = labels.on(video.numbers)
            if beyond := len(labels.frames()) - len(inside.frames()):
                notes.append(
                    f"{path}: {beyond:,} of its frames lie past the end of the footage, and were left out"
                )
            progress.check()
            return project.do(edits.import_labels, inside, path.name, as_checks)

        def done(edit: edits.Edit) -> None:
            labelling.announce(edit)
            outcome = f"Imported {path.name}" if edit else f"{path.name} holds nothing that was not known"
            self._banner.tell(". ".join([outcome, *notes]) + ".")

        self._start(work, done, "Importing")

    def _export(self, first: Choice) -> None:
        dialog = ExportDialog(self._page, self._workspace, self._folder(), first)
        dialog.ask(lambda: self._write(dialog.choice, dialog.path))

    def _write(self, choice: Choice, path: Path | None) -> None:
        assert path
        project, layer, threshold = (
            self._project,
            self._workspace.detections.in_use,
            self._workspace.detections.threshold,
        )
        self._settings.setValue("folders/export", str(path.parent))
        self._workspace.store_view_state()

        threads = threads_for(self._workspace.video)

        def work(progress: Progress) -> list[str]:
            if choice is not DETECTOR or not layer:
                return export(project, path, choice.what, choice.format, threads, progress)
            export_detector(layer.detector, path, threshold, project.inputs)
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


def _add_recordings(paths: list[str], project: Project) -> None:
    for path in paths:
        project.add_recording(path)


def _set_aspects(aspect: float | None, project: Project) -> None:
    for index in range(len(project.recordings)):
        project.set_aspect(index, aspect)
