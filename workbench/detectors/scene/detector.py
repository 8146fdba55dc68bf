"""The scene model as a detector."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from workbench.core.boxes import Boxes, clipped
from workbench.detectors.base import Card, Detector, Parts, Stages, Step
from workbench.detectors.cascade.detector import LEAST_SCORE, CascadeDetector
from workbench.detectors.cascade.merge import chances
from workbench.detectors.checks import checked
from workbench.detectors.scene.background import ForegroundMask
from workbench.detectors.scene.follow import TemporalFilter, memory_at
from workbench.detectors.scene.observer import FrameScorer, Look, Scored
from workbench.detectors.scene.scale import ScoreScale
from workbench.detectors.scene.stillness import KeyFrame, key_spacing
from workbench.detectors.scene.verdicts import Verdicts

# A frame's look, or the base's own boxes where the frame does not show the scene.
Seen = Look | Boxes
_UNKNOWN_LIGHT = 0.5  # the gain assumed where the scene is not recognised: low, so that little is missed


@dataclass(frozen=True, eq=False, kw_only=True)
class SceneDetector(Detector):
    kind = "scene"
    base: Detector
    helper: CascadeDetector | None = None  # finds what a base that is not a cascade misses
    scale: ScoreScale
    observer: FrameScorer
    verdicts: Verdicts
    fps: float
    clips: bool = True  # False where the user's own boxes run on past the picture's edge

    @property
    def cascade(self) -> CascadeDetector | None:
        return self.base if isinstance(self.base, CascadeDetector) else self.helper

    @property
    def stages(self) -> Stages:
        """First each frame is scored on its own; then verdicts and the frames before are applied."""
        return Stages(
            (self.observer, self.card.min_height),
            lambda: _Seeing(self).step,
            lambda: _Concluding(self).step,
            self.seeing_warm_up_for,
            self.remembered_at,
        )

    def warm_up_for(self, number: int) -> set[int]:
        return self.stages.warm_up_for(number)

    def key_for(self, number: int) -> int:
        """The key frame at or before that frame."""
        return number - (number - 1) % self._key_spacing

    @cached_property
    def _key_spacing(self) -> int:
        return key_spacing(self.observer.background.size)

    def remembered_at(self, number: int) -> range:
        return range(number - memory_at(self.fps), number)

    def seeing_warm_up_for(self, number: int) -> set[int]:
        if self.base.is_stateless:
            return {self.key_for(number)} - {number}
        return self.base.warm_up_for(number)

    @property
    def is_stateless(self) -> bool:
        return False

    @property
    def holds_picture(self) -> bool:
        return True

    def least_height(self, frame_height: int) -> float:
        return self.card.min_height or self.base.least_height(frame_height)

    def _begin(self) -> Step:
        return self.stages.begin()

    def to_parts(self) -> Parts:
        parts = self.observer.to_parts()
        own = {"scale": np.array(self.scale, np.float64), "fps": np.array([self.fps], np.float64)}
        return Parts(
            parts.values | {"clips": self.clips}, parts.arrays | self.verdicts.to_arrays() | own, self.inner
        )

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        helper, fps = parts.inner.get("helper"), float(checked(parts.arrays, "fps", np.float64, (1,))[0])
        if not (helper is None or isinstance(helper, CascadeDetector)) or not 0.001 <= fps <= 10_000:
            raise ValueError("the scene's helper or frame rate is impossible")
        detector = cls(
            card=card,
            base=parts.inner["base"],
            helper=helper,
            scale=ScoreScale(*checked(parts.arrays, "scale", np.float64, (3,)).tolist()),
            observer=FrameScorer.from_parts(parts),
            verdicts=Verdicts.from_arrays(parts.arrays),
            fps=fps,
            clips=bool(parts.values["clips"]),
        )
        if detector.cascade and detector.cascade.verifier.window != detector.observer.window:
            raise ValueError("the scene's window is not its cascade's")
        return detector


class _Seeing:
    def __init__(self, detector: SceneDetector) -> None:
        self._detector, self._base = detector, detector.base.start(all_candidates=True)
        self._may_rest = detector.base.is_stateless
        self._key: tuple[KeyFrame, Seen] | None = None
        self._last = 0

    def step(self, image: np.ndarray, number: int, time: float) -> Seen:
        key_number = self._detector.key_for(number)
        if not key_number <= self._last < number:
            self._key = None
        self._last = number
        if self._key and self._key[0].still_shown_by(image):
            return self._key[1]
        observer = self._detector.observer
        glance = observer.background.glance(image)
        if glance and observer.recognises(glance):
            seen: Seen = self._look(image, number, time, glance)
        else:
            found = self._base.step(image, number, time)
            seen = found.with_columns(score=self._detector.scale.chances(found.score))
        if glance and self._may_rest and number == key_number:
            gain = glance.light[1, 0] if isinstance(seen, Look) else _UNKNOWN_LIGHT
            height = min(self._detector.least_height(len(image)) or observer.detail, observer.detail)
            smallest = height * observer.window.aspect, height
            self._key = KeyFrame.of(image, glance, observer.background.limits(gain), smallest), seen
        return seen

    def _look(self, image: np.ndarray, number: int, time: float, glance: ForegroundMask) -> Look:
        detector, cascade, outside = self._detector, self._detector.cascade, None
        if cascade is not detector.base:
            found = self._base.step(image, number, time)
            found = found[(found.xywh[:, 2:] >= 1).all(axis=1)]
            outside = Scored(found.xywh, detector.scale.logits(found.score))
        least = cascade.least_height(len(image)) if cascade else 0.0
        return detector.observer.look(image, glance, cascade, least, outside)


class _Concluding:
    def __init__(self, detector: SceneDetector) -> None:
        self._detector, self._size = detector, detector.observer.background.size
        self._follower = TemporalFilter(detector.fps, self._size, detector.observer.window.aspect)
        self._look: Look | None = None
        self._logits, self._found = np.empty(0), Boxes.of()

    def step(self, seen: Seen, number: int, time: float) -> Boxes:
        if isinstance(seen, Boxes):
            return seen
        if seen is not self._look:
            self._look = seen
            self._logits = seen.logits + self._detector.verdicts.sway(seen.xywh, seen.looks)
        if not self._follower.repeats(self._logits, number):
            xywh, logits = self._follower.step(seen.xywh, self._logits, number)
            xywh = clipped(xywh, self._size) if self._detector.clips else xywh
            self._found = Boxes.of(xywh, score=chances(logits)).above(LEAST_SCORE)
        return self._found
