import numpy as np
import pytest

from workbench.core.boxes import Boxes
from workbench.training.net.crops import Augmentation, Paste, View, make_crop
from workbench.training.net.examples import Example, blank_negatives, cutouts_by_difference, paint

PLAIN = Augmentation(no_background=0, ghost=0, absorbed=0, shadows=0, occluder=0, clutter=0, colour=0)


def bright_box(xywh=(150, 90, 30, 60)):
    background = np.full((240, 320, 3), 40, np.uint8)
    picture, (left, top, width, height) = background.copy(), xywh
    picture[top : top + height, left : left + width] = 230
    return Example(picture, background, Boxes.of(xywh), blank_negatives(picture, np.ones(1)))


def extent(out):
    rows, columns = np.nonzero(out[..., 1] > 135)
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


@pytest.mark.parametrize("scale", [0.3, 0.7, 1.3])
def test_the_box_follows_its_pixels_through_any_view(scale):
    example, out, compared = bright_box(), np.empty((128, 128, 8), np.uint8), 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        view = View.round(rng, example.picture, example.objects.centre[0], scale, out)
        (box,) = make_crop(rng, example, view, [], PLAIN, out, with_rows=True).objects
        if (box[:2] > 0).all() and (box[:2] + box[2:4] < view.size).all():
            assert np.abs(box[:4] - extent(out)).max() <= 1.2
            compared += 1
    assert compared > 5


def test_a_cutout_is_pasted_with_its_box_and_differs_from_the_background():
    source = bright_box()
    (cutout,) = cutouts_by_difference(source, source.objects, source.objects)
    empty = Example(source.background, source.background, Boxes.of(), source.negatives)
    out = np.empty((128, 128, 8), np.uint8)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        view = View.round(rng, empty.picture, np.array([160.0, 120.0]), 1.0, out)
        (box,) = make_crop(rng, empty, view, [Paste(cutout, 50, 80, 0.8)], PLAIN, out, False).objects
        assert np.abs(box[:4] - extent(out)).max() <= 1.6
        assert abs(box[1] + box[3] - 80) <= 0.5 and out[60, 50, 6] == 255


def test_unknown_places_follow_the_view_too():
    example, out = bright_box(), np.empty((128, 128, 8), np.uint8)
    paint(example.negatives, example.objects.xywh, 0, 0.5)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        view = View.round(rng, example.picture, example.objects.centre[0], 0.9, out)
        unknown = make_crop(rng, example, view, [], PLAIN, out, False).negatives[..., 0] == 0
        assert unknown.any() and (out[2::4, 2::4, 1][unknown] > 135).all()
