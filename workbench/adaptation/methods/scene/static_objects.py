"""Objects that stood so still that the background holds them."""

from __future__ import annotations

import numpy as np

from workbench.adaptation.methods.scene.sampled_frames import SampledFrames
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.core.suppress import suppress
from workbench.detectors.cascade.merge import SAME_OBJECT
from workbench.detectors.scene.exemplars import DESCRIPTOR_SIZE, describe_boxes
from workbench.detectors.scene.ground_plane import GroundPlane
from workbench.detectors.scene.scorer import FrameDetections

_MARKED_LOGIT = 0.7  # shown, but under what is clearly an object, in case the mark was a slip
_MAX_FOREGROUND = 0.15  # share of a box that may differ from the background
_STILLNESS_COST = 1.5  # logits: what never moves is more often a false alarm
_MIN_LOGIT, _MAX_LOGIT = -3.0, 3.0


def find_static_objects(
    tracked: Boxes, sampled: SampledFrames, labels: Labels, ground: GroundPlane, aspect: float
) -> FrameDetections:
    """What the base keeps finding, or the user has marked, where the picture is just background."""
    frames = list(sampled.frames)
    marked = labels.objects.on(frames).with_columns(score=_MARKED_LOGIT, track=-1)
    boxes = Boxes.join([marked, tracked.on(frames)])
    boxes = boxes[sampled.shares(boxes) < _MAX_FOREGROUND].best_first()
    shaped = boxes.with_aspect(aspect)
    xywh, logits, descriptors = [], [], []
    for row in suppress(shaped.xywh, shaped.score, SAME_OBJECT):
        same = boxes[iou(shaped.xywh[[row]], shaped.xywh)[0] > SAME_OBJECT]
        box, is_marked = np.median(same.xywh, axis=0)[None], (same.track == -1).any()
        unchanged = [n for n in frames if sampled.frames[n].foreground.share(box)[0] < _MAX_FOREGROUND]
        if not unchanged or (len(same) < len(unchanged) / 2 and not is_marked):
            continue
        if not is_marked and labels.complete.intersection(unchanged):
            continue  # it was there on a frame labelled in full, and is not among the objects
        logit = min(float(np.median(same.score) - ground.cost(box)[0]) - _STILLNESS_COST, _MAX_LOGIT)
        logit = max(logit, _MARKED_LOGIT) if is_marked else logit
        if logit > _MIN_LOGIT:
            xywh.append(box[0])
            logits.append(logit)
            descriptors.append(
                np.median([describe_boxes(sampled.frames[n].pyramid, box)[0] for n in unchanged], axis=0)
            )
    return FrameDetections(
        np.array(xywh, np.float32).reshape(-1, 4),
        np.array(logits),
        np.array(descriptors, np.uint8).reshape(-1, DESCRIPTOR_SIZE),
    )
