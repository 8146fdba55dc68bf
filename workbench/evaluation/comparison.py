"""Before against after: curves on the same evidence, and the boxes that changed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import overlapping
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
    """The curves of the base and of the adapted detector, on the same labels."""

    before: Curve
    after: Curve
    on_checks: bool  # only then is the gain one to report

    @classmethod
    def of(
        cls, before: Boxes, after: Boxes, labels: Labels, on_checks: bool, protocol: Protocol = PLAIN
    ) -> Comparison:
        """Scores both sets of candidates."""
        old, new = (Curve.of(match_verdicts(boxes, labels, protocol)) for boxes in (before, after))
        return cls(old, new, on_checks)

    def of_class(self, class_id: int) -> Comparison:
        """The two curves of one class."""
        return replace(self, before=self.before.of_class(class_id), after=self.after.of_class(class_id))

    @property
    def basis(self) -> str:
        """Which labels were used, as a sentence."""
        if self.on_checks:
            return "Scored on random check frames, which neither the learner nor the guard saw."
        return (
            "Scored on labels that the validation run did not see. The guard used them too, so label some "
            "check frames for a gain that you can report."
        )

    def unchanged(self) -> Comparison:
        """The base against itself, for when it is kept."""
        return replace(self, after=self.before)


def scorable(labels: Labels) -> Labels:
    """The best evidence among these labels: check frames, else any complete frames, else the verdicts."""
    return labels.on(labels.checks or labels.complete or labels.frames())


def base_curve(detections: Boxes, labels: Labels) -> Matching | None:
    """The base has seen none of the labels, so it can be scored before any adaptation."""
    matching = match_verdicts(detections, scorable(labels))
    return matching if len(matching.objects) else None


@dataclass(frozen=True)
class BoxChanges:
    """The boxes in which two detectors differ at their thresholds."""

    removed: Boxes  # false alarms that are gone
    added: Boxes  # new false alarms
    gained: Boxes  # objects that were missed and are now found
    lost: Boxes  # objects that were found and are now missed
    unjudged_gone: Boxes  # of these two, the labels say nothing
    unjudged_new: Boxes


def changes(
    before: Boxes, after: Boxes, before_threshold: ArrayLike, after_threshold: ArrayLike, labels: Labels
) -> BoxChanges:
    """What differs at the operating points. Both sets of boxes must cover the same frames."""
    old, new = (
        match_verdicts(boxes, labels)
        for boxes in (before.above(before_threshold), after.above(after_threshold))
    )
    was_found, is_found = np.isfinite(old.found_at), np.isfinite(new.found_at)
    removed, unjudged_gone = _only_in(old, new, labels)
    added, unjudged_new = _only_in(new, old, labels)
    gained, lost = new.objects[is_found & ~was_found], old.objects[was_found & ~is_found]
    return BoxChanges(removed, added, gained, lost, unjudged_gone, unjudged_new)


def _only_in(one: Matching, other: Matching, labels: Labels) -> tuple[Boxes, Boxes]:
    """The false alarms, and the unjudged boxes, that `other` has nothing like."""
    alarms, unjudged = one.false_alarms(), one.detections[one.outcome == IGNORED]
    unjudged = _without_twin(unjudged, other.detections)
    return _without_twin(alarms, other.false_alarms()), unjudged[~excused(unjudged, labels, PLAIN)]


def _without_twin(boxes: Boxes, others: Boxes) -> Boxes:
    """The boxes that overlap none of `others` of their own class."""
    mine, theirs, _ = overlapping(boxes, others, MIN_OVERLAP)
    return boxes[~np.isin(np.arange(len(boxes)), mine[boxes.class_id[mine] == others.class_id[theirs]])]
