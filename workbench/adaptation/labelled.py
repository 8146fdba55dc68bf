"""What the user's labels teach, and how they overrule a collector."""

import numpy as np

from workbench.adaptation.collectors import CLEAR, Examples, clear_of, collect, with_base_scores
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.sampling import at_most_per_track
from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import nearest
from workbench.core.progress import Progress
from workbench.core.spread import nearest_on_track
from workbench.evaluation.matching import MIN_OVERLAP, PLAIN, excused, in_regions

_PER_TRACK = 20
# A label that overlaps a detection this much is a label on that detection.
_SAME_BOX = 0.7


def labelled(evidence: Evidence, progress: Progress) -> Examples:
    """The user's objects and the false alarms that are safe to learn from, with the base's scores."""
    labels, detections = evidence.labels, evidence.detections
    on_complete = detections.on(labels.complete)
    left_over = clear_of(on_complete[~excused(on_complete, labels, PLAIN)], labels.rejects, _SAME_BOX)
    rejects = with_base_scores(_off_tracked_objects(evidence, progress), detections)
    false_alarms = clear_of(
        Boxes.join([rejects, left_over]), Boxes.join([labels.objects, labels.misplaced, labels.ignored])
    )
    objects = with_base_scores(labels.objects[~in_regions(labels.objects, labels)], detections)
    false_alarms = false_alarms[~in_regions(false_alarms, labels)]
    return Examples(_fair_sample(objects, evidence), _fair_sample(false_alarms, evidence))


def overruled(guessed: Examples, evidence: Evidence) -> Examples:
    """The guesses without those that a label covers, or contradicts anywhere on their tracklet."""
    labels = evidence.labels
    marked = labels.marked

    def remaining(boxes: Boxes, opposite: Boxes) -> Boxes:
        contradicted = boxes[nearest(boxes, opposite)[0] >= _SAME_BOX]
        known = (
            (nearest_on_track(boxes, contradicted) != NONE)
            | np.isin(boxes.frame, list(labels.complete))
            | in_regions(boxes, labels)
        )
        return clear_of(boxes[~known], marked, MIN_OVERLAP)

    false_alarms = clear_of(remaining(guessed.false_alarms, labels.objects), labels.objects)
    return Examples(remaining(guessed.objects, labels.rejects), false_alarms)


def _fair_sample(boxes: Boxes, evidence: Evidence) -> Boxes:
    """Frames labelled in full are fair as they stand, but one verdict can cover a long tracklet."""
    whole = np.isin(boxes.frame, list(evidence.labels.complete))
    return Boxes.join([boxes[whole], at_most_per_track(boxes[~whole], _PER_TRACK, evidence.seed)])


def _off_tracked_objects(evidence: Evidence, progress: Progress) -> Boxes:
    """Someone who rejects a second box on a person does not mean that nobody is there."""
    rejects = evidence.labels.rejects
    if not len(rejects):
        return rejects
    tracked = collect(evidence, "confident", progress).objects
    refused = nearest(tracked, rejects)[0] >= _SAME_BOX
    standing = tracked[~refused & (nearest_on_track(tracked, tracked[refused]) == NONE)]
    return clear_of(rejects, standing, CLEAR)
