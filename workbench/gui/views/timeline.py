"""The timeline: activity, tracklets with their verdicts, and the frames that were labelled."""

from __future__ import annotations

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from workbench.core.boxes import NONE, Boxes
from workbench.core.words import clock
from workbench.gui import theme
from workbench.gui.state.workspace import Workspace
from workbench.gui.theme import colours, faded
from workbench.gui.views.painting import fill_round, small_font
from workbench.gui.views.parts import ThrottleTimer
from workbench.jobs.overview import MOST_LANES, TrackletSummary
from workbench.project.marks import Kind

_PAD = 10
_RULER = 18  # the heights of the bands, from the top; the lanes get the rest
_MARKS = 12
_ACTIVITY = 14
_LANES_TOP = _RULER + _MARKS + _ACTIVITY + 3
_LEAST_SPAN = 20  # frames
_MOST_LOOKED_UP = 500  # selected boxes, while the timeline is behind the tracker
_RULER_SAMPLES = 2000  # frames whose times place the ticks
_TICK_GAP = 70  # pixels
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
# By verdict: the colour, and the share of its lane that the bar fills. With none, it has its class's colour.
_BARS = {
    Kind.MISPLACED: (theme.YELLOW, 0.25),
    Kind.REJECT: (theme.VERMILION, 0.25),
    Kind.OBJECT: (theme.GREEN, 0.85),
}


class Timeline(QWidget):
    """The footage from left to right. It can be scrubbed, zoomed and panned."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._player = workspace, workspace.player
        self._start, self._zoom = 1.0, 1.0  # the frame at the left edge; 1 shows everything
        self._backdrop: QPixmap | None = None  # all but the playhead
        self._panned_from: float | None = None
        self._redraw = ThrottleTimer(self._forget, self)
        self.setMinimumHeight(_LANES_TOP + 30)
        self.setAccessibleName("Timeline")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Drag to scrub. Scroll to zoom. Click a bar to select its tracklet.")
        for signal in (
            workspace.overview.changed,
            workspace.labelling.changed,
            workspace.detections.changed,
            workspace.review.selected,
            workspace.player.changed,
        ):
            signal.connect(self._redraw.request)
        self._player.moved.connect(self._follow)

    @property
    def span(self) -> float:
        """How many frames are in view."""
        return self._player.frame_count / self._zoom

    def x_of(self, frames: np.ndarray | float) -> np.ndarray:
        """The left edge of each frame."""
        return _PAD + (np.asarray(frames) - self._start) * (self.width() - 2 * _PAD) / self.span

    def frame_at(self, x: Any) -> Any:
        """The frame at each x, with a fraction."""
        return self._start + (x - _PAD) * self.span / (self.width() - 2 * _PAD)

    def zoom(self, factor: float, x: float | None = None) -> None:
        """Zooms about an x, by default the playhead's."""
        x = float(self.x_of(self._player.frame)) if x is None else x
        held = self.frame_at(x)
        self._zoom = max(min(self._zoom * factor, self._player.frame_count / _LEAST_SPAN), 1.0)
        self._scroll(held - self.frame_at(x))

    def changeEvent(self, event: QEvent) -> None:
        self._forget()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._forget()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._scroll(-(turn.x() + turn.y()) * self.span / 1200)
        else:
            self.zoom(1.003 ** turn.y(), event.position().x())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            self._panned_from = self.frame_at(event.position().x())
        elif len(box := self._bar_at(event.position())):
            review = self._workspace.review
            extend = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            self._player.show(box.frame[0])
            review.select(Boxes.join([review.selection, box]) if extend else box)
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        frame = self.frame_at(event.position().x())
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._player.seek(int(frame))
        elif self._panned_from is not None:
            self._scroll(self._panned_from - frame)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._backdrop is None or self._backdrop.devicePixelRatio() != self.devicePixelRatioF():
            self._backdrop = self._draw_backdrop()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            x = float(self.x_of(self._player.frame + 0.5))
            fill_round(painter, QRectF(x - 0.75, 4, 1.5, self.height() - 8), colours().text, 0)
            fill_round(painter, QRectF(x - 4, 3, 8, 12), colours().text, 3)

    def _forget(self) -> None:
        self._backdrop = None
        self.update()

    def _scroll(self, frames: float) -> None:
        self._start = min(max(self._start + frames, 1), self._player.frame_count + 1 - self.span)
        self._forget()

    def _follow(self) -> None:
        if not self._start - 1 < self._player.frame < self._start + self.span:
            self._scroll(self._player.frame - self._start - self.span / 5)
        self.update()

    def _lane_height(self, summary: TrackletSummary) -> float:
        return min((self.height() - _LANES_TOP - 4) / (summary.lane.max(initial=0) + 1), 12)

    def _bar_at(self, point: QPointF) -> Boxes:
        """The box of the tracklet under the pointer that is nearest that moment."""
        if not (summary := self._workspace.overview.summary) or point.y() < _LANES_TOP:
            return Boxes.of()
        lane = int((point.y() - _LANES_TOP) / self._lane_height(summary))
        hit = (self.x_of(summary.first) - 2 <= point.x()) & (point.x() <= self.x_of(summary.last + 1) + 2)
        path = summary.tracks.paths(summary.boxes.track[hit & (summary.lane == lane)][-1:])
        return path[np.argsort(np.abs(path.frame + 0.5 - self.frame_at(point.x())))[:1]]

    def _draw_backdrop(self) -> QPixmap:
        backdrop = QPixmap(self.size() * self.devicePixelRatioF())
        backdrop.setDevicePixelRatio(self.devicePixelRatioF())
        backdrop.fill(QColor(colours().window))
        with QPainter(backdrop) as painter:
            fill_round(painter, QRectF(self.rect()), colours().card, 8)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setClipRect(_PAD - 5, 0, self.width() - 2 * _PAD + 10, self.height())
            self._draw_searched(painter)
            self._draw_ruler(painter)
            if summary := self._workspace.overview.summary:
                self._draw_activity(painter, summary)
                self._draw_tracklets(painter, summary)
                self._draw_ticks(painter, summary.labelled, QColor(colours().muted))
            self._draw_frames(painter)
        return backdrop

    def _draw_ruler(self, painter: QPainter) -> None:
        frames = np.linspace(self._start, self._start + self.span, _RULER_SAMPLES)
        whole = np.unique(np.append(frames.astype(int), int(frames[-1]) + 1))
        times = self._player.times.at(whole)
        first, last = np.interp(frames[[0, -1]], whole, times)
        least = _TICK_GAP * (last - first) / max(self.width(), 1)
        step = next((step for step in _TICK_SECONDS if step >= least), int(least) + 1)
        painter.setFont(small_font(self.font(), 0.8))
        seconds, free_from = np.arange(np.ceil(first / step) * step, last, step), -np.inf
        for second, x in zip(
            seconds.tolist(), self.x_of(np.interp(seconds, times, whole)).tolist(), strict=True
        ):
            if x >= free_from:  # the ticks of a pause all fall on one frame
                free_from = x + 0.7 * _TICK_GAP
                painter.fillRect(QRectF(x, 5, 1, _RULER - 7), QColor(colours().line))
                painter.setPen(QColor(colours().muted))
                painter.drawText(QPointF(x + 6, _RULER - 4), clock(second))
        painter.setPen(QPen(faded(colours().muted, 0.7), 1))
        cuts = self._columns(np.array(self._workspace.video.cuts) - 0.5)
        painter.drawLines([QLineF(x, _RULER, x, self.height()) for x in cuts])

    def _draw_searched(self, painter: QPainter) -> None:
        """Footage that detection has not reached is hatched."""
        layer = self._workspace.detections.before
        edges = [1, *(edge for run in (layer.store.done if layer else []) for edge in (run.start, run.stop))]
        xs = np.clip(self.x_of(np.array([*edges, self._player.frame_count + 1])), 0, self.width())
        for left, right in xs.reshape(-1, 2).tolist():
            area = QRectF(left, _RULER + _MARKS, right - left, self.height() - _RULER - _MARKS - 5)
            painter.fillRect(area, theme.hatching(colours().line))

    def _draw_activity(self, painter: QPainter, summary: TrackletSummary) -> None:
        columns = np.arange(_PAD, self.width() - _PAD + 2, 2)
        edges = np.clip(self.frame_at(columns), 0, len(summary.activity)).astype(int)
        peaks = np.maximum.reduceat(np.append(summary.activity, 0), edges)[:-1]
        heights = np.ceil(_ACTIVITY * peaks / max(summary.activity.max(), 1))
        filled = np.arange(_ACTIVITY, 0, -1)[:, None] <= heights
        pixels = filled * np.uint32(faded(colours().muted, 0.35).rgba())
        _draw_pixels(painter, QRectF(_PAD, _RULER + _MARKS, 2 * len(heights), _ACTIVITY), pixels)

    def _draw_tracklets(self, painter: QPainter, summary: TrackletSummary) -> None:
        """As one picture, so that pixels bound the work and not tracklets."""
        lane_height, room, selection = (
            self._lane_height(summary),
            self.width() + 2,
            self._workspace.review.selection,
        )
        if summary.tracks is not self._workspace.detections.tracks:
            selection = summary.tracks.identify(selection[:_MOST_LOOKED_UP])
        in_view = (summary.last + 1 >= self.frame_at(0)) & (summary.first <= self.frame_at(room))
        rows = np.flatnonzero(in_view & (summary.lane != NONE))
        left, right = self.x_of(summary.first[rows]), self.x_of(summary.last[rows] + 1)
        starts, stops = (
            summary.lane[rows] * room + np.clip(x, 0, room - 1).astype(int)
            for x in (left, np.maximum(right, left + 2))
        )
        layers = [(np.isin(summary.boxes.track[rows], selection.track), QColor(colours().text), 1.35)]
        unjudged = np.where(summary.verdict[rows] == NONE, summary.boxes.class_id[rows], NONE)
        class_ids = range(len(self._workspace.classes.names))
        layers += [(unjudged == each, faded(theme.class_colour(each), 0.9), 0.5) for each in class_ids]
        layers += [(summary.verdict[rows] == verdict, *bar) for verdict, bar in _BARS.items()]
        pixels = np.zeros((self.height(), room), np.uint32)
        for chosen, colour, share in layers:
            if chosen.any():
                begun, ended = (np.bincount(x[chosen], minlength=MOST_LANES * room) for x in (starts, stops))
                covered = (np.cumsum(begun - ended) > 0).reshape(MOST_LANES, room)
                height, ink = max(round(share * lane_height), 1), np.uint32(colour.rgba())
                for lane in np.flatnonzero(covered.any(axis=1)).tolist():
                    top = round(_LANES_TOP + (lane_height - height) / 2 + lane * lane_height)
                    np.copyto(pixels[top : top + height], ink, where=covered[lane])
        _draw_pixels(painter, QRectF(0, 0, room, self.height()), pixels)

    def _columns(self, frames: np.ndarray | list[int]) -> list[int]:
        xs = np.unique(self.x_of(np.array(frames) + 0.5).astype(int))
        return xs[(xs >= 0) & (xs <= self.width())].tolist()

    def _draw_ticks(self, painter: QPainter, frames: np.ndarray, colour: QColor) -> None:
        painter.setPen(QPen(colour, 2))
        painter.drawLines([QLineF(x, _RULER + 4, x, _RULER + _MARKS - 4) for x in self._columns(frames)])

    def _draw_frames(self, painter: QPainter) -> None:
        """Pruned frames are green ticks. Frames labelled in full are dots, and open check frames rings."""
        marks = self._workspace.labelling.marks
        self._draw_ticks(painter, marks.boxes.frame[marks.kind == int(Kind.PRUNED)], theme.GREEN)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for frames, colour, inside in (
            (marks.boxes.frame[marks.kind == int(Kind.COMPLETE)], theme.GREEN, theme.GREEN),
            (marks.pending_checks, QColor(colours().warning), QColor(colours().card)),
        ):
            painter.setPen(QPen(colour, 1.5))
            painter.setBrush(inside)
            for x in {x // 3: x for x in self._columns(frames)}.values():
                painter.drawEllipse(QPointF(x, _RULER + _MARKS / 2), 2.8, 2.8)


def _draw_pixels(painter: QPainter, area: QRectF, argb: np.ndarray) -> None:
    painter.drawImage(area, QImage(argb.data, argb.shape[1], len(argb), QImage.Format.Format_ARGB32))
