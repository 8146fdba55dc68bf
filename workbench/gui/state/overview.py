"""The summary of the tracklets that the gallery, the timeline and the questions share."""

from __future__ import annotations

from PySide6.QtCore import QObject, Signal

from workbench.core.progress import Progress
from workbench.gui.jobs import DebouncedJob
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.player import Player
from workbench.jobs.overview import TrackletSummary, summarise_tracklets


class Overview(QObject):
    """Keeps `summary` up to date with the labels, the tracklets and the thresholds."""

    changed = Signal()

    def __init__(self, labelling: Labelling, detections: Detections, player: Player, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._detections, self._player = labelling, detections, player
        self.summary: TrackletSummary | None = None
        self.job = DebouncedJob(self._begin, 40, self)
        for signal in (labelling.changed, detections.tracked, detections.threshold_changed):
            signal.connect(self.job.soon)
        detections.filling.changed.connect(self._after_filled)

    def _after_filled(self) -> None:
        if self._detections.after and self._detections.after.finished:
            self.job.soon()

    def _begin(self) -> None:
        detections, marks = self._detections, self._labelling.marks
        if not (before := detections.before):
            return
        tracks, thresholds, searched = detections.tracks, detections.track_thresholds, detections.tracked_runs
        after, after_thresholds = detections.after, detections.thresholds_of(detections.after)

        def work(progress: Progress) -> TrackletSummary:
            done = after.store.done if after else []
            adapted = (after.store.above(after_thresholds), done) if after else None
            return summarise_tracklets(tracks, marks, thresholds, before.store.video, searched, adapted)

        self.job.submit(work, self._keep)

    def _keep(self, summary: TrackletSummary) -> None:
        self.summary = summary
        self._player.idle = summary.idle
        self.changed.emit()
