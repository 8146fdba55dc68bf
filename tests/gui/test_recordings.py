"""A folder of recordings as one timeline, and a folder of pictures."""

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QTime

from tests.gui.yard import walker
from tests.support.clips import write_clip
from tests.support.scenes import SIZE, Yard
from workbench.project.source import Source
from workbench.project.store import Project

NAMES = ("gate_20240501_080000.mp4", "gate_20240501_093000.mp4")


def view(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (20, 30, 3), np.uint8), SIZE)


def open_with_no_boxes(user, footage):
    with Project.open(footage) as project:
        project.change_settings(source=Source(classes=("robot",)))
    user.open(footage)
    user.click(user.page.panel.automatic)


@pytest.fixture
def gate(newcomer, tmp_path):
    (folder := tmp_path / "gate").mkdir()
    for name, count in zip(NAMES, (20, 30), strict=True):
        write_clip(folder / name, [view(0)] * count, rate=10)
    open_with_no_boxes(newcomer, folder)
    return newcomer


def test_each_frame_shows_its_recording_and_time_and_a_start_can_be_corrected(gate):
    user = gate
    user.go_to(41)
    assert user.workspace.player.frame_count == 50
    assert user.page.transport.recording.text().split() == [NAMES[1], "2024-05-01", "09:30:02"]
    user.click(user.page.transport.recording)
    user.dialog.start.setTime(QTime(10, 30))
    user.accept()
    assert user.page.transport.recording.text().endswith("10:30:02")
    user.click(user.page.transport.recording)
    user.click(user.dialog.own_start)
    user.accept()
    assert user.page.transport.recording.text().endswith("09:30:02")


def test_a_removed_recording_comes_back_with_its_labels(gate):
    user = gate
    for frame in (25, 5):
        user.go_to(frame)
        user.draw(walker(1, frame))
    user.click(user.page.transport.recording)
    user.click(user.dialog.remove)
    user.click_row(user.dialog.table, user.dialog.table.topLevelItem(1))
    assert not user.dialog.remove.isEnabled()
    user.accept()
    assert (user.workspace.player.frame_count, user.labels.objects.frame.tolist()) == (30, [5])
    user.press("Ctrl+Z")
    user.settle()
    assert (user.workspace.player.frame_count, sorted(user.labels.objects.frame)) == (50, [5, 25])


def test_another_camera_is_pointed_out_and_adding_it_can_be_undone(gate, tmp_path, pick):
    user = gate
    pick(write_clip(tmp_path / "shop.mp4", [view(1)] * 20, rate=10))
    user.window.keys["add_recording"].trigger()
    user.settle()
    assert "another camera" in user.banner and user.workspace.player.frame_count == 70
    user.click(user.window.banner.remedy)
    user.settle()
    assert (user.banner, user.workspace.player.frame_count) == ("", 50)


def test_the_rate_of_a_folder_of_pictures_can_be_given(newcomer, tmp_path):
    (folder := tmp_path / "stills").mkdir()
    for frame in Yard(12).frames():
        cv2.imwrite(str(folder / f"{frame.number:03}.png"), frame.image)
    open_with_no_boxes(newcomer, folder)
    newcomer.click(newcomer.page.transport.recording)
    newcomer.dialog.rate.setValue(0.1)
    newcomer.accept()
    newcomer.go_to(10)
    assert newcomer.page.transport.position.text().startswith("1:30")
