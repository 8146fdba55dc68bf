"""An open project: all of its models, wired together."""

from __future__ import annotations

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from workbench.gui.jobs import BackgroundJob, DebouncedJob
from workbench.gui.state.changes import Changes
from workbench.gui.state.detections import Detections
from workbench.gui.state.guide import GuidedReview
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.learning import Learning
from workbench.gui.state.overview import Overview
from workbench.gui.state.player import Player
from workbench.gui.state.review import Review
from workbench.gui.state.thumbnails import Thumbnails
from workbench.project.edits import Edit
from workbench.project.marks import Kind
from workbench.project.store import Project
from workbench.video.base import Video

_PICTURE_FIRST_MS = 700


class Workspace(QObject):
    notified = Signal(str)  # a passing remark
    failed = Signal(str)  # a sentence that stays until it is dismissed
    closed = Signal()  # every thread has ended

    def __init__(self, project: Project, video: Video, parent: QObject) -> None:
        super().__init__(parent)
        self.project, self.video = project, video
        self.player = Player(video, max(video.estimated_count, 1), self)
        self.labelling = Labelling(project, self)
        self.detections = Detections(self.labelling, video, self.player, self)
        self.overview = Overview(self.labelling, self.detections, self.player, self)
        self.review = Review(self.labelling, self.detections, self.player, self)
        self.guide = GuidedReview(
            self.labelling, self.detections, self.overview, self.review, self.player, video
        )
        self.learning = Learning(self.labelling, self.detections, self)
        self.changes = Changes(self.labelling, self.detections, self)
        self.thumbnails = Thumbnails(video, self)
        self.files = BackgroundJob(self)  # imports and exports
        self.indexing = BackgroundJob(self)
        self._damage_reported = 0
        self._store_timer = QTimer(self, singleShot=True, interval=1500)
        self._store_timer.timeout.connect(self.store_view_state)
        self._starting = DebouncedJob(self._begin_work, _PICTURE_FIRST_MS, self)
        self._ending = QTimer(self, interval=10)
        self._ending.timeout.connect(self.finish_closing)
        self.detections.threshold_changed.connect(self._store_timer.start)
        self.player.moved.connect(self._store_timer.start)
        for heavy in (self.learning.job, self.files):
            heavy.changed.connect(self._share_cores)
        self.labelling.failed.connect(self.failed)
        self.labelling.edited.connect(self.notified)
        self.review.hinted.connect(self.notified)
        for job in self.findChildren(BackgroundJob):
            job.failed.connect(self.failed)
            job.changed.connect(self._report_damage)

    @property
    def object_name(self) -> str:
        base = self.detections.before
        return base.detector.card.classes[0] if base else "person"

    def start(self) -> None:
        """Shows the picture first, and then sets the rest to work."""
        self.player.shown.connect(self._starting.now, Qt.ConnectionType.SingleShotConnection)
        self._starting.soon()
        self.player.seek(self.project.settings.playhead)

    def _begin_work(self) -> None:
        if self.detections.before or self.detections.loading.busy:
            return
        self.detections.load()
        self.indexing.submit(self.video.index, self._counted, "Counting frames")

    def _share_cores(self) -> None:
        self.detections.set_paused(self.learning.job.busy or self.files.busy)

    def _counted(self, _: None) -> None:
        self.player.set_frame_count(self.video.frame_count)

    def close(self) -> None:
        """Stops all work, without waiting for it. The project stays open for its owner, until `closed`."""
        self.player.set_playing(False)
        self.store_view_state()
        for job in self.findChildren(BackgroundJob):
            job.close()
        for timer in self.findChildren(QTimer):
            timer.stop()
        self._ending.start()

    def finish_closing(self, wait: bool = False) -> None:
        jobs = self.findChildren(BackgroundJob)
        if self._ending.isActive() and all(job.wait() if wait else not job.isRunning() for job in jobs):
            self._ending.stop()
            self.labelling.finish()
            self.video.close()
            self.player.pictures.viewing.close()
            self.closed.emit()
            self.deleteLater()

    def undo(self, again: bool = False) -> None:
        """Undoes or redoes, and goes to where that can be seen."""
        (self.labelling.redo if again else self.labelling.undo)(self._go_to)

    def _go_to(self, edit: Edit) -> None:
        self.review.select()
        seen_here = any(
            (marks.boxes.frame == self.player.frame).any() for marks in (edit.added, edit.removed)
        )
        if edit.frame and not seen_here:
            self.player.show(edit.frame)

    def shift_threshold(self, steps: int) -> None:
        """By a fortieth of the range of the scores, whatever scale they are on."""
        if not (layer := self.detections.in_use):
            return
        curve, own = self.learning.curves.in_use, layer.detector.card.threshold
        scores = curve.thresholds if curve else self.detections.tracks.table.best_score
        low, high = float(scores.min(initial=min(own, 0))), float(scores.max(initial=max(own, 1)))
        self.detections.set_threshold(
            min(max(self.detections.threshold + steps * (high - low) / 40, low), high)
        )

    def frame_note(self) -> str:
        """What to know about the frame on show."""
        review, detections = self.review, self.detections
        notes = {
            "Searching…": review.layer is None,
            "Before adaptation": detections.after is not None and review.layer is detections.before,
            "Check frame": self.labelling.is_marked(review.frame, Kind.CHECK),
            "Labelled in full": self.labelling.is_marked(review.frame, Kind.COMPLETE),
            "Pruned": self.labelling.is_marked(review.frame, Kind.PRUNED),
        }
        return " · ".join(note for note, holds in notes.items() if holds)

    def store_view_state(self) -> None:
        """Stores the playhead and the threshold, which change too often to be stored at each step."""
        settings, frame, threshold = (
            self.project.settings,
            self.player.frame,
            self.detections.chosen_threshold,
        )
        if (frame, threshold) != (settings.playhead, settings.threshold):
            self.labelling.store(playhead=frame, threshold=threshold)

    def _report_damage(self) -> None:
        if len(damage := self.video.damage) > self._damage_reported:
            self._damage_reported = len(damage)
            self.failed.emit(" ".join(damage[:3]))
