"""Real AdaBoost over `uint8` features.

Each tree is grown on a sample of the windows, drawn by weight, from a fresh random set of tests.
Its cell values come from all the windows.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numba import njit

from workbench.core.progress import SILENT, Progress, checkpoint
from workbench.detectors.cascade.trees import NEVER, Trees

_BINS = 64
_MAX_WEIGHT = 8.0  # of a window's starting weight: wrong labels cannot take over

Candidates = Callable[[np.random.Generator, int], np.ndarray]


@dataclass(frozen=True)
class BoostSettings:
    """The count and depth of the trees, the learning rate, and how widely tests are searched."""

    trees: int
    depth: int
    rate: float = 0.15
    candidates: int = 384  # tests tried for each tree
    sample: int = 8000  # windows that choose each tree's tests


def boost(
    columns: np.ndarray,
    is_object: np.ndarray,
    candidates: Candidates,
    settings: BoostSettings,
    rng: np.random.Generator,
    threads: int = 1,
    progress: Progress = SILENT,
    start: np.ndarray | None = None,
    importance: np.ndarray | None = None,
) -> Trees:
    """Trees that separate the classes, which weigh the same in all. The same on any number of threads.

    `columns` is (features, windows), and `candidates` draws pairs of features to subtract.
    `start` is a score that each window already has.
    """
    label = is_object.astype(np.uint8)
    prior = np.ones(len(label)) if importance is None else importance.astype(np.float64)
    prior = (prior / np.bincount(label, prior, 2)[label]).astype(np.float32)
    loss = (
        np.ones(len(label)) if start is None else np.exp(np.clip(np.where(is_object, -start, start), -30, 30))
    )
    loss = loss.astype(np.float64)
    cell_count = 1 << settings.depth
    tests = np.empty((settings.trees, cell_count - 1, 3), np.int16)
    table = np.empty((settings.trees, cell_count), np.float32)
    weights = np.empty(len(label), np.float32)
    total = _reweigh(loss, prior, label, np.zeros_like(label), np.zeros(1, np.float32), weights)
    with ThreadPoolExecutor(max(1, threads - 1)) as pool:
        for tree in progress.over(range(settings.trees)):
            rows, drawn = _draw(weights, total, settings.sample, rng.random())
            pairs = candidates(rng, settings.candidates).astype(np.int64)
            tests[tree] = _grow(columns, pairs, rows, label[rows], drawn, settings.depth, pool, threads)
            cells, mass = _assign(columns, tests[tree], label, weights)
            mass += total / min(len(label), settings.sample)
            table[tree] = settings.rate * 0.5 * np.log(mass[:, 1] / mass[:, 0])
            total = _reweigh(loss, prior, label, cells, table[tree], weights)
    return Trees(tests, table, np.full(settings.trees, NEVER))


def feature_pairs(shape: tuple[int, ...]) -> Candidates:
    """Tests on windows of (planes, rows, columns), whose first plane is zeros.

    A feature stands alone, or is set against a near cell, a cell in its row, any cell, or another plane.
    """
    planes, rows, columns = shape

    def draw(rng: np.random.Generator, count: int) -> np.ndarray:
        # Cells near the middle, where the object is, are drawn more often.
        spot = (rng.random((2, 2, count)) + rng.random((2, 2, count)) * 0.5) / 1.5
        row, column = (spot[0] * rows).astype(int), (spot[1] * columns).astype(int)
        plane = 1 + (rng.random((2, count)) * (planes - 1)).astype(int)
        kind = rng.random(count)
        near, other_plane = kind < 0.35, kind > 0.85
        step = rng.integers(-2, 3, (2, count))
        row[1] = np.where(near, row[0] + step[0], np.where((kind < 0.45) | other_plane, row[0], row[1]))
        column[1] = np.where(near, column[0] + step[1], np.where(other_plane, column[0], column[1]))
        plane[1] = np.where(other_plane, plane[1], plane[0])
        pairs = np.ravel_multi_index((plane, row, column), shape, mode="clip")
        pairs[1, ((kind > 0.55) & ~other_plane) | (pairs[0] == pairs[1])] = 0
        return np.ascontiguousarray(pairs.T)

    return draw


def as_columns(parts: list[np.ndarray]) -> np.ndarray:
    """Batches of windows' features as one (features, windows) matrix."""
    feature_count = int(np.prod(parts[0].shape[1:]))
    columns = np.empty((feature_count, sum(map(len, parts))), np.uint8)
    start = 0
    for part in parts:
        checkpoint()
        _transpose(np.ascontiguousarray(part).reshape(len(part), feature_count), columns, start)
        start += len(part)
    return columns


def _grow(
    columns: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray,
    label: np.ndarray,
    weights: np.ndarray,
    depth: int,
    pool: ThreadPoolExecutor,
    threads: int,
) -> np.ndarray:
    count, node_count = len(pairs), (1 << depth) - 1
    binned = np.empty((count, len(rows)), np.uint8)
    scales = np.empty((count, 2), np.int64)
    histograms = np.empty((count, node_count, 2 * _BINS), np.float32)
    gains, cuts = np.empty((count, node_count)), np.empty((count, node_count), np.int64)
    node = np.zeros(len(rows), np.uint8)
    tests = np.empty((node_count, 3), np.int16)
    shares = [slice(count * share // threads, count * (share + 1) // threads) for share in range(threads)]

    def search(share: slice, level: int) -> None:
        if level == 0:
            _bin(columns, pairs[share], rows, label, binned[share], scales[share])
        _search(binned[share], node, weights, level, histograms[share], gains[share], cuts[share])

    for level in range(depth):
        others = [pool.submit(search, share, level) for share in shares[1:]]
        search(shares[0], level)
        for other in others:
            other.result()
        _split(binned, pairs, scales, gains, cuts, level, node, tests)
    return tests


@njit(nogil=True, cache=True)
def _transpose(rows: np.ndarray, columns: np.ndarray, start: int) -> None:
    for first in range(0, len(rows), 64):
        count = min(64, len(rows) - first)
        for feature in range(rows.shape[1]):
            for row in range(count):
                columns[feature, np.uint64(start + first + row)] = rows[np.uint64(first + row), feature]


@njit(nogil=True, cache=True)
def _reweigh(
    loss: np.ndarray,
    prior: np.ndarray,
    label: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
) -> float:
    factors = np.empty((len(values), 2))
    for cell in range(len(values)):
        factors[cell, 0], factors[cell, 1] = np.exp(values[cell]), np.exp(-values[cell])
    total = 0.0
    for row in range(len(loss)):
        loss[row] *= factors[cells[row], label[row]]
        weights[row] = max(prior[row] * min(loss[row], _MAX_WEIGHT), 1e-30)
        total += weights[row]
    return total


@njit(nogil=True, cache=True)
def _draw(weights: np.ndarray, total: float, size: int, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """Systematic sampling: heavy windows always, and light ones by chance, standing for the rest."""
    rows, drawn = np.empty(size + 2, np.uint32), np.empty(size + 2, np.float32)
    per_weight, count = size / total, 0
    for row in range(len(weights)):
        share = weights[row] * per_weight
        rows[count], drawn[count] = row, max(share, 1.0)
        phase += min(share, 1.0)
        count = min(int(phase), size + 1)
    return rows[:count], drawn[:count]


@njit(nogil=True, cache=True)
def _bin(
    columns: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray,
    label: np.ndarray,
    binned: np.ndarray,
    scales: np.ndarray,
) -> None:
    """`binned` gets 2 × bin + label. `scales` gets each test's lowest value and log bin width."""
    values = np.empty(len(rows), np.int16)
    for test in range(len(pairs)):
        first, second = columns[pairs[test, 0]], columns[pairs[test, 1]]
        for slot in range(len(rows)):
            values[slot] = np.int16(first[rows[slot]]) - np.int16(second[rows[slot]])
        total = squares = 0
        for slot in range(len(rows)):
            total += values[slot]
            squares += values[slot] * values[slot]
        mean = total / len(rows)
        shift = 0
        while (_BINS << shift) ** 2 < 20 * (squares / len(rows) - mean * mean) and shift < 3:
            shift += 1
        low = np.int16(int(mean) - (_BINS << shift) // 2)
        scales[test, 0], scales[test, 1] = low, shift
        for slot in range(len(rows)):
            place = np.int16(np.int16(values[slot] - low) >> (shift & 3))
            binned[test, slot] = 2 * min(max(place, np.int16(0)), np.int16(_BINS - 1)) + label[slot]


@njit(nogil=True, cache=True, error_model="numpy")
def _search(
    binned: np.ndarray,
    node: np.ndarray,
    weights: np.ndarray,
    level: int,
    histograms: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Each test's best cut at each node of a level. Of two siblings, only the smaller is counted."""
    first, last = (1 << level) - 1, (2 << level) - 1
    sizes = np.zeros(last + 1, np.int64)
    for slot in range(len(node)):
        sizes[node[slot]] += 1
    members, member_weights = np.empty(len(node) + 1, np.uint32), np.empty(len(node) + 1, np.float32)
    for left in range(first, last, 2):
        counted = left + (level > 0 and sizes[left + 1] < sizes[left])
        sibling, count = 2 * left + 1 - counted, 0
        for slot in range(len(node)):
            members[count], member_weights[count] = slot, weights[slot]
            count += node[slot] == counted
        for test in range(len(binned)):
            histogram, bins = histograms[test, counted], binned[test]
            for entry in range(2 * _BINS):
                histogram[entry] = 0
            for slot in range(count):
                histogram[bins[members[slot]]] += member_weights[slot]
            if level:
                parent, rest = histograms[test, left // 2], histograms[test, sibling]
                for entry in range(2 * _BINS):
                    rest[entry] = parent[entry] - histogram[entry]
    mass, lean, gain = np.empty(_BINS, np.float32), np.empty(_BINS, np.float32), np.empty(_BINS, np.float32)
    steady = np.float32(4)  # as if each side held a few more windows: splits on stragglers lose
    for test in range(len(binned)):
        for here in range(first, last):
            histogram = histograms[test, here]
            all_mass = all_lean = np.float32(0)
            for cut in range(_BINS):
                all_mass += histogram[2 * cut + 1] + histogram[2 * cut]
                all_lean += histogram[2 * cut + 1] - histogram[2 * cut]
                mass[cut], lean[cut] = all_mass, all_lean
            for cut in range(_BINS):
                beyond = all_lean - lean[cut]
                gain[cut] = lean[cut] * lean[cut] / (mass[cut] + steady) + beyond * beyond / (
                    all_mass - mass[cut] + steady
                )
            best, most = 0, gain[0]
            for cut in range(1, _BINS - 1):
                if gain[cut] > most:
                    best, most = cut, gain[cut]
            gains[test, here], cuts[test, here] = most, best


@njit(nogil=True, cache=True)
def _split(
    binned: np.ndarray,
    pairs: np.ndarray,
    scales: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
    level: int,
    node: np.ndarray,
    tests: np.ndarray,
) -> None:
    chosen = np.zeros(len(tests), np.int64)
    for here in range((1 << level) - 1, (2 << level) - 1):
        best = 0
        for test in range(len(pairs)):
            if gains[test, here] > gains[best, here]:
                best = test
        chosen[here] = best
        tests[here, 0], tests[here, 1] = pairs[best, 0], pairs[best, 1]
        tests[here, 2] = scales[best, 0] + ((cuts[best, here] + 1) << scales[best, 1]) - 1
    for slot in range(len(node)):
        best = chosen[node[slot]]
        node[slot] = 2 * node[slot] + 1 + (binned[best, slot] >> 1 > cuts[best, node[slot]])


@njit(nogil=True, cache=True)
def _assign(
    columns: np.ndarray, tests: np.ndarray, label: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every window's cell in one tree, and the weight of each class in each cell."""
    node = np.zeros(len(label), np.uint8)
    for here in range(len(tests)):
        first, second, cut = columns[tests[here, 0]], columns[tests[here, 1]], tests[here, 2]
        own, child = np.uint8(here), np.uint8(2 * here + 1)
        for row in range(len(node)):
            onward = np.uint8(child + (np.int16(first[row] - second[row]) > cut))
            node[row] = onward if node[row] == own else node[row]
    mass = np.zeros((len(tests) + 1, 2))
    for row in range(len(node)):
        node[row] -= len(tests)
        mass[node[row], label[row]] += weights[row]
    return node, mass
