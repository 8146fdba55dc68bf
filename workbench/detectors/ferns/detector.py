"""Any detector's candidates, re-scored by ferns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from workbench.core.boxes import NONE, Boxes
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.cascade.merge import logit, sigmoid
from workbench.detectors.checks import checked
from workbench.detectors.classes import ClassGroups
from workbench.detectors.ferns.crops import COLUMNS, ROWS, crop
from workbench.detectors.ferns.ferns import MAX_BITS, Ferns


class Blend(BaseModel):
    """score = sigmoid(base_weight × the base's score + vote_weight × the best vote + bias)."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    log_odds: bool  # the base's scores are probabilities, and enter as log odds
    base_weight: float = Field(default=1.0, gt=0)
    vote_weight: float = 0.0
    bias: float = 0.0

    def margin(self, base_scores: np.ndarray, votes: np.ndarray | float) -> np.ndarray:
        """The blended score as a logit."""
        scores = logit(base_scores) if self.log_odds else base_scores.astype(np.float64)
        return self.base_weight * scores + self.vote_weight * votes + self.bias

    def scores(self, base_scores: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """The blended score, from 0 to 1."""
        return sigmoid(self.margin(base_scores, votes))


@dataclass(frozen=True, eq=False, kw_only=True)
class FernDetector(Detector):
    """A base detector whose candidates are re-scored by ferns. Each box keeps its place and class."""

    kind = "ferns"
    base: Detector
    ferns: Ferns  # one column of votes for each of the card's poses, or a single one
    aspect: float  # of the object
    blend: Blend

    def verify(self, image: np.ndarray, candidates: Boxes) -> Boxes:
        """The same boxes with their new scores and poses, best first."""
        votes = self.ferns.votes(crop(image, candidates.xywh, self.aspect))
        scores = self.blend.scores(candidates.score, votes.max(axis=1))
        poses = votes.argmax(axis=1) if self.card.poses else NONE
        return candidates.with_columns(score=scores, pose=poses).best_first()

    def _with_class_groups(self, groups: ClassGroups) -> Self:
        names = [",".join(self.base.card.classes[number] for number in group) for group in groups]
        return replace(self, base=self.base.with_classes(names))

    def _begin(self) -> Step:
        base = self.base.start(all_candidates=True)
        return lambda image, number, time: self.verify(image, base.step(image, number, time))

    def to_parts(self) -> Parts:
        values = {"aspect": self.aspect, "blend": self.blend.model_dump()}
        return Parts(values, {"pairs": self.ferns.pairs, "tables": self.ferns.tables}, {"base": self.base})

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        pairs = checked(parts.arrays, "pairs", np.int32, (None, None, 2), below=ROWS * COLUMNS)
        count, bits, _ = pairs.shape
        aspect = float(parts.values["aspect"])
        if not (count and bits <= MAX_BITS and 0 < aspect < np.inf):
            raise ValueError("its ferns have an impossible shape")
        if len(card.classes) != len(parts.inner["base"].card.classes):
            raise ValueError("its classes are not its base's")
        tables = checked(parts.arrays, "tables", np.float32, (count, 1 << bits, max(len(card.poses), 1)))
        blend = Blend.model_validate(parts.values["blend"])
        return cls(
            card=card, base=parts.inner["base"], ferns=Ferns(pairs, tables), aspect=aspect, blend=blend
        )
