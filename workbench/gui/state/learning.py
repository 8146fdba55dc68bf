"""Adapting, the curves that come of it, and the history of runs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from workbench.adaptation.method import Method
from workbench.adaptation.methods.table import DEFAULT_METHOD, METHODS, methods_for
from workbench.core.progress import Progress
from workbench.evaluation.comparison import base_curve
from workbench.evaluation.curve import Curve
from workbench.gui.jobs import BackgroundJob, DebouncedJob, threads_for
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.layers import Layer
from workbench.project.adapt import Adaptation, Adapter
from workbench.project.detections import DetectionStore
from workbench.project.runs import Run

_LEAST_OBJECTS = 3  # fewer make no curve, only a figure that alarms or flatters
_PAUSE_MS = 150  # after a verdict, in case another follows at once


@dataclass(frozen=True)
class Curves:
    before: Curve | None = None
    after: Curve | None = None
    basis: str = ""  # what they were scored on
    on_checks: bool = True

    @property
    def in_use(self) -> Curve | None:
        return self.after or self.before

    @property
    def drawable(self) -> bool:
        return self.in_use is not None and self.in_use.support.objects >= _LEAST_OBJECTS


class Learning(QObject):
    changed = Signal()
    automatic_changed = Signal(bool)
    _previewed = Signal(object, object)

    def __init__(self, labelling: Labelling, detections: Detections, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._detections = labelling, detections
        self._project = labelling.project
        self.automatic = True
        self.run = next((run for run in self.runs if run.id == self._project.settings.run), None)
        self.message = self.run.message if self.run else ""
        self._final = Curves(self.run.before, self.run.after) if self.run else Curves()
        self._preview: Curves | None = None
        self._outdated = False  # labels changed, and the detector has yet to follow
        self._adapter = cache(_adapter)
        self.job = DebouncedJob(self._begin, _PAUSE_MS, self)
        self.restoring = BackgroundJob(self)
        self._measuring = DebouncedJob(self._measure_base, 30, self)
        self._previewed.connect(self._show_preview)
        self.job.changed.connect(self._job_changed)
        labelling.changed.connect(self._labels_changed)
        detections.tracked.connect(self._measuring.soon)
        detections.replaced.connect(self._catch_up)

    @property
    def curves(self) -> Curves:
        return self._preview or self._final

    @property
    def runs(self) -> list[Run]:
        return self._project.runs.all()

    @property
    def method(self) -> Method:
        return METHODS.get(self._project.settings.method or DEFAULT_METHOD, METHODS[DEFAULT_METHOD])

    @property
    def methods(self) -> list[Method]:
        """Those that can adapt the detector."""
        base = self._detections.before
        return methods_for(base.detector) if base else list(METHODS.values())

    def set_method(self, name: str, settings: dict[str, object] | None = None) -> None:
        stored = self._project.settings.method_settings | ({} if settings is None else {name: settings})
        self._labelling.store(method=name, method_settings=stored)
        self.changed.emit()
        if self.job.busy or (self.automatic and self.runs):
            self.job.now()

    def set_automatic(self, automatic: bool) -> None:
        self.automatic = automatic
        self.automatic_changed.emit(automatic)
        self.changed.emit()
        self._catch_up()

    def adapt(self) -> None:
        self.job.now()

    def cancel(self) -> None:
        if self.job.pending:
            self._outdated, self.message = False, "Cancelled. The detector is as it was."
            self.job.cancel()
            self.changed.emit()

    def restore(self, run: Run | None) -> None:
        """Puts an earlier run's detector back in use, or with None the base."""
        self._outdated = False
        self.job.cancel()
        project, detections = self._project, self._detections

        def work(progress: Progress) -> Layer | None:
            return detections.adapted_layer(project.detector(run.id)) if run and run.improved else None

        curves = Curves(run.before, run.after) if run else Curves()
        self.restoring.submit(work, lambda layer: self._use(run, layer, curves, run.message if run else ""))

    def _labels_changed(self) -> None:
        self._outdated = True
        self._measuring.soon()
        self._catch_up()

    def _catch_up(self) -> None:
        if self._outdated and self.automatic:
            self.job.soon()

    def _begin(self) -> None:
        base, project = self._detections.before, self._project
        self._outdated = base is None
        if not base:
            return
        self.restoring.cancel()

        def work(progress: Progress) -> tuple[Adaptation, Run | None, Layer | None]:
            clicks, preview = project.clicks, partial(self._previewed.emit, progress)
            result = self._adapter(base.store, project.settings.teacher).adapt_project(
                project, progress, preview
            )
            progress.check()
            run = project.runs.add(result, clicks) if result.improved or result.hearing else None
            layer = self._detections.adapted_layer(result.detector) if result.improved else None
            return result, run, layer

        self.job.submit(work, self._adapted, "Adapting")

    def _job_changed(self) -> None:
        if self._preview and not self.job.busy:
            self._preview = None
            self.changed.emit()

    def _show_preview(self, progress: Progress, early: Adaptation) -> None:
        if self.job.is_running(progress):
            self._preview = _curves(early)
            self.changed.emit()

    def _adapted(self, answer: tuple[Adaptation, Run | None, Layer | None]) -> None:
        result, run, layer = answer
        self._use(run, layer, _curves(result), result.message)

    def _use(self, run: Run | None, layer: Layer | None, curves: Curves, message: str) -> None:
        run = run if layer else None
        if (run and run.method) != (self.run and self.run.method):  # scores mean something else now
            self._detections.set_threshold(None)
        self.run, self.message, self._preview = run, message, None
        self._final = curves if layer else Curves(curves.before or self._final.before)
        self._labelling.store(run=run and run.id, threshold=self._detections.chosen_threshold)
        if layer or self._detections.after:
            self._detections.use(layer)
        self._measuring.soon()
        self.changed.emit()

    def _measure_base(self) -> None:
        base, marks = self._detections.before, self._labelling.marks
        if not base or self._final.after:
            return

        def work(progress: Progress) -> Curve | None:
            labels = base.searched(marks.labels)
            matching = base_curve(base.store.stored(labels.frames()), labels)
            return Curve.of(matching) if matching else None

        self._measuring.submit(work, self._keep_base_curve)

    def _keep_base_curve(self, curve: Curve | None) -> None:
        if not self._final.after:
            self._final = Curves(curve)
            self.changed.emit()


def _adapter(store: DetectionStore, teacher: Path | None) -> Adapter:
    return Adapter(
        store.video, store.detector, store.detect, teacher=teacher, threads=threads_for(store.video)
    )


def _curves(result: Adaptation) -> Curves:
    compared = result.comparison
    return (
        Curves(compared.before, compared.after, compared.basis, compared.on_checks) if compared else Curves()
    )
