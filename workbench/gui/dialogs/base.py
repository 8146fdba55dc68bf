"""What the dialogs share."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from workbench.gui.views.parts import Part, button, column, label, row


class Dialog(QDialog):
    """Opens without blocking, and is deleted once it is closed."""

    def __init__(self, parent: QWidget, title: str, verb: str | None) -> None:
        """`verb` names the button that accepts. With None there is only Close."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(500)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.buttons = QDialogButtonBox()
        self.ok = button(verb or "", role="primary")
        self.buttons.addButton(button("Cancel" if verb else "Close"), QDialogButtonBox.ButtonRole.RejectRole)
        if verb:
            self.buttons.addButton(self.ok, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)

    def lay_out(self, *parts: Part) -> None:
        """Stacks the parts above the buttons."""
        self.setLayout(column(*parts, 4, self.buttons, gap=10, margin=16))
        self.ok.setDefault(True)  # it holds only once the button is in the dialog

    def ask(self, answered: Callable[[], object]) -> None:
        """Opens it, and calls `answered` if the user accepts."""
        self.accepted.connect(answered)
        self.open()


def form(*rows: tuple[str, QWidget, str]) -> QFormLayout:
    """Each row is a name, a field, and a line of help that may be empty."""
    layout = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setHorizontalSpacing(12)
    layout.setVerticalSpacing(5)
    for name, field, hint in rows:
        layout.addRow(name, field)
        if hint:
            layout.addRow("", label(hint, "hint", wrap=True))
    return layout


class DecimalField(QDoubleSpinBox):
    """A number with no trailing zeros. Entering the field selects it, so that typing replaces any words."""

    def textFromValue(self, value: float) -> str:
        point, text = self.locale().decimalPoint(), super().textFromValue(value)
        return text.rstrip("0").rstrip(point) if point in text else text

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)  # after the click that brought the focus


class PathField(QWidget):
    """A path that can be typed or browsed for."""

    changed = Signal()

    def __init__(self, path: Path | None, kinds: str, blank: str = "", saving: bool = False) -> None:
        super().__init__()
        self.kinds, self._saving = kinds, saving
        self.edit = QLineEdit(str(path or ""), placeholderText=blank, clearButtonEnabled=not saving)
        self.edit.textChanged.connect(self.changed)
        self.setLayout(row(self.edit, button("Browse…", self._browse)))

    @property
    def path(self) -> Path | None:
        """The absolute path, or None if the field is blank."""
        text = self.edit.text().strip()
        return Path(os.path.expanduser(text)).absolute() if text else None  # noqa: PTH111 (never raises)

    def set_path(self, path: Path) -> None:
        """Fills the field in."""
        self.edit.setText(str(path))

    def _browse(self) -> None:
        if self._saving:  # the dialog itself warns of a file that is there
            quietly = QFileDialog.Option.DontConfirmOverwrite
            chosen, _ = QFileDialog.getSaveFileName(
                self, "Save as", self.edit.text(), self.kinds, options=quietly
            )
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, "Choose a file", self.edit.text(), self.kinds)
        if chosen:
            self.set_path(Path(chosen))
