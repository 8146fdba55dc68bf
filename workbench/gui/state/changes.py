"""What adaptation changed and which errors are left, at the operating point, counted in tracklets."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.events.findings import Baseline, Finding, Findings, findings
from workbench.gui.jobs import DebouncedJob
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.layers import Layer
from workbench.jobs.track_index import TrackIndex
from workbench.tracking.tracker import track


@dataclass(frozen=True)
class ChangeReport:
    """The findings, with their tracklets indexed for the gallery of changes."""

    findings: Findings = field(default_factory=Findings)
    events: dict[Finding, TrackIndex] = field(default_factory=dict)
    share: float = 1.0  # of the footage that this rests on

    def count(self, kind: Finding, class_id: int) -> int:
        """As `Findings.count`, but from the index, so that the GUI thread scans no boxes."""
        return int((self.events[kind].table.class_id == class_id).sum()) if kind in self.events else 0


class Changes(QObject):
    """Keeps `report` up to date with the labels, the detector in use and its thresholds."""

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
        detections, marks, classes = self._detections, self._labelling.marks, self._labelling.project.classes
        before, after, tracks = detections.before, detections.after, detections.tracks
        if not before:
            return
        in_use, tracked_runs = after or before, detections.tracked_runs
        old, new = detections.thresholds_of(before), detections.thresholds_of(in_use)

        def work(progress: Progress) -> ChangeReport:
            searched, base_searched = after.store.done if after else tracked_runs, before.store.done
            tracked = self._tracked(after, tuple(searched)) if after else tracks.boxes
            progress.check()
            baseline = Baseline(before.store.above(old), old, base_searched) if after else None
            labels = marks.all_labels.in_classes(classes)
            found = findings(tracked, new, searched, labels, in_use.store.video, baseline, progress)
            events = {kind: TrackIndex.of(boxes) for kind, boxes in found.events.items()}
            return ChangeReport(found, events, in_use.store.share_done)

        self.job.submit(work, self._keep)

    def _keep(self, report: ChangeReport) -> None:
        self.report = report
        self.changed.emit()


def _tracked(layer: Layer, done: tuple[range, ...]) -> Boxes:
    """`done` is there for the cache, which must notice that the layer has grown."""
    return track(layer.store.boxes, layer.store.video)
