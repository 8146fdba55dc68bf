"""Precision, recall and false alarms at every threshold, and the evidence behind them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from workbench.core.words import counted
from workbench.evaluation.matching import HIT, IGNORED, Matching

# Under these counts one object or one frame moves AP by about as much as adaptation does.
ENOUGH_OBJECTS = 30
ENOUGH_FRAMES = 5
ENOUGH_FALSE_ALARMS = 5


@dataclass(frozen=True)
class Support:
    """How much evidence a curve rests on."""

    frames: int
    objects: int
    false_alarms: int
    complete: bool  # frames labelled in full, as against verdicts alone

    @property
    def thin(self) -> bool:
        """Whether that is too little for a figure."""
        one_sided = not self.complete and self.false_alarms < ENOUGH_FALSE_ALARMS
        return self.objects < ENOUGH_OBJECTS or self.frames < ENOUGH_FRAMES or one_sided

    @property
    def recall_name(self) -> str:
        """The title of the recall axis."""
        return "Recall" if self.complete else "Recall of the confirmed objects"

    def describe(self) -> str:
        """The evidence as a sentence."""
        frames = counted(self.frames, "frame")
        if self.complete:
            basis = f"{counted(self.objects, 'object')} on {frames} labelled in full"
        else:
            basis = (
                f"Verdicts alone: {self.objects:,} confirmed and {self.false_alarms:,} rejected on {frames}"
            )
        return f"{basis}: too little to rely on." if self.thin else f"{basis}."


class OperatingPoint(NamedTuple):
    """What a detector does at one threshold."""

    threshold: float
    precision: float
    recall: float
    false_alarms_per_frame: float


@dataclass(frozen=True, eq=False)
class Curve:
    """A precision-recall curve, with one point for each distinct score, from the highest down.

    With several classes the points pool them, and each figure is the mean over the classes that have objects.
    """

    thresholds: np.ndarray
    hits: np.ndarray  # how many score at least that
    false_alarms: np.ndarray
    ap: float
    log_average_miss_rate: float
    support: Support
    by_class: Mapping[str, Curve] = field(default_factory=dict)  # in `class_id` order; empty with one class

    @classmethod
    def of(cls, matching: Matching) -> Curve:
        """The curve of a matching, with that of each class if it has several."""
        pooled = cls._pooled(matching)
        if len(matching.classes) == 1:
            return pooled
        by_class = {
            each.class_name: cls._pooled(matching.of_class(class_id))
            for class_id, each in enumerate(matching.classes)
        }
        pooled = replace(pooled, by_class=by_class)
        return replace(
            pooled,
            ap=pooled._mean(lambda curve: curve.ap),
            log_average_miss_rate=pooled._mean(lambda curve: curve.log_average_miss_rate),
        )

    def of_class(self, class_id: int) -> Curve:
        """The curve of one class."""
        return list(self.by_class.values())[class_id] if self.by_class else self

    def _mean(self, figure: Callable[[Curve], float]) -> float:
        counted_classes = [curve for curve in self.by_class.values() if curve.support.objects]
        return float(np.mean([figure(curve) for curve in counted_classes or [self]]))

    @classmethod
    def _pooled(cls, matching: Matching) -> Curve:
        scored = matching.outcome != IGNORED
        scores = matching.detections.score[scored]
        order = np.lexsort((matching.detections.frame[scored], -scores))
        scores, hits = scores[order], np.cumsum(matching.outcome[scored][order] == HIT)
        alarms = np.arange(1, len(hits) + 1) - hits
        support = Support(
            matching.frame_count, len(matching.objects), int(alarms.max(initial=0)), matching.complete
        )
        each_box = cls(scores, hits, alarms, 0.0, 1.0, support)
        curve = each_box._rows(np.flatnonzero(np.append(scores[1:] != scores[:-1], True)[: len(scores)]))
        ap = curve._area() if matching.protocol.pedestrian else each_box._sampled_area()
        return replace(curve, ap=ap, log_average_miss_rate=curve._log_average_miss_rate())

    @property
    def precision(self) -> np.ndarray:
        """At each point."""
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> np.ndarray:
        """At each point."""
        return self.hits / max(self.support.objects, 1)

    @property
    def miss_rate(self) -> np.ndarray:
        """One minus the recall, at each point."""
        return 1 - self.recall

    @property
    def false_alarms_per_frame(self) -> np.ndarray:
        """At each point."""
        return self.false_alarms / max(self.support.frames, 1)

    @property
    def max_recall(self) -> float:
        """The recall at the lowest threshold."""
        return self._mean(lambda curve: curve.recall.max(initial=0))

    def recall_at(self, precision: float) -> float:
        """The highest recall that has at least that precision."""
        return self._mean(lambda curve: curve.recall[curve.precision >= precision].max(initial=0))

    def false_alarms_at(self, recall: float) -> float:
        """False alarms per frame on first reaching `recall`; infinite if it is never reached."""
        return float(self.false_alarms_per_frame[self.recall >= recall].min(initial=np.inf))

    def at(self, threshold: float) -> OperatingPoint:
        """The figures of the boxes that score at least that."""
        passed = np.count_nonzero(self.thresholds >= np.float32(threshold))
        if not passed:
            return OperatingPoint(threshold, 1.0, 0.0, 0.0)
        last = self._rows(np.array([passed - 1]))
        return OperatingPoint(
            threshold, last.precision.item(), last.recall.item(), last.false_alarms_per_frame.item()
        )

    def figures(self) -> dict[str, float]:
        """The summary that `evaluate --json` prints."""
        return {
            "ap": self.ap,
            "log_average_miss_rate": self.log_average_miss_rate,
            "recall_at_precision_0.9": self.recall_at(0.9),
            "max_recall": self.max_recall,
        }

    def thinned(self, points: int = 200) -> Curve:
        """At most that many points, spread evenly along the line. AP and the miss rate stay exact."""
        if len(self.thresholds) <= points:
            return self
        along = self.recall + 2 * self.false_alarms / (self.false_alarms + max(self.support.objects, 1))
        rows = np.searchsorted(along, np.linspace(along[0], along[-1], points))
        return self._rows(np.unique(np.minimum(rows, len(along) - 1)))

    def to_json(self) -> dict[str, Any]:
        """A thinned copy in plain values, for a project or a detector's card."""
        stored = asdict(replace(self.thinned(), by_class={}))
        del stored["by_class"]
        if self.by_class:  # as pairs, which keep their order wherever keys are sorted
            stored["by_class"] = [[name, curve.to_json()] for name, curve in self.by_class.items()]
        return stored | {name: stored[name].tolist() for name in ("thresholds", "hits", "false_alarms")}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Curve:
        """The inverse of `to_json`."""
        return cls(
            np.array(stored["thresholds"], np.float32),
            np.array(stored["hits"], np.int64),
            np.array(stored["false_alarms"], np.int64),
            float(stored["ap"]),
            float(stored["log_average_miss_rate"]),
            Support(**stored["support"]),
            {name: cls.from_json(curve) for name, curve in stored.get("by_class", ())},
        )

    def _rows(self, rows: np.ndarray) -> Curve:
        return replace(
            self, thresholds=self.thresholds[rows], hits=self.hits[rows], false_alarms=self.false_alarms[rows]
        )

    def _envelope(self) -> np.ndarray:
        return np.maximum.accumulate(self.precision[::-1])[::-1]

    def _area(self) -> float:
        return float(np.sum(self._envelope() * np.diff(self.recall, prepend=0)))

    def _sampled_area(self) -> float:
        """COCO's AP: the mean of the envelope at 101 recalls."""
        reached = np.searchsorted(self.recall, np.linspace(0, 1, 101))
        return float(np.append(self._envelope(), 0)[reached].mean())

    def _log_average_miss_rate(self) -> float:
        """The geometric mean over nine rates from 0.01 to 1 false alarm a frame."""
        allowed = np.searchsorted(self.false_alarms_per_frame, np.logspace(-2, 0, 9), "right")
        misses = np.append(1.0, self.miss_rate)[allowed]
        return float(np.exp(np.log(np.maximum(misses, 1e-4)).mean()))
