"""The adapt job: learn, measure honestly, and keep the base unless the guard is satisfied."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from workbench.adaptation import guard
from workbench.adaptation.evidence_split import Trial, away_from, evenly, runs_of, teaching
from workbench.adaptation.method import Evidence, Method, NothingToLearn, Settings
from workbench.adaptation.stretches import Sample
from workbench.adaptation.table import DEFAULT_METHOD, method_for
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_frames
from workbench.project.comparison import Comparison, scorable
from workbench.project.kept_frames import KeptFrames
from workbench.project.source import Source
from workbench.video.base import Video

if TYPE_CHECKING:
    from workbench.project.store import Project

Detect = Callable[[Sequence[int], int, Progress], Boxes]  # (frames, threads, progress) to all candidates
MOST_SCORED = 200  # check frames
MOST_HEARD = 60  # held-out labelled frames
MOST_WATCHED = 90  # held-out frames that the guard tracks through
_NO_LABELS = Labels()


@dataclass(frozen=True)
class Adaptation:
    detector: Detector  # the base, unless `improved`
    improved: bool
    method: str
    message: str
    comparison: Comparison | None = None
    seconds: float = 0.0
    hearing: guard.Hearing | None = None  # what the guard went by
    candidate: Detector | None = None  # what it ruled on


class Adapter:
    """Adapts one base to one video. Keep it between verdicts: it holds the work that labels do not change."""

    def __init__(
        self,
        video: Video,
        base: Detector,
        detect: Detect | None = None,
        frames: range | None = None,
        teacher: Path | Detector | None = None,
        threads: int = 1,
    ) -> None:
        self.video, self.base, self.threads = video, base, threads
        self._frames, self._kept = frames, KeptFrames(video)
        self._min_height = base.least_height(video.size[1]) or None
        self._found = _Found(detect or self._runner(base))
        if isinstance(teacher, Path):
            teacher = Source.of_file(teacher, self._min_height).open()
        self._teacher = _Found(self._runner(teacher)) if teacher else None
        self._sample: Sample | None = None
        self._memos: dict[str, tuple[object, dict[str, Any]]] = {}

    @property
    def footage(self) -> range:
        return self._frames or self.video.numbers

    def adapt_project(
        self,
        project: Project,
        progress: Progress = SILENT,
        preview: Callable[[Adaptation], None] | None = None,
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
        preview: Callable[[Adaptation], None] | None = None,
    ) -> Adaptation:
        """Learns from all labels but those near `labels.checks` and `withheld`, which stay unseen.

        `preview` gets the new detector and curve before the guard has ruled.
        """
        started, chosen = time.perf_counter(), method_for(method or DEFAULT_METHOD, self.base)
        options = _settings_for(chosen, settings)
        self.video.index(progress.part(0.0, 0.02, "Counting frames"))
        labels = labels.on(self.footage)
        frames = self._frames_to_learn(
            labels, withheld, progress.part(0.02, 0.05, "Looking through the footage")
        )
        checks = labels.on(evenly(labels.checks, MOST_SCORED))
        busy = (
            0.0 if self._found.has(frames) and not (self._teacher and not self._teacher.has(frames)) else 0.35
        )
        self._detect([*frames, *checks.checks], frames, progress.part(0.05, 0.05 + busy))
        progress = progress.part(0.05 + busy, 1.0)

        def learn(role: str, numbers: list[int], taught: Labels, part: Progress) -> Detector:
            return chosen.run(self._evidence(role, numbers, taught, seed), options, part)

        def finished(result: Adaptation) -> Adaptation:
            return replace(result, seconds=time.perf_counter() - started)

        taught = teaching(labels, spread, frames)
        learning, trying = (
            (progress.part(0.0, 0.5), progress.part(0.55, 1.0))
            if guarded
            else (progress.part(0.0, 0.9), SILENT)
        )
        try:
            if not frames:
                raise NothingToLearn(
                    "Every frame is a check frame or next to one, so none is left to learn from."
                )
            detector = learn("final", frames, taught, learning)
        except NothingToLearn as reason:
            return finished(
                self._kept_base(chosen, str(reason), self._compare(self.base, checks, True, progress))
            )

        comparison = self._compare(
            detector, checks, True, progress.part(0.5, 0.55) if guarded else progress.part(0.9, 1.0)
        )
        record = self._record(frames, labels.on(frames), seed)
        result = self._adapted(chosen, detector, record, comparison, "The guard has not checked it.")
        if not guarded:
            return finished(result)
        if preview and comparison:
            preview(finished(result))

        trial = Trial.of(frames, labels, self.video.fps)
        held = scorable(labels.on(trial.held))
        held = held.on(evenly(held.frames(), MOST_HEARD))
        try:
            rehearsal = learn(
                "trial",
                trial.taught,
                trial.teaching(labels, spread),
                _named(trying.part(0.0, 0.7), "Trial run"),
            )
        except NothingToLearn:
            rehearsal = None
        if (
            rehearsal
            and not comparison
            and (comparison := self._compare(rehearsal, held, False, trying.part(0.7, 0.75)))
            and preview
        ):
            preview(finished(replace(result, comparison=comparison)))

        hearing = self._hear(
            trial.held, held, detector, rehearsal, trying.part(0.75, 1.0, "Checking on held-out frames")
        )
        ruling = guard.rule(hearing)
        if ruling.passed:
            result = self._adapted(chosen, detector, record, comparison, ruling.reason)
        else:
            result = self._kept_base(chosen, ruling.reason, comparison)
        return finished(replace(result, hearing=hearing, candidate=detector))

    def _frames_to_learn(self, labels: Labels, withheld: Collection[int], progress: Progress) -> list[int]:
        self._sample = self._sample or Sample.of(self.video, self.footage, self.threads, progress)
        aside = labels.checks.union(withheld)
        return away_from(self._sample.frames(labels.frames() - aside), aside, self.video.fps).tolist()

    def _detect(self, numbers: list[int], taught: list[int], progress: Progress) -> None:
        share = 0.5 if self._teacher else 1.0
        self._found.on(numbers, self.threads, progress.part(0.0, share, "Detecting"))
        if self._teacher:
            self._teacher.on(taught, self.threads, progress.part(share, 1.0, "Running the teacher"))

    def _evidence(self, role: str, frames: list[int], labels: Labels, seed: int) -> Evidence:
        spans = runs_of(frames)
        if role not in self._memos or self._memos[role][0] != (spans, seed):
            self._memos[role] = (spans, seed), {}
        teacher = self._teacher.on(frames) if self._teacher else None
        found, memo = self._found.on(frames), self._memos[role][1]
        return Evidence(self.video, spans, self.base, found, labels, teacher, seed, self.threads, memo)

    def _compare(
        self, detector: Detector, labels: Labels, on_checks: bool, progress: Progress
    ) -> Comparison | None:
        if not len(labels.objects):
            return None
        frames = sorted(labels.frames())
        before = self._found.on(frames)
        run = self._runner(detector, self._kept)
        after = before if detector is self.base else run(frames, self.threads, _named(progress, "Measuring"))
        return Comparison.of(before, after, labels, on_checks)

    def _hear(
        self, held: list[int], labels: Labels, final: Detector, trial: Detector | None, progress: Progress
    ) -> guard.Hearing:
        watched = _watched(held, self._found.on(held).above(self.base.card.threshold))
        frames = sorted(labels.frames().union(watched))
        base = self._found.on(frames)
        by_final = self._runner(final)(frames, self.threads, progress.part(0.0, 0.5))
        by_trial = self._runner(trial)(frames, self.threads, progress.part(0.5, 1.0)) if trial else None
        counts = [
            len(boxes.on(watched).above(one.card.threshold))
            for boxes, one in ((base, self.base), (by_final, final))
        ]
        teacher = self._teacher.on(frames) if self._teacher else None
        return guard.Hearing(
            labels,
            watched,
            self.video.fps,
            self.video.cuts,
            self._min_height or 0.0,
            sum(counts) // 2,
            base,
            by_final,
            by_trial,
            teacher,
        )

    def _runner(self, detector: Detector, video: Video | None = None) -> Detect:
        def run(numbers: Sequence[int], threads: int, progress: Progress) -> Boxes:
            earliest = self._frames.start if self._frames else 1
            return detect_frames(detector, video or self.video, numbers, threads, progress, earliest)

        return run

    def _record(self, frames: list[int], labels: Labels, seed: int) -> dict[str, Any]:
        return {
            "footage": self.video.path.name.encode(errors="replace").decode(),
            "size": list(self.video.size),
            "range": [self.footage[0], self.footage[-1]],
            "frames": len(frames),
            "objects": len(labels.objects),
            "false_alarms": len(labels.rejects),
            "complete_frames": len(labels.complete),
            "base": self.base.kind,
            "teacher": self._teacher is not None,
            "seed": seed,
        }

    def _adapted(
        self,
        method: Method,
        detector: Detector,
        record: dict[str, Any],
        comparison: Comparison | None,
        reason: str,
    ) -> Adaptation:
        measured: dict[str, Any] = {"guard": reason}
        if comparison:
            measured |= {
                "basis": comparison.basis,
                "curve": comparison.after.to_json(),
                "base_curve": comparison.before.to_json(),
            }
        detector = detector.with_card(adapted_on=record, measured=measured, min_height=self._min_height)
        unmeasured = "" if comparison else " The gain is unmeasured: label some check frames to measure it."
        return Adaptation(
            detector, True, method.name, f"Adapted with {method.name}. {reason}{unmeasured}", comparison
        )

    def _kept_base(self, method: Method, reason: str, comparison: Comparison | None) -> Adaptation:
        unchanged = comparison.unchanged() if comparison else None
        return Adaptation(self.base, False, method.name, f"Kept the base detector. {reason}", unchanged)


class _Found:
    """A detector's candidates, each frame worked out once."""

    def __init__(self, detect: Detect) -> None:
        self._detect, self._boxes = detect, Boxes.of()
        self._done: set[int] = set()

    def has(self, frames: Iterable[int]) -> bool:
        return self._done.issuperset(frames)

    def on(self, frames: Collection[int], threads: int = 1, progress: Progress = SILENT) -> Boxes:
        if missing := sorted(set(frames) - self._done):
            boxes = Boxes.join([self._boxes, self._detect(missing, threads, progress)])
            self._boxes = boxes[boxes.frame.argsort(kind="stable")]
            self._done.update(missing)
        return self._boxes.on(frames)


def _watched(held: list[int], confident: Boxes) -> list[int]:
    """Three runs of the held-out frames, each from the busier half of its part of them."""
    if len(held) <= MOST_WATCHED:
        return held
    length, watched = MOST_WATCHED // 3, []
    for part in range(3):
        frames = held[part * len(held) // 3 : (part + 1) * len(held) // 3]
        runs = [frames[start : start + length] for start in range(0, len(frames) - length + 1, length)]
        watched += max(runs, key=lambda run: len(confident.on(run)))
    return watched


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
