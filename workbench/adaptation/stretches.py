"""Sampling long footage: short stretches from all over it, mostly where something happens."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.adaptation.frames import evenly
from workbench.core.progress import SILENT, Progress
from workbench.detectors.run import map_frames
from workbench.video.base import Frame, Video
from workbench.video.change import changed_from

WHOLE = 800  # footage of up to this many frames is used whole
MOST = 1500
STRETCH_SECONDS = 4
_UNIT = 50  # stretches start and end where stored blocks of detections do
_LOOKS_PER_STRETCH = 6
_NEAR_ENOUGH = 150  # frames from a stretch, for a look that is quicker to decode
_THUMBNAIL = (160, 120)
_CHANGE = 20  # grey levels


@dataclass(frozen=True)
class Stretches:
    """The parts of the footage that are learned from: all of it, if it is short."""

    footage: range
    length: int  # of a stretch
    starts: tuple[int, ...]

    @classmethod
    def of(cls, video: Video, footage: range, threads: int = 1, progress: Progress = SILENT) -> Stretches:
        """Chooses them by comparing a few frames from all over the footage."""
        if len(footage) <= WHOLE:
            return cls(footage, max(len(footage), 1), (footage.start,))
        length = _UNIT * int(np.clip(round(STRETCH_SECONDS * video.fps / _UNIT), 1, 3))
        wanted = round(min(MOST, WHOLE * (len(footage) / WHOLE) ** 0.1) / length)
        starts = evenly(footage[::length], _LOOKS_PER_STRETCH * wanted)
        middles = [min(start + length // 2, footage[-1]) for start in starts]
        quick = [video.quick_frame_near(middle) for middle in middles]
        looks = [
            near if near in footage and abs(near - middle) <= _NEAR_ENOUGH else middle
            for near, middle in zip(quick, middles, strict=True)
        ]
        distinct, look_of = np.unique(looks, return_inverse=True)
        if len(distinct) < 2 * wanted:  # too few to tell the stretches apart
            distinct, look_of = np.array(middles), np.arange(len(middles))
        activity = changed_shares(video, distinct.tolist(), threads, progress)[look_of]
        # Half cover the whole time, so that every light is seen. The rest go where most is happening.
        chosen = [
            part[activity[part].argmax()] for part in np.array_split(np.arange(len(starts)), wanted // 2)
        ]
        chosen += [row for row in np.argsort(-activity, kind="stable") if row not in chosen][
            : wanted - len(chosen)
        ]
        return cls(footage, length, tuple(sorted(starts[row] for row in chosen)))

    def frames(self, labelled: Collection[int]) -> list[int]:
        """The stretches, and more of them round the labelled frames; shorter ones if those are many."""
        sampled = {number for start in self.starts for number in range(start, start + self.length)}
        outside = evenly(
            [number for number in labelled if number in self.footage and number not in sampled], WHOLE
        )
        length = self.length
        while (
            len(starts := {number - (number - self.footage.start) % length for number in outside}) * length
            > WHOLE
        ):
            length //= 2
        sampled.update(number for start in starts for number in range(start, start + length))
        return sorted(number for number in sampled if number in self.footage)


def changed_shares(video: Video, numbers: list[int], threads: int, progress: Progress) -> np.ndarray:
    """The share of each of these frames that is unlike both the one before and the one after."""

    def thumbnail(frame: Frame) -> np.ndarray:
        return cv2.resize(frame.image, _THUMBNAIL, interpolation=cv2.INTER_AREA)

    pictures = list(map_frames(thumbnail, video, numbers, threads, progress).values())
    shares = np.zeros(len(pictures))
    for place, picture in enumerate(pictures):
        if others := [*pictures[max(place - 1, 0) : place], *pictures[place + 1 : place + 2]]:
            shares[place] = changed_from(picture, others, _CHANGE).all(axis=0).mean()
    return shares
