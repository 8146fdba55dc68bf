"""A small made-up camera, with detectors and methods whose worth is known."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from workbench.adaptation.method import Method, SampleLearner
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.detectors.recorded import RecordedDetector
from workbench.video.base import Frame, Video

SIZE = (240, 160)
POST = (210, 100, 16, 40)


def walkers(count=150):
    """Three people who pace up and down, each in a lane."""
    frames = np.arange(1, count + 1)
    lanes = []
    for lane in range(3):
        x = 10 + np.abs((frames * (1.5 + lane / 2) + 70 * lane) % 320 - 160)
        lanes.append(
            Boxes.of(np.column_stack(np.broadcast_arrays(x, 8 + 50 * lane, 16, 40)), frames, track=lane + 1)
        )
    return Boxes.join(lanes)


def truth(count=150):
    return Labels(walkers(count), complete=frozenset(range(1, count + 1)))


def posts(count=150):
    return Boxes.of([POST] * count, np.arange(1, count + 1))


def candidates(count=150, people=(0.55, 0.95), post=(0.6, 0.9), clutter=(0.05, 0.6), seed=0):
    """A detector's boxes on the people, the post and at random, with scores drawn from those ranges."""
    random = np.random.default_rng(seed)
    places = np.column_stack(
        np.broadcast_arrays(random.uniform(0, 190, count), random.uniform(0, 130, count), 12, 24)
    )
    groups = (
        (walkers(count), people),
        (posts(count), post),
        (Boxes.of(places, np.arange(1, count + 1)), clutter),
    )
    return Boxes.join(
        boxes.with_columns(
            xywh=boxes.xywh + random.normal(0, 0.4, boxes.xywh.shape),
            score=random.uniform(*scores, len(boxes)),
            track=-1,
        )
        for boxes, scores in groups
    )


@dataclass
class Yard(Video):
    """Draws the walkers and the post, and notes which frames are read."""

    count: int = 150

    def __post_init__(self):
        self.path, self.size, self.fps, self.seen = Path("yard.mp4"), SIZE, 10.0, set()
        self._people = walkers(self.count)

    @property
    def frame_count(self):
        return self.count

    def time(self, number):
        return (number - 1) / self.fps

    def frames(self, numbers=None):
        for number in self.numbers if numbers is None else numbers:
            self.seen.add(number)
            image = np.full((SIZE[1], SIZE[0], 3), 120, np.uint8)
            image[100:140, 216:220] = 30
            for x, y, width, height in self._people.on(number).xywh.astype(int):
                image[y : y + height, x + 2 : x + width - 2] = (30, 30, 200)
                image[y : y + 8, x + 5 : x + width - 5] = 240
            yield Frame(image, number, self.time(number))


def scripted(learn):
    """A method that gives the detector of `learn(evidence)`, a set of boxes."""
    return Method(
        "scripted",
        "Scripted",
        "For tests",
        partial(
            SampleLearner,
            lambda evidence, settings, progress: None,
            lambda evidence, samples, settings, progress: replace(RecordedDetector(), boxes=learn(evidence)),
        ),
    )
