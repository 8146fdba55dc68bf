"""The scene model as a detector."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench.core.boxes import Boxes, clipped
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.cascade.detector import LEAST_SCORE, CascadeDetector
from workbench.detectors.cascade.merge import chances
from workbench.detectors.checks import checked
from workbench.detectors.scene.follow import Follower, memory_at
from workbench.detectors.scene.observer import Look, Observer, Scored
from workbench.detectors.scene.scale import ScoreScale
from workbench.detectors.scene.verdicts import Verdicts

# A frame's look, or the base's own boxes where the frame does not show the scene.
Seen = Look | Boxes


@dataclass(frozen=True, eq=False, kw_only=True)
class SceneDetector(Detector):
    kind = "scene"
    base: Detector
    helper: CascadeDetector | None = None  # finds what a base that is not a cascade misses
    scale: ScoreScale
    observer: Observer
    verdicts: Verdicts
    fps: float
    clips: bool = True  # False where the user's own boxes run on past the picture's edge

    @property
    def cascade(self) -> CascadeDetector | None:
        return self.base if isinstance(self.base, CascadeDetector) else self.helper

    @property
    def warm_up(self) -> int:
        return self.base.warm_up + memory_at(self.fps)

    @property
    def holds_picture(self) -> bool:
        return True

    def least_height(self, frame_height: int) -> float:
        return self.card.min_height or self.base.least_height(frame_height)

    def begin_seeing(self) -> Callable[[np.ndarray, int, float], Seen]:
        """The costly half of a step, which verdicts do not change."""
        base, cascade = self.base.start(all_candidates=True), self.cascade

        def see(image: np.ndarray, number: int, time: float) -> Seen:
            glance = self.observer.background.glance(image)
            if glance is None or not self.observer.recognises(glance):
                found = base.step(image, number, time)
                return found.with_columns(score=self.scale.chances(found.score))
            outside = None
            if cascade is not self.base:
                found = base.step(image, number, time)
                found = found[(found.xywh[:, 2:] >= 1).all(axis=1)]
                outside = Scored(found.xywh, self.scale.logits(found.score))
            least = cascade.least_height(len(image)) if cascade else 0.0
            return self.observer.look(image, glance, cascade, least, outside)

        return see

    def begin_concluding(self) -> Callable[[Seen, int], Boxes]:
        """The cheap half: verdicts, then the frames before."""
        follower = Follower(self.fps, self.observer.background.size, self.observer.window.aspect)

        def conclude(seen: Seen, number: int) -> Boxes:
            if isinstance(seen, Boxes):
                return seen
            logits = seen.logits + self.verdicts.sway(seen.xywh, seen.looks)
            xywh, logits = follower.step(seen.xywh, logits, number)
            xywh = clipped(xywh, self.observer.background.size) if self.clips else xywh
            return Boxes.of(xywh, number, chances(logits)).above(LEAST_SCORE)

        return conclude

    def _begin(self) -> Step:
        see, conclude = self.begin_seeing(), self.begin_concluding()
        return lambda image, number, time: conclude(see(image, number, time), number)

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
            observer=Observer.from_parts(parts),
            verdicts=Verdicts.from_arrays(parts.arrays),
            fps=fps,
            clips=bool(parts.values["clips"]),
        )
        if detector.cascade and detector.cascade.verifier.window != detector.observer.window:
            raise ValueError("the scene's window is not its cascade's")
        return detector
