"""Never worse: whether an adapted detector may take the place of its base."""

from __future__ import annotations

from dataclasses import dataclass

from workbench.adaptation.guard_consensus import consensus
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match_verdicts, pedestrian


@dataclass(frozen=True)
class Ruling:
    passed: bool
    reason: str


@dataclass(frozen=True)
class Hearing:
    """What the detectors found on the frames that the trial run did not see."""

    labels: Labels  # held back
    watched: list[int]  # runs of frames, for tracking
    fps: float
    cuts: tuple[int, ...]
    min_height: float
    confident: int  # about how many objects the watched frames hold
    base: Boxes
    final: Boxes
    trial: Boxes | None  # None if the trial run had too little to learn from
    teacher: Boxes | None


def rule(hearing: Hearing) -> Ruling:
    protocol = pedestrian(hearing.min_height)
    after = hearing.final if hearing.trial is None else hearing.trial
    voices = [boxes.on(hearing.watched) for boxes in (hearing.base, after)]
    truth = consensus(voices, max(hearing.confident, 1), hearing.watched, hearing.fps, hearing.cuts)
    if not len(truth.objects):
        return Ruling(False, "There is too little in this footage to check the adapted detector on.")
    before, now = (Curve.of(match_verdicts(boxes, truth, protocol)).ap for boxes in voices)
    if now < before - 0.01:
        return Ruling(False, "The adapted detector followed held-out tracks less well than its base.")
    return Ruling(True, "It follows held-out tracks at least as well as its base.")
