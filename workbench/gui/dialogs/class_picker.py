"""A list of a detector's classes to tick, with a field that searches it or names a new class."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from workbench.gui.views.parts import button, column, framed, label, row

_NAME = Qt.ItemDataRole.UserRole
_LONGEST_NAME = 60


class ClassPicker(QWidget):
    """The ticked classes come first, in the order that gives them their keys."""

    changed = Signal()

    def __init__(self, chosen: Sequence[str], labelled: Sequence[str]) -> None:
        """`labelled` are further classes to offer, because the project has had labels of them."""
        super().__init__()
        self._chosen, self._labelled = list(chosen), labelled
        self._known: Sequence[str] | None = None
        self.search = QLineEdit(placeholderText="Search, or name a new class", maxLength=_LONGEST_NAME)
        self.add = button("Add", self.add_typed)
        self.list = QListWidget()
        self.list.setAccessibleName("Classes")
        self.list.setMinimumHeight(150)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.note = label("", "small", wrap=True)
        listed = framed(column(self.list, margin=4), "card")
        self.setLayout(column(row(self.search, self.add), listed, self.note))
        self.search.textChanged.connect(self._filter)
        self.list.itemChanged.connect(self._ticked)
        self.list.itemPressed.connect(self._note_press)
        self.list.itemClicked.connect(self._toggle)
        self._state_at_press = Qt.CheckState.Unchecked
        self._fill()

    @property
    def chosen(self) -> tuple[str, ...]:
        """The ticked classes."""
        return tuple(self._chosen)

    @property
    def new(self) -> list[str]:
        """Those of them that the detector does not know."""
        return [name for name in self._chosen if self._is_new(name)]

    def set_known(self, names: Sequence[str], usual: Sequence[str]) -> None:
        """Lists a detector's classes. After another's, it unticks what only that one knew."""
        is_first, taught = self._known is None, self.new
        self._known = names
        if not is_first:
            kept = [name for name in self._chosen if name in taught or not self._is_new(name)]
            self._chosen = kept or list(usual)
        self._fill()

    def add_typed(self) -> None:
        """Ticks the class whose name was typed, which need not be listed."""
        if typed := " ".join(self.search.text().split()):
            name = next((name for name in self._names() if name.casefold() == typed.casefold()), typed)
            self._chosen = list(dict.fromkeys([*self._chosen, name]))
            self.search.clear()
            self._fill()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.search.text().strip():
            self.add_typed()
        else:
            super().keyPressEvent(event)

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._chosen, *self._labelled, *(self._known or ())]))

    def _is_new(self, name: str) -> bool:
        known = {each.casefold() for each in self._known or ()}
        parts = {part.strip() for part in name.casefold().split(",")}
        return self._known is not None and name.casefold() not in known and not parts <= known

    def _fill(self) -> None:
        self.list.clear()
        for name in self._names():
            item = QListWidgetItem(f"{name}   (new)" if self._is_new(name) else name)
            item.setData(_NAME, name)
            item.setCheckState(Qt.CheckState.Checked if name in self._chosen else Qt.CheckState.Unchecked)
            self.list.addItem(item)
        self._filter()
        self._describe()

    def _filter(self) -> None:
        typed = self.search.text().strip().casefold()
        for item in map(self.list.item, range(self.list.count())):
            item.setHidden(typed not in item.data(_NAME).casefold())
        self.add.setEnabled(bool(typed))
        self.changed.emit()

    def _note_press(self, item: QListWidgetItem) -> None:
        self._state_at_press = item.checkState()

    def _toggle(self, item: QListWidgetItem) -> None:
        """A click on the name counts as one on its box."""
        if item.checkState() == self._state_at_press:
            is_ticked = item.checkState() == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if is_ticked else Qt.CheckState.Checked)

    def _ticked(self, item: QListWidgetItem) -> None:
        name = item.data(_NAME)
        self._chosen = [other for other in self._chosen if other != name]
        if item.checkState() == Qt.CheckState.Checked:
            self._chosen.append(name)
            self.search.clear()  # it found what it was typed for, and must not become a class itself
        self._describe()

    def _describe(self) -> None:
        if not self._chosen:
            words = "Tick a class, or name a new one."
        elif self.new:
            words = (
                f"The detector does not know {', '.join(self.new)} yet. You teach it by drawing a few boxes."
            )
        else:
            words = f"Looks for {', '.join(self._chosen)}."
        self.note.setText(words)
        self.changed.emit()
