"""Colours, the style sheet and icons, light and dark."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QBrush, QColor, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from workbench.core.files import bundled

# Marks lie on footage, so both themes share them. They follow Okabe and Ito's palette, which stays
# distinct under the common kinds of colour blindness, and each mark also has a shape of its own.
SKY = QColor("#56b4e9")
GREEN = QColor("#1fc99a")
VERMILION = QColor("#f26b21")
YELLOW = QColor("#f0e442")
PINK = QColor("#f08fc8")
GREY = QColor("#b4bac4")
INK = QColor("#10141a")
# For detections, by class. None is near a verdict's colour, and with several classes a box is named too.
_CLASS_COLOURS = (SKY, *map(QColor, ("#c3a1ff", "#ffffff", "#e3b778", "#7ff0f0", "#8c9bff", "#c5e384")))


@dataclass(frozen=True)
class Colours:
    """A theme. The style sheet refers to its colours by these names."""

    window: str
    card: str
    field: str
    stage: str  # behind the picture
    line: str
    text: str
    muted: str
    accent: str
    on_accent: str
    tint: str  # behind what is selected
    warning: str


DARK = Colours(
    window="#16191f", card="#1e222a", field="#2a303a", stage="#0e1014", line="#343b47", text="#e6e9ee",
    muted="#98a1af", accent="#56b4e9", on_accent="#08131c", tint="#24425a", warning="#f5b85a",
)  # fmt: skip
LIGHT = Colours(
    window="#f1f3f6", card="#ffffff", field="#e9edf2", stage="#dde1e7", line="#d0d6de", text="#1b212a",
    muted="#5c6675", accent="#0072b2", on_accent="#ffffff", tint="#cfe6f7", warning="#9a5400",
)  # fmt: skip


_in_use = DARK


def class_colour(class_id: int) -> QColor:
    """The colour of that class's detections."""
    return _CLASS_COLOURS[class_id % len(_CLASS_COLOURS)]


def colours() -> Colours:
    """The theme in use."""
    return _in_use


def apply_theme(window: QWidget, chosen: Colours) -> None:
    """Puts a theme in use, and restyles the window and its icons."""
    global _in_use
    _in_use, role = chosen, QPalette.ColorRole
    palette = QPalette(QColor(chosen.field), QColor(chosen.window))
    for colour, roles in {
        chosen.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText),
        chosen.card: (role.Base, role.AlternateBase, role.ToolTipBase),
        chosen.muted: (role.PlaceholderText,),
        chosen.tint: (role.Highlight,),
        chosen.accent: (role.Accent, role.Link),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.muted))
    QApplication.setPalette(palette)
    sheet = Template(bundled("resources/style.qss").read_text("utf-8"))
    window.setStyleSheet(sheet.substitute(asdict(chosen), icons=bundled("resources/icons").as_posix()))
    owners: list[QAction | QAbstractButton] = [*window.findChildren(QAction)]
    for owner in [*owners, *window.findChildren(QAbstractButton)]:
        if name := owner.property("glyph"):
            set_icon(owner, name)


def set_icon(owner: QAction | QAbstractButton, name: str) -> None:
    """Gives it a Material Design icon that follows the theme."""
    owner.setProperty("glyph", name)
    owner.setIcon(icon(name, colours().on_accent if owner.property("role") == "primary" else colours().text))


@cache
def icon(name: str, colour: str) -> QIcon:
    """A Material Design icon in one colour."""
    # Drawn once: qtawesome's own icons run Python on every repaint.
    made = QIcon()
    for mode, ink in (
        (QIcon.Mode.Normal, QColor(colour)),
        (QIcon.Mode.Disabled, faded(GREY.darker(140), 0.55)),
    ):
        made.addPixmap(qtawesome.icon(f"mdi6.{name}", color=ink).pixmap(72, 72), mode)
    return made


def faded(colour: QColor | str, opacity: float) -> QColor:
    """The colour at that opacity."""
    changed = QColor(colour)
    changed.setAlphaF(opacity)
    return changed


def hatching(colour: QColor | str) -> QBrush:
    """A brush of diagonal lines."""
    return QBrush(QColor(colour), Qt.BrushStyle.BDiagPattern)
