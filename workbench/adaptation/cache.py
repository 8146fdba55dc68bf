"""The work on one video that labels do not change, kept from one adaptation to the next."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from workbench.adaptation.evidence_split import Trial, away_from, runs_of
from workbench.adaptation.kept_frames import KeptFrames
from workbench.adaptation.method import LASTING, Evidence
from workbench.adaptation.stretches import Sample
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.detectors.replay import Replay
from workbench.detectors.run import detect_frames
from workbench.video.base import Video

Detect = Callable[[Sequence[int], int, Progress], Boxes]  # (frames, threads, progress) to all candidates


class Found:
    """A detector's candidates, each frame worked out once."""

    def __init__(self, detect: Detect, threads: int) -> None:
        self._detect, self._threads, self._boxes = detect, threads, Boxes.of()
        self._done: set[int] = set()

    def lacks(self, frames: Collection[int]) -> bool:
        return not self._done.issuperset(frames)

    def on(self, frames: Collection[int], progress: Progress = SILENT) -> Boxes:
        if missing := sorted(set(frames) - self._done):
            boxes = Boxes.join([self._boxes, self._detect(missing, self._threads, progress)])
            self._boxes = boxes[boxes.frame.argsort(kind="stable")]
            self._done.update(missing)
        return self._boxes.on(frames)


class AdaptationCache:
    def __init__(
        self,
        video: Video,
        base: Detector,
        detect: Detect | None,
        frames: range | None,
        teacher: Detector | None,
        threads: int,
    ) -> None:
        self.video, self.base, self.threads = video, base, threads
        self._frames, self._kept = frames, KeptFrames(video)
        self.found = Found(detect or partial(self._detect, base, video), threads)
        self.teacher = Found(partial(self._detect, teacher, video), threads) if teacher else None
        self._replays: dict[str, Replay] = {}
        self._sample: Sample | None = None
        self._memos: dict[str, tuple[list[int], int, dict[str, Any]]] = {}
        self._measured: dict[tuple[str, Detector], Any] = {}
        self.trial: Trial | None = None  # the last one, which the next keeps to if it can

    @property
    def footage(self) -> range:
        """No frame outside it is read."""
        return self._frames or self.video.numbers

    def frames_to_learn(self, labels: Labels, withheld: Collection[int], progress: Progress) -> list[int]:
        self._sample = self._sample or Sample.of(self.video, self.footage, self.threads, progress)
        aside = labels.checks.union(withheld)
        return away_from(self._sample.frames(labels.frames() - aside), aside, self.video.fps).tolist()

    def prepare(self, frames: list[int], checks: Collection[int], progress: Progress) -> Progress:
        """Runs the base and the teacher where they have not run yet. Returns the progress that is left."""
        steps = [(self.found, [*frames, *checks], "Detecting"), (self.teacher, frames, "Running the teacher")]
        for found, numbers, text in steps:
            if found and found.lacks(numbers):
                found.on(numbers, progress.part(0.0, 0.3, text))
                progress = progress.part(0.3, 1.0)
        return progress

    def evidence(self, role: str, frames: list[int], labels: Labels, seed: int) -> Evidence:
        """Each role keeps a memo of its own, which never holds work on frames that it may no longer see."""
        spans = runs_of(frames)
        earlier_frames, earlier_seed, memo = self._memos.get(role, ([], seed, {}))
        if (earlier_frames, earlier_seed) != (frames, seed):
            has_grown = earlier_seed == seed and set(frames).issuperset(earlier_frames)
            memo = {key: work for key, work in memo.items() if has_grown and key.startswith(LASTING)}
        self._memos[role] = frames, seed, memo
        teacher = self.teacher.on(frames) if self.teacher else None
        found = self.found.on(frames)
        return Evidence(
            self.video, spans, self.base, found, labels, teacher, seed, self.threads, memo, self._measured
        )

    def run(self, role: str, detector: Detector, frames: Collection[int], progress: Progress) -> Boxes:
        """An adapted detector's candidates on a few frames, which will be asked for again."""
        if detector is self.base:
            return self.found.on(frames, progress)
        if detector.stages:
            replay = self._replays.setdefault(role, Replay(self.video, self.footage.start))
            return replay.detect(detector, frames, self.threads, progress)
        return self._detect(detector, self._kept, sorted(frames), self.threads, progress)

    def _detect(
        self, detector: Detector, video: Video, numbers: Sequence[int], threads: int, progress: Progress
    ) -> Boxes:
        return detect_frames(detector, video, numbers, threads, progress, self.footage.start)
