"""The loss of the thesis's chapters 3 and 4: the offline loss, estimated from cell frequencies, plus the
loss on the online samples. Both are measured from where the offline detector stands."""

import numpy as np

from workbench.detectors.cascade.detector import CascadeDetector

# A trained cascade's margins are wide, so at face value its one worst sample would be the whole loss.
_TEMPERATURE = 4.0
_MAX_LOG_WEIGHT = 2.0
_UNIFORM_SHARE = 0.2


def cell_frequencies(cascade: CascadeDetector) -> np.ndarray:
    """(trees, cells). The same for both classes, so that no online samples means no change.

    Mixed with a little of the uniform, or a cell that training seldom saw could move without limit.
    """
    both = cascade.offline.frequencies.mean(axis=0, dtype=np.float64)
    mixed = (1 - _UNIFORM_SHARE) * both + _UNIFORM_SHARE / both.shape[1]
    return mixed / mixed.sum(axis=1, keepdims=True)


def online_weights(margins: np.ndarray, is_object: np.ndarray) -> np.ndarray:
    """Each sample's loss under the offline detector, over the number in its class."""
    loss = np.exp(np.minimum(np.where(is_object, -margins, margins) / _TEMPERATURE, _MAX_LOG_WEIGHT))
    return loss / np.where(is_object, is_object.sum(), (~is_object).sum())
