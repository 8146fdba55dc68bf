"""Telling from the motion of boxes that frames are further apart than their times say."""

import numpy as np

from workbench.core.boxes import Boxes, group_rows
from workbench.video.times import FrameTimes

_MOST_PAIRS_OF_FRAMES = 500
_LEAST_STEPS = 6
# In box sizes: a step that a detector's jitter does not make, and how far a walker goes in a second.
_LONG_STEP, _WALKING_SPEED = 0.1, 0.5
_LEAST_SIZE = 40  # pixels; a smaller box jitters as much as one of this size
_TOO_FAST = 2.0  # sizes a second
_LEAST_MOVING_SHARE = 0.25
_LEAST_SEEN_AGAIN = 0.35  # of the boxes; false alarms that flicker are seen again less often


def apparent_rate(confident: Boxes, times: FrameTimes) -> float | None:
    """The rate at which these detections would move at a walk, if they are far too fast for `times`."""
    steps, seconds, boxes_tried = _steps(confident, times)
    long = steps > _LONG_STEP
    if len(steps) < max(_LEAST_STEPS, _LEAST_SEEN_AGAIN * boxes_tried) or long.mean() < _LEAST_MOVING_SHARE:
        return None
    speed = float(np.median(steps[long] / seconds[long]))
    return times.fps * _WALKING_SPEED / speed if speed > _TOO_FAST else None


def _steps(boxes: Boxes, times: FrameTimes) -> tuple[np.ndarray, np.ndarray, int]:
    """How far boxes go to the next frame, in their own sizes; in how many seconds; and how many were tried.

    Only boxes that are each other's nearest count, so that one that flickers is not taken to have leapt.
    """
    rows_on = dict(group_rows(boxes.frame))
    firsts = np.array(list(rows_on)[:-1], int)
    firsts = firsts[times.segment_of(firsts) == times.segment_of(firsts + 1)]
    steps, seconds, tried = [], [], 0
    for frame in firsts[:: 1 + len(firsts) // _MOST_PAIRS_OF_FRAMES].tolist():
        tried += len(rows_on[frame])
        if frame + 1 not in rows_on:
            continue
        before, after = boxes[rows_on[frame]], boxes[rows_on[frame + 1]]
        apart = np.linalg.norm(before.centre[:, None] - after.centre, axis=2)
        apart[before.class_id[:, None] != after.class_id] = np.inf
        rows, nearest = np.arange(len(before)), apart.argmin(axis=1)
        step = apart[rows, nearest] / np.maximum(before.xywh[:, 2:].max(axis=1), _LEAST_SIZE)
        found = step[(apart.argmin(axis=0)[nearest] == rows) & np.isfinite(step)].tolist()
        steps += found
        seconds += [float(times.at(frame + 1) - times.at(frame))] * len(found)
    return np.array(steps), np.array(seconds), tried
