"""The sample clip, for tests that need real people."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from workbench.core.files import bundled
from workbench.formats.table import read_truth
from workbench.video.base import Frame, Video
from workbench.video.open import open_video


@cache
def truth():
    return read_truth(bundled("sample_data/campus-checks.txt"))


@cache
def pictures(numbers):
    with_frames = open_video(bundled("sample_data/campus.mp4")).frames(numbers)
    return [frame.image for frame in with_frames]


def check_frames(count):
    """The first few check frames' pictures by number, and their labels."""
    numbers = tuple(sorted(truth().complete)[:count])
    return dict(zip(numbers, pictures(numbers), strict=True)), truth().on(numbers)


def scaled(labels, factor):
    objects, ignored = (
        boxes.with_columns(xywh=boxes.xywh * factor) for boxes in (labels.objects, labels.ignored)
    )
    return replace(labels, objects=objects, ignored=ignored)


@dataclass
class Pictures(Video):
    images: list[np.ndarray]
    fps: float = 10.0
    path: Path = field(default_factory=lambda: Path("pictures"))
    cuts: tuple[int, ...] = ()

    def __post_init__(self):
        self.size = self.images[0].shape[1::-1]

    @property
    def frame_count(self):
        return len(self.images)

    def time(self, number):
        return (number - 1) / self.fps

    def frames(self, numbers=None):
        return (
            Frame(self.images[n - 1], n, self.time(n)) for n in (self.numbers if numbers is None else numbers)
        )
