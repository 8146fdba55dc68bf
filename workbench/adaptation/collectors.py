"""The collectors that the thesis compares. Each labels boxes by itself, with no help from the user."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.foreground import foreground_shares
from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import nearest
from workbench.core.progress import Progress
from workbench.detectors.recorded import RecordedDetector
from workbench.tracking.judgement import TrackRule, confident_tracks, judge_tracks, trimmed
from workbench.tracking.tracker import track
from workbench.tracking.tracklets import fill_gaps, smooth
from workbench.video.base import Video

CollectorName = Literal["aggressive", "conservative", "confident", "background", "truth"]
Collector = Annotated[CollectorName, Field(description="How samples are labelled without the user")]
# A box that overlaps an object more than this is partly on it, so it cannot teach "nothing here".
CLEAR = 0.3
# Chapter 4 drops a track with a smaller share of confident boxes.
_CONFIDENT_SHARE = 0.1
# In its own heights. Boxes on a thing that stands still wander up to half as far.
_MIN_TRAVEL = 0.8
_WEAK_SHARE = 0.1  # of the boxes on moving objects
_SMOOTHING_SECONDS = 0.2


class Examples(NamedTuple):
    """Boxes with the base's scores. An object that the base did not find has the score MISSED."""

    objects: Boxes
    false_alarms: Boxes


MISSED = -np.inf


@dataclass
class CollectorCache:
    """The collectors' results on one set of spans."""

    tracked: Boxes | None = None
    examples: dict[CollectorName, Examples] = field(default_factory=dict)


def collect(evidence: Evidence, name: CollectorName, progress: Progress) -> Examples:
    """A collector's examples. A teacher takes the place of every collector that would otherwise guess."""
    examples = evidence.span_cache.of(CollectorCache).examples
    if name not in examples:
        taught = evidence.has_teacher and name != "truth"
        objects, false_alarms = (_taught if taught else COLLECTORS[name])(evidence, progress)
        examples[name] = Examples(objects, clear_of(false_alarms, objects))
    return examples[name]


def clear_of(boxes: Boxes, others: Boxes, max_iou: float = CLEAR) -> Boxes:
    """The boxes that overlap none of the others that much."""
    return boxes[nearest(boxes, others)[0] < max_iou]


def tracked_detections(evidence: Evidence, progress: Progress) -> Boxes:
    """The base's candidates, linked into tracklets."""
    cache = evidence.span_cache.of(CollectorCache)
    if cache.tracked is None:
        cache.tracked = _track(evidence, evidence.detections, progress)
    return cache.tracked


def _track(evidence: Evidence, boxes: Boxes, progress: Progress, max_gap: float = 1.5) -> Boxes:
    # No tracklet may span a hole between spans: its gap would be filled on frames that are held out.
    cuts = [span.start for span in evidence.spans]
    return track(boxes, evidence.video, cuts, max_gap=max_gap, progress=progress)


def _sort(tracked: Boxes, video: Video, rule: TrackRule) -> tuple[Boxes, Boxes, float]:
    """The objects, the false alarms, and the score under which a box is weak. The rest stay unknown.

    A lamp post makes a longer tracklet than anyone, so one that stays put must also be sure. Both levels
    come from the objects that move, since scores do not carry between detectors or scenes.
    """
    threshold, rule = float(np.max(rule.threshold)), replace(rule, min_travel=_MIN_TRAVEL)
    first = judge_tracks(tracked, video, rule)
    tracklets, lasting = first.tracklets, trimmed(tracked, first.of_boxes(first.lasting), threshold)
    moves = lasting & first.of_boxes(first.moving)
    shown = tracked.score[moves if moves.any() else tracked.score >= threshold]
    lowest, usual = np.quantile(shown, (_WEAK_SHARE, 0.5)) if len(shown) else (threshold, threshold)
    sure = (threshold + max(usual, threshold)) / 2
    weak = float(min(lowest, sure))
    mean = tracklets.mean_score[tracklets.index]
    judgement = judge_tracks(tracked, video, replace(rule, still_score=sure), tracklets=tracklets)
    believed = lasting & judgement.of_boxes(judgement.real)
    return tracked[believed], tracked[~believed & (np.maximum(tracked.score, mean) < weak)], weak


def _on_tracks(evidence: Evidence, progress: Progress) -> tuple[Boxes, Boxes, float]:
    tracked, threshold = tracked_detections(evidence, progress), evidence.base_thresholds[0]
    return _sort(
        tracked, evidence.video, TrackRule(threshold=threshold, min_confident_share=_CONFIDENT_SHARE)
    )


def _aggressive(evidence: Evidence, progress: Progress) -> Examples:
    """Chapters 4 and 7: all that is on a track is the object, however weak, and so are its gaps."""
    objects, false_alarms, _ = _on_tracks(evidence, progress)
    gaps = fill_gaps(smooth(objects, _SMOOTHING_SECONDS, evidence.video), evidence.video).with_columns(
        score=MISSED
    )
    return Examples(Boxes.join([objects, gaps]), false_alarms)


def _confident(evidence: Evidence, progress: Progress) -> Examples:
    """Chapter 4's baseline: the same tracks, but only their confident boxes."""
    objects, false_alarms, weak = _on_tracks(evidence, progress)
    return Examples(objects.above(weak), false_alarms)


def _conservative(evidence: Evidence, progress: Progress) -> Examples:
    """Chapters 5 and 6: only boxes over the threshold are linked, and only between neighbouring frames."""
    threshold, detections = evidence.base_thresholds[0], evidence.detections
    tracked = _track(evidence, detections.above(threshold), progress, max_gap=0)
    objects, false_alarms, weak = _sort(
        tracked, evidence.video, TrackRule(min_seconds=0, threshold=threshold)
    )
    unlinked = detections[detections.score < min(weak, threshold)]
    return Examples(objects.above(weak), Boxes.join([false_alarms, clear_of(unlinked, objects)]))


def _background(evidence: Evidence, progress: Progress) -> Examples:
    """Chapter 4's other baseline: a detection is judged by how much of it differs from the background."""
    boxes, shares = foreground_shares(evidence, progress)
    return Examples(boxes[shares > 0.4].above(evidence.base_thresholds[0]), boxes[shares < 0.15])


def _truth(evidence: Evidence, progress: Progress) -> Examples:
    """Guesses nothing, so only the labels teach."""
    return Examples(Boxes.of(), Boxes.of())


def _taught(evidence: Evidence, progress: Progress) -> Examples:
    assert evidence.teacher is not None
    threshold = RecordedDetector.of(evidence.teacher).card.threshold
    objects = confident_tracks(_track(evidence, evidence.teacher, progress), threshold, evidence.video)
    false_alarms = clear_of(evidence.detections, evidence.teacher.above(threshold))
    return Examples(with_base_scores(objects.with_columns(track=NONE), evidence.detections), false_alarms)


def with_base_scores(objects: Boxes, detections: Boxes) -> Boxes:
    """Each object with the score of the detection that fits it best, or MISSED."""
    overlap, row = nearest(objects, detections)
    return objects.with_columns(score=np.append(detections.score, MISSED)[np.where(overlap >= 0.5, row, -1)])


COLLECTORS: dict[CollectorName, Callable[[Evidence, Progress], Examples]] = {
    "aggressive": _aggressive,
    "conservative": _conservative,
    "confident": _confident,
    "background": _background,
    "truth": _truth,
}
