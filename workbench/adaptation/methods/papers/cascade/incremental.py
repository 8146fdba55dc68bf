"""`incremental` (thesis, chapter 3): one sweep over the trees, each moved in closed form."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit
from pydantic import Field

from workbench.adaptation.collectors import collect as collect_examples
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.labelled import labelled, overruled
from workbench.adaptation.method import Method, NothingToLearn, SampleLearner, Settings
from workbench.adaptation.methods.papers.cascade.bags import Bags, cascade_of, patches, unmerged
from workbench.adaptation.methods.papers.cascade.hybrid import cell_frequencies, online_weights
from workbench.adaptation.methods.papers.cascade.margins import changed, margins
from workbench.adaptation.sampling import at_most, chosen_frames
from workbench.core.progress import Progress
from workbench.detectors.cascade.detector import CascadeDetector

_COPIES = 10
_MAX_BOXES = 100  # of each kind
_FRAMES = 20
_HELD_WINDOWS = 4
_HELD_WEIGHT = 3  # of all the held windows, against all the labelled ones


class IncrementalSettings(Settings):
    """The options of `incremental`."""

    online_share: float = Field(
        default=3e-3, ge=0, le=0.5, description="λ: the weight of your labels against the offline training"
    )
    max_step: float = Field(default=0.02, gt=0, le=10, description="The most that one cell's value may move")
    hold_tracked: bool = Field(default=True, description="Also hold on to what tracking is sure of")


class IncrementalSamples(NamedTuple):
    """The windows that `incremental` learns from."""

    labelled: Bags
    held: Bags  # what tracking is sure of, which a handful of labels should not upset


def collect(evidence: Evidence, settings: IncrementalSettings, progress: Progress) -> IncrementalSamples:
    """Jittered windows of the labels, and the windows of what tracking is sure of."""
    known, seed = labelled(evidence, progress.part(0.0, 0.2)), evidence.seed
    if not len(known.objects) and not len(known.false_alarms):
        raise NothingToLearn(
            "This method needs a few labels: draw a missed object, or mark some false alarms."
        )
    objects, false_alarms = (at_most(boxes, _MAX_BOXES, seed) for boxes in known)
    bags = Bags.join(
        patches(evidence, objects, True, _COPIES, progress.part(0.2, 0.4)),
        patches(evidence, false_alarms, False, _COPIES, progress.part(0.4, 0.6)),
    )
    guessed = overruled(collect_examples(evidence, "confident", progress.part(0.6, 0.7)), evidence)
    frames = chosen_frames(guessed.objects.frame, _FRAMES * settings.hold_tracked, seed)
    held = (
        unmerged(evidence, at_most(boxes.on(frames), _MAX_BOXES, seed), is_object, _HELD_WINDOWS, part)
        for boxes, is_object, part in zip(
            guessed, (True, False), (progress.part(0.7, 0.9), progress.part(0.9, 1.0)), strict=True
        )
    )
    return IncrementalSamples(bags, Bags.join(*held))


def weighted(
    cascade: CascadeDetector, samples: IncrementalSamples, online_share: float
) -> tuple[Bags, np.ndarray]:
    """Single windows, each with its part in the online loss, taking the offline loss as 1."""
    parts = [part.singly() for part in samples]
    weights = [
        importance * online_weights(margins(cascade, part.cells), part.is_object)
        for part, importance in zip(parts, (1, _HELD_WEIGHT), strict=True)
    ]
    return Bags.join(*parts), online_share / (1 - online_share) * np.concatenate(weights)


def learn(
    evidence: Evidence, samples: IncrementalSamples, settings: IncrementalSettings, progress: Progress
) -> CascadeDetector:
    """The cascade after one sweep over its trees."""
    cascade = cascade_of(evidence)
    windows, weights = weighted(cascade, samples, settings.online_share)
    change = sweep(cell_frequencies(cascade), windows.columns, windows.is_object, weights, settings.max_step)
    return changed(cascade, change, windows)


@njit(nogil=True, cache=True)
def sweep(
    frequencies: np.ndarray, columns: np.ndarray, is_object: np.ndarray, weights: np.ndarray, max_step: float
) -> np.ndarray:
    """The change in each cell. `columns` is (trees, windows)."""
    # Wherever there are two rows, the first is for background and the second for objects.
    change, weights = np.zeros(frequencies.shape), weights.copy()
    offline, online, factors = (
        np.ones(2),
        np.zeros((2, frequencies.shape[1])),
        np.zeros((2, frequencies.shape[1])),
    )
    for tree in range(len(change)):
        for row in range(len(weights)):
            online[int(is_object[row]), columns[tree, row]] += weights[row]
        grown = shrunk = 0.0
        for cell in range(frequencies.shape[1]):
            frequency = frequencies[tree, cell]
            ratio = (frequency * offline[1] + online[1, cell]) / (frequency * offline[0] + online[0, cell])
            change[tree, cell] = min(max(0.5 * np.log(ratio), -max_step), max_step)
            factors[0, cell], factors[1, cell] = np.exp(change[tree, cell]), np.exp(-change[tree, cell])
            grown, shrunk = grown + frequency * factors[0, cell], shrunk + frequency * factors[1, cell]
            online[0, cell] = online[1, cell] = 0
        offline[0], offline[1] = offline[0] * grown, offline[1] * shrunk
        for row in range(len(weights)):
            weights[row] *= factors[int(is_object[row]), columns[tree, row]]
    return change


METHOD = Method(
    "incremental",
    "Fix a few mistakes",
    "Draw a miss or two and mark some false alarms. The detector is nudged to get them right.",
    partial(SampleLearner, collect, learn),
    IncrementalSettings,
    needs_cascade=True,
)
