"""What adaptation changed, and the errors that are left, as thumbnails that lead to their frames."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from workbench.core.boxes import Boxes
from workbench.core.words import counted
from workbench.events.findings import Finding
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.painting import badge_icon
from workbench.gui.views.parts import claim_keys, column, label
from workbench.gui.views.tiles import TileGrid, animation_around
from workbench.jobs.track_index import NO_TRACKS, TrackIndex


class _Wording(NamedTuple):
    title: str
    style: BoxStyle
    meaning: str


_KINDS = {
    Finding.LOST: _Wording("Objects lost", BoxStyle.LOST, "Found before, and missed now."),
    Finding.GAINED: _Wording("Objects gained", BoxStyle.GAINED, "Missed before, and found now."),
    Finding.REMOVED: _Wording(
        "False alarms removed", BoxStyle.REMOVED, "Known false alarms that no longer fire."
    ),
    Finding.GONE: _Wording(
        "Gone, no verdict", BoxStyle.REMOVED, "No longer found. Mark any real one as correct."
    ),
    Finding.NEW: _Wording("New, no verdict", BoxStyle.DETECTION, "Found only since adapting."),
    Finding.FALSE_ALARMS: _Wording(
        "False alarms left", BoxStyle.FALSE_ALARM, "Known false alarms that still fire."
    ),
    Finding.MISSED: _Wording("Still missed", BoxStyle.CANDIDATE, "Labelled objects that have no box."),
}


@dataclass(frozen=True, eq=False)
class _EventTiles:
    events: TrackIndex
    boxes: Boxes
    lengths: np.ndarray
    style: BoxStyle
    fps: float

    def animation(self, row: int) -> Boxes:
        return animation_around(self.boxes[row], self.events.paths(self.boxes.track[[row]]), self.fps)

    def caption(self, row: int) -> str:
        return counted(int(self.lengths[row]), "frame")

    def badge(self, row: int) -> tuple[BoxStyle, str] | None:
        return None if self.style is BoxStyle.DETECTION else (self.style, "")


class ChangesView(QWidget):
    """The kinds of change with their counts for the current class, and the chosen kind's thumbnails."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.kind = QListWidget()
        self.kind.setAccessibleName("Kind of change")
        self.kind.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.kind.setObjectName("kinds")
        self.kind.setIconSize(QSize(14, 14))
        height = self.fontMetrics().height() + 8
        for kind in _KINDS:
            item = QListWidgetItem(badge_icon(_KINDS[kind].style), _KINDS[kind].title, self.kind)
            item.setSizeHint(QSize(0, height))
        self.kind.setCurrentRow(0)
        self.kind.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.kind.setFixedHeight(len(_KINDS) * height + 2)
        self.grid = TileGrid(workspace, "Changes")
        self._meaning = label("", "small", wrap=True)
        self._shown: object = None
        self.setLayout(column(self.kind, self.grid, self._meaning))
        self.kind.currentRowChanged.connect(self._fill)
        self.grid.picked.connect(self._pick)
        self.grid.released.connect(self._catch_up)
        workspace.changes.changed.connect(self._catch_up)
        workspace.classes.changed.connect(self._catch_up)
        workspace.classes.changed.connect(self._fill)
        self._fill()

    def show_first(self) -> None:
        """The first kind that has anything, which is the lost if there are any."""
        counts = [self._count(kind) for kind in _KINDS]
        self.kind.setCurrentRow(next((index for index, count in enumerate(counts) if count), 0))

    def event(self, event: Any) -> bool:
        return claim_keys(event, arrows_only=True) or super().event(event)

    def _count(self, kind: Finding) -> int:
        return self._workspace.changes.report.count(kind, self._workspace.classes.current)

    def _catch_up(self) -> None:
        report = self._workspace.changes.report
        for index, kind in enumerate(_KINDS):
            self.kind.item(index).setText(f"{_KINDS[kind].title}  ({self._count(kind):,})")
        if report is not self._shown and not self.grid.held:
            self._fill()

    def _fill(self) -> None:
        report = self._shown = self._workspace.changes.report
        kind = list(_KINDS)[self.kind.currentRow()]
        events = report.events.get(kind, NO_TRACKS)
        order = np.argsort(-events.table.count, kind="stable")
        order = order[events.table.class_id[order] == self._workspace.classes.current]
        boxes = events.boxes[events.table.best_row[order]]
        fps = self._workspace.player.fps
        self.grid.set_tiles(_EventTiles(events, boxes, events.table.count[order], _KINDS[kind].style, fps))
        self.grid.empty_text = (
            "None." if kind in report.events else "Adapt first, then see here what changed."
        )
        so_far = f" From {report.share:.0%} of the footage so far." if report.share < 1 else ""
        classes = self._workspace.classes
        self._meaning.setText(f"For {classes.name}. " * classes.several + _KINDS[kind].meaning + so_far)

    def _pick(self) -> None:
        if self.grid.tiles:
            self.grid.select_in_window(self.grid.tiles.boxes[self.grid.selected_rows()])
