"""Precision, recall and false alarms at every threshold, and the evidence behind them."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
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
        one_sided = not self.complete and self.false_alarms < ENOUGH_FALSE_ALARMS
        return self.objects < ENOUGH_OBJECTS or self.frames < ENOUGH_FRAMES or one_sided

    @property
    def recall_name(self) -> str:
        return "Recall" if self.complete else "Recall of the confirmed objects"

    def describe(self) -> str:
        frames = counted(self.frames, "frame")
        if self.complete:
            basis = f"{counted(self.objects, 'object')} on {frames} labelled in full"
        else:
            basis = (
                f"Verdicts alone: {self.objects:,} confirmed and {self.false_alarms:,} rejected on {frames}"
            )
        return f"{basis}: too little to rely on." if self.thin else f"{basis}."


class Point(NamedTuple):
    threshold: float
    precision: float
    recall: float
    false_alarms_per_frame: float


@dataclass(frozen=True, eq=False)
class Curve:
    """One point for each distinct score, from the highest down."""

    thresholds: np.ndarray
    hits: np.ndarray  # how many score at least that
    false_alarms: np.ndarray
    ap: float
    log_average_miss_rate: float
    support: Support

    @classmethod
    def of(cls, matching: Matching) -> Curve:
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
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> np.ndarray:
        return self.hits / max(self.support.objects, 1)

    @property
    def miss_rate(self) -> np.ndarray:
        return 1 - self.recall

    @property
    def false_alarms_per_frame(self) -> np.ndarray:
        return self.false_alarms / max(self.support.frames, 1)

    @property
    def max_recall(self) -> float:
        return float(self.recall.max(initial=0))

    def recall_at(self, precision: float) -> float:
        return float(self.recall[self.precision >= precision].max(initial=0))

    def false_alarms_at(self, recall: float) -> float:
        """False alarms per frame on first reaching `recall`; infinite if it is never reached."""
        return float(self.false_alarms_per_frame[self.recall >= recall].min(initial=np.inf))

    def at(self, threshold: float) -> Point:
        passed = np.count_nonzero(self.thresholds >= np.float32(threshold))
        if not passed:
            return Point(threshold, 1.0, 0.0, 0.0)
        last = self._rows(np.array([passed - 1]))
        return Point(threshold, last.precision.item(), last.recall.item(), last.false_alarms_per_frame.item())

    def figures(self) -> dict[str, float]:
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
        stored = asdict(self.thinned())
        return stored | {name: stored[name].tolist() for name in ("thresholds", "hits", "false_alarms")}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Curve:
        return cls(
            np.array(stored["thresholds"], np.float32),
            np.array(stored["hits"], np.int64),
            np.array(stored["false_alarms"], np.int64),
            float(stored["ap"]),
            float(stored["log_average_miss_rate"]),
            Support(**stored["support"]),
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
