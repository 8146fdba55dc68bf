"""Opening, importing and exporting, with good files and bad."""

import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.gui.user import LEFT, PLAIN
from tests.gui.yard import FRAMES
from tests.support.clips import numbered_clip, write_clip
from tests.support.scenes import POST, Yard, truth
from workbench.formats.table import read_truth, write_labels


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")  # older Qt has no other form
def test_dropped_footage_opens_and_comes_back_from_the_start_page_as_it_was_left(newcomer, yard):
    user, data = newcomer, QMimeData()
    data.setUrls([QUrl.fromLocalFile(yard)])
    copy = Qt.DropAction.CopyAction
    QApplication.sendEvent(user.window, QDragEnterEvent(QPoint(9, 9), copy, data, LEFT, PLAIN))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(9, 9), copy, data, LEFT, PLAIN))
    user.settle()
    user.go_to(20)
    user.click_box(POST)
    user.press("Ctrl+W")
    recent = user.window.start.recent
    assert recent.item(0).text().startswith("yard.mp4")
    user.click(recent.viewport(), recent.visualItemRect(recent.item(0)).center())
    user.settle()
    assert (user.arrive(), len(user.labels.rejects)) == (20, 1)
    assert sorted(path.name for path in yard.parent.iterdir()) == ["boxes.txt", "yard.mp4"]


def test_a_missing_empty_or_wrong_file_gets_a_message_and_loses_nothing(user, tmp_path):
    user.click_box(POST)
    for name, content in {
        "gone.mp4": None,
        "empty.mp4": b"",
        "text.mp4": b"hello",
        "x.workbench": b"hi",
    }.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
        user.open(tmp_path / name)
        assert name in user.banner and "went wrong" not in user.banner
    user.press("Ctrl+D")
    user.dialog.detector.set_path(tmp_path / "text.mp4")
    user.accept()
    assert "text.mp4: is not a .detector file" in user.dialog.problem.text()
    assert (len(user.labels.rejects), user.workspace.project.settings.source.detector) == (1, None)


def test_moved_footage_can_be_found_and_changed_footage_is_named(user, yard, tmp_path, pick):
    user.click_box(POST)
    project = user.workspace.project.path
    user.press("Ctrl+W")
    user.settle()
    moved = yard.rename(tmp_path / "moved.mp4")
    user.open(project)
    assert "yard.mp4 is no longer there" in user.banner
    pick(moved)
    user.click(user.window.banner.remedy)
    user.settle()
    assert (user.banner, len(user.labels.rejects)) == ("", 1)
    user.press("Ctrl+W")
    user.settle()
    write_clip(moved, (frame.image for frame in Yard(60).frames()), rate=10)
    user.open(project)
    assert "moved.mp4 has changed" in user.banner


def test_damaged_footage_plays_and_says_what_is_missing(newcomer, yard):
    clip = numbered_clip(yard.with_name("cut.mkv"), 60)
    clip.write_bytes(clip.read_bytes()[: 2 * clip.stat().st_size // 3])
    newcomer.open(clip)
    assert "cut.mkv" in newcomer.banner
    newcomer.press("End")
    assert 10 < newcomer.arrive() < 60


def test_a_project_takes_a_shape_more_recordings_and_a_place(user, tmp_path, pick):
    user.window.keys["aspect"].trigger()
    user.choose(user.dialog.shape, "16:9")
    user.accept()
    width, height = user.workspace.player.picture.size
    assert width / height == pytest.approx(16 / 9, abs=0.02)
    pick(write_clip(tmp_path / "later.mp4", (frame.image for frame in Yard(20).frames()), rate=10))
    user.window.keys["add_recording"].trigger()
    user.settle()
    assert (user.workspace.player.frame_count, user.workspace.video.cuts) == (FRAMES + 20, (FRAMES + 1,))
    pick(tmp_path / "gate.workbench")
    user.press("Ctrl+Shift+S")
    user.settle()
    assert user.window.windowTitle().startswith("gate")


def test_the_least_height_is_shown_and_changes_with_the_labels_kept(user, yard):
    user.click_box(POST)
    user.click(user.page.panel.source)
    user.dialog.height_field.setValue(30)
    user.dialog.teacher.set_path(yard.with_name("boxes.txt"))
    user.accept()
    assert user.page.panel.source.text() == "boxes.txt, from 30 px tall, with a teacher"
    assert len(user.labels.rejects) == 1
    user.press("Ctrl+D")
    assert not user.dialog.output.isVisible()
    user.dialog.detector.set_path(yard.with_name("model.onnx"))
    user.choose(user.dialog.output, "yolov8")
    assert user.dialog.source.layout == "yolov8"


def test_labels_come_in_as_one_undo_step_and_go_out_again(user, tmp_path):
    write_labels(tmp_path / "truth.xml", truth(FRAMES + 5).on([10, 50, FRAMES + 5]))
    user.press("Ctrl+I")
    user.dialog.file.set_path(tmp_path / "truth.xml")
    user.accept()
    assert "past the end" in user.banner and {10, 50} <= user.labels.complete
    user.export(tmp_path / "out.txt", "Labels: MOT")
    assert len(read_truth(tmp_path / "out.txt").objects) == len(user.labels.objects) == 6
    user.press("Ctrl+Z")
    assert len(user.workspace.project.marks) == 0


def test_every_kind_of_export_is_written_and_no_input_is_replaced(user, yard, tmp_path):
    user.press("G")
    for what, name in {"Events": "e.csv", "A clip": "c.mp4", "A YOLO training": "set"}.items():
        user.export(tmp_path / name, what)
        assert user.banner.startswith(f"Exported {name}") and (tmp_path / name).exists()
    footage = yard.read_bytes()
    user.click(user.page.panel.export)
    assert "holds no picture of the scene" in user.dialog.about.text()
    user.choose(user.dialog.what, "A clip")
    user.dialog.target.set_path(yard)
    assert user.dialog.ok.text() == "Replace"
    user.accept()
    assert "is an input" in user.banner and yard.read_bytes() == footage


def test_a_name_that_suits_another_export_is_refused_until_that_is_chosen(user, tmp_path):
    user.click(user.page.panel.export)
    dialog = user.dialog
    dialog.target.edit.selectAll()
    QTest.keyClicks(dialog.target.edit, str(tmp_path / "v.CSV"))
    assert not dialog.ok.isEnabled() and "Events" in dialog.caution.text()
    user.choose(dialog.what, "Events")
    user.accept()
    assert "," in (tmp_path / "v.CSV").read_text().splitlines()[0]
    user.export(tmp_path / "gate.v2")
    assert (tmp_path / "gate.v2.detector").is_file()


def test_adapting_only_when_asked_outlasts_a_change_of_the_project(user, tmp_path, pick):
    pick(tmp_path / "gate.workbench")
    user.press("Ctrl+Shift+S")
    user.settle()
    assert not (user.page.panel.automatic.isChecked() or user.workspace.learning.automatic)


def test_a_cancelled_import_stores_nothing(user, tmp_path, monkeypatch):
    began, may_end = threading.Event(), threading.Event()

    def slow(*_):
        began.set()
        may_end.wait(60)
        return truth(FRAMES)

    monkeypatch.setattr("workbench.gui.files.read_label_file", slow)
    user.press("Ctrl+I")
    user.dialog.file.set_path(tmp_path / "truth.xml")
    user.click(user.dialog.ok)
    user.until(began.is_set)
    user.press("Ctrl+.")
    may_end.set()
    user.export(tmp_path / "later.detector")  # on the same thread, so the import has ended by then
    assert len(user.workspace.project.marks) == 0
