"""What each command of the key map does on the working page."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from workbench.gui.dialogs.method import MethodDialog
from workbench.gui.dialogs.runs import RunsDialog
from workbench.gui.dialogs.small import FrameDialog, PoseDialog
from workbench.gui.views.bars import CLASS_KEYS, TOOLS
from workbench.gui.views.page import WorkPage
from workbench.project.marks import Kind

Handlers = dict[str, Callable[[], object]]
_ZOOM_STEP = 1.5
_FAR = 0.382  # of the footage; steps of this golden section spread evenly, however many are taken
_NUDGES = {
    "move_left": (-1, 0, 0, 0),
    "move_right": (1, 0, 0, 0),
    "move_up": (0, -1, 0, 0),
    "move_down": (0, 1, 0, 0),
    "narrower": (1, 0, -2, 0),
    "wider": (-1, 0, 2, 0),
    "taller": (0, -1, 0, 2),
    "shorter": (0, 1, 0, -2),
}


def page_commands(page: WorkPage) -> Handlers:
    """The handler of each command that needs an open project and touches no file."""
    return _editing(page) | _going(page) | _adapting(page) | _viewing(page)


def _editing(page: WorkPage) -> Handlers:
    workspace, review, guide = page.workspace, page.workspace.review, page.workspace.guide

    def name_pose() -> None:
        if shape := review.pointed_at():
            dialog = PoseDialog(page, workspace.labelling.marks.labels.poses, shape.text)
            dialog.ask(lambda: review.name_pose(shape, dialog.pose.currentText()))

    def deselect() -> None:
        review.restore_tool()
        review.select()
        page.canvas.setFocus()

    return {
        **{name: partial(review.set_tool, tool) for name, tool in TOOLS.items()},
        **{name: partial(review.nudge, change) for name, change in _NUDGES.items()},
        **{name: partial(review.assign_class, class_id) for class_id, name in enumerate(CLASS_KEYS)},
        "next_class": lambda: workspace.classes.choose(workspace.classes.current + 1),
        "place_box": page.canvas.place_box,
        "keyframe": review.carry,
        "pose": name_pose,
        "split": review.split,
        "join": review.join,
        "question": guide.ask,
        "correct": partial(review.judge, Kind.OBJECT),
        "false_alarm": partial(review.judge, Kind.REJECT),
        "wrong_box": partial(review.judge, Kind.MISPLACED),
        "delete": partial(review.judge, None),
        "pruned": partial(review.confirm_frame, Kind.PRUNED),
        "complete": guide.complete,
        "complete_class": partial(review.confirm_frame, Kind.COMPLETE, current_class=True),
        "check_frame": guide.check,
        "next_box": partial(review.select_next, 1),
        "previous_box": partial(review.select_next, -1),
        "deselect": deselect,
    }


def _going(page: WorkPage) -> Handlers:
    workspace, player = page.workspace, page.workspace.player

    def to_detection(step: int) -> None:
        summary = workspace.overview.summary
        if frame := summary and summary.next_appearance(player.frame, step):
            player.seek(frame)
        else:
            workspace.notified.emit("No other detection that way so far.")

    def go_to() -> None:
        dialog = FrameDialog(page, player.frame, player.frame_count)
        dialog.ask(lambda: player.show(dialog.frame.value()))

    return {
        "play": lambda: player.set_playing(not player.playing),
        "slower": partial(player.shift_speed, -1),
        "faster": partial(player.shift_speed, 1),
        "skip_idle": lambda: player.set_skips_idle(not player.skips_idle),
        "back": partial(player.step, -1),
        "forward": partial(player.step, 1),
        "back_ten": partial(player.step, -10),
        "forward_ten": partial(player.step, 10),
        "previous_detection": partial(to_detection, -1),
        "next_detection": partial(to_detection, 1),
        "elsewhere": lambda: player.show(
            (player.frame + round(_FAR * player.frame_count)) % player.frame_count + 1
        ),
        "first": partial(player.show, 1),
        "last": lambda: player.show(player.frame_count),
        "go_to": go_to,
    }


def _adapting(page: WorkPage) -> Handlers:
    workspace, learning = page.workspace, page.workspace.learning

    def cancel() -> None:
        (workspace.files if workspace.files.busy else learning).cancel()

    def choose_method() -> None:
        stored = workspace.project.settings.method_settings
        dialog = MethodDialog(page, learning.problem_with, learning.method, stored)
        dialog.ask(lambda: learning.set_method(dialog.method.name, dialog.settings))

    def choose_run() -> None:
        dialog = RunsDialog(page, learning, workspace.classes)
        dialog.ask(lambda: learning.restore(dialog.run))

    return {
        "adapt": learning.adapt,
        "automatic": lambda: learning.set_automatic(not learning.automatic),
        "stop": learning.stop,
        "cancel": cancel,
        "stricter": partial(workspace.shift_threshold, 1),
        "looser": partial(workspace.shift_threshold, -1),
        "method": choose_method,
        "runs": choose_run,
    }


def _viewing(page: WorkPage) -> Handlers:
    review = page.workspace.review
    return {
        "before": lambda: review.set_view(showing_before=not review.showing_before),
        "compare": lambda: page.show_tracklets() if review.comparing else page.show_changes(),
        "trails": lambda: review.set_view(trails=not review.trails),
        "zoom_in": partial(page.canvas.zoom, _ZOOM_STEP),
        "zoom_out": partial(page.canvas.zoom, 1 / _ZOOM_STEP),
        "zoom_fit": partial(page.canvas.zoom, 0),
        "appearance": page.show_appearance,
        "larger_thumbnails": partial(page.workspace.thumbnails.shift_tile_width, 1),
        "smaller_thumbnails": partial(page.workspace.thumbnails.shift_tile_width, -1),
        "timeline_in": partial(page.timeline.zoom, 2),
        "timeline_out": partial(page.timeline.zoom, 0.5),
        "tracklets": page.show_tracklets,
        "changes": page.show_changes,
        "next_pane": page.next_pane,
    }
