"""The guard: whether an adapted detector may take the place of its base.

Held-out labels are few, and verdicts were given on the base's own boxes, so labels decide only when they
are clear. Tracks are plentiful and cost the user nothing, so they decide the rest.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from workbench.adaptation.consensus import Predictions, consensus
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import Protocol, match_verdicts
from workbench.video.times import FrameTimes

TOLERANCE = 0.003  # of AP against tracks: two equally good detectors differ by about this much
SIGNIFICANT = 2.0  # standard errors
LEAST_FRAMES = 3  # with labels, to tell a standard error
LEAST_OBJECTS = 10


@dataclass(frozen=True)
class GuardResult:
    """Whether the adapted detector may be used, and why, in sentences."""

    passed: bool
    reason: str


@dataclass(frozen=True)
class ValidationSet:
    """What the detectors found on frames that the validation run did not see."""

    labels: Labels  # on those frames; it names the classes
    tracked: list[int]  # runs of those frames, for tracking
    tracked_labels: Labels  # every label on the tracked frames, spread verdicts included
    times: FrameTimes
    min_height: float
    base: Predictions
    final: Predictions  # on the tracked frames only
    validation: Predictions | None  # None if the validation run had too little to learn from

    def of_class(self, name: str) -> ValidationSet:
        """The part that concerns one class."""
        class_id = self.labels.classes.index(name)
        return replace(
            self,
            labels=self.labels.in_classes([name]),
            tracked_labels=self.tracked_labels.in_classes([name]),
            base=self.base.of_class(class_id),
            final=self.final.of_class(class_id),
            validation=self.validation and self.validation.of_class(class_id),
        )

    def average_precision(self, boxes: Boxes, truth: Labels) -> float:
        """Of one class. A person's width swings with every stride, so it is left out of the match."""
        protocol = Protocol(self.labels.classes == ("person",), self.min_height)
        return Curve.of(match_verdicts(boxes, truth, protocol)).ap


@dataclass(frozen=True)
class ApChange:
    """The base's AP and an adapted detector's, on the same evidence."""

    before: float
    after: float
    error: float = np.inf  # the standard error of the gain

    @property
    def gain(self) -> float:
        """Negative for a loss."""
        return self.after - self.before

    def __str__(self) -> str:
        return f"AP {self.before:.3f} to {self.after:.3f}"


class _Outcome(Enum):
    NEW_CLASS = auto()
    PASSED = auto()
    TOO_LITTLE = auto()
    WORSE_ON_TRACKS = auto()
    WORSE_ON_LABELS = auto()


def check(held_out: ValidationSet) -> GuardResult:
    """Each class is checked alone. One that is worse keeps the base, and one at least must pass.

    The base cannot stand in for a detector of a class that it lacks, so then only labels can refuse.
    """
    names = held_out.labels.classes
    checked = {name: _check_class(held_out.of_class(name)) for name in names}
    outcomes = {outcome for outcome, _ in checked.values()}
    passed = _Outcome.WORSE_ON_LABELS not in outcomes and (
        _Outcome.NEW_CLASS in outcomes
        or (_Outcome.PASSED in outcomes and _Outcome.WORSE_ON_TRACKS not in outcomes)
    )
    reasons = (f"{name}: {reason}" if len(names) > 1 else reason for name, (_, reason) in checked.items())
    return GuardResult(passed, " ".join(reasons))


def _check_class(held_out: ValidationSet) -> tuple[_Outcome, str]:
    if math.isinf(held_out.base.thresholds[0]):
        return _Outcome.NEW_CLASS, "The base does not find this class, so there was nothing to lose."
    labelled = by_labels(held_out)
    if labelled and labelled.gain < -SIGNIFICANT * labelled.error - TOLERANCE:
        return _Outcome.WORSE_ON_LABELS, f"Adapting made it worse on held-out labels ({labelled})."
    proven = labelled is not None and labelled.gain > SIGNIFICANT * labelled.error
    final = by_tracks(held_out, held_out.final)
    if final is None:
        # Verdicts say nothing of new false alarms, which matter unless the base finds nothing anyway.
        if (
            labelled
            and labelled.gain >= 0
            and (held_out.labels.complete or labelled.before == 0 < labelled.after)
        ):
            return _Outcome.PASSED, "It did at least as well as its base on held-out labels."
        return _Outcome.TOO_LITTLE, "There is too little in this footage to check an adapted detector on."
    validation = (held_out.validation and by_tracks(held_out, held_out.validation)) or final
    if proven:
        # Where tracks deny a gain that labels prove, the tracks are wrong by that much: they may follow
        # things that the user does not want found.
        shortfall = final.gain - min(validation.gain, 0.0)
    else:
        # The final detector has seen these frames, which can only flatter it. The other saw too few.
        shortfall = min(final.gain, (final.gain + validation.gain) / 2)
    if shortfall < -TOLERANCE:
        worse = min(final, validation, key=lambda change: change.gain)
        reason = f"Adapting made it worse at finding the objects that tracking bears out ({worse})."
        return _Outcome.WORSE_ON_TRACKS, reason
    if proven:
        return _Outcome.PASSED, "It did clearly better than its base on held-out labels."
    return _Outcome.PASSED, "It did at least as well as its base on held-out tracks."


def by_labels(held_out: ValidationSet) -> ApChange | None:
    """The validation run against the base, on one class. The error is the jackknife's, over frames."""
    labels, frames = held_out.labels, held_out.labels.frames()
    if held_out.validation is None or not len(labels.objects):
        return None
    both = held_out.base.candidates.on(frames), held_out.validation.candidates.on(frames)

    def change(truth: Labels) -> ApChange:
        return ApChange(*(held_out.average_precision(boxes, truth) for boxes in both))

    if len(frames) < LEAST_FRAMES or len(labels.objects) < LEAST_OBJECTS:
        return change(labels)
    gains = [change(labels.on(frames - {frame})).gain for frame in sorted(frames)]
    # However well the frames agree, one object could have gone the other way.
    error = np.hypot(np.std(gains) * np.sqrt(len(frames) - 1), 0.5 / len(labels.objects))
    return replace(change(labels), error=float(error))


def by_tracks(held_out: ValidationSet, after: Predictions) -> ApChange | None:
    """An adapted detector against the base, on one class, scored on the tracks that the two bear out."""
    both = held_out.base, after
    truth = consensus(both, held_out.tracked, held_out.tracked_labels, held_out.times)
    if len(truth.objects) < LEAST_OBJECTS:
        return None
    return ApChange(*(held_out.average_precision(found.candidates, truth) for found in both))
