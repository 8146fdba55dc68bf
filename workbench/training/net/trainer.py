"""Gradient descent on crops, over several threads, with the same result on any number of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from workbench.detectors.net.architecture import (
    BOX_FIELDS,
    HEAD,
    INPUT_CHANNELS,
    Weights,
    layers,
    weight_shapes,
)
from workbench.training.net.backprop import Backprop, Kernel
from workbench.training.net.loss import Targets, loss_gradient
from workbench.training.net.optimiser import Optimiser

# Fills a (height, width, 8) input with a random crop, and says what it shows.
Sampler = Callable[[np.random.Generator, np.ndarray], Targets]
_RARE = -4.5  # the logit that every cell starts with
_NEW_DIRECTION = 1.0  # against the spread of the head's weights
_CALIBRATION_CROPS = 8
_LEAST_SHARE = 0.02  # of a step in the moving average of the weights


class Trainer:
    """A network in training. Each step's batch is cut into `shards`, which threads take in turn."""

    def __init__(
        self, start: Weights, crop: tuple[int, int], shards: int, shard_size: int, seed: int, threads: int
    ) -> None:
        self._class_count, self._crop, self._seed, self._threads = start.class_count, crop, seed, threads
        self._kernels = {name: Kernel(matrix) for name, matrix in start.matrices.items()}
        self._averages = {name: matrix.copy() for name, matrix in start.matrices.items()}
        self._optimisers = {
            name: Optimiser(each.matrix, name == HEAD) for name, each in self._kernels.items()
        }
        self._shards = [Backprop(start.class_count, shard_size, crop[1], crop[0]) for _ in range(shards)]
        self._inputs = np.empty((shards, shard_size, crop[1], crop[0], INPUT_CHANNELS), np.uint8)
        self._largest_first = sorted(start.matrices, key=lambda name: -start.matrices[name].size)
        self.steps = self._average_from = 0

    def restart_average(self) -> None:
        """Lets the next steps outweigh the earlier ones in `weights`, for when the labels have changed."""
        self._average_from = self.steps

    def train(self, sampler: Sampler, rates: Iterable[float], decay: float = 0.0) -> Iterator[float]:
        """Takes a step at each learning rate, and yields its loss for a crop."""
        with ThreadPoolExecutor(self._threads) as pool:
            spread = pool.map if self._threads > 1 else map
            for rate in rates:
                losses = list(spread(partial(self._gradient, sampler), range(len(self._shards))))
                list(spread(partial(self._update, rate, decay), self._largest_first))
                self.steps += 1
                yield float(np.mean(losses))

    def weights(self, sampler: Sampler) -> Weights:
        """The moving average of the recent steps, with the ranges that its layers reach on such crops."""
        rng, (width, height) = np.random.default_rng(self._seed), self._crop
        inputs = np.empty((_CALIBRATION_CROPS, height, width, INPUT_CHANNELS), np.uint8)
        for crop in inputs:
            sampler(rng, crop)
        passes = Backprop(self._class_count, _CALIBRATION_CROPS, height, width)
        # Half precision is what a file keeps, so a detector gives the same boxes before and after saving.
        matrices = {name: each.astype(np.float16).astype(np.float32) for name, each in self._averages.items()}
        kernels = {name: Kernel(matrix) for name, matrix in matrices.items()}
        passes.forward(kernels, inputs)
        return Weights(self._class_count, matrices, passes.ranges(kernels))

    def _gradient(self, sampler: Sampler, shard: int) -> float:
        rng = np.random.default_rng((self._seed, self.steps, shard))
        passes, inputs = self._shards[shard], self._inputs[shard]
        targets = [sampler(rng, crop) for crop in inputs]
        heads = passes.forward(self._kernels, inputs)
        loss = sum(map(loss_gradient, heads, targets, passes.head_error))
        passes.backward(self._kernels)
        return loss / len(inputs)

    def _update(self, rate: float, decay: float, name: str) -> None:
        kernel, average = self._kernels[name], self._averages[name]
        self._optimisers[name].step(tuple(shard.gradients[name] for shard in self._shards), rate, decay)
        kernel.refresh()
        share = max(_LEAST_SHARE, 4 / (self.steps - self._average_from + 4))
        cv2.addWeighted(average, 1 - share, kernel.matrix, share, 0, average)


def learning_rates(peak: float, steps: int, warm_up: int, falling: float) -> np.ndarray:
    """A linear rise, a plateau, and a linear fall over the last `falling` share of the steps."""
    step = np.arange(steps)
    return peak * np.minimum(np.minimum((step + 1) / warm_up, 1), (steps - step) / (falling * steps))


def random_weights(class_count: int, seed: int) -> Weights:
    """A network that finds nothing yet."""
    rng, shapes, matrices = np.random.default_rng(seed), weight_shapes(class_count), {}
    for layer in layers(class_count):
        rows, width = shapes[layer.name]
        gain = 0.05 if layer.name == HEAD else 0.7 if layer.skip else 1.4
        matrices[layer.name] = (rng.standard_normal((rows, width)) * gain / np.sqrt(rows)).astype(np.float32)
        matrices[layer.name][-1] = 0
    matrices[HEAD][-1, 4 * BOX_FIELDS :] = _RARE
    matrices[layers(class_count)[0].name][INPUT_CHANNELS - 1 : -1 : INPUT_CHANNELS] = (
        0  # rows mean nothing yet
    )
    return Weights(class_count, matrices, np.ones((len(matrices) - 1, 3), np.float32))


def with_head(weights: Weights, sources: Sequence[int | None]) -> Weights:
    """A head for other classes: each is one of the old ones, or with None starts as their mean."""
    old = weights.matrices[HEAD]
    known = old[:, 4 * BOX_FIELDS : 4 * (BOX_FIELDS + weights.class_count)].reshape(len(old), -1, 4)
    head = np.zeros(weight_shapes(len(sources))[HEAD], np.float32)
    columns = [known.mean(axis=1) if source is None else known[:, source].copy() for source in sources]
    # Classes that start alike give the body no way to tell them apart, so each gets its own direction.
    rng, spread = np.random.default_rng(0), known[:-1].std()
    for column, source in zip(columns, sources, strict=True):
        if len(sources) > 1 and (source is None or sources.count(source) > 1):
            column[:-1] += _NEW_DIRECTION * spread * rng.standard_normal((len(old) - 1, 1))
    head[:, : 4 * (BOX_FIELDS + len(sources))] = np.hstack([old[:, : 4 * BOX_FIELDS], *columns])
    return Weights(len(sources), weights.matrices | {HEAD: head}, weights.ranges)
