"""A stand-in for truth where there are no labels: what the detectors' boxes, tracked together, bear out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.core.suppress import leaders
from workbench.tracking.judgement import TrackRule, judge_tracks
from workbench.tracking.timing import Timing
from workbench.tracking.tracker import track
from workbench.tracking.tracklets import mended

SAME_BOX = 0.6  # IoU
_REAL = TrackRule(min_travel=0.15, moving_score=0.35, still_score=0.6)  # of scores by rank


@dataclass(frozen=True)
class Predictions:
    """A detector's candidates, with its operating point for each class."""

    candidates: Boxes
    thresholds: tuple[float, ...]  # infinite for a class that it does not find

    def of_class(self, class_id: int) -> Predictions:
        """Those of one class, which becomes class 0."""
        boxes = self.candidates.of_class(class_id).with_columns(class_id=0)
        return Predictions(boxes, (self.thresholds[class_id],))


def consensus(
    detectors: Sequence[Predictions],
    frames: Sequence[int],
    labels: Labels,
    timing: Timing,
) -> Labels:
    """Pseudo-labels of one class, from the detectors' boxes merged and then tracked.

    Against either detector's own tracks the other would always look worse, so each has an equal weight.
    Boxes count by rank, since scores do not compare, and a low threshold buys no extra votes.
    """
    found = [one.candidates.on(frames) for one in detectors]
    passing = [max(len(boxes.above(one.thresholds)), 1) for boxes, one in zip(found, detectors, strict=True)]
    usual = round(float(np.mean(passing)))
    ranked = [_by_rank(boxes, min(count, usual)) for boxes, count in zip(found, passing, strict=True)]
    tracked = track(_fused(ranked), timing)
    judgement = judge_tracks(tracked, timing, _REAL)
    tracklets, real = judgement.tracklets, judgement.real
    unsure = ~real & (tracklets.mean_score >= np.where(judgement.lasting, 0.25, 0.5))
    # The user may not want some things that move. But one click may be a slip, and excusing its tracklet
    # would hide the very harm that it did.
    against, support = (
        tracklets.count * tracklets.share(touches(tracked, boxes, SAME_BOX))
        for boxes in (Boxes.join([labels.rejects, labels.ignored]), labels.objects)
    )
    doubted = against - support > 1.5
    real, unsure = real & ~doubted, unsure | (real & doubted)
    objects = mended(tracked[judgement.of_boxes(real)], timing, seconds=0.2)
    return Labels(
        objects.on(frames),
        ignored=tracked[unsure[tracklets.index]],
        regions=labels.regions,
        complete=frozenset(frames),
    )


def _by_rank(boxes: Boxes, confident: int) -> Boxes:
    best = boxes.best_first()[: 3 * confident]
    return best.with_columns(score=1 / (1 + (np.arange(len(best)) / confident) ** 4))


def _fused(ranked: Sequence[Boxes]) -> Boxes:
    """One box where the detectors agree, scored by their mean, in which one with no box there counts as 0."""
    parts = []
    numbered = Boxes.join(boxes.with_columns(track=source) for source, boxes in enumerate(ranked))
    for frame, boxes in numbered.best_first().by_frame():
        _, group = np.unique(leaders(boxes.xywh, 0.5), return_inverse=True)
        votes = np.zeros((group.max() + 1, len(ranked)))
        np.maximum.at(votes, (group, boxes.track), boxes.score)
        weights = (group == np.arange(len(votes))[:, None]) * boxes.score
        parts.append(Boxes.of(weights @ boxes.xywh / weights.sum(axis=1)[:, None], frame, votes.mean(axis=1)))
    return Boxes.join(parts)
