"""Samples to weights: boosting for the cascade, and gradient descent for networks."""
