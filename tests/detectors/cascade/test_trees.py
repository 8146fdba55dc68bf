from dataclasses import replace

import numpy as np
import pytest

from workbench.detectors.cascade.levels import Level, all_levels
from workbench.detectors.cascade.merge import merge, probabilities, sigmoid
from workbench.detectors.cascade.regression import Regression, moved
from workbench.detectors.cascade.scan import UNITS, ScanTrees, scan, windows_at
from workbench.detectors.cascade.trees import REJECTED, STAGE, Trees
from workbench.detectors.cascade.window import Window
from workbench.training.cascade.boost import BoostSettings, as_columns, boost, feature_pairs
from workbench.training.cascade.finish import platt_scaling

WINDOW = Window(rows=6, columns=4, object_rows=4, aspect=0.5)
SHAPE = (3, 6, 4)


def random_trees(random, count, depth):
    tests = random.integers((0, 0, -60), (72, 72, 60), (count, 2**depth - 1, 3)).astype(np.int16)
    table = random.integers(-60, 60, (count, 2**depth)) / UNITS
    return Trees(
        tests, table.astype(np.float32), np.linspace(-0.25, 1, count, dtype=np.float32).round(0) - 0.25
    )


def plain_cells(trees, window):
    for tests in trees.tests:
        node = 0
        while node < len(tests):
            a, b, cut = tests[node]
            node = 2 * node + 1 + (int(window[a]) - int(window[b]) > cut)
        yield node - len(tests)


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_cells_and_scores_match_a_plain_walk(depth):
    random = np.random.default_rng(depth)
    trees, features = random_trees(random, 37, depth), random.integers(0, 256, (60, 72), np.uint8)
    cells = np.array([list(plain_cells(trees, window)) for window in features])
    assert (trees.cells(features) == cells).all()
    sums, checks = trees.running_sums(cells), [STAGE - 1, 2 * STAGE - 1, 36]
    expected = np.where((sums >= trees.rejection)[:, checks].all(axis=1), sums[:, -1], REJECTED)
    assert trees.scores(features) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_the_scan_finds_what_scoring_each_window_finds(seed):
    random = np.random.default_rng(seed)
    trees, planes = random_trees(random, 30, 2), random.integers(0, 256, (3, 40, 47), np.uint8)
    everywhere = Level(0, 0, 1, 40, 47).positions(WINDOW)
    features = np.array([planes[:, at // 47 :, at % 47 :][:, :6, :4].ravel() for at in everywhere])
    assert (windows_at(planes, everywhere, WINDOW) == features).all()
    sums = trees.running_sums(trees.cells(features))
    alive = (sums >= trees.rejection).all(axis=1)
    positions, scores = scan(planes, ScanTrees.of(trees, WINDOW), WINDOW, peaks=False)
    assert alive.any()
    assert (positions.tolist(), scores.tolist()) == (everywhere[alive].tolist(), sums[alive, -1].tolist())


@pytest.mark.parametrize("size", [(320, 240), (3840, 2160)])
def test_some_window_lies_on_an_object_of_any_size_anywhere(size):
    window, random = Window.fitting(0.4, 59, 2), np.random.default_rng(0)
    left, top, cell, rows, columns = np.array(all_levels(window, 20, size)).T
    for height in np.geomspace(20, size[1], 60):
        x, y = (
            random.uniform(0.2 * height, size[0] - 0.2 * height),
            random.uniform(height / 2, size[1] - height / 2 + 0.1),
        )
        column, row = (x - left) / cell - window.columns / 2, (y - top) / cell - window.rows / 2
        holds = (
            (column > -1)
            & (column < columns - window.columns + 1)
            & (row > -1)
            & (row < rows - window.rows + 1)
        )
        assert np.abs(np.log(cell[holds] * window.object_rows / height)).min() < 0.1


def test_boosting_learns_a_difference_and_ignores_the_thread_count():
    features = np.random.default_rng(0).integers(0, 256, (3000, *SHAPE), np.uint8)
    features[:, 0] = 0
    is_object = features[:, 1, 2, 1] > features[:, 1, 3, 1]
    columns, settings = as_columns([features[:700], features[700:2000]]), BoostSettings(40, 2, 0.5, 200, 500)
    one, three = (
        boost(columns, is_object[:2000], feature_pairs(SHAPE), settings, np.random.default_rng(1), threads)
        for threads in (1, 3)
    )
    assert (one.tests == three.tests).all()
    assert (one.table == three.table).all()
    assert ((one.scores(features[2000:]) > 0) == is_object[2000:]).mean() > 0.96


def test_rejection_keeps_the_windows_that_it_was_set_on():
    random = np.random.default_rng(0)
    trees, features = random_trees(random, 50, 3), random.integers(0, 256, (80, 72), np.uint8)
    kept = replace(trees, rejection=trees.rejection + 99).keeping(trees.running_sums(trees.cells(features)))
    assert (kept.scores(features) > REJECTED).all()


def test_regression_recovers_a_linear_move():
    random = np.random.default_rng(0)
    features, boxes = (
        random.integers(0, 256, (500, 9), np.uint8),
        random.uniform(20, 90, (500, 4)).astype(np.float32),
    )
    targets = moved(boxes, (features - 128.0) @ random.normal(0, 2e-4, (9, 4)) + 0.02)
    assert Regression.fit(features, boxes, targets, 0.01).apply(features, boxes) == pytest.approx(
        targets, abs=0.01
    )


def test_platt_scaling_recovers_its_line_and_bears_separable_scores():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (20_000, 1))
    is_object = random.random(20_000) < sigmoid(1.5 * scores[:, 0] - 0.7)
    assert platt_scaling(scores[:, 0], is_object) == pytest.approx([1.5, -0.7], abs=0.06)
    assert platt_scaling(np.array([-9.0, 9.0]), np.array([False, True])) == pytest.approx([1, 0], abs=0.01)


def test_merging_keeps_neighbours_apart_and_ranks_a_fluke_lower():
    xywh = np.array([[0, 0, 40, 100], [4, 0, 40, 100], [28, 0, 40, 100], [300, 0, 40, 100]], np.float32)
    boxes, logits = merge(xywh, np.array([3.0, 3.0, 2.0, 3.0]), 0.4)
    assert boxes[:, 0].tolist() == [2, 300, 28]
    assert logits.tolist() == [3, 1.5, 0.5]


def test_scores_keep_their_order_in_float32():
    assert (np.diff(probabilities(np.arange(-6, 30, 0.1)).astype(np.float32)) > 0).all()
