"""The adapt job for the command line and batches, where the labels come from files."""

from pathlib import Path

from workbench.adaptation.methods.table import DEFAULT_METHOD
from workbench.adaptation.result import Adaptation
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.formats.annotations import Notify
from workbench.project.adapt import Adapter, detect_through
from workbench.project.detections import DetectionStore
from workbench.project.jobs import read_labels
from workbench.project.marks import NO_MARKS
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
) -> Adaptation:
    """A project adds its labels, choices and stored detections, and is left as it was."""
    marks, chosen = (project.marks, project.settings) if project else (NO_MARKS, ProjectSettings())
    known = read_labels(video, labels, rejects, truth, marks.labels, notify)
    stored = detect_through(DetectionStore(project, base, video, keep=False)) if project else None
    method = method or chosen.method or DEFAULT_METHOD
    settings = chosen.method_settings.get(method)
    adapter = Adapter(video, base, stored, frames, teacher or chosen.teacher, threads)
    return adapter.adapt(known, marks.spread, method, settings, seed, guarded, marks.pending_checks, progress)
