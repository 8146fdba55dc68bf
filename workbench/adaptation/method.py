"""What a method is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.base import Detector
from workbench.video.base import Video

LASTING = "lasting/"


class NothingToLearn(Exception):
    """The footage and labels give this method too little. The message says why, as a sentence."""


@dataclass(frozen=True)
class Evidence:
    """All that a method may learn from. It reads no frame outside `spans`."""

    video: Video
    spans: tuple[range, ...]  # rising runs of frames: the whole range, or stretches spread over a long one
    base: Detector
    detections: Boxes  # all of the base's candidates on `spans`
    labels: Labels = field(default_factory=Labels)  # on `spans` only
    teacher: Boxes | None = None  # a stronger detector's candidates on `spans`
    seed: int = 0
    threads: int = 1
    # Work that does not depend on the labels, kept by the caller from one run to the next for as long
    # as the video, spans, base, teacher and seed stay the same. Each user of it picks its own keys.
    # Those that start with LASTING are also kept when the spans grow round a new label.
    memo: dict[str, Any] = field(default_factory=dict, compare=False)

    # What was measured on a picture holds whatever the spans and the seed, so the guard's trial shares it.
    measured: dict[tuple[str, Detector], Any] = field(default_factory=dict, compare=False)

    @property
    def frames(self) -> list[int]:
        return [number for span in self.spans for number in span]


class Settings(BaseModel):
    """A method's options. Give each field bounds and a description: the app builds its form from them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Method:
    name: str
    title: str  # a plain name for the app
    summary: str  # one line: what the user does, and what it learns
    collect: Callable[[Evidence, Any, Progress], Any]  # (evidence, settings, progress) to samples
    learn: Callable[[Evidence, Any, Any, Progress], Detector]  # (evidence, samples, settings, progress)
    settings: type[Settings] = Settings
    needs_cascade: bool = False

    def run(self, evidence: Evidence, settings: Settings | None, progress: Progress) -> Detector:
        settings = settings or self.settings()
        samples = self.collect(evidence, settings, progress.part(0.0, 0.6, "Collecting samples"))
        detector = self.learn(evidence, samples, settings, progress.part(0.6, 1.0, "Learning"))
        return detector.with_card(method=self.name, settings=settings.model_dump(mode="json"))
