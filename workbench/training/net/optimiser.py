"""Muon (Jordan et al., 2024) for the body's matrices, and Adam for the head and the biases.

Muon steps along the momentum with its singular values made equal. That lets the network train well with no
batch normalisation.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from workbench.training.net.matmul import TERMS, add_product, aligned_zeros, operand

_MOMENTUM, _SECOND_MOMENT = 0.9, 0.99
_ADAM_SHARE = 0.2  # of the learning rate
_QUINTIC = 3.4445, -4.7750, 2.0315  # Muon's Newton-Schulz polynomial
_ITERATIONS = 4


class Optimiser:
    """Updates one layer's matrix in place."""

    def __init__(self, matrix: np.ndarray, is_head: bool) -> None:
        self._matrix, self._momentum, self._ahead = matrix, np.zeros_like(matrix), aligned_zeros(matrix.shape)
        self._split = 0 if is_head else len(matrix) - 1  # the rows from here on are Adam's
        self._squares, self._steps = np.zeros_like(matrix[self._split :]), 0
        self._spare = aligned_zeros((2, matrix[:-1].size))
        self._columns = np.arange(matrix.shape[1], dtype=np.int64)
        self._rows = np.arange(len(matrix) - 1, dtype=np.int64) * matrix.shape[1]

    def step(self, gradients: tuple[np.ndarray, ...], rate: float, decay: float) -> None:
        """Follows the sum of the gradients, and clears them."""
        split, self._steps = self._split, self._steps + 1
        _gather(gradients, self._momentum, self._ahead)
        rows = self._ahead[split:], self._momentum[split:], self._squares, self._matrix[split:]
        _adam(*rows, rate * _ADAM_SHARE, self._steps)
        if split:
            if decay:
                self._matrix[:split] *= np.float32(1 - rate * decay)
            self._muon(self._ahead[:split], rate)

    def _muon(self, ahead: np.ndarray, rate: float) -> None:
        rows, columns, width = self._rows, self._columns, len(self._columns)
        gram, depth = np.zeros((width, width), np.float32), rows[: len(rows) // TERMS]
        down = operand(ahead, 0, self._spare[0])
        add_product(down, columns, depth, down, depth, gram.ravel(), columns * width, columns)
        factor, depth = (
            operand(whitening(gram) * np.float32(-rate), 0, self._spare[1]),
            columns[: width // TERMS],
        )
        across = operand(ahead, 1, self._spare[0])
        add_product(across, rows // TERMS, depth, factor, depth * width, self._matrix.ravel(), rows, columns)


def whitening(gram: np.ndarray) -> np.ndarray:
    """Given `x.T @ x`, the factor that brings the singular values of `x @ factor` near one."""
    size = float(np.linalg.norm(gram.astype(np.float64))) + 1e-20
    gram, factor = gram / np.float32(size), np.eye(0)
    for iteration in range(_ITERATIONS):
        step = gram @ gram
        _polynomial(gram, step)
        factor = factor @ step if iteration else step
        if iteration < _ITERATIONS - 1:
            gram = step @ gram @ step
    return factor / np.float32(np.sqrt(size))


@njit(nogil=True, cache=True)
def _polynomial(gram: np.ndarray, square: np.ndarray) -> None:
    for row in range(len(gram)):
        for column in range(len(gram)):
            square[row, column] *= np.float32(_QUINTIC[2])
            square[row, column] += np.float32(_QUINTIC[1]) * gram[row, column]
        square[row, row] += _QUINTIC[0]


@njit(nogil=True, cache=True)
def _gather(gradients: tuple[np.ndarray, ...], momentum: np.ndarray, ahead: np.ndarray) -> None:
    """Updates the momentum, and leaves Nesterov's look-ahead in `ahead`."""
    total, kept = ahead.ravel(), momentum.ravel()
    total[:] = 0
    for gradient in gradients:
        flat = gradient.ravel()
        for index in range(len(total)):
            total[index] += flat[index]
            flat[index] = 0
    for index in range(len(total)):
        # A dead unit's momentum would decay into subnormal numbers, which are slow.
        value = np.float32(_MOMENTUM) * kept[index] + total[index]
        kept[index] = value if abs(value) > np.float32(1e-12) else np.float32(0)
        total[index] += kept[index]


@njit(nogil=True, cache=True)
def _adam(
    ahead: np.ndarray, momentum: np.ndarray, squares: np.ndarray, matrix: np.ndarray, rate: float, steps: int
) -> None:
    seen = 1 - _SECOND_MOMENT**steps
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            gradient = ahead[row, column] - momentum[row, column]
            squares[row, column] += (1 - _SECOND_MOMENT) * (gradient * gradient - squares[row, column])
            spread = np.sqrt(squares[row, column] / seen) + 1e-6
            matrix[row, column] -= rate * (1 - _MOMENTUM) * momentum[row, column] / spread
