"""A message that floats over the picture, stays until it is dismissed, and blocks nothing."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtWidgets import QFrame, QWidget

from workbench.gui.views.parts import button, label, row, set_role

_MARGIN = 8
_WIDEST = 760


class Banner(QFrame):
    """One message with an optional remedy. It is in no layout, so showing it moves nothing."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.remedy = button("", self._act, "primary")
        self._remedy: Callable[[], object] | None = None
        self._parent = self._anchor = parent
        self._row = row(self.remedy, button("Dismiss", self.hide), margin=7)
        self._row.insertWidget(0, self.text, 1)
        self.setLayout(self._row)
        self.hide()
        parent.installEventFilter(self)

    def float_over(self, anchor: QWidget | None) -> None:
        """Keeps the banner at the top of that widget, or with None at the top of its parent."""
        if self._anchor is not self._parent:
            self._anchor.removeEventFilter(self)
        self._anchor = anchor or self._parent
        self._anchor.installEventFilter(self)
        self._place()

    def tell(self, text: str, remedy: str = "", act: Callable[[], object] | None = None) -> None:
        """Shows a notice."""
        self.warn(text, remedy, act)
        set_role(self, "notice")

    def warn(self, text: str, remedy: str = "", act: Callable[[], object] | None = None) -> None:
        """Shows a problem. `remedy` names the button that calls `act`."""
        self.text.setText(text)
        self.remedy.setText(remedy)
        self.remedy.setVisible(act is not None)
        self._remedy = act
        set_role(self, "problem")
        self.show()
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and not self.isHidden():
            self._place()
        return False

    def _place(self) -> None:
        width = min(self._anchor.width() - 2 * _MARGIN, _WIDEST)
        corner = self._anchor.mapTo(self._parent, QPoint((self._anchor.width() - width) // 2, _MARGIN))
        self.setGeometry(corner.x(), corner.y(), width, self._row.totalHeightForWidth(width) + 2)
        self.raise_()

    def _act(self) -> None:
        self.hide()
        if self._remedy:
            self._remedy()
