"""The history of runs: compare their curves, and pick one to go back to."""

from __future__ import annotations

import time
from collections.abc import Sequence

from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from workbench.gui import theme
from workbench.gui.dialogs.base import Dialog
from workbench.gui.views.parts import column, framed, label, row
from workbench.gui.views.plots import Line, PrecisionPlot, before_line
from workbench.project.runs import Run

_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine, Qt.PenStyle.DashDotDotLine)
_HINT = "Hold Ctrl to compare up to four runs. Each was scored on the labels of its own time."


class RunsDialog(Dialog):
    def __init__(self, parent: QWidget, runs: Sequence[Run], in_use: Run | None) -> None:
        super().__init__(parent, "Runs", "Use this one")
        self.resize(940, 480)
        self._runs: list[Run | None] = [*reversed(runs), None]
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.setHeaderLabels(["Run", "When", "Method", "Clicks", "AP"])
        for run in self._runs:
            used = "  (in use)" if (run and run.id) == (in_use and in_use.id) else ""
            QTreeWidgetItem(self.table, _cells(run, used))
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.plot, self.message = PrecisionPlot(), label("", "muted", wrap=True)
        self.plot.setMinimumWidth(340)
        table, plot = (framed(column(part, margin=8), "card") for part in (self.table, self.plot))
        both = row(table, plot, gap=10)
        both.setStretch(0, 3)
        both.setStretch(1, 2)
        self.lay_out(both, self.message, label(_HINT, "small", wrap=True))
        self.table.itemSelectionChanged.connect(self._compare)
        newest = self.table.model().index(0, 0)
        flag = QItemSelectionModel.SelectionFlag
        self.table.selectionModel().setCurrentIndex(newest, flag.ClearAndSelect | flag.Rows)

    @property
    def run(self) -> Run | None:
        """None is the detector before any adaptation."""
        return self._chosen()[0]

    def _chosen(self) -> list[Run | None]:
        return [self._runs[self.table.indexOfTopLevelItem(item)] for item in self.table.selectedItems()]

    def _compare(self) -> None:
        chosen = self._chosen()
        self.ok.setEnabled(len(chosen) == 1)
        self.message.setText(chosen[-1].message if chosen and chosen[-1] else "")
        curves = [(run.id, run.after) for run in chosen if run and run.after][: len(_STYLES)]
        inks = theme.colours().accent, theme.VERMILION.name(), theme.GREEN.name(), theme.PINK.name()
        lines = [
            Line(f"Run {number}", curve.recall, curve.precision, ink, style)
            for (number, curve), ink, style in zip(curves, inks, _STYLES, strict=False)
        ]
        before = [run.before for run in (*chosen, *self._runs) if run and run.before][:1]
        lines += [before_line(curve.recall, curve.precision) for curve in before]
        self.plot.show_lines(lines, [*before, *(curve for _, curve in curves)])


def _cells(run: Run | None, used: str) -> list[str]:
    if run is None:
        return [f"None{used}", "", "Not adapted"]
    scores = f"{run.before.ap:.3f} → {run.after.ap:.3f}" if run.before and run.after else "unmeasured"
    when = time.strftime("%d %b %H:%M", time.localtime(run.created))
    return [f"{run.id}{used}", when, run.method, str(run.clicks), scores if run.improved else "base kept"]
