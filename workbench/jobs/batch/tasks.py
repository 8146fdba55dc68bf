"""The steps of a batch that workers run.

Each keeps its result under a name made from all that the result depends on, and does nothing if that
file is there. So a step may run twice, on any worker, and a second batch does only what is missing.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import bundled, replacing
from workbench.detectors.base import Detector
from workbench.detectors.file import BUNDLED, load_detector, save_detector
from workbench.detectors.run import detect_frames
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match_range
from workbench.formats.annotations import Footage
from workbench.formats.table import read_truth, write_detections
from workbench.jobs.batch.plan import AdaptTable, CameraTable, RecordingTable, VideoTable
from workbench.jobs.options import frames_of
from workbench.project.keys import DETECTION_CODE, code_key
from workbench.video.base import Video
from workbench.video.fingerprint import fingerprint
from workbench.video.open import open_video

_CODE = (*DETECTION_CODE, "formats", "evaluation", "training", "adaptation", "project", "jobs")
_PART_FRAMES = 25, 500  # the least and the most


@dataclass(frozen=True)
class AdaptedCamera:
    """The kept file of a camera's detector, and how adapting went."""

    path: Path
    improved: bool
    message: str


@dataclass(frozen=True)
class RecordingJob:
    """One recording, with the detector to run on it."""

    camera: CameraTable = field(hash=False)
    recording: RecordingTable
    adapted: AdaptedCamera
    folder: Path  # for the kept results
    frames: range

    def part(self, frames: range) -> Path:
        """Where the candidates of one part are kept."""
        return self.folder / f"{frames[0]}-{frames[-1]}.npz"

    @property
    def parts(self) -> list[range]:
        """The ranges of frames that are detected as separate tasks."""
        length = int(np.clip(len(self.frames) // 16, *_PART_FRAMES))
        return [self.frames[start : start + length] for start in range(0, len(self.frames), length)]


def adapt(camera: CameraTable, cache: Path, threads: int) -> AdaptedCamera:
    """Adapts the camera's base."""
    from workbench.jobs.adapt import adapt_files

    cv2.setNumThreads(1)
    adapt_table, video = _first_that_opens(camera)
    settings = camera.model_dump(exclude={"recordings", "adapt", "detector"})
    key = _key(settings, _contents(camera.detector or bundled(BUNDLED), adapt_table), adapt_table.frames)
    path, note = cache / f"{key}.detector", cache / f"{key}.json"
    if not (note.is_file() and path.is_file()):
        notes: list[str] = []
        source = camera.source(adapt_table)
        if adapt_table.labels or adapt_table.truth or adapt_table.teacher:
            base, classes = source.open_to_teach(notes.append)
        else:
            classes = (base := source.open(notes.append)).card.classes
        result = adapt_files(
            video,
            base,
            frames_of(video, adapt_table.numbers),
            **adapt_table.model_dump(include={"labels", "rejects", "truth", "teacher"}),
            method=camera.method,
            seed=camera.seed,
            threads=threads,
            notify=notes.append,
            classes=classes,
            strict=bool(camera.classes),
        )
        save_detector(result.detector, path)
        _keep(note, {"improved": result.improved, "message": " ".join([result.message, *notes])})
    return AdaptedCamera(path, **json.loads(note.read_bytes()))


def prepare(
    camera: CameraTable, recording: RecordingTable, adapted: AdaptedCamera, cache: Path
) -> RecordingJob:
    """Counts a recording's frames, so that it can be cut into parts."""
    frames = frames_of(_open(camera, recording), recording.numbers)
    key = _key(adapted.path.name, _contents(None, recording.model_copy(update={"truth": None})), frames.start)
    return RecordingJob(camera, recording, adapted, cache / key, frames)


def detect(job: RecordingJob, frames: range) -> None:
    """Keeps every candidate of one part."""
    cv2.setNumThreads(1)
    video, detector = _opened(job)
    boxes = detect_frames(detector, video, frames, earliest=job.frames.start)
    with replacing(job.part(frames)) as draft:
        np.savez(draft, damage=np.array(video.warnings, str), **vars(boxes))


def finish(job: RecordingJob, output: Path) -> dict[str, Any]:
    """Writes the boxes at the operating point, and scores all candidates if there is truth."""
    truth_file = job.recording.truth
    note = job.folder / f"{_key(_digest(truth_file), job.frames.stop)}.json"
    if note.is_file() and (kept := json.loads(note.read_bytes()))["written"] == _digest(output, True):
        return kept
    video, detector = _opened(job)
    classes, truth = detector.card.classes, None
    if truth_file:
        truth = read_truth(truth_file, classes, Footage.of(video), strict=bool(job.camera.classes))
    # Which frames are scored does not depend on the boxes.
    scored = (
        match_range(Boxes.of(), truth, job.frames).frames
        if truth and len(truth.objects.on(job.frames))
        else ()
    )
    shown, candidates, damage = [], [], []
    for frames in job.parts:
        with np.load(job.part(frames)) as stored:
            boxes = Boxes(*(stored[column.name] for column in fields(Boxes)))
            damage += stored["damage"].tolist()
        shown.append(boxes.above(detector.card.thresholds))
        candidates.append(boxes.on(number for number in frames if number in scored))
    write_detections(output, Boxes.join(shown), classes=classes)
    figures: dict[str, Any] = {
        "classes": {
            name: {"boxes": sum(len(boxes.of_class(class_id)) for boxes in shown)}
            for class_id, name in enumerate(classes if len(classes) > 1 else ())
        },
        "boxes": sum(map(len, shown)),
        "damage": list(dict.fromkeys(damage)),
        "written": _digest(output),
    }
    if truth and scored:
        base = job.camera.source(job.recording).open_to_teach()[0]
        before = detect_frames(base, video, scored, earliest=job.frames.start)
        if len(classes) > 1:
            before = before.renumbered(base.card.classes, classes)
        for name, boxes in (("before", before), ("after", Boxes.join(candidates))):
            curve = Curve.of(match_range(boxes, truth, job.frames))
            figures[name] = curve.ap
            for class_name, own in curve.by_class.items():
                figures["classes"][class_name] |= {name: own.ap} if own.support.objects else {}
    _keep(note, figures)
    return figures


@lru_cache(maxsize=2)
def _opened(job: RecordingJob) -> tuple[Video, Detector]:
    """Kept from one part of a recording to the next, with its index."""
    detector = job.camera.source(job.recording).feed(load_detector(job.adapted.path))
    return _open(job.camera, job.recording), detector


def _open(camera: CameraTable, footage: VideoTable) -> Video:
    return open_video(footage.video, camera.aspect, fps=camera.fps)


def _first_that_opens(camera: CameraTable) -> tuple[AdaptTable, Video]:
    errors = []
    for adapt_table in camera.adapt_tables:
        try:
            return adapt_table, _open(camera, adapt_table)
        except WorkbenchError as error:
            errors.append(error)
    raise errors[0]


def _contents(detector: Path | None, footage: VideoTable) -> dict[str, str | None]:
    files = {name: path for name, path in footage if isinstance(path, Path)} | {"detector": detector}
    return {
        name: fingerprint(footage.video) if name == "video" else _digest(path) for name, path in files.items()
    }


def _digest(path: Path | None, optional: bool = False) -> str | None:
    if path is None or (optional and not path.exists()):
        return None
    digest = hashlib.sha256()
    try:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from error
    return digest.hexdigest()


def _key(*parts: object) -> str:
    text = json.dumps([code_key(_CODE), *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _keep(path: Path, values: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(values), "ascii")
