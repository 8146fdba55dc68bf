"""The CLEAR MOT measures (Bernardin and Stiefelhagen, 2008)."""

from typing import NamedTuple

import numpy as np

from workbench.core.boxes import NONE, Boxes, group_rows
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.evaluation.matching import (
    MIN_OVERLAP,
    PLAIN,
    Protocol,
    excused,
    in_regions,
    on_complete_frames,
)

# Larger than any sum of overlaps that another assignment could gain.
_CONTINUITY = 1000.0


class ClearMot(NamedTuple):
    """The counts of boxes, and of identity switches, that MOTA is made from."""

    hits: int
    misses: int
    false_alarms: int
    switches: int

    @property
    def mota(self) -> float:
        """One minus the errors for each object."""
        return (self.hits - self.false_alarms - self.switches) / max(self.hits + self.misses, 1)


def clear_mot(tracks: Boxes, labels: Labels, protocol: Protocol = PLAIN) -> ClearMot:
    """Scores the frames that are labelled in full. `labels.objects.track` holds the true identities."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    tracks, objects = on_complete_frames(tracks, labels), on_complete_frames(labels.objects, labels)
    objects = objects[~in_regions(objects, labels)]
    found, true = protocol.shaped(tracks.xywh), protocol.shaped(objects.xywh)
    found_id, true_id = _identities(tracks), _identities(objects)
    last_partner, last_step = np.full(len(objects), NONE), np.full(len(objects), -2)
    hit, switches, step = np.zeros(len(tracks), bool), 0, 0

    found_rows = dict(group_rows(tracks.frame))
    for frame, there in group_rows(objects.frame):
        if (here := found_rows.get(frame)) is None:
            continue
        overlaps, who = iou(true[there], found[here]), true_id[there]
        overlaps *= objects.class_id[there, None] == tracks.class_id[here]
        continued = (last_partner[who, None] == found_id[here]) & (last_step[who, None] == step - 1)
        gain = np.where(overlaps >= MIN_OVERLAP - 1e-12, overlaps + _CONTINUITY * continued, 0)
        rows, columns = linear_sum_assignment(gain, maximize=True)
        paired = gain[rows, columns] > 0
        who, here = who[rows[paired]], here[columns[paired]]
        switches += int(np.sum((last_partner[who] != NONE) & (last_partner[who] != found_id[here])))
        last_partner[who], last_step[who], hit[here] = found_id[here], step, True
        step += 1

    hits = int(hit.sum())
    false_alarms = np.count_nonzero(~hit & ~excused(tracks, labels, protocol))
    return ClearMot(hits, len(objects) - hits, int(false_alarms), switches)


def _identities(boxes: Boxes) -> np.ndarray:
    """Tracklets numbered from 0. A box with none is an identity of its own."""
    keys = np.where(boxes.track == NONE, np.iinfo(np.int64).min + np.arange(len(boxes)), boxes.track)
    return np.unique(keys, return_inverse=True)[1]
