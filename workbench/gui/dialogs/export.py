"""Asking where an export goes, and saying what will be in it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QWidget

from workbench.core.words import threshold_words
from workbench.formats.table import FORMATS
from workbench.gui.dialogs.base import Dialog, PathField, form
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.parts import button, label


class Choice(NamedTuple):
    """One entry of the list of exports."""

    title: str
    what: str  # a key of `project.export.EXPORTS`
    format: str | None
    ending: str  # of the suggested name

    @property
    def suffix(self) -> str:
        """What the name must end in; empty for a folder."""
        return Path("name" + self.ending).suffix


DETECTOR = Choice("The detector", "detector", None, ".detector")
CHOICES = (
    DETECTOR,
    Choice("A fern verifier as plain ONNX", "detector", None, "-verifier.onnx"),
    Choice("A report, as one HTML file", "report", None, "-report.html"),
    Choice("A clip with the boxes drawn in", "clip", None, "-boxes.mp4"),
    Choice("Events with their times, as CSV", "events", None, "-events.csv"),
    Choice("A YOLO training set of the reviewed frames", "training-set", "yolo", "-yolo-set"),
    Choice("A COCO training set of the reviewed frames", "training-set", "coco", "-coco-set"),
    *(
        Choice(f"Labels: {each.title}", "labels", each.name, f"-{each.name}{each.suffix}")
        for each in FORMATS.values()
        if each.write
    ),
)
_SUFFIXES = {choice.suffix for choice in CHOICES} - {""}


class ExportDialog(Dialog):
    """Asks what to export and where. It accepts only a name that suits the export."""

    def __init__(self, parent: QWidget, workspace: Workspace, folder: Path, first: Choice) -> None:
        super().__init__(parent, "Export", "Export")
        self.setMinimumWidth(580)
        self._workspace, self._folder, self._stem = workspace, folder, Path(workspace.project.title).stem
        in_use = workspace.detections.in_use
        is_ferns = in_use is not None and in_use.detector.kind == "ferns"
        self._choices = [each for each in CHOICES if is_ferns or not each.ending.endswith(".onnx")]
        self.what = QComboBox(maxVisibleItems=16)
        self.what.addItems([choice.title for choice in self._choices])
        self.what.setCurrentText(first.title)
        self.target = PathField(None, "All files (*)", saving=True)
        self.about, self.caution = label("", "muted", wrap=True), label("", "caution", wrap=True)
        self.about.setMinimumHeight(4 * self.fontMetrics().lineSpacing())
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.stop = button("Stop, and keep the best so far", workspace.learning.stop)
        self.buttons.addButton(self.stop, QDialogButtonBox.ButtonRole.ResetRole)
        self.lay_out(form(("Export", self.what, ""), ("To", self.target, "")), self.about, self.caution)
        self._typed = False
        self.target.edit.textEdited.connect(self._note_typing)
        self.what.currentIndexChanged.connect(self._suggest)
        for signal in (self.target.changed, workspace.learning.job.changed, workspace.detections.replaced):
            signal.connect(self._describe)
        self._suggest()

    @property
    def choice(self) -> Choice:
        """What is to be exported."""
        return self._choices[self.what.currentIndex()]

    @property
    def path(self) -> Path | None:
        """With the suffix that its kind needs, if the user left that out."""
        path, suffix = self.target.path, self.choice.suffix
        if path is None or not path.name or path.suffix.lower() in _SUFFIXES:
            return path
        return path.with_name(path.name + suffix)

    def _mismatch(self) -> str:
        """Why the name does not suit what is exported, if it does not."""
        typed, choice = self.path.suffix.lower() if self.path else "", self.choice
        if typed not in _SUFFIXES or typed == choice.suffix:
            return ""
        meant = next((each.title for each in self._choices if each.suffix == typed), None)
        needed = f"End it in {choice.suffix}" if choice.suffix else "Name a folder"
        other = f", or choose “{meant}” above" if meant else ""
        return f"A name that ends in {typed} does not suit this export. {needed}{other}."

    def _suggest(self) -> None:
        folder = self.target.path.parent if self.target.path else self._folder
        if self._typed and self.target.path and self.target.path.suffix.lower() == self.choice.suffix:
            self._describe()  # the user named the file first, and then chose what suits it
        else:
            self._typed = False
            self.target.set_path(folder / f"{self._stem}{self.choice.ending}")

    def _note_typing(self) -> None:
        self._typed = True

    def _describe(self) -> None:
        mismatch = self._mismatch()
        taken = not mismatch and self.path is not None and os.path.lexists(self.path)
        job = self._workspace.learning.job
        waiting = job.pending and self.choice.what == "detector"
        cautions = {
            mismatch: bool(mismatch),
            "That name is taken: exporting replaces what is there.": taken,
            f"The detector is still adapting to your last edit. {job.status()}": waiting,
        }
        self.caution.setText(" ".join(text for text, holds in cautions.items() if holds))
        self.stop.setVisible(waiting and self._workspace.learning.method.resumable)
        self.ok.setText("Replace" if taken else "Export")
        self.ok.setEnabled(self.path is not None and not (waiting or mismatch))
        self.about.setText(self._about_detector() if self.choice is DETECTOR and not waiting else "")

    def _about_detector(self) -> str:
        detections, learning = self._workspace.detections, self._workspace.learning
        if not (layer := detections.in_use):
            return "The detector is still loading."
        run = learning.run
        origin = (
            f"Adapted with {run.method}" if run else "Not adapted: this is the detector that you started from"
        )
        gain = f", AP {run.before.ap:.3f} → {run.after.ap:.3f}" if run and run.before and run.after else ""
        picture = (
            "The file holds a picture of the scene. Share it as you would the footage."
            if layer.detector.holds_picture
            else "The file holds no picture of the scene."
        )
        names, untaught = self._workspace.classes.names, [] if run else self._workspace.project.new_classes
        pairs = zip(names, map(threshold_words, detections.thresholds_of(layer)), strict=True)
        words = {name: threshold for name, threshold in pairs if name not in untaught}
        lines = [f"{origin}{gain}."]
        if untaught:
            lines.append(f"It does not find {', '.join(untaught)} yet. Draw some examples and adapt first.")
        if len(words) > 1:
            lines.append(f"Its thresholds are {', '.join(map(' '.join, words.items()))}, as in the window.")
        elif words:
            lines.append(f"Its threshold is {''.join(words.values())}, as in the window.")
        return "\n".join([*lines, picture])
