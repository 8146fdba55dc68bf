"""Random choices among Python objects, for which numpy's own are too slow to make thousands a second."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import Generic, TypeVar

import numpy as np

Item = TypeVar("Item")


def one_of(rng: np.random.Generator, items: Sequence[Item]) -> Item:
    """Any of the items, with equal chances."""
    return items[int(rng.random() * len(items))]


def either_way(rng: np.random.Generator, least: float, most: float) -> float:
    """A number of that size, with either sign."""
    return (1 if rng.random() < 0.5 else -1) * rng.uniform(least, most)


class WeightedGroups(Generic[Item]):
    """Items to draw at random, where each group that is not empty has its weight whatever its size."""

    def __init__(self, groups: Sequence[Sequence[Item]], weights: Sequence[float]) -> None:
        self._groups = groups
        self._bounds = list(
            accumulate(weight * bool(group) for group, weight in zip(groups, weights, strict=True))
        )

    def __bool__(self) -> bool:
        return any(self._groups)

    def draw(self, rng: np.random.Generator) -> Item:
        """A group by its weight, and then any of its items."""
        return one_of(rng, self._groups[bisect(self._bounds, rng.random() * self._bounds[-1])])
