"""The fern kernels against the equations, written plainly."""

import numpy as np
import pytest

from workbench.adaptation.methods.papers.ferns.learners import NEGATIVE, SMOOTHING, boost, naive_bayes
from workbench.detectors.ferns.ferns import fern_codes

RNG = np.random.default_rng(0)
CLASSES = RNG.permutation(np.repeat([NEGATIVE, 0, 1], [90, 50, 30]))
CROPS = (RNG.integers(0, 150, (170, 4, 5)) + RNG.integers(0, 100, (3, 4, 5))[CLASSES]).astype(np.uint8)
PAIRS = RNG.integers(20, size=(40, 3, 2), dtype=np.int32)
CODES = np.array(
    [
        [int("".join(str(int(crop.flat[a] > crop.flat[b])) for a, b in fern), 2) for crop in CROPS]
        for fern in PAIRS
    ]
)


def test_a_code_is_its_comparisons_in_binary():
    assert np.array_equal(fern_codes(CROPS, PAIRS), CODES)


def test_naive_bayes_votes_are_log_likelihood_ratios():
    def likelihood(kind):
        same = CODES[:, :, None] == CODES[:, None, kind == CLASSES]
        return np.log(same.mean(axis=2) + SMOOTHING / (170 / 3)).sum(axis=0)

    expected = np.column_stack([likelihood(pose) - likelihood(NEGATIVE) for pose in (0, 1)])
    np.testing.assert_allclose(naive_bayes(CROPS, CLASSES, PAIRS).votes(CROPS), expected, atol=1e-3)


@pytest.mark.parametrize("classes", [CLASSES, np.minimum(CLASSES, 0)], ids=["two poses", "one"])
def test_each_round_takes_the_fern_that_leaves_least_loss_over_all_poses(classes):
    ferns, against = boost(CROPS, classes, PAIRS, 6), classes == NEGATIVE
    margins, chosen = np.zeros((170, classes.max() + 1)), []
    for pairs, table in zip(ferns.pairs, ferns.tables, strict=True):
        masses = []
        for pose, margin in enumerate(margins.T):
            own = classes == pose
            size = own.sum() + against.sum()
            weights = own * np.exp(-margin) / own.sum(), against * np.exp(margin) / against.sum()
            masses.append([[np.bincount(code, size * weight, 8) for code in CODES] for weight in weights])
        losses = np.sqrt(np.prod(masses, axis=1)).sum(axis=(0, 2))
        losses[chosen] = np.inf
        chosen.append(losses.argmin())
        assert np.array_equal(pairs, PAIRS[chosen[-1]])
        towards, away = np.array(masses)[0, :, chosen[-1]]
        floor = (towards + away).sum() / np.isin(classes, (0, NEGATIVE)).sum()
        np.testing.assert_allclose(table[:, 0], np.log((towards + floor) / (away + floor)) / 2, atol=1e-4)
        margins += table[CODES[chosen[-1]]]
    assert np.mean((margins.max(axis=1) > 0) != against) > 0.8
