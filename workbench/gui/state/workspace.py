"""An open project: all of its models, wired together."""

from __future__ import annotations

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from workbench.core.progress import Progress
from workbench.gui.jobs import BackgroundJob, DebouncedJob
from workbench.gui.state.changes import Changes
from workbench.gui.state.classes import ClassSelection
from workbench.gui.state.detections import Detections
from workbench.gui.state.guide import GuidedReview
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.learning import Curves, Learning
from workbench.gui.state.overview import Overview
from workbench.gui.state.player import Player
from workbench.gui.state.review import Review
from workbench.gui.state.thumbnails import Thumbnails
from workbench.project.edits import Edit
from workbench.project.marks import Kind
from workbench.project.store import Project
from workbench.video.base import Video
from workbench.video.times import FrameTimes

_PICTURE_FIRST_MS = 700


class Workspace(QObject):
    """Owns every model of an open project, and the threads that they run on."""

    notified = Signal(str)  # a passing remark
    failed = Signal(str)  # a sentence that stays until it is dismissed
    invalidated = Signal()  # the project's timeline or classes are no longer those that the models have
    closed = Signal()  # every thread has ended

    def __init__(self, project: Project, video: Video, parent: QObject) -> None:
        super().__init__(parent)
        self.project, self.video = project, video
        self.player = Player(video, max(video.estimated_count, 1), self)
        self.classes = ClassSelection(project.classes, self)
        self.labelling = Labelling(project, self)
        self.detections = Detections(self.labelling, video, self.player, self)
        self.overview = Overview(self.labelling, self.detections, self.player, self)
        self.review = Review(self.labelling, self.detections, self.player, self.classes, self)
        self.guide = GuidedReview(
            self.labelling, self.detections, self.overview, self.review, self.player, video
        )
        self.learning = Learning(self.labelling, self.detections, self)
        self.changes = Changes(self.labelling, self.detections, self)
        self.thumbnails = Thumbnails(video, self)
        self.files = BackgroundJob(self)  # imports and exports
        self.trying = BackgroundJob(self)  # what a dialog reads before it accepts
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
        self.detections.classes_changed.connect(self.invalidated)
        self.labelling.failed.connect(self.failed)
        self.labelling.edited.connect(self.notified)
        self.review.hinted.connect(self.notified)
        for job in self.findChildren(BackgroundJob):
            job.failed.connect(self.failed)
            job.changed.connect(self._report_damage)

    def start(self) -> None:
        """Shows the picture first, and then sets the rest to work."""
        self.player.shown.connect(self._starting.now, Qt.ConnectionType.SingleShotConnection)
        self._starting.soon()
        self.player.seek(self.project.settings.playhead)

    def _begin_work(self) -> None:
        if self.detections.before or self.detections.loading.busy:
            return
        self.detections.load()
        self.indexing.submit(self._index, lambda found: self.player.set_index(*found), "Counting frames")

    def _share_cores(self) -> None:
        self.detections.set_paused(self.learning.job.busy or self.files.busy)

    def _index(self, progress: Progress) -> tuple[int, FrameTimes]:
        self.video.index(progress)
        return self.video.frame_count, self.video.times()

    def close(self) -> None:
        """Stops all work, without waiting for it. The project stays open for its owner, until `closed`."""
        self.player.set_playing(False)
        self.store_view_state()
        for job in self.findChildren(BackgroundJob):
            job.close()
        self.learning.release()
        for timer in self.findChildren(QTimer):
            timer.stop()
        self._ending.start()

    def finish_closing(self, wait: bool = False) -> None:
        """Emits `closed` if every thread has ended, or with `wait` once they have."""
        jobs = self.findChildren(BackgroundJob)
        ended = (job.wait() if wait else not job.isRunning() for job in jobs)
        if self._ending.isActive() and all(ended) and self.learning.is_released(wait):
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
        if edit.recordings:  # it was waiting behind other steps, so nobody could tell beforehand
            self.invalidated.emit()
            return
        self.review.select()
        seen_here = any(
            (marks.boxes.frame == self.player.frame).any() for marks in (edit.added, edit.removed)
        )
        if edit.frame and not seen_here:
            self.player.show(edit.frame)

    @property
    def curves(self) -> Curves:
        """The curves of the current class."""
        return self.learning.curves.of_class(self.classes.name)

    @property
    def threshold(self) -> float:
        """The operating point of the current class."""
        return self.detections.thresholds_of(self.detections.newest)[self.classes.current]

    def set_threshold(self, threshold: float | None) -> None:
        """Sets the operating point of the current class. None goes back to the detector's own."""
        if (layer := self.detections.newest) and self.detections.is_adjustable(layer):
            self.detections.set_threshold(self.classes.current, threshold)
        else:
            self.notified.emit("The threshold can be set once this detector is ready.")

    def shift_threshold(self, steps: int) -> None:
        """Moves it by fortieths of the range of the scores, whatever scale they are on."""
        if not (layer := self.detections.newest):
            return
        curve, own = self.curves.in_use, layer.detector.card.threshold
        scores = curve.thresholds if curve else self.detections.tracks.table.best_score
        low, high = float(scores.min(initial=min(own, 0))), float(scores.max(initial=max(own, 1)))
        self.set_threshold(min(max(self.threshold + steps * (high - low) / 40, low), high))

    def frame_note(self) -> str:
        """What to know about the frame on show."""
        review, detections, names = self.review, self.detections, self.classes.names
        is_adapted = detections.newest is not detections.before
        notes = {
            "Searching…": review.layer is None,
            "Before adaptation": is_adapted and review.layer is detections.before,
            "Still learning": detections.preview is not None and review.layer is not detections.before,
            "Check frame": bool(self.labelling.classes_marked(review.frame, Kind.CHECK)),
        }
        for kind, note in ((Kind.COMPLETE, "Labelled in full"), (Kind.PRUNED, "Pruned")):
            marked = [names[each] for each in sorted(self.labelling.classes_marked(review.frame, kind))]
            notes[note if len(marked) == len(names) else f"{note} for {', '.join(marked)}"] = bool(marked)
        return " · ".join(note for note, holds in notes.items() if holds)

    def store_view_state(self) -> None:
        """Stores the playhead and the thresholds, which change too often to be stored at each step."""
        settings, frame, thresholds = (
            self.project.settings,
            self.player.frame,
            self.detections.chosen_thresholds,
        )
        if (frame, thresholds) != (settings.playhead, settings.thresholds):
            self.labelling.store(playhead=frame, thresholds=thresholds)

    def _report_damage(self) -> None:
        if len(damage := self.video.warnings) > self._damage_reported:
            reported, self._damage_reported = self._damage_reported, len(damage)
            self.failed.emit(" ".join(damage[reported:][:3]))
