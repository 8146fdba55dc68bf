"""Labels for the sampled frames: the user's where there are any, and elsewhere what tracklets bear out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from workbench.adaptation.methods.scene.sampled_frames import SampledFrames
from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import nearest
from workbench.core.spread import nearest_on_track
from workbench.detectors.cascade.regression import moved, moves_between
from workbench.detectors.scene.ground_plane import GroundPlane
from workbench.evaluation.matching import in_regions
from workbench.tracking.judgement import TrackRule, judge_tracks
from workbench.tracking.tracklets import Tracklets, fill_gaps, smooth
from workbench.video.base import Video

SAME_BOX = 0.6  # IoU at which a label is a label on that detection
CONFIDENT_LOGIT, DOUBTFUL_LOGIT = 1.0, -2.0
# On a real object: it lasts, lies on foreground, and on average scores over the operating point.
_REAL = TrackRule(min_seconds=0.4, moving_score=0.0, still_score=np.inf)
# Too plainly an object for one rejection to undo.
_EVIDENT = TrackRule(min_seconds=0, min_boxes=1, min_travel=0.15, moving_score=0.0, still_score=np.inf)
_SMOOTHING_SECONDS = 0.3


class PseudoLabels(NamedTuple):
    """What the sampled frames are taken to show, and the ground plane that fits it."""

    objects: Boxes  # scored 1, or 0 where a box only fills a tracklet's gap
    unsure: Boxes  # neither objects nor background
    false_alarms: Boxes  # the user's, along their tracklets
    ground: GroundPlane


class VerdictMasks(NamedTuple):
    """Masks over tracked boxes, for those on a tracklet that the user has judged."""

    confirmed: np.ndarray
    rejected: np.ndarray


def spread_verdicts(tracked: Boxes, labels: Labels, video: Video, aspect: float) -> VerdictMasks:
    """Each box follows the nearest verdict on its tracklet, so that one tracklet can be half and half.

    One rejection does not outweigh a whole tracklet that is confident and travels: it is more
    often a slip, or aimed at a badly placed box.
    """
    shaped, evident = tracked.with_aspect(aspect), judge_tracks(tracked, video, _EVIDENT)
    yes, no = (
        nearest(shaped, marks.with_aspect(aspect))[0] >= SAME_BOX
        for marks in (labels.objects, labels.rejects)
    )
    rejected_once = evident.tracklets.share(no) * evident.tracklets.count < 1.5
    no &= ~evident.of_boxes(evident.real & rejected_once) & ~yes
    rows = nearest_on_track(tracked, Boxes.join([tracked[yes], tracked[no]]))
    return VerdictMasks((rows != NONE) & (rows < yes.sum()), rows >= yes.sum())


def pseudo_label(
    tracked: Boxes, sampled: SampledFrames, labels: Labels, video: Video, aspect: float
) -> PseudoLabels:
    """Labels for the sampled frames, from the user's and from tracklets that are scored in logits."""
    frames, judged = list(sampled.frames), spread_verdicts(tracked, labels, video, aspect)
    is_sampled, min_share = np.isin(tracked.frame, frames), sampled.background.parameters.min_box_share
    tracklets = Tracklets.of(tracked)
    index, shares = tracklets.index[is_sampled], sampled.shares(tracked[is_sampled])
    counts = np.maximum(np.bincount(index, minlength=len(tracklets)), 1)
    on_foreground = np.bincount(index, shares, len(tracklets)) / counts >= 2 * min_share
    first = judge_tracks(tracked, video, _REAL, on_foreground, tracklets)
    moving = first.of_boxes(first.lasting & first.moving)

    confident = moving & (tracked.score > CONFIDENT_LOGIT) & ~judged.rejected
    trusted = tracked[confident | (judged.confirmed & (tracked.score > 0))]
    ground = _ground(trusted[~_is_cut(trusted, sampled)])
    on_ground = tracked.with_columns(score=tracked.score - ground.cost(tracked.xywh))
    second = judge_tracks(on_ground, video, _REAL, on_foreground)
    mean = second.tracklets.mean_score[tracklets.index]
    real = second.of_boxes(second.real) | (moving & judged.confirmed & (mean > DOUBTFUL_LOGIT))
    real &= ~judged.rejected
    objects = tracked[real].with_columns(score=1)
    gaps = fill_gaps(objects, video).with_columns(score=0)
    objects = smooth(Boxes.join([objects, gaps]), _SMOOTHING_SECONDS, video).on(frames)
    objects = _as_the_user_draws(objects, labels, aspect)
    unsure = tracked[is_sampled & ~real & ~judged.rejected & ((mean > DOUBTFUL_LOGIT) | (tracked.score > 0))]

    def where_unlabelled(boxes: Boxes) -> Boxes:
        free = nearest(boxes.with_aspect(aspect), labels.objects.with_aspect(aspect))[0] < 0.5
        return boxes[free & ~np.isin(boxes.frame, list(labels.complete))]

    objects = Boxes.join([where_unlabelled(objects), labels.objects.on(frames).with_columns(score=1)])
    objects = objects[~in_regions(objects, labels) & (objects.xywh[:, 2:] >= 2).all(axis=1)]
    # An object that is part of the background would teach that background is an object.
    unfit = (sampled.shares(objects) < min_share) | _is_cut(objects, sampled)
    objects, aside = objects[~unfit], objects[unfit]
    unsure = Boxes.join([where_unlabelled(unsure), labels.ignored.on(frames), aside])
    false_alarms = tracked[is_sampled & judged.rejected]
    return PseudoLabels(objects, unsure, false_alarms, _ground(objects[objects.score > 0]))


def _is_cut(boxes: Boxes, sampled: SampledFrames) -> np.ndarray:
    """A box that ends at the top or bottom edge does not say how tall its object is."""
    top, height = boxes.xywh[:, 1], boxes.height
    slack = 1.5 + 0.015 * height
    return (np.abs(top) < slack) | (np.abs(top + height - sampled.background.size[1]) < slack)


def _ground(boxes: Boxes) -> GroundPlane:
    """Each tracklet has about the same weight, however long it lingers."""
    tracks, index, counts = np.unique(boxes.track, return_inverse=True, return_counts=True)
    return GroundPlane.fit(boxes.xywh, counts[index] ** -0.5, len(tracks))


def _as_the_user_draws(objects: Boxes, labels: Labels, aspect: float) -> Boxes:
    """Moves every box by the typical difference from the user's boxes on the same objects."""
    drawn = labels.objects.on(labels.complete)
    overlap, row = nearest(drawn.with_aspect(aspect), objects.with_aspect(aspect))
    paired = overlap > 0.4
    if not paired.any():
        return objects
    move = np.median(moves_between(objects.xywh[row[paired]], drawn.xywh[paired]), axis=0)
    return objects.with_columns(xywh=moved(objects.xywh, move[None] * paired.sum() / (paired.sum() + 4)))
