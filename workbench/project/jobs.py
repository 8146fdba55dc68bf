"""`detect` and `score`, for programs that use a detector with no project. Other jobs are in `jobs/`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress

if TYPE_CHECKING:
    from workbench.detectors.base import Detector
    from workbench.evaluation.curve import Curve
    from workbench.video.base import Video


def detect(
    detector: Detector,
    video: Video,
    frames: range,
    all_candidates: bool = False,
    threads: int = 1,
    progress: Progress = SILENT,
) -> Boxes:
    """The detector's boxes on those frames. No other frame is read, not even to warm up."""
    from workbench.detectors.run import detect_frames

    detecting = progress.part(0.0, 1.0, "Detecting")
    return detect_frames(detector, video, frames, threads, detecting, frames.start, all_candidates)


def score(boxes: Boxes, truth: Labels, pedestrian: bool = False, min_height: float | None = None) -> Curve:
    """The curve of candidates against the frames that are labelled in full. Both index the same classes."""
    from workbench.evaluation.curve import Curve
    from workbench.evaluation.matching import Protocol, match

    return Curve.of(match(boxes, truth, Protocol(pedestrian, min_height or 0.0)))
