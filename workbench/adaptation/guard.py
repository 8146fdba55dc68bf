"""Never worse: whether an adapted detector may take the place of its base.

Held-out labels are few, and verdicts were given on the base's own boxes, so labels decide only when they
are clear. Tracks are plentiful and cost the user nothing, so they decide the rest.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.adaptation.guard_consensus import Predictions, consensus
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import Protocol, match_verdicts

TOLERANCE = 0.003  # of AP against tracks: two equally good detectors differ by about this much
CLEAR = 2.0  # standard errors
LEAST_FRAMES = 3  # with labels, to tell a standard error
LEAST_OBJECTS = 10


@dataclass(frozen=True)
class GuardResult:
    passed: bool
    reason: str


@dataclass(frozen=True)
class ValidationSet:
    """What the detectors found on frames that the trial run did not see."""

    labels: Labels  # on those frames
    watched: list[int]  # runs of those frames, for tracking
    said: Labels  # every label on the watched frames, spread verdicts included
    fps: float
    cuts: tuple[int, ...]
    protocol: Protocol
    base: Predictions
    final: Predictions  # on the watched frames only
    trial: Predictions | None  # None if the trial run had too little to learn from


@dataclass(frozen=True)
class Reading:
    before: float  # AP
    after: float
    error: float = np.inf  # the standard error of the gain

    @property
    def gain(self) -> float:
        return self.after - self.before

    def __str__(self) -> str:
        return f"AP {self.before:.3f} to {self.after:.3f}"


def rule(hearing: ValidationSet) -> GuardResult:
    labelled = by_labels(hearing)
    if labelled and labelled.gain < -CLEAR * labelled.error - TOLERANCE:
        return GuardResult(False, f"Adapting made it worse on held-out labels ({labelled}).")
    proven = labelled is not None and labelled.gain > CLEAR * labelled.error
    final = by_tracks(hearing, hearing.final)
    if final is None:
        if labelled and labelled.gain >= 0 and hearing.labels.complete:
            return GuardResult(True, "It did at least as well as its base on held-out labels.")
        return GuardResult(False, "There is too little in this footage to check an adapted detector on.")
    trial = final if hearing.trial is None else by_tracks(hearing, hearing.trial) or final
    if proven:
        # Where tracks deny a gain that labels prove, the tracks are wrong by that much: they may follow
        # things that the user does not want found.
        shortfall = final.gain - min(trial.gain, 0.0)
    else:
        # The final detector has seen these frames, which can only flatter it. The trial saw too few.
        shortfall = min(final.gain, (final.gain + trial.gain) / 2)
    if shortfall < -TOLERANCE:
        worse = min(final, trial, key=lambda reading: reading.gain)
        return GuardResult(
            False, f"Adapting made it worse at finding the objects that tracking bears out ({worse})."
        )
    if proven:
        return GuardResult(True, "It did clearly better than its base on held-out labels.")
    return GuardResult(True, "It did at least as well as its base on held-out tracks.")


def by_labels(hearing: ValidationSet) -> Reading | None:
    """The trial against the base. The error is the jackknife's, leaving out one frame at a time."""
    labels, frames = hearing.labels, hearing.labels.frames()
    if hearing.trial is None or not len(labels.objects):
        return None
    base, trial = hearing.base.candidates.on(frames), hearing.trial.candidates.on(frames)
    whole = _reading(base, trial, labels, hearing.protocol)
    if len(frames) < LEAST_FRAMES or len(labels.objects) < LEAST_OBJECTS:
        return whole
    gains = [_reading(base, trial, labels.on(frames - {frame}), hearing.protocol).gain for frame in frames]
    # However well the frames agree, one object could have gone the other way.
    error = np.hypot(np.std(gains) * np.sqrt(len(frames) - 1), 0.5 / len(labels.objects))
    return replace(whole, error=float(error))


def by_tracks(hearing: ValidationSet, after: Predictions) -> Reading | None:
    truth = consensus((hearing.base, after), hearing.watched, hearing.said, hearing.fps, hearing.cuts)
    if len(truth.objects) < LEAST_OBJECTS:
        return None
    return _reading(hearing.base.candidates, after.candidates, truth, hearing.protocol)


def _reading(before: Boxes, after: Boxes, labels: Labels, protocol: Protocol) -> Reading:
    return Reading(*(Curve.of(match_verdicts(boxes, labels, protocol)).ap for boxes in (before, after)))
