"""A message across the top of the window, which stays until it is dismissed and blocks nothing."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from workbench.gui.views.parts import button, label, row, set_role


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.remedy = button("", self._act, "primary")
        self._remedy: Callable[[], object] | None = None
        layout = row(self.remedy, button("Dismiss", self.hide), margin=7)
        layout.insertWidget(0, self.text, 1)
        self.setLayout(layout)
        self.hide()

    def tell(self, text: str) -> None:
        self.warn(text)
        set_role(self, "notice")

    def warn(self, text: str, remedy: str = "", act: Callable[[], object] | None = None) -> None:
        self.text.setText(text)
        self.remedy.setText(remedy)
        self.remedy.setVisible(act is not None)
        self._remedy = act
        set_role(self, "problem")
        self.show()

    def _act(self) -> None:
        self.hide()
        if self._remedy:
            self._remedy()
