"""The adapt job: learn, measure honestly, and keep the base unless the guard is satisfied."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from workbench.adaptation.cache import AdaptationCache, Detect
from workbench.adaptation.evidence_split import Trial, evenly, teaching
from workbench.adaptation.guard import ValidationSet, rule
from workbench.adaptation.guard_consensus import Predictions
from workbench.adaptation.method import Method, NothingToLearn, Settings
from workbench.adaptation.methods.table import DEFAULT_METHOD, method_for
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.evaluation.comparison import Comparison, scorable
from workbench.evaluation.matching import Protocol
from workbench.project.source import Source
from workbench.video.base import Video

if TYPE_CHECKING:
    from workbench.project.store import Project

MOST_SCORED = 200  # check frames
MOST_HEARD = 40  # held-out frames with labels
_NO_LABELS = Labels()
_UNCHECKED = "The guard has not checked it."


@dataclass(frozen=True)
class Adaptation:
    detector: Detector  # the base, unless `improved`
    improved: bool
    method: str
    message: str
    comparison: Comparison | None = None
    seconds: float = 0.0
    hearing: ValidationSet | None = None  # what the guard went by
    candidate: Detector | None = None  # what it ruled on


Preview = Callable[[Adaptation], None]


class Adapter:
    """Adapts one base to one video. Keep it between verdicts, and the next run is far quicker."""

    def __init__(
        self,
        video: Video,
        base: Detector,
        detect: Detect | None = None,
        frames: range | None = None,
        teacher: Path | Detector | None = None,
        threads: int = 1,
    ) -> None:
        """`detect` gives the base's candidates, for a caller that has them already."""
        self.video, self.base = video, base
        if isinstance(teacher, Path):
            teacher = Source.of_file(teacher, base.least_height(video.size[1]) or None).open()
        self._workings = AdaptationCache(video, base, detect, frames, teacher, threads)

    def adapt_project(
        self,
        project: Project,
        progress: Progress = SILENT,
        preview: Preview | None = None,
        guarded: bool = True,
    ) -> Adaptation:
        """With the project's labels, method and settings as they are now."""
        marks, name = project.marks, project.settings.method or DEFAULT_METHOD
        settings = project.settings.method_settings.get(name)
        return self.adapt(
            marks.labels, marks.spread, name, settings, 0, guarded, marks.pending_checks, progress, preview
        )

    def adapt(
        self,
        labels: Labels = _NO_LABELS,
        spread: Labels = _NO_LABELS,
        method: str | None = None,
        settings: Settings | dict[str, Any] | None = None,
        seed: int = 0,
        guarded: bool = True,
        withheld: Collection[int] = (),
        progress: Progress = SILENT,
        preview: Preview | None = None,
    ) -> Adaptation:
        """Learns from all labels but those near `labels.checks` and `withheld`, which stay unseen.

        `preview` gets the new detector and curve before the guard has ruled.
        """
        started, workings = time.perf_counter(), self._workings
        chosen = method_for(method or DEFAULT_METHOD, self.base)
        options = _settings_for(chosen, settings)
        self.video.index(progress.part(0.0, 0.01, "Counting frames"))
        labels = labels.on(workings.footage)
        frames = workings.frames_to_learn(
            labels, withheld, progress.part(0.01, 0.03, "Looking through the footage")
        )
        job = _Job(
            workings, chosen, options, seed, labels, spread, frames, started, preview or (lambda _: None)
        )
        progress = workings.prepare(frames, job.checks.complete, progress.part(0.03, 1.0))
        result = job.learn(progress.part(0.0, 0.5 if guarded else 1.0))
        if guarded and result.improved:
            result = job.guard(result, progress.part(0.5, 1.0))
        progress.report(1.0)
        return result


@dataclass(frozen=True)
class _Job:
    workings: AdaptationCache
    method: Method
    settings: Settings
    seed: int
    labels: Labels
    spread: Labels
    frames: list[int]  # to learn from
    started: float
    preview: Preview

    @property
    def checks(self) -> Labels:
        return self.labels.on(evenly(self.labels.checks, MOST_SCORED))

    def learn(self, progress: Progress) -> Adaptation:
        """From all that may teach. Only check frames can then say how well it does."""
        measuring = progress.part(0.9, 1.0, "Measuring")
        try:
            taught = teaching(self.labels, self.spread, self.frames)
            detector = self._run_method("final", self.frames, taught, progress.part(0.0, 0.9))
        except NothingToLearn as reason:
            return self._kept_base(str(reason), self._on_checks(self.workings.base, measuring))
        return self._adapted(detector, _UNCHECKED, self._on_checks(detector, measuring))

    def guard(self, result: Adaptation, progress: Progress) -> Adaptation:
        """The final detector has seen every label, so a trial run without some of them stands in for it."""
        final, comparison = result.detector, result.comparison
        if comparison:
            self.preview(result)
        base, video, found = self.workings.base, self.workings.video, self.workings.found
        confident = found.on(self.frames).above(base.card.threshold)
        trial = self.workings.trial = Trial.of(
            self.frames, self.labels, confident, video.fps, self.workings.trial
        )
        held = scorable(self.labels.on(trial.held))
        held = held.on(evenly(held.frames(), MOST_HEARD))
        labelled, heard = held.frames(), held.frames().union(trial.watched)
        by_trial = self._validation_run(trial, heard, _named(progress.part(0.0, 0.85), "Trial run"))
        if by_trial and not comparison and len(held.objects):
            comparison = Comparison.of(found.on(labelled), by_trial.candidates.on(labelled), held, False)
            self.preview(self._adapted(final, _UNCHECKED, comparison))

        by_final = self.workings.run("final", final, trial.watched, progress.part(0.85, 1.0, "Checking"))
        hearing = ValidationSet(
            labels=held,
            watched=trial.watched,
            said=teaching(self.labels, self.spread, trial.watched),
            fps=video.fps,
            cuts=video.cuts,
            # A person's width swings with every stride, so tracks cannot vouch for it.
            protocol=Protocol(base.card.classes[0] == "person", self._min_height or 0.0),
            base=Predictions(found.on(heard), base.card.threshold),
            final=Predictions(by_final, final.card.threshold),
            trial=by_trial,
        )
        ruling = rule(hearing)
        if ruling.passed:
            ruled = self._adapted(final, ruling.reason, comparison)
        else:
            ruled = self._kept_base(ruling.reason, comparison)
        return replace(ruled, hearing=hearing, candidate=final)

    def _validation_run(self, trial: Trial, heard: Collection[int], progress: Progress) -> Predictions | None:
        try:
            taught = trial.teaching(self.labels, self.spread)
            detector = self._run_method("trial", trial.taught, taught, progress.part(0.0, 0.8))
        except NothingToLearn:
            return None
        return Predictions(
            self.workings.run("trial", detector, heard, progress.part(0.8, 1.0)), detector.card.threshold
        )

    @property
    def _min_height(self) -> float | None:
        return self.workings.base.least_height(self.workings.video.size[1]) or None

    def _run_method(self, role: str, frames: list[int], labels: Labels, progress: Progress) -> Detector:
        if not frames:
            raise NothingToLearn(
                "Every frame is a check frame or next to one, so none is left to learn from."
            )
        return self.method.run(
            self.workings.evidence(role, frames, labels, self.seed), self.settings, progress
        )

    def _on_checks(self, detector: Detector, progress: Progress) -> Comparison | None:
        checks = self.checks
        if not len(checks.objects):
            return None
        after = self.workings.run("final", detector, checks.complete, progress)
        return Comparison.of(self.workings.found.on(checks.complete), after, checks, on_checks=True)

    def _adapted(self, detector: Detector, reason: str, comparison: Comparison | None) -> Adaptation:
        video, footage, labels = self.workings.video, self.workings.footage, self.labels.on(self.frames)
        adapted_on = {
            "footage": video.path.name.encode(errors="replace").decode(),
            "size": list(video.size),
            "range": [footage[0], footage[-1]],
            "frames": len(self.frames),
            "objects": len(labels.objects),
            "false_alarms": len(labels.rejects),
            "complete_frames": len(labels.complete),
            "base": self.workings.base.kind,
            "teacher": self.workings.teacher is not None,
            "seed": self.seed,
        }
        measured: dict[str, Any] = {"guard": reason}
        message = f"Adapted with {self.method.name}. {reason}"
        if comparison:
            curves = {"curve": comparison.after.to_json(), "base_curve": comparison.before.to_json()}
            measured |= curves | {"basis": comparison.basis}
        else:
            message += " The gain is unmeasured: label some check frames to measure it."
        detector = detector.with_card(adapted_on=adapted_on, measured=measured, min_height=self._min_height)
        return Adaptation(
            detector, True, self.method.name, message, comparison, time.perf_counter() - self.started
        )

    def _kept_base(self, reason: str, comparison: Comparison | None) -> Adaptation:
        unchanged, seconds = (
            comparison.unchanged() if comparison else None,
            time.perf_counter() - self.started,
        )
        return Adaptation(
            self.workings.base,
            False,
            self.method.name,
            f"Kept the base detector. {reason}",
            unchanged,
            seconds,
        )


def _named(progress: Progress, text: str) -> Progress:
    """Shown under that name, whatever its steps call themselves."""
    listener = progress.listener
    return replace(progress, listener=listener and (lambda share, _: listener(share, text)))


def _settings_for(method: Method, given: Settings | dict[str, Any] | None) -> Settings:
    try:
        return method.settings.model_validate(given or {})
    except ValidationError as error:
        problem = error.errors()[0]
        raise WorkbenchError(
            f"{method.name}: setting {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        ) from error
