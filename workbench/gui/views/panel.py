"""The panel on the right, which reads from top to bottom as the work goes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QProgressBar, QScrollArea, QWidget

from workbench.adaptation.methods.table import DEFAULT_METHOD
from workbench.core.words import counted
from workbench.gui.jobs import BackgroundJob
from workbench.gui.keys import KeyMap
from workbench.gui.state.changes import ChangeKind
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.parts import (
    STRETCH,
    Part,
    button,
    chooser,
    claim_keys,
    column,
    framed,
    label,
    row,
    shrinkable,
)
from workbench.gui.views.results import Results
from workbench.project.marks import Kind, Origin

_MODES = (DEFAULT_METHOD, "incremental", "milboost")  # the other methods are one level down


def _step(number: int, title: str, beside: list[Part], *parts: Part) -> QFrame:
    badge = label(str(number), "step")
    badge.setFixedSize(18, 18)
    badge.setAlignment(Qt.AlignmentFlag.AlignCenter)
    layout = column(row(badge, label(title, "heading"), *beside), *parts, gap=5)
    layout.setContentsMargins(10, 7, 10, 8)
    return framed(layout, "card")


class JobProgress(QWidget):
    """A job's progress and its Cancel button, shown while it is busy."""

    def __init__(self, job: BackgroundJob, cancel: Callable[[], object]) -> None:
        super().__init__()
        self._job, self.status = job, label("", "small")
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.cancel = button("Cancel", cancel)
        self.setLayout(row(column(STRETCH, shrinkable(self.status), self.bar, STRETCH, gap=3), self.cancel))
        job.changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        self.setVisible(self._job.busy)
        self.status.setText(self._job.status())
        self.bar.setValue(round(1000 * self._job.share))


class Panel(QWidget):
    changes_wanted = Signal()

    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._learning, self._keys = workspace, workspace.learning, keys
        self.mode, self._summary = chooser(name="Mode"), label("", "small", wrap=True)
        self.source = button("", keys["detector"].trigger, "link")
        self.counts = label("", "small", wrap=True)
        self.ask = button("Ask me", keys["question"].trigger, glyph="help-circle-outline")
        self.check = button("Check frames", keys["check_frame"].trigger, glyph="dice-5-outline")
        self.ask.setToolTip("Shows the box whose verdict would teach the most.")
        self.check.setToolTip("Label a few random frames in full, and the curve shows true recall.")
        self.adapt = button("Adapt", keys["adapt"].trigger, "primary", "auto-fix")
        self.automatic = QCheckBox("after each verdict")
        self.automatic.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.meter, self.message = (
            JobProgress(self._learning.job, self._learning.cancel),
            label("", "small", wrap=True),
        )
        self.gain, self.results = label("", "heading"), Results(workspace)
        self.changes = button("", self.changes_wanted.emit, "link")
        self.export = button(
            "Export the detector…", keys["export_detector"].trigger, "primary", "export-variant"
        )
        self.export.setMinimumHeight(32)
        settings, runs = (
            button("Settings", keys["method"].trigger, "link"),
            button("Runs", keys["runs"].trigger, "link"),
        )
        steps = column(
            _step(1, "Mode", [STRETCH, settings], self.mode, self._summary, shrinkable(self.source)),
            _step(2, "Label", [STRETCH], self.counts, row(self.ask, self.check)),
            _step(3, "Adapt", [STRETCH, self.automatic], self.adapt, self.meter, self.message),
            _step(4, "Result", [4, self.gain, STRETCH, runs], self.results, shrinkable(self.changes)),
        )
        steps.setStretch(3, 1)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(framed(steps))
        self.setLayout(column(scroll, JobProgress(workspace.files, workspace.files.cancel), self.export))
        self.setMinimumWidth(46 * self.fontMetrics().averageCharWidth())
        self.mode.activated.connect(self._mode_chosen)
        self.automatic.clicked.connect(self._learning.set_automatic)
        for signal in (self._learning.changed, workspace.detections.replaced):
            signal.connect(self._show_learning)
        self._learning.job.changed.connect(self._show_busy)
        workspace.labelling.changed.connect(self._show_counts)
        workspace.changes.changed.connect(self._show_changes)
        self._show_learning()
        self._show_counts()

    def event(self, event: Any) -> bool:
        return claim_keys(event) or super().event(event)

    def _mode_chosen(self, index: int) -> None:
        if name := self.mode.itemData(index):
            self._learning.set_method(name)
        else:
            self._keys["method"].trigger()
            self._show_learning()

    def _show_learning(self) -> None:
        learning, method = self._learning, self._learning.method
        modes = {each.name: each for each in learning.methods}
        names = [name for name in dict.fromkeys((*_MODES, method.name)) if name in modes]
        if names != [self.mode.itemData(index) for index in range(self.mode.count() - 1)]:
            self.mode.clear()
            for name in names:
                self.mode.addItem(modes[name].title, name)
            self.mode.addItem("More methods…")
        self.mode.setCurrentIndex(self.mode.findData(method.name))
        self.automatic.setChecked(learning.automatic)
        self._keys["automatic"].setChecked(learning.automatic)
        self._summary.setText(method.summary)
        self.source.setText(self._source_text().replace("&", "&&"))
        self.message.setText(learning.message)
        self.message.setVisible(bool(learning.message))
        scores = [f"{curve.ap:.3f}" for curve in (learning.curves.before, learning.curves.after) if curve]
        self.gain.setText(f"AP {' → '.join(scores)}" if learning.curves.drawable else "")
        self._show_changes()

    def _source_text(self) -> str:
        settings, base = self._workspace.project.settings, self._workspace.detections.before
        names = [path.name for path in settings.source.files] or ["Bundled detector"]
        least = base.detector.least_height(self._workspace.video.size[1]) if base else 0
        extras = [f"from {least:.0f} px tall"] * bool(least) + ["with a teacher"] * bool(settings.teacher)
        return ", ".join([names[0], *extras])

    def _show_busy(self) -> None:
        self.adapt.setVisible(not self._learning.job.busy)

    def _show_counts(self) -> None:
        marks = self._workspace.labelling.marks
        kinds, origins = (values[~marks.is_spread] for values in (marks.kind, marks.origin))
        by_kind = np.bincount(kinds, minlength=len(Kind)).tolist()
        drawn = int(np.count_nonzero((kinds == int(Kind.OBJECT)) & (origins == int(Origin.DRAWN))))
        parts = (
            (by_kind[Kind.REJECT], "false alarm", ""),
            (by_kind[Kind.OBJECT] - drawn, "correct", "correct"),
            (drawn, "drawn", "drawn"),
            (by_kind[Kind.MISPLACED], "wrong box", ""),
            (by_kind[Kind.PRUNED], "pruned frame", ""),
            (by_kind[Kind.COMPLETE], "full frame", ""),
        )
        said = " · ".join(counted(*part) for part in parts if part[0])
        self.counts.setText(
            said or "Nothing yet. Click a false alarm in the picture, or let the app ask you."
        )
        waiting = len(marks.pending_checks)
        self.check.setText(f"{waiting} to check" if waiting else "Check frames")

    def _show_changes(self) -> None:
        report = self._workspace.changes.report
        self.changes.setVisible(self._workspace.detections.after is not None)
        lost, gained, removed = map(report.count, (ChangeKind.LOST, ChangeKind.GAINED, ChangeKind.REMOVED))
        known = f"{lost:,} lost · {gained:,} gained · {counted(removed, 'false alarm')} gone"
        new, gone = report.count(ChangeKind.NEW), report.count(ChangeKind.GONE)
        unjudged = f"{new:,} new and {gone:,} gone: see what changed"
        self.changes.setText(known if lost or gained or removed else unjudged)
