"""The shortcut sheet, where any key can be changed."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QDialogButtonBox,
    QKeySequenceEdit,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from workbench.gui.dialogs.base import Dialog
from workbench.gui.keys import KeyMap
from workbench.gui.views.parts import button, column, framed, label, row

_NAME = Qt.ItemDataRole.UserRole
_MOUSE = "Mouse: scroll to zoom, drag with the right button to pan, Ctrl+click to select several."


class KeysDialog(Dialog):
    """Lists every command with its keys, and takes a new key for the one that is picked."""

    def __init__(self, parent: QWidget, keys: KeyMap) -> None:
        super().__init__(parent, "Keys", None)
        self.resize(560, 620)
        self._keys = keys
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.sheet = QTreeWidget(columnCount=2)
        self.sheet.setHeaderHidden(True)
        self.sheet.setRootIsDecorated(False)
        self.sheet.setIndentation(10)
        self.sheet.setColumnWidth(0, 320)
        self.items: dict[str, QTreeWidgetItem] = {}
        menus: dict[str, QTreeWidgetItem] = {}
        for name, command in sorted(keys.commands.items(), key=lambda entry: entry[1].menu != "Review"):
            if command.menu not in menus:
                menus[command.menu] = self._heading(command.menu)
            self.items[name] = QTreeWidgetItem(menus[command.menu], [command.title.rstrip("…")])
            self.items[name].setData(0, _NAME, name)
        self.sheet.expandAll()
        self.editor = QKeySequenceEdit(maximumSequenceLength=1)
        self.editor.setEnabled(False)
        self.editor.setFinishingKeyCombinations([])  # so that Tab can be a key too
        self.note = label("Pick a command to change its key.", "muted", wrap=True)
        self.buttons.addButton(
            button("Restore the defaults", keys.reset), QDialogButtonBox.ButtonRole.ResetRole
        )
        sheet = framed(column(self.sheet, margin=6), "card")
        changing = row(self.note, self.editor)
        changing.setStretch(0, 1)
        self.lay_out(self.search, sheet, changing, label(_MOUSE, "small", wrap=True))
        self.search.textChanged.connect(self._filter)
        self.sheet.itemClicked.connect(self._listen)
        self.sheet.itemActivated.connect(self._listen)
        self.editor.keySequenceChanged.connect(self._rebind)
        keys.changed.connect(self._show_keys)
        self._show_keys()

    def _heading(self, title: str) -> QTreeWidgetItem:
        item, font = QTreeWidgetItem(self.sheet, [title]), self.font()
        font.setBold(True)
        item.setFont(0, font)
        item.setFlags(Qt.ItemFlag.ItemIsEnabled)
        return item

    def _show_keys(self) -> None:
        for name, item in self.items.items():
            item.setText(1, "   ".join(self._keys.spellings(name)))

    def _filter(self, text: str) -> None:
        for item in self.items.values():
            item.setHidden(text.casefold() not in f"{item.text(0)} {item.text(1)}".casefold())

    def _listen(self, item: QTreeWidgetItem) -> None:
        if item.data(0, _NAME):
            self.note.setText(f"Press the new key for “{item.text(0)}”.")
            self.editor.setEnabled(True)
            self.editor.clear()
            self.editor.setFocus()

    def _rebind(self, keys: QKeySequence) -> None:
        item = self.sheet.currentItem()
        name = item and item.data(0, _NAME)
        if name and not keys.isEmpty():
            loser = self._keys.rebind(name, keys)
            self.note.setText(
                f"That key was taken from “{self.items[loser].text(0)}”." if loser else "Changed."
            )
            self.sheet.setFocus()
            self.editor.setEnabled(False)
