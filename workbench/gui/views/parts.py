"""Small makers of widgets and layouts, so that a view reads like its picture."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from workbench.gui.theme import set_icon

STRETCH = None
Part = QWidget | QLayout | int | None  # a number is a gap

_NAVIGATION = {Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down}
_CONTROL = _NAVIGATION | {Qt.Key.Key_Tab, Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter}


class ThrottleTimer(QTimer):
    """A repaint that can wait until the picture has had its own, and that serves many requests at once."""

    def __init__(self, act: Callable[[], object], parent: QWidget) -> None:
        super().__init__(parent, singleShot=True, interval=50)
        self.timeout.connect(act)

    def request(self) -> None:
        """Acts soon, unless that is due already."""
        if not self.isActive():
            self.start()


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Plain text always: file and pose names must never be read as markup."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    if wrap:
        shrinkable(made)  # or one long path would widen the window
    return made


def literal(text: str) -> str:
    """For a button or a menu, which would read an ampersand as the mark of a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str) -> None:
    """Gives a widget another of the style sheet's roles."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def button(
    text: str, clicked: Callable[[], object] | None = None, role: str = "", glyph: str = ""
) -> QPushButton:
    """Takes the focus from the keyboard only, so that Space goes on meaning play after a click."""
    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", role)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    if clicked:
        made.clicked.connect(lambda: clicked())
    if glyph:
        set_icon(made, glyph)
    return made


def tool(action: QAction, with_text: bool = False) -> QToolButton:
    """A toolbar button for an action."""
    made = QToolButton()
    made.setDefaultAction(action)
    made.setIconSize(QSize(18, 18))
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if with_text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def chooser(*items: str, name: str, least_letters: int = 6) -> QComboBox:
    """A drop-down list that does not widen with its entries."""
    made = QComboBox()
    made.addItems(items)
    made.setAccessibleName(name)
    made.setMaxVisibleItems(16)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(least_letters)
    return made


def row(*parts: Part, gap: int = 6, margin: int = 0) -> QBoxLayout:
    """The parts side by side."""
    return _filled(QHBoxLayout(), parts, gap, margin)


def column(*parts: Part, gap: int = 6, margin: int = 0) -> QBoxLayout:
    """The parts one above another."""
    return _filled(QVBoxLayout(), parts, gap, margin)


def framed(layout: QLayout, role: str = "") -> QFrame:
    """A widget that holds the layout, in one of the style sheet's roles."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def shrinkable(widget: QWidget) -> QWidget:
    """Takes what width is left, and never asks for more."""
    policy = widget.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    widget.setSizePolicy(policy)
    return widget


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], gap: int, margin: int) -> QBoxLayout:
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            layout.addStretch()
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def claim_keys(event: QEvent, arrows_only: bool = False) -> bool:
    """Keeps the keys that work a focused control from being taken as the window's shortcuts."""
    if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
        plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if plain and event.key() in (_NAVIGATION if arrows_only else _CONTROL):
            event.accept()
            return True
    return False
