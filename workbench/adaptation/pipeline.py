"""One adaptation from start to end: learn, validate on held-out frames, and let the guard decide."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from workbench.adaptation.cache import AdaptationCache
from workbench.adaptation.consensus import Predictions
from workbench.adaptation.evidence import Evidence, thresholds_in
from workbench.adaptation.frames import evenly
from workbench.adaptation.guard import ValidationSet, check
from workbench.adaptation.method import Learner, NothingToLearn, Publish, Settings
from workbench.adaptation.request import AdaptRequest, Newer
from workbench.adaptation.result import Adaptation, Preview
from workbench.adaptation.split import (
    LEAST_RUN_SECONDS,
    MOST_TRACKED,
    ValidationSplit,
    near_checks,
    training_labels,
)
from workbench.adaptation.summary import RunSummary
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.base import Detector
from workbench.evaluation.comparison import Comparison, scorable

MOST_CHECKS = 200  # check frames that are scored
MOST_VALIDATED = 40  # held-out frames with labels that are scored
MOST_PREVIEWED = 12  # frames that an interim detector is scored on
_LEAST_TRACKED, _LEAST_VALIDATED = 12, 6  # frames, however costly each is
_UNCHECKED = "The guard has not checked it."


@dataclass
class _LearnerState:
    """A learner, and every frame that it has been given."""

    learner: Learner
    seen: set[int]
    fitted: bool = False


@dataclass
class _TrainingState:
    """What an update goes on from."""

    key: tuple[str, Settings, int, bool]  # the method, settings, seed and guard that it holds for
    final: _LearnerState | None = None
    validation: _LearnerState | None = None
    split: ValidationSplit | None = None
    snapshot: Detector | None = None  # a resumable method's, from before it saw the held-out frames


class Pipeline:
    """Adapts one base to one video, and keeps the learners between requests."""

    def __init__(self, cache: AdaptationCache) -> None:
        self.cache = cache
        self._state: _TrainingState | None = None

    def run(
        self,
        request: AdaptRequest,
        progress: Progress,
        preview: Preview | None = None,
        update: bool = False,
        newer: Newer = lambda: None,
    ) -> Adaptation:
        """Starts afresh, or with `update` goes on from the last request's learners where that is sound.

        A resumable method can take up the corrections that `newer` brings while it trains.
        """
        key = request.method.name, request.settings, request.seed, request.guarded
        if not (update and self._state and self._state.key == key):
            self._state = _TrainingState(key)
        self.cache.video.index(progress.part(0.0, 0.01, "Counting frames"))
        run = _Steps(self.cache, self._state, request, preview, newer, progress.part(0.01, 0.03))
        result = run.adapt(self.cache.detect_ahead(request.method, run.frames, progress.part(0.03, 1.0)))
        progress.report(1.0)
        return result


class _Steps:
    """The steps of one request."""

    def __init__(
        self,
        cache: AdaptationCache,
        state: _TrainingState,
        request: AdaptRequest,
        preview: Preview | None,
        newer: Newer,
        progress: Progress,
    ) -> None:
        self.cache, self.state, self.request, self.preview = cache, state, request, preview
        self.method, self.newer, started = request.method, newer, time.perf_counter()
        self._use_labels_of(request)
        self.checks = self.labels.on(evenly(self.labels.checks, MOST_CHECKS))
        self.held_out_curves: Comparison | None = None  # the validation run's, where there are no checks

        looking = progress.part(0.0, 1.0, "Looking through the footage")
        sampled = cache.sampled_frames(self.labels.frames() - request.set_aside, looking)
        self.hidden = near_checks(sampled, request.set_aside, cache.video.fps)
        self.frames = [number for number in sampled if number not in self.hidden]  # to learn from
        self.summary = RunSummary(cache, request, self.frames, started)

    def adapt(self, progress: Progress) -> Adaptation:
        try:
            if not self.frames:
                raise NothingToLearn(
                    "Every frame is a check frame or next to one, so none is left to learn from."
                )
            if not self.request.guarded:
                detector = self._train_final(progress.part(0.0, 0.9))
                return self.summary.adapted(
                    detector, _UNCHECKED, self._on_checks(detector, progress.part(0.9, 1.0))
                )
            return self._train_once(progress) if self.method.resumable else self._train_twice(progress)
        except NothingToLearn as reason:
            return self.summary.kept_base(
                str(reason), self._on_checks(self.cache.base, progress.part(0.95, 1.0))
            )

    def _train_twice(self, progress: Progress) -> Adaptation:
        """The final detector has seen every label, so a second run without some of them stands in for it."""
        final = self._train_final(progress.part(0.0, 0.45))
        on_checks = self._on_checks(final, progress.part(0.45, 0.5))
        if on_checks:
            self._show(final, on_checks)
        validating = progress.part(0.5, 0.92).named("Validation run")
        split = self._split(validating.part(0.0, 0.0), self.state.split)
        trained = self.state.validation = self._learner(
            self.state.validation, self.hidden.union(split.held_out)
        )
        stand_in = self._train_validation(trained, split, validating.part(0.0, 0.8), lambda _: None)
        predictions = self._validate(stand_in, split, validating.part(0.8, 1.0))
        if self.held_out_curves:
            self._show(final, self.held_out_curves)
        return self._guard(final, on_checks, split, predictions, progress.part(0.92, 1.0, "Checking"))

    def _train_once(self, progress: Progress) -> Adaptation:
        """A snapshot from before the held-out frames were added stands in for the final detector."""
        state = self.state
        trained = self._learner(state.final, self.hidden)
        if trained.fitted and (split := state.split):
            predictions = self._validate(state.snapshot, split, progress.part(0.0, 0.05, "Measuring"))
            final = self._train_final(progress.part(0.05, 0.9))
        else:
            state.final, split = None, self._split(progress.part(0.0, 0.02), None)
            publish = partial(self._publish, progress.part(0.0, 0.0), self._held_out_labels(split))
            snapshot = self._train_validation(trained, split, progress.part(0.02, 0.6), publish)
            predictions = self._validate(snapshot, split, progress.part(0.6, 0.65, "Measuring"))
            if snapshot is None:
                if progress.stopped:
                    raise NothingToLearn("It was stopped before it had learned anything.")
                final = self._train_final(progress.part(0.65, 0.9))
            else:
                final = self._resume(trained, snapshot, progress.part(0.65, 0.9))
                state.final = trained
            state.snapshot = snapshot
        on_checks = self._on_checks(final, progress.part(0.9, 0.94))
        self._show(final, on_checks or self.held_out_curves)
        result = self._guard(final, on_checks, split, predictions, progress.part(0.94, 1.0, "Checking"))
        if not result.improved:
            state.final = None  # its snapshot could hold every update back
        return result

    def _learner(self, earlier: _LearnerState | None, unseen: frozenset[int]) -> _LearnerState:
        """The earlier learner, unless it has seen a frame that it would now be scored on."""
        if earlier and earlier.fitted and earlier.seen.isdisjoint(unseen):
            return earlier
        return _LearnerState(self.method.learner(self.request.settings), set())

    def _train(
        self, trained: _LearnerState, evidence: Evidence, progress: Progress, publish: Publish
    ) -> Detector:
        trained.seen.update(evidence.frames)
        step = trained.learner.update if trained.fitted else trained.learner.fit
        detector = step(evidence, progress, publish)
        trained.fitted = True
        return detector

    def _train_final(self, progress: Progress) -> Detector:
        trained = self.state.final = self._learner(self.state.final, self.hidden)
        return self._train(trained, self._all_evidence(), progress, partial(self._publish, progress, None))

    def _train_validation(
        self, trained: _LearnerState, split: ValidationSplit, progress: Progress, publish: Publish
    ) -> Detector | None:
        """None if what is not held out is too little to learn from."""
        evidence = self._evidence(split.training, split.training_labels)
        try:
            return self._train(
                trained, replace(evidence, will_resume=self.method.resumable), progress, publish
            )
        except NothingToLearn:
            return None

    def _resume(self, trained: _LearnerState, snapshot: Detector, progress: Progress) -> Detector:
        if progress.stopped:
            self.summary.stopped_early = True
            return snapshot
        trained.seen.update(self.frames)
        self._take_up_corrections()
        return trained.learner.resume(self._all_evidence(), progress, partial(self._publish, progress, None))

    def _all_evidence(self) -> Evidence:
        return self._evidence(self.frames, partial(training_labels, frames=self.frames))

    def _evidence(self, frames: list[int], select: Callable[[Labels, Labels], Labels]) -> Evidence:
        def newer_labels() -> Labels | None:
            return select(self.labels, self.spread) if self._take_up_corrections() else None

        evidence = self.cache.evidence(
            self.method, frames, select(self.labels, self.spread), self.request.seed
        )
        return replace(evidence, newer_labels=newer_labels) if self.method.resumable else evidence

    def _take_up_corrections(self) -> bool:
        """Whether there were any. A change of the check frames must wait for the next request."""
        newer = self.newer()
        if newer is None or newer.set_aside != self.request.set_aside:
            return False
        self._use_labels_of(newer)
        self.summary.request = newer
        return True

    def _use_labels_of(self, request: AdaptRequest) -> None:
        self.labels = request.labels.on(self.cache.footage).in_classes(self.cache.classes)
        self.spread = request.spread.in_classes(self.cache.classes)

    def _split(self, progress: Progress, earlier: ValidationSplit | None) -> ValidationSplit:
        fps, activity = self.cache.video.fps, self.cache.activity(self.method, self.frames, progress)
        least = min(max(math.ceil(LEAST_RUN_SECONDS * fps), _LEAST_TRACKED), MOST_TRACKED)
        most = max(round(MOST_TRACKED / self.cache.frame_cost), least)
        self.state.split = ValidationSplit.of(self.frames, self.labels, activity, fps, most, earlier)
        return self.state.split

    def _held_out_labels(self, split: ValidationSplit) -> Labels:
        held = scorable(self.labels.on(set(split.held_out) - self.hidden))
        most = max(round(MOST_VALIDATED / self.cache.frame_cost), _LEAST_VALIDATED)
        return held.on(evenly(held.frames(), most))

    def _validate(
        self, detector: Detector | None, split: ValidationSplit, progress: Progress
    ) -> Predictions | None:
        """A detector's boxes on the held-out frames, which it has not seen."""
        held = self._held_out_labels(split)
        frames = held.frames().union(split.tracked)
        before = self.cache.base_boxes.on(frames, progress.part(0.0, 0.5))
        if detector is None:
            return None
        after = self.cache.detect(detector, frames, progress.part(0.5, 1.0), validation=True)
        if len(held.objects) and not len(self.checks.objects):
            self.held_out_curves = Comparison.of(
                before.on(held.frames()), after.on(held.frames()), held, False
            )
        return Predictions(after, thresholds_in(detector, self.cache.classes))

    def _guard(
        self,
        final: Detector,
        on_checks: Comparison | None,
        split: ValidationSplit,
        predictions: Predictions | None,
        progress: Progress,
    ) -> Adaptation:
        cache, held = self.cache, self._held_out_labels(split)
        tracked = [number for number in split.tracked if number not in self.hidden]
        validation = ValidationSet(
            labels=held,
            tracked=tracked,
            tracked_labels=training_labels(self.labels, self.spread, tracked),
            times=cache.video.times(max(tracked, default=1)),
            min_height=self.summary.min_height(final) or 0.0,
            base=Predictions(
                cache.base_boxes.on(held.frames().union(tracked)), thresholds_in(cache.base, cache.classes)
            ),
            final=Predictions(cache.detect(final, tracked, progress), thresholds_in(final, cache.classes)),
            validation=predictions,
        )
        decision, comparison = check(validation), on_checks or self.held_out_curves
        if decision.passed:
            result = self.summary.adapted(final, decision.reason, comparison)
        else:
            result = self.summary.kept_base(decision.reason, comparison)
        return replace(result, validation=validation, candidate=final)

    def _publish(self, progress: Progress, held_out: Labels | None, detector: Detector) -> None:
        """Previews an interim detector. `held_out` are labels that it has not seen, if any are left."""
        if self.preview:
            on_checks = len(self.checks.objects) > 0
            labels = self.checks if on_checks else held_out or Labels()
            labels = labels.on(evenly(labels.frames(), MOST_PREVIEWED))
            compared = self._compare(detector, labels, on_checks, replace(progress, listener=None))
            self._show(detector, compared or self.held_out_curves)

    def _show(self, detector: Detector, comparison: Comparison | None) -> None:
        if self.preview:
            self.preview(self.summary.adapted(detector, _UNCHECKED, comparison))

    def _on_checks(self, detector: Detector, progress: Progress) -> Comparison | None:
        return self._compare(detector, self.checks, True, progress.part(0.0, 1.0, "Measuring"))

    def _compare(
        self, detector: Detector, labels: Labels, on_checks: bool, progress: Progress
    ) -> Comparison | None:
        if not len(labels.objects):
            return None
        before = self.cache.base_boxes.on(labels.frames(), progress.part(0.0, 0.5))
        after = self.cache.detect(detector, labels.frames(), progress.part(0.5, 1.0))
        return Comparison.of(before, after, labels, on_checks)
