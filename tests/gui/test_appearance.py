"""How the picture, the thumbnails and the messages look."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.gui.yard import tile_of
from tests.support.scenes import POST
from workbench.gui.state.thumbnails import _crop
from workbench.gui.state.tone import Tone


def grey(image):
    return np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)[:, :3].mean()


@pytest.mark.parametrize("seed", range(5))
def test_a_tone_keeps_the_order_of_grey_levels(seed):
    brightness, contrast = np.random.default_rng(seed).integers(-100, 101, 2).tolist()
    levels = np.arange(256, dtype=np.uint8).reshape(1, -1)
    assert (np.diff(Tone(brightness, contrast).apply(levels).astype(int)) >= 0).all()
    assert (Tone(abs(brightness)).apply(levels) >= levels).all()


@pytest.mark.parametrize("box", [(20, 20, 60, 10), (20, 20, 1, 50), (-5, 90, 30, 30)])
def test_a_dark_thumbnail_is_brightened_whatever_the_shape_of_its_box(box):
    night = np.full((120, 120, 3), 40, np.uint8)
    assert _crop(night, np.array(box, np.float32), 144)[72, 72].tolist() == [100] * 3


def test_brightness_and_thumbnail_size_are_set_and_remembered(user, yard):
    def shown():
        grid = user.page.gallery.grid
        user.until(lambda: user.workspace.thumbnails.get(grid.tiles.boxes, tile_of(grid)))
        thumbnail = user.workspace.thumbnails.get(grid.tiles.boxes, tile_of(grid))
        return grey(user.workspace.player.picture.image), grey(thumbnail), grid.gridSize().width()

    usual, boxes = shown(), user.workspace.review.shown
    user.press("Ctrl+]", "Ctrl+]", "Ctrl+B")
    for _ in range(5):
        QTest.keyClick(user.page.appearance.brightness, Qt.Key.Key_Right)
    user.page.appearance.close()
    user.until(lambda: user.workspace.player.picture.rendering.tone == Tone(50))
    changed = shown()
    assert (np.array(changed) > 1.1 * np.array(usual)).all() and user.workspace.review.shown == boxes
    user.open(yard)
    assert shown() == pytest.approx(changed, rel=0.02)


def test_a_message_moves_nothing(user, tmp_path):
    before = user.page.canvas.mapTo(user.window, user.middle(POST))
    user.open(tmp_path / "gone.mp4")
    assert "gone.mp4" in user.banner
    assert user.page.canvas.mapTo(user.window, user.middle(POST)) == before
    banner = user.window.banner
    assert banner.text.height() >= banner.text.heightForWidth(banner.text.width())
