"""The working page: gallery, picture and timeline, and the panel."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPoint, QSettings, Qt
from PySide6.QtWidgets import QMenu, QSplitter, QTabWidget, QWidget

from workbench.gui.keys import KeyMap
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.appearance import AppearancePopup
from workbench.gui.views.bars import CLASS_KEYS, ToolBar, Transport
from workbench.gui.views.canvas import FrameView
from workbench.gui.views.changes import ChangesView
from workbench.gui.views.gallery import Gallery
from workbench.gui.views.panel import Panel
from workbench.gui.views.parts import column, framed
from workbench.gui.views.prompt import PromptBar
from workbench.gui.views.timeline import Timeline

_AUTOMATIC = "adapt/automatic"
_BOX_MENU = ("correct", "false_alarm", "wrong_box", "delete", "split", "join", "keyframe", "pose")


class WorkPage(QWidget):
    """All the views of one workspace, in splitters whose sizes are remembered."""

    def __init__(self, workspace: Workspace, keys: KeyMap, settings: QSettings) -> None:
        super().__init__()
        self.workspace, self.keys, self._settings = workspace, keys, settings
        self.canvas, self.timeline, self.panel = (
            FrameView(workspace),
            Timeline(workspace),
            Panel(workspace, keys),
        )
        self.gallery, self.changes = Gallery(workspace), ChangesView(workspace)
        self.prompt, self.transport = PromptBar(workspace, keys), Transport(workspace, keys)
        self.tools = ToolBar(workspace, keys)
        self.appearance = AppearancePopup(workspace, settings, self)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setDrawBase(False)
        for view, title in ((self.gallery, "Tracklets"), (self.changes, "Changes")):
            view.setContentsMargins(0, 6, 0, 0)
            self.tabs.addTab(view, title)
        stage = column(self.tools, self.canvas, self.prompt, gap=5)
        stage.setStretch(1, 1)
        below = column(self.transport, self.timeline, gap=3)
        below.setStretch(1, 1)
        self._across = _splitter(
            Qt.Orientation.Horizontal, {framed(column(self.tabs, margin=8), "card"): 276, framed(stage): 0}
        )
        self._down = _splitter(Qt.Orientation.Vertical, {self._across: 0, framed(below): 135})
        self._beside = _splitter(Qt.Orientation.Horizontal, {self._down: 0, self.panel: 325})
        self._splitters = {"across": self._across, "down": self._down, "beside": self._beside}
        for name, splitter in self._splitters.items():
            if state := settings.value(f"layout/{name}"):
                splitter.restoreState(state)
        layout = column(self._beside)
        layout.setContentsMargins(8, 4, 8, 8)
        self.setLayout(layout)
        self.box_menu = QMenu(self)
        self.box_menu.addActions([keys[name] for name in _BOX_MENU])
        if workspace.classes.several:
            self.box_menu.addSeparator()
            self.box_menu.addActions([keys[name] for name in CLASS_KEYS])
        self.canvas.menu_wanted.connect(self._pop_up)
        self.panel.changes_wanted.connect(self.show_changes)
        workspace.learning.set_automatic(bool(settings.value(_AUTOMATIC, True, bool)))
        workspace.learning.automatic_changed.connect(partial(settings.setValue, _AUTOMATIC))

    def remember_layout(self) -> None:
        """Stores the splitters' sizes."""
        for name, splitter in self._splitters.items():
            self._settings.setValue(f"layout/{name}", splitter.saveState())

    def show_appearance(self) -> None:
        """Opens the sliders at the picture's top right corner."""
        self.appearance.open_at(self.canvas.mapToGlobal(self.canvas.rect().topRight()))

    def show_changes(self) -> None:
        """Shows what adaptation changed, in the list and in the picture."""
        self.changes.show_first()
        self.tabs.setCurrentWidget(self.changes)
        self.workspace.review.set_view(comparing=self.workspace.detections.after is not None)

    def show_tracklets(self) -> None:
        """Shows the gallery, and the picture without the comparison."""
        self.tabs.setCurrentWidget(self.gallery)
        self.workspace.review.set_view(comparing=False)

    def next_pane(self) -> None:
        """Picture, the gallery's grid and its choices, the panel, and round again."""
        shown = self.tabs.currentWidget()
        choices = self.gallery.choosers if shown is self.gallery else [self.changes.kind]
        grid = self.gallery.grid if shown is self.gallery else self.changes.grid
        panes: list[QWidget] = [self.canvas, grid, *choices, self.panel.mode]
        at = next((place for place, pane in enumerate(panes) if pane.hasFocus()), -1)
        panes[(at + 1) % len(panes)].setFocus(Qt.FocusReason.TabFocusReason)

    def _pop_up(self, where: QPoint) -> None:
        self.box_menu.popup(where)


def _splitter(orientation: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
    """The part whose size is 0 takes the room that is left."""
    splitter = QSplitter(orientation, handleWidth=8, childrenCollapsible=False)
    for place, (part, size) in enumerate(sizes.items()):
        splitter.addWidget(part)
        splitter.setStretchFactor(place, 0 if size else 1)
    splitter.setSizes([size or 1 for size in sizes.values()])
    return splitter
