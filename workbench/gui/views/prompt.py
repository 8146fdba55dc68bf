"""The line under the picture that says what to do now, with a button for each answer."""

from __future__ import annotations

from PySide6.QtWidgets import QFrame, QPushButton

from workbench.core.boxes import NONE
from workbench.core.words import counted
from workbench.gui.keys import KeyMap
from workbench.gui.state.learning import FIRST_EXAMPLES
from workbench.gui.state.review import Tool
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.bars import CLASS_KEYS
from workbench.gui.views.parts import button, label, row, set_role

_TOOL_HINTS = {
    Tool.PRUNE: "Click a false alarm to remove it. Drag round anything missed.",
    Tool.SELECT: "Click a box to select it. Drag it or its edges to correct it.",
    Tool.DRAW: "Drag closely round the missed {}.",
    Tool.IGNORE: "Drag round a region that should count neither way, on any frame.",
}
_VERDICTS = {"correct": "Correct", "false_alarm": "False alarm", "wrong_box": "Wrong box"}
_ORDER = (
    *_VERDICTS,
    "question",
    "split",
    "join",
    "keyframe",
    "pose",
    "delete",
    "pruned",
    "complete",
    "check_frame",
    "elsewhere",
    "adapt",
)
_Offer = tuple[str, dict[str, str]]  # the words, and a button's title by command


class PromptBar(QFrame):
    """Says what the tool, the selection or the guided round asks for next."""

    def __init__(self, workspace: Workspace, keys: KeyMap) -> None:
        super().__init__()
        self._workspace, self._keys = workspace, keys
        self.text = label(wrap=True)
        self.buttons: dict[str, QPushButton] = {name: button("", keys[name].trigger) for name in _ORDER}
        layout = row(*self.buttons.values(), gap=4)
        layout.insertWidget(0, self.text, 1)
        layout.setContentsMargins(10, 0, 6, 0)
        self.setLayout(layout)
        self.setFixedHeight(max(42, 2 * self.fontMetrics().height() + 8))
        self._shown: object = None
        for signal in (
            workspace.review.changed,
            workspace.guide.changed,
            workspace.player.changed,
            workspace.classes.changed,
            workspace.learning.job.changed,
            keys.changed,
        ):
            signal.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        guide = self._workspace.guide
        words, titles = self._offer()
        is_guided = guide.asking or guide.checking or not titles.keys().isdisjoint(("elsewhere", "adapt"))
        set_role(self, "notice" if is_guided else "card")
        shown = words, {name: f"{title}   {self._keys.key(name)}" for name, title in titles.items()}
        if shown == self._shown:
            return
        self._shown = shown
        self.text.setText(words)
        for name, each in self.buttons.items():
            each.setText(shown[1].get(name, ""))
            each.setToolTip(self._keys[name].toolTip())
            each.setVisible(name in titles)

    def _offer(self) -> _Offer:
        review, guide, classes = self._workspace.review, self._workspace.guide, self._workspace.classes
        if offer := self._teaching_offer():
            return offer
        if review.tool in (Tool.DRAW, Tool.IGNORE):
            return _TOOL_HINTS[review.tool].format(classes.name), {}
        if guide.asking and len(review.selection):
            name = classes.names[review.selection.class_id[0]].replace(",", " or ")
            answers = {
                "correct": "Yes",
                "false_alarm": "No",
                "wrong_box": "Yes, wrong box",
                "question": "Skip",
            }
            return (
                f"Is this {'an' if name[:1].lower() in 'aeiou' else 'a'} {name}?{self._class_hint()}",
                answers,
            )
        if guide.checking:
            left = len(self._workspace.labelling.marks.pending_checks)
            words = f"{left} to go. Click false alarms away. Click a ? if it is real, and draw any others."
            return words, {"complete": "All boxed", "check_frame": "Later"}
        if review.selected_label:
            if review.selected_label.style is BoxStyle.IGNORED:
                return "Whatever lies in here counts neither way.", {"delete": "Delete"}
            words = (
                f"Drag it or its edges to adjust.{self._class_hint()}"
                if review.current
                else "Carry your box here, then move it."
            )
            return words, {"keyframe": "Carry here", "pose": "Pose", "delete": "Delete"}
        if len(review.selection):
            return self._selection_offer()
        return _TOOL_HINTS[review.tool] + self._class_hint("a box's"), {"pruned": "The rest is correct"}

    def _teaching_offer(self) -> _Offer | None:
        """Leads the user through the first boxes of a class that the detector does not know."""
        learning, classes = self._workspace.learning, self._workspace.classes
        guide, tool = self._workspace.guide, self._workspace.review.tool
        is_busy = learning.job.busy or guide.asking or guide.checking or tool is Tool.IGNORE
        if is_busy or not learning.is_new(classes.current):
            return None
        drawn = learning.examples_of(classes.current)
        if drawn >= FIRST_EXAMPLES:
            return f"{drawn} boxes are enough to start learning “{classes.name}”.", {"adapt": "Adapt"}
        words = f"Teach “{classes.name}”: drag round {FIRST_EXAMPLES} examples, on different frames."
        return f"{words} {drawn} so far." if drawn else words, {"elsewhere": "Another frame"}

    def _class_hint(self, whose: str = "its") -> str:
        count = min(len(self._workspace.classes.names), len(CLASS_KEYS))
        first, last = (self._keys.key(CLASS_KEYS[at]) for at in (0, count - 1))
        return f" Keys {first}–{last} change {whose} class." if count > 1 else ""

    def _selection_offer(self) -> _Offer:
        selection, tracks = self._workspace.review.selection, self._workspace.detections.tracks
        if len(selection) > 1:
            return counted(len(selection), "tracklet"), _VERDICTS | (
                {"join": "Join"} if len(selection) == 2 else {}
            )
        if selection.track[0] == NONE:
            return "One box", _VERDICTS
        (at,) = tracks.rows(selection.track)
        return f"Tracklet, frames {tracks.table.first[at]:,}–{tracks.table.last[at]:,}", _VERDICTS | {
            "split": "Split"
        }
