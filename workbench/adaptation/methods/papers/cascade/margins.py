"""The learners' view of a cascade.

They work on the margin: half the calibrated log odds, which is what H stands for in the papers. Their
settings then suit any cascade, whatever its scale.
"""

import numpy as np
from numba import njit

from workbench.adaptation.methods.papers.cascade.bags import Bags
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.trees import STAGE

_HOPELESS = -2.0  # a window that ends under this margin may be rejected early
_WINDOWS = 400  # offline and online each: enough to place the rejection thresholds


def stage_sums(table: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(windows, stages): the sum H so far, at each of the soft cascade's checks."""
    return _stage_sums(np.ascontiguousarray(table, np.float32), np.ascontiguousarray(cells), STAGE)


def margins(cascade: CascadeDetector, cells: np.ndarray) -> np.ndarray:
    """Each window's margin, from its cells."""
    return cascade.logits(stage_sums(cascade.verifier.trees.table, cells)[:, -1]) / 2


def changed(cascade: CascadeDetector, change: np.ndarray, online: Bags) -> CascadeDetector:
    """With `change` added to each cell's part in the margin, and rejection thresholds derived afresh."""
    trees = cascade.verifier.trees
    table = trees.table + 2 * change / cascade.calibration[0]
    some = [cells[:: len(cells) // _WINDOWS + 1] for cells in (cascade.offline.cells, online.cells)]
    sums = stage_sums(table, np.concatenate(some))
    hopeful = sums[cascade.logits(sums[:, -1]) / 2 > _HOPELESS]
    if not len(hopeful):
        return cascade.with_table(table, trees.rejection)
    return cascade.with_table(table, np.repeat(hopeful.min(axis=0), STAGE)[: len(table)])


@njit(nogil=True, cache=True)
def _stage_sums(table: np.ndarray, cells: np.ndarray, stage: int) -> np.ndarray:
    sums = np.empty((len(cells), (len(table) + stage - 1) // stage))
    for row in range(len(cells)):
        total = 0.0
        for check in range(sums.shape[1]):
            for tree in range(np.uint64(check * stage), np.uint64(min((check + 1) * stage, len(table)))):
                total += table[tree, cells[row, tree]]
            sums[row, check] = total
    return sums
