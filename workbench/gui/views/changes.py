"""What adaptation changed, and the errors that are left, as thumbnails that lead to their frames."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from workbench.core.boxes import Boxes
from workbench.core.words import counted
from workbench.gui.state.changes import ChangeKind
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.state.tracks import NO_TRACKS, TrackIndex
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.painting import badge_icon
from workbench.gui.views.parts import claim_keys, column, label
from workbench.gui.views.tiles import TileGrid, animation_around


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
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.kind = QListWidget()
        self.kind.setAccessibleName("Kind of change")
        self.kind.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.kind.setObjectName("kinds")
        self.kind.setIconSize(QSize(14, 14))
        height = self.fontMetrics().height() + 8
        for kind in ChangeKind:
            item = QListWidgetItem(badge_icon(kind.style), kind.title, self.kind)
            item.setSizeHint(QSize(0, height))
        self.kind.setCurrentRow(0)
        self.kind.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.kind.setFixedHeight(len(ChangeKind) * height + 2)
        self.grid = TileGrid(workspace, "Changes")
        self._meaning = label("", "small", wrap=True)
        self._shown: object = None
        self.setLayout(column(self.kind, self.grid, self._meaning))
        self.kind.currentRowChanged.connect(self._fill)
        self.grid.picked.connect(self._pick)
        self.grid.released.connect(self._catch_up)
        workspace.changes.changed.connect(self._catch_up)
        self._fill()

    def show_first(self) -> None:
        """The first kind that has anything, which is the lost if there are any."""
        counts = [self._workspace.changes.report.count(kind) for kind in ChangeKind]
        self.kind.setCurrentRow(next((index for index, count in enumerate(counts) if count), 0))

    def event(self, event: Any) -> bool:
        return claim_keys(event, arrows_only=True) or super().event(event)

    def _catch_up(self) -> None:
        report = self._workspace.changes.report
        for index, kind in enumerate(ChangeKind):
            self.kind.item(index).setText(f"{kind.title}  ({report.count(kind):,})")
        if report is not self._shown and not self.grid.held:
            self._fill()

    def _fill(self) -> None:
        report = self._shown = self._workspace.changes.report
        kind = list(ChangeKind)[self.kind.currentRow()]
        events = report.events.get(kind, NO_TRACKS)
        order = np.argsort(-events.table.count, kind="stable")
        boxes = events.boxes[events.table.best_row[order]]
        fps = self._workspace.player.fps
        self.grid.set_tiles(_EventTiles(events, boxes, events.table.count[order], kind.style, fps))
        self.grid.empty_text = (
            "None." if kind in report.events else "Adapt first, then see here what changed."
        )
        so_far = f" From {report.share:.0%} of the footage so far." if report.share < 1 else ""
        self._meaning.setText(kind.meaning + so_far)

    def _pick(self) -> None:
        if self.grid.tiles:
            self.grid.select_in_window(self.grid.tiles.boxes[self.grid.selected_rows()])
