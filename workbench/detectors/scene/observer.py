"""What a scene's classifiers make of one frame on its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.boxes import with_aspect
from workbench.core.overlap import iou
from workbench.core.suppress import suppress
from workbench.detectors.base import Parts
from workbench.detectors.cascade.channels import CUES, plane_count
from workbench.detectors.cascade.detector import CascadeDetector, second_looks
from workbench.detectors.cascade.merge import SAME_OBJECT, merge, sigmoid
from workbench.detectors.cascade.pyramid import Pyramid, colour_shrink
from workbench.detectors.cascade.regression import Regression
from workbench.detectors.cascade.stages import batches, crop_features
from workbench.detectors.cascade.trees import Trees
from workbench.detectors.cascade.window import Window
from workbench.detectors.checks import checked
from workbench.detectors.scene.background import Background, ForegroundMask
from workbench.detectors.scene.ground import Ground
from workbench.detectors.scene.sighting import FrameFeatures, changed_levels, is_changed
from workbench.detectors.scene.verdicts import LOOK_SIZE, look_the_same, looks_of

_MOST_DOUBT = 3.0  # logits that the scene's trees may take off
_UNUSUAL_CHANGE = 0.2  # of the picture
_OWN_VOTE = 0.5  # beside another detector's
_SILENCE = -4.0  # another detector's vote, in logits, where it has no box
UNLIKELY = -5.0  # logit of a window that the cascade rejects


class Scored(NamedTuple):
    xywh: np.ndarray
    logits: np.ndarray


class Look(NamedTuple):
    """One frame's objects before verdicts and earlier frames have their say."""

    xywh: np.ndarray
    logits: np.ndarray
    looks: np.ndarray  # (n, LOOK_SIZE) uint8


@dataclass(frozen=True, eq=False)
class FrameScorer:
    background: Background
    detail: float  # the least height that pictures are prepared for
    window: Window
    ground: Ground
    trees: Trees  # adds to the cascade's opinion, from appearance here and from the cues
    regression: Regression  # from the cascade's boxes to this camera's, on the cues
    fixtures: Look  # objects that stood so still that they are part of the background
    busiest: float  # the largest share of the picture that differed from the background while it learned

    def recognises(self, glance: ForegroundMask) -> bool:
        """Far more change than it ever saw is more likely a shadow than a crowd, and would mislead it."""
        return glance.shows_scene and glance.changed_share <= self.busiest + _UNUSUAL_CHANGE

    def look(
        self,
        image: np.ndarray,
        glance: ForegroundMask,
        cascade: CascadeDetector | None,
        min_height: float,
        outside: Scored | None,
    ) -> Look:
        """`outside` is what another detector found, if there is one."""
        levels = (
            changed_levels(glance, cascade.proposer.window, min_height, self.background.size)
            if cascade
            else []
        )
        if not levels and not (outside and len(outside.xywh)):
            return self.fixtures
        sighting = FrameFeatures.of(Pyramid.of(image, self.detail), self.background, glance)
        still_there = look_the_same(looks_of(sighting.pyramid, self.fixtures.xywh), self.fixtures.looks)
        fixtures = Look(
            *(column[still_there | ~is_changed(glance, self.fixtures.xywh)] for column in self.fixtures)
        )
        proposals = (
            sighting.proposals(cascade.proposer, levels, min_height) if cascade else self.fixtures.xywh[:0]
        )
        found = self.judge(sighting, cascade, proposals)
        again = self.judge(sighting, cascade, second_looks(*found, self.window.aspect))
        both = Scored(*map(np.concatenate, zip(found, again, strict=True)))
        xywh, logits = merge(both.xywh, both.logits, self.window.aspect)
        seen = Scored(xywh[logits > UNLIKELY], logits[logits > UNLIKELY])
        if outside:
            seen = self._fused(
                seen, outside, self.judge(sighting, cascade, with_aspect(outside.xywh, self.window.aspect))
            )
        return _with_fixtures(
            Look(*seen, looks_of(sighting.pyramid, seen.xywh)), fixtures, self.window.aspect
        )

    def judge(self, sighting: FrameFeatures, cascade: CascadeDetector | None, windows: np.ndarray) -> Scored:
        fitted, logits = windows.copy(), np.empty(len(windows))
        for rows in batches(len(windows)):
            features = crop_features(self.window, sighting.pyramid, windows[rows], sighting.cues)
            generic = generic_opinion(cascade, features, windows[rows])
            # However odd it looks for this camera, a clear object stays in the running.
            logits[rows] = generic.logits + np.maximum(2 * self.trees.scores(features), -_MOST_DOUBT)
            fitted[rows] = self.regression.apply(fitting_features(features), generic.xywh)
        return Scored(fitted, logits - self.ground.cost(fitted) - faintness(sighting.glance, fitted))

    def _fused(self, own: Scored, outside: Scored, second_opinion: Scored) -> Scored:
        """Both detectors vote on every box, and where they agree the box is their mean."""
        aspect = self.window.aspect
        overlaps = iou(with_aspect(outside.xywh, aspect), with_aspect(own.xywh, aspect))
        xywh, support = outside.xywh.copy(), np.maximum(second_opinion.logits, UNLIKELY)
        free = np.ones(len(own.xywh), bool)
        for row in range(len(xywh) if len(free) else 0):
            preference = np.where(free & (overlaps[row] > 0.5), overlaps[row] + 0.05 * own.logits, -np.inf)
            if np.isfinite(preference[partner := preference.argmax()]):
                free[partner] = False
                support[row] = max(support[row], own.logits[partner])
                say = sigmoid(0.3 * (np.minimum(own.logits[partner], 3) - min(outside.logits[row], 3)))
                xywh[row] += say * (own.xywh[partner] - xywh[row])
        logits = np.concatenate(
            [
                _OWN_VOTE * support + (1 - _OWN_VOTE) * outside.logits,
                _OWN_VOTE * own.logits[free] + (1 - _OWN_VOTE) * _SILENCE,
            ]
        )
        return Scored(np.concatenate([xywh, own.xywh[free]]), logits)

    def to_parts(self) -> Parts:
        arrays = (
            self.background.to_arrays()
            | self.trees.to_arrays("trees")
            | self.regression.to_arrays("regression")
        )
        arrays |= {f"fixtures.{name}": column for name, column in self.fixtures._asdict().items()}
        arrays |= {
            "ground": np.array(self.ground, np.float64),
            "footage": np.array([self.detail, self.busiest], np.float64),
        }
        return Parts({"window": self.window.model_dump()}, arrays)

    @classmethod
    def from_parts(cls, parts: Parts) -> FrameScorer:
        arrays, window = parts.arrays, Window.model_validate(parts.values["window"])
        background = Background.from_arrays(arrays)
        detail, busiest = checked(arrays, "footage", np.float64, (2,)).tolist()
        ground = Ground(*checked(arrays, "ground", np.float64, (len(Ground._fields),)).tolist())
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
            _stored_look(arrays, "fixtures"),
            busiest,
        )


def generic_opinion(cascade: CascadeDetector | None, features: np.ndarray, windows: np.ndarray) -> Scored:
    """The cascade reads the same crop: the cues come after its own features."""
    if cascade is None:
        return Scored(windows, np.zeros(len(windows)))
    logits = np.maximum(cascade.logits(cascade.verifier.trees.scores(features)), UNLIKELY)
    return Scored(cascade.verifier.regression.apply(features, windows), logits)


def fitting_features(features: np.ndarray) -> np.ndarray:
    """Two smoothed cues that outline the object: what changed, and where edges did."""
    return features[:, -2 * CUES : -CUES : 2]


def faintness(glance: ForegroundMask, xywh: np.ndarray) -> np.ndarray:
    """Logits to take off a box that is mostly background."""
    return 10 * np.maximum(0.3 - glance.share(xywh), 0)


def _with_fixtures(seen: Look, fixtures: Look, aspect: float) -> Look:
    if not len(fixtures.xywh):
        return seen
    both = Look(*map(np.concatenate, zip(seen, fixtures, strict=True)))
    kept = suppress(with_aspect(both.xywh, aspect), both.logits, SAME_OBJECT)
    return Look(*(column[kept] for column in both))


def _stored_look(arrays: Mapping[str, np.ndarray], name: str) -> Look:
    xywh = checked(arrays, f"{name}.xywh", np.float32, (None, 4))
    logits = checked(arrays, f"{name}.logits", np.float64, (len(xywh),))
    return Look(xywh, logits, checked(arrays, f"{name}.looks", np.uint8, (len(xywh), LOOK_SIZE)))
