"""The rows of controls round the picture: tools above it, and the player's below."""

from __future__ import annotations

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QWidget

from workbench.core.words import clock
from workbench.gui.keys import KeyMap
from workbench.gui.state.classes import ClassSelection
from workbench.gui.state.player import SPEEDS
from workbench.gui.state.review import Tool
from workbench.gui.state.workspace import Workspace
from workbench.gui.theme import set_icon
from workbench.gui.views.painting import class_icon
from workbench.gui.views.parts import STRETCH, button, chooser, label, literal, row, shrinkable, tool

TOOLS = {
    "prune_tool": Tool.PRUNE,
    "select_tool": Tool.SELECT,
    "draw_tool": Tool.DRAW,
    "ignore_tool": Tool.IGNORE,
}
WALL_CLOCK = "%Y-%m-%d %H:%M:%S"
_NAME_WIDTH = 190  # pixels
CLASS_KEYS = tuple(f"class_{number}" for number in range(1, 10))


class ClassChooser(QComboBox):
    """Shows and sets the current class. Its last entry opens the list of all classes."""

    def __init__(self, classes: ClassSelection, keys: KeyMap) -> None:
        super().__init__(maxVisibleItems=16)
        self._classes, self._keys = classes, keys
        self.setAccessibleName("Class")
        self.setToolTip("The class that you draw, and whose curve and threshold the panel shows.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(min(max(map(len, classes.names)), 12))
        for class_id, name in enumerate(classes.names):
            self.addItem(class_icon(class_id), name)
        self.addItem("Add or remove classes…")
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 16)
        self.activated.connect(self._chosen)
        classes.changed.connect(self._follow)

    def _chosen(self, index: int) -> None:
        if index < len(self._classes.names):
            self._classes.choose(index)
        else:
            self._follow()
            self._keys["classes"].trigger()

    def _follow(self) -> None:
        self.setCurrentIndex(self._classes.current)


class ToolBar(QWidget):
    """The tools, the current class, undo and redo, and the view's options."""

    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._keys = workspace, keys
        tools = [tool(keys[name], with_text=True) for name in TOOLS]
        history = [tool(keys["undo"]), tool(keys["redo"])]
        views = [
            tool(keys["compare"], with_text=True),
            *(tool(keys[name]) for name in ("zoom_fit", "appearance", "keys")),
        ]
        self.current_class = ClassChooser(workspace.classes, keys)
        names = workspace.classes.names
        for class_id, name in enumerate(CLASS_KEYS):
            keys[name].setVisible(class_id < len(names))
            keys[name].setText(literal(names[class_id]) if class_id < len(names) else "")
        self.setLayout(row(*tools, 6, self.current_class, 6, *history, STRETCH, *views, gap=2))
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
    """The player's buttons, the position and recording, and a line for passing remarks."""

    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._player, self._keys = workspace, workspace.player, keys
        self.speed = chooser(*(f"{speed:g}×" for speed in SPEEDS), name="Speed", least_letters=3)
        self.speed.activated.connect(lambda index: self._player.set_speed(SPEEDS[index]))
        self.position, self.remark = label(), label("", "muted")
        self.remark.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.recording = button("", keys["recordings"].trigger, "link")
        self.recording.setToolTip("This recording, and the camera's time. Click to correct its start.")
        self.recording.setFixedSize(self._recording_width(), self.fontMetrics().height() + 4)
        self._fading = QTimer(self, singleShot=True, interval=5000)
        self._fading.timeout.connect(self._show_work)
        names = ("previous_detection", "back", "play", "forward", "next_detection")
        buttons = [tool(keys[name]) for name in names]
        layout = row(
            *buttons, 4, self.speed, tool(keys["skip_idle"]), 8, self.position, self.recording, gap=2
        )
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
        widest = self._words(count, float(self._player.times.at(count))) + "000"
        self.position.setFixedSize(self.fontMetrics().horizontalAdvance(widest), self.fontMetrics().height())
        self._show_position()

    def _words(self, frame: int, seconds: float) -> str:
        return f"{clock(seconds)}   frame {frame:,} / {self._player.frame_count:,}"

    def _show_position(self) -> None:
        player = self._player
        picture = player.pictures.get(player.frame)
        self.position.setText(
            self._words(player.frame, picture.time if picture else float(player.times.at(player.frame)))
        )
        video = self._workspace.video
        if picture:  # so the footage has been read that far, and neither call waits
            moment = video.wall_clock(picture.number)
            name = self._shortened(video.recordings[video.locate(picture.number)[0]].path.name)
            self.recording.setText(literal(f"{name}   {moment:{WALL_CLOCK}}" if moment else name))

    def _shortened(self, name: str) -> str:
        return self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _NAME_WIDTH)

    def _recording_width(self) -> int:
        recordings, width = self._workspace.video.recordings, self.fontMetrics().horizontalAdvance
        longest = max((each.path.name for each in recordings), key=len)
        is_dated = any(each.start for each in recordings)
        return min(width(longest), _NAME_WIDTH) + is_dated * width("   0000-00-00 00:00:00") + 12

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
