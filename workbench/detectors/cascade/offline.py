"""What a cascade remembers of its training, so that adaptation can hold on to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workbench.detectors.cascade.trees import Trees
from workbench.detectors.checks import checked


@dataclass(frozen=True, eq=False)
class Offline:
    """A record of a cascade's offline training samples, which the hybrid loss holds it to."""

    cells: np.ndarray  # (samples, trees) uint8: the cell of each recorded sample in each tree
    is_object: np.ndarray  # (samples,) bool
    frequencies: np.ndarray  # (2, trees, cells) float32: loss-weighted, for background and then objects

    @classmethod
    def record(cls, trees: Trees, cells: np.ndarray, is_object: np.ndarray, keep: np.ndarray) -> Offline:
        """Frequencies from all the samples, and the cells of those at the indices `keep`."""
        count, width = trees.table.shape
        score = np.zeros(len(cells))
        for tree in range(count):
            score += trees.table[tree, cells[:, tree]]
        # Capped, or the few worst samples (often wrong labels) would be all there is.
        loss = np.exp(np.minimum(np.where(is_object, -score, score), 0))
        frequencies = np.empty((2, count, width))
        for tree in range(count):
            frequencies[:, tree] = np.bincount(is_object * width + cells[:, tree], loss, 2 * width).reshape(
                2, width
            )
        frequencies /= np.maximum(frequencies.sum(axis=2, keepdims=True), 1e-300)
        return cls(cells[keep], is_object[keep], frequencies.astype(np.float32))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Its tensors in a `.detector` file."""
        # Two samples to a byte: a tree has at most 16 cells.
        padded = np.pad(self.cells, ((0, len(self.cells) % 2), (0, 0)))
        return {
            "offline.cells": padded[::2] | padded[1::2] << 4,
            "offline.is_object": self.is_object.astype(np.uint8),
            "offline.frequencies": self.frequencies,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], trees: Trees) -> Offline:
        """The stored one, checked."""
        count, width = trees.table.shape
        is_object = checked(arrays, "offline.is_object", np.uint8, (None,), below=2).astype(bool)
        packed = checked(arrays, "offline.cells", np.uint8, ((len(is_object) + 1) // 2, count))
        cells = np.stack([packed & 15, packed >> 4], axis=1).reshape(-1, count)[: len(is_object)]
        if cells.max(initial=0) >= width:
            raise ValueError("offline.cells holds an index out of range")
        return cls(cells, is_object, checked(arrays, "offline.frequencies", np.float32, (2, count, width)))
