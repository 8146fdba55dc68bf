"""How each kind of box is drawn. Line, weight and badge differ too, so colour is never the only sign."""

from __future__ import annotations

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPen, QPixmap

from workbench.gui import theme
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.theme import INK, faded, icon

_SOLID, _DASHED, _DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
_BADGE = 14


class Stroke(NamedTuple):
    """The outline and the badge of one style of box."""

    colour: QColor
    width: int
    line: Qt.PenStyle
    glyph: str = ""


STROKES = {
    BoxStyle.DETECTION: Stroke(theme.SKY, 2, _SOLID),
    BoxStyle.CORRECT: Stroke(theme.GREEN, 2, _SOLID, "check-bold"),
    BoxStyle.DRAWN: Stroke(theme.GREEN, 2, _SOLID, "pencil"),
    BoxStyle.INTERPOLATED: Stroke(theme.GREEN, 2, _DASHED, "arrow-right-bold"),
    BoxStyle.FALSE_ALARM: Stroke(theme.VERMILION, 2, _DASHED, "close-thick"),
    BoxStyle.WRONG_BOX: Stroke(theme.YELLOW, 2, _DASHED, "not-equal-variant"),
    BoxStyle.IGNORED: Stroke(theme.GREY, 1, _DASHED, "eye-off-outline"),
    BoxStyle.CANDIDATE: Stroke(theme.YELLOW, 2, _DOTTED, "help"),
    BoxStyle.REMOVED: Stroke(theme.GREY, 2, _DOTTED, "minus-thick"),
    BoxStyle.GAINED: Stroke(theme.GREEN, 3, _SOLID, "plus-thick"),
    BoxStyle.LOST: Stroke(theme.PINK, 4, _SOLID, "exclamation-thick"),
}


def small_font(font: QFont, scale: float = 0.85) -> QFont:
    """A smaller copy of the font."""
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * scale)
    return small


def _stroke(style: BoxStyle, class_id: int) -> Stroke:
    stroke = STROKES[style]
    return stroke._replace(colour=theme.class_colour(class_id)) if style is BoxStyle.DETECTION else stroke


def draw_box(
    painter: QPainter, area: QRectF, style: BoxStyle, text: str = "", lit: bool = False, class_id: int = 0
) -> None:
    """A box with its badge. `lit` tints its inside."""
    stroke, rect = _stroke(style, class_id), area.toRect()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if style is BoxStyle.IGNORED:
        painter.fillRect(rect, theme.hatching(faded(stroke.colour, 0.6)))
    if lit:
        painter.fillRect(rect, faded(stroke.colour, 0.18))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width, line in ((faded(INK, 0.45), stroke.width + 2, _SOLID), stroke[:3]):
        painter.setPen(QPen(colour, width, line, j=Qt.PenJoinStyle.MiterJoin))
        painter.drawRect(rect)
    if stroke.glyph or text:
        top = rect.top() - _BADGE if rect.top() > _BADGE else max(rect.top(), 0)
        draw_badge(painter, max(rect.left() - stroke.width // 2, 0), top, style, text, class_id)


def draw_badge(
    painter: QPainter, left: int, top: int, style: BoxStyle, text: str = "", class_id: int = 0
) -> None:
    """The style's glyph and any text, on the style's colour."""
    stroke = _stroke(style, class_id)
    lead = _BADGE if stroke.glyph else 3
    width = lead + (painter.fontMetrics().horizontalAdvance(text) + 3 if text else 0)
    painter.fillRect(QRect(left, top, width, _BADGE), stroke.colour)
    if stroke.glyph:
        icon(stroke.glyph, INK.name()).paint(painter, QRect(left + 1, top + 1, _BADGE - 2, _BADGE - 2))
    if text:
        painter.setPen(INK)
        painter.drawText(QRect(left + lead, top, width, _BADGE), Qt.AlignmentFlag.AlignVCenter, text)


def badge_icon(style: BoxStyle) -> QIcon:
    """On its own colour, as in the picture, so that it shows in either theme."""
    stroke, pixmap = STROKES[style], QPixmap(4 * _BADGE, 4 * _BADGE)
    pixmap.fill(stroke.colour)
    with QPainter(pixmap) as painter:
        icon(stroke.glyph or "square-outline", INK.name()).paint(
            painter, pixmap.rect().adjusted(4, 4, -4, -4)
        )
    return QIcon(pixmap)


def class_icon(class_id: int) -> QIcon:
    """The class's colour, with the digit that is its key."""
    pixmap, font = QPixmap(4 * _BADGE, 4 * _BADGE), QFont()
    pixmap.fill(theme.class_colour(class_id))
    font.setPixelSize(3 * _BADGE)
    font.setBold(True)
    with QPainter(pixmap) as painter:
        painter.setFont(font)
        painter.setPen(INK)
        painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, str(class_id + 1))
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
    """Fills a rectangle with rounded corners."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(rect, radius, radius)
