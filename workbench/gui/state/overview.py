"""The whole footage at a glance: which tracklets matter, their verdicts, and where things happen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.adaptation.questions import questions
from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import closest, touches
from workbench.core.progress import Progress
from workbench.evaluation.matching import in_regions
from workbench.gui.jobs import DebouncedJob
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.player import Player
from workbench.gui.state.tracks import NO_TRACKS, TrackIndex
from workbench.project.marks import NO_MARKS, SAME_OBJECT, VERDICTS, Kind, Marks, Origin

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
    lane: np.ndarray  # on the timeline, or NONE
    activity: np.ndarray  # boxes over the threshold, by frame number
    idle: np.ndarray  # by frame number: searched, and nothing is near
    labelled: np.ndarray  # the frames on which the user gave a verdict or drew


@dataclass(frozen=True)
class _Inputs:
    tracks: TrackIndex = NO_TRACKS
    marks: Marks = NO_MARKS
    threshold: float = 0.5
    fps: float = 25.0
    frame_count: int = 1
    done: tuple[range, ...] = ()


class Overview(QObject):
    changed = Signal()

    def __init__(self, labelling: Labelling, detections: Detections, player: Player, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._detections, self._player = labelling, detections, player
        self.summary: TrackletSummary | None = None
        self.job = DebouncedJob(self._begin, 40, self)
        for signal in (labelling.changed, detections.tracked, detections.threshold_changed):
            signal.connect(self.job.soon)
        detections.filling.changed.connect(self._after_filled)

    def detection_from(self, frame: int, step: int) -> int | None:
        """The next frame that way on which a tracklet comes into view."""
        if not (summary := self.summary):
            return None
        starts = summary.first[summary.is_shown & (summary.verdict != Kind.REJECT)]
        beyond = starts[(starts - frame) * step > 0]
        return int(beyond[np.abs(beyond - frame).argmin()]) if len(beyond) else None

    def _after_filled(self) -> None:
        if self._detections.after and self._detections.after.finished:
            self.job.soon()

    def _begin(self) -> None:
        detections, player = self._detections, self._player
        if not (before := detections.before):
            return
        threshold, done = detections.threshold_of(before), tuple(detections.tracked_runs)
        inputs = _Inputs(
            detections.tracks, self._labelling.marks, threshold, player.fps, player.frame_count, done
        )
        after, after_threshold = detections.after, detections.threshold

        def work(progress: Progress) -> TrackletSummary:
            turned = np.zeros(len(inputs.tracks.boxes), bool)
            if after:
                boxes = inputs.tracks.boxes
                kept = touches(boxes, after.store.above(after_threshold), SAME_OBJECT)
                seen = frame_mask(after.store.done, inputs.frame_count)[boxes.frame]
                turned = seen & (kept != (boxes.score >= threshold))
            return _summarise(inputs, turned)

        self.job.submit(work, self._keep)

    def _keep(self, summary: TrackletSummary) -> None:
        self.summary = summary
        self._player.idle = summary.idle
        self.changed.emit()


def frame_mask(runs: list[range] | tuple[range, ...], frame_count: int) -> np.ndarray:
    """By frame number: whether it lies in one of the runs."""
    mask = np.zeros(max([frame_count + 1, *(run.stop for run in runs)]), bool)
    for run in runs:
        mask[run.start : run.stop] = True
    return mask


def _summarise(inputs: _Inputs, turned: np.ndarray) -> TrackletSummary:
    tracks, table, marks = inputs.tracks, inputs.tracks.table, inputs.marks
    boxes, is_miss, group = _listed_tracklets(inputs)
    rows = tracks.rows(boxes.track)
    first, last, is_shown = table.first[rows], table.last[rows], table.best_score[rows] >= inputs.threshold
    verdict = marks.verdicts(boxes)
    searched = frame_mask(inputs.done, inputs.frame_count)
    shown = tracks.boxes.above(inputs.threshold)
    rejected = np.isin(shown.track, boxes.track[verdict == Kind.REJECT])
    activity = np.bincount(shown.frame[~rejected], minlength=len(searched))[: len(searched)]
    reach = round(_LINGER * inputs.fps)
    near = np.convolve(activity, np.ones(2 * reach + 1))[reach : reach + len(activity)]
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
        idle=searched & (near == 0),
        labelled=np.unique(marks[~marks.is_spread].of_kind(*VERDICTS).boxes.frame),
    )


def _listed_tracklets(inputs: _Inputs) -> tuple[Boxes, np.ndarray, np.ndarray]:
    """The survey's boxes, whether each is a likely miss, and its group."""
    tracks, table, marks = inputs.tracks, inputs.tracks.table, inputs.marks
    asked = questions(tracks.boxes, marks.labels, inputs.threshold, inputs.fps, marks.spread, table)
    passes = table.best_score >= inputs.threshold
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
