"""The cascade as a detector."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from workbench.core.boxes import Boxes, clipped, with_aspect
from workbench.core.suppress import suppress
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.cascade.levels import all_levels
from workbench.detectors.cascade.merge import SAME_OBJECT, merge, probabilities
from workbench.detectors.cascade.offline import Offline
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.stages import Proposer, Verifier
from workbench.detectors.cascade.trees import REJECTED, flat
from workbench.detectors.checks import checked

SMALLEST = 20.0  # pixels: the default least height goes no lower
FLOOR = 8.0  # pixels: nor can the user's, since an object that small has no shape
DEFAULT_SHARE = 1 / 12  # of the picture's height
LEAST_SCORE = 0.002  # below it, a box is not even a candidate
_SECOND_PASS_LOGIT = -3.5


class Windows(NamedTuple):
    """The verifier's work on one picture, before suppression."""

    xywh: np.ndarray  # the proposals, on which cells are computed
    scores: np.ndarray  # the verifier's sum H, or REJECTED
    fitted: np.ndarray  # after box regression


@dataclass(frozen=True, eq=False, kw_only=True)
class CascadeDetector(Detector):
    """Boosted trees on channel features: a proposer scans every window, and a verifier scores the best."""

    kind = "cascade"
    proposer: Proposer
    verifier: Verifier
    calibration: tuple[float, float] = (1.0, 0.0)  # score = sigmoid(slope * H + offset)
    offline: Offline

    def least_height(self, frame_height: int) -> float:
        return max(FLOOR, self.card.min_height or max(SMALLEST, round(frame_height * DEFAULT_SHARE)))

    def pyramid(self, image: np.ndarray) -> Pyramid:
        """The picture, with as much detail as its least height needs."""
        return Pyramid.of(image, self.least_height(len(image)))

    def proposals(self, pyramid: Pyramid) -> np.ndarray:
        """The proposer's boxes over the whole picture, best first."""
        size, least = (pyramid.width, pyramid.height), self.least_height(pyramid.height)
        levels = all_levels(self.proposer.window, least, size)
        return self.proposer.propose(pyramid, levels, proposal_limit(size, least))[0]

    def windows(self, pyramid: Pyramid) -> Windows:
        """The proposals, and then a second pass over each promising one where regression moved it."""
        proposals = self.proposals(pyramid)
        scores, fitted = self.verifier.verify(pyramid, proposals)
        again = second_pass_windows(fitted, self.logits(scores), self.verifier.window.aspect)
        passes = (proposals, scores, fitted), (again, *self.verifier.verify(pyramid, again))
        return Windows(*map(np.concatenate, zip(*passes, strict=True)))

    def features(self, pyramid: Pyramid, xywh: np.ndarray) -> np.ndarray:
        """The verifier's channel features of any boxes, (boxes, features) uint8."""
        return flat(self.verifier.features(pyramid, xywh))

    def cells(self, pyramid: Pyramid, xywh: np.ndarray) -> np.ndarray:
        """The cell of any boxes in each of the verifier's trees, as detection finds them."""
        return self.verifier.trees.cells(self.features(pyramid, xywh))

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """The verifier's sums as calibrated log odds."""
        return self.calibration[0] * scores + self.calibration[1]

    def merged(self, fitted: np.ndarray, scores: np.ndarray) -> Boxes:
        """One frame's detections from its windows, not yet clipped to the picture."""
        alive = scores > REJECTED
        xywh, logits = merge(fitted[alive], self.logits(scores[alive]), self.verifier.window.aspect)
        return Boxes.of(xywh, score=probabilities(logits)).above(LEAST_SCORE)

    def with_table(
        self, table: np.ndarray, rejection: np.ndarray, calibration: tuple[float, float] | None = None
    ) -> Self:
        """The same cells with other values."""
        trees = replace(
            self.verifier.trees, table=table.astype(np.float32), rejection=rejection.astype(np.float32)
        )
        return replace(
            self, verifier=replace(self.verifier, trees=trees), calibration=calibration or self.calibration
        )

    def without_samples(self) -> Self:
        """Smaller, for use inside a detector that will not adapt this table."""
        offline = replace(self.offline, cells=self.offline.cells[:0], is_object=self.offline.is_object[:0])
        return replace(self, offline=offline)

    def _begin(self) -> Step:
        def step(image: np.ndarray, number: int, time: float) -> Boxes:
            windows = self.windows(self.pyramid(image))
            found = self.merged(windows.fitted, windows.scores)
            return replace(found, xywh=clipped(found.xywh, (image.shape[1], image.shape[0])))

        return step

    def to_parts(self) -> Parts:
        proposer, verifier = self.proposer.to_parts("proposer"), self.verifier.to_parts("verifier")
        own = self.offline.to_arrays() | {"calibration": np.array(self.calibration, np.float64)}
        return Parts(proposer.values | verifier.values, proposer.arrays | verifier.arrays | own)

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        verifier = Verifier.from_parts(parts, "verifier")
        slope, offset = checked(parts.arrays, "calibration", np.float64, (2,)).tolist()
        return cls(
            card=card,
            proposer=Proposer.from_parts(parts, "proposer"),
            verifier=verifier,
            calibration=(slope, offset),
            offline=Offline.from_arrays(parts.arrays, verifier.trees),
        )


def second_pass_windows(
    fitted: np.ndarray, logits: np.ndarray, aspect: float, min_logit: float = _SECOND_PASS_LOGIT
) -> np.ndarray:
    """The promising boxes as windows, without duplicates, to be scored again where they now are."""
    promising = logits > min_logit
    boxes = with_aspect(fitted[promising], aspect)
    return boxes[suppress(boxes, logits[promising], SAME_OBJECT)]


def proposal_limit(size: tuple[int, int], min_height: float) -> int:
    """The most proposals to verify. It grows with the number of objects that the picture could hold."""
    return int(min(100 + size[0] * size[1] / min_height**2, 3000))
