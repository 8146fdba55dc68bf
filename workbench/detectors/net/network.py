"""Running the network on one picture, and turning its cells into boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from numba import njit
from pydantic import Field

from workbench.core.boxes import Boxes
from workbench.core.suppress import leaders
from workbench.detectors.bounds import Share
from workbench.detectors.net.architecture import BOX_FIELDS, BOX_UNIT, CELL, INPUT, Weights
from workbench.detectors.net.graph import quantised_model
from workbench.detectors.net.inputs import network_input, resized, scaled_size
from workbench.detectors.onnx.runtime import Session

COARSE_SCALE = 0.4
_MOST_CELLS = 8000
_Pixels = Annotated[float, Field(ge=0, le=4096)]


class Decoding(NamedTuple):
    """How the network's cells become boxes."""

    min_score: Annotated[float, Field(gt=0, lt=1)] = 0.1
    max_iou: Share = 0.55  # with a better box of its class
    # The scale of a second pass for large objects, or 0 for none. Sizes are longer sides in the first pass.
    coarse_scale: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    coarse_from: _Pixels = 110.0  # the least size that the second pass answers for
    fine_up_to: _Pixels = 170.0  # the greatest that the first then does


class Network:
    """Weights, ready to run. Several threads may share it."""

    def __init__(self, weights: Weights, decoding: Decoding, reported: Sequence[int] = ()) -> None:
        """`reported` gives each of the head's classes the `class_id` of its boxes, or -1 to leave it out."""
        self._session, self._decoding = Session(quantised_model(weights)), decoding
        self._reported = np.array(reported or range(weights.class_count))

    def detect(self, picture: np.ndarray, background: np.ndarray | None) -> Boxes:
        """The candidates in the picture's own pixels, best first. `background` is already matched to it."""
        cells, decoding, whole = self._cells(picture, background), self._decoding, picture.shape[1::-1]
        if decoding.coarse_scale:
            size = scaled_size(whole, decoding.coarse_scale)
            coarse = self._cells(
                resized(picture, size), None if background is None else resized(background, size)
            )
            coarse[:, :4] *= np.tile(np.divide(whole, size), 2)
            small = cells[cells[:, 2:4].max(axis=1, initial=0) <= decoding.fine_up_to]
            cells = np.vstack([small, coarse[coarse[:, 2:4].max(axis=1, initial=0) >= decoding.coarse_from]])
        cells[:, 5] = self._reported[cells[:, 5].astype(int)]
        cells = cells[cells[:, 5] >= 0]
        return _merged(cells, decoding.max_iou) if len(cells) else Boxes.of()

    def _cells(self, picture: np.ndarray, background: np.ndarray | None) -> np.ndarray:
        (head,) = self._session.run({INPUT: network_input(picture, background)[None]})
        least = math.log(self._decoding.min_score / (1 - self._decoding.min_score))
        return _cells(head[0], picture.shape[1], picture.shape[0], least, CELL, BOX_UNIT, BOX_FIELDS)


def _merged(cells: np.ndarray, max_iou: float) -> Boxes:
    """One box for each object: the best cell's, averaged with those of the cells that it suppresses."""
    cells = cells[np.argsort(-cells[:, 4], kind="stable")[:_MOST_CELLS]]
    apart = cells[:, :4].copy()
    apart[:, 0] += cells[:, 5] * 10_000  # so that no class suppresses another
    kept = _voted(cells, leaders(apart, max_iou))
    return Boxes.of(kept[:, :4], score=kept[:, 4], class_id=kept[:, 5])


@njit(nogil=True, cache=True)
def _cells(
    head: np.ndarray, width: int, height: int, least_logit: float, side: int, unit: float, box_fields: int
) -> np.ndarray:
    """Rows of left, top, width, height, score and class, for each cell's best class."""
    found, count = np.empty((head.shape[0] * head.shape[1] * 4, 6), np.float32), 0
    for row in range(head.shape[0]):
        for column in range(head.shape[1]):
            for cell in range(4):
                best = 4 * box_fields + cell
                for other in range(best + 4, head.shape[2], 4):
                    if head[row, column, other] > head[row, column, best]:
                        best = other
                logit = head[row, column, best]
                x, y = (2 * column + cell % 2 + 0.5) * side, (2 * row + cell // 2 + 0.5) * side
                if logit < least_logit or x > width + side or y > height + side:
                    continue
                wide = unit * np.exp(min(max(head[row, column, 8 + cell], -4), 4))
                tall = unit * np.exp(min(max(head[row, column, 12 + cell], -4), 4))
                found[count, 0] = x + (head[row, column, cell] - 0.5) * wide
                found[count, 1] = y + (head[row, column, 4 + cell] - 0.5) * tall
                found[count, 2], found[count, 3] = wide, tall
                found[count, 4], found[count, 5] = 1 / (1 + np.exp(-logit)), best // 4 - box_fields
                count += 1
    return found[:count]


@njit(nogil=True, cache=True)
def _voted(cells: np.ndarray, leader: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(cells), 5), np.float32)
    for row in range(len(cells)):
        first, distance = leader[row], 0.0
        for axis in range(4):
            distance += ((cells[row, axis] - cells[first, axis]) / cells[first, 2 + axis % 2]) ** 2
        # A box that is well off the leader's may be on a neighbour.
        weight = cells[row, 4] ** 3 * np.exp(-distance / 0.05)
        for axis in range(4):
            sums[first, axis] += weight * cells[row, axis]
        sums[first, 4] += weight
    kept = np.flatnonzero(leader == np.arange(len(cells)))
    voted = cells[kept]
    voted[:, :4] = sums[kept, :4] / sums[kept, 4:]
    return voted
