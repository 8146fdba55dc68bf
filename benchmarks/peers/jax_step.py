"""The network's gradient in JAX, on one core. Prints the seconds to the first step, and of a later one."""

import os
import sys
import time
from pathlib import Path
from statistics import median

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
sys.path.append(str(Path(__file__).parents[2]))


def main() -> None:
    started = time.perf_counter()
    import jax
    import jax.numpy as jnp

    from workbench.detectors.net.architecture import HEAD, INPUT, layers, weight_shapes

    def loss(matrices, inputs):
        values = {INPUT: inputs}
        for layer in layers(2):
            matrix = matrices[layer.name]
            kernel = matrix[:-1].reshape(layer.kernel, layer.kernel, -1, layer.width)
            shape = (layer.stride,) * 2, [(layer.padding,) * 2] * 2
            value = matrix[-1] + jax.lax.conv_general_dilated(
                values[layer.source], kernel, *shape, dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            if (skip := values.get(layer.skip)) is not None:
                value += skip if skip.shape == value.shape else skip.repeat(2, 1).repeat(2, 2)
            values[layer.name] = value if layer.name == HEAD else jax.nn.relu(value)
        return (values[HEAD] ** 2).sum()

    matrices = {name: jnp.full(shape, 0.002) for name, shape in weight_shapes(2).items()}
    gradient, inputs, ends = jax.jit(jax.grad(loss)), jnp.ones((12, 128, 128, 8)), []
    for _ in range(26):
        jax.block_until_ready(gradient(matrices, inputs))
        ends.append(time.perf_counter())
    print(ends[0] - started, median(map(float.__sub__, ends[1:], ends)))


if __name__ == "__main__":
    main()
