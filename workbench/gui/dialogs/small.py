"""Dialogs of a field or two."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox, QWidget

from workbench.gui.dialogs.base import Dialog, PathField, form
from workbench.gui.views.parts import label

ASPECTS = {"As the file says": None, "16:9": 16 / 9, "4:3": 4 / 3, "5:4": 5 / 4, "1:1": 1.0, "9:16": 9 / 16}


class FrameDialog(Dialog):
    """Asks for a frame's number."""

    def __init__(self, parent: QWidget, frame: int, frame_count: int) -> None:
        super().__init__(parent, "Go to a frame", "Go")
        self.setMinimumWidth(260)
        self.frame = QSpinBox(minimum=1, maximum=frame_count, value=frame)
        self.frame.selectAll()
        self.lay_out(form(("Frame", self.frame, "")))
        self.frame.setFocus()


class PoseDialog(Dialog):
    """Asks for a pose's name, and offers those in use."""

    def __init__(self, parent: QWidget, names: Sequence[str], current: str) -> None:
        super().__init__(parent, "Name the pose", "Name it")
        self.pose = QComboBox(editable=True)
        self.pose.addItems(names)
        self.pose.setCurrentText(current)
        hint = "Such as sitting. Name an example or two of each pose, and the fern methods tell them apart."
        self.lay_out(form(("Pose", self.pose, hint)))
        self.pose.setFocus()


class AspectDialog(Dialog):
    """Asks for the picture's true shape."""

    def __init__(self, parent: QWidget, aspect: float | None) -> None:
        super().__init__(parent, "Picture shape", "Use")
        self.shape = QComboBox()
        self.shape.addItems(list(ASPECTS))
        self.shape.setCurrentText(next((name for name, each in ASPECTS.items() if each == aspect), ""))
        hint = (
            "Some recorders squeeze a wide scene into a narrow picture. Set its true shape before you label."
        )
        self.lay_out(form(("Shape", self.shape, hint)))

    @property
    def aspect(self) -> float | None:
        """Width over height, or None for the file's own."""
        return ASPECTS[self.shape.currentText()]


class ImportDialog(Dialog):
    """Asks for a label file, and what its boxes mean."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Import labels", "Import")
        self.setMinimumWidth(560)
        kinds = "Labels (*.txt *.csv *.json *.xml *.yaml *.yml *.zip);;All files (*)"
        self.file = PathField(None, kinds, "A file or a folder")
        self.meaning = QComboBox()
        self.meaning.addItem("All objects on their frames", "truth")
        self.meaning.addItem("Some of the objects", "objects")
        self.meaning.addItem("False alarms", "rejects")
        self.as_checks = QCheckBox("Only measure with them, as check frames")
        self.lay_out(
            form(
                ("Labels", self.file, "MOTChallenge, CVAT, COCO, YOLO, Pascal VOC, CAVIAR or PETS."),
                ("The boxes are", self.meaning, ""),
                ("", self.as_checks, ""),
            ),
            label("Your own labels are never overwritten, and the import can be undone.", "muted", wrap=True),
        )
        self.file.changed.connect(self._follow)
        self.meaning.currentIndexChanged.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.ok.setEnabled(self.file.path is not None)
        self.as_checks.setEnabled(self.meaning.currentData() == "truth")
