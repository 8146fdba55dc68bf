"""Where the boxes come from: the bundled detector, a file, or another tool's detections."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector, to_bytes
from workbench.detectors.recorded import RecordedDetector, feed, needs_detections
from workbench.formats.annotations import Notify


class Source(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    detector: Path | None = None  # a .detector or .onnx file; None is the bundled one
    layout: str | None = None
    object_class: str | int | None = None
    detections: Path | None = None
    min_height: float | None = Field(default=None, gt=0)

    @classmethod
    def of_file(cls, path: Path, min_height: float | None = None) -> Source:
        """A detector or its detections, as a teacher may be."""
        if path.suffix.lower() in (".detector", ".onnx"):
            return cls(detector=path, min_height=min_height)
        return cls(detections=path, min_height=min_height)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.detector, self.detections) if path]

    def overridden(self, **given: Any) -> Source:
        """Another detector starts afresh: this one's layout, class and boxes do not carry over."""
        kept = {"min_height": self.min_height} if {"detector", "detections"} & given.keys() else dict(self)
        return Source.model_validate(kept | given)

    def open(self, notify: Notify | None = None) -> Detector:
        if self.layout and not self._is_onnx:
            raise WorkbenchError("a layout describes an .onnx file's output, and the detector is not one")
        if self.detections and not self.detector:
            detector: Detector = RecordedDetector.of(self._recorded(notify))
        else:
            detector = self.feed(self._stored(), notify)
        return detector.with_min_height(self.min_height) if self.min_height else detector

    def feed(self, detector: Detector, notify: Notify | None = None) -> Detector:
        """Gives this source's detections, if it has any, to a detector that was adapted on such boxes."""
        return feed(detector, self._recorded(notify)) if self.detections else detector

    @property
    def _is_onnx(self) -> bool:
        return self.detector is not None and self.detector.suffix.lower() == ".onnx"

    def _stored(self) -> Detector:
        if self.detector and self._is_onnx:
            from workbench.detectors.onnx.detector import OnnxDetector

            return OnnxDetector.open(self.detector, self.layout, self.object_class)
        detector = load_detector(self.detector)
        finds, name = detector.card.classes[0], self.detector or "the bundled detector"
        if self.object_class is not None and str(self.object_class).lower() != finds.lower():
            raise WorkbenchError(f"{name}: finds only the class {finds}, not {self.object_class}")
        if needs_detections(detector) and not self.detections:
            raise WorkbenchError(
                f"{name}: was adapted on another tool's boxes; give this footage's with --detections"
            )
        return detector

    def _recorded(self, notify: Notify | None) -> Boxes:
        from workbench.formats.table import read_detections

        assert self.detections
        name = None if self.object_class is None else str(self.object_class)
        return read_detections(self.detections, name, notify=notify)


def identity(detector: Detector) -> str:
    """Equal for detectors that give the same candidates: the operating point and the curve do not count."""
    digest = hashlib.sha256(to_bytes(detector.with_card(threshold=0.0, measured={}, adapted_on={})))
    parts = [detector]
    for part in parts:
        parts.extend(part.inner.values())
        if isinstance(part, RecordedDetector) and (boxes := part.boxes) is not None:
            digest.update(boxes.xywh.tobytes() + boxes.frame.tobytes() + boxes.score.tobytes())
    return digest.hexdigest()[:32]
