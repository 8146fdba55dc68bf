"""The four fern methods: two collectors, with or without bags, and two learners."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from workbench.adaptation.collectors import Collector
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import Method, SampleLearner, Settings
from workbench.adaptation.methods.papers.ferns.learners import NEGATIVE, boost, naive_bayes
from workbench.adaptation.methods.papers.ferns.samples import FernSamples, gather
from workbench.core.progress import Progress
from workbench.detectors.base import Card
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.ferns.crops import COLUMNS, ROWS
from workbench.detectors.ferns.detector import Blend, FernDetector
from workbench.detectors.ferns.ferns import Ferns

_SPREAD = 2.0  # log odds that one standard deviation of the base's scores is worth
_CLEARANCE, _MAX_RAISE = 1.0, 3.0

Pool = Annotated[int, Field(ge=300, le=5000, description="Random ferns that boosting chooses from")]
BagSize = Annotated[int, Field(ge=1, le=20, description="Samples in a bag; 1 means no bags")]


class FernSettings(Settings):
    """The options of `ferns` (chapter 5)."""

    collector: Collector = "conservative"
    bag_size: BagSize = 1
    ferns: int = Field(default=60, ge=1, le=300, description="Ferns in the verifier")
    bits: int = Field(default=12, ge=2, le=14, description="Pixel comparisons in a fern")
    weight: float = Field(
        default=0.7, ge=0, le=10, description="The ferns' weight against the detector's own score"
    )


class BoostedSettings(FernSettings):
    """The options of `boosted-ferns` (chapter 6)."""

    pool: Pool = 500


class MilSettings(FernSettings):
    """The options of `mil-ferns` (chapter 7)."""

    collector: Collector = "aggressive"
    bag_size: BagSize = 5


class BoostedMilSettings(MilSettings):
    """The options of `boosted-mil-ferns` (chapter 7)."""

    pool: Pool = 1500


def collect(evidence: Evidence, settings: FernSettings, progress: Progress) -> FernSamples:
    """The crops that the settings ask for."""
    return gather(evidence, settings.collector, settings.bag_size, progress)


def learn(
    evidence: Evidence, samples: FernSamples, settings: FernSettings, progress: Progress
) -> FernDetector:
    """The base with a fern verifier: boosted if the settings have a pool, and otherwise naive Bayes."""
    pool = getattr(settings, "pool", None)
    shape = (pool or settings.ferns, settings.bits, 2)
    pairs = np.random.default_rng(evidence.seed).integers(ROWS * COLUMNS, size=shape, dtype=np.int32)
    if pool:
        ferns = boost(samples.crops, samples.classes, pairs, settings.ferns, progress)
    else:
        ferns = naive_bayes(samples.crops, samples.classes, pairs)
    card = Card(
        classes=evidence.base.card.classes,
        min_height=evidence.base.card.min_height,
        poses=samples.poses,
    )
    blend = _blend(evidence, samples, ferns, settings.weight)
    base = evidence.base.without_samples() if isinstance(evidence.base, CascadeDetector) else evidence.base
    return FernDetector(card=card, base=base, ferns=ferns, aspect=samples.aspect, blend=blend)


def _blend(evidence: Evidence, samples: FernSamples, ferns: Ferns, weight: float) -> Blend:
    """Both scores are measured in their own spread, since neither's scale means anything to the other."""
    threshold = np.array([evidence.base_thresholds[0]], np.float32)
    scores = np.append(evidence.detections.score, threshold)
    plain = Blend(log_odds=bool(scores.min() >= 0 and scores.max() <= 1))
    base_weight = _SPREAD / (float(plain.margin(scores, 0).std()) or 1.0)
    level = float(plain.margin(threshold, 0)[0])
    votes, is_object = ferns.votes(samples.crops).max(axis=1), samples.classes != NEGATIVE
    middle = float(votes[is_object].mean() + votes[~is_object].mean()) / 2
    vote_weight = _SPREAD * weight / (float(votes.std()) or 1.0)

    # What the user rejected should end under the threshold, however sure the base was of it.
    excess = base_weight * (plain.margin(samples.refused_scores, 0) - level) + _CLEARANCE
    pull = middle - votes[len(votes) - len(excess) :]
    if (fixable := (excess > 0) & (pull > 0)).any():
        needed = float(np.quantile(excess[fixable] / pull[fixable], 0.75))
        vote_weight = min(max(needed, vote_weight), _MAX_RAISE * vote_weight)
    bias = -base_weight * level - vote_weight * middle
    return Blend(log_odds=plain.log_odds, base_weight=base_weight, vote_weight=vote_weight, bias=bias)


FERNS = Method(
    "ferns",
    "Quick second check",
    "Needs no labels. Learns from sure tracks to check any detector's boxes.",
    partial(SampleLearner, collect, learn),
    FernSettings,
)
BOOSTED_FERNS = Method(
    "boosted-ferns",
    "Boosted second check",
    "Needs no labels. Picks the pixel tests that best tell sure tracks from false alarms.",
    partial(SampleLearner, collect, learn),
    BoostedSettings,
)
MIL_FERNS = Method(
    "mil-ferns",
    "Tolerant second check",
    "Needs no labels. Learns from weak tracks too, in bags that forgive wrong samples.",
    partial(SampleLearner, collect, learn),
    MilSettings,
)
BOOSTED_MIL_FERNS = Method(
    "boosted-mil-ferns",
    "Boosted, tolerant second check",
    "Needs no labels. Picks the best pixel tests on bags from all tracks.",
    partial(SampleLearner, collect, learn),
    BoostedMilSettings,
)
