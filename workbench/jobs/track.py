"""Detecting and tracking in one pass over the footage."""

from collections.abc import Iterator

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_shares, even_shares
from workbench.formats.annotations import Notify
from workbench.tracking import appearance, tracker
from workbench.video.base import Frame, Video


def track(
    detector: Detector,
    video: Video,
    frames: range,
    threads: int = 1,
    progress: Progress = SILENT,
    notify: Notify | None = None,
) -> Boxes:
    """The tracklets worth keeping, smoothed and with their gaps filled."""

    def described(stepped: Iterator[tuple[Frame, Boxes]]) -> tuple[Boxes, np.ndarray]:
        found, appearances = zip(
            *((boxes, appearance.describe(frame.image, boxes.xywh)) for frame, boxes in stepped), strict=True
        )
        return Boxes.join(found), np.concatenate(appearances)

    detecting = progress.part(0.0, 0.95, "Detecting")
    shares = detect_shares(
        detector, video, even_shares(frames, threads), described, threads, detecting, frames.start
    )
    boxes, appearances = (
        Boxes.join(share[0] for share in shares),
        np.concatenate([share[1] for share in shares]),
    )
    tracking = progress.part(0.95, 1.0, "Tracking")
    return tracker.find_tracks(boxes, video, detector.card.thresholds, appearances, tracking, notify)
