"""Fitting ferns to crops. `classes` holds each crop's pose from 0, or NEGATIVE."""

import numpy as np
from numba import njit

from workbench.core.progress import SILENT, Progress
from workbench.detectors.ferns.ferns import Ferns, fern_codes

NEGATIVE = -1
SMOOTHING = 0.1


def naive_bayes(crops: np.ndarray, classes: np.ndarray, pairs: np.ndarray) -> Ferns:
    """Chapter 5: a vote is the log ratio of a code's frequency in the class to that in the negatives."""
    codes, size = fern_codes(crops, pairs), 1 << pairs.shape[1]
    slots = codes + size * np.arange(len(pairs))[:, None]
    members = np.bincount(classes - NEGATIVE)
    logs = []
    for kind, count in enumerate(members, NEGATIVE):
        seen = np.bincount(slots[:, classes == kind].ravel(), minlength=len(pairs) * size)
        # Smoothed in proportion, so that a code that was never seen does not vote for the smaller class.
        by_count = np.log(np.arange(count + 1) / count + SMOOTHING / members.mean())
        logs.append(by_count.astype(np.float32)[seen].reshape(-1, size))
    return Ferns(pairs, np.stack([log - logs[0] for log in logs[1:]], axis=2))


def boost(
    crops: np.ndarray, classes: np.ndarray, pool: np.ndarray, rounds: int, progress: Progress = SILENT
) -> Ferns:
    """Chapter 6's MBHBoost, which with one pose is chapter 7's Real AdaBoost.

    Each pose is set against all the negatives, with weights and tables of its own, and all share each fern.
    """
    size, poses = 1 << pool.shape[1], classes.max() + 1
    order = np.argsort(classes, kind="stable")
    codes = fern_codes(crops[order], pool)
    edges = np.searchsorted(classes[order], np.arange(NEGATIVE, poses + 1))
    negatives, members = edges[1], np.diff(edges)[1:]
    # Row k holds pose k's problem. Its sum is |S_k| times the product of Z_k so far.
    weights = np.zeros((poses, len(crops)), np.float32)
    for pose in range(poses):
        half = (negatives + members[pose]) / 2
        weights[pose, :negatives] = half / negatives
        weights[pose, edges[pose + 1] : edges[pose + 2]] = half / members[pose]

    chosen: list[int] = []
    tables = np.zeros((rounds, size, poses), np.float32)
    for table in progress.over(tables):
        losses = _losses(codes, weights, edges, size)
        losses[chosen] = np.inf
        chosen.append(int(losses.argmin()))
        code = codes[chosen[-1]]
        for pose, weight in enumerate(weights):
            against = np.bincount(code[:negatives], weight[:negatives], size)
            towards = np.bincount(code[negatives:], weight[negatives:], size)
            floor = weight.sum() / (negatives + members[pose])
            table[:, pose] = 0.5 * np.log((towards + floor) / (against + floor))
            weight[:negatives] *= np.exp(table[code[:negatives], pose])
            weight[negatives:] *= np.exp(-table[code[negatives:], pose])
        weights /= weights.mean()
    return Ferns(pool[chosen], tables)


@njit(nogil=True, cache=True, fastmath={"reassoc"})  # lets the sum of roots vectorise
def _losses(codes: np.ndarray, weights: np.ndarray, edges: np.ndarray, size: int) -> np.ndarray:
    """For each fern, half the weight that would be left over all poses if it were added."""
    losses = np.zeros(len(codes), np.float32)
    against, towards = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for fern in range(len(codes)):
        for pose in range(len(weights)):
            for sums, side in ((against, 0), (towards, pose + 1)):
                code, weight = codes[fern, edges[side] : edges[side + 1]], weights[pose, edges[side] :]
                for slot in range(size):
                    sums[slot] = 0
                for crop in range(len(code)):
                    sums[code[crop]] += weight[crop]
            loss = np.float32(0)
            for slot in range(size):
                loss += np.sqrt(against[slot] * towards[slot])
            losses[fern] += loss
    return losses
