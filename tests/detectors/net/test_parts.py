import cv2
import numpy as np
import pytest

from tests.support.campus import pictures
from workbench.core.boxes import Boxes
from workbench.detectors.file import load_general
from workbench.detectors.net.architecture import INPUT
from workbench.detectors.net.background import Background, _weighted_median
from workbench.detectors.net.graph import quantised_model
from workbench.detectors.net.inputs import network_input, resized
from workbench.detectors.net.rejections import Rejections
from workbench.detectors.onnx.runtime import Session
from workbench.training.net.backprop import Backprop, Kernel

NONE = np.zeros((0, 4))


def small(numbers):
    return [resized(image, (384, 288)) for image in pictures(numbers)]


def shifted(picture, x, y):
    return cv2.warpAffine(
        picture, np.array([[1.0, 0, x], [0, 1, y]]), (384, 288), borderMode=cv2.BORDER_REFLECT
    )


def test_the_8_bit_graph_says_what_training_does():
    weights, inputs = load_general().weights, network_input(small((200,))[0], None)[None]
    (head,) = Session(quantised_model(weights)).run({INPUT: inputs})
    kernels = {name: Kernel(matrix) for name, matrix in weights.matrices.items()}
    exact = Backprop(2, 2, *inputs.shape[1:3]).forward(kernels, inputs.repeat(2, 0))[:1, ..., :24]
    likely = exact[..., 16:20] > 0
    assert likely.sum() > 10 and np.abs(head - exact)[..., 16:20][likely].mean() < 0.15
    assert np.abs(head - exact)[..., 12:16][likely].mean() < 0.03


def test_the_input_against_its_formula():
    picture, background = np.random.default_rng(0).integers(0, 256, (2, 40, 50, 3), np.uint8)
    made, difference = network_input(picture, background), picture.astype(int) - background
    assert made.shape == (64, 64, 8) and (made[40:] == 128).all() and (made[:, 50:] == 128).all()
    expected = np.dstack(
        [
            picture,
            128 + 127 * np.sign(difference) * np.sqrt(np.abs(difference) / 255),
            128 + np.minimum(2 * np.abs(difference).max(axis=2), 127),
            np.tile(np.linspace(64, 192, 40, endpoint=False)[:, None], 50),
        ]
    )
    assert np.abs(made[:40, :50] - expected).max() <= 0.51


def test_the_weighted_median_against_repeating_the_values():
    rng = np.random.default_rng(0)
    values, weights = rng.integers(0, 256, (9, 4, 30), np.uint8), rng.integers(1, 13, (9, 4, 30), np.uint8)
    for (row, column), found in np.ndenumerate(_weighted_median(values, weights)):
        repeated = np.sort(values[:, row, column].repeat(weights[:, row, column]))
        assert found == repeated[(len(repeated) - 1) // 2]


def test_a_shaking_camera_has_a_sharp_background_that_follows_it_and_its_light():
    steady, rng = small(range(1, 400, 40)), np.random.default_rng(0)
    background = Background.of(
        [shifted(each, *rng.uniform(-6, 6, 2)) for each in steady], [NONE] * len(steady)
    )
    later = cv2.convertScaleAbs(shifted(small((700,))[0], 5, -4), alpha=0.6, beta=10)
    difference = cv2.absdiff(later, background.matched_to(later)).max(axis=2)
    # What is left is the people, and the edges that two interpolations have softened.
    assert (difference > 20).mean() < 0.07
    assert (cv2.absdiff(later, background.picture).max(axis=2) > 20).mean() > 0.5
    assert background.matched_to(later[::-1].copy()) is None


def test_a_camera_that_pans_has_no_background():
    panning = [
        np.ascontiguousarray(each[:200, 45 * n : 45 * n + 300])
        for n, each in enumerate(pictures(range(1, 11)))
    ]
    assert Background.of(panning, [NONE] * 10) is None


def test_a_known_object_stays_out_of_the_background():
    frames, box = [each.copy() for each in small(range(1, 10))], np.array([[40, 200, 20, 50]])
    for each in frames[:7]:
        each[200:250, 40:60] = (0, 0, 255)
    learned = Background.of(frames, [box] * 7 + [NONE] * 2).picture
    assert cv2.absdiff(learned, frames[-1])[200:250, 40:60].mean() < 4


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: picture,
        lambda picture: cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
        lambda picture: picture // 4,
        lambda picture: shifted(picture, 2, 1),
        lambda picture: resized(resized(picture, (256, 192)), (384, 288)),
    ],
)
def test_a_rejected_thing_stays_gone_until_something_stands_there(change):
    first, later = small((1, 500))
    van = Boxes.of([[326, 22, 22, 30]])
    rejections = Rejections.of(Boxes.join([van, van]), {1: first})
    found = Boxes.of([[327, 23, 21, 30], [327, 23, 21, 30], [100, 100, 20, 50]], class_id=[0, 1, 0])
    assert len(rejections.boxes) == 1 and rejections.removed_from(found, change(later), (0, 1)) == found[1:]
    covered = later.copy()
    covered[22:52, 331:343] = 20
    assert rejections.removed_from(found, change(covered), (0, 1)) == found
