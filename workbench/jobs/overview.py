"""A summary of the whole footage: the tracklets worth reviewing, their verdicts, and where things happen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.adaptation.questions import questions
from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import closest, touches
from workbench.core.suppress import leaders
from workbench.evaluation.matching import in_regions
from workbench.jobs.track_index import TrackIndex
from workbench.project.marks import SAME_OBJECT, VERDICTS, Kind, Marks, Origin
from workbench.video.base import Video

MOST_LANES = 10
_LEAST_VALUE = 1.0  # errors that a verdict on a weak tracklet must be expected to expose
_LINGER = 0.5  # seconds either side of a box that do not count as idle


@dataclass(frozen=True, eq=False)
class TrackletSummary:
    """One row for each tracklet worth a look, the most useful question first."""

    tracks: TrackIndex
    boxes: Boxes  # the box that stands for it
    first: np.ndarray  # frame
    last: np.ndarray
    verdict: np.ndarray  # a Kind, or NONE
    is_miss: np.ndarray
    is_shown: np.ndarray  # it reaches the threshold
    group: np.ndarray  # shared by things that recur at one spot
    disagreement: np.ndarray  # the share of its boxes that adaptation turned on or off
    lane: np.ndarray  # a row of a timeline, in which tracklets seldom overlap; or NONE
    activity: np.ndarray  # boxes over the threshold, by frame number
    idle: np.ndarray  # by frame number: searched, and nothing is near
    labelled: np.ndarray  # the frames on which the user gave a verdict or drew

    def unboxed_on(self, frame: int, shown: Boxes) -> Boxes:
        """The weak boxes on a frame of tracklets that probably are objects, where `shown` has nothing."""
        unjudged = (self.is_shown | self.is_miss) & (self.verdict == NONE)
        wanted = self.boxes.track[unjudged | (self.verdict == Kind.OBJECT)]
        here = self.tracks.boxes.between(frame, frame)
        ranked = Boxes.join([shown, here[np.isin(here.track, wanted)].best_first()])
        apart = leaders(ranked.xywh, max_iou=0.3, max_covered=0.6) == np.arange(len(ranked))
        return ranked[len(shown) :][apart[len(shown) :]]

    def next_appearance(self, frame: int, step: int) -> int | None:
        """The next frame, forward or with a negative `step` back, on which a tracklet comes into view."""
        starts = self.first[self.is_shown & (self.verdict != Kind.REJECT)]
        beyond = starts[(starts - frame) * step > 0]
        return int(beyond[np.abs(beyond - frame).argmin()]) if len(beyond) else None


def frame_mask(runs: Sequence[range], frame_count: int) -> np.ndarray:
    """By frame number: whether it lies in one of the runs."""
    mask = np.zeros(max([frame_count + 1, *(run.stop for run in runs)]), bool)
    for run in runs:
        mask[run.start : run.stop] = True
    return mask


def summarise_tracklets(
    tracks: TrackIndex,
    marks: Marks,
    thresholds: Sequence[float],
    video: Video,
    searched: Sequence[range],
    adapted: tuple[Boxes, Sequence[range]] | None = None,
) -> TrackletSummary:
    """`tracks` holds every candidate on the `searched` frames, and `thresholds` has one for each class.

    `adapted` is another detector's boxes over its thresholds, and the frames that it has searched.
    """
    table, limits = tracks.table, np.asarray(thresholds, np.float32)
    passes = table.best_score >= limits[table.class_id]
    boxes, is_miss, group = _listed_tracklets(tracks, marks, limits, passes, video.fps)
    rows, verdict = tracks.rows(boxes.track), marks.verdicts(boxes)
    first, last, is_shown = table.first[rows], table.last[rows], passes[rows]
    is_searched, is_over = frame_mask(searched, video.estimated_count), tracks.boxes.reach(limits)
    counted = is_over & ~np.isin(tracks.boxes.track, boxes.track[verdict == Kind.REJECT])
    activity = np.bincount(tracks.boxes.frame[counted], minlength=len(is_searched))[: len(is_searched)]
    reach = round(_LINGER * video.fps)
    near = np.convolve(activity, np.ones(2 * reach + 1))[reach : reach + len(activity)]
    turned = np.zeros(len(tracks.boxes), bool)
    if adapted:
        seen = frame_mask(adapted[1], len(is_searched))[tracks.boxes.frame]
        turned = seen & (touches(tracks.boxes, adapted[0], SAME_OBJECT) != is_over)
    return TrackletSummary(
        tracks=tracks,
        boxes=boxes,
        first=first,
        last=last,
        verdict=verdict,
        is_miss=is_miss,
        is_shown=is_shown,
        group=group,
        disagreement=table.share(turned)[rows],
        lane=_lanes(first, last, is_shown | (verdict != NONE)),
        activity=activity,
        idle=is_searched & (near == 0),
        labelled=np.unique(marks[~marks.is_spread].of_kind(*VERDICTS).boxes.frame),
    )


def _listed_tracklets(
    tracks: TrackIndex, marks: Marks, thresholds: np.ndarray, passes: np.ndarray, fps: float
) -> tuple[Boxes, np.ndarray, np.ndarray]:
    """The summary's boxes, whether each is a likely miss, and its group."""
    table = tracks.table
    asked = questions(tracks.boxes, marks.labels, thresholds, fps, marks.spread, table)
    useful = passes[tracks.rows(asked.boxes.track)] | np.isin(
        asked.group, asked.group[asked.value >= _LEAST_VALUE]
    )
    # A tracklet with a verdict is shown by the box that got it.
    clicked = closest(
        marks[marks.origin == int(Origin.CLICKED)].of_kind(*VERDICTS).boxes, tracks.boxes, SAME_OBJECT
    )
    clicked, representatives, listed = clicked[clicked >= 0], table.best_row.copy(), passes.copy()
    representatives[table.index[clicked]], listed[table.index[clicked]] = clicked, True
    rest = tracks.boxes[representatives[listed & ~np.isin(table.id, asked.boxes.track)]].best_first()
    boxes = Boxes.join([asked.boxes[useful], rest])
    is_miss = np.append(asked.is_miss[useful], np.zeros(len(rest), bool))
    kept = ~in_regions(boxes, marks.labels)
    return boxes[kept], is_miss[kept], np.append(asked.group[useful], rest.track)[kept]


def _lanes(first: np.ndarray, last: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The top lane that is free for each tracklet. In a crowd, the one that comes free soonest."""
    lanes, ends = np.full(len(first), NONE), [-9] * MOST_LANES
    rows = np.flatnonzero(chosen)[np.argsort(first[chosen], kind="stable")]
    for row, start, end in zip(rows.tolist(), first[rows].tolist(), last[rows].tolist(), strict=True):
        lane = next((lane for lane, taken in enumerate(ends) if taken + 2 < start), ends.index(min(ends)))
        lanes[row], ends[lane] = lane, max(end, ends[lane])
    return lanes
