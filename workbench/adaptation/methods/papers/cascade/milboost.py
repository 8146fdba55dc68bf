"""`milboost` (Zeng, Wang, Ruan and Lin): boosting replayed over the recorded samples and the user's bags."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numba import njit
from pydantic import Field

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.labelled import labelled
from workbench.adaptation.method import Method, NothingToLearn, SampleLearner, Settings
from workbench.adaptation.methods.papers.cascade.bags import Bags, cascade_of, patches, unmerged
from workbench.adaptation.methods.papers.cascade.margins import changed, margins, stage_sums
from workbench.adaptation.sampling import at_most, on_few_frames
from workbench.core.progress import Progress
from workbench.detectors.cascade.detector import CascadeDetector

_BAG_SIZE, _COPIES = 8, 4
_MAX_BOXES = 300  # of each kind
_FRAMES = 40
_TREES_BETWEEN_CHECKS = 256
# Added to every denominator, which as printed can be zero or negative. A doubtful window adds 1.
_DAMPING = 20.0


class MilboostSettings(Settings):
    """The options of `milboost`."""

    windows: Literal["each", "bag", "best"] = Field(
        default="each",
        description="Of the scan's windows on an object: count each, one bag of all, or only the best",
    )
    online_weight: float = Field(
        default=3, ge=0, le=100, description="The weight of a bag against an offline sample"
    )
    steps: float = Field(default=100, gt=0, le=2000, description="Newton steps, shared among all the trees")
    max_drift: float = Field(
        default=0.45,
        gt=0,
        le=100,
        description="How far the margins of the offline background may be scattered",
    )
    from_zero: bool = Field(
        default=False, description="Forget the offline values and learn them afresh, as the paper does"
    )


class MilboostSamples(NamedTuple):
    """The bags that `milboost` learns from."""

    found: Bags  # the scan's windows on each object
    loose: Bags  # patches round each object, of which at least one is well placed
    false_alarms: Bags


def collect(evidence: Evidence, settings: MilboostSettings, progress: Progress) -> MilboostSamples:
    """Bags round the confirmed objects and the false alarms."""
    known = labelled(evidence, progress.part(0.0, 0.1))
    if not len(known.objects):
        raise NothingToLearn(
            "This method needs pruned frames: remove a frame's false alarms, then mark the rest as correct."
        )
    objects, false_alarms = (
        at_most(on_few_frames(boxes, _FRAMES, evidence.seed), _MAX_BOXES, evidence.seed) for boxes in known
    )
    return MilboostSamples(
        unmerged(evidence, objects, True, _BAG_SIZE, progress.part(0.1, 0.5)),
        patches(evidence, objects, True, _COPIES, progress.part(0.5, 0.7)),
        Bags.join(
            unmerged(evidence, false_alarms, False, _BAG_SIZE, progress.part(0.7, 0.8)),
            patches(evidence, false_alarms, False, _COPIES, progress.part(0.8, 1.0)),
        ),
    )


def learn(
    evidence: Evidence, samples: MilboostSamples, settings: MilboostSettings, progress: Progress
) -> CascadeDetector:
    """The cascade after boosting is replayed over its offline samples and these bags."""
    cascade = cascade_of(evidence)
    table, offline = cascade.verifier.trees.table, cascade.offline
    found = {"each": samples.found.singly(), "bag": samples.found, "best": samples.found.firsts()}[
        settings.windows
    ]
    online = Bags.join(found, samples.loose, samples.false_alarms)
    bags = Bags.join(Bags(offline.cells, np.ones(len(offline.cells), np.int64), offline.is_object), online)
    weights = np.repeat([1.0, settings.online_weight], [len(offline.cells), len(online)])

    forgotten = table * (cascade.calibration[0] / 2 * settings.from_zero)
    start = (
        np.full(len(bags.cells), cascade.calibration[1] / 2)
        if settings.from_zero
        else margins(cascade, bags.cells)
    )
    odds, columns, change = np.exp(np.clip(2 * start, -30, 30)), bags.columns, np.zeros(table.shape)
    rate = min(settings.steps / len(table), 0.5)
    for first in progress.over(range(0, len(table), _TREES_BETWEEN_CHECKS)):
        trees = slice(first, first + _TREES_BETWEEN_CHECKS)
        replay(columns[trees], bags.sizes, bags.is_object, weights, odds, rate, change[trees])
    change -= forgotten
    # Scatter on windows from other scenes is what costs the detector its generality.
    drift = stage_sums(change, offline.cells[~offline.is_object])[:, -1].std()
    return changed(cascade, change * settings.max_drift / max(drift, settings.max_drift), online)


@njit(nogil=True, cache=True, error_model="numpy")
def replay(
    columns: np.ndarray,
    sizes: np.ndarray,
    is_object: np.ndarray,
    weights: np.ndarray,
    odds: np.ndarray,
    rate: float,
    change: np.ndarray,
) -> None:
    """A Newton step on the noisy-OR loss in every cell of every tree. Fills `change` and updates `odds`.

    Each window keeps its odds, e^(2H), so that a step is a product and the inner loops need no exponential.
    """
    slope, curvature = np.empty(change.shape[1]), np.empty(change.shape[1])
    for tree in range(len(columns)):
        cells, stop = columns[tree], 0
        for cell in range(len(slope)):
            slope[cell], curvature[cell] = 0.0, _DAMPING
        for bag in range(len(sizes)):
            start, stop = stop, stop + sizes[bag]
            bag_odds = 0.0
            if is_object[bag]:
                for row in range(start, stop):
                    bag_odds = min(bag_odds + odds[row] * (1 + bag_odds), 1e100)
            for row in range(start, stop):
                p = odds[row] / (1 + odds[row])
                if is_object[bag]:
                    against = p / max(bag_odds, 1e-100)
                    response, bend = 2 * against, max(4 * against * (2 * p + against - 1), 0.0)
                else:
                    response, bend = -2 * p, 4 * p * (1 - p)
                slope[cells[row]] += weights[bag] * response
                curvature[cells[row]] += weights[bag] * bend
        for cell in range(len(slope)):
            change[tree, cell] = min(max(rate * slope[cell] / curvature[cell], -1.0), 1.0)
            slope[cell] = np.exp(2 * change[tree, cell])
        for row in range(len(odds)):
            odds[row] *= slope[cells[row]]


METHOD = Method(
    "milboost",
    "Click false alarms away",
    "Remove the false alarms on about twenty frames. What is left counts as correct.",
    partial(SampleLearner, collect, learn),
    MilboostSettings,
    needs_cascade=True,
)
