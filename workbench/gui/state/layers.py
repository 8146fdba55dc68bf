"""One detector's boxes on the footage."""

from __future__ import annotations

from dataclasses import dataclass, field

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.detectors.base import Detector
from workbench.project.detections import DetectionStore


@dataclass(eq=False)
class Layer:
    """One detector's candidates on the footage, as far as they have been found."""

    store: DetectionStore
    single_frames: dict[int, Boxes] = field(
        default_factory=dict
    )  # single frames, detected ahead of their block
    finished: bool = False

    @property
    def detector(self) -> Detector:
        """The detector that finds them."""
        return self.store.detector

    def on(self, frame: int) -> Boxes | None:
        """The candidates on a frame, or None if it has not been searched."""
        stored = self.store.on(frame)
        return self.single_frames.get(frame) if stored is None else stored

    def searched(self, labels: Labels) -> Labels:
        """The labels on the frames that are done."""
        return labels.on(filter(self.store.has, labels.frames()))
