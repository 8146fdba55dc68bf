"""The curves, the operating point and what they rest on."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QGridLayout, QStackedLayout, QTabBar, QWidget

from workbench.core.words import threshold_words
from workbench.gui.keys import KeyMap
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.bars import ClassChooser
from workbench.gui.views.parts import STRETCH, button, column, label, row, set_role
from workbench.gui.views.plots import ClicksPlot, MissRatePlot, Plot, PrecisionPlot

_NO_CURVE = "A curve needs something to measure on. Mark some boxes as correct, or label a few check frames."
_TOO_FEW = "Too few objects can be measured on so far. Confirm some more, or label a few check frames."
_UNKNOWN = "–"
_PLOTS = {"Precision": PrecisionPlot, "Miss rate": MissRatePlot, "Clicks": ClicksPlot}


class Results(QWidget):
    """The current class's curves, and its figures at the operating point."""

    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._learning, self._detections = (
            workspace,
            workspace.learning,
            workspace.detections,
        )
        self.classes = ClassChooser(workspace.classes, keys)
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for name in _PLOTS:
            self.tabs.addTab(name)
        self._empty = label(_NO_CURVE, "muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout()
        self._pages.addWidget(self._empty)
        self._plots: dict[type, Plot] = {}
        self._pages.setCurrentWidget(self.plot)  # now, and not in the midst of the first verdict
        self.figures = {
            name: label(_UNKNOWN, "heading") for name in ("Precision", "Recall", "False / hour", "Threshold")
        }
        grid = QGridLayout()
        grid.setVerticalSpacing(0)
        for place, (name, figure) in enumerate(self.figures.items()):
            grid.addWidget(figure, 0, place)
            grid.addWidget(label(name, "small"), 1, place)
        self.figures["False / hour"].setToolTip("False tracklets an hour. It takes check frames to tell.")
        self.reset = button("Reset threshold", lambda: self._workspace.set_threshold(None), "link")
        self.evidence = label("", "small", wrap=True)
        layout = column(
            self.classes, row(self.tabs, STRETCH, self.reset), self._pages, grid, self.evidence, gap=4
        )
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.classes.setVisible(workspace.classes.several)
        self.tabs.currentChanged.connect(self._draw)
        self._learning.changed.connect(self._draw)
        workspace.classes.changed.connect(self._draw)
        self._detections.threshold_changed.connect(self._show_point)
        workspace.changes.changed.connect(self._show_point)
        self._draw()

    @property
    def plot(self) -> Plot:
        """The chosen tab's. It is built when it is first needed, which takes as long as a frame lasts."""
        kind = list(_PLOTS.values())[self.tabs.currentIndex()]
        if kind not in self._plots:
            made = self._plots[kind] = kind()
            self._pages.addWidget(made)
            if isinstance(made, PrecisionPlot):
                made.picked.connect(self._workspace.set_threshold)
        return self._plots[kind]

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self._draw()

    def _draw(self) -> None:
        curves, name = self._workspace.curves, self._workspace.classes.name
        page = self.plot if curves.drawable else self._empty
        self._pages.setCurrentWidget(page)
        if isinstance(page, ClicksPlot):
            pairs = ((run.clicks, run.by_class.get(name)) for run in self._learning.runs)
            scored = [(clicks, pair[0].ap, pair[1].ap) for clicks, pair in pairs if pair]
            page.show_runs(*np.array(sorted(scored, key=lambda run: run[0])).reshape(-1, 3).T)
        elif isinstance(page, PrecisionPlot | MissRatePlot):
            page.show_curves(curves.before, curves.after)
        self._empty.setText(_TOO_FEW if curves.in_use else _NO_CURVE)
        support = curves.in_use.support if curves.in_use and curves.drawable else None
        advice = "" if curves.on_checks else " Held out, but only check frames give a gain to report."
        self.evidence.setText(support.describe() + advice if support else "")
        self.evidence.setToolTip(curves.basis)
        set_role(self.evidence, "caution" if support and support.thin else "small")
        self._show_point()

    def _show_point(self) -> None:
        curves, threshold = self._workspace.curves, self._workspace.threshold
        curve = curves.in_use if curves.drawable else None
        point, classes = curve and curve.at(threshold), self._workspace.classes
        per_hour = self._workspace.changes.report.findings.per_hour_by_class.get(classes.current)
        if isinstance(page := self._pages.currentWidget(), PrecisionPlot):
            page.show_threshold(threshold)
        self.figures["Precision"].setText(f"{point.precision:.0%}" if point else _UNKNOWN)
        self.figures["Recall"].setText(f"{point.recall:.0%}" if point else _UNKNOWN)
        self.figures["False / hour"].setText(
            _UNKNOWN if per_hour is None else f"≈ {float(f'{per_hour:.2g}'):,.0f}"
        )
        self.figures["Threshold"].setText(threshold_words(threshold))
        self.reset.setVisible(classes.name in self._detections.chosen_thresholds)
