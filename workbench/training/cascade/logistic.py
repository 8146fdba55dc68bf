"""Logistic regression on a few columns, for turning scores into probabilities."""

import numpy as np

from workbench.detectors.cascade.merge import sigmoid


def fit_logistic(columns: np.ndarray, is_object: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """A weight for each of the (rows, columns), and then the offset; drawn towards `prior` by `pull`."""
    inputs = np.column_stack([columns, np.ones(len(columns))]).astype(np.float64)
    weights = prior.astype(np.float64)

    def cost(trial: np.ndarray) -> float:
        margins = np.where(is_object, 1, -1) * (inputs @ trial)
        return float(np.logaddexp(0, -margins).sum() + pull / 2 * ((trial - prior) ** 2).sum())

    for _ in range(30):
        chance = sigmoid(inputs @ weights)
        slope = inputs.T @ (chance - is_object) + pull * (weights - prior)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + pull * np.eye(len(weights))
        step, before = np.linalg.solve(curvature, slope), cost(weights)
        while cost(weights - step) > before and np.abs(step).max() > 1e-6:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-5:
            break
    return weights
