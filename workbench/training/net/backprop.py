"""The network's forward and backward passes, for batches of one shape."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from workbench.detectors.net.architecture import (
    BODY,
    HEAD,
    INPUT,
    INPUT_CHANNELS,
    INPUT_STEP,
    INPUT_ZERO,
    Layer,
    layers,
    strides,
    weight_shapes,
)
from workbench.training.net.matmul import TERMS, add_product, aligned_zeros, operand

Kernels = Mapping[str, "Kernel"]
_NO_SKIP = np.zeros((0, 0, 0, 0), np.float32)
_CLIPPED = 1e-4  # share of a layer's values that may fall outside its 8-bit range


class Kernel:
    """One layer's matrix, as `Weights` holds it, and laid out for the products."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = aligned_zeros(matrix.shape)
        self.matrix[:] = matrix
        self.bias = self.matrix[-1]
        self._spare = aligned_zeros((3, matrix[:-1].size))
        self.refresh()

    def refresh(self) -> None:
        """To be called whenever `matrix` has changed."""
        weights = self.matrix[:-1]
        self.forward = operand(weights, 0, self._spare[0])
        words = operand(weights, 1, self._spare[1]).reshape(len(weights), -1)
        self.backward = cv2.transpose(words, self._spare[2, : words.size].reshape(words.T.shape)).ravel()


class _Offsets(NamedTuple):
    """The tables of one `add_product`."""

    a_rows: np.ndarray
    a_depth: np.ndarray
    b_depth: np.ndarray
    c_rows: np.ndarray
    c_columns: np.ndarray

    def add_product(self, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
        add_product(a, self.a_rows, self.a_depth, b, self.b_depth, c.ravel(), self.c_rows, self.c_columns)


class _Products(NamedTuple):
    """A convolution and its two gradients."""

    forward: _Offsets
    to_weights: _Offsets
    to_source: _Offsets


class Backprop:
    """The activations and gradients of a batch of even size, for one thread at a time.

    Each is (batch, rows + 2, columns + 2, channels), with a border of zeros as the convolutions' padding.
    """

    def __init__(self, class_count: int, batch: int, height: int, width: int) -> None:
        self._layers, stride = layers(class_count), strides()
        widths = {INPUT: INPUT_CHANNELS} | {layer.name: layer.width for layer in self._layers}
        shapes = {
            name: (batch, height // stride[name] + 2, width // stride[name] + 2, channels)
            for name, channels in widths.items()
        }
        self._values = {name: aligned_zeros(shape) for name, shape in shapes.items()}
        self._errors = {layer.name: aligned_zeros(shapes[layer.name]) for layer in self._layers}
        self._spare = aligned_zeros((2, max(each.size for each in self._values.values())))
        self._products = {
            layer.name: _products(layer, shapes[layer.source], shapes[layer.name]) for layer in self._layers
        }
        self.gradients = {name: aligned_zeros(shape) for name, shape in weight_shapes(class_count).items()}

    @property
    def head_error(self) -> np.ndarray:
        """Where the loss writes its gradient, between `forward` and `backward`."""
        return self._errors[HEAD][:, 1:-1, 1:-1]

    def forward(self, kernels: Kernels, inputs: np.ndarray) -> np.ndarray:
        """The head's output for (batch, height, width, 8) uint8 inputs. The next call overwrites it."""
        _load(inputs, INPUT_ZERO, INPUT_STEP, self._values[INPUT])
        for layer in self._layers:
            self._convolve(
                layer, kernels[layer.name], self._skip(layer, self._values), self._values[layer.name]
            )
            if layer.name != HEAD:
                _rectify(self._values[layer.name].ravel())
        return self._values[HEAD][:, 1:-1, 1:-1]

    def backward(self, kernels: Kernels) -> None:
        """Adds this batch's share to `gradients`."""
        for layer in BODY:
            self._errors[layer.name].fill(0)
        for layer in reversed(self._layers):
            products, error = self._products[layer.name], self._errors[layer.name]
            gradient = self.gradients[layer.name]
            if layer.name != HEAD:
                _through_relu(self._values[layer.name].ravel(), error.ravel())
            _to_bias_and_skip(error, gradient[-1], self._skip(layer, self._errors))
            source = operand(self._values[layer.source], 0, self._spare[0])
            products.to_weights.add_product(source, operand(error, 0, self._spare[1]), gradient)
            if layer.source != INPUT:
                back, earlier = kernels[layer.name].backward, self._errors[layer.source]
                products.to_source.add_product(operand(error, 3, self._spare[1]), back, earlier)

    def ranges(self, kernels: Kernels) -> np.ndarray:
        """`Weights.ranges`, as the last forward pass shows them."""
        found = np.zeros((len(BODY), 3), np.float32)
        for row, layer in zip(found, BODY, strict=True):
            output = self._values[layer.name]
            row[2] = np.quantile(output, 1 - _CLIPPED)
            if layer.skip:
                alone = aligned_zeros(output.shape)
                self._convolve(layer, kernels[layer.name], _NO_SKIP, alone)
                # Whatever is further under zero than the skip can make up for ends as zero all the same.
                reach = found[[each.name for each in BODY].index(layer.skip), 2]
                least, most = np.quantile(alone, [_CLIPPED, 1 - _CLIPPED])
                row[:2] = max(least, -reach), most
        return found * np.float32(1.25)

    def _convolve(self, layer: Layer, kernel: Kernel, skip: np.ndarray, out: np.ndarray) -> None:
        _start_from(kernel.bias, skip, out)
        source = operand(self._values[layer.source], 3, self._spare[0])
        self._products[layer.name].forward.add_product(source, kernel.forward, out)

    @staticmethod
    def _skip(layer: Layer, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        return arrays[layer.skip] if layer.skip else _NO_SKIP


def _products(layer: Layer, source: tuple[int, ...], output: tuple[int, ...]) -> _Products:
    def grid(shape: tuple[int, ...], *axes: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(np.ix_(*axes), shape).ravel().astype(np.int64)

    batch, rows, columns = np.arange(output[0]), np.arange(output[1] - 2), np.arange(output[2] - 2)
    zero, taps, corner = np.arange(1), np.arange(layer.kernel), 1 - layer.padding
    patches = grid(source, batch, corner + rows * layer.stride, corner + columns * layer.stride, zero)
    within = grid(source, zero, taps, taps, np.arange(source[3]))
    outputs = grid(output, batch, rows + 1, columns + 1, zero)
    channels = np.arange(layer.width, dtype=np.int64)
    matrix_rows = np.arange(len(within), dtype=np.int64) * layer.width
    # Operands are paired along channels, except for the weights' gradient, which sums over the batch.
    depth, width, count = len(within) // TERMS, layer.width // TERMS, len(outputs) // TERMS
    return _Products(
        _Offsets(patches // TERMS, within[::TERMS] // TERMS, matrix_rows[:depth], outputs, channels),
        _Offsets(within, patches[:count], outputs[:count], matrix_rows, channels),
        _Offsets(outputs // TERMS, channels[:width], channels[:width] * len(within), patches, within),
    )


@njit(nogil=True, cache=True)
def _load(inputs: np.ndarray, zero: int, step: float, out: np.ndarray) -> None:
    for sample in range(len(inputs)):
        for y in range(inputs.shape[1]):
            given, row = inputs[sample, y].ravel(), out[sample, y + 1].ravel()[inputs.shape[3] :]
            for index in range(len(given)):
                row[index] = (np.float32(given[index]) - np.float32(zero)) * np.float32(step)


@njit(nogil=True, cache=True)
def _start_from(bias: np.ndarray, skip: np.ndarray, out: np.ndarray) -> None:
    halve = int(skip.shape[1] != out.shape[1])
    for sample in range(len(out)):
        for y in range(1, out.shape[1] - 1):
            for x in range(1, out.shape[2] - 1):
                if len(skip):
                    row, column = (y + halve) >> halve, (x + halve) >> halve
                    for channel in range(len(bias)):
                        out[sample, y, x, channel] = bias[channel] + skip[sample, row, column, channel]
                else:
                    for channel in range(len(bias)):
                        out[sample, y, x, channel] = bias[channel]


@njit(nogil=True, cache=True)
def _to_bias_and_skip(error: np.ndarray, bias: np.ndarray, skip: np.ndarray) -> None:
    halve = int(skip.shape[1] != error.shape[1])
    for sample in range(len(error)):
        for y in range(1, error.shape[1] - 1):
            for x in range(1, error.shape[2] - 1):
                for channel in range(len(bias)):
                    bias[channel] += error[sample, y, x, channel]
                if len(skip):
                    row, column = (y + halve) >> halve, (x + halve) >> halve
                    for channel in range(len(bias)):
                        skip[sample, row, column, channel] += error[sample, y, x, channel]


@njit(nogil=True, cache=True)
def _rectify(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = values[index] if values[index] > 0 else np.float32(0)


@njit(nogil=True, cache=True)
def _through_relu(values: np.ndarray, errors: np.ndarray) -> None:
    """This also clears what was added to the border, whose values are zero."""
    for index in range(len(values)):
        errors[index] = errors[index] if values[index] > 0 else np.float32(0)
