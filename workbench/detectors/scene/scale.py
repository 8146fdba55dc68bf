"""Any detector's scores as logits, with 0 at its operating point."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from workbench.detectors.cascade.merge import logit, sigmoid

_TYPICAL_LOGIT = 4.0  # of a detector's typical confident box


class ScoreScale(NamedTuple):
    """A linear map from a detector's scores, or their log odds, to logits."""

    are_probabilities: float = 1.0  # 1 if the scores lie in 0..1, else 0
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def of(cls, scores: np.ndarray, threshold: float) -> ScoreScale:
        """The map that puts `threshold` at 0, and the upper quartile of the scores over it at 4."""
        are_probabilities = (
            bool(len(scores) == 0 or (scores.min() >= 0 and scores.max() <= 1)) and 0 < threshold < 1
        )
        plain = cls(float(are_probabilities))
        zero = float(plain.logits(np.array([threshold]))[0])
        above = plain.logits(scores[scores >= threshold]) - zero
        typical = float(np.quantile(above, 0.75)) if len(above) else 0.0
        if typical < 1e-6:  # the scores are all alike
            return cls(float(are_probabilities), 1.0, _TYPICAL_LOGIT / 2 - zero)
        slope = min(_TYPICAL_LOGIT / typical, 3.0) if are_probabilities else _TYPICAL_LOGIT / typical
        return cls(float(are_probabilities), slope, -slope * zero)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """The scores as logits, float64."""
        return (
            self.slope * (logit(scores) if self.are_probabilities else scores.astype(np.float64))
            + self.offset
        )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The scores from 0 to 1, in the same order, and never quite 0."""
        return scores if self == ScoreScale() else sigmoid(self.logits(scores))
