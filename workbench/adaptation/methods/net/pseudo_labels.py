"""Pseudo-labels for what the user has not labelled: the network's own boxes, as tracking bears them out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from workbench.adaptation.methods.net.footage import Footage
from workbench.core.boxes import NONE, Boxes, group_rows
from workbench.core.labels import Labels
from workbench.core.pairs import nearest, touches_own_class
from workbench.core.spread import nearest_on_track
from workbench.core.suppress import suppress
from workbench.tracking.judgement import TrackRule, judge_tracks
from workbench.tracking.tracker import track
from workbench.tracking.tracklets import Tracklets, fill_gaps
from workbench.training.net.examples import correlations, foreground_share, tightened
from workbench.video.base import Video

# The network's own scores, which estimate a box's overlap with an object.
CONFIDENT = 0.55
_TRACKED = 0.25
_REAL = TrackRule(min_seconds=0, moving_score=0.55, still_score=0.7)
_MOVES, _SCENERY = 0.5, 0.7  # shares of a track's boxes
_REJECTED_SECONDS = 1.0  # either side of a rejection, for which a track that moves is background too
_ALONE = 0.75  # a moving box that needs no track
_DOUBTFUL_STILL, _DOUBTFUL_MOVING = 0.35, 0.15
_TAUGHT = 0.8  # given to a teacher's box

_SAME, _SAME_BOX, _POOR_BOX = 0.5, 0.7, 0.5  # IoU
_SAME_OBJECT, _DISTINCT = 0.3, 0.4  # IoU
_NESTED = 0.85  # share of a box inside a better one
_LEAST_PAIRS = 3
_SAME_PATTERN = 0.93  # correlation with the background from which only the light has changed
_FOREGROUND = 0.15  # share of a box that differs from the background, for it to count as moving


@dataclass(frozen=True)
class PseudoLabels:
    """What the pictures are taken to hold, in the network's pixels."""

    objects: Boxes = field(default_factory=Boxes.of)
    doubtful: Boxes = field(default_factory=Boxes.of)  # count neither way
    rejects: Boxes = field(default_factory=Boxes.of)  # the user's false alarms, on other frames


def matched(boxes: Boxes, others: Boxes, min_iou: float = _SAME) -> np.ndarray:
    """Which boxes are on the same object as one of the others."""
    return touches_own_class(boxes, others, min_iou)


def pseudo_labels(
    found: Boxes, taught: Boxes, labels: Labels, footage: Footage, video: Video
) -> PseudoLabels:
    """From the network's candidates and a teacher's confident boxes. The user's labels overrule both."""
    known = labels.objects.with_columns(score=1.0, track=NONE)
    taught = taught[~matched(taught, Boxes.join([known, labels.rejects]))].with_columns(score=_TAUGHT)
    # A teacher's box that never moves may be its own false alarm, so the network must second it.
    is_seconded = is_moving(taught, footage) | matched(taught, found.above(_DOUBTFUL_STILL)) & ~is_scenery(
        taught, footage
    )
    taught, unseconded = taught[is_seconded], taught[~is_seconded]
    given = Boxes.join([taught, known])
    boxes = Boxes.join([found[~matched(found, given)], given]).with_columns(track=NONE)
    rows = np.arange(len(boxes))
    is_given, is_known = rows >= len(boxes) - len(given), rows >= len(boxes) - len(known)
    moving, is_rejected = is_moving(boxes, footage), matched(boxes, labels.rejects) & ~is_known

    ids, followed = np.full(len(boxes), NONE), boxes.reach(_TRACKED)
    ids[followed] = track(boxes[followed], video).track
    boxes = boxes.with_columns(track=ids)
    tracklets = Tracklets.of(boxes)
    judged = judge_tracks(boxes, video, _REAL, tracklets.share(moving) >= _MOVES, tracklets)
    confirmed = tracklets.share(is_known) > 0
    refused = judged.of_boxes((tracklets.share(is_rejected) > 0) & ~confirmed)
    rejected_frames = np.append(boxes.frame[is_rejected], 0)[nearest_on_track(boxes, boxes[is_rejected])]
    is_rejected |= refused & (
        ~moving | (np.abs(boxes.frame - rejected_frames) <= _REJECTED_SECONDS * video.fps)
    )
    # Teaching itself a signpost would make the network ever surer of it.
    is_real = judged.real & (tracklets.share(is_scenery(boxes, footage)) < _SCENERY)
    is_object = judged.of_boxes(is_real | confirmed) | is_given | (moving & boxes.reach(_ALONE))
    is_object &= is_known | ~(refused | is_rejected | matched(boxes, labels.misplaced, _SAME_BOX))

    is_object[is_object] = _is_distinct(boxes[is_object]) | is_known[is_object]
    objects = boxes[is_object]
    is_doubtful = boxes.score >= np.where(moving, _DOUBTFUL_MOVING, _DOUBTFUL_STILL)
    gaps = fill_gaps(objects, video).on(footage.pictures)
    doubtful = Boxes.join([boxes[is_doubtful & ~is_object & ~is_rejected], gaps, unseconded])
    # A second box on a labelled object is a mistake to unlearn, and no doubt.
    return PseudoLabels(objects, doubtful[~matched(doubtful, objects, _POOR_BOX)], boxes[is_rejected])


def _is_distinct(boxes: Boxes) -> np.ndarray:
    """False for second boxes on one object, which training on them would multiply."""
    distinct = np.zeros(len(boxes), bool)
    for _, rows in group_rows(boxes.frame):
        distinct[rows[suppress(boxes.xywh[rows], boxes.score[rows], _DISTINCT, _NESTED)]] = True
    return distinct


def in_users_style(found: Boxes, sample: Boxes, drawn: Boxes) -> Boxes:
    """A detector's boxes, widened or narrowed as the user's differ from its `sample` on the same objects."""
    overlaps, partners = nearest(drawn, sample, _SAME_OBJECT)
    xywh = found.xywh.copy()
    for class_id in np.unique(drawn.class_id):
        paired = (overlaps > 0) & (drawn.class_id == class_id)
        if paired.sum() >= _LEAST_PAIRS:
            growth = np.median(drawn.xywh[paired, 2:] / sample.xywh[partners[paired], 2:], axis=0)
            rows = found.class_id == class_id
            xywh[rows, 2:] *= growth
            xywh[rows, :2] = found.centre[rows] - xywh[rows, 2:] / 2
    return found.with_columns(xywh=xywh)


def is_moving(boxes: Boxes, footage: Footage) -> np.ndarray:
    """Whether each box differs from the background. Where there is none, all are taken to."""
    return (_against_background(foreground_share, boxes, footage, 1.0) >= _FOREGROUND) & ~is_scenery(
        boxes, footage
    )


def is_scenery(boxes: Boxes, footage: Footage) -> np.ndarray:
    """Whether each box has the background's very pattern. Someone who stands still sways, and so has not."""
    return _against_background(correlations, boxes, footage, 0.0) >= _SAME_PATTERN


def _against_background(
    measure: Callable[..., np.ndarray], boxes: Boxes, footage: Footage, default: float
) -> np.ndarray:
    values = np.full(len(boxes), default)
    for frame, rows in group_rows(boxes.frame):
        if (background := footage.backgrounds.get(frame)) is not None:
            values[rows] = measure(footage.pictures[frame], background, boxes.xywh[rows])
    return values


def with_tight_boxes(found: Boxes, classes: np.ndarray, footage: Footage) -> Boxes:
    """The network's boxes of those classes, trimmed to what moves. Its own errors then cannot add up."""
    xywh = found.xywh.copy()
    for row in np.flatnonzero(classes[found.class_id] & found.reach(_TRACKED) & is_moving(found, footage)):
        frame = int(found.frame[row])
        if (background := footage.backgrounds[frame]) is not None:
            xywh[row] = tightened(footage.pictures[frame], background, xywh[row])
    return found.with_columns(xywh=xywh)
