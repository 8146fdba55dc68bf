"""Running a batch: each step is handed out as soon as what it needs is there."""

from __future__ import annotations

import queue
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.core.progress import SILENT, Progress
from workbench.jobs.batch import tasks
from workbench.jobs.batch.backends import WorkerPool
from workbench.jobs.batch.plan import CameraTable, Plan, RecordingTable
from workbench.project.outputs import check_output

CACHE = ".kept"


@dataclass
class RecordingResult:
    """How far one recording has got, and what came of it."""

    camera: CameraTable
    recording: RecordingTable
    output: Path
    improved: bool | None = None
    frames: int = 0
    parts: int = 1
    parts_left: int = 1
    figures: dict[str, Any] = field(default_factory=dict)
    failed: str = ""

    @property
    def share(self) -> float:
        """The part of its work that is done."""
        if self.failed or self.figures:
            return 1.0
        return 0.3 * (self.improved is not None) + 0.65 * (1 - self.parts_left / self.parts)


def run_batch(
    plan: Plan, pool: WorkerPool, progress: Progress = SILENT, notify: Callable[[str], None] = print
) -> list[RecordingResult]:
    """One result for each recording. A fault stops only the recordings that depend on the faulty file."""
    batch, inputs = _Batch(plan, pool, notify), plan.inputs
    results = [
        [
            RecordingResult(camera, one, plan.output / camera.name / f"{one.title}.txt")
            for one in camera.recordings
        ]
        for camera in plan.cameras
    ]
    everything = [result for group in results for result in group]
    for path in (*(result.output for result in everything), *map(batch.detector_path, plan.cameras)):
        check_output(path, inputs)
    threads = max(1, pool.cores // len(plan.cameras))
    for camera, group in zip(plan.cameras, results, strict=True):
        batch.submit(group, partial(batch.adapted, group), tasks.adapt, camera, batch.cache, threads)
    while batch.running:
        batch.take_next()
        progress.part(0, 1, "Batch").report(sum(result.share for result in everything) / len(everything))
    return everything


def table(results: list[RecordingResult]) -> tuple[list[tuple[str, ...]], tuple[str, ...]]:
    """The rows and their headings: one for each recording, and under it one for each of several classes."""

    def counts(figures: dict[str, Any]) -> list[str]:
        scores = (f"{figures[name]:.3f}" if name in figures else "-" for name in ("before", "after"))
        return [f"{figures['boxes']:,}" if figures else "-", *scores]

    rows: list[tuple[str, ...]] = []
    for result in results:
        detector = {True: "adapted", False: "base kept", None: "-"}[result.improved]
        frames = f"{result.frames:,}" if result.figures else "-"
        seen = "(scored on frames it adapted on)" * _seen(result)
        remark = f"failed: {result.failed}" if result.failed else seen
        rows.append(
            (result.camera.name, result.recording.title, detector, frames, *counts(result.figures), remark)
        )
        for name, own in result.figures.get("classes", {}).items():
            rows.append(("", f"  {name}", "", "", *counts(own), ""))
    return rows, ("Camera", "Recording", "Detector", "Frames", "Boxes", "AP before", "AP after", "")


def _seen(result: RecordingResult) -> bool:
    adapt_table, recording = result.camera.adapt_tables[0], result.recording
    if "after" not in result.figures or adapt_table.video.resolve() != recording.video.resolve():
        return False
    taught, scored = adapt_table.numbers, recording.numbers
    return not (taught and scored and (taught.stop <= scored.start or scored.stop <= taught.start))


class _Batch:
    def __init__(self, plan: Plan, pool: WorkerPool, notify: Callable[[str], None]) -> None:
        self.cache, self.running = plan.output / CACHE, 0
        self._plan, self._pool, self._notify = plan, pool, notify
        self._finished: queue.SimpleQueue[tuple[Future, list[RecordingResult], Callable[[Any], None]]] = (
            queue.SimpleQueue()
        )

    def detector_path(self, camera: CameraTable) -> Path:
        return self._plan.output / f"{camera.name}.detector"

    def submit(
        self, results: list[RecordingResult], then: Callable[[Any], None], task: Callable, *arguments: Any
    ) -> None:
        self._pool.check()
        future = self._pool.executor.submit(task, *arguments)
        self.running += 1
        future.add_done_callback(lambda done: self._finished.put((done, results, then)))

    def take_next(self) -> None:
        try:
            future, results, then = self._finished.get(timeout=1)
        except queue.Empty:
            self._pool.check()
            return
        self.running -= 1
        try:
            then(future.result())
        except Exception as error:  # whatever went wrong with one file, the others go on
            self._pool.check()
            cause = str(error) if isinstance(error, WorkbenchError) else f"{type(error).__name__}: {error}"
            if isinstance(error, BrokenExecutor):
                cause = "a worker process died; run the batch again to do the rest"
            if not results[0].failed:
                self._notify(f"{results[0].camera.name}: {cause}")
            for result in results:
                result.failed = result.failed or cause

    def adapted(self, results: list[RecordingResult], adapted: tasks.AdaptedCamera) -> None:
        camera = results[0].camera
        self._notify(f"{camera.name}: {adapted.message}")
        path, contents = self.detector_path(camera), adapted.path.read_bytes()
        if not (path.is_file() and path.read_bytes() == contents):
            with replacing(path) as draft:
                draft.write_bytes(contents)
        for result in results:
            result.improved = adapted.improved
            self.submit(
                [result],
                partial(self._prepared, result),
                tasks.prepare,
                camera,
                result.recording,
                adapted,
                self.cache,
            )

    def _prepared(self, result: RecordingResult, job: tasks.RecordingJob) -> None:
        missing = [frames for frames in job.parts if not job.part(frames).is_file()]
        result.frames, result.parts = len(job.frames), len(missing) + 1
        result.parts_left = result.parts
        for frames in missing:
            self.submit([result], partial(self._part_done, result, job), tasks.detect, job, frames)
        self._part_done(result, job, None)

    def _part_done(self, result: RecordingResult, job: tasks.RecordingJob, _: None) -> None:
        result.parts_left -= 1
        if not result.parts_left:
            self.submit([result], partial(self._scored, result), tasks.finish, job, result.output)

    def _scored(self, result: RecordingResult, figures: dict[str, Any]) -> None:
        result.figures = figures
        for sentence in figures["damage"]:
            self._notify(sentence)
