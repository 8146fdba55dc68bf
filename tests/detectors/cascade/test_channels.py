import cv2
import numpy as np
import pytest
from scipy import ndimage

from workbench.detectors.cascade.channels import CHANNELS, DIRECTIONS, FLAT_GRADIENT, describe
from workbench.detectors.cascade.pyramid import Octaves, Pyramid

INSIDE = np.s_[..., 2:-2, 2:-2]  # smoothing wraps round at a grid's sides


def picture(seed=0, size=(200, 160)):
    coarse = np.random.default_rng(seed).integers(0, 256, (20, 25, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def sampled(image, left, top, step, rows, columns):
    y, x = np.mgrid[:rows, :columns] + 0.5
    places = top + y * step - 0.5, left + x * step - 0.5
    return ndimage.map_coordinates(image.astype(float), places, order=1, mode="nearest")


def smoothed(plane):
    return ndimage.convolve(plane.astype(float), np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")


def plain_gradient_channels(image, left, top, cell, rows, columns):
    """Contrast, then orientations binned by their angle."""
    grey = sampled(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), left, top, cell / 4, 4 * rows, 4 * columns)
    down, across = (2 * slope for slope in np.gradient(grey))
    size, angle = 8 * np.hypot(across, down), np.arctan2(down, across)
    bins = []
    for x, y in DIRECTIONS:
        off = np.abs((angle - np.arctan2(y, x)) % np.pi - np.pi / 2)
        share = 2 * np.sin(np.maximum(np.pi / 6 - off, 0))
        bins.append((size * share).reshape(rows, 4, columns, 4).sum(axis=(1, 3)))
    contrast = 2 * np.sqrt(np.sum(bins, axis=0))
    return contrast, 160 * np.sqrt(bins / ((smoothed(contrast) / 2) ** 2 + FLAT_GRADIENT))


@pytest.mark.parametrize("grid", [(0, 0, 4), (13.3, 7.8, 5.1), (-20.5, 90, 3.2)])
def test_channels_match_a_plain_version(grid):
    image = picture()
    planes = describe(Pyramid.of(image, 40), np.array([grid]), 28, 30, sharp=True)[0].astype(float)
    contrast, orientations = plain_gradient_channels(image, *grid, 28, 30)
    sharp = planes[1 + CHANNELS :]
    assert not planes[0].any()
    assert np.abs(sharp[3] - contrast)[INSIDE].mean() < 1.5
    # Near zero the root magnifies rounding, so compare before it.
    assert np.abs(sharp[5:] ** 2 - orientations**2)[INSIDE].mean() < 0.08 * (orientations**2).mean()
    assert np.abs(planes[1 : 1 + CHANNELS] - [smoothed(plane) for plane in sharp])[INSIDE].max() <= 0.5


def test_cues_are_sampled_at_cell_centres():
    cues = np.dstack([picture(1), picture(2)[..., 0]])
    planes = describe(Pyramid.of(picture(), 40), np.array([[9.5, 4, 1.5]]), 9, 7, True, Octaves.of(cues, 1))[
        0
    ]
    for cue in range(4):
        assert np.abs(planes[cue - 4] - sampled(cues[..., cue], 9.5, 4, 1.5, 9, 7)).max() <= 1.5


def test_a_crop_does_not_depend_on_its_batch():
    pyramid = Pyramid.of(picture(), 40)
    grids = np.random.default_rng(0).uniform((-50, -50, 0.5), (200, 200, 20), (12, 3))
    together = describe(pyramid, grids, 24, 12, sharp=True)
    assert all(
        (describe(pyramid, grid[None], 24, 12, True) == one).all()
        for grid, one in zip(grids, together, strict=True)
    )


@pytest.mark.parametrize(
    "grid", [(1e30, -1e30, 4), (0, 0, 1e20), (0, 0, 0), (90, 90, -3), (np.nan, 0, np.nan), (0, 0, np.inf)]
)
@pytest.mark.parametrize("size", [(1, 1), (3, 200), (200, 2)])
def test_wild_grids_stay_inside_the_picture(grid, size):
    flat = np.full((*size, 3), 100, np.uint8)
    planes = describe(Pyramid.of(flat, 200), np.array([grid]), 6, 5, sharp=False)
    assert (planes[0, 1] == int((100 * 255) ** 0.5)).all()
    assert not planes[0, 4:].any()
