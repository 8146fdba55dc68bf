"""The steps of a batch that workers run.

Each keeps its result under a name made from all that the result depends on, and does nothing if that
file is there. So a step may run twice, on any worker, and a second batch does only what is missing.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field, fields
from functools import lru_cache
from importlib import metadata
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
from workbench.formats.annotations import Footage as Pictures
from workbench.formats.table import read_truth, write_detections
from workbench.jobs.batch.plan import Camera, Footage, Lesson, Recording
from workbench.project import jobs
from workbench.video.base import Video
from workbench.video.fingerprint import fingerprint
from workbench.video.open import open_video

_PART_FRAMES = 25, 500  # the least and the most


@dataclass(frozen=True)
class Adapted:
    path: Path
    improved: bool
    message: str


@dataclass(frozen=True)
class Job:
    """One recording, with the detector to run on it."""

    camera: Camera = field(hash=False)
    recording: Recording
    adapted: Adapted
    folder: Path  # for the kept results
    frames: range

    def part(self, frames: range) -> Path:
        return self.folder / f"{frames[0]}-{frames[-1]}.npz"

    @property
    def parts(self) -> list[range]:
        length = int(np.clip(len(self.frames) // 16, *_PART_FRAMES))
        return [self.frames[start : start + length] for start in range(0, len(self.frames), length)]


def adapt(camera: Camera, cache: Path, threads: int) -> Adapted:
    from workbench.jobs.adapt import adapt_files

    cv2.setNumThreads(1)
    lesson, video = _first_that_opens(camera)
    settings = camera.model_dump(exclude={"recordings", "adapt", "detector"})
    key = _key(settings, _contents(camera.detector or bundled(BUNDLED), lesson), lesson.frames)
    path, note = cache / f"{key}.detector", cache / f"{key}.json"
    if not (note.is_file() and path.is_file()):
        notes: list[str] = []
        result = adapt_files(
            video,
            camera.source(lesson).open(notes.append),
            jobs.frames_of(video, lesson.numbers),
            **lesson.model_dump(include={"labels", "rejects", "truth", "teacher"}),
            method=camera.method,
            seed=camera.seed,
            threads=threads,
            notify=notes.append,
        )
        save_detector(result.detector, path)
        _keep(note, {"improved": result.improved, "message": " ".join([result.message, *notes])})
    return Adapted(path, **json.loads(note.read_bytes()))


def prepare(camera: Camera, recording: Recording, adapted: Adapted, cache: Path) -> Job:
    frames = jobs.frames_of(open_video(recording.video, camera.aspect), recording.numbers)
    key = _key(adapted.path.name, _contents(None, recording.model_copy(update={"truth": None})), frames.start)
    return Job(camera, recording, adapted, cache / key, frames)


def detect(job: Job, frames: range) -> None:
    cv2.setNumThreads(1)
    video, detector = _opened(job)
    boxes = detect_frames(detector, video, frames, earliest=job.frames.start)
    with replacing(job.part(frames)) as draft:
        np.savez(draft, damage=np.array(video.damage, str), **vars(boxes))


def finish(job: Job, output: Path) -> dict[str, Any]:
    """Writes the boxes at the operating point, and scores all candidates if there is truth."""
    truth_file = job.recording.truth
    note = job.folder / f"{_key(_digest(truth_file), job.frames.stop)}.json"
    if note.is_file() and (kept := json.loads(note.read_bytes()))["written"] == _digest(output, True):
        return kept
    video, detector = _opened(job)
    truth = (
        jobs.scored_frames(read_truth(truth_file, footage=Pictures.of(video)), job.frames)
        if truth_file
        else None
    )
    scored = truth.complete if truth and len(truth.objects) else frozenset[int]()
    shown, candidates, damage = [], [], []
    for frames in job.parts:
        with np.load(job.part(frames)) as stored:
            boxes = Boxes(*(stored[column.name] for column in fields(Boxes)))
            damage += stored["damage"].tolist()
        shown.append(boxes.above(detector.card.threshold))
        candidates.append(boxes.on(scored.intersection(frames)))
    write_detections(output, Boxes.join(shown))
    figures = {
        "boxes": sum(map(len, shown)),
        "damage": list(dict.fromkeys(damage)),
        "written": _digest(output),
    }
    if truth and scored:
        base = job.camera.source(job.recording).open()
        before = detect_frames(base, video, scored, earliest=job.frames.start)
        figures |= {
            "before": jobs.score(before, truth).ap,
            "after": jobs.score(Boxes.join(candidates), truth).ap,
        }
    _keep(note, figures)
    return figures


@lru_cache(maxsize=2)
def _opened(job: Job) -> tuple[Video, Detector]:
    """Kept from one part of a recording to the next, with its index."""
    detector = job.camera.source(job.recording).feed(load_detector(job.adapted.path))
    return open_video(job.recording.video, job.camera.aspect), detector


def _first_that_opens(camera: Camera) -> tuple[Lesson, Video]:
    errors = []
    for lesson in camera.lessons:
        try:
            return lesson, open_video(lesson.video, camera.aspect)
        except WorkbenchError as error:
            errors.append(error)
    raise errors[0]


def _contents(detector: Path | None, footage: Footage) -> dict[str, str | None]:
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
    text = json.dumps([metadata.version("detector-workbench"), *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _keep(path: Path, values: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(values), "ascii")
