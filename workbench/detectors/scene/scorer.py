"""Scoring one frame on its own, with the classifiers that were fitted to the camera."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.core.boxes import with_aspect
from workbench.core.overlap import iou
from workbench.core.suppress import suppress
from workbench.detectors.base import Parts
from workbench.detectors.bounds import Logit, Share, Weight
from workbench.detectors.cascade.channels import CUES, plane_count
from workbench.detectors.cascade.detector import CascadeDetector, second_pass_windows
from workbench.detectors.cascade.merge import merge, sigmoid
from workbench.detectors.cascade.pyramid import Pyramid, colour_shrink
from workbench.detectors.cascade.regression import Regression
from workbench.detectors.cascade.stages import batches, crop_features
from workbench.detectors.cascade.trees import Trees
from workbench.detectors.cascade.window import Window
from workbench.detectors.checks import checked
from workbench.detectors.scene.background import Background, ForegroundMask, ForegroundParameters
from workbench.detectors.scene.exemplars import DESCRIPTOR_SIZE, describe_boxes
from workbench.detectors.scene.features import FrameFeatures, changed_levels
from workbench.detectors.scene.ground_plane import GroundParameters, GroundPlane

_NO_WINDOWS = np.empty((0, 4), np.float32)
_STATIC_TENSORS = "fixtures.xywh", "fixtures.logits", "fixtures.looks"


class ScoringParameters(NamedTuple):
    """How the cascade, the scene's trees, the foreground and another detector make one score."""

    min_logit: Logit = -5.0  # of a window that the cascade rejects; a box at or under it is dropped
    second_pass_logit: Logit = -3.5  # from which a window is scored again where regression moved it
    tree_weight: Weight = 2.0  # logits for each unit of the trees' sum
    max_tree_cost: Weight = 3.0  # logits, so that a clear object stays however odd it is for this camera
    faint_share: Share = 0.3  # a box with less foreground than this pays...
    faint_cost: Weight = 10.0  # ...this many logits for each unit of share that it lacks
    unusual_change: Share = 0.2  # of the picture, beyond the most that changed while it learned
    static_distance: Weight = 7.0  # between descriptors, under which a static object is still there
    static_iou: Share = 0.55  # over which a static object and a detection are one
    # Over another detector:
    own_vote: Share = 0.5  # the scene's share of the score
    missing_vote: Logit = -4.0  # the other detector's, where it has no box
    pair_iou: Share = 0.5  # over which a box of each may be on one object
    pair_logit_weight: Weight = 0.05  # IoU that a logit is worth in choosing the pair
    blend_slope: Weight = 0.3  # how fast a pair's box leans to the more confident of the two...
    blend_max_logit: Logit = 3.0  # ...counting confidence up to this


class ScoredBoxes(NamedTuple):
    """Boxes (n, 4) float32, and their logits (n,)."""

    xywh: np.ndarray
    logits: np.ndarray


class FrameDetections(NamedTuple):
    """One frame's objects, before exemplars and earlier frames are taken into account."""

    xywh: np.ndarray
    logits: np.ndarray
    descriptors: np.ndarray  # (n, DESCRIPTOR_SIZE) uint8


@dataclass(frozen=True, eq=False)
class FrameScorer:
    """All that was fitted to one camera and applies to a frame on its own."""

    background: Background
    detail: float  # the least height that pictures are prepared for
    window: Window
    ground: GroundPlane
    trees: Trees  # adds to the cascade's score, from appearance here and from the cues
    regression: Regression  # from the cascade's boxes to this camera's, on the cues
    static_objects: FrameDetections  # those that stood so still that they are part of the background
    max_changed_share: float  # the largest share of the picture that was foreground while it learned
    parameters: ScoringParameters = field(default_factory=ScoringParameters)
    ground_parameters: GroundParameters = field(default_factory=GroundParameters)

    @cached_property
    def digest(self) -> bytes:
        """Equal for scorers with the same contents, such as one and its copy from a file."""
        parts = self.to_parts()
        parameters = self.background.parameters, self.parameters, self.ground_parameters
        digest = hashlib.sha256(repr((parts.values, parameters)).encode())
        for array in parts.arrays.values():
            digest.update(array.tobytes())
        return digest.digest()

    def recognises(self, foreground: ForegroundMask) -> bool:
        """Whether it can score the frame. Far more change than it ever saw is more likely a shadow."""
        most = self.max_changed_share + self.parameters.unusual_change
        return foreground.shows_scene and foreground.changed_share <= most

    def detect(
        self,
        image: np.ndarray,
        foreground: ForegroundMask,
        cascade: CascadeDetector | None,
        min_height: float,
        other: ScoredBoxes | None,
    ) -> FrameDetections:
        """The objects on one frame. `other` is what another detector found, if there is one."""
        size, aspect, limits = self.background.size, self.window.aspect, self.parameters
        levels = changed_levels(foreground, cascade.proposer.window, min_height, size) if cascade else []
        if not levels and not (other and len(other.xywh)):
            return self.static_objects
        frame = FrameFeatures.of(Pyramid.of(image, self.detail), self.background, foreground)
        proposals = frame.proposals(cascade.proposer, levels, min_height) if cascade else _NO_WINDOWS
        first = self._score(frame, cascade, proposals)
        second = self._score(frame, cascade, second_pass_windows(*first, aspect, limits.second_pass_logit))
        both = ScoredBoxes(*map(np.concatenate, zip(first, second, strict=True)))
        xywh, logits = merge(both.xywh, both.logits, aspect)
        found = ScoredBoxes(xywh[logits > limits.min_logit], logits[logits > limits.min_logit])
        if other:
            found = self._fused(found, other, self._score(frame, cascade, with_aspect(other.xywh, aspect)))
        return self._with_static(FrameDetections(*found, describe_boxes(frame.pyramid, found.xywh)), frame)

    def _score(
        self, frame: FrameFeatures, cascade: CascadeDetector | None, windows: np.ndarray
    ) -> ScoredBoxes:
        fitted, logits, weights = windows.copy(), np.empty(len(windows)), self.parameters
        for rows in batches(len(windows)):
            features = crop_features(self.window, frame.pyramid, windows[rows], frame.cues)
            generic = cascade_scores(cascade, features, windows[rows], weights.min_logit)
            own = weights.tree_weight * self.trees.scores(features)
            logits[rows] = generic.logits + np.maximum(own, -weights.max_tree_cost)
            fitted[rows] = self.regression.apply(fitting_features(features), generic.xywh)
        faintness = weights.faint_cost * np.maximum(weights.faint_share - frame.foreground.share(fitted), 0)
        return ScoredBoxes(fitted, logits - self.ground.cost(fitted, self.ground_parameters) - faintness)

    def _fused(self, own: ScoredBoxes, other: ScoredBoxes, other_rescored: ScoredBoxes) -> ScoredBoxes:
        """Both detectors vote on every box, and where they agree the box is their weighted mean."""
        aspect, rules = self.window.aspect, self.parameters
        overlaps = iou(with_aspect(other.xywh, aspect), with_aspect(own.xywh, aspect))
        xywh, support = other.xywh.copy(), np.maximum(other_rescored.logits, rules.min_logit)
        free, cap = np.ones(len(own.xywh), bool), rules.blend_max_logit
        for row in range(len(xywh) if len(free) else 0):
            fit = overlaps[row] + rules.pair_logit_weight * own.logits
            preference = np.where(free & (overlaps[row] > rules.pair_iou), fit, -np.inf)
            if np.isfinite(preference[partner := preference.argmax()]):
                free[partner] = False
                support[row] = max(support[row], own.logits[partner])
                lead = np.minimum(own.logits[partner], cap) - min(other.logits[row], cap)
                xywh[row] += sigmoid(rules.blend_slope * lead) * (own.xywh[partner] - xywh[row])
        logits = np.concatenate(
            [
                rules.own_vote * support + (1 - rules.own_vote) * other.logits,
                rules.own_vote * own.logits[free] + (1 - rules.own_vote) * rules.missing_vote,
            ]
        )
        return ScoredBoxes(np.concatenate([xywh, own.xywh[free]]), logits)

    def _with_static(self, found: FrameDetections, frame: FrameFeatures) -> FrameDetections:
        """Adds the static objects whose spots are unchanged, or still look the same."""
        static = self.static_objects
        if not len(static.xywh):
            return found
        difference = describe_boxes(frame.pyramid, static.xywh).astype(np.float32) - static.descriptors
        alike = (difference**2).mean(axis=1) < self.parameters.static_distance**2
        present = alike | ~frame.foreground.covers(static.xywh)
        if not present.any():
            return found
        both = FrameDetections(
            *(np.concatenate([new, old[present]]) for new, old in zip(found, static, strict=True))
        )
        kept = suppress(with_aspect(both.xywh, self.window.aspect), both.logits, self.parameters.static_iou)
        return FrameDetections(*(column[kept] for column in both))

    def to_parts(self) -> Parts:
        """What was fitted, as a `.detector` file stores it."""
        arrays = (
            self.background.to_arrays()
            | self.trees.to_arrays("trees")
            | self.regression.to_arrays("regression")
        )
        arrays |= dict(zip(_STATIC_TENSORS, self.static_objects, strict=True))
        arrays |= {
            "ground": np.array(self.ground, np.float64),
            "footage": np.array([self.detail, self.max_changed_share], np.float64),
        }
        return Parts({"window": self.window.model_dump()}, arrays)

    @classmethod
    def from_parts(
        cls,
        parts: Parts,
        foreground: ForegroundParameters,
        scoring: ScoringParameters,
        ground_parameters: GroundParameters,
    ) -> FrameScorer:
        """The stored scorer, checked, with those parameters."""
        arrays, window = parts.arrays, Window.model_validate(parts.values["window"])
        background = Background.from_arrays(arrays, foreground)
        detail, max_changed_share = checked(arrays, "footage", np.float64, (2,)).tolist()
        ground = GroundPlane(*checked(arrays, "ground", np.float64, (len(GroundPlane._fields),)).tolist())
        if detail < 1 or colour_shrink(detail) != background.shrink or ground.spread <= 0:
            raise ValueError("the background or the ground does not fit the detector")
        blank = np.zeros((1, plane_count(sharp=True, cues=True), window.rows, window.columns), np.uint8)
        return cls(
            background,
            detail,
            window,
            ground,
            Trees.from_arrays(arrays, "trees", blank.size),
            Regression.from_arrays(arrays, "regression", fitting_features(blank).size),
            _stored_static_objects(arrays),
            max_changed_share,
            scoring,
            ground_parameters,
        )


def cascade_scores(
    cascade: CascadeDetector | None, features: np.ndarray, windows: np.ndarray, min_logit: float
) -> ScoredBoxes:
    """The cascade's boxes and logits. It reads the same crops: the cues come after its own features."""
    if cascade is None:
        return ScoredBoxes(windows, np.zeros(len(windows)))
    logits = np.maximum(cascade.logits(cascade.verifier.trees.scores(features)), min_logit)
    return ScoredBoxes(cascade.verifier.regression.apply(features, windows), logits)


def fitting_features(features: np.ndarray) -> np.ndarray:
    """Two smoothed cues that outline the object: what changed, and where edges did."""
    return features[:, -2 * CUES : -CUES : 2]


def _stored_static_objects(arrays: Mapping[str, np.ndarray]) -> FrameDetections:
    boxes, logits, descriptors = _STATIC_TENSORS
    xywh = checked(arrays, boxes, np.float32, (None, 4))
    return FrameDetections(
        xywh,
        checked(arrays, logits, np.float64, (len(xywh),)),
        checked(arrays, descriptors, np.uint8, (len(xywh), DESCRIPTOR_SIZE)),
    )
