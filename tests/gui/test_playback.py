"""Playing, stepping and the timeline."""

from itertools import pairwise

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from tests.support.clips import number_shown, numbered_clip
from workbench.core.boxes import Boxes
from workbench.formats.table import write_detections
from workbench.project.source import Source
from workbench.project.store import Project

BUSY = (*range(1, 11), *range(200, 211))


@pytest.fixture
def viewer(newcomer, tmp_path):
    """At a clip that shows its own frame numbers, with boxes on two short stretches."""
    clip = numbered_clip(tmp_path / "numbers.mp4", 240)
    write_detections(tmp_path / "boxes.txt", Boxes.of([(70, 55, 15, 35)] * len(BUSY), BUSY, 0.9))
    with Project.open(clip) as project:
        project.change_settings(source=Source(detections=tmp_path / "boxes.txt"))
    newcomer.open(clip)
    return newcomer


def on_screen(user):
    user.arrive()
    canvas = user.page.canvas
    image = canvas.grab(canvas.view.whole().toRect()).toImage()
    return number_shown(np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., :3])


def played(user):
    player, frames = user.workspace.player, []
    player.shown.connect(lambda: frames.append(player.picture.number))
    user.press("Space")
    user.until(lambda: not player.playing)
    return frames


def test_every_way_of_moving_shows_the_frame_that_it_names(viewer):
    for key, frame in {
        "F": 2,
        "V": 12,
        "Left": 11,
        "C": 1,
        "End": 240,
        "D": 239,
        "PgUp": 200,
        "Home": 1,
    }.items():
        viewer.press(key)
        assert on_screen(viewer) == frame, key
    viewer.press("PgDown")
    assert on_screen(viewer) == 200
    viewer.press("Ctrl+G")
    viewer.dialog.frame.setValue(77)
    viewer.accept()
    assert on_screen(viewer) == 77


def test_the_timeline_scrubs_zooms_and_selects(viewer):
    timeline = viewer.page.timeline

    def at(frame, y=8):
        return QPoint(int(timeline.x_of(frame + 0.5)), y)

    viewer.drag(timeline, at(20), at(150))
    assert on_screen(viewer) == 150
    viewer.scroll(timeline, at(205), 5)
    assert timeline.span < 50
    viewer.click(timeline, at(204, 52))
    assert (on_screen(viewer), viewer.page.prompt.text.text()) == (204, "Tracklet, frames 200–210")
    viewer.press("Home")
    assert 0 < timeline.x_of(1) < timeline.width()


def test_playing_shows_every_frame_and_fast_play_passes_over_some(viewer):
    viewer.go_to(232)
    assert played(viewer) == list(range(233, 241))
    viewer.choose(viewer.page.transport.speed, "16×")
    steps = {second - first for first, second in pairwise(played(viewer)[:-1])}
    assert steps == {13}


def test_idle_stretches_are_skipped(viewer):
    viewer.press("Ctrl+K", ".", ".")
    frames = played(viewer)
    assert not [frame for frame in frames if 25 < frame < 185]
    assert set(frames) & set(range(200, 211))
