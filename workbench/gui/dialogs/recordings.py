"""The project's recordings: their starts, the rate of pictures, and removing one."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime

from PySide6.QtCore import QDate, QDateTime, Qt, QTime, QTimeZone
from PySide6.QtWidgets import (
    QDateTimeEdit,
    QDialogButtonBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from workbench.core.words import clock, counted
from workbench.gui.dialogs.base import DecimalField, Dialog, form
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.bars import WALL_CLOCK
from workbench.gui.views.parts import STRETCH, button, column, framed, label, row
from workbench.project.store import Project

_FASTEST = 1000.0  # pictures a second


class RecordingsDialog(Dialog):
    """Gathers corrections to the recordings, for `change` to make once all work has stopped."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Recordings", "Apply")
        self.resize(720, 460)
        self._recordings, self._videos = workspace.project.recordings, workspace.video.recordings
        self._starts: dict[int, datetime | None] = {}  # by place; None goes back to the file's own
        self._removed: set[int] = set()
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setHeaderLabels(["Recording", "Starts", "Length"])
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for place, video in enumerate(self._videos):
            length = clock(video.estimated_count / video.fps)
            QTreeWidgetItem(self.table, [video.path.name, self._start_words(place), length])
        # In UTC, which has no hour that daylight saving skips. It stands for the camera's own clock.
        self.start = QDateTimeEdit(displayFormat="yyyy-MM-dd HH:mm:ss", timeZone=QTimeZone.utc())
        self.own_start = button("As the file says", lambda: self._set_start(None), "link")
        self.remove = button("Remove", self._toggle_removal)
        self.rate = DecimalField(decimals=4, maximum=_FASTEST, suffix=" a second")
        own_rate = "" if self._recordings[0].fps else f" ({workspace.video.fps:.4g} a second)"
        self.rate.setSpecialValueText(f"As the footage says{own_rate}")
        self.rate.setValue(self._recordings[0].fps or 0)
        self._first_rate = self.rate.value()
        self.add = button("Add recordings…")
        self.buttons.addButton(self.add, QDialogButtonBox.ButtonRole.ResetRole)
        self.note = label("", "caution", wrap=True)
        fields = form(
            ("Starts at", framed(row(self.start, self.own_start, STRETCH, self.remove)), ""),
            (
                "Rate",
                self.rate,
                "For a folder of pictures or a time-lapse: how many were taken a second.",
            ),
        )
        self.lay_out(framed(column(self.table, margin=6), "card"), fields, self.note)
        self.table.currentItemChanged.connect(self._show_chosen)
        self.start.dateTimeChanged.connect(self._start_edited)
        self.rate.valueChanged.connect(self._describe)
        shown = workspace.player.picture
        here = self.table.topLevelItem(workspace.video.locate(shown.number)[0] if shown else 0)
        assert here
        self.table.setCurrentItem(here)

    def change(self) -> Callable[[Project], None]:
        """The change that the user asked for. It outlives the dialog."""
        starts, removed = dict(self._starts), sorted(self._removed, reverse=True)
        rate = self.rate.value() if self.rate.value() != self._first_rate else None

        def change(project: Project) -> None:
            for place, start in starts.items():
                project.set_start(place, start)
            if rate is not None:
                project.set_fps(rate or None)
            for place in removed:
                project.remove_recording(place)

        return change

    @property
    def _place(self) -> int:
        return self.table.currentIndex().row()

    def _start_of(self, place: int) -> datetime | None:
        return self._starts.get(place) or self._videos[place].start

    def _start_words(self, place: int) -> str:
        if place in self._removed:
            return "To be removed"
        if self._starts.get(place, True) is None:
            return "As the file says"
        start = self._start_of(place)
        return f"{start:{WALL_CLOCK}}" if start else "Unknown"

    def _show_chosen(self) -> None:
        start = self._start_of(self._place) or datetime.now().replace(hour=0, minute=0, second=0)
        day, time = QDate(start.year, start.month, start.day), QTime(start.hour, start.minute, start.second)
        self.start.blockSignals(True)
        self.start.setDateTime(QDateTime(day, time, QTimeZone.utc()))
        self.start.blockSignals(False)
        self._describe()

    def _start_edited(self, moment: QDateTime) -> None:
        known = self._videos[self._place].start
        typed = datetime.fromisoformat(moment.toString("yyyy-MM-dd HH:mm:ss"))
        self._set_start(typed.replace(tzinfo=known.tzinfo if known else None))

    def _set_start(self, start: datetime | None) -> None:
        self._starts[self._place] = start
        if start is None and self._recordings[self._place].start is None:
            del self._starts[self._place]
            self._show_chosen()
        self._describe()

    def _toggle_removal(self) -> None:
        self._removed ^= {self._place}
        self._describe()

    def _describe(self) -> None:
        place, is_removed = self._place, self._place in self._removed
        if item := self.table.currentItem():
            item.setText(1, self._start_words(place))
        self.remove.setText("Keep" if is_removed else "Remove")
        self.remove.setEnabled(is_removed or len(self._removed) + 1 < len(self._videos))
        self.own_start.setVisible(self._starts.get(place, self._recordings[place].start) is not None)
        removing = (
            f"{counted(len(self._removed), 'recording')} will leave the project, with the labels there."
        )
        self.note.setText(
            f"{removing} No file is deleted, and Undo brings both back." if self._removed else ""
        )
        is_changed = bool(self._starts or self._removed) or self.rate.value() != self._first_rate
        self.ok.setEnabled(is_changed)
        self.add.setEnabled(not is_changed)
