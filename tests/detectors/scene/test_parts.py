import cv2
import numpy as np
import pytest

from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.scene.background import Background
from workbench.detectors.scene.ground_plane import GroundPlane
from workbench.detectors.scene.scale import ScoreScale

SIZE = (240, 160)
NO_BOXES = np.empty((0, 4), np.float32)


def wall():
    return cv2.resize(
        np.random.default_rng(0).integers(40, 200, (20, 30, 3), np.uint8), SIZE, interpolation=0
    )


def background_of(images, boxes):
    return Background.of(
        np.stack([Pyramid.of(image, 40).colour.first() for image in images]), boxes, SIZE, 2, 40
    )


def test_the_background_is_the_median():
    images = np.random.default_rng(0).integers(0, 256, (9, 160, 240, 3), np.uint8)
    halves = [cv2.resize(image, (120, 80)) for image in images]
    assert (background_of(images, [NO_BOXES] * 9).picture[..., :3] == np.median(halves, axis=0)).all()


def test_someone_who_lingers_is_left_out_of_the_background():
    visited, box = wall(), np.array([[100, 40, 30, 80]], np.float32)
    visited[40:120, 100:130] = 255
    background = background_of([visited] * 8 + [wall()] * 2, [box] * 8 + [NO_BOXES] * 2)
    assert background.foreground(wall()).changed_share == 0
    assert background.foreground(visited).share(np.array([box[0], box[0] + (60, 0, 0, 0)])) == pytest.approx(
        [1, 0], abs=0.15
    )


def test_the_foreground_follows_the_light_and_notices_a_new_view():
    background = background_of([wall()] * 3, [NO_BOXES] * 3)
    dusk = background.foreground((wall() * (0.6, 0.5, 0.4) + 10).astype(np.uint8))
    assert (dusk.shows_scene, dusk.changed_share) == (True, 0)
    assert not background.foreground(np.roll(wall(), (5, 5), (0, 1))).shows_scene
    assert not background.foreground(np.zeros_like(wall())).shows_scene
    assert background.foreground(wall()[:100]) is None


def test_the_ground_shrugs_off_wrong_boxes_and_is_soft():
    random = np.random.default_rng(0)
    x, foot = random.uniform(0, 600, 200), random.uniform(150, 450, 200)
    height = (0.3 * foot + 10) * random.lognormal(0, 0.05, 200)
    height[:30] *= 2.5
    ground = GroundPlane.fit(np.column_stack([x, foot - height, 0.4 * height, height]), np.ones(200), 20)
    assert ground.height_at(np.array([[300, 200], [300, 400]])) == pytest.approx([70, 130], rel=0.05)
    fitting, giant = ground.cost(np.array([[300, 200, 40, 100], [300, 0, 120, 300.0]]))
    assert fitting == 0
    assert 2 < giant <= 3


@pytest.mark.parametrize(("scores", "threshold"), [([0.1, 0.4, 0.6, 0.9], 0.5), ([-20, 5, 40, 130], 22)])
def test_any_scale_keeps_its_order_and_its_operating_point(scores, threshold):
    probabilities = ScoreScale.of(np.array(scores), threshold).probabilities(np.array(scores))
    assert (np.diff(probabilities) > 0).all()
    assert (probabilities >= 0.5).tolist() == [False, False, True, True]
