"""Any detector's scores as logits, with 0 at its operating point."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from workbench.detectors.cascade.merge import logit, sigmoid

_CONFIDENT = 4.0  # the logit of a detector's typical sure box


class ScoreScale(NamedTuple):
    are_chances: float = 1.0  # 1 if the scores lie in 0..1, else 0
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def of(cls, scores: np.ndarray, threshold: float) -> ScoreScale:
        are_chances = (
            bool(len(scores) == 0 or (scores.min() >= 0 and scores.max() <= 1)) and 0 < threshold < 1
        )
        plain = cls(float(are_chances))
        zero = float(plain.logits(np.array([threshold]))[0])
        above = plain.logits(scores[scores >= threshold]) - zero
        sure = float(np.quantile(above, 0.75)) if len(above) else 0.0
        if sure < 1e-6:  # no scores to speak of: a box is a box
            return cls(float(are_chances), 1.0, _CONFIDENT / 2 - zero)
        slope = min(_CONFIDENT / sure, 3.0) if are_chances else _CONFIDENT / sure
        return cls(float(are_chances), slope, -slope * zero)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * (logit(scores) if self.are_chances else scores.astype(np.float64)) + self.offset

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """In the same order as the scores, and never quite 0."""
        return scores if self == ScoreScale() else sigmoid(self.logits(scores))
