"""The panel on the right, which reads from top to bottom as the work goes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QProgressBar, QScrollArea, QWidget

from workbench.adaptation.methods.table import DEFAULT_METHOD, METHODS
from workbench.core.words import counted
from workbench.events.findings import Finding
from workbench.gui.jobs import BackgroundJob
from workbench.gui.keys import KeyMap
from workbench.gui.state.learning import Curves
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
    literal,
    row,
    set_role,
    shrinkable,
)
from workbench.gui.views.results import Results
from workbench.project.marks import Kind, Origin

_MODES = (DEFAULT_METHOD, "scene", "incremental", "milboost")  # the other methods are one level down


def _step(number: int, title: str, beside: list[Part], *parts: Part) -> QFrame:
    badge = label(str(number), "step")
    badge.setFixedSize(18, 18)
    badge.setAlignment(Qt.AlignmentFlag.AlignCenter)
    layout = column(row(badge, label(title, "heading"), *beside), *parts, gap=5)
    layout.setContentsMargins(10, 7, 10, 8)
    return framed(layout, "card")


def _gain(curves: Curves) -> str:
    return "AP " + " → ".join(f"{curve.ap:.3f}" for curve in (curves.before, curves.after) if curve)


class JobProgress(QWidget):
    """A job's progress and its buttons, shown while it is busy."""

    def __init__(self, job: BackgroundJob, cancel: Callable[[], object]) -> None:
        super().__init__()
        self._job, self.status = job, label("", "small")
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.stop, self.cancel = button("Stop", job.stop, "primary"), button("Cancel", cancel)
        self.stop.setToolTip("Ends the learning now, and keeps the best detector so far.")
        self.cancel.setToolTip("Ends it now, and keeps nothing.")
        state = column(STRETCH, shrinkable(self.status), self.bar, STRETCH, gap=3)
        layout = row(state, self.stop, self.cancel)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        job.changed.connect(self._follow)
        self.stop.hide()
        self.hide()

    def _follow(self) -> None:
        self.setVisible(self._job.busy)
        self.stop.setEnabled(not self._job.stopping)
        self.status.setText(self._job.status())
        self.bar.setValue(round(1000 * self._job.share))


class Panel(QWidget):
    """The four steps (mode, label, adapt, result), and the export button."""

    changes_wanted = Signal()

    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._learning, self._keys = workspace, workspace.learning, keys
        self.mode, self.summary = chooser(name="Mode"), label("", "small", wrap=True)
        self._modes: list[tuple[str, str | None]] = []
        self.teach = button("Pick or teach classes", keys["classes"].trigger, "link")
        self.teach.setToolTip("Pick what to look for, or teach a new kind of object.")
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
        self.gain, self.results = label("", "heading"), Results(workspace, keys)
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
            _step(1, "Mode", [STRETCH, settings], self.mode, self.summary, shrinkable(self.source)),
            _step(2, "Label", [STRETCH, self.teach], self.counts, row(self.ask, self.check)),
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
        for signal in (self._learning.changed, workspace.detections.replaced, workspace.classes.changed):
            signal.connect(self._show_learning)
        self._learning.job.changed.connect(self._show_busy)
        workspace.labelling.changed.connect(self._show_counts)
        workspace.classes.changed.connect(self._show_counts)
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
        learning, method, classes = self._learning, self._learning.method, self._workspace.classes
        names = [name for name in dict.fromkeys((*_MODES, method.name)) if name in METHODS]
        modes = [(name, learning.problem_with(METHODS[name])) for name in names]
        if modes != self._modes:
            self._modes = modes
            self.mode.clear()
            for name, problem in modes:
                self.mode.addItem(METHODS[name].title + "  (does not fit)" * bool(problem), name)
            self.mode.addItem("More methods…")
        self.mode.setCurrentIndex(self.mode.findData(method.name))
        self.automatic.setChecked(learning.automatic)
        self._keys["automatic"].setChecked(learning.automatic)
        problem = learning.problem_with(method)
        self.summary.setText(problem or method.summary)
        set_role(self.summary, "caution" if problem else "small")
        self.adapt.setEnabled(not problem)
        self.meter.stop.setVisible(method.resumable)
        self.source.setText(literal(self._source_text()))
        self.message.setText(learning.message)
        self.message.setVisible(bool(learning.message))
        curves = self._workspace.curves
        self.gain.setText(_gain(curves) if curves.drawable else "")
        self.gain.setToolTip(f"All classes: {_gain(learning.curves)}" if classes.several else "")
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
        classes = self._workspace.classes
        counted_rows = ~marks.is_spread & (marks.boxes.class_id == classes.current)
        kinds, origins = (values[counted_rows] for values in (marks.kind, marks.origin))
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
        words = said or "Nothing yet. Correct a box in the picture, or let the app ask you."
        self.counts.setText(
            f"For {classes.name}: {words[0].lower()}{words[1:]}" if classes.several else words
        )
        waiting = len(marks.pending_checks)
        self.check.setText(f"{waiting} to check" if waiting else "Check frames")

    def _show_changes(self) -> None:
        count = partial(self._workspace.changes.report.count, class_id=self._workspace.classes.current)
        self.changes.setVisible(self._workspace.detections.after is not None)
        lost, gained, removed = map(count, (Finding.LOST, Finding.GAINED, Finding.REMOVED))
        known = f"{lost:,} lost · {gained:,} gained · {counted(removed, 'false alarm')} gone"
        new, gone = count(Finding.NEW), count(Finding.GONE)
        unjudged = f"{new:,} new and {gone:,} gone: see what changed"
        self.changes.setText(known if lost or gained or removed else unjudged)
