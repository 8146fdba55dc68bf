"""Writing up an adaptation: its message, and its detector's card."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.adaptation.cache import AdaptationCache
from workbench.adaptation.request import AdaptRequest
from workbench.adaptation.result import Adaptation
from workbench.core.labels import Labels
from workbench.detectors.base import Detector
from workbench.evaluation.comparison import Comparison


@dataclass
class RunSummary:
    """The facts about one run that each of its results, interim or final, reports."""

    cache: AdaptationCache
    request: AdaptRequest
    frames: list[int]  # those that it learns from
    started: float  # as time.perf_counter() gives it
    stopped_early: bool = False

    def min_height(self, detector: Detector) -> float | None:
        """Fixed in pixels, so that the adapted detector looks for what it was trained on."""
        return self.cache.base.card.min_height or detector.least_height(self.cache.video.size[1]) or None

    def adapted(self, detector: Detector, reason: str, comparison: Comparison | None) -> Adaptation:
        """The detector, with its origin and its curves on its card."""
        video, footage = self.cache.video, self.cache.footage
        labels = self.request.labels.on(self.frames).in_classes(self.cache.classes)
        adapted_on = {
            "footage": video.path.name.encode(errors="replace").decode(),
            "size": list(video.size),
            "range": [footage[0], footage[-1]],
            "frames": len(self.frames),
            "objects": len(labels.objects),
            "false_alarms": len(labels.rejects),
            "complete_frames": len(labels.complete),
            "base": self.cache.base.kind,
            "teacher": self.cache.teacher is not None,
            "seed": self.request.seed,
        }
        measured: dict[str, Any] = {"guard": reason}
        message = f"Adapted with {self.request.method.name}. {reason}{self._notes}"
        if comparison:
            curves = {"curve": comparison.after.to_json(), "base_curve": comparison.before.to_json()}
            measured |= curves | {"basis": comparison.basis}
        else:
            message += " The gain is unmeasured: label some check frames to measure it."
        detector = self.request.method.signed(detector, self.request.settings).with_card(
            adapted_on=adapted_on, measured=measured, min_height=self.min_height(detector)
        )
        return Adaptation(detector, True, self.request.method.name, message, comparison, self._seconds)

    def kept_base(self, reason: str, comparison: Comparison | None) -> Adaptation:
        """The base, with the reason why it stays."""
        message, unchanged = (
            f"Kept the base detector. {reason}{self._notes}",
            comparison and comparison.unchanged(),
        )
        return Adaptation(self.cache.base, False, self.request.method.name, message, unchanged, self._seconds)

    @property
    def _notes(self) -> str:
        stopped = " It was stopped before it learned from the held-out third of the footage."
        return _left_out(self.request.labels, self.cache.classes) + stopped * self.stopped_early

    @property
    def _seconds(self) -> float:
        return time.perf_counter() - self.started


def _left_out(labels: Labels, classes: tuple[str, ...]) -> str:
    """A sentence on the labelled classes that are not being learned, or nothing."""
    labelled = [labels.classes[row] for row in np.unique(labels.objects.class_id)] if labels.classes else []
    others = [name for name in labelled if name not in classes]
    return (
        f" The labels of {', '.join(others)} were not used: it finds {', '.join(classes)}." if others else ""
    )
