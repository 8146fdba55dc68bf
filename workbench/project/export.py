"""Everything that can be written from a project or a detector."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Card, Detector
from workbench.detectors.file import save_detector
from workbench.evaluation.comparison import changes
from workbench.formats.annotations import Footage
from workbench.formats.table import write_labels
from workbench.project.detections import DetectionStore
from workbench.project.outputs import check_output, refuse_inputs
from workbench.project.store import Project, with_thresholds
from workbench.project.tracklets import tracklets
from workbench.video.base import Video


def export_detector(
    detector: Detector,
    path: Path,
    thresholds: Mapping[str, float] | None = None,
    inputs: Iterable[Path | None] = (),
) -> None:
    """A `.detector` file, or for the suffix `.onnx` a fern verifier as plain ONNX."""
    check_output(path, inputs)
    detector = with_thresholds(detector, thresholds or {})
    if path.suffix.lower() == ".onnx":
        from workbench.detectors.ferns.export import export_onnx

        export_onnx(detector, path)
    else:
        save_detector(detector, path)


@dataclass(frozen=True)
class _ExportJob:
    """One export from a project, with the detector and operating point that are in use."""

    project: Project
    path: Path
    format: str | None
    threads: int
    progress: Progress

    @cached_property
    def video(self) -> Video:
        return self.project.open_labelled_video()

    @cached_property
    def detector(self) -> Detector:
        return self.project.detector_in_use()

    @property
    def labels(self) -> Labels:
        """In the classes that are being looked for, with the boxes that verdicts and keyframes reach."""
        return self.project.marks.all_labels.in_classes(self.project.classes)

    def candidates(self, detector: Detector, frames: Iterable[int], start: float, end: float) -> Boxes:
        store = DetectionStore(self.project, detector, self.video, keep=False)
        return store.detect(frames, self.threads, self.progress.part(start, end, "Detecting"))

    def tracked(self, share: float) -> Boxes:
        boxes = self.candidates(self.detector, self.video.numbers, 0.0, share)
        return tracklets(boxes, self.video, self.project.marks).above(self.detector.card.thresholds)


def export(
    project: Project,
    path: Path,
    what: str | None = None,
    format: str | None = None,
    threads: int = 1,
    progress: Progress = SILENT,
) -> list[str]:
    """`what` is a key of `EXPORTS`; by default the path's suffix says. Returns notes for the user."""
    suffix = path.suffix.lower()
    what = what or next((name for name, (suffixes, _) in EXPORTS.items() if suffix in suffixes), None)
    if what not in EXPORTS:
        kinds = "; ".join(
            f"{name} ({', '.join(end or 'a folder' for end in ends)})" for name, (ends, _) in EXPORTS.items()
        )
        raise WorkbenchError(f"{path}: cannot tell what to export; there are {kinds}")
    named = next((name for name, (suffixes, _) in EXPORTS.items() if suffix in suffixes), what)
    if suffix and named != what and (what, suffix) not in _OTHER_SUFFIXES:
        ends = " or ".join(filter(None, EXPORTS[what][0])) or "no suffix"
        raise WorkbenchError(f"{path}: is no name for an export of {what}; give it {ends}")
    (check_output if suffix else refuse_inputs)(path, project.inputs)
    job = _ExportJob(project, path, format, threads, progress)
    notes = EXPORTS[what][1](job) or []
    return [*notes, *(job.video.warnings if "video" in vars(job) else ())]


def _detector(job: _ExportJob) -> list[str]:
    export_detector(job.detector, job.path)
    return [f"{job.path}: holds a picture of the scene"] if job.detector.holds_picture else []


def _labels(job: _ExportJob) -> list[str]:
    # Labels are the user's own work, so they come out even when the footage or the detector is gone.
    found = all(recording.status() == "ok" for recording in job.project.recordings)
    footage = Footage.of(job.video) if found else None
    return write_labels(
        job.path, _in_used_classes(job.project, job.project.marks.all_labels), job.format, footage
    )


def _training_set(job: _ExportJob) -> list[str]:
    from workbench.exports.training_set import export_training_set

    labels = _in_used_classes(job.project, job.project.marks.labels)
    return export_training_set(job.path, job.video, labels, job.format or "yolo", progress=job.progress)


def _in_used_classes(project: Project, labels: Labels) -> Labels:
    """The classes that are being looked for, and the others that still have objects."""
    labelled = (labels.classes[each] for each in np.unique(labels.objects.class_id))
    return labels.in_classes(tuple(dict.fromkeys((*project.classes, *labelled))))


def _events(job: _ExportJob) -> None:
    from workbench.exports.events import export_events

    export_events(job.path, job.video, job.tracked(0.95), job.labels, job.project.classes)


def _clip(job: _ExportJob) -> None:
    from workbench.exports.clip import export_clip

    export_clip(
        job.path,
        job.video,
        job.tracked(0.5),
        job.labels,
        progress=job.progress.part(0.5, 1.0, "Writing the clip"),
        classes=job.project.classes,
    )


def _report(job: _ExportJob) -> None:
    from workbench.adaptation.frames import evenly
    from workbench.exports.report import Report, export_report

    project = job.project
    run = project.runs.get(project.settings.run)
    if run is None:
        raise WorkbenchError(f"{project.path}: has no adapted detector to report on; adapt first")
    labels, base = project.marks.labels.in_classes(project.classes), project.detector(None)
    frames = evenly(labels.checks or labels.frames() or job.video.numbers, 20)
    before, after = job.candidates(base, frames, 0.0, 0.4), job.candidates(job.detector, frames, 0.4, 0.8)
    changed = changes(before, after, base.card.thresholds, job.detector.card.thresholds, labels.on(frames))
    pictures = {
        "Objects lost": changed.lost,
        "Objects gained": changed.gained,
        "False alarms removed": changed.removed,
        "New false alarms": changed.added,
        "Unjudged boxes that are gone": changed.unjudged_gone,
        "Unjudged boxes that are new": changed.unjudged_new,
    }
    facts = {
        "Footage": ", ".join(recording.path.name for recording in project.recordings),
        "Classes": ", ".join(run.classes),
        "Method": run.method,
        "Edits": f"{run.clicks:,}",
        "Threshold": describe_thresholds(job.detector.card),
        "Changes shown": f"on {len(frames)} frames",
    }
    curves = {"Before": run.before, "After": run.after} if run.before and run.after else {}
    notes = tuple(filter(None, (run.message, str(job.detector.card.measured.get("basis", "")))))
    export_report(
        job.path,
        job.video,
        Report(project.title, curves, facts, pictures, notes, project.classes),
        job.progress.part(0.8, 1.0),
    )


def describe_thresholds(card: Card) -> str:
    """Such as "0.5", or with several classes "person 0.5, car 0.3"."""
    several = len(card.classes) > 1
    pairs = zip(card.classes, card.thresholds, strict=True)
    return ", ".join(f"{name} {at:.4g}" if several else f"{at:.4g}" for name, at in pairs)


_OTHER_SUFFIXES = {("labels", ".csv"), ("events", ".txt")}  # they fit too, if `what` asks for them
# What can be exported: the suffixes that choose it, and its writer.
EXPORTS: dict[str, tuple[tuple[str, ...], Callable[[_ExportJob], list[str] | None]]] = {
    "detector": ((".detector", ".onnx"), _detector),
    "labels": ((".txt", ".xml", ".json"), _labels),
    "training-set": (("",), _training_set),
    "events": ((".csv",), _events),
    "clip": ((".mp4",), _clip),
    "report": ((".html", ".htm"), _report),
}
