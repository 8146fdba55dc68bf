"""A first pass over the footage: the background, and frames to learn from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.frames import evenly
from workbench.adaptation.method import NothingToLearn
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.run import map_frames
from workbench.detectors.scene.background import Background, box_mask
from workbench.detectors.scene.features import FrameFeatures
from workbench.video.base import Frame

LEAST_FRAMES = 20
_SPREAD_FRAMES = 64
_LABELLED_FRAMES = 40
_MOST_PIXELS = 130_000_000  # in all the frames that are held at once
_MIN_STEADINESS = 0.25


@dataclass(frozen=True)
class SampledFrames:
    """A background, and frames from all over the footage with their features."""

    background: Background
    frames: dict[int, FrameFeatures]  # by frame; only those that show the scene

    def shares(self, boxes: Boxes) -> np.ndarray:
        """How much of each box, on a sampled frame, differs from the background."""
        shares = np.zeros(len(boxes))
        for number, frame in self.frames.items():
            here = boxes.frame == number
            shares[here] = frame.foreground.share(boxes.xywh[here])
        return shares


def sample_frames(evidence: Evidence, movers: Boxes, detail: float, progress: Progress) -> SampledFrames:
    """Reads evenly spread and labelled frames, and fits the background to them without the boxes `movers`."""
    frames, (width, height) = evidence.frames, evidence.video.size
    if len(frames) < LEAST_FRAMES:
        raise NothingToLearn(
            f"The footage is too short to learn the camera from: it takes {LEAST_FRAMES} frames or more."
        )
    share = min(1.0, _MOST_PIXELS / (width * height * (_SPREAD_FRAMES + _LABELLED_FRAMES / 2)))
    spread = evenly(frames, max(12, round(share * _SPREAD_FRAMES)))
    labels = evidence.labels
    complete = evenly(sorted(labels.complete), max(8, round(share * _LABELLED_FRAMES)))
    judged = evenly(sorted(labels.frames() - labels.complete), max(8, round(share * _LABELLED_FRAMES / 2)))
    numbers = sorted({*spread, *complete, *judged})

    def prepare(frame: Frame) -> Pyramid | None:
        return Pyramid.of(frame.image, detail) if frame.image.shape[:2] == (height, width) else None

    read = map_frames(prepare, evidence.video, numbers, min(evidence.threads, 4), progress.part(0, 0.9))
    pyramids = {number: pyramid for number, pyramid in read.items() if pyramid}
    usable = [number for number in spread if number in pyramids]
    if len(usable) < len(spread) / 2 or min(width, height) < 32:
        raise NothingToLearn("The pictures differ in size or are tiny, so they are not one camera's view.")
    colours = [pyramids[number].colour for number in usable]
    pictures, hidden = np.stack([colour.first() for colour in colours]), [movers.on(n).xywh for n in usable]
    progress.check()
    background = Background.of(pictures, hidden, (width, height), int(colours[0].shrink), detail)
    features = {
        number: FrameFeatures.of(pyramids[number], background)
        for number in progress.part(0.9, 1).over(sorted(pyramids))
    }
    steady = {number: frame for number, frame in features.items() if frame.foreground.shows_scene}
    if len(steady) < 0.6 * len(features) or _steadiness(pictures, hidden, background) < _MIN_STEADINESS:
        raise NothingToLearn(
            "The camera moves, so there is no background to learn. The other methods need none."
        )
    return SampledFrames(background, steady)


def _steadiness(pictures: np.ndarray, movers: list[np.ndarray], background: Background) -> float:
    """The typical share of a frame's edges that are still there some time later.

    The background cannot tell: under a moving camera it is a blur, with no edges to disagree.
    """
    lag, shares = max(1, len(pictures) // 4), []
    for index in evenly(range(len(pictures) - lag), 9):
        earlier = pictures[index].copy()
        # As noise: where it is high, an edge is no landmark.
        earlier[..., 3] = np.where(box_mask(movers[index] / background.shrink, earlier.shape[:2]), 255, 3)
        shares.append(
            replace(background, picture=earlier).foreground_of_shrunk(pictures[index + lag]).agreement
        )
    return float(np.median(shares))
