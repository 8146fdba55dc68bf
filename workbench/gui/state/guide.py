"""The two guided rounds: questions, most useful first, and random check frames."""

from __future__ import annotations

import time

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import touches
from workbench.core.progress import Progress
from workbench.gui.jobs import BackgroundJob
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.overview import Overview
from workbench.gui.state.player import Player
from workbench.gui.state.review import Review
from workbench.jobs.checks import propose_check_frames, unboxed_movers
from workbench.project import edits
from workbench.project.marks import SAME_OBJECT, Kind
from workbench.video.base import Video

_QUESTION_TIMEOUT = 4.0  # seconds; a question that came later would take the user by surprise
_LOOK_AHEAD = 200  # questions; the order is worked out afresh after every verdict


class GuidedReview(QObject):
    """Puts the questions, and leads from one open check frame to the next."""

    changed = Signal()

    def __init__(
        self,
        labelling: Labelling,
        detections: Detections,
        overview: Overview,
        review: Review,
        player: Player,
        video: Video,
    ) -> None:
        super().__init__(review)
        self._labelling, self._detections, self._overview = labelling, detections, overview
        self._review, self._player, self._video = review, player, video
        self.asking, self._ask_until = False, 0.0
        self._passed = Boxes.of()  # questions that were put already
        self._candidates_job, self._candidates_frame = BackgroundJob(self), 0
        review.selected.connect(self.stop)
        overview.changed.connect(self._ask_late)
        review.judged.connect(self._answered)
        review.changed.connect(self._find_candidates)

    @property
    def checking(self) -> bool:
        """Whether the frame on show is an open check frame."""
        return self._review.frame in self._labelling.marks.pending_checks and not self._player.playing

    def ask(self) -> None:
        """Shows the most useful tracklet that has not been asked about."""
        early = not (self._overview.summary and len(self._overview.summary.boxes))
        self._ask_until = time.monotonic() + _QUESTION_TIMEOUT if early else 0.0
        question = self._next_question()
        if not len(question) and len(self._passed) > 1:
            self._passed = self._passed[-1:]
            question = self._next_question()
        if not len(question):
            self._review.select()
            self._review.hinted.emit("There is nothing to ask yet." if early else "No questions are left.")
            return
        self._passed = Boxes.join([self._passed, question])
        self._player.show(question.frame[0])
        self._review.select(question)
        self.asking = True
        self.changed.emit()

    def stop(self) -> None:
        """Ends the round of questions."""
        if self.asking:
            self.asking = False
            self.changed.emit()

    def check(self) -> None:
        """Goes to the next check frame that is still open, drawing some first if there is none."""
        marks = self._labelling.marks
        if marks.pending_checks:
            self._go_to_check()
        elif frames := propose_check_frames(self._player.frame_count, marks):
            self._labelling.do(edits.add_checks, frames, then=lambda _: self._go_to_check())
        else:
            self._review.hinted.emit("Too few frames are left to set any aside.")

    def complete(self) -> None:
        """Marks the frame as labelled in full, and from a check frame goes on to the next."""
        self._review.confirm_frame(Kind.COMPLETE, (lambda _: self._go_to_check()) if self.checking else None)

    def _go_to_check(self) -> None:
        self._review.select()
        if pending := self._labelling.marks.pending_checks:
            self._player.show(next((frame for frame in pending if frame > self._player.frame), pending[0]))

    def _next_question(self) -> Boxes:
        if not (summary := self._overview.summary):
            return Boxes.of()
        passed = summary.tracks.identify(self._passed).track
        rows = (summary.verdict == NONE) & ~np.isin(summary.boxes.track, passed[passed != NONE])
        boxes = summary.boxes[np.flatnonzero(rows)[:_LOOK_AHEAD]]
        # The summary may not have caught up with the last verdict.
        fresh = (self._labelling.marks.verdicts(boxes) == NONE) & ~touches(boxes, self._passed, SAME_OBJECT)
        return boxes[fresh][:1]

    def _ask_late(self) -> None:
        """The user asked for a question just before the first tracklets came."""
        if time.monotonic() < self._ask_until and len(self._next_question()):
            self.ask()

    def _answered(self) -> None:
        if self.asking:
            self.ask()

    def _find_candidates(self) -> None:
        frame, shown, layer = self._review.frame, self._review.shown, self._detections.before
        if not (self.checking and frame != self._candidates_frame and shown is not None and layer):
            return
        shown = Boxes.join([shown, self._review.disputed])
        self._candidates_frame, video, summary = frame, self._video, self._overview.summary

        class_id = self._review.classes.current

        def work(progress: Progress) -> Boxes:
            weak = summary.unboxed_on(frame, shown) if summary else Boxes.of()
            least = layer.detector.least_height(video.size[1])
            movers = unboxed_movers(video, frame, Boxes.join([shown, weak]), least)
            return Boxes.join([weak, movers.with_columns(class_id=class_id)])

        self._candidates_job.submit(work, self._review.set_candidates)
