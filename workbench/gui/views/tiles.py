"""A grid of thumbnails that play on hover. Only those in view are ever decoded or painted."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from cachetools import LRUCache
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, QStringListModel, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from workbench.core.boxes import Boxes
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.state.workspace import Workspace
from workbench.gui.theme import colours, faded
from workbench.gui.views.painting import STROKES, draw_badge, fill_round, small_font
from workbench.gui.views.parts import ThrottleTimer, claim_keys
from workbench.jobs.track_index import TrackIndex

_CAPTION = 16
_NOTCH = 120  # of a mouse wheel, in Qt's units
_ROWS_AT_ONCE = 1000  # the time that inserting them takes grows with their square
_CACHE_PIXELS = 6_000_000
_ANIMATION_MS = 100
_ANIMATION_SECONDS = 4


class Tiles(Protocol):
    """What a `TileGrid` shows, by row."""

    @property
    def boxes(self) -> Boxes:
        """The box that each tile shows."""

    def animation(self, row: int) -> Boxes:
        """The boxes that it plays through under the pointer."""

    def caption(self, row: int) -> str:
        """The words under it."""

    def badge(self, row: int) -> tuple[BoxStyle, str] | None:
        """The style and text of the badge in its corner, if it has one."""


def animation_around(box: Boxes, path: Boxes, fps: float) -> Boxes:
    """A few seconds of a tracklet, round one of its boxes, at about the speed of life."""
    near = path[np.abs(path.frame - box.frame[0]) <= _ANIMATION_SECONDS * fps / 2]
    return near[:: max(round(fps * _ANIMATION_MS / 1000), 1)] if len(near) > 8 else near


class TileGrid(QListView):
    """A list view of `Tiles`, whose selection is the window's."""

    picked = Signal()  # the user changed the selection
    released = Signal()  # no longer `held`

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self.tiles: Tiles | None = None
        self.empty_text = ""
        self._turned = 0  # the part of a notch that a touchpad has scrolled
        self._quiet = self._pointed_at = False
        self._workspace, self._thumbnails = workspace, workspace.thumbnails
        # Blank rows in a C++ model: one in Python would be called for every row at each layout.
        self._rows = QStringListModel(self)
        self.setModel(self._rows)
        self.setItemDelegate(_Delegate(self))
        self.setAccessibleName(name)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMouseTracking(True)
        self._hovered, self._animation, self._animation_step = -1, Boxes.of(), 0
        self._animation_timer = QTimer(self, interval=_ANIMATION_MS)
        self._animation_timer.timeout.connect(self._animate)
        self._wanted: list[int] = []
        # Finished tiles: drawing one takes twenty calls into Qt, and each may wait for the GIL.
        self._drawn: LRUCache[object, QPixmap] = LRUCache(_CACHE_PIXELS, lambda tile: tile.width() ** 2)
        self._drawn_for: object = None
        self._redraw = ThrottleTimer(self.viewport().update, self)
        self._thumbnails.arrived.connect(self._redraw.request)
        self._thumbnails.resized.connect(self._fit_tiles)
        workspace.labelling.changed.connect(self._redraw.request)
        workspace.review.selected.connect(self._selected_elsewhere)
        workspace.review.judged.connect(self._judged)

    @property
    def held(self) -> bool:
        """The user is at work here, so the tiles must not move."""
        in_use = self._pointed_at or self.selectionModel().hasSelection()
        return in_use and self._rows.rowCount() > 0

    def select_in_window(self, boxes: Boxes, tracks: TrackIndex | None = None) -> None:
        """Makes these the window's selection, and shows the frame of the tile that was picked last."""
        self._quiet = True
        if self.tiles and len(boxes) and self.currentIndex().isValid():
            self._workspace.player.show(self.tiles.boxes.frame[self.currentIndex().row()])
        self._workspace.review.select(boxes, tracks=tracks)
        self._quiet = False

    def _selected_elsewhere(self) -> None:
        if not self._quiet:
            self.unselect()
            self.released.emit()

    def _judged(self) -> None:
        if len(self.selected_rows()) > 1:
            self._workspace.review.select()

    def set_tiles(self, tiles: Tiles | None) -> None:
        """Shows these tiles, with none selected."""
        self.tiles = tiles
        self.unselect()
        self._hover(-1)
        extra = (len(tiles.boxes) if tiles else 0) - self._rows.rowCount()
        for added in range(0, extra, _ROWS_AT_ONCE):
            self._rows.insertRows(self._rows.rowCount(), min(extra - added, _ROWS_AT_ONCE))
        if extra < 0:
            self._rows.removeRows(self._rows.rowCount() + extra, -extra)
        self.viewport().update()

    def unselect(self) -> None:
        """Clears its own selection, and leaves the window's."""
        self._quiet = True
        self.clearSelection()
        self._quiet = False

    def selected_rows(self) -> list[int]:
        """The selected tiles, in order."""
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        self.viewport().update()
        if not self._quiet:
            self.picked.emit()

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and event.matches(QKeySequence.StandardKey.SelectAll):
            event.accept()
            return True
        return claim_keys(event, arrows_only=True) or super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_tiles()
        super().resizeEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        steps, self._turned = divmod(self._turned + event.angleDelta().y(), _NOTCH)
        if steps:
            self._thumbnails.shift_tile_width(steps)

    def _fit_tiles(self) -> None:
        room, wanted = self.viewport().width() - 1, self._thumbnails.tile_width
        width = min(room // max(round(room / wanted), 1), round(1.5 * wanted))
        self.setGridSize(QSize(width, width + _CAPTION - 3))
        self.verticalScrollBar().setSingleStep(24)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointed_at = True
        self._hover(self.indexAt(event.position().toPoint()).row())
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(-1)
        self._pointed_at = False
        self.released.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.tiles and self._rows.rowCount():
            self._wanted = []
            if self._drawn_for != (state := (self.gridSize(), self.devicePixelRatioF(), colours())):
                self._drawn.clear()
                self._drawn_for = state
            super().paintEvent(event)
            if self._wanted:
                self._thumbnails.request(self.tiles.boxes[self._wanted])
            return
        with QPainter(self.viewport()) as painter:
            painter.setPen(QColor(colours().muted))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.viewport().rect().adjusted(14, 0, -4, -60), flags, self.empty_text)

    def _hover(self, row: int) -> None:
        if row == self._hovered:
            return
        self._update_row(self._hovered)
        self._hovered, self._animation_step = row, 0
        self._animation = self.tiles.animation(row) if self.tiles and row >= 0 else Boxes.of()
        if len(self._animation) > 1:
            self._animation_timer.start()
        else:
            self._animation_timer.stop()

    def _animate(self) -> None:
        following = (self._animation_step + 1) % len(self._animation)
        if self._thumbnails.get(self._animation[following]):
            self._animation_step = following
            self._update_row(self._hovered)
        else:
            self._thumbnails.request_animation(self._animation)

    def _update_row(self, row: int) -> None:
        self.viewport().update(self.visualRect(self._rows.index(row)))

    def draw_tile(self, painter: QPainter, cell: QRect, row: int, selected: bool) -> None:
        """Paints one tile, and notes its thumbnail as wanted if that is missing."""
        assert self.tiles
        playing = (
            row == self._hovered
            and len(self._animation)
            and self._thumbnails.get(self._animation[self._animation_step])
        )
        image = playing or self._thumbnails.get(self.tiles.boxes, row)
        if not image:
            self._wanted.append(row)
        decoration = (
            self.tiles.caption(row),
            self.tiles.badge(row),
            selected,
            int(self.tiles.boxes.class_id[row]),
        )
        key = (image and image.cacheKey(), *decoration)
        if key not in self._drawn:
            self._drawn[key] = self._tile(image, *decoration)
        painter.drawPixmap(cell.topLeft(), self._drawn[key])

    def _tile(
        self,
        image: QImage | None,
        caption: str,
        badge: tuple[BoxStyle, str] | None,
        selected: bool,
        class_id: int,
    ) -> QPixmap:
        cell, tile = QRect(QPoint(), self.gridSize()), QPixmap(self.gridSize() * self.devicePixelRatioF())
        tile.setDevicePixelRatio(self.devicePixelRatioF())
        tile.fill(colours().card)
        face = cell.adjusted(3, 3, -3, -_CAPTION)
        with QPainter(tile) as painter:
            if selected:
                fill_round(painter, QRectF(cell).adjusted(0.5, 0.5, -0.5, -0.5), colours().accent, 6)
            if image:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(face, image)
            else:
                fill_round(painter, QRectF(face), colours().field, 3)
            painter.setFont(small_font(self.font(), 0.8))
            if badge:
                if badge[0] is BoxStyle.FALSE_ALARM:
                    painter.fillRect(face, faded(colours().card, 0.35))
                if badge[0] is not BoxStyle.DETECTION:
                    painter.setPen(QPen(STROKES[badge[0]].colour, 2))
                    painter.setBrush(Qt.BrushStyle.NoBrush)
                    painter.drawRect(face.adjusted(1, 1, -1, -1))
                draw_badge(painter, face.left(), face.top(), *badge, class_id)
            if (classes := self._workspace.classes).several:
                name = painter.fontMetrics().elidedText(
                    classes.names[class_id], Qt.TextElideMode.ElideRight, face.width() - 6
                )
                draw_badge(painter, face.left(), face.bottom() - 13, BoxStyle.DETECTION, name, class_id)
            painter.setPen(QColor(colours().on_accent if selected else colours().muted))
            below = QRect(0, face.bottom(), cell.width(), _CAPTION)
            painter.drawText(below, Qt.AlignmentFlag.AlignCenter, caption)
        return tile


class _Delegate(QStyledItemDelegate):
    def __init__(self, grid: TileGrid) -> None:
        super().__init__(grid)
        self._grid = grid

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return self._grid.gridSize()

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        self._grid.draw_tile(painter, option.rect, index.row(), selected)
