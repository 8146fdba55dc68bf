"""Which tracklets to ask about first: those where a verdict would correct the most."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from workbench.adaptation.split import MARGIN_SECONDS
from workbench.core.boxes import NONE, Boxes, group_rows
from workbench.core.labels import Labels
from workbench.core.pairs import closest
from workbench.core.suppress import leaders
from workbench.detectors.cascade.merge import sigmoid
from workbench.detectors.scene.ground_plane import GroundPlane
from workbench.evaluation.matching import MIN_OVERLAP, in_regions
from workbench.tracking.judgement import Judgement, judge_tracks
from workbench.tracking.tracklets import Tracklets

STILL = 0.25  # a tracklet that travels less, in its own heights, stays at one spot
SAME_SPOT = 0.6  # IoU
_ANSWERED_NEARBY = 0.1  # what a question is still worth once another at its spot comes before it
_RANKED = 20_000  # scores that are enough to rank the rest by
_NO_LABELS = Labels()


@dataclass(frozen=True, eq=False)
class Questions:
    """One row for each tracklet with no verdict, the most useful first."""

    boxes: Boxes  # the box to show; its `track` is the tracklet
    is_miss: np.ndarray  # probably an object, and mostly below the threshold
    group: np.ndarray  # shared by tracklets that recur at one spot
    value: np.ndarray

    def __len__(self) -> int:
        return len(self.value)


def questions(
    tracked: Boxes,
    labels: Labels,
    threshold: ArrayLike,
    fps: float,
    spread: Labels = _NO_LABELS,
    table: Tracklets | None = None,
) -> Questions:
    """`tracked` holds every candidate, since the misses are among the weak ones. `table` is its tracklets.

    `threshold` is one for all classes, or one for each. A verdict is worth the errors that it would expose:
    a tracklet's strong boxes if it is false, its weak ones if it is real, each weighed by how likely that is.
    """
    if (tracked.track == NONE).any():
        tracked, table = tracked[tracked.track != NONE], None
    if not len(tracked):
        return Questions(tracked, np.zeros(0, bool), np.zeros(0, int), np.zeros(0))
    judgement = judge_tracks(tracked, fps, tracklets=table)
    tracklets = judgement.tracklets

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(tracklets.index, values, len(tracklets))

    class_ids, limits = np.unique(tracklets.class_id).tolist(), np.asarray(threshold, np.float32)
    strength = np.empty(len(tracked), np.float32)
    for class_id in class_ids:
        own = tracked.class_id == class_id
        strength[own] = _strength(tracked.score[own], limits[class_id] if limits.ndim else limits)
    strong = total(strength)
    usual = np.column_stack([total(column) for column in tracked.xywh.T]) / tracklets.count[:, None]
    real = _chance_of_being_real(judgement, strong / tracklets.count, usual)
    errors = (1 - real) * strong + real * total(np.sqrt(strength) * (1 - strength))

    judged = _judged(tracked, tracklets, labels, spread)
    group = _groups(usual, tracklets.travel < STILL, np.where(judged, np.inf, errors), tracklets.class_id)
    # The first of a group speaks for all of it.
    leads = group == np.arange(len(group))
    value = np.where(leads, np.bincount(group, errors, len(group)), _ANSWERED_NEARBY * errors)

    shown = tracked[_rows_to_show(tracked, tracklets, labels, fps)]
    rows = np.flatnonzero(~judged & ~in_regions(shown, labels) & ~np.isin(shown.frame, list(labels.complete)))
    rows = rows[np.argsort(-value[rows], kind="stable")]
    is_miss = (real >= 0.5) & (tracklets.share(tracked.reach(threshold)) < 0.5)
    return Questions(shown[rows], is_miss[rows], tracklets.id[group[rows]], value[rows])


def _strength(scores: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """From 0 to 1, and a half at the threshold. It goes by rank, so any scale of score will do."""
    sample = np.sort(scores[:: 1 + len(scores) // _RANKED])
    better = len(sample) - np.arange(len(sample) + 1, dtype=np.float32)
    passing = max(float(np.count_nonzero(sample >= threshold)), 0.05 * len(sample))
    return (1 / (1 + (better / passing) ** 6))[np.searchsorted(sample, scores, "right")]


def _chance_of_being_real(judgement: Judgement, strength: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Objects score high, last, go somewhere, and are as tall as others that stand where they do."""
    odds, seconds = judgement.log_odds(strength), judgement.seconds
    sized = np.column_stack([usual[:, :2], np.maximum(usual[:, 2:], 1)])
    for _, rows in group_rows(judgement.tracklets.class_id):
        if len(trusted := rows[odds[rows] > 1]) >= 4:
            plane = GroundPlane.fit(sized[trusted], np.minimum(seconds[trusted], 2), len(trusted))
            odds[rows] -= plane.cost(sized[rows])
    return sigmoid(odds)


def _judged(tracked: Boxes, tracklets: Tracklets, labels: Labels, spread: Labels) -> np.ndarray:
    """Labels on check frames are kept from the learner, so they answer no question."""
    marked = Boxes.join(
        boxes for some in (labels, spread) for boxes in (some.objects, some.rejects, some.misplaced)
    )
    rows = closest(marked[~np.isin(marked.frame, list(labels.checks))], tracked, MIN_OVERLAP)
    return np.isin(np.arange(len(tracklets)), tracklets.index[rows[rows >= 0]])


def _groups(usual: np.ndarray, still: np.ndarray, rank: np.ndarray, class_id: np.ndarray) -> np.ndarray:
    """For each tracklet, the row of the highest-ranked one of its class at its spot."""
    group, rows = np.arange(len(usual)), np.flatnonzero(still)
    rows = rows[np.argsort(-rank[rows], kind="stable")]
    for _, own in group_rows(class_id[rows]):
        group[rows[own]] = rows[own][leaders(usual[rows[own]], SAME_SPOT)]
    return group


def _rows_to_show(tracked: Boxes, tracklets: Tracklets, labels: Labels, fps: float) -> np.ndarray:
    """Each tracklet's best box, if possible away from check frames, near which a click teaches nothing."""
    if not labels.complete:
        return tracklets.best_row
    margin = max(1, round(MARGIN_SECONDS * fps))
    near_checks = np.fromiter(labels.checks, int)[:, None] + np.arange(-margin, margin + 1)
    unfit = np.isin(tracked.frame, near_checks).astype(int) + np.isin(tracked.frame, list(labels.complete))
    merit = tracked.score - unfit * (float(np.ptp(tracked.score)) + 1)
    best = np.full(len(tracklets), -np.inf)
    np.maximum.at(best, tracklets.index, merit)
    rows = np.empty(len(tracklets), int)
    peaks = np.flatnonzero(merit == best[tracklets.index])
    rows[tracklets.index[peaks]] = peaks
    return rows
