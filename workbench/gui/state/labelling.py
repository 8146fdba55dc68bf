"""The project's marks, and the one door that every edit goes through."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.gui.jobs import BackgroundJob, error_message
from workbench.project.edits import Edit
from workbench.project.marks import Kind, Marks, Origin
from workbench.project.store import Project

Then = Callable[[Edit], object]
_DONE = "Done: {}"
_QUICK_ROWS = 30_000  # marks, or boxes in one edit; beyond that, an edit takes longer than a frame lasts


class Labelling(QObject):
    """An edit shows only once it is stored. That is at once, unless there are very many boxes."""

    changed = Signal()
    tracklets_changed = Signal()  # a split or a join came or went
    edited = Signal(str)  # what was done, in words
    failed = Signal(str)

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self.project = project
        self._here: tuple[int, Marks]  # the frame that was asked for last
        self._waiting: deque[tuple[Callable[[], Edit | None], str, Then | None]] = deque()
        self._most_marks = 0  # so far, which bounds the size of a redo
        self._storing = BackgroundJob(self, urgent=True)
        self._storing.changed.connect(self._store_next)
        self._take(project.marks)

    def do(self, edit: Callable[..., Edit], *arguments: Any, then: Then | None = None, rows: int = 0) -> None:
        """`then` is called if it changed anything. `rows` is how many boxes it reaches."""
        self._apply(partial(self.project.do, edit, *arguments), _DONE, then, rows)

    def undo(self, then: Then) -> None:
        self._apply(self.project.undo, "Undone: {}", then)

    def redo(self, then: Then) -> None:
        self._apply(self.project.redo, "Redone: {}", then)

    def finish(self) -> None:
        """Stores the edits that are still waiting. For when the worker has ended."""
        while self._waiting:
            try:
                self._waiting.popleft()[0]()
            except WorkbenchError as error:
                self.failed.emit(error_message(error))

    def store(self, **settings: Any) -> None:
        """Changes the project's settings. They are no labels, so this is no undo step."""
        try:
            self.project.change_settings(**settings)
        except WorkbenchError as error:
            self.failed.emit(error_message(error))

    def announce(self, edit: Edit, wording: str = _DONE) -> None:
        """Tells the window of an edit that the project has stored."""
        self._take(self.project.marks)
        if any(
            Kind.SPLIT.value in marks.kind or Kind.JOIN.value in marks.kind
            for marks in (edit.added, edit.removed)
        ):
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
        self.marks, self._most_marks = marks, max(len(marks), self._most_marks)
        self.regions = marks[marks.kind == int(Kind.REGION)]
        self.checks = marks.boxes.frame[marks.kind == int(Kind.CHECK)]
        self._here = 0, self.regions

    def _apply(self, act: Callable[[], Edit | None], wording: str, then: Then | None, rows: int = 0) -> None:
        if self._storing.busy or max(rows, self._most_marks) > _QUICK_ROWS:
            self._waiting.append((act, wording, then))
            self._store_next()
            return
        try:
            self._stored(wording, then, act())
        except WorkbenchError as error:
            self.failed.emit(error_message(error))

    def _store_next(self) -> None:
        if self._storing.busy or not self._waiting:
            return
        act, wording, then = self._waiting[0]

        def work(progress: Progress) -> Edit | None:
            self._waiting.popleft()  # only now: a request that is cancelled first never runs
            edit, marks = act(), self.project.marks
            _ = marks.between_keyframes, marks.pending_checks  # worked out here, and cached for the window
            return edit

        self._storing.submit(work, partial(self._stored, wording, then))

    def _stored(self, wording: str, then: Then | None, edit: Edit | None) -> None:
        if edit:
            self.announce(edit, wording)
            if then:
                then(edit)


def known(marks: Marks) -> Labels:
    """What was said and what spread from it, as one. For showing only: curves keep the two apart."""
    return replace(marks, origin=np.full_like(marks.origin, Origin.CLICKED)).labels
