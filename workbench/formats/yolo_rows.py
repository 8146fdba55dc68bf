"""What the numbers of YOLO's rows mean.

After its class, a row has a box, a box with key points, or an outline. A score, a track id or both may
follow. The length of a row does not always tell which, so all the rows of a data set are judged together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.boxes import NONE

Row = list[float]
_ROWS_JUDGED = 200


class YoloBox(NamedTuple):
    """A row's class and box, with its score and track if it has them."""

    class_key: float
    shares: Sequence[float]  # centre x, centre y, width and height, as shares of the picture
    score: float | None
    track: float


def interpret(files: list[list[Row]], key_points: int | None) -> list[list[YoloBox]]:
    """The boxes of each file. `key_points` is how many numbers those take, if the data set says."""
    if key_points is None:
        key_points = _key_point_numbers([row for rows in files for row in rows])
    tails = [[_tail_length(row, key_points) for row in rows] for rows in files]

    def ending(length: int | None) -> list[list[Row]]:
        return [
            [row for row, tail in zip(rows, lengths, strict=True) if tail == length]
            for rows, lengths in zip(files, tails, strict=True)
        ]

    lone_is_id, undecided = _end_in_ids(ending(1)), ending(None)
    pair_follows = _end_in_ids(undecided) and not _end_on_the_edge(undecided)
    boxes = []
    for rows, lengths in zip(files, tails, strict=True):
        boxes.append(here := list[YoloBox]())
        for row, tail in zip(rows, lengths, strict=True):
            if tail is None:
                tail = 2 if pair_follows or _is_id(row[-1]) or _is_id(row[-2]) else 0
            shape, rest = row[1 : len(row) - tail], row[len(row) - tail :]
            if tail == 2 and _is_id(rest[0]) and rest[1] <= 1:  # some scripts put the id first
                rest.reverse()
            track = rest.pop() if tail == 2 or (tail and lone_is_id) else NONE
            shares = shape[:4] if key_points or len(shape) == 4 else _box_round(shape)
            here.append(YoloBox(row[0], shares, rest[0] if rest else None, track))
    return boxes


def _tail_length(row: Row, key_points: int) -> int | None:
    """How many numbers follow the shape. None if the last two may be a corner, or a score and an id."""
    if key_points:
        extra = len(row) - 5 - key_points
        return extra if extra in (1, 2) else 0
    return 0 if len(row) == 5 else None if len(row) % 2 else 1


def _is_id(value: float) -> bool:
    return value > 1 and value.is_integer()


def _end_in_ids(files: list[list[Row]]) -> bool:
    """Ids are whole. Where they are only 0 and 1, as scores may be too, no picture has one twice."""
    ends = [[row[-1] for row in rows] for rows in files]
    every = [value for values in ends for value in values]
    if not all(map(float.is_integer, every)):
        return False
    return max(every, default=0) > 1 or all(len(set(values)) == len(values) for values in ends)


def _end_on_the_edge(files: list[list[Row]]) -> bool:
    """Whether every last number, of 0 or 1, is an outline's corner that shares its edge with another."""
    return all(len(row) > 7 and row[-1] <= 1 and row[-1] in row[2:-2:2] for rows in files for row in rows)


def _box_round(outline: Row) -> tuple[float, float, float, float]:
    left, right, top, bottom = min(outline[::2]), max(outline[::2]), min(outline[1::2]), max(outline[1::2])
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def _key_point_numbers(rows: list[Row]) -> int:
    """How many numbers after the box are key points: none, unless all rows are alike and look like poses."""
    length = min(map(len, rows), default=0)
    if length < 8 or max(map(len, rows)) > length + 1:  # a tracker gives some rows no id
        return 0
    table = np.array([row[1:length] for row in rows[:: len(rows) // _ROWS_JUDGED + 1]])
    if not (abs(table) < 1e9).all():
        return 0
    box, rest = table[:, :4], table[:, 4:]
    triples = rest[:, : rest.shape[1] // 3 * 3].reshape(len(table), -1, 3)
    flags = triples[..., 2]
    if np.isin(flags, (0, 1, 2)).all() and (flags.shape[1] > 1 or rest.shape[1] == 3):  # visibility
        return triples[0].size
    ends_in_id = rest.shape[1] % 2 == 0 and (rest[:, -1] % 1 == 0).all() and rest[:, -2].all()
    pairs = rest[:, : rest.shape[1] // 2 * 2 - 2 * ends_in_id].reshape(len(table), -1, 2)
    if pairs.shape[1] < 3 or _are_outlines(np.concatenate([box.reshape(-1, 2, 2), pairs], axis=1)):
        return 0
    if _are_poses(table, pairs, True):
        return pairs[0].size
    has_confidence = flags.shape[1] >= 3 and _are_poses(table, triples[..., :2], flags >= 0.5)
    return triples[0].size if has_confidence else 0


def _are_outlines(corners: np.ndarray) -> bool:
    """Whether each row of (rows, k, 2) goes once round its shape, with no leap to its second corner."""
    steps = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
    go_round = steps.sum(axis=1) <= 1.3 * 2 * np.ptp(corners, axis=1).sum(axis=1)
    return bool((go_round & (steps[:, :2].max(axis=1) <= 1.2 * steps[:, 2:].max(axis=1))).all())


def _are_poses(table: np.ndarray, points: np.ndarray, confident: np.ndarray | bool) -> bool:
    """Whether the points, (rows, k, 2), lie in each row's box and spread over it. Hidden ones are at 0, 0."""
    centre, size = table[:, None, :2], np.maximum(table[:, None, 2:4], 1e-9)
    shown: np.ndarray = np.asarray(points.any(axis=2) & confident)
    if not shown.any() or (abs(centre - 0.5) + size / 2 > 0.55).any():
        return False
    offsets = (points - centre) / size
    inside = (abs(offsets).max(axis=2)[shown] <= 0.65).mean()
    spread = np.ptp(np.where(shown[..., None], offsets, 0), axis=1).max(axis=1)
    return bool(inside >= 0.9 and np.median(spread) >= 0.2)
