"""The picture, with boxes and trails on top, and what the mouse does there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QRegion,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from workbench.core.boxes import NONE, Boxes
from workbench.gui.state.review import Tool
from workbench.gui.state.shapes import BoxStyle, Shape
from workbench.gui.state.workspace import Workspace
from workbench.gui.theme import INK, YELLOW, class_colour, colours, faded
from workbench.gui.views.painting import draw_box, draw_pill, fill_round, small_font
from workbench.gui.views.viewport import Viewport

_GRIP = 6  # pixels either side of an edge
_TRAIL_SECONDS = 1.5
_SMALL = 110  # pixels on screen; a question about a box that is less tall comes with a close-up
_CLOSE_UP = 176  # pixels on screen
_LEAST_SIDE = 3
_MOVE = (True, True, True, True)
_Edges = tuple[bool, bool, bool, bool]  # left, top, right, bottom
_Cursor = Qt.CursorShape
_CLICK_HINTS = {BoxStyle.FALSE_ALARM: "Click to take back", BoxStyle.CANDIDATE: "Click if it is real"}


@dataclass
class _Drag:
    button: Qt.MouseButton
    start: QPointF
    shape: Shape | None  # under the pointer when it was pressed
    edges: _Edges | None  # those of `shape` that follow the pointer; None draws a new box
    last: QPointF
    moved: bool = False


class FrameView(QWidget):
    """Paints the frame on show with its shapes, and turns clicks and drags into edits."""

    menu_wanted = Signal(QPoint)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._review, self._player = workspace, workspace.review, workspace.player
        self.view = Viewport(workspace.video.size)
        self._drag: _Drag | None = None
        self._pointer: QPointF | None = None
        self._rescale = QTimer(self, singleShot=True, interval=120)
        self._rescale.timeout.connect(self._ask_for_size)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(320, 180)
        self.setAccessibleName("Picture")
        self._review.changed.connect(self._follow)
        self._review.hovered.connect(self.update)
        self._review.selected.connect(self._reveal)
        workspace.guide.changed.connect(self.update)
        workspace.thumbnails.arrived.connect(self._show_close_up)

    def zoom(self, factor: float, anchor: QPointF | None = None) -> None:
        """Zooms about a point: by default the selection, or else the middle. A factor of 0 fits it all."""
        chosen = self._review.current
        middle = self.view.rect(chosen[0].xywh).center() if chosen else QRectF(self.rect()).center()
        self.view.zoom_by(factor, anchor or middle)
        self._rescale.start()
        self.update()

    def place_box(self) -> None:
        """A box in the middle of the view, for drawing without a mouse."""
        height = self.view.picture[1] / self.view.zoom / 5
        size = np.array([0.4 * height, height])
        self._review.draw(np.append(self.view.centre * self.view.picture - size / 2, size))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self._rescale.start()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.view.widget = self.width(), self.height()
        self.view.pan(np.zeros(2))
        self._rescale.start(120 if self._player.picture else 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0015 ** event.angleDelta().y(), event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self._review.set_hover(None)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, tool = event.position(), self._review.tool
        if not self._player.picture:
            return
        shape, edges = self._grip(point) if tool in (Tool.PRUNE, Tool.SELECT) else (None, None)
        self._drag = _Drag(event.button(), point, shape, edges, point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._pointer = event.position()
        if not (drag := self._drag):
            shape, edges = self._grip(point)
            self._review.set_hover(shape if self._review.tool in (Tool.PRUNE, Tool.SELECT) else None)
            self.setCursor(self._cursor(shape, edges))
            if self._review.hover or self._review.tool in (Tool.DRAW, Tool.IGNORE):
                self.update()
            return
        drag.moved |= (point - drag.start).manhattanLength() >= QApplication.startDragDistance()
        if drag.button != Qt.MouseButton.LeftButton:
            self.view.pan(self.view.to_picture(drag.last) - self.view.to_picture(point))
        elif drag.moved:
            self._player.set_playing(False)
        drag.last = point
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag, review = self._drag, None, self._review
        self.update()
        if not drag:
            return
        extend = bool(
            event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
        )
        if drag.button == Qt.MouseButton.RightButton and drag.shape and not drag.moved:
            if drag.shape not in review.current:
                review.select_shape(drag.shape)
            self.menu_wanted.emit(event.globalPosition().toPoint())
        elif drag.button != Qt.MouseButton.LeftButton:
            return
        elif drag.moved:
            self._finish(drag)
        elif not drag.shape:
            review.select()
        elif review.tool is Tool.PRUNE and not extend:
            review.click(drag.shape)
        else:
            review.select_shape(drag.shape, extend)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().stage))
            if not (picture := self._player.picture):
                return
            self._draw_picture(painter)
            painter.setFont(small_font(self.font()))
            if self._review.trails:
                self._draw_trails(painter, picture.number)
            self._draw_shapes(painter)
            self._draw_spotlight(painter)
            self._draw_pointer(painter)
            if note := self._workspace.frame_note():
                draw_pill(painter, QPointF(5, self.height()), note, QRectF(self.rect()))

    def _draw_picture(self, painter: QPainter) -> None:
        assert self._player.picture
        image, area, ratio = self._player.picture.image, self.view.whole(), self.devicePixelRatioF()
        if abs(area.width() * ratio - image.width()) < 2:  # scaled for this screen already
            area = QRectF(area.topLeft(), image.size().toSizeF() / ratio)
        else:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(area, image)

    def _draw_spotlight(self, painter: QPainter) -> None:
        if self._workspace.guide.asking and self._review.current:
            box = self.view.rect(self._review.current[0].xywh)
            room = max(box.height() / 3, 36)
            lit = QRegion(box.adjusted(-room, -room, room, room).toRect())
            painter.setClipRegion(QRegion(self.view.whole().toRect()).subtracted(lit))
            painter.fillRect(self.rect(), faded(INK, 0.5))
            painter.setClipping(False)
            if box.height() < _SMALL:
                self._draw_close_up(painter, on_left=box.center().x() > self.width() / 2)

    def _draw_close_up(self, painter: QPainter, on_left: bool) -> None:
        thumbnails, box = self._workspace.thumbnails, self._review.selection
        if image := thumbnails.get(box):
            area = QRectF(QPointF(10, 10), QSizeF(_CLOSE_UP, _CLOSE_UP))
            area.moveLeft(10 if on_left else self.width() - 10 - area.width())
            fill_round(painter, area.adjusted(-2, -2, 2, 2), YELLOW, 3)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(area, image)
        else:
            thumbnails.request_animation(box)

    def _draw_trails(self, painter: QPainter, frame: int) -> None:
        tracks = self._workspace.detections.tracks
        live = Boxes.join(
            s.box for s in self._review.shapes if s.style in (BoxStyle.DETECTION, BoxStyle.CORRECT)
        )
        recent = tracks.boxes.between(frame - round(_TRAIL_SECONDS * self._player.fps), frame)
        left, top, scale = self.view.placement()
        feet = (recent.xywh[:, :2] + recent.xywh[:, 2:] * (0.5, 1)) * scale + (left, top)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        live = tracks.identify(live)
        for track, class_id in zip(live.track.tolist(), live.class_id.tolist(), strict=True):
            if track == NONE:
                continue
            painter.setPen(QPen(faded(class_colour(class_id), 0.8), 1.5))
            path = feet[recent.track == track]
            run = max(len(path) // 5, 1)  # means of short runs, since a box's foot jitters
            means = path[len(path) % run :].reshape(-1, run, 2).sum(axis=1) / run
            painter.drawPolyline([QPointF(x, y) for x, y in [*means.tolist(), path[-1].tolist()]])

    def _draw_shapes(self, painter: QPainter) -> None:
        review, drag, classes = self._review, self._drag, self._workspace.classes
        dragged = drag if drag and drag.moved and drag.button == Qt.MouseButton.LeftButton else None
        for shape in review.shapes:
            if dragged and dragged.edges and shape is dragged.shape:
                continue
            area, text, chosen = self.view.rect(shape.xywh), shape.text, shape in review.current
            if not area.intersects(self.rect()):
                continue
            if shape.style is BoxStyle.DETECTION and (chosen or shape is review.hover):
                text = f"{text} {shape.box.score[0]:.2f}".strip()
            if classes.several and shape.class_id is not None:
                text = f"{classes.names[shape.class_id]} {text}".strip()
            asked = chosen and self._workspace.guide.asking
            style = BoxStyle.CANDIDATE if asked else shape.style
            draw_box(painter, area, style, text, shape is review.hover, shape.class_id or 0)
            if chosen:
                painter.setPen(INK)
                painter.setBrush(QColor("white"))
                for corner in (area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight()):
                    painter.drawRect(QRectF(corner.x() - 3, corner.y() - 3, 6, 6))
        if dragged:
            style = BoxStyle.IGNORED if review.tool is Tool.IGNORE else BoxStyle.DRAWN
            is_new = classes.several and style is BoxStyle.DRAWN and not dragged.edges
            draw_box(painter, self.view.rect(self._dragged_box(dragged)), style, classes.name * is_new, True)

    def _draw_pointer(self, painter: QPainter) -> None:
        point, review = self._pointer, self._review
        if point is None or self._drag:
            return
        if review.tool in (Tool.DRAW, Tool.IGNORE):
            painter.setPen(QPen(faded("white", 0.7), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(0, point.y()), QPointF(self.width(), point.y()))
            painter.drawLine(QPointF(point.x(), 0), QPointF(point.x(), self.height()))
        elif review.tool is Tool.PRUNE and review.hover and not review.hover.editable:
            below = self.view.rect(review.hover.xywh).bottomLeft() + QPointF(0, 6)
            hint = _CLICK_HINTS.get(review.hover.style, "Click if it is a false alarm")
            draw_pill(painter, below, hint, QRectF(self.rect()))

    def _grip(self, point: QPointF) -> tuple[Shape | None, _Edges | None]:
        """The shape at a point, the smallest if several, and which of its edges a drag would move."""
        for shape in self._review.current:
            area = self.view.rect(shape.xywh)
            if area.adjusted(-_GRIP, -_GRIP, _GRIP, _GRIP).contains(point):
                across, down = min(_GRIP, area.width() / 4), min(_GRIP, area.height() / 4)
                edges = (
                    point.x() < area.left() + across,
                    point.y() < area.top() + down,
                    point.x() > area.right() - across,
                    point.y() > area.bottom() - down,
                )
                if any(edges):
                    return shape, edges
        under = [
            s for s in self._review.shapes if self.view.rect(s.xywh).adjusted(-2, -2, 2, 2).contains(point)
        ]
        if not under:
            return None, None
        shape = min(under, key=lambda each: each.xywh[2] * each.xywh[3])
        movable = self._review.tool is Tool.SELECT or (shape.editable and shape in self._review.current)
        return shape, _MOVE if movable else None

    def _cursor(self, shape: Shape | None, edges: _Edges | None) -> Qt.CursorShape:
        if not shape or self._review.tool in (Tool.DRAW, Tool.IGNORE):
            return _Cursor.CrossCursor
        if not edges or edges == _MOVE:
            return _Cursor.SizeAllCursor if edges else _Cursor.PointingHandCursor
        left, top, right, bottom = edges
        if (left or right) and (top or bottom):
            return _Cursor.SizeFDiagCursor if left == top else _Cursor.SizeBDiagCursor
        return _Cursor.SizeHorCursor if left or right else _Cursor.SizeVerCursor

    def _dragged_box(self, drag: _Drag) -> np.ndarray:
        start, end = self.view.to_picture(drag.start), self.view.to_picture(drag.last)
        if drag.shape and drag.edges:
            xywh = drag.shape.xywh
            corners = np.array([xywh[:2], xywh[:2] + xywh[2:]]) + np.reshape(drag.edges, (2, 2)) * (
                end - start
            )
        else:
            corners = np.clip([start, end], 0, self.view.picture)
        return np.append(corners.min(axis=0), np.ptp(corners, axis=0))

    def _finish(self, drag: _Drag) -> None:
        xywh = self._dragged_box(drag)
        if xywh[2:].min() < _LEAST_SIDE:
            return
        if drag.shape and drag.edges:
            self._review.reshape(drag.shape, xywh)
        else:
            self._review.draw(xywh)

    def _follow(self) -> None:
        if self._player.picture:
            self.view.picture = self._player.picture.size
        self.update()

    def _show_close_up(self) -> None:
        if self._workspace.guide.asking:
            self.update()

    def _reveal(self) -> None:
        """Pans to a selection that is out of view."""
        chosen = self._review.selection
        if len(chosen) == 1 and not QRectF(self.rect()).intersects(self.view.rect(chosen.xywh[0])):
            self.view.look_at(chosen.centre[0])

    def _ask_for_size(self) -> None:
        ratio = self.devicePixelRatioF()
        room = round(self.width() * ratio), round(self.height() * ratio)
        if self.view.zoom > 1:
            room = max(room[0], self.view.picture[0]), max(room[1], self.view.picture[1])
        self._player.set_rendering(room=room)
