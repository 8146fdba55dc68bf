"""The project's marks, and the one door that every edit goes through."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.gui.jobs import sentence
from workbench.project.edits import Edit
from workbench.project.marks import Kind, Marks, Origin
from workbench.project.store import Project


class Labelling(QObject):
    changed = Signal()
    tracklets_changed = Signal()  # a split or a join came or went
    edited = Signal(str)  # what was done, in words
    failed = Signal(str)

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self.project = project
        self._here: tuple[int, Marks]  # the frame that was asked for last
        self._take(project.marks)

    def do(self, edit: Callable[..., Edit], *arguments: Any) -> Edit | None:
        return self._apply(lambda: self.project.do(edit, *arguments), "{}")

    def undo(self) -> Edit | None:
        return self._apply(self.project.undo, "Undone: {}")

    def redo(self) -> Edit | None:
        return self._apply(self.project.redo, "Redone: {}")

    def store(self, **settings: Any) -> None:
        """Changes the project's settings. They are no labels, so this is no undo step."""
        try:
            self.project.change_settings(**settings)
        except WorkbenchError as error:
            self.failed.emit(sentence(error))

    def announce(self, edit: Edit, wording: str = "{}") -> None:
        """Tells the window of an edit that the project has stored."""
        self._take(self.project.marks)
        if any(len(marks.of_kind(Kind.SPLIT, Kind.JOIN)) for marks in (edit.added, edit.removed)):
            self.tracklets_changed.emit()
        self.changed.emit()
        self.edited.emit(wording.format(edit.description))

    def on(self, frame: int) -> Marks:
        if self._here[0] != frame:
            self._here = frame, self.marks[self.marks.boxes.frame == frame]
        return self._here[1]

    def is_marked(self, frame: int, *kinds: Kind) -> bool:
        return not set(kinds).isdisjoint(self.on(frame).kind.tolist())

    def _take(self, marks: Marks) -> None:
        self.marks = marks
        self.regions = marks[marks.kind == int(Kind.REGION)]
        self._here = 0, self.regions

    def _apply(self, act: Callable[[], Edit | None], wording: str) -> Edit | None:
        try:
            edit = act()
        except WorkbenchError as error:
            self.failed.emit(sentence(error))
            return None
        if edit:
            self.announce(edit, wording)
        return edit or None


def known(marks: Marks) -> Labels:
    """What was said and what spread from it, as one. For showing only: curves keep the two apart."""
    return replace(marks, origin=np.full_like(marks.origin, Origin.CLICKED)).labels
