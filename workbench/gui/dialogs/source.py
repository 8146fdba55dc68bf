"""Choosing the classes, the detector to start from, the least height, and a teacher."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QWidget

from workbench.adaptation.methods.table import methods_for
from workbench.core.errors import WorkbenchError
from workbench.detectors.onnx.layouts import LAYOUTS
from workbench.gui.dialogs.base import DecimalField, Dialog, PathField, form
from workbench.gui.dialogs.class_picker import ClassPicker
from workbench.gui.jobs import error_message
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.parts import label
from workbench.project.source import Source

Answer = TypeVar("Answer")
_MODELS = "Detectors (*.detector *.onnx)"
_BOXES = "Detections (*.txt *.csv *.json *.xml)"
_ANY = "All files (*)"
_TYPING_MS = 300


class _SourceChoice(Dialog):
    """Tries the choice in the background, and closes only if it works."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str) -> None:
        super().__init__(parent, title, "Use")
        self._project, self._job = workspace.project, workspace.trying
        self.fitting: list[str] = []  # once accepted: the methods that can adapt the choice
        self.classes = ClassPicker(self._project.classes, self._project.marks.classes)
        self._listed = self._project.settings.source.files  # whose classes the picker shows
        self.problem = label("", "caution", wrap=True)
        self.classes.changed.connect(self._follow_classes)
        self.finished.connect(self._job.cancel)

    @property
    def source(self) -> Source:
        """What was chosen."""
        return self._with_classes(self._project.settings.source)

    @property
    def teacher_path(self) -> Path | None:
        """The teacher's file."""
        return self._project.settings.teacher

    def accept(self) -> None:
        self.classes.add_typed()
        source, teacher = self.source, self.teacher_path

        def try_out() -> list[str]:
            if teacher:
                Source.of_file(teacher).open()
            return [method.name for method in methods_for(*source.open_to_teach())]

        self.ok.setEnabled(False)
        self._in_background(try_out, self._works)

    def _works(self, fitting: list[str]) -> None:
        self.fitting = fitting
        super().accept()

    def _with_classes(self, source: Source) -> Source:
        stored = self._project.settings.source
        is_same = source.files == stored.files and self.classes.chosen == self._project.classes
        return source.model_copy(update={"classes": stored.classes if is_same else self.classes.chosen})

    def _list_classes(self, then: Callable[[], object] = lambda: None) -> None:
        source = self.source

        def show(found: tuple[tuple[str, ...], tuple[str, ...]]) -> None:
            self._listed = source.files
            self.classes.set_known(*found)
            then()

        self._in_background(source.known_classes, show)

    def _follow_classes(self) -> None:
        self.ok.setEnabled(bool(self.classes.chosen or self.classes.search.text().strip()))

    def _in_background(self, work: Callable[[], Answer], done: Callable[[Answer], object]) -> None:
        def attempt(_: object) -> Answer | Exception:
            try:
                return work()
            except WorkbenchError as error:
                return error

        def show(answer: Answer | Exception) -> None:
            self._follow_classes()
            if isinstance(answer, Exception):
                self.problem.setText(error_message(answer))
            else:
                done(answer)

        self.problem.clear()
        self._job.submit(attempt, show)


class ClassesDialog(_SourceChoice):
    """Picks classes from the detector's list, or names new ones."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, "Classes")
        self.resize(500, 420)
        about = (
            "Tick what to look for. To teach something new, type its name. Your labels keep their classes."
        )
        self.lay_out(label(about, "muted", wrap=True), self.classes, self.problem)
        self.classes.search.setFocus()
        self._list_classes()


class SourceDialog(_SourceChoice):
    """Chooses the base detector or another tool's boxes, with its classes and a teacher."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, "Detector and teacher")
        self.setMinimumWidth(600)
        source, base = self._project.settings.source, workspace.detections.before
        self.detector = PathField(source.detector, f"{_MODELS};;{_ANY}", "The bundled detector")
        self.detections = PathField(source.detections, f"{_BOXES};;{_ANY}", "None")
        self.teacher = PathField(self._project.settings.teacher, f"{_MODELS};;{_BOXES};;{_ANY}", "None")
        self.output = QComboBox()
        self.output.addItem("Tell from the model")
        for name in LAYOUTS:
            self.output.addItem(name, name)
        self.output.setCurrentIndex(max(self.output.findData(source.layout), 0))
        usual = base.detector.least_height(workspace.video.size[1]) if base and not source.min_height else 0
        self.height_field = DecimalField(decimals=0, maximum=4000, suffix=" px", singleStep=5)
        self.height_field.setSpecialValueText(f"Automatic ({usual:.0f} px)" if usual else "Automatic")
        self.height_field.setValue(round(source.min_height or 0))
        recorded = "Another tool's boxes for this footage, in place of a detector."
        self._form = form(
            ("Detector", self.detector, "A .detector file, or an ONNX model such as YOLO or DETR."),
            ("Output layout", self.output, ""),
            ("Recorded detections", self.detections, recorded),
            ("Classes", self.classes, ""),
            ("Least height", self.height_field, "Smaller finds more distant objects, and takes longer."),
            ("Teacher", self.teacher, "A stronger detector or its boxes, needed only while adapting."),
        )
        self.lay_out(self._form, label("Your labels stay as they are.", "muted"), self.problem)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._list_classes)
        for signal in (self.detector.changed, self.detections.changed, self.output.currentIndexChanged):
            signal.connect(self._follow_files)
        self._form.setRowVisible(self.output, self._is_onnx)
        self._list_classes()

    @property
    def source(self) -> Source:
        """What was chosen."""
        return self._with_classes(
            Source(
                detector=self.detector.path,
                layout=self.output.currentData() if self._is_onnx else None,
                detections=self.detections.path,
                min_height=self.height_field.value() or None,
            )
        )

    @property
    def teacher_path(self) -> Path | None:
        """The teacher's file."""
        return self.teacher.path

    def accept(self) -> None:
        self._typing.stop()
        if self.source.files == self._listed:
            super().accept()
        else:  # the ticks are still those of the last detector
            self._list_classes(then=super().accept)

    @property
    def _is_onnx(self) -> bool:
        return self.detector.edit.text().strip().lower().endswith(".onnx")

    def _follow_files(self) -> None:
        self._form.setRowVisible(self.output, self._is_onnx)
        self.height_field.setSpecialValueText("Automatic")
        self._job.cancel()
        self._follow_classes()
        self._typing.start()
