"""The frames that the network learns from, held in memory at its scale."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.frames import evenly
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.core.threads import thread_map
from workbench.detectors.net.background import Background
from workbench.detectors.net.inputs import resized
from workbench.detectors.net.network import Network
from workbench.detectors.run import map_frames

_MOST_PIXELS = 36_000_000  # in the evenly spaced frames; as many again may be labelled
_FEWEST_FRAMES, _MOST_FRAMES = 80, 160
_BACKGROUND_FRAMES = 31


class Footage:
    """Pictures by frame number, with the background that is matched to each."""

    def __init__(self, size: tuple[int, int], frame_size: tuple[int, int]) -> None:
        self.size = size
        self._factors = np.tile(np.divide(size, frame_size), 2).astype(np.float32)
        self._step = 0
        self.pictures: dict[int, np.ndarray] = {}
        self.spaced: list[int] = []  # the evenly spaced frames, through which objects are tracked
        self.background: Background | None = None
        self.backgrounds: dict[int, np.ndarray | None] = {}

    @property
    def for_background(self) -> list[int]:
        """The frames whose median is the background."""
        return evenly(self.spaced, _BACKGROUND_FRAMES)

    def scaled(self, boxes: Boxes) -> Boxes:
        """Boxes of the video, in these pictures' pixels."""
        return boxes.with_columns(xywh=boxes.xywh * self._factors)

    def read(self, evidence: Evidence, progress: Progress) -> None:
        """Holds evenly spaced frames of the evidence and its labelled ones, decoding those that it lacks."""
        room = int(np.clip(_MOST_PIXELS // (self.size[0] * self.size[1]), _FEWEST_FRAMES, _MOST_FRAMES))
        frames = evidence.frames
        step = -(-len(frames) // room)
        # Once a step is set, later evidence keeps to it where it can, so that few frames are decoded twice.
        self._step = step = self._step if step <= 1.6 * self._step else step
        spaced = [number for number in frames if number % step == 0] or frames[:1]
        labels = evidence.labels
        drawn = evenly(labels.frames() - labels.complete, room)
        wanted = {*spaced, *drawn, *evenly(labels.complete, room - len(drawn) // 2)}
        decoded = map_frames(
            lambda frame: resized(frame.image, self.size),
            evidence.video,
            wanted - self.pictures.keys(),
            evidence.threads,
            progress,
        )
        at_hand = self.pictures | decoded
        self.pictures = {number: at_hand[number] for number in sorted(wanted)}
        self.spaced = spaced
        self._match(self.pictures.keys() - self.backgrounds.keys(), evidence.threads)

    def learn_background(self, objects: Boxes, threads: int) -> None:
        """Takes the median of the pictures, where none of those objects is."""
        numbers = self.for_background
        self.background = Background.of(
            [self.pictures[number] for number in numbers], [objects.on(number).xywh for number in numbers]
        )
        self._match(self.pictures, threads)

    def detect(self, network: Network, numbers: Sequence[int], threads: int, progress: Progress) -> Boxes:
        """A network's candidates on some of the pictures."""

        def detect(number: int) -> Boxes:
            return network.detect(self.pictures[number], self.backgrounds[number]).with_columns(frame=number)

        return Boxes.join(thread_map(detect, progress.over(numbers), threads))

    def _match(self, numbers: Collection[int], threads: int) -> None:
        background = self.background
        matched = thread_map(
            lambda n: background.matched_to(self.pictures[n]) if background else None, numbers, threads
        )
        known = self.backgrounds | dict(zip(numbers, matched, strict=True))
        self.backgrounds = {number: known[number] for number in self.pictures}
