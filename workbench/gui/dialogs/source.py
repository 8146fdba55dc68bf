"""Choosing the detector to start from, the least height, and a teacher."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QWidget

from workbench.detectors.onnx.layouts import LAYOUTS
from workbench.gui.dialogs.base import Dialog, PathField, form
from workbench.gui.views.parts import label
from workbench.project.source import Source

_MODELS = "Detectors (*.detector *.onnx)"
_BOXES = "Detections (*.txt *.csv *.json *.xml)"
_ANY = "All files (*)"


class SourceDialog(Dialog):
    def __init__(self, parent: QWidget, source: Source, teacher: Path | None, usual_height: float) -> None:
        super().__init__(parent, "Detector and teacher", "Use")
        self.setMinimumWidth(580)
        self.detector = PathField(source.detector, f"{_MODELS};;{_ANY}", "The bundled person detector")
        self.detections = PathField(source.detections, f"{_BOXES};;{_ANY}", "None")
        self.teacher = PathField(teacher, f"{_MODELS};;{_BOXES};;{_ANY}", "None")
        self.output = QComboBox()
        self.output.addItem("Tell from the model")
        for name in LAYOUTS:
            self.output.addItem(name, name)
        self.output.setCurrentIndex(max(self.output.findData(source.layout), 0))
        given = "" if source.object_class is None else str(source.object_class)
        self.object_class = QLineEdit(given, placeholderText="person, or another name or number")
        usual = (
            f"Automatic ({usual_height:.0f} px)" if usual_height and not source.min_height else "Automatic"
        )
        self.height_field = QSpinBox(maximum=4000, suffix=" px", singleStep=5)
        self.height_field.setSpecialValueText(usual)
        self.height_field.setValue(round(source.min_height or 0))
        self._form = form(
            ("Detector", self.detector, "A .detector file, or an ONNX model such as YOLO or DETR."),
            ("Output layout", self.output, ""),
            ("Class", self.object_class, ""),
            (
                "Recorded detections",
                self.detections,
                "Another tool's boxes for this footage, in place of a detector.",
            ),
            ("Least height", self.height_field, "Smaller finds more distant objects, and takes longer."),
            ("Teacher", self.teacher, "A stronger detector or its boxes, needed only while adapting."),
        )
        self.lay_out(self._form, label("Your labels stay as they are.", "muted"))
        self.detector.changed.connect(self._follow)
        self._follow()

    @property
    def source(self) -> Source:
        name = self.object_class.text().strip() if self._is_onnx else ""
        return Source(
            detector=self.detector.path,
            layout=self.output.currentData() if self._is_onnx else None,
            object_class=int(name) if name.isdecimal() else name or None,
            detections=self.detections.path,
            min_height=self.height_field.value() or None,
        )

    @property
    def _is_onnx(self) -> bool:
        return self.detector.edit.text().strip().lower().endswith(".onnx")

    def _follow(self) -> None:
        for field in (self.output, self.object_class):
            self._form.setRowVisible(field, self._is_onnx)
