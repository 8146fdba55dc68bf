"""One detector's boxes on the footage, and a way to get the next detector's quickly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_frames
from workbench.detectors.scene.detector import SceneDetector
from workbench.detectors.scene.replay import Replay
from workbench.project.detections import DetectionStore
from workbench.video.base import Video


@dataclass(eq=False)
class Layer:
    store: DetectionStore
    glances: dict[int, Boxes] = field(default_factory=dict)  # single frames, detected ahead of their block
    finished: bool = False

    @property
    def detector(self) -> Detector:
        return self.store.detector

    def on(self, frame: int) -> Boxes | None:
        stored = self.store.on(frame)
        return self.glances.get(frame) if stored is None else stored

    def searched(self, labels: Labels) -> Labels:
        """The labels on the frames that are done."""
        return labels.on(filter(self.store.has, labels.frames()))


class Runner:
    """Detects, for one thread. A scene detector that differs from the last by a verdict reuses its work."""

    def __init__(self, video: Video) -> None:
        self._video, self._replay = video, Replay(video)

    def detect(self, detector: Detector, frames: Sequence[int], threads: int, progress: Progress) -> Boxes:
        if not isinstance(detector, SceneDetector):
            return detect_frames(detector, self._video, frames, threads, progress)
        return self._replay.detect(detector, frames, threads, progress)
