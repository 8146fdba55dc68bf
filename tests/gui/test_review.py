"""Verdicts, drawing and the other edits, by mouse and by keyboard."""

from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from tests.gui.user import CTRL, RIGHT
from tests.gui.yard import FRAMES, tile_of, walker
from tests.support.scenes import POST
from workbench.gui.state.review import Tool
from workbench.jobs.checks import propose_check_frames
from workbench.project import edits
from workbench.project.marks import Kind
from workbench.project.store import Project


def test_a_click_rejects_a_tracklet_at_once_and_can_be_undone(user, yard):
    user.go_to(5)
    assert user.styles() == ["DETECTION"] * 3
    user.click_box(POST)
    assert user.styles() == ["DETECTION", "DETECTION", "FALSE_ALARM"]
    assert (user.labels.rejects.frame.tolist(), len(user.spread.rejects)) == ([5], 39)
    with Project.open(yard) as stored:
        assert len(stored.marks.labels.rejects) == 1
    user.go_to(60)
    user.press("Ctrl+Z")
    assert (user.arrive(), len(user.workspace.project.marks)) == (5, 0)
    user.press("Ctrl+Shift+Z")
    assert len(user.labels.rejects) == 1
    user.click_box(POST)
    assert len(user.workspace.project.marks) == 0


def test_large_edits_are_stored_off_the_gui_thread_and_in_order(user, monkeypatch):
    monkeypatch.setattr("workbench.gui.state.labelling._QUICK_ROWS", 10)
    user.click_box(POST)
    user.settle()
    user.draw(walker(3, 1))
    user.press("Ctrl+Z", "Return")
    user.settle()
    assert (len(user.labels.rejects), len(user.labels.objects), user.workspace.project.clicks) == (1, 2, 2)
    assert user.styles() == ["CORRECT", "CORRECT", "FALSE_ALARM"]


def test_edits_that_wait_their_turn_are_stored_though_the_window_closes(user, yard, monkeypatch):
    monkeypatch.setattr("workbench.gui.state.labelling._QUICK_ROWS", -1)
    for frame in range(1, 9):
        user.workspace.labelling.do(edits.draw, frame, walker(3, frame))
    user.window.close()
    with Project.open(yard) as project:
        assert project.marks.labels.objects.frame.tolist() == list(range(1, 9))


def test_only_enter_a_and_g_confirm(user):
    user.press("F", "V", "D")
    assert (user.arrive(), len(user.labels.objects)) == (11, 0)
    user.point_at(walker(1, 11))
    user.press("A")
    assert len(user.labels.objects) == 1
    user.point_at(POST)
    user.press("W")
    assert (len(user.labels.misplaced), len(user.spread.misplaced)) == (1, 0)
    user.press("Return")
    assert (len(user.labels.objects), user.labels.complete) == (2, frozenset())
    assert user.workspace.frame_note() == "Pruned"
    user.press("G")
    assert user.labels.complete == {11}


def test_a_box_is_drawn_moved_resized_carried_and_deleted(user):
    missed = walker(3, 1)
    user.draw(missed)
    assert user.labels.objects.xywh[0] == pytest.approx(missed, abs=0.6)
    x, y, width, height = user.labels.objects.xywh[0]
    user.drag(user.page.canvas, user.spot(x + width, y + height), user.spot(x + width + 8, y + height + 4))
    user.drag(user.page.canvas, user.middle(missed), user.middle(missed - np.array([10, 0, 0, 0])))
    assert user.labels.objects.xywh[0] == pytest.approx((x - 10, y, width + 8, height + 4), abs=1)
    user.press("V")
    user.arrive()
    user.press("K", *["Shift+Right"] * 10)
    interpolated = user.spread.objects
    assert interpolated.frame.tolist() == list(range(2, 11))
    assert interpolated.on(6).xywh[0, 0] == pytest.approx(x - 5, abs=1)
    user.press("Del")
    assert (len(user.labels.objects), len(user.spread.objects)) == (1, 0)


def test_n_draws_over_a_box_and_i_ignores_a_region(user):
    user.press("N")
    user.draw((214, 110, 20, 40))
    assert (len(user.labels.objects), user.workspace.review.tool) == (1, Tool.PRUNE)
    user.press("Ctrl+Z", "I")
    user.draw((200, 90, 38, 60))
    user.go_to(80)
    assert user.styles() == ["DETECTION", "DETECTION", "IGNORED"]
    user.press("Return")
    assert len(user.labels.objects) == 2


def test_the_keyboard_alone_selects_judges_draws_and_names_a_pose(user):
    user.press("Up", "X")
    assert user.labels.rejects.xywh.tolist() == [list(POST)]
    user.press("Shift+N", "Ctrl+Shift+Up", "O")
    user.dialog.pose.setCurrentText("<b>sitting</b>")
    user.accept()
    assert (user.labels.poses, user.labels.objects.height.tolist()) == (("<b>sitting</b>",), [34])
    user.press("Esc", "F6", "Home")
    assert user.page.gallery.grid.hasFocus()
    user.press("Right")
    assert len(user.workspace.review.selection)
    user.press("F6", "F6", "F6", "Tab")
    assert user.page.panel.isAncestorOf(user.window.focusWidget()) and not user.workspace.guide.asking


def test_a_split_keeps_a_verdict_to_its_half_and_a_join_mends_it(user):
    def tracklets():
        user.settle()
        return len(user.workspace.detections.tracks.table)

    whole = tracklets()
    user.go_to(30)
    user.press("S")
    user.click_box(walker(1, 30))
    user.press("T")
    assert tracklets() == whole + 1
    user.press("X")
    assert user.spread.rejects.frame.tolist() == list(range(31, FRAMES + 1))
    user.press("Ctrl+Z")
    user.click_box(walker(1, 30))
    user.go_to(10)
    user.click_box(walker(1, 10), CTRL)
    user.click(user.page.prompt.buttons["join"])
    assert tracklets() == whole
    user.press("Ctrl+Z")
    assert tracklets() == whole + 1


def test_tab_asks_and_each_answer_brings_the_next_question(user):
    user.press("Tab")
    assert user.page.prompt.text.text() == "Is this a person?"
    asked = []
    while user.workspace.guide.asking:
        user.arrive()
        asked.append(box := user.workspace.review.selection)
        assert user.workspace.player.frame == box.frame[0]
        is_post = box.xywh[0, 0] == POST[0]
        user.click(user.page.prompt.buttons["false_alarm" if is_post else "correct"])
    assert asked[0].xywh[0, 0] == POST[0] and user.page.prompt.property("role") == "card"
    assert (len(asked), len(user.labels.rejects), len(user.labels.objects)) == (4, 2, 2)


def test_check_frames_come_prefilled_with_movement_pointed_out(user, monkeypatch):
    monkeypatch.setattr(
        "workbench.gui.state.guide.propose_check_frames", partial(propose_check_frames, seed=0)
    )
    user.click(user.page.panel.check)
    frames = user.workspace.project.marks.pending_checks
    assert len(frames) == 10
    pointed_out = 0
    for _ in frames:
        user.settle()
        assert user.arrive() in frames and user.workspace.guide.checking
        pointed_out += "CANDIDATE" in user.styles()
        if user.workspace.player.frame <= 40:
            user.click_box(POST)
        user.press("G")
    assert pointed_out >= 3
    assert (user.labels.checks, len(user.spread.rejects)) == (set(frames), 0)
    user.settle()
    assert "too little to rely on" in user.page.panel.results.evidence.text()


def test_the_gallery_groups_sorts_filters_and_takes_one_verdict_for_many(user):
    gallery, grid = user.page.gallery, user.page.gallery.grid
    assert (len(grid.tiles.boxes), grid.tiles.badge(tile_of(grid))[1]) == (3, "×2")
    user.click_tile(grid, tile_of(grid))
    user.press("X")
    assert len(user.labels.rejects) == 2
    user.choose(gallery.filter, "No verdict")
    user.settle()
    user.choose(gallery.sort, "Highest score")
    assert len(grid.tiles.boxes) == 2 and grid.tiles.boxes.score[0] > grid.tiles.boxes.score[1]
    user.click_tile(grid, 0)
    user.click_tile(grid, 1, CTRL)
    user.press("A")
    assert (len(user.labels.objects), user.workspace.project.clicks) == (2, 2)
    user.settle()
    user.choose(gallery.filter, "False alarms")
    assert grid.tiles.boxes.xywh.tolist() == [list(POST)] * 2


def test_a_thumbnail_plays_under_the_pointer(user, qtbot):
    grid = user.page.gallery.grid
    cell = grid.visualRect(grid.model().index(0 if tile_of(grid) else 1))
    qtbot.mouseMove(grid.viewport(), cell.center())
    seen = []

    def has_moved():
        if (image := grid.viewport().grab(cell).toImage()) not in seen:
            seen.append(image)
        return len(seen) > 3

    user.until(has_moved)


def test_a_click_lands_on_its_box_after_zooming_and_panning(user):
    canvas, before = user.page.canvas, user.middle(POST)
    user.scroll(canvas, before, 6)
    assert canvas.view.zoom > 2 and (user.middle(POST) - before).manhattanLength() <= 2
    user.drag(canvas, QPoint(200, 100), QPoint(230, 120), RIGHT)
    assert (user.middle(POST) - before - QPoint(30, 20)).manhattanLength() <= 2
    user.click_box(POST)
    assert user.workspace.project.marks.verdicts(user.workspace.review.shown).tolist().count(Kind.REJECT) == 1
    user.press("0")
    assert user.middle(POST) == before


def test_labels_differ_from_detections_on_screen(user):
    def edge():
        image, top = user.page.canvas.grab().toImage(), user.spot(POST[0], POST[1] + 4)
        return {image.pixelColor(top.x(), top.y() + step).name() for step in range(60)}

    solid = edge()
    user.click_box(POST)
    assert len(solid) == 1 and len(edge()) > 1  # dashed, so not by colour alone
    assert user.page.prompt.text.textFormat() == Qt.TextFormat.PlainText
