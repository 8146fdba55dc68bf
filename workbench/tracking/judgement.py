"""Whether a tracklet is a real object: it lasts and scores well, and better still if it stays put."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.tracking.timing import Timing, detection_stride, frame_times
from workbench.tracking.tracklets import Tracklets, mended

_ENOUGH_SECONDS = 1.4  # at a low rate, fewer than `min_boxes` may be all that a passer-by leaves


@dataclass(frozen=True)
class TrackRule:
    """What a tracklet must show to count as real. A score is one for all classes, or one for each."""

    min_seconds: float = 0.5  # of frames that have a box
    min_boxes: int = 3
    # Whether less will do where the footage offers no more: at a low rate, or between two close cuts.
    lenient: bool = False
    threshold: ArrayLike = -np.inf
    min_confident_share: float = 0.0  # of its boxes that reach `threshold`
    min_travel: float = 0.0  # in its own heights, to count as moving
    moving_score: ArrayLike = -np.inf  # the least mean score of one that moves
    still_score: ArrayLike = -np.inf  # and of one that does not, which may be a lamp post


@dataclass(frozen=True, eq=False)
class Judgement:
    """What a rule makes of some tracklets. Each array has a value for each row of `tracklets`."""

    tracklets: Tracklets
    seconds: np.ndarray  # of frames that have a box
    lasting: np.ndarray  # long enough, and confident often enough
    moving: np.ndarray
    real: np.ndarray

    def of_boxes(self, chosen: np.ndarray) -> np.ndarray:
        """A mask over the tracklets as a mask over their boxes."""
        return np.append(chosen, False)[self.tracklets.index]

    def log_odds(self, strength: np.ndarray) -> np.ndarray:
        """The same signs as a degree of belief, for ranking. `strength` is each one's score, from 0 to 1."""
        lasts, travels = np.minimum(self.seconds, 2), np.minimum(self.tracklets.travel, 1)
        return 4 * (strength - 0.5) + 0.5 * np.log(lasts) + 2 * travels - 0.5


def judge_tracks(
    tracked: Boxes,
    timing: Timing,
    rule: TrackRule = TrackRule(),
    moving: np.ndarray | None = None,
    tracklets: Tracklets | None = None,
) -> Judgement:
    """Applies the rule to each tracklet.

    `moving` says which of them move, for a caller with a better sign of it than their travel.
    `tracklets` is the table of `tracked`, if that is at hand.
    """
    table, times = tracklets or Tracklets.of(tracked), frame_times(timing, tracked)
    stride = detection_stride(tracked.frame, math.ceil(times.fps))
    step = stride * times.step_at(tracked.frame[table.best_row])
    needed = np.maximum(rule.min_seconds / step - 1e-6, rule.min_boxes)
    if rule.lenient:
        starts = np.array([1, *times.cuts, np.iinfo(np.int32).max])
        room = np.diff(starts)[times.segment_of(table.first)] / stride
        needed = np.minimum(needed, np.minimum(np.floor(_ENOUGH_SECONDS / step), np.ceil(room / 2)))
    lasting = table.count >= needed
    if rule.min_confident_share:
        lasting &= table.share(tracked.reach(rule.threshold)) >= rule.min_confident_share
    moving = table.travel >= rule.min_travel if moving is None else moving
    least = np.where(moving, table.per_class(rule.moving_score), table.per_class(rule.still_score))
    return Judgement(table, table.count * step, lasting, moving, lasting & (table.mean_score >= least))


def trimmed(tracked: Boxes, kept: np.ndarray, thresholds: ArrayLike) -> np.ndarray:
    """The mask `kept`, less the boxes before a tracklet first reaches its threshold and after it last does.

    There it drifts off its object.
    """
    confident = Tracklets.of(tracked[kept & tracked.reach(thresholds)])
    kept = kept & (tracked.track != NONE) & np.isin(tracked.track, confident.id)
    row, frame = np.searchsorted(confident.id, tracked.track[kept]), tracked.frame[kept]
    kept[kept] = (frame >= confident.first[row]) & (frame <= confident.last[row])
    return kept


def confident_tracks(tracked: Boxes, thresholds: ArrayLike, timing: Timing) -> Boxes:
    """The tracklets that last and mostly reach their class's threshold: trimmed, mended, in frame order."""
    times = frame_times(timing, tracked)
    judgement = judge_tracks(
        tracked, times, TrackRule(lenient=True, threshold=thresholds, min_confident_share=0.5)
    )
    return mended(tracked[trimmed(tracked, judgement.of_boxes(judgement.real), thresholds)], times)
