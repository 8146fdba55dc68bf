"""Picking, jittering and measuring boxes.

Randomness here is a hash of the box and the seed. One more label therefore leaves all other samples as they
were, and `measure` has them already.
"""

from collections.abc import Hashable
from typing import Protocol

import numpy as np
from cachetools import LRUCache

from workbench.adaptation.evidence import Evidence
from workbench.core.boxes import NONE, Boxes, group_rows
from workbench.core.progress import Progress
from workbench.detectors.run import map_frames

_MOST_CACHED = 40_000  # boxes, so that a long session of verdicts cannot fill the memory


class Measurer(Hashable, Protocol):
    """Makes a row of each box in a picture. Equal measurers, such as frozen dataclasses, share results."""

    def __call__(self, image: np.ndarray, xywh: np.ndarray, /) -> np.ndarray: ...


class _Measurements(LRUCache[tuple[Measurer, tuple[float, ...]], np.ndarray]):
    """By the measurer, and the frame with the box."""

    def __init__(self) -> None:
        super().__init__(_MOST_CACHED)


def hashed_uniform(boxes: Boxes, seed: int, columns: int = 1) -> np.ndarray:
    """(n, columns) numbers, uniform between 0 and 1, that depend on each box and the seed alone."""
    state = np.arange(columns, dtype=np.uint64) + np.uint64(seed % 2**32 << 32)
    for part in (boxes.frame, *np.ascontiguousarray(boxes.xywh).view(np.uint32).T):
        state = (state ^ part.astype(np.uint64)[:, None]) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return ((state * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(11)) + 0.5) / 2**53


def at_most(boxes: Boxes, count: int, seed: int) -> Boxes:
    """Picked at random, and in their own order."""
    return boxes[np.sort(np.argsort(hashed_uniform(boxes, seed)[:, 0], kind="stable")[:count])]


def at_most_per_track(boxes: Boxes, count: int, seed: int) -> Boxes:
    """One click can label hundreds of near copies, which should not drown the rest."""
    order = np.lexsort((hashed_uniform(boxes, seed)[:, 0], boxes.track))
    tracks = boxes.track[order]
    rank = np.arange(len(order)) - np.searchsorted(tracks, tracks)
    return boxes[np.sort(order[(rank < count) | (tracks == NONE)])]


def chosen_frames(frames: np.ndarray, count: int, seed: int) -> list[int]:
    """Up to `count` of the distinct frames. Reading and scanning a frame costs more than all its boxes."""
    distinct = np.unique(frames)
    return at_most(Boxes.of(np.zeros((len(distinct), 4)), distinct), count, seed).frame.tolist()


def on_few_frames(boxes: Boxes, count: int, seed: int) -> Boxes:
    """The boxes on up to `count` of their frames."""
    return boxes.on(chosen_frames(boxes.frame, count, seed))


def jittered(boxes: Boxes, copies: int, shift: float, seed: int) -> Boxes:
    """Each box and then `copies` − 1 more, moved and scaled by up to `shift` of its height."""
    noise = shift * (2 * hashed_uniform(boxes, seed, 3 * copies).reshape(len(boxes), copies, 3) - 1)
    noise[:, 0] = 0
    moves, scales = noise[..., :2].reshape(-1, 2), np.exp(noise[..., 2].reshape(-1, 1))
    repeated = boxes[np.repeat(np.arange(len(boxes)), copies)]
    sizes = repeated.xywh[:, 2:] * scales
    corners = repeated.xywh[:, :2] + moves * repeated.height[:, None] - (sizes - repeated.xywh[:, 2:]) / 2
    return repeated.with_columns(xywh=np.hstack([corners, sizes]))


def measure(evidence: Evidence, boxes: Boxes, of_boxes: Measurer, progress: Progress) -> np.ndarray:
    """`of_boxes(image, xywh)` for one box or more, reading only the frames that are new to it."""
    cache = evidence.frame_cache.of(_Measurements)
    places = zip(boxes.frame.tolist(), *boxes.xywh.T.tolist(), strict=True)
    keys = [(of_boxes, place) for place in places]
    known = {key: cache[key] for key in keys if key in cache}
    new = np.array(list({key: row for row, key in enumerate(keys) if key not in known}.values()), int)
    rows = dict(group_rows(boxes.frame[new]))
    found = map_frames(
        lambda frame: of_boxes(frame.image, boxes.xywh[new[rows[frame.number]]]),
        evidence.video,
        rows,
        evidence.threads,
        progress,
    )
    for number, values in found.items():
        for row, value in zip(new[rows[number]], values, strict=True):
            known[keys[row]] = cache[keys[row]] = value
    return np.array([known[key] for key in keys])
