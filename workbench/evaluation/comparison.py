"""Before against after: curves on the same evidence, and the boxes that changed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import (
    IGNORED,
    MIN_OVERLAP,
    PLAIN,
    Matching,
    Protocol,
    excused,
    match_verdicts,
)


@dataclass(frozen=True, eq=False)
class Comparison:
    before: Curve
    after: Curve
    on_checks: bool  # only then is the gain one to report

    @classmethod
    def of(
        cls, before: Boxes, after: Boxes, labels: Labels, on_checks: bool, protocol: Protocol = PLAIN
    ) -> Comparison:
        old, new = (Curve.of(match_verdicts(boxes, labels, protocol)) for boxes in (before, after))
        return cls(old, new, on_checks)

    @property
    def basis(self) -> str:
        if self.on_checks:
            return "Scored on random check frames, which neither the learner nor the guard saw."
        return (
            "Scored on labels that a trial run did not see. The guard used them too, so label some check "
            "frames for a gain that you can report."
        )

    def unchanged(self) -> Comparison:
        """For when the base is kept."""
        return replace(self, after=self.before)


def scorable(labels: Labels) -> Labels:
    """The best evidence among these labels: check frames, else any complete frames, else the verdicts."""
    return labels.on(labels.checks or labels.complete or labels.frames())


def base_curve(detections: Boxes, labels: Labels) -> Matching | None:
    """The base has seen none of the labels, so it can be scored before any adaptation."""
    matching = match_verdicts(detections, scorable(labels))
    return matching if len(matching.objects) else None


@dataclass(frozen=True)
class Changes:
    removed: Boxes  # false alarms that are gone
    added: Boxes  # new false alarms
    gained: Boxes  # objects that were missed and are now found
    lost: Boxes  # objects that were found and are now missed
    unjudged_gone: Boxes  # of these two, the labels say nothing
    unjudged_new: Boxes


def changes(
    before: Boxes, after: Boxes, before_threshold: float, after_threshold: float, labels: Labels
) -> Changes:
    """What differs at the operating points. Both sets of boxes must cover the same frames."""
    old, new = (
        match_verdicts(boxes, labels)
        for boxes in (before.above(before_threshold), after.above(after_threshold))
    )
    was_found, is_found = np.isfinite(old.found_at), np.isfinite(new.found_at)
    removed, unjudged_gone = _only_in(old, new, labels)
    added, unjudged_new = _only_in(new, old, labels)
    gained, lost = new.objects[is_found & ~was_found], old.objects[was_found & ~is_found]
    return Changes(removed, added, gained, lost, unjudged_gone, unjudged_new)


def _only_in(one: Matching, other: Matching, labels: Labels) -> tuple[Boxes, Boxes]:
    """The false alarms, and the unjudged boxes, that `other` has nothing like."""
    alarms, unjudged = one.false_alarms(), one.detections[one.outcome == IGNORED]
    unjudged = unjudged[~touches(unjudged, other.detections, MIN_OVERLAP)]
    return alarms[~touches(alarms, other.false_alarms(), MIN_OVERLAP)], unjudged[
        ~excused(unjudged, labels, PLAIN)
    ]
