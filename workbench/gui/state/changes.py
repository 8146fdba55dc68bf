"""What adaptation changed and which errors are left, at the operating point, counted in tracklets."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache

from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.evaluation.comparison import changes
from workbench.evaluation.events import false_alarms_per_hour
from workbench.evaluation.matching import match, match_verdicts
from workbench.gui.jobs import DebouncedJob
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling, known
from workbench.gui.state.layers import Layer
from workbench.gui.state.overview import frame_mask
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.state.tracks import TrackIndex
from workbench.project.marks import Marks
from workbench.tracking.tracker import track


class ChangeKind(Enum):
    LOST = "Objects lost", BoxStyle.LOST, "Found before, and missed now."
    GAINED = "Objects gained", BoxStyle.GAINED, "Missed before, and found now."
    REMOVED = "False alarms removed", BoxStyle.REMOVED, "Known false alarms that no longer fire."
    GONE = "Gone, no verdict", BoxStyle.REMOVED, "No longer found. Mark any real one as correct."
    NEW = "New, no verdict", BoxStyle.DETECTION, "Found only since adapting."
    FALSE_ALARMS = "False alarms left", BoxStyle.FALSE_ALARM, "Known false alarms that still fire."
    MISSED = "Still missed", BoxStyle.CANDIDATE, "Labelled objects that have no box."

    def __init__(self, title: str, style: BoxStyle, meaning: str) -> None:
        self.title, self.style, self.meaning = title, style, meaning


@dataclass(frozen=True)
class ChangeReport:
    events: dict[ChangeKind, TrackIndex] = field(default_factory=dict)
    per_hour: float | None = None  # false alarms; it takes frames that are labelled in full
    share: float = 1.0  # of the footage that this rests on

    def count(self, kind: ChangeKind) -> int:
        return len(self.events[kind].table) if kind in self.events else 0


class Changes(QObject):
    changed = Signal()

    def __init__(self, labelling: Labelling, detections: Detections, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._detections = labelling, detections
        self.report = ChangeReport()
        self._tracked = lru_cache(1)(_tracked)
        self.job = DebouncedJob(self._begin, 60, self)
        self._growth = DebouncedJob(self.job.soon, 2000, self)
        for signal in (labelling.changed, detections.threshold_changed, detections.tracked):
            signal.connect(self.job.soon)
        detections.changed.connect(self._grown)

    def _grown(self) -> None:
        if after := self._detections.after:
            (self.job if after.finished else self._growth).soon()

    def _begin(self) -> None:
        detections, marks = self._detections, self._labelling.marks
        before, after, tracks, threshold = (
            detections.before,
            detections.after,
            detections.tracks,
            detections.threshold,
        )
        if not before:
            return

        def work(progress: Progress) -> ChangeReport:
            tracked = self._tracked(after, tuple(after.store.done)) if after else tracks.boxes
            progress.check()
            return _report(before, after, tracked, marks, threshold, progress)

        self.job.submit(work, self._keep)

    def _keep(self, report: ChangeReport) -> None:
        self.report = report
        self.changed.emit()


def _tracked(layer: Layer, done: tuple[range, ...]) -> Boxes:
    video = layer.store.video
    return track(layer.store.boxes, video.fps, video.cuts)


def _report(
    before: Layer, after: Layer | None, tracked: Boxes, marks: Marks, threshold: float, progress: Progress
) -> ChangeReport:
    in_use, video = after or before, before.store.video
    labels = in_use.searched(known(marks))
    shown = tracked.above(threshold)
    matching = match_verdicts(shown, labels)
    found = {
        ChangeKind.FALSE_ALARMS: matching.false_alarms(threshold),
        ChangeKind.MISSED: matching.misses(threshold),
    }
    if after:
        both = frame_mask(before.store.done, video.frame_count) & frame_mask(
            after.store.done, video.frame_count
        )
        old, new = (
            boxes[both[boxes.frame]] for boxes in (before.store.above(before.detector.card.threshold), shown)
        )
        differ = changes(old, new, before.detector.card.threshold, threshold, before.searched(labels))
        found |= {
            ChangeKind.LOST: differ.lost,
            ChangeKind.GAINED: differ.gained,
            ChangeKind.REMOVED: differ.removed,
            ChangeKind.GONE: differ.unjudged_gone,
            ChangeKind.NEW: differ.unjudged_new,
        }
    events = {
        kind: TrackIndex.of(track(boxes, video.fps, video.cuts, progress=progress))
        for kind, boxes in found.items()
    }
    # An adapted detector has learnt from every complete frame but the check frames.
    unseen = labels.checks or (frozenset() if after else labels.complete)
    per_hour = (
        false_alarms_per_hour(match(shown, labels.on(unseen)), threshold, video.fps) if unseen else None
    )
    return ChangeReport(events, per_hour, in_use.store.share_done)
