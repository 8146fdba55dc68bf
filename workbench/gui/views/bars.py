"""The rows of controls round the picture: tools above it, and the player's below."""

from __future__ import annotations

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from workbench.core.words import clock
from workbench.gui.keys import KeyMap
from workbench.gui.state.player import SPEEDS
from workbench.gui.state.review import Tool
from workbench.gui.state.workspace import Workspace
from workbench.gui.theme import set_icon
from workbench.gui.views.parts import STRETCH, chooser, label, row, shrinkable, tool

TOOLS = {
    "prune_tool": Tool.PRUNE,
    "select_tool": Tool.SELECT,
    "draw_tool": Tool.DRAW,
    "ignore_tool": Tool.IGNORE,
}


class ToolBar(QWidget):
    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._keys = workspace, keys
        tools = [tool(keys[name], with_text=True) for name in TOOLS]
        history = [tool(keys["undo"]), tool(keys["redo"])]
        views = [
            tool(keys["compare"], with_text=True),
            *(tool(keys[name]) for name in ("zoom_fit", "appearance", "keys")),
        ]
        self.setLayout(row(*tools, 10, *history, STRETCH, *views, gap=2))
        workspace.review.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        review, project = self._workspace.review, self._workspace.project
        for name, each in TOOLS.items():
            self._keys[name].setChecked(review.tool is each)
        self._keys["compare"].setChecked(review.comparing)
        self._keys["compare"].setEnabled(self._workspace.detections.after is not None)
        self._keys["trails"].setChecked(review.trails)
        self._keys["undo"].setEnabled(project.next_undo is not None)
        self._keys["redo"].setEnabled(project.next_redo is not None)


class Transport(QWidget):
    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._player, self._keys = workspace, workspace.player, keys
        self.speed = chooser(*(f"{speed:g}×" for speed in SPEEDS), name="Speed", least_letters=3)
        self.speed.activated.connect(lambda index: self._player.set_speed(SPEEDS[index]))
        self.position, self.remark = label(), label("", "muted")
        self.remark.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._fading = QTimer(self, singleShot=True, interval=5000)
        self._fading.timeout.connect(self._show_work)
        names = ("previous_detection", "back", "play", "forward", "next_detection")
        buttons = [tool(keys[name]) for name in names]
        layout = row(*buttons, 4, self.speed, tool(keys["skip_idle"]), 8, self.position, gap=2)
        layout.addWidget(shrinkable(self.remark), 1)
        self.setLayout(layout)
        self._player.changed.connect(self._follow)
        self._player.moved.connect(self._show_position)
        self._player.shown.connect(self._show_position)
        workspace.notified.connect(self._tell)
        for job in (workspace.detections.loading, workspace.detections.filling, workspace.indexing):
            job.changed.connect(self._show_work)
        self._follow()

    def _follow(self) -> None:
        set_icon(self._keys["play"], "pause" if self._player.playing else "play")
        self._keys["skip_idle"].setChecked(self._player.skips_idle)
        self.speed.setCurrentIndex(SPEEDS.index(self._player.speed))
        # A label that changed its size with its text would lay the window out again on every frame.
        count = self._player.frame_count
        widest = self._words(count, count / self._player.fps) + "000"
        self.position.setFixedSize(self.fontMetrics().horizontalAdvance(widest), self.fontMetrics().height())
        self._show_position()

    def _words(self, frame: int, seconds: float) -> str:
        return f"{clock(seconds)}   frame {frame:,} / {self._player.frame_count:,}"

    def _show_position(self) -> None:
        player = self._player
        picture = player.pictures.get(player.frame)
        self.position.setText(
            self._words(player.frame, picture.time if picture else (player.frame - 1) / player.fps)
        )

    def _tell(self, remark: str) -> None:
        self.remark.setText(remark)
        self._fading.start()

    def _show_work(self) -> None:
        if self._fading.isActive():
            return
        detections, count, text = self._workspace.detections, self._player.frame_count, ""
        if detections.loading.busy:
            text = "Loading the detector…"
        elif self._workspace.indexing.busy:
            text = self._workspace.indexing.status()
        elif detections.filling.busy and (layer := detections.in_use):
            done = sum(map(len, layer.store.done))
            text = (
                f"Detecting: {done:,} of {count:,} frames" if done else "Detecting (slower on the first run)…"
            )
        self.remark.setText(text)
