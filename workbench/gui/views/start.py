"""The start page: the sample, a file, or a recent project."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from workbench.core.files import bundled
from workbench.gui.keys import KeyMap
from workbench.gui.theme import colours, icon
from workbench.gui.views.parts import STRETCH, button, column, framed, label, row

_STEPS = (
    ("Correct", "Click false alarms away and draw what was missed."),
    ("Adapt", "The detector learns your camera, and the curve shows the gain."),
    ("Export", "One file that runs on a CPU. Nothing is uploaded."),
)


class StartPage(QWidget):
    """What the window shows while no project is open."""

    chosen = Signal(Path)

    def __init__(self, keys: KeyMap) -> None:
        super().__init__()
        logo = label()
        logo.setPixmap(QIcon(str(bundled("resources/icons/app.svg"))).pixmap(60, 60))
        words = column(
            label("Detector Workbench", "title"),
            label("Fit a detector to your own camera, in a minute.", "muted"),
            gap=0,
        )
        self.open = button(" Open footage…", keys["open"].trigger, "primary", "folder-open-outline")
        self.sample = button(" Try the sample", keys["open_sample"].trigger, glyph="play-circle-outline")
        self.folder = button(" Open a folder…", keys["open_folder"].trigger, glyph="folder-multiple-outline")
        self.folder.setToolTip("A camera's recordings, which open as one timeline, or its pictures.")
        for each in (self.open, self.folder, self.sample):
            each.setMinimumSize(170, 38)
        self.hint = label("", "muted")
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        drop = framed(
            column(
                row(STRETCH, self.open, self.folder, self.sample, STRETCH, gap=10),
                self.hint,
                gap=14,
                margin=34,
            ),
            "drop",
        )
        steps = row(gap=10)
        for title, text in _STEPS:
            card = column(label(title, "heading"), label(text, "muted", wrap=True), STRETCH, gap=3, margin=12)
            steps.addWidget(framed(card, "card"), 1)
        self._recent_title = label("Recent projects", "heading")
        self.recent = QListWidget()
        self.recent.setIconSize(QSize(16, 16))
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.setFixedHeight(170)
        self.recent.itemClicked.connect(self._pick)
        self.recent.itemActivated.connect(self._pick)
        page = framed(
            column(
                row(logo, words, STRETCH, gap=16), 10, drop, steps, 6, self._recent_title, self.recent, gap=10
            )
        )
        page.setFixedWidth(660)
        self.setLayout(column(STRETCH, row(STRETCH, page, STRETCH), STRETCH))
        self.set_opening(None)

    def set_opening(self, name: str | None) -> None:
        """Says what is being opened, or with None how to open something."""
        self.hint.setText(f"Opening {name}…" if name else "or drop a video, a folder or a project here")

    def set_recent(self, projects: Mapping[Path, Path]) -> None:
        """Each project with its footage."""
        self.recent.clear()
        for path, footage in projects.items():
            item = QListWidgetItem(
                icon("filmstrip", colours().muted), f"{footage.name}   ·   {footage.parent}"
            )
            item.setData(Qt.ItemDataRole.UserRole, str(path))
            self.recent.addItem(item)
        self._recent_title.setVisible(bool(projects))
        self.recent.setVisible(bool(projects))

    def _pick(self, item: QListWidgetItem) -> None:
        self.chosen.emit(Path(item.data(Qt.ItemDataRole.UserRole)))
