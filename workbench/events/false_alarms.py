"""False alarms counted as someone on watch would count them: once for each tracklet."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE
from workbench.evaluation.matching import FALSE_ALARM, Matching


def false_alarms_per_hour(matching: Matching, thresholds: ArrayLike, fps: float) -> float:
    """The rate of false tracklets, from a matching of the tracked detections of all frames, scored or not.

    A false box counts as its share of its tracklet. With every frame scored that is the number of false
    tracklets, and with scattered check frames it is an unbiased estimate of that number, because a
    tracklet meets check frames in proportion to its length.
    """
    shown = matching.detections.reach(thresholds)
    tracks = matching.detections.track[shown]
    _, tracklet, lengths = np.unique(tracks, return_inverse=True, return_counts=True)
    shares = np.where(tracks == NONE, 1.0, 1 / lengths[tracklet])
    events = shares[matching.outcome[shown] == FALSE_ALARM].sum()
    return float(events * 3600 * fps / max(matching.frame_count, 1))
