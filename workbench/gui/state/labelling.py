"""The project's marks, and the one door that every edit goes through."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from workbench.core.errors import WorkbenchError
from workbench.core.progress import Progress
from workbench.gui.jobs import BackgroundJob, error_message
from workbench.project.edits import Edit
from workbench.project.marks import Kind, Marks
from workbench.project.store import Project

Then = Callable[[Edit], object]
_Step = tuple[Callable[[], Edit | None], str, Then | None]  # what stores it, its wording, and what follows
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
        self._waiting: deque[_Step] = deque()
        self._most_marks = 0  # so far, which bounds the size of a redo
        self._storing = BackgroundJob(self, urgent=True)
        self._storing.changed.connect(self._store_next)
        self._take(project.marks)

    def do(self, edit: Callable[..., Edit], *arguments: Any, then: Then | None = None, rows: int = 0) -> None:
        """Stores an edit, and gives `then` the result, which is false if nothing changed.

        `rows` is how many boxes it reaches.
        """
        self._apply(partial(self.project.do, edit, *arguments), _DONE, then, rows)

    def undo(self, then: Then) -> None:
        """Takes back the last edit, and gives it to `then`."""
        self._apply(self.project.undo, "Undone: {}", then)

    def redo(self, then: Then) -> None:
        """Makes the last undone edit again, and gives it to `then`."""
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

    def _announce(self, edit: Edit, wording: str) -> None:
        self._take(self.project.marks)
        if any(
            Kind.SPLIT.value in marks.kind or Kind.JOIN.value in marks.kind
            for marks in (edit.added, edit.removed)
        ):
            self.tracklets_changed.emit()
        self.changed.emit()
        self.edited.emit(wording.format(edit.description))

    def on(self, frame: int) -> Marks:
        """The marks on that frame, of the classes that are looked for."""
        if self._here[0] != frame:
            here = self.marks[self.marks.boxes.frame == frame]
            self._here = frame, here[here.boxes.class_id < len(self.project.classes)]
        return self._here[1]

    def classes_marked(self, frame: int, kind: Kind) -> set[int]:
        """The classes for which the frame has a mark of that kind."""
        here = self.on(frame)
        return set(here.boxes.class_id[here.kind == int(kind)].tolist())

    def _take(self, marks: Marks) -> None:
        self.marks, self._most_marks = marks, max(len(marks), self._most_marks)
        self.regions = marks[marks.kind == int(Kind.REGION)]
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
            self._announce(edit, wording)
        if then and edit is not None:
            then(edit)
