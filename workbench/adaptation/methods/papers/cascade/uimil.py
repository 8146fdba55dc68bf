"""`uimil` (thesis, chapter 4): bags from tracks, a soft-max loss, and L-BFGS stage by stage."""

from functools import partial

import numpy as np
from numba import njit
from pydantic import Field

from workbench.adaptation.collectors import Collector
from workbench.adaptation.collectors import collect as collect_examples
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.labelled import labelled, overruled
from workbench.adaptation.method import Method, NothingToLearn, SampleLearner, Settings
from workbench.adaptation.methods.papers.cascade.bags import Bags, cascade_of, patches, unmerged
from workbench.adaptation.methods.papers.cascade.hybrid import cell_frequencies, online_weights
from workbench.adaptation.methods.papers.cascade.margins import changed, margins, stage_sums
from workbench.adaptation.sampling import chosen_frames
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.trees import STAGE

# α for a bag of objects. A negative bag holds one window, so its own α has no effect.
SHARPNESS = 20.0
_FRAMES = 40
_ITERATIONS = 8
_MAX_BAGS = 200  # of each kind


class UimilSettings(Settings):
    """The options of `uimil`."""

    collector: Collector = "aggressive"
    online_share: float = Field(
        default=0.03, gt=0, le=0.5, description="λ: the weight of this footage against the offline training"
    )
    bag_size: int = Field(
        default=10, ge=1, le=30, description="Patches round a missed object; 1 gives hard labels"
    )
    bags_per_update: int = Field(default=100, ge=20, le=5000, description="Bags in one update")
    chained: bool = Field(default=False, description="Start each update from the last one, which drifts")


def collect(evidence: Evidence, settings: UimilSettings, progress: Progress) -> Bags:
    """Bags round the weakest tracked objects, and the strongest false alarms' windows."""
    frames, seed = chosen_frames(np.array(evidence.frames), _FRAMES, evidence.seed), evidence.seed
    guessed = overruled(collect_examples(evidence, settings.collector, progress.part(0.0, 0.2)), evidence)
    known = labelled(evidence, progress.part(0.2, 0.25))
    objects, false_alarms = (
        Boxes.join([mine.on(frames), theirs.on(chosen_frames(theirs.frame, _FRAMES, seed))]).best_first()
        for mine, theirs in zip(guessed, known, strict=True)
    )
    if not len(objects):
        raise NothingToLearn("Nothing was tracked for long enough to learn from.")
    # The detector's mistakes: the weakest objects, misses included, and the strongest false alarms.
    weak, strong = (
        boxes[np.argsort(boxes.frame, kind="stable")]
        for boxes in (objects[-_MAX_BAGS:], false_alarms[:_MAX_BAGS])
    )
    return Bags.join(
        patches(evidence, weak, True, settings.bag_size, progress.part(0.25, 0.5)),
        unmerged(evidence, strong, False, 1, progress.part(0.5, 1.0)),
    )


def learn(evidence: Evidence, bags: Bags, settings: UimilSettings, progress: Progress) -> CascadeDetector:
    """The mean of the updates, each on the next share of both kinds of bag."""
    cascade = offline = cascade_of(evidence)
    count = max(1, round(len(bags) / settings.bags_per_update))
    batch = np.zeros(len(bags), int)
    for kind in (bags.is_object, ~bags.is_object):
        batch[kind] = np.arange(kind.sum()) * count // max(kind.sum(), 1)
    total = np.zeros(cascade.verifier.trees.table.shape)
    for number in range(count):
        total += update(
            cascade,
            bags[batch == number],
            settings.online_share,
            progress.part(number / count, (number + 1) / count),
        )
        if settings.chained:
            cascade = changed(offline, total, bags)
    return cascade if settings.chained else changed(offline, total / count, bags)


def update(cascade: CascadeDetector, bags: Bags, online_share: float, progress: Progress) -> np.ndarray:
    """The change in each cell. Bags that a stage rejects take no part in the later ones."""
    from scipy.optimize import minimize  # slow to import

    trees, frequencies = cascade.verifier.trees, cell_frequencies(cascade)
    change, offline = np.zeros(frequencies.shape), np.ones(2)
    if not len(bags):
        return change
    columns, now, running = bags.columns, margins(cascade, bags.cells), stage_sums(trees.table, bags.cells)
    first, sign = now.copy(), np.where(bags.is_object, 1.0, -1.0)
    soft = np.logaddexp.reduceat(SHARPNESS * now, bags.starts) / SHARPNESS
    # Times e^(−y × soft-max), a weight gives the bag's loss.
    weights = online_weights(soft, bags.is_object) * np.exp(sign * soft) * online_share / (1 - online_share)
    for start in progress.over(range(0, len(trees), STAGE)):
        stage = slice(start, start + STAGE)
        # In these units the loss curves alike in every direction, so that a few iterations are enough.
        units = 1 / np.sqrt(2 * frequencies[stage])
        given = (units, frequencies[stage], offline, columns[stage], now, bags.sizes, sign, weights)
        best = minimize(
            loss,
            np.zeros(units.size),
            given,
            "L-BFGS-B",
            jac=True,
            options={"maxiter": _ITERATIONS, "gtol": 1e-7, "ftol": 1e-12},
        )
        change[stage] = step = best.x.reshape(units.shape) * units
        offline *= [(frequencies[stage] * np.exp(side * step)).sum(axis=1).prod() for side in (1, -1)]
        now += np.take_along_axis(step, columns[stage], axis=1).sum(axis=0)
        passed = (
            running[:, start // STAGE] + 2 * (now - first) / cascade.calibration[0]
            >= trees.rejection[stage][-1]
        )
        weights *= np.logical_or.reduceat(passed, bags.starts)
    return change


@njit(nogil=True, cache=True)
def loss(
    trial: np.ndarray,
    units: np.ndarray,
    frequencies: np.ndarray,
    offline: np.ndarray,
    columns: np.ndarray,
    now: np.ndarray,
    sizes: np.ndarray,
    sign: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The hybrid loss and its gradient, were some trees changed by `trial` × `units`.

    `offline` holds each class's offline loss so far, background first, and `now` each window's margin.
    """
    count, width = units.shape
    gradient, shares, scores = np.zeros(count * width), np.zeros(count * width), now.copy()
    total = 0.0
    for side in range(2):
        direction, product = 1 - 2 * side, offline[side]
        for tree in range(count):
            mass = 0.0
            for cell in range(width):
                slot = tree * width + cell
                shares[slot] = frequencies[tree, cell] * np.exp(direction * trial[slot] * units[tree, cell])
                mass += shares[slot]
            for cell in range(width):
                shares[tree * width + cell] /= mass
            product *= mass
        total += product
        for slot in range(len(gradient)):
            gradient[slot] += direction * product * shares[slot]

    for tree in range(count):
        for row in range(len(scores)):
            scores[row] += trial[tree * width + columns[tree, row]] * units[tree, columns[tree, row]]
    stop = 0
    for bag in range(len(sizes)):
        start, stop = stop, stop + sizes[bag]
        top, mass = scores[start], 0.0
        for row in range(start, stop):
            top = max(top, scores[row])
        for row in range(start, stop):
            scores[row] = np.exp(SHARPNESS * (scores[row] - top))
            mass += scores[row]
        cost = weights[bag] * np.exp(-sign[bag] * (top + np.log(mass) / SHARPNESS))
        total += cost
        for row in range(start, stop):
            scores[row] *= -sign[bag] * cost / mass
    for tree in range(count):
        for row in range(len(scores)):
            gradient[tree * width + columns[tree, row]] += scores[row]
        for cell in range(width):
            gradient[tree * width + cell] *= units[tree, cell]
    return total, gradient


METHOD = Method(
    "uimil",
    "Learn from tracks",
    "Needs no labels. Gaps in tracks count as misses, and stray boxes as false alarms.",
    partial(SampleLearner, collect, learn),
    UimilSettings,
    needs_cascade=True,
)
