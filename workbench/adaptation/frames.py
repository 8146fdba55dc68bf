"""Small operations on sets of frame numbers."""

from collections.abc import Collection, Iterable

import numpy as np


def runs_of(frames: Iterable[int] | np.ndarray) -> tuple[range, ...]:
    """The rising runs of consecutive frames."""
    numbers = np.unique(np.fromiter(frames, np.int64))
    parts = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return tuple(range(part[0], part[-1] + 1) for part in parts if len(part))


def evenly(items: Collection[int], most: int) -> list[int]:
    """At most that many, from the middles of equal parts."""
    ordered, count = sorted(items), min(most, len(items))
    return [ordered[(2 * part + 1) * len(ordered) // (2 * count)] for part in range(count)]
