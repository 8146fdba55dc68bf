"""The training kernels against plain references."""

import os
import subprocess
import sys

import numpy as np
import pytest

from workbench.detectors.net.architecture import HEAD, INPUT, INPUT_STEP, INPUT_ZERO, layers
from workbench.training.net.backprop import Backprop, Kernel
from workbench.training.net.matmul import TERMS
from workbench.training.net.optimiser import Optimiser
from workbench.training.net.trainer import random_weights

CLOSE = 0.02 if TERMS == 2 else 1e-4  # bfloat16 keeps eight bits


def plain_forward(matrices, inputs, class_count):
    values = {INPUT: (inputs.astype(float) - INPUT_ZERO) * INPUT_STEP}
    for layer in layers(class_count):
        padded = np.pad(values[layer.source], [(0, 0), *[(layer.padding,) * 2] * 2, (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (layer.kernel,) * 2, (1, 2))
        patches = windows[:, :: layer.stride, :: layer.stride].transpose(0, 1, 2, 4, 5, 3)
        value = patches.reshape(*patches.shape[:3], -1) @ matrices[layer.name][:-1] + matrices[layer.name][-1]
        if (skip := values.get(layer.skip)) is not None:
            value += skip if skip.shape == value.shape else skip.repeat(2, 1).repeat(2, 2)
        values[layer.name] = value if layer.name == HEAD else np.maximum(value, 0)
    return values[HEAD]


@pytest.mark.parametrize(("class_count", "shape"), [(1, (2, 32, 96)), (5, (4, 64, 32))])
def test_both_passes_equal_the_plain_network(class_count, shape):
    rng = np.random.default_rng(class_count)
    matrices = random_weights(class_count, 0).matrices
    for matrix in matrices.values():
        matrix[-1] = rng.normal(0, 0.1, matrix.shape[1])
    inputs = rng.integers(0, 256, (*shape, 8), np.uint8)
    passes, kernels = Backprop(class_count, *shape), {name: Kernel(each) for name, each in matrices.items()}
    head, expected = passes.forward(kernels, inputs), plain_forward(matrices, inputs, class_count)
    assert np.linalg.norm(head - expected) < CLOSE * np.linalg.norm(expected)

    passes.head_error[:] = error = rng.standard_normal(head.shape)
    passes.backward(kernels)
    for name, gradient in passes.gradients.items():
        for rows in (np.s_[:-1], np.s_[-1:]):  # the weights, and then the bias
            # The slope along a true gradient is its length, and along a wrong one it is not.
            step, length = np.zeros(gradient.shape), np.linalg.norm(gradient[rows])
            step[rows] = 1e-6 * gradient[rows] / length
            moved = plain_forward(matrices | {name: matrices[name] + step}, inputs, class_count)
            assert ((moved - expected) * error).sum() / 1e-6 == pytest.approx(
                length, rel=max(5 * CLOSE, 0.01)
            ), name


def test_the_kernel_for_processors_without_wide_vectors(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    test = f"{__file__}::test_both_passes_equal_the_plain_network"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", test], env=os.environ | plain, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout, done.stdout


def test_a_muon_step_is_the_gradient_with_its_singular_values_near_one():
    rng = np.random.default_rng(0)
    gradient = (rng.standard_normal((289, 64)) * np.geomspace(0.2, 1, 64)).astype(np.float32)
    left, _, right = np.linalg.svd(gradient[:-1], full_matrices=False)
    matrix, given = np.zeros_like(gradient), gradient.copy()
    Optimiser(matrix, is_head=False).step((given,), rate=0.5, decay=0)
    inner = left.T @ (-matrix[:-1] / 0.5) @ right.T
    assert np.diag(inner).min() > 0.6 and np.diag(inner).max() < 1.3
    assert np.abs(inner - np.diag(np.diag(inner))).max() < 0.05
    assert np.allclose(matrix[-1], -0.01 * np.sign(gradient[-1]), rtol=0.01) and not given.any()
