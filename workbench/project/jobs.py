"""The jobs that need no project: detecting, tracking and scoring, from files to boxes and curves."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.formats.annotations import Footage, Notify
from workbench.formats.table import read_boxes, read_pair, read_truth

if TYPE_CHECKING:
    from workbench.detectors.base import Detector
    from workbench.evaluation.curve import Curve
    from workbench.video.base import Frame, Video

_LAST_FRAME = 20_000_000  # over a week at 30 frames a second


def parse_frames(text: str) -> range:
    """A-B, with both ends included, or one frame."""
    found = re.fullmatch(r"\s*(\d{1,10})\s*(?:[-–]\s*(\d{1,10})\s*)?", text)
    first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 1 <= first <= last <= _LAST_FRAME:
        raise WorkbenchError(
            f"{text!r} is not a range of frames: give first-last, counting from 1, such as 1-250"
        )
    return range(first, last + 1)


def frames_of(video: Video, frames: range | None, progress: Progress = SILENT) -> range:
    """The given frames if the footage has them, or all. Only the latter waits for the whole index."""
    if frames is None:
        video.index(progress.part(0, 1, "Counting frames"))
        return video.numbers
    video.time(frames[-1])
    return frames


def detect(
    detector: Detector,
    video: Video,
    frames: range,
    all_candidates: bool = False,
    threads: int = 1,
    progress: Progress = SILENT,
) -> Boxes:
    """No frame outside `frames` is read, not even to warm up."""
    from workbench.detectors.run import detect_frames

    detecting = progress.part(0.0, 1.0, "Detecting")
    return detect_frames(detector, video, frames, threads, detecting, frames.start, all_candidates)


def track(
    detector: Detector, video: Video, frames: range, threads: int = 1, progress: Progress = SILENT
) -> Boxes:
    """The tracklets worth keeping, smoothed and with their gaps filled."""
    from workbench.detectors.run import detect_shares, even_shares
    from workbench.tracking import appearance, tracker

    def described(stepped: Iterator[tuple[Frame, Boxes]]) -> tuple[Boxes, np.ndarray]:
        found, looks = zip(
            *((boxes, appearance.describe(frame.image, boxes.xywh)) for frame, boxes in stepped), strict=True
        )
        return Boxes.join(found), np.concatenate(looks)

    detecting = progress.part(0.0, 0.95, "Detecting")
    shares = detect_shares(
        detector, video, even_shares(frames, threads), described, threads, detecting, frames.start
    )
    boxes, looks = Boxes.join(share[0] for share in shares), np.concatenate([share[1] for share in shares])
    tracked = tracker.track(
        boxes, video.fps, video.cuts, looks, progress=progress.part(0.95, 1.0, "Tracking")
    )
    return tracker.confident_tracks(tracked, detector.card.threshold, video.fps)


def evaluate(
    detections: Path,
    truth: Path,
    frames: range | None = None,
    pedestrian: bool = False,
    min_height: float | None = None,
    class_name: str | None = None,
    notify: Notify | None = None,
) -> Curve:
    boxes, labels = read_pair(detections, truth, class_name, notify=notify)
    labels = scored_frames(labels, frames)
    if not len(labels.objects):
        raise WorkbenchError(
            f"{truth}: has no object to find" + (f" on frames {frames[0]}-{frames[-1]}" if frames else "")
        )
    unscored = set(np.unique((boxes.on(frames) if frames else boxes).frame).tolist()) - labels.complete
    if unscored and notify:
        notify(
            f"{truth}: says nothing of {len(unscored):,} frames that have detections, so they are not scored"
        )
    if pedestrian and min_height is None and (min_height := _least_height_of_set(truth)) and notify:
        notify(f"{truth}: has a least height of {min_height:g} pixels, by the scene.json beside it")
    return score(boxes, labels, pedestrian, min_height)


def _least_height_of_set(truth: Path) -> float | None:
    """The pedestrian protocol excuses boxes well under it, and a benchmark scene states it."""
    try:
        return float(json.loads(truth.with_name("scene.json").read_bytes())["min_height"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def score(boxes: Boxes, truth: Labels, pedestrian: bool = False, min_height: float | None = None) -> Curve:
    from workbench.evaluation.curve import Curve
    from workbench.evaluation.matching import Protocol, match

    return Curve.of(match(boxes, truth, Protocol(pedestrian, min_height or 0.0)))


def scored_frames(truth: Labels, frames: range | None) -> Labels:
    """In a range that was labelled frame by frame, a frame with no row is empty, not unreviewed."""
    if frames is None:
        return truth
    labelled = sorted(truth.complete)
    if len(labelled) > 1 and np.median(np.diff(labelled)) == 1:
        truth = replace(truth, complete=frozenset(frames))
    return truth.on(number for number in truth.frames() if number in frames)


def read_labels(
    video: Video,
    labels: Path | None = None,
    rejects: Path | None = None,
    truth: Path | None = None,
    onto: Labels | None = None,
    notify: Notify | None = None,
) -> Labels:
    """The three kinds of label file as one set of labels, added to those of `onto`."""
    from workbench.project import edits
    from workbench.project.marks import NO_MARKS, Marks

    footage, parts = Footage.of(video), [onto or Labels()]
    if truth:
        parts.append(_fitting(read_truth(truth, footage=footage, notify=notify), truth, video))
    if labels:
        parts.append(
            _fitting(Labels(objects=read_boxes(labels, footage=footage, notify=notify)), labels, video)
        )
    if rejects:
        parts.append(
            _fitting(Labels(rejects=read_boxes(rejects, footage=footage, notify=notify)), rejects, video)
        )
    marks = NO_MARKS  # importing keeps an object that is in two of the files from counting twice
    for part in parts:
        marks = Marks.join(marks, edits.import_labels(marks, replace(part, rejects=Boxes.of()), "").added)
    return replace(marks.labels, rejects=Boxes.join(part.rejects for part in parts))


def _fitting(labels: Labels, path: Path, video: Video) -> Labels:
    if (last := max(labels.frames(), default=0)) > video.frame_count:
        raise WorkbenchError(
            f"{path}: has labels on frame {last:,}, but {video.path} has {video.frame_count:,} frames"
        )
    return labels
