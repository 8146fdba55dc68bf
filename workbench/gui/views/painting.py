"""How each kind of box is drawn. Line, weight and badge differ too, so colour is never the only sign."""

from __future__ import annotations

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPen, QPixmap

from workbench.gui import theme
from workbench.gui.state.shapes import Look
from workbench.gui.theme import INK, faded, icon

_SOLID, _DASHED, _DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
_BADGE = 14


class Style(NamedTuple):
    colour: QColor
    width: int
    line: Qt.PenStyle
    glyph: str = ""


STYLES = {
    Look.DETECTION: Style(theme.SKY, 2, _SOLID),
    Look.CORRECT: Style(theme.GREEN, 2, _SOLID, "check-bold"),
    Look.DRAWN: Style(theme.GREEN, 2, _SOLID, "pencil"),
    Look.CARRIED: Style(theme.GREEN, 2, _DASHED, "arrow-right-bold"),
    Look.FALSE_ALARM: Style(theme.VERMILION, 2, _DASHED, "close-thick"),
    Look.WRONG_BOX: Style(theme.YELLOW, 2, _DASHED, "not-equal-variant"),
    Look.IGNORED: Style(theme.GREY, 1, _DASHED, "eye-off-outline"),
    Look.DOUBT: Style(theme.YELLOW, 2, _DOTTED, "help"),
    Look.REMOVED: Style(theme.GREY, 2, _DOTTED, "minus-thick"),
    Look.GAINED: Style(theme.GREEN, 3, _SOLID, "plus-thick"),
    Look.LOST: Style(theme.PINK, 4, _SOLID, "exclamation-thick"),
}


def small_font(font: QFont, scale: float = 0.85) -> QFont:
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * scale)
    return small


def draw_box(painter: QPainter, area: QRectF, look: Look, text: str = "", lit: bool = False) -> None:
    style, rect = STYLES[look], area.toRect()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if look is Look.IGNORED:
        painter.fillRect(rect, theme.hatching(faded(style.colour, 0.6)))
    if lit:
        painter.fillRect(rect, faded(style.colour, 0.18))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width, line in ((faded(INK, 0.45), style.width + 2, _SOLID), style[:3]):
        painter.setPen(QPen(colour, width, line, j=Qt.PenJoinStyle.MiterJoin))
        painter.drawRect(rect)
    if style.glyph or text:
        top = rect.top() - _BADGE if rect.top() > _BADGE else max(rect.top(), 0)
        draw_badge(painter, max(rect.left() - style.width // 2, 0), top, look, text)


def draw_badge(painter: QPainter, left: int, top: int, look: Look, text: str = "") -> None:
    style = STYLES[look]
    lead = _BADGE if style.glyph else 3
    width = lead + (painter.fontMetrics().horizontalAdvance(text) + 3 if text else 0)
    painter.fillRect(QRect(left, top, width, _BADGE), style.colour)
    if style.glyph:
        icon(style.glyph, INK.name()).paint(painter, QRect(left + 1, top + 1, _BADGE - 2, _BADGE - 2))
    if text:
        painter.setPen(INK)
        painter.drawText(QRect(left + lead, top, width, _BADGE), Qt.AlignmentFlag.AlignVCenter, text)


def badge_icon(look: Look) -> QIcon:
    """On its own colour, as in the picture, so that it shows in either theme."""
    style, pixmap = STYLES[look], QPixmap(4 * _BADGE, 4 * _BADGE)
    pixmap.fill(style.colour)
    with QPainter(pixmap) as painter:
        icon(style.glyph or "square-outline", INK.name()).paint(painter, pixmap.rect().adjusted(4, 4, -4, -4))
    return QIcon(pixmap)


def draw_pill(painter: QPainter, corner: QPointF, text: str, within: QRectF) -> None:
    """Words on a dark ground, moved if need be to stay `within`."""
    metrics = painter.fontMetrics()
    pill = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(text) + 16, metrics.height() + 8)
    pill.moveRight(min(pill.right(), within.right() - 4))
    pill.moveBottom(min(pill.bottom(), within.bottom() - 4))
    fill_round(painter, pill, faded(INK, 0.8), 6)
    painter.setPen(QColor("white"))
    painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)


def fill_round(painter: QPainter, rect: QRectF, colour: QColor | str, radius: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(rect, radius, radius)
