"""A stand-in for truth where there are no labels: what the detectors' boxes, tracked together, bear out."""

from collections.abc import Sequence

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.core.suppress import leaders
from workbench.tracking.tracker import track
from workbench.tracking.tracklets import Tracklets, fill_gaps, smooth

MIN_SECONDS = 0.5
SAME_BOX = 0.6  # IoU
MOVES = 0.15  # in its own heights


def consensus(
    voices: Sequence[Boxes],
    confident: int,
    frames: Sequence[int],
    said: Labels,
    fps: float,
    cuts: Sequence[int] = (),
) -> Labels:
    """Every detector has an equal voice: its `confident` best boxes speak for, whatever their scores.

    Against either detector's own tracks, the other would always look worse.
    """
    tracked = track(_fused([_by_rank(boxes, confident) for boxes in voices]), fps, cuts)
    tracklets = Tracklets.of(tracked)
    lasting = tracklets.count >= max(3, MIN_SECONDS * fps)
    real = lasting & (tracklets.mean_score >= np.where(tracklets.travel >= MOVES, 0.35, 0.6))
    unsure = ~real & (tracklets.mean_score >= np.where(lasting, 0.25, 0.5))
    # One click may be a slip, so a tracklet that the user doubts counts neither way.
    doubted = tracklets.share(touches(tracked, Boxes.join([said.rejects, said.ignored]), SAME_BOX)) > 0
    real, unsure = real & ~doubted, unsure | (real & doubted)
    objects = tracked[real[tracklets.index]]
    objects = smooth(Boxes.join([objects, fill_gaps(objects)]), max(1, round(0.2 * fps)))
    return Labels(
        objects.on(frames),
        ignored=tracked[unsure[tracklets.index]],
        regions=said.regions,
        complete=frozenset(frames),
    )


def _by_rank(boxes: Boxes, confident: int) -> Boxes:
    best = boxes.best_first()[: 3 * confident]
    return best.with_columns(score=1 / (1 + (np.arange(len(best)) / confident) ** 4))


def _fused(voices: Sequence[Boxes]) -> Boxes:
    """One box where the voices agree, scored by their mean, in which a silent voice counts as 0."""
    parts = []
    numbered = Boxes.join(boxes.with_columns(track=voice) for voice, boxes in enumerate(voices))
    for frame, boxes in numbered.best_first().by_frame():
        _, group = np.unique(leaders(boxes.xywh, 0.5), return_inverse=True)
        votes = np.zeros((group.max() + 1, len(voices)))
        np.maximum.at(votes, (group, boxes.track), boxes.score)
        weights = (group == np.arange(len(votes))[:, None]) * boxes.score
        parts.append(Boxes.of(weights @ boxes.xywh / weights.sum(axis=1)[:, None], frame, votes.mean(axis=1)))
    return Boxes.join(parts)
