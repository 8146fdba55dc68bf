"""Adapting from Python: the pipeline, with a teacher from a file and labels from a project."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from workbench.adaptation.cache import AdaptationCache
from workbench.adaptation.evidence import Detect
from workbench.adaptation.frames import runs_of
from workbench.adaptation.method import Settings
from workbench.adaptation.methods.table import method_for
from workbench.adaptation.pipeline import Pipeline
from workbench.adaptation.request import AdaptRequest
from workbench.adaptation.result import Adaptation, Preview
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Card, Detector
from workbench.detectors.run import detect_frames
from workbench.project.detections import BLOCK, DetectionStore
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.video.base import Video

_NO_LABELS = Labels()


class Adapter:
    """Adapts one base to one video. Keep it between calls, and it reuses what labels do not change."""

    def __init__(
        self,
        video: Video,
        base: Detector,
        detect: Detect | None = None,
        frames: range | None = None,
        teacher: Path | Detector | None = None,
        threads: int = 1,
        classes: Sequence[str] = (),
    ) -> None:
        """`detect` gives the base's candidates, for a caller that has them already.

        `classes` are those that the adapted detector must find; by default, the base's.
        """
        self.video, self.base = video, base
        self.classes = tuple(classes) or base.card.classes
        if isinstance(teacher, Path):
            named = () if self.classes == Card().classes else self.classes  # people are every file's default
            teacher, _ = Source.of_file(teacher, classes=named).open_to_teach()
        self.pipeline = Pipeline(AdaptationCache(video, base, detect, frames, teacher, threads, self.classes))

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
        update: bool = False,
    ) -> Adaptation:
        """Learns from all labels but those near `labels.checks` and `withheld`, which stay unseen.

        The same labels and seed give the same detector. With `update` it goes on from the last call, which
        is quicker, but the result then depends on that call too. `preview` gets interim detectors.
        """
        chosen = method_for(method, self.base, self.classes)
        request = AdaptRequest(
            chosen, chosen.checked_settings(settings), labels, spread, seed, guarded, withheld
        )
        return self.pipeline.run(request, progress, preview, update)

    def adapt_project(
        self,
        project: Project,
        progress: Progress = SILENT,
        preview: Preview | None = None,
        guarded: bool = True,
    ) -> Adaptation:
        """Afresh, with the project's labels, method and settings as they are now."""
        return self.pipeline.run(request_of(project, self.base, self.classes, guarded), progress, preview)


def request_of(
    project: Project, base: Detector, classes: Sequence[str], guarded: bool = True
) -> AdaptRequest:
    """A project's labels, method and settings as they are now."""
    marks, method = project.marks, method_for(project.settings.method, base, classes)
    settings = method.checked_settings(project.settings.method_settings.get(method.name))
    return AdaptRequest(method, settings, marks.labels, marks.spread, 0, guarded, marks.pending_checks)


def detect_through(store: DetectionStore) -> Detect:
    """Detects by way of a store, except on scattered frames, for each of which it would do a whole block."""

    def detect(frames: Sequence[int], threads: int, progress: Progress) -> Boxes:
        missing = runs_of(number for number in frames if not store.has(number))
        scattered = set(chain(*(run for run in missing if len(run) < BLOCK // 2)))
        middle = 1 - len(scattered) / max(sum(map(len, missing)), 1)
        stored = store.detect(set(frames) - scattered, threads, progress.part(0.0, middle))
        # A block that was just stored may hold some of the scattered frames.
        rest = {number for number in scattered if not store.has(number)}
        direct = detect_frames(store.detector, store.video, rest, threads, progress.part(middle, 1.0))
        return Boxes.join([stored, store.stored(scattered - rest), direct])

    return detect
