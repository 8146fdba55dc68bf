"""The gallery of tracklets: many verdicts' worth at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from workbench.core.boxes import NONE, Boxes
from workbench.core.words import counted
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.shapes import VERDICT_STYLES, BoxStyle
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.painting import class_icon
from workbench.gui.views.parts import chooser, claim_keys, column, label, row
from workbench.gui.views.tiles import TileGrid, animation_around
from workbench.jobs.overview import TrackletSummary
from workbench.project.marks import Kind, Marks

_PAGE = 128  # tiles
_BY_USE = "Most useful"
SORTS: dict[str, Callable[[TrackletSummary], np.ndarray]] = {
    _BY_USE: lambda summary: summary.verdict != NONE,
    "Highest score": lambda summary: -summary.boxes.score,
    "Lowest score": lambda summary: summary.boxes.score,
    "Longest": lambda summary: summary.first - summary.last,
    "Shortest": lambda summary: summary.last - summary.first,
    "Earliest": lambda summary: summary.first,
    "By verdict": lambda summary: summary.verdict,
    "Most changed": lambda summary: -summary.disagreement,
}
FILTERS: dict[str, Callable[[TrackletSummary, float], np.ndarray]] = {
    "All": lambda summary, fps: np.ones(len(summary.boxes), bool),
    "No verdict": lambda summary, fps: summary.verdict == NONE,
    "Correct": lambda summary, fps: summary.verdict == Kind.OBJECT,
    "False alarms": lambda summary, fps: summary.verdict == Kind.REJECT,
    "Wrong boxes": lambda summary, fps: summary.verdict == Kind.MISPLACED,
    "Over threshold": lambda summary, fps: summary.is_shown,
    "Under threshold": lambda summary, fps: ~summary.is_shown,
    "1 s or longer": lambda summary, fps: summary.last - summary.first + 1 >= fps,
    "Under 1 s": lambda summary, fps: summary.last - summary.first + 1 < fps,
    "Changed": lambda summary, fps: summary.disagreement >= 0.5,
}


@dataclass(frozen=True, eq=False)
class _TrackletTiles:
    summary: TrackletSummary
    boxes: Boxes
    leaders: np.ndarray  # each tile's row in the summary
    tile_of: np.ndarray  # each summary row's tile, or NONE
    sizes: np.ndarray  # tracklets in each tile
    labelling: Labelling
    fps: float
    looked_up: dict[tuple[Marks, int], np.ndarray] = field(default_factory=dict)

    def members(self, tiles: list[int]) -> Boxes:
        return self.summary.boxes[np.isin(self.tile_of, tiles)]

    def animation(self, row: int) -> Boxes:
        if self.sizes[row] > 1:  # every one that a verdict would reach, held long enough to see
            return self.members([row])[np.arange(4 * min(self.sizes[row], 40)) // 4]
        return animation_around(self.boxes[row], self.summary.tracks.paths(self.boxes.track[[row]]), self.fps)

    def caption(self, row: int) -> str:
        leader = self.leaders[row]
        if self.summary.is_miss[leader]:
            return "missed?"
        seconds = (self.summary.last[leader] - self.summary.first[leader] + 1) / self.fps
        length = (
            f"{seconds:.1f}s"
            if seconds < 9.9
            else f"{seconds:.0f}s"
            if seconds < 100
            else f"{seconds / 60:.0f}m"
        )
        return f"{self.boxes.score[row]:.2f}  {length}"

    def badge(self, row: int) -> tuple[BoxStyle, str] | None:
        repeats = f"×{self.sizes[row]}" if self.sizes[row] > 1 else ""
        # From the marks as they are now, which the summary may trail.
        marks, (page, place) = self.labelling.marks, divmod(row, _PAGE)
        if (marks, page) not in self.looked_up:
            self.looked_up.clear()
            self.looked_up[marks, page] = marks.verdicts(self.boxes[page * _PAGE : (page + 1) * _PAGE])
        verdict = self.looked_up[marks, page][place]
        if verdict != NONE:
            return VERDICT_STYLES[verdict], repeats
        return (BoxStyle.DETECTION, repeats) if repeats else None


class Gallery(QWidget):
    """The tracklets as thumbnails, sorted and filtered."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.sort, self.filter = chooser(*SORTS, name="Sort by"), chooser(*FILTERS, name="Show")
        names = workspace.classes.names
        self.classes = chooser("All classes", name="Class")
        for class_id, name in enumerate(names):
            self.classes.addItem(class_icon(class_id), name)
        self.choosers = [self.sort, self.filter, *[self.classes] * workspace.classes.several]
        self.grid = TileGrid(workspace, "Tracklets")
        self._count = label("", "muted")
        self._tiles: _TrackletTiles | None = None
        self.setLayout(column(row(self.sort, self.filter), self.classes, self.grid, self._count))
        self.classes.setVisible(workspace.classes.several)
        for each in self.choosers:
            each.currentIndexChanged.connect(self._fill)
        self.grid.picked.connect(self._pick)
        self.grid.released.connect(self._catch_up)
        workspace.overview.changed.connect(self._catch_up)
        self._fill()

    def event(self, event: Any) -> bool:
        return claim_keys(event, arrows_only=True) or super().event(event)

    def _catch_up(self) -> None:
        stale = not self._tiles or self._tiles.summary is not self._workspace.overview.summary
        if stale and not self.grid.held:
            self._fill()

    def _fill(self) -> None:
        summary, fps = self._workspace.overview.summary, self._workspace.player.fps
        base = self._workspace.detections.before
        if not (summary and base and base.store.done):
            self.grid.empty_text = "Tracklets appear here as detection goes on."
            return
        order = np.argsort(SORTS[self.sort.currentText()](summary), kind="stable")
        rows = order[FILTERS[self.filter.currentText()](summary, fps)[order]]
        if self.classes.currentIndex():
            rows = rows[summary.boxes.class_id[rows] == self.classes.currentIndex() - 1]
        keys = (8 * summary.group + summary.verdict)[rows] if self.sort.currentText() == _BY_USE else rows
        _, firsts, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        by_place, tile_of = np.argsort(firsts), np.full(len(order), NONE)
        tile_of[rows] = np.argsort(by_place)[group]
        leaders = rows[firsts[by_place]]
        self._tiles = _TrackletTiles(
            summary, summary.boxes[leaders], leaders, tile_of, sizes[by_place], self._workspace.labelling, fps
        )
        self.grid.empty_text = (
            "No tracklet fits this filter."
            if len(order)
            else "Nothing found so far. Drag round a missed object, or pick another detector or least height."
        )
        self.grid.set_tiles(self._tiles)
        judged = np.count_nonzero(summary.verdict[rows] != NONE)
        self._count.setText(f"{counted(len(rows), 'tracklet')}, {judged:,} judged")

    def _pick(self) -> None:
        if self._tiles:
            self.grid.select_in_window(
                self._tiles.members(self.grid.selected_rows()), self._tiles.summary.tracks
            )
