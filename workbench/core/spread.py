"""Spreading a verdict along its tracklet."""

import numpy as np

from workbench.core.boxes import NONE, Boxes


def nearest_on_track(tracked: Boxes, judged: Boxes) -> np.ndarray:
    """For each tracked box, the row of `judged` on the same track that is nearest in time, or NONE.

    Of two that are equally near, the earlier row wins. Boxes with no track reach nothing.
    """
    usable = np.flatnonzero(judged.track != NONE)
    if not len(usable):
        return np.full(len(tracked), NONE)
    places, first = np.unique(_places(judged[usable]), return_index=True)
    after = np.searchsorted(places, _places(tracked))
    rows = np.sort(usable[first][np.clip([after - 1, after], 0, len(places) - 1)], axis=0)
    gaps = np.where(judged.track[rows] == tracked.track, np.abs(judged.frame[rows] - tracked.frame), np.inf)
    return np.where(np.isfinite(gaps.min(axis=0)), np.where(gaps[0] <= gaps[1], *rows), NONE)


def _places(boxes: Boxes) -> np.ndarray:
    """One number for each box, which sorts by track and then by frame."""
    return (boxes.track.astype(np.int64) << 32) + boxes.frame
