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
from workbench.tracking.tracklets import Tracklets, fill_gaps, smooth

SAME_BOX = 0.6  # IoU at which a label is a label on that detection
_SURE, _DOUBTFUL = 0.0, -2.0  # logits, as a tracklet's mean
_TRAVELS = 0.15  # of its own height


class Annotation(NamedTuple):
    objects: Boxes  # scored by how far they can be trusted, from 0 to 1
    unsure: Boxes
    false_alarms: Boxes  # the user's, along their tracklets
    ground: GroundPlane


class Judged(NamedTuple):
    """Masks over tracked boxes, for those on a tracklet that the user has spoken about."""

    confirmed: np.ndarray
    rejected: np.ndarray


def spread_verdicts(tracked: Boxes, labels: Labels, aspect: float) -> Judged:
    """Each box follows the nearest verdict on its tracklet, so that one tracklet can be half and half.

    One rejection does not outweigh a whole tracklet that is confident and travels: it is more
    often a slip, or aimed at a badly placed box.
    """
    shaped, tracklets = tracked.with_aspect(aspect), Tracklets.of(tracked)
    yes, no = (
        nearest(shaped, marks.with_aspect(aspect))[0] >= SAME_BOX
        for marks in (labels.objects, labels.rejects)
    )
    evident = (
        (tracklets.mean_score > _SURE)
        & (tracklets.travel > _TRAVELS)
        & (tracklets.share(no) * tracklets.count < 1.5)
    )
    no &= ~evident[tracklets.index] & ~yes
    rows = nearest_on_track(tracked, Boxes.join([tracked[yes], tracked[no]]))
    return Judged((rows != NONE) & (rows < yes.sum()), rows >= yes.sum())


def annotate(tracked: Boxes, survey: SampledFrames, labels: Labels, fps: float, aspect: float) -> Annotation:
    """`tracked` is scored in logits."""
    frames, judged = list(survey.frames), spread_verdicts(tracked, labels, aspect)
    tracklets, sampled = Tracklets.of(tracked), np.isin(tracked.frame, frames)
    shares, least_change = survey.shares(tracked[sampled]), survey.background.parameters.min_box_share
    seen = np.bincount(tracklets.index[sampled], minlength=len(tracklets))
    change = np.bincount(tracklets.index[sampled], shares, len(tracklets)) / np.maximum(seen, 1)
    moving = ((change >= 2 * least_change) & (tracklets.count >= max(3, 0.4 * fps)))[tracklets.index]

    sure = tracked[
        (moving & (tracked.score > 1) & ~judged.rejected) | (judged.confirmed & (tracked.score > 0))
    ]
    ground = _ground(sure[~_is_cut(sure, survey)])
    mean = Tracklets.of(tracked.with_columns(score=tracked.score - ground.cost(tracked.xywh))).mean_score[
        tracklets.index
    ]
    real = moving & ((mean > _SURE) | (judged.confirmed & (mean > _DOUBTFUL))) & ~judged.rejected
    objects = tracked[real].with_columns(score=np.clip(0.5 + (mean[real] + tracked.score[real]) / 8, 0.2, 1))
    gaps = fill_gaps(objects)
    objects = smooth(Boxes.join([objects, gaps.with_columns(score=0.2)]), max(1, round(0.3 * fps))).on(frames)
    objects = _as_the_user_draws(objects, labels, aspect)
    unsure = tracked[sampled & ~real & ~judged.rejected & ((mean > _DOUBTFUL) | (tracked.score > 0))]

    def where_unlabelled(boxes: Boxes) -> Boxes:
        free = nearest(boxes.with_aspect(aspect), labels.objects.with_aspect(aspect))[0] < 0.5
        return boxes[free & ~np.isin(boxes.frame, list(labels.complete))]

    objects = Boxes.join([where_unlabelled(objects), labels.objects.on(frames).with_columns(score=1)])
    objects = objects[~in_regions(objects, labels) & (objects.xywh[:, 2:] >= 2).all(axis=1)]
    # An object that is part of the background is a fixture: it would teach that nothing is something.
    unfit = (survey.shares(objects) < least_change) | _is_cut(objects, survey)
    objects, aside = objects[~unfit], objects[unfit]
    unsure = Boxes.join([where_unlabelled(unsure), labels.ignored.on(frames), aside])
    false_alarms = tracked[sampled & judged.rejected]
    return Annotation(objects, unsure, false_alarms, _ground(objects[objects.score > 0.3]))


def _is_cut(boxes: Boxes, survey: SampledFrames) -> np.ndarray:
    """A box that ends at the top or bottom edge does not say how tall its object is."""
    top, height = boxes.xywh[:, 1], boxes.height
    slack = 1.5 + 0.015 * height
    return (np.abs(top) < slack) | (np.abs(top + height - survey.background.size[1]) < slack)


def _ground(boxes: Boxes) -> GroundPlane:
    """Each tracklet has about the same say, however long it lingers."""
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
