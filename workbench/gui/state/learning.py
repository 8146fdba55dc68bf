"""Adapting, the curves that come of it, and the history of runs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Thread

from PySide6.QtCore import QObject, Signal

from workbench.adaptation.method import Method
from workbench.adaptation.methods.table import DEFAULT_METHOD, METHODS, default_method
from workbench.adaptation.result import Adaptation
from workbench.core.progress import Progress
from workbench.evaluation.comparison import base_curve
from workbench.evaluation.curve import Curve
from workbench.gui.jobs import BackgroundJob, DebouncedJob, as_sentence, threads_for
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.layers import Layer
from workbench.jobs.adapt import ProjectAdapter
from workbench.project.marks import Kind
from workbench.project.runs import Run

FIRST_EXAMPLES = 5  # of a class that nothing finds yet; with fewer, adapting does not start by itself
_LEAST_OBJECTS = 3  # fewer make no curve, only a figure that alarms or flatters
_PAUSE_MS = 150  # after a verdict, in case another follows at once


@dataclass(frozen=True)
class Curves:
    """The curves before and after adaptation, on the same evidence."""

    before: Curve | None = None
    after: Curve | None = None
    basis: str = ""  # what they were scored on
    on_checks: bool = True

    @classmethod
    def of(cls, result: Adaptation) -> Curves:
        """Those that came with a result or a preview."""
        found = result.comparison
        return cls(found.before, found.after, found.basis, found.on_checks) if found else cls()

    @property
    def in_use(self) -> Curve | None:
        """The newer of the two."""
        return self.after or self.before

    @property
    def drawable(self) -> bool:
        """Whether they rest on enough objects to be shown."""
        return self.in_use is not None and self.in_use.support.objects >= _LEAST_OBJECTS

    def of_class(self, name: str) -> Curves:
        """The curves of one class."""
        return replace(self, before=class_curve(self.before, name), after=class_curve(self.after, name))


def class_curve(curve: Curve | None, name: str) -> Curve | None:
    """One class's part of a curve. A curve of a single class is its own part."""
    return curve.by_class.get(name) if curve and curve.by_class else curve


class Learning(QObject):
    """Runs one adaptation at a time. A correction never cancels it, and is learned by the update after it."""

    changed = Signal()
    automatic_changed = Signal(bool)
    _previewed = Signal(object, object, object)

    def __init__(self, labelling: Labelling, detections: Detections, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._detections = labelling, detections
        self._project = labelling.project
        self.automatic = True
        self.run = self._project.runs.get(self._project.settings.run)
        self.message = self.run.message if self.run else ""
        self._final = Curves(self.run.before, self.run.after) if self.run else Curves()
        self._preview: Curves | None = None
        self._outdated = False  # labels changed, and the detector has yet to follow
        self._afresh = False  # the next run is a whole fit, not an update
        self._adapter: ProjectAdapter | None = None
        self._closing: list[Thread] = []
        self.job = DebouncedJob(self._begin, _PAUSE_MS, self)
        self.restoring, self._deleting = BackgroundJob(self), BackgroundJob(self)
        self._to_delete: set[int] = set()
        self._measuring = DebouncedJob(self._measure_base, 30, self)
        self._deleting.failed.connect(self._deleted)
        self._previewed.connect(self._show_preview)
        self.job.changed.connect(self._job_changed)
        labelling.changed.connect(self._labels_changed)
        detections.tracked.connect(self._measuring.soon)
        detections.replaced.connect(self._catch_up)

    @property
    def curves(self) -> Curves:
        """Those of the newest detector, over all classes."""
        return self._preview or self._final

    @property
    def runs(self) -> list[Run]:
        """Oldest first."""
        return [run for run in self._project.runs.all() if run.id not in self._to_delete]

    @property
    def method(self) -> Method:
        """The project's method."""
        base = self._detections.before
        usual = default_method(base.detector, self._project.classes) if base else METHODS[DEFAULT_METHOD]
        return METHODS.get(self._project.settings.method or usual.name, usual)

    def problem_with(self, method: Method) -> str | None:
        """Why that method cannot adapt this detector to these classes, if it cannot."""
        base = self._detections.before
        problem = method.problem_with(base.detector, self._project.classes) if base else None
        return problem and as_sentence(re.sub(f"^{re.escape(method.name)} ", "This method ", problem))

    def examples_of(self, class_id: int) -> int:
        """How many objects of that class the user has drawn, confirmed or imported."""
        marks = self._labelling.marks
        is_object = (marks.kind == int(Kind.OBJECT)) & ~marks.is_spread
        return int((marks.boxes.class_id[is_object] == class_id).sum())

    def is_new(self, class_id: int) -> bool:
        """Whether the class has yet to be learned from drawn boxes."""
        return self.run is None and self._project.classes[class_id] in self._project.new_classes

    def set_method(self, name: str, settings: dict[str, object] | None = None) -> None:
        """Chooses the method, and its settings if they are given."""
        stored = self._project.settings.method_settings | ({} if settings is None else {name: settings})
        if (name, stored) == (self.method.name, self._project.settings.method_settings):
            return
        self._labelling.store(method=name, method_settings=stored)
        self.changed.emit()
        if self.job.busy or (self.automatic and self.runs):
            self.adapt()

    def set_automatic(self, automatic: bool) -> None:
        """Says whether each edit starts an update."""
        self.automatic = automatic
        self.automatic_changed.emit(automatic)
        self.changed.emit()
        self._catch_up()

    def adapt(self) -> None:
        """Starts a whole fit, in place of any that is under way."""
        self._afresh = True
        self.job.now()

    def stop(self) -> None:
        """Ends the fit early, and keeps the best detector so far."""
        if self.method.resumable:
            self.job.stop()

    def cancel(self) -> None:
        """Abandons the fit and its previews."""
        if self.job.pending:
            self._outdated = self._afresh = False
            self.message = "Cancelled. The detector is as it was."
            self.job.cancel()
            self.changed.emit()

    def release(self) -> None:
        """Ends the worker process and forgets what was cached for updates. It does not wait."""
        if adapter := self._adapter:
            self._adapter = None
            self._closing = [*filter(Thread.is_alive, self._closing), adapter.close()]

    def is_released(self, wait: bool) -> bool:
        """Whether every worker that was released is gone. With `wait`, once they are."""
        for thread in self._closing:
            thread.join(None if wait else 0)
        return not any(map(Thread.is_alive, self._closing))

    def restore(self, run: Run | None) -> None:
        """Puts an earlier run's detector back in use, or with None the base."""
        self._outdated = False
        self.job.cancel()
        project, detections = self._project, self._detections

        def work(progress: Progress) -> Layer | None:
            return detections.adapted_layer(project.detector(run.id)) if run and run.improved else None

        curves = Curves(run.before, run.after) if run else Curves()
        self.restoring.submit(work, lambda layer: self._use(run, layer, curves, run.message if run else ""))

    def delete(self, runs: Sequence[Run]) -> None:
        """Deletes runs for good. If the one in use is among them, the base takes its place."""
        ids = self._to_delete = self._to_delete | {run.id for run in runs}
        if self.run and self.run.id in ids:
            self._use(None, None, Curves(), "")
        self._deleting.submit(lambda _: self._project.delete_runs(ids), self._deleted)
        self.changed.emit()

    def _deleted(self, _: object) -> None:
        self._to_delete = set()

    def _labels_changed(self) -> None:
        self._outdated = True
        self._measuring.soon()
        self._catch_up()

    def _catch_up(self) -> None:
        if self._afresh or (self._outdated and self.automatic and self._is_ready()):
            self.job.soon()

    def _is_ready(self) -> bool:
        """A first fit is not spent on the first box of a new class."""
        new = [class_id for class_id in range(len(self._project.classes)) if self.is_new(class_id)]
        enough = all(self.examples_of(class_id) >= FIRST_EXAMPLES for class_id in new)
        return enough and not self.problem_with(self.method)

    def _begin(self) -> None:
        base, project, detections = self._detections.before, self._project, self._detections
        if not base:  # `_catch_up` comes back here once it is loaded
            return
        self.restoring.cancel()
        adapter = self._adapter = self._adapter or ProjectAdapter(
            project, base.store, threads_for(base.store.video)
        )
        learn = adapter.adapt if self._afresh else adapter.update
        self._outdated = self._afresh = False

        def work(progress: Progress) -> tuple[Adaptation, Run | None, Layer | None]:
            def preview(early: Adaptation) -> None:
                self._previewed.emit(progress, early, detections.adapted_layer(early.detector, keep=False))

            clicks = project.clicks
            result = learn(progress, preview)
            progress.check()
            run = project.runs.add(result, clicks) if result.improved or result.validation else None
            return result, run, detections.adapted_layer(result.detector) if result.improved else None

        self.job.submit(work, self._adapted, "Adapting")

    def _job_changed(self) -> None:
        if self._detections.preview and not self.job.busy:
            self._preview = None
            self._detections.show_preview(None)
            self.changed.emit()

    def _show_preview(self, progress: Progress, early: Adaptation, layer: Layer) -> None:
        if self.job.is_running(progress):
            self._preview = Curves.of(early) if early.comparison else self._preview
            self._detections.show_preview(layer)
            self.changed.emit()

    def _adapted(self, answer: tuple[Adaptation, Run | None, Layer | None]) -> None:
        result, run, layer = answer
        self._use(run, layer, Curves.of(result), result.message)

    def _use(self, run: Run | None, layer: Layer | None, curves: Curves, message: str) -> None:
        run, detections = run if layer else None, self._detections
        if (run and run.method) != (self.run and self.run.method):  # scores mean something else now
            detections.chosen_thresholds = {}
        self.run, self.message, self._preview = run, message, None
        self._final = curves if layer else Curves(curves.before or self._final.before)
        self._labelling.store(run=run and run.id, thresholds=detections.chosen_thresholds)
        if layer or detections.after:
            detections.use(layer)
        self._measuring.soon()
        self.changed.emit()

    def _measure_base(self) -> None:
        base, marks, classes = self._detections.before, self._labelling.marks, self._project.classes
        if not base or self._final.after:
            return

        def work(progress: Progress) -> Curve | None:
            labels = base.searched(marks.labels.in_classes(classes))
            matching = base_curve(base.store.stored(labels.frames()), labels)
            return Curve.of(matching) if matching else None

        self._measuring.submit(work, self._keep_base_curve)

    def _keep_base_curve(self, curve: Curve | None) -> None:
        if not self._final.after:
            self._final = Curves(curve)
            self.changed.emit()
