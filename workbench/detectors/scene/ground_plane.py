"""How tall an object is at each place: on flat ground, a linear function of where it stands."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from workbench.core.progress import checkpoint
from workbench.detectors.bounds import Weight

_LEAST_SPREAD = 0.09  # people differ about this much, in log height
_TRUSTED_OBJECTS = 3.0


class GroundParameters(NamedTuple):
    """What a box pays for being the wrong height for its place."""

    free_spreads: Weight = 1.5  # an error of this many spreads costs nothing, and each further one a logit
    max_cost: Weight = 3.0  # logits: a child, or someone on the stairs, is still found
    extrapolation_spread: Weight = 0.15  # added for each box height beyond the rows where objects were seen


_DEFAULTS = GroundParameters()


class GroundPlane(NamedTuple):
    """Height = `per_x` × x + `per_y` × y + `offset` at the foot, give or take `spread` in log height."""

    per_x: float = 0.0
    per_y: float = 0.0
    offset: float = 1.0
    spread: float = 1.0
    trust: float = 0.0  # 0 with no evidence, and near 1 after many objects
    nearest_seen: float = 0.0  # foot rows beyond these two are extrapolated
    farthest_seen: float = 0.0

    @classmethod
    def fit(cls, xywh: np.ndarray, weights: np.ndarray, objects: int) -> GroundPlane:
        """Robust to wrong boxes. `objects` is how many different objects the boxes show."""
        if len(xywh) < 3:
            return cls()
        feet, height = _feet(xywh), xywh[:, 3].astype(np.float64)
        typical, middle = np.median(height), np.median(feet, axis=0)
        inputs = np.column_stack([(feet - middle) / typical, np.ones(len(feet))])
        # Cameras are seldom rolled, so the slope across is held near zero.
        ridge = np.diag([0.3, 0.002, 0.0])
        robust = weights / weights.sum()
        for _ in range(12):
            checkpoint()
            scaled = robust * (typical / height) ** 2
            slopes = np.linalg.solve(
                (inputs.T * scaled) @ inputs + ridge * scaled.sum(), inputs.T @ (scaled * height)
            )
            errors = np.log(height / np.maximum(inputs @ slopes, 1.0))
            typical_error = np.quantile(np.abs(errors), 0.6, weights=weights, method="inverted_cdf")
            spread = max(_LEAST_SPREAD, 1.2 * float(typical_error))
            robust = weights / (1 + (errors / spread) ** 2) ** 2
        per_x, per_y = slopes[:2] / typical
        offset = slopes[2] - per_x * middle[0] - per_y * middle[1]
        farthest, nearest = np.quantile(feet[np.abs(errors) <= 2 * spread, 1], [0.02, 0.98])
        trust = objects / (objects + _TRUSTED_OBJECTS)
        return cls(*map(float, (per_x, per_y, offset, spread, trust, nearest, farthest)))

    def height_at(self, feet: np.ndarray) -> np.ndarray:
        """The expected height of an object that stands at each (x, y)."""
        return self.per_x * feet[:, 0] + self.per_y * feet[:, 1] + self.offset

    def cost(self, xywh: np.ndarray, parameters: GroundParameters = _DEFAULTS) -> np.ndarray:
        """Logits to take off each box for being the wrong height for its place."""
        feet, height = _feet(xywh), xywh[:, 3]
        error = np.abs(np.log(height / np.maximum(self.height_at(feet), 0.1 * height)))
        unseen = np.maximum(np.maximum(feet[:, 1] - self.nearest_seen, self.farthest_seen - feet[:, 1]), 0)
        # A box that is a little too long also stands a little too low, which the slope magnifies.
        slack = self.spread + parameters.extrapolation_spread * unseen / height
        excess = np.maximum(error / slack - parameters.free_spreads, 0)
        return self.trust * np.minimum(excess, parameters.max_cost)


def _feet(xywh: np.ndarray) -> np.ndarray:
    return np.column_stack([xywh[:, 0] + xywh[:, 2] / 2, xywh[:, 1] + xywh[:, 3]]).astype(np.float64)
