import cv2
import numpy as np
import pytest

from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.scene.background import Background
from workbench.detectors.scene.follow import TemporalFilter, memory_at
from workbench.detectors.scene.ground import Ground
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
    assert background.glance(wall()).changed_share == 0
    assert background.glance(visited).share(np.array([box[0], box[0] + (60, 0, 0, 0)])) == pytest.approx(
        [1, 0], abs=0.15
    )


def test_a_glance_follows_the_light_and_notices_a_new_view():
    background = background_of([wall()] * 3, [NO_BOXES] * 3)
    dusk = background.glance((wall() * (0.6, 0.5, 0.4) + 10).astype(np.uint8))
    assert (dusk.shows_scene, dusk.changed_share) == (True, 0)
    assert not background.glance(np.roll(wall(), (5, 5), (0, 1))).shows_scene
    assert not background.glance(np.zeros_like(wall())).shows_scene
    assert background.glance(wall()[:100]) is None


def test_the_ground_shrugs_off_wrong_boxes_and_is_soft():
    random = np.random.default_rng(0)
    x, foot = random.uniform(0, 600, 200), random.uniform(150, 450, 200)
    height = (0.3 * foot + 10) * random.lognormal(0, 0.05, 200)
    height[:30] *= 2.5
    ground = Ground.fit(np.column_stack([x, foot - height, 0.4 * height, height]), np.ones(200), 20)
    assert ground.height_at(np.array([[300, 200], [300, 400]])) == pytest.approx([70, 130], rel=0.05)
    fitting, giant = ground.cost(np.array([[300, 200, 40, 100], [300, 0, 120, 300.0]]))
    assert fitting == 0
    assert 2 < giant <= 3


def walk(follower, frames, missing=()):
    for number in frames:
        boxes = np.array([[5.0 * number, 40, 30, 80]], np.float32)[: int(number not in missing)]
        found = follower.step(boxes, np.full(len(boxes), 5.0 + number % 3), number)
    return found


def test_a_walker_is_carried_through_a_miss_with_a_lower_score():
    seen = walk(TemporalFilter(10, SIZE, 0.4), range(1, 13))
    carried = walk(TemporalFilter(10, SIZE, 0.4), range(1, 13), missing=(11, 12))
    assert carried[0] == pytest.approx(seen[0], abs=2)
    assert -4 < carried[1][0] < seen[1][0] - 2


def test_nothing_older_than_the_memory_counts():
    whole, cut = (walk(TemporalFilter(10, SIZE, 0.4), range(first, 31)) for first in (1, 30 - memory_at(10)))
    assert all((a == b).all() for a, b in zip(whole, cut, strict=True))


def test_a_stream_that_is_given_the_same_number_again_starts_afresh():
    follower = TemporalFilter(10, SIZE, 0.4)
    walk(follower, range(1, 13))
    assert not len(follower.step(NO_BOXES, np.empty(0), 12)[0])


@pytest.mark.parametrize(("scores", "threshold"), [([0.1, 0.4, 0.6, 0.9], 0.5), ([-20, 5, 40, 130], 22)])
def test_any_scale_keeps_its_order_and_its_operating_point(scores, threshold):
    chances = ScoreScale.of(np.array(scores), threshold).chances(np.array(scores))
    assert (np.diff(chances) > 0).all()
    assert (chances >= 0.5).tolist() == [False, False, True, True]
