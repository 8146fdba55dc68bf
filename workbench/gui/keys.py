"""The commands of the window and their keys: `resources/keys.toml`, with the user's changes on top."""

import tomllib
from dataclasses import dataclass

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtGui import QAction, QKeySequence

from workbench.core.files import bundled


@dataclass(frozen=True)
class Command:
    """One entry of `resources/keys.toml`."""

    menu: str
    title: str
    keys: tuple[str, ...] = ()
    icon: str | None = None
    gap: bool = False
    checkable: bool = False
    repeats: bool = False


class KeyMap(QObject):
    """One action per command, by name: `keymap["undo"]`."""

    changed = Signal()

    def __init__(self, settings: QSettings, parent: QObject) -> None:
        super().__init__(parent)
        self._settings = settings
        menus = tomllib.loads(bundled("resources/keys.toml").read_text("utf-8"))
        self.commands = {
            name: Command(menu, **entry) for menu, entries in menus.items() for name, entry in entries.items()
        }
        self._actions = {name: _action(command, self) for name, command in self.commands.items()}
        self._apply()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def spellings(self, name: str) -> list[str]:
        """The command's keys, as this system spells them."""
        spelt = (keys.toString(QKeySequence.SequenceFormat.NativeText) for keys in self[name].shortcuts())
        return list(dict.fromkeys(text.replace("Return", "Enter") for text in spelt))

    def key(self, name: str) -> str:
        """The command's first key, or nothing."""
        return "".join(self.spellings(name)[:1])

    def rebind(self, name: str, keys: QKeySequence) -> str | None:
        """Gives the command these keys alone. Returns the command that lost them, if any."""
        loser = next((n for n, a in self._actions.items() if n != name and keys in a.shortcuts()), None)
        if loser:
            self._store(loser, [other for other in self[loser].shortcuts() if other != keys])
        self._store(name, [] if keys.isEmpty() else [keys])
        self._apply()
        return loser

    def reset(self) -> None:
        """Gives every command its default keys."""
        self._settings.remove("keys")
        self._apply()

    def _store(self, name: str, keys: list[QKeySequence]) -> None:
        self._settings.setValue(f"keys/{name}", QKeySequence.listToString(keys))

    def _apply(self) -> None:
        stored = {name: self._settings.value(f"keys/{name}") for name in self.commands}
        own = {name: QKeySequence.listFromString(text) for name, text in stored.items() if text is not None}
        # A later release may make one of the user's keys a default, and a key with two commands runs neither.
        taken = [key for keys in own.values() for key in keys]
        for name, command in self.commands.items():
            keys = own.get(name, [key for key in map(QKeySequence, command.keys) if key not in taken])
            self[name].setShortcuts([key for key in keys if not key.isEmpty()])
            self[name].setToolTip(f"{command.title.rstrip('…')}   {self.key(name)}".strip())
        self.changed.emit()


def _action(command: Command, parent: QObject) -> QAction:
    action = QAction(command.title, parent, checkable=command.checkable, autoRepeat=command.repeats)
    action.setProperty("glyph", command.icon)
    return action
