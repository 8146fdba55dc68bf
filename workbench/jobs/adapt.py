"""The adapt job: once from label files for the command line, and again and again for an open project."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from threading import Thread

import cv2

from workbench.adaptation.evidence import Detect
from workbench.adaptation.methods.table import default_method
from workbench.adaptation.pipeline import Pipeline
from workbench.adaptation.request import AdaptRequest
from workbench.adaptation.result import Adaptation, Preview
from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.formats.annotations import Notify
from workbench.jobs.labels import read_labels
from workbench.jobs.worker import Parent, Worker
from workbench.project.adapt import Adapter, detect_through, request_of
from workbench.project.detections import DetectionStore
from workbench.project.marks import NO_MARKS
from workbench.project.recordings import Recording, open_timeline
from workbench.project.settings import ProjectSettings
from workbench.project.store import Project
from workbench.video.base import Video


def adapt_files(
    video: Video,
    base: Detector,
    frames: range,
    project: Project | None = None,
    *,
    labels: Path | None = None,
    rejects: Path | None = None,
    truth: Path | None = None,
    teacher: Path | None = None,
    method: str | None = None,
    seed: int = 0,
    guarded: bool = True,
    threads: int = 1,
    progress: Progress = SILENT,
    notify: Notify | None = None,
    classes: tuple[str, ...] = (),
    strict: bool = False,
) -> Adaptation:
    """A project adds its labels, choices and stored detections, and is left as it was.

    `classes` are all that the result must find, by default the base's. `strict` is for `read_labels`.
    """
    classes = classes or base.card.classes
    marks, chosen = (project.marks, project.settings) if project else (NO_MARKS, ProjectSettings())
    known = read_labels(video, labels, rejects, truth, marks.labels, notify, classes, strict)
    stored = detect_through(DetectionStore(project, base, video, keep=False)) if project else None
    method = method or chosen.method or default_method(base, classes).name
    settings = chosen.method_settings.get(method)
    adapter = Adapter(video, base, stored, frames, teacher or chosen.teacher, threads, classes)
    return adapter.adapt(known, marks.spread, method, settings, seed, guarded, marks.pending_checks, progress)


class ProjectAdapter:
    """Adapts an open project's base again and again: heavy methods in a worker process, others in place.

    `adapt` and `update` block, so a front calls them on a thread of its own, one at a time.
    """

    def __init__(self, project: Project, store: DetectionStore, threads: int = 1) -> None:
        """`store` holds the base's boxes. Make a new adapter when it, the teacher or the classes change."""
        self._project, self._base, self._classes = project, store.detector, project.classes
        self._detect = detect_through(store)
        setup = _Setup(self._base, project.settings.teacher, threads, self._classes)
        self._in_place = cache(partial(setup.pipeline, store.video, self._detect))
        self._worker = Worker(partial(_WorkerState, project.recordings, setup), shared=[self._base])

    def adapt(self, progress: Progress = SILENT, preview: Preview | None = None) -> Adaptation:
        """Afresh, with the project's labels, method and settings as they are now."""
        return self._run(progress, preview, update=False)

    def update(self, progress: Progress = SILENT, preview: Preview | None = None) -> Adaptation:
        """After a correction: goes on from the last call if it can, and otherwise starts afresh."""
        return self._run(progress, preview, update=True)

    def close(self) -> Thread:
        """Ends the worker process, from any thread. To wait until it is gone, join the result."""
        return self._worker.close()

    def _run(self, progress: Progress, preview: Preview | None, update: bool) -> Adaptation:
        project, marks = self._project, self._project.marks
        request = request_of(project, self._base, self._classes)

        def newer() -> AdaptRequest | None:
            nonlocal marks
            if marks is (marks := project.marks):
                return None
            return replace(request, labels=marks.labels, spread=marks.spread, withheld=marks.pending_checks)

        def answer(question: _DetectCall | _NewerCall | Adaptation) -> object:
            if isinstance(question, _DetectCall):
                part = progress.part(*question.part) if question.part else replace(progress, listener=None)
                return self._detect(question.frames, question.threads, part)
            if isinstance(question, _NewerCall):
                return newer()
            if preview:
                preview(question)
            return None

        if not request.method.heavy:
            return self._in_place().run(request, progress, preview, update, newer)
        task = partial(_WorkerState.run, request=request, previews=preview is not None, update=update)
        return self._worker.run(task, progress, answer)


@dataclass(frozen=True)
class _Setup:
    base: Detector
    teacher: Path | None
    threads: int
    classes: tuple[str, ...]

    def pipeline(self, video: Video, detect: Detect) -> Pipeline:
        return Adapter(video, self.base, detect, None, self.teacher, self.threads, self.classes).pipeline


@dataclass(frozen=True)
class _DetectCall:
    """Asks the parent for the base's boxes, so that the project's stored ones are used and added to."""

    frames: Sequence[int]
    threads: int
    part: tuple[float, float, str] | None  # of the request's progress, if it is to be shown


class _NewerCall:
    """Asks the parent whether the labels have changed."""


class _WorkerState:
    """What the worker process keeps between requests: its own decoders, and the pipeline."""

    def __init__(self, recordings: Sequence[Recording], setup: _Setup, parent: Parent) -> None:
        cv2.setNumThreads(1)  # as the fronts do: the work is spread over threads above OpenCV
        self._parent = parent
        self._pipeline = setup.pipeline(open_timeline(recordings), self._detect)

    def run(self, progress: Progress, request: AdaptRequest, previews: bool, update: bool) -> Adaptation:
        preview, newer = self._parent.call if previews else None, partial(self._parent.call, _NewerCall())
        return self._pipeline.run(request, progress, preview, update, newer)

    def _detect(self, frames: Sequence[int], threads: int, progress: Progress) -> Boxes:
        part = (progress.start, progress.end, progress.text) if progress.listener else None
        return self._parent.call(_DetectCall(frames, threads, part))
