"""The scene model as a detector."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from workbench.core.boxes import Boxes, clipped
from workbench.detectors.base import Card, Detector, Parts, Stages, Step
from workbench.detectors.cascade.detector import LEAST_SCORE, CascadeDetector
from workbench.detectors.cascade.merge import probabilities
from workbench.detectors.checks import checked
from workbench.detectors.scene.background import ForegroundMask
from workbench.detectors.scene.exemplars import ExemplarParameters, Exemplars
from workbench.detectors.scene.key_frames import KeyFrame, KeyFrameParameters
from workbench.detectors.scene.parameters import SceneParameters
from workbench.detectors.scene.scale import ScoreScale
from workbench.detectors.scene.scorer import FrameDetections, FrameScorer, ScoredBoxes
from workbench.detectors.temporal_filter import SmoothingParameters, TemporalFilter

# The first stage's result: the base's own boxes where the frame does not show the scene.
FrameResult = FrameDetections | Boxes


@dataclass(frozen=True, eq=False, kw_only=True)
class SceneDetector(Detector):
    """A base detector of one class, adapted to a fixed camera: see docs/scene.md."""

    kind = "scene"
    base: Detector
    helper: CascadeDetector | None = None  # finds what a base that is not a cascade misses
    scale: ScoreScale
    scorer: FrameScorer
    exemplars: Exemplars
    fps: float  # of the footage that it was adapted on
    clips: bool = True  # False where the user's own boxes run on past the picture's edge
    key_frames: KeyFrameParameters = field(default_factory=KeyFrameParameters)
    exemplar_parameters: ExemplarParameters = field(default_factory=ExemplarParameters)
    smoothing: SmoothingParameters = field(default_factory=SmoothingParameters)

    @property
    def parameters(self) -> SceneParameters:
        """The hand-set numbers of all its parts."""
        return SceneParameters(
            foreground=self.scorer.background.parameters,
            key_frames=self.key_frames,
            scoring=self.scorer.parameters,
            ground=self.scorer.ground_parameters,
            exemplars=self.exemplar_parameters,
            smoothing=self.smoothing,
        )

    @property
    def cascade(self) -> CascadeDetector | None:
        """The cascade that proposes its windows, if it has one."""
        return self.base if isinstance(self.base, CascadeDetector) else self.helper

    @property
    def stages(self) -> Stages:
        """First each frame is scored on its own; then the exemplars and the temporal filter are applied."""
        return Stages(
            key=(self.scorer.digest, self.scale, self.key_frames, self.card.min_height),
            begin_first=lambda: _ScoringStage(self).step,
            begin_second=lambda: _SmoothingStage(self).step,
            first_warm_up=self._scoring_warm_up,
            second_warm_up=lambda number: range(number - self.smoothing.memory_at(self.fps), number),
        )

    def warm_up_for(self, number: int) -> set[int]:
        return self.stages.warm_up_for(number)

    def key_for(self, number: int) -> int:
        """The key frame at or before that frame."""
        return number - (number - 1) % self._key_spacing

    @cached_property
    def _key_spacing(self) -> int:
        return self.key_frames.spacing(self.scorer.background.size)

    def _scoring_warm_up(self, number: int) -> set[int]:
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
        parts = self.scorer.to_parts()
        own = {"scale": np.array(self.scale, np.float64), "fps": np.array([self.fps], np.float64)}
        values = {"clips": self.clips, "parameters": self.parameters.model_dump()}
        return Parts(parts.values | values, parts.arrays | self.exemplars.to_arrays() | own, self.inner)

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        helper, fps = parts.inner.get("helper"), float(checked(parts.arrays, "fps", np.float64, (1,))[0])
        if not (helper is None or isinstance(helper, CascadeDetector)) or not 0.001 <= fps <= 10_000:
            raise ValueError("the scene's helper or frame rate is impossible")
        if len(card.classes) != 1 or len(parts.inner["base"].card.classes) != 1:
            raise ValueError("a scene detector finds one class")
        given = SceneParameters.model_validate(parts.values["parameters"])
        detector = cls(
            card=card,
            base=parts.inner["base"],
            helper=helper,
            scale=ScoreScale(*checked(parts.arrays, "scale", np.float64, (3,)).tolist()),
            scorer=FrameScorer.from_parts(parts, given.foreground, given.scoring, given.ground),
            exemplars=Exemplars.from_arrays(parts.arrays),
            fps=fps,
            clips=bool(parts.values["clips"]),
            key_frames=given.key_frames,
            exemplar_parameters=given.exemplars,
            smoothing=given.smoothing,
        )
        if detector.cascade and detector.cascade.verifier.window != detector.scorer.window:
            raise ValueError("the scene's window is not its cascade's")
        return detector


class _ScoringStage:
    """Scores each frame, or repeats the key frame's result while nothing has moved."""

    def __init__(self, detector: SceneDetector) -> None:
        self._detector, self._base = detector, detector.base.start(all_candidates=True)
        self._may_skip = detector.base.is_stateless
        self._key: tuple[KeyFrame, FrameResult] | None = None
        self._last = 0

    def step(self, image: np.ndarray, number: int, time: float) -> FrameResult:
        key_number = self._detector.key_for(number)
        if not key_number <= self._last < number:
            self._key = None
        self._last = number
        if self._key and self._key[0].still_shown_by(image):
            return self._key[1]
        scorer = self._detector.scorer
        foreground = scorer.background.foreground(image)
        if foreground and scorer.recognises(foreground):
            result: FrameResult = self._score(image, number, time, foreground)
        else:
            found = self._base.step(image, number, time)
            result = found.with_columns(score=self._detector.scale.probabilities(found.score))
        if foreground and self._may_skip and number == key_number:
            gain = (
                foreground.light[1, 0]
                if isinstance(result, FrameDetections)
                else self._detector.key_frames.unknown_gain
            )
            height = min(self._detector.least_height(len(image)) or scorer.detail, scorer.detail)
            smallest = height * scorer.window.aspect, height
            self._key = KeyFrame.of(image, foreground, scorer.background.limits(gain), smallest), result
        return result

    def _score(
        self, image: np.ndarray, number: int, time: float, foreground: ForegroundMask
    ) -> FrameDetections:
        detector, cascade, other = self._detector, self._detector.cascade, None
        if cascade is not detector.base:
            found = self._base.step(image, number, time)
            found = found[(found.xywh[:, 2:] >= 1).all(axis=1)]
            other = ScoredBoxes(found.xywh, detector.scale.logits(found.score))
        least = cascade.least_height(len(image)) if cascade else 0.0
        return detector.scorer.detect(image, foreground, cascade, least, other)


class _SmoothingStage:
    """Applies the exemplars and the temporal filter."""

    def __init__(self, detector: SceneDetector) -> None:
        self._detector, self._size = detector, detector.scorer.background.size
        self._filter = TemporalFilter(
            detector.fps, self._size, detector.scorer.window.aspect, detector.smoothing
        )
        self._result: FrameDetections | None = None
        self._logits, self._found = np.empty(0), Boxes.of()

    def step(self, result: FrameResult, number: int, time: float) -> Boxes:
        if isinstance(result, Boxes):
            return result
        if result is not self._result:
            self._result = result
            exemplars, reach = self._detector.exemplars, self._detector.exemplar_parameters
            self._logits = result.logits + exemplars.offsets(result.xywh, result.descriptors, reach)
        if not self._filter.repeats(self._logits, number, time):
            xywh, logits = self._filter.step(result.xywh, self._logits, number, time)
            xywh = clipped(xywh, self._size) if self._detector.clips else xywh
            self._found = Boxes.of(xywh, score=probabilities(logits)).above(LEAST_SCORE)
        return self._found
