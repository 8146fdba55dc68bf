"""The network's layers, as one table that both training and inference read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

INPUT = "input"
INPUT_CHANNELS = 8
INPUT_ZERO, INPUT_STEP = 128, 1 / 64  # an input byte stands for (byte - zero) * step
COARSEST_STRIDE = 32  # an input's sides are multiples of it
CELL = 4  # input pixels a side. Each position of the head, at stride 8, predicts 2 × 2 cells.
BOX_FIELDS = 4  # of a cell: the centre's offset in box sizes, then log width and height; class logits follow
BOX_UNIT = 32.0  # input pixels for which the log size is zero
CHANNEL_BLOCK = 32  # every layer's width is a multiple of it, which the training kernel needs


class Layer(NamedTuple):
    """`relu(convolution(source) + bias + skip)`. A skip at twice the stride is enlarged first."""

    name: str
    source: str
    width: int
    kernel: int = 3
    stride: int = 1
    skip: str | None = None

    @property
    def padding(self) -> int:
        """Zeros added on each side of the source."""
        return int(self.kernel == 3)


BODY = (
    Layer("stem", INPUT, 32, kernel=4, stride=4),
    Layer("down4", "stem", 32, skip="stem"),
    Layer("down8a", "down4", 64, stride=2),
    Layer("down8b", "down8a", 64, skip="down8a"),
    Layer("down16a", "down8b", 96, stride=2),
    Layer("down16b", "down16a", 96),
    Layer("down16c", "down16b", 96, skip="down16a"),
    Layer("down32a", "down16c", 128, stride=2),
    Layer("down32b", "down32a", 128),
    Layer("up32", "down32b", 96),
    Layer("up16a", "down16c", 96, kernel=1, skip="up32"),
    Layer("up16b", "up16a", 64),
    Layer("up8a", "down8b", 64, kernel=1, skip="up16b"),
    Layer("up8b", "up8a", 64, skip="up8a"),
)
HEAD = "head"  # the last layer, and the only one with no ReLU


def layers(class_count: int) -> tuple[Layer, ...]:
    """The body and a head for that many classes."""
    blocks = -(-4 * (BOX_FIELDS + class_count) // CHANNEL_BLOCK)
    return (*BODY, Layer(HEAD, BODY[-1].name, blocks * CHANNEL_BLOCK, kernel=1))


def weight_shapes(class_count: int) -> dict[str, tuple[int, int]]:
    """Each layer's matrix: a row for each (kernel row, kernel column, channel), and the bias last."""
    widths = {INPUT: INPUT_CHANNELS} | {layer.name: layer.width for layer in BODY}
    return {
        layer.name: (layer.kernel**2 * widths[layer.source] + 1, layer.width) for layer in layers(class_count)
    }


def strides() -> dict[str, int]:
    """Input pixels from one position of each layer to the next."""
    found = {INPUT: 1}
    for layer in layers(1):
        found[layer.name] = found[layer.source] * layer.stride
    return found


@dataclass(frozen=True, eq=False)
class Weights:
    """A trained network. Column `4 * field + cell` of its head is that field of one of the four cells."""

    class_count: int
    matrices: dict[str, np.ndarray]  # float32, shaped as `weight_shapes` says
    # (len(BODY), 3) float32, for 8-bit inference: the least and greatest value of each convolution, and
    # the greatest of the layer's output.
    ranges: np.ndarray
