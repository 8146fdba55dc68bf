"""The made-up camera: two walkers are found, the third is missed, and the post fools the detector."""

import numpy as np

from tests.support.scenes import POST, posts, walkers
from workbench.core.boxes import Boxes

FRAMES = 100
CHECKS = (8, 28, 48, 68, 88)
POST_FRAMES = (*range(1, 41), *range(71, FRAMES + 1))  # so two tracklets at one spot


def walker(number, frame):
    people = walkers(FRAMES).on(frame)
    return people.xywh[people.track == number][0]


def detections():
    people, random = walkers(FRAMES), np.random.default_rng(0)
    found, false = people[people.track < 3], posts(FRAMES).on(POST_FRAMES)
    return Boxes.join(
        boxes.with_columns(score=random.uniform(low, high, len(boxes)), track=-1)
        for boxes, low, high in ((found, 0.65, 0.95), (false, 0.55, 0.8))
    )


def tile_of(grid, xywh=POST):
    return int(np.abs(grid.tiles.boxes.xywh - xywh).sum(axis=1).argmin())
