"""The three learners' kernels against the papers' equations, written plainly."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp

from workbench.adaptation.methods.papers.cascade import milboost, uimil
from workbench.adaptation.methods.papers.cascade.incremental import sweep
from workbench.adaptation.methods.papers.cascade.margins import stage_sums

RNG = np.random.default_rng(0)
TREES, CELLS = 5, 4
SIZES, IS_OBJECT = np.array([3, 1, 4, 1, 1, 2]), np.array([True, True, True, False, False, False])
BAGS = np.split(np.arange(12), np.cumsum(SIZES)[:-1])
COLUMNS = RNG.integers(CELLS, size=(TREES, 12), dtype=np.uint8)
FREQUENCIES = RNG.dirichlet(np.full(CELLS, 3), TREES)
MARGINS, WEIGHTS = RNG.normal(size=12), RNG.uniform(0.1, 1, 12)


def added(change):
    return np.take_along_axis(change, COLUMNS, axis=1).sum(axis=0)


def test_the_sweep_is_chapter_threes_update():
    labels, change = np.where(np.repeat(IS_OBJECT, SIZES), 1, -1), np.zeros((TREES, CELLS))
    for tree in range(TREES):
        sides = []
        for y in (1, -1):
            others = np.delete((FREQUENCIES * np.exp(-y * change)).sum(axis=1), tree).prod()
            online = np.bincount(COLUMNS[tree], (labels == y) * WEIGHTS * np.exp(-y * added(change)), CELLS)
            sides.append(FREQUENCIES[tree] * others + online)
        change[tree] = np.log(sides[0] / sides[1]) / 2
    np.testing.assert_allclose(sweep(FREQUENCIES, COLUMNS, labels > 0, WEIGHTS, 99.0), change)
    assert np.abs(sweep(FREQUENCIES, COLUMNS, labels > 0, WEIGHTS, 0.01)).max() == 0.01
    assert not sweep(FREQUENCIES, COLUMNS, labels > 0, 0 * WEIGHTS, 99.0).round(12).any()


def test_the_replay_takes_zengs_newton_steps():
    expected = np.zeros((TREES, CELLS))
    for tree in range(TREES):
        above, below = np.zeros(CELLS), np.full(CELLS, milboost._DAMPING)
        for rows, is_object, weight in zip(BAGS, IS_OBJECT, WEIGHTS, strict=False):
            p = expit(2 * (MARGINS + added(expected))[rows])
            bag = 1 - np.prod(1 - p)
            r = 2 * p * (1 - bag) / bag if is_object else -2 * p
            np.add.at(above, COLUMNS[tree, rows], weight * r)
            bend = np.maximum(2 * r * (p + p / bag - 1), 0) if is_object else abs(r) * (2 - abs(r))
            np.add.at(below, COLUMNS[tree, rows], weight * bend)
        expected[tree] = 0.5 * above / below
    change = np.zeros((TREES, CELLS))
    milboost.replay(COLUMNS, SIZES, IS_OBJECT, WEIGHTS, np.exp(2 * MARGINS), 0.5, change)
    np.testing.assert_allclose(change, expected)


@pytest.mark.parametrize("odds", [0.0, 1e-200, 1e200])
def test_the_replay_stays_finite_on_certain_windows(odds):
    change = np.zeros((TREES, CELLS))
    milboost.replay(COLUMNS, SIZES, IS_OBJECT, WEIGHTS, np.full(12, odds), 0.5, change)
    assert np.isfinite(change).all()


def test_the_soft_max_loss_and_its_gradient():
    units, offline, sign = (
        RNG.uniform(0.5, 2, (TREES, CELLS)),
        np.array([1.1, 0.8]),
        np.where(IS_OBJECT, 1.0, -1.0),
    )

    def plain(trial):
        change = trial.reshape(units.shape) * units
        kept = sum(
            now * (FREQUENCIES * np.exp(-y * change)).sum(axis=1).prod()
            for now, y in zip(offline, (-1, 1), strict=True)
        )
        soft = np.array([logsumexp(20 * (MARGINS + added(change))[rows]) / 20 for rows in BAGS])
        return kept + WEIGHTS[:6] @ np.exp(-sign * soft)

    trial = RNG.normal(0, 0.1, units.size)
    loss, gradient = uimil.loss(trial, units, FREQUENCIES, offline, COLUMNS, MARGINS, SIZES, sign, WEIGHTS)
    assert loss == pytest.approx(plain(trial))
    np.testing.assert_allclose(gradient, approx_fprime(trial, plain), atol=1e-4)


def test_stage_sums_end_with_the_last_tree():
    table, cells = RNG.normal(size=(40, CELLS)), RNG.integers(CELLS, size=(7, 40), dtype=np.uint8)
    running = np.cumsum(table[np.arange(40), cells], axis=1)
    np.testing.assert_allclose(stage_sums(table, cells), running[:, [15, 31, 39]], atol=1e-5)
