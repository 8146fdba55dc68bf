"""The history of runs: compare their curves, go back to one, or delete some."""

from __future__ import annotations

import time

from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtWidgets import QDialogButtonBox, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from workbench.core.words import counted
from workbench.gui import theme
from workbench.gui.dialogs.base import Dialog
from workbench.gui.state.classes import ClassSelection
from workbench.gui.state.learning import Learning
from workbench.gui.views.parts import button, column, framed, label, row
from workbench.gui.views.plots import Line, PrecisionPlot, before_line
from workbench.project.runs import Run

_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine, Qt.PenStyle.DashDotDotLine)
_HINT = "Hold Ctrl to compare up to four runs. Each was scored on the labels of its own time."


class RunsDialog(Dialog):
    """Lists the runs, newest first, with their scores and curves for the current class."""

    def __init__(self, parent: QWidget, learning: Learning, classes: ClassSelection) -> None:
        super().__init__(parent, "Runs", "Use this one")
        self.resize(940, 480)
        self._learning, self._classes = learning, classes
        self._runs: list[Run | None] = []
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        score = f"AP for {classes.name}" if classes.several else "AP"
        self.table.setHeaderLabels(["Run", "When", "Method", "Clicks", score])
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.plot, self.message = PrecisionPlot(), label("", "muted", wrap=True)
        self.plot.setMinimumWidth(340)
        self.delete = button("Delete…", self._ask_to_delete)
        self.buttons.addButton(self.delete, QDialogButtonBox.ButtonRole.ResetRole)
        table, plot = (framed(column(part, margin=8), "card") for part in (self.table, self.plot))
        both = row(table, plot, gap=10)
        both.setStretch(0, 3)
        both.setStretch(1, 2)
        self.lay_out(both, self.message, label(_HINT, "small", wrap=True))
        self.table.itemSelectionChanged.connect(self._compare)
        self._fill()

    @property
    def run(self) -> Run | None:
        """The chosen run. None is the detector before any adaptation."""
        return self._chosen()[0]

    def _fill(self) -> None:
        self.table.clear()
        self._runs, in_use = [*reversed(self._learning.runs), None], self._learning.run
        for run in self._runs:
            used = "  (in use)" if (run and run.id) == (in_use and in_use.id) else ""
            QTreeWidgetItem(self.table, _cells(run, used, self._classes.name))
        flag = QItemSelectionModel.SelectionFlag
        newest = self.table.model().index(0, 0)
        self.table.selectionModel().setCurrentIndex(newest, flag.ClearAndSelect | flag.Rows)

    def _chosen(self) -> list[Run | None]:
        return [self._runs[self.table.indexOfTopLevelItem(item)] for item in self.table.selectedItems()]

    def _ask_to_delete(self) -> None:
        runs = [run for run in self._chosen() if run]
        in_use = self._learning.run is not None and self._learning.run.id in (run.id for run in runs)
        words = f"Delete {counted(len(runs), 'run')} for good? Your labels stay."
        more = " The detector in use is deleted too, so the original takes its place." * in_use
        question = Dialog(self, "Delete runs", "Delete")
        question.lay_out(label(words + more, wrap=True))

        def delete() -> None:
            self._learning.delete(runs)
            self._fill()

        question.ask(delete)

    def _compare(self) -> None:
        chosen, name = self._chosen(), self._classes.name
        last = chosen[-1] if chosen else None
        fits = not last or last.classes == self._classes.names
        self.ok.setEnabled(len(chosen) == 1 and fits)
        self.delete.setEnabled(any(chosen))
        other = f"This run finds {', '.join(last.classes)}. Choose those classes to use it." if last else ""
        self.message.setText(last.message if last and fits else other)
        curves = [(run.id, run.by_class[name][1]) for run in chosen if run and name in run.by_class]
        inks = theme.colours().accent, theme.VERMILION.name(), theme.GREEN.name(), theme.PINK.name()
        lines = [
            Line(f"Run {number}", curve.recall, curve.precision, ink, style)
            for (number, curve), ink, style in zip(curves, inks, _STYLES, strict=False)
        ]
        before = [run.by_class[name][0] for run in (*chosen, *self._runs) if run and name in run.by_class][:1]
        lines += [before_line(curve.recall, curve.precision) for curve in before]
        self.plot.show_lines(lines, [*before, *(curve for _, curve in curves[: len(_STYLES)])])


def _cells(run: Run | None, used: str, class_name: str) -> list[str]:
    if run is None:
        return [f"None{used}", "", "Not adapted"]
    pair = run.by_class.get(class_name)
    scores = f"{pair[0].ap:.3f} → {pair[1].ap:.3f}" if pair else "unmeasured"
    when = time.strftime("%d %b %H:%M", time.localtime(run.created))
    return [f"{run.id}{used}", when, run.method, str(run.clicks), scores if run.improved else "base kept"]
