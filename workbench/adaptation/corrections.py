"""Showing a correction at once, before a detector has learned it."""

from collections.abc import Iterable

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.evaluation.matching import MIN_OVERLAP, PLAIN, excused


def corrected(boxes: Boxes, labels: Labels, frames: Iterable[int], score: float = np.inf) -> Boxes:
    """A detector's boxes on those frames, overruled by the labels. Both number their classes alike.

    Every labelled object is there with that `score`, in place of the detections on it. Detections on a
    rejected or misplaced box are gone, and so are all others on a frame that is labelled in full for their
    class, unless they lie in an ignored box or region.
    """
    numbers = set(frames)
    boxes, labels = boxes.on(numbers), labels.on(numbers)
    judged = Boxes.join([labels.objects, labels.rejects, labels.misplaced])
    kept = []
    for class_id in np.unique(boxes.class_id).tolist():
        own = boxes.of_class(class_id)
        settled = np.isin(own.frame, list(labels.complete_for(class_id))) & ~excused(own, labels, PLAIN)
        kept.append(own[~settled & ~touches(own, judged.of_class(class_id), MIN_OVERLAP)])
    return Boxes.join([labels.objects.with_columns(score=score), *kept]).best_first()
