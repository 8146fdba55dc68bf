"""The two guided rounds: questions, most useful first, and random check frames."""

from __future__ import annotations

import time

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import touches
from workbench.core.progress import Progress
from workbench.core.suppress import leaders
from workbench.gui.jobs import Job
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.overview import Overview, Survey
from workbench.gui.state.player import Player
from workbench.gui.state.review import Review
from workbench.project import edits
from workbench.project.checks import propose_check_frames, unboxed_movers
from workbench.project.marks import SAME_OBJECT, Kind
from workbench.video.base import Video

_PATIENCE = 4.0  # seconds; a question that came later would take the user by surprise
_LOOK_AHEAD = 200  # questions; the order is worked out afresh after every verdict


class Guide(QObject):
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
        self._doubting, self._doubted_frame = Job(self), 0
        review.selected.connect(self.stop)
        overview.changed.connect(self._ask_late)
        review.judged.connect(self._answered)
        review.changed.connect(self._point_out_doubts)

    @property
    def checking(self) -> bool:
        return self._review.frame in self._labelling.marks.pending_checks and not self._player.playing

    def ask(self) -> None:
        early = not (self._overview.survey and len(self._overview.survey.boxes))
        self._ask_until = time.monotonic() + _PATIENCE if early else 0.0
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
        self._review.confirm_frame(Kind.COMPLETE, (lambda _: self._go_to_check()) if self.checking else None)

    def _go_to_check(self) -> None:
        self._review.select()
        if pending := self._labelling.marks.pending_checks:
            self._player.show(next((frame for frame in pending if frame > self._player.frame), pending[0]))

    def _next_question(self) -> Boxes:
        if not (survey := self._overview.survey):
            return Boxes.of()
        passed = survey.tracks.identify(self._passed).track
        rows = (survey.verdict == NONE) & ~np.isin(survey.boxes.track, passed[passed != NONE])
        boxes = survey.boxes[np.flatnonzero(rows)[:_LOOK_AHEAD]]
        # The survey may not have caught up with the last verdict.
        fresh = (self._labelling.marks.verdicts(boxes) == NONE) & ~touches(boxes, self._passed, SAME_OBJECT)
        return boxes[fresh][:1]

    def _ask_late(self) -> None:
        """The user asked for a question just before the first tracklets came."""
        if time.monotonic() < self._ask_until and len(self._next_question()):
            self.ask()

    def _answered(self) -> None:
        if self.asking:
            self.ask()

    def _point_out_doubts(self) -> None:
        frame, shown, layer = self._review.frame, self._review.shown, self._detections.before
        if not (self.checking and frame != self._doubted_frame and shown is not None and layer):
            return
        shown = Boxes.join([shown, self._review.disputed])
        self._doubted_frame, video, survey = frame, self._video, self._overview.survey

        def work(progress: Progress) -> Boxes:
            weak = _weak_spots(survey, frame, shown) if survey else Boxes.of()
            least = layer.detector.least_height(video.size[1])
            return Boxes.join([weak, unboxed_movers(video, frame, Boxes.join([shown, weak]), least)])

        self._doubting.submit(work, self._review.set_doubts)


def _weak_spots(survey: Survey, frame: int, shown: Boxes) -> Boxes:
    """Where tracklets that are found on other frames, or are likely misses, have no box on this one."""
    likely = (survey.is_shown | survey.is_miss) & (survey.verdict == NONE) | (survey.verdict == Kind.OBJECT)
    here = survey.tracks.boxes.between(frame, frame)
    ranked = Boxes.join([shown, here[np.isin(here.track, survey.boxes.track[likely])].best_first()])
    apart = leaders(ranked.xywh, max_iou=0.3, max_covered=0.6) == np.arange(len(ranked))
    return ranked[len(shown) :][apart[len(shown) :]]
