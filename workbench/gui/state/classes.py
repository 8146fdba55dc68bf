"""The classes that the project looks for, and the one that the user is working on."""

from PySide6.QtCore import QObject, Signal


class ClassSelection(QObject):
    """The current class is the one that is drawn, and whose curve and threshold the panel shows."""

    changed = Signal()

    def __init__(self, names: tuple[str, ...], parent: QObject) -> None:
        super().__init__(parent)
        self.names = names  # what every `class_id` in the window indexes
        self.current = 0

    @property
    def name(self) -> str:
        """The name of the current class."""
        return self.names[self.current]

    @property
    def several(self) -> bool:
        """Whether there is more than one class."""
        return len(self.names) > 1

    def choose(self, class_id: int) -> None:
        """Makes that the current class. Past the last one it starts again."""
        self.current = class_id % len(self.names)
        self.changed.emit()
