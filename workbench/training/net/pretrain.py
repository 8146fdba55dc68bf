"""Training the bundled network from random weights, on crops of the corpus."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from workbench.core.progress import SILENT, Progress
from workbench.detectors.net.architecture import Weights
from workbench.training.net.corpus import CLASSES, Corpus
from workbench.training.net.crops import Augmentation, Paste, View, make_crop
from workbench.training.net.draws import WeightedGroups, either_way, one_of
from workbench.training.net.examples import Example
from workbench.training.net.loss import Targets
from workbench.training.net.trainer import Trainer, learning_rates, random_weights

CROP = 160, 160
STEPS = 38_000
_SHARDS, _SHARD_SIZE = 4, 4
_RATE, _DECAY = 0.011, 0.025
_LEAST_SIDE, _MOST_SIDE = 15.0, 165.0  # of an object in a crop
_TOO_LARGE = 0.04  # share of the crops that show part of an object too large to find
_ON_FOOTAGE = Augmentation(
    no_background=0.15, ghost=0.04, absorbed=0.04, shadows=0.4, occluder=0.25, clutter=0.4, colour=1.0
)
_ON_STILLS = replace(_ON_FOOTAGE, no_background=0.35)


class CorpusSampler:
    """Crops of a corpus, from lone objects to pasted crowds, at every size that the network will see."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        # A camera with more objects comes up more often, but not so much that it drowns the others.
        self._frames = WeightedGroups(
            corpus.clips, [sum(len(each.objects) for each in clip) ** 0.4 for clip in corpus.clips]
        )
        self._cutouts = []
        for class_id in range(len(CLASSES)):
            groups = [[each for each in group if each.class_id == class_id] for group in corpus.cutouts]
            self._cutouts.append(WeightedGroups(groups, [len(group) ** 0.7 for group in groups]))

    def __call__(self, rng: np.random.Generator, out: np.ndarray) -> Targets:
        example, varied = self._example(rng)
        size = _LEAST_SIDE * (_MOST_SIDE / _LEAST_SIDE) ** rng.beta(1.8, 1.5)
        whole = np.array(example.picture.shape[1::-1])
        point, scale = rng.random(2) * whole, np.exp(rng.uniform(-1.0, 0.3))
        if len(example.objects) and rng.random() < 0.75:
            box = example.objects[rng.integers(len(example.objects))]
            side = box.xywh[0, 2:].max()
            point, scale = box.centre[0], min(max(size / side, 0.7 * CROP[0] / whole.min()), 1.8)
            if rng.random() < _TOO_LARGE:
                scale = min(rng.uniform(230, 400) / side, 1.8)
            size = min(scale * side, 170) if rng.random() < 0.7 else size
        view = View.round(rng, example.picture, point, scale, out)
        return make_crop(rng, example, view, self._pastes(rng, size, view), varied, out, with_rows=False)

    def _example(self, rng: np.random.Generator) -> tuple[Example, Augmentation]:
        corpus, kind = self._corpus, rng.random()
        if kind < 0.4:
            return self._frames.draw(rng), _ON_FOOTAGE
        if kind < 0.87:
            return corpus.stills[rng.integers(len(corpus.stills))], _ON_STILLS
        example = corpus.empty[rng.integers(len(corpus.empty))]
        return replace(example, background=example.picture), _ON_STILLS

    def _pastes(self, rng: np.random.Generator, size: float, view: View) -> list[Paste]:
        width, height = view.size
        room = min(width * height / size**2, 10)
        count = rng.poisson(one_of(rng, (0.0, 0.4, 0.5, 1.3)) * (room + 1.5))
        share_of_cars, perspective = one_of(rng, (0, 0, 0, 0.3, 1)), rng.random()
        pastes: list[Paste] = []
        for _ in range(count):
            class_id = int(rng.random() < share_of_cars)
            cutout = (self._cutouts[class_id] or self._cutouts[0]).draw(rng)
            x, foot = rng.random() * width, rng.uniform(0.5 * size, height + 0.4 * size)
            if pastes and rng.random() < 0.45:  # people walk in groups
                other = pastes[rng.integers(len(pastes))]
                x = other.x + either_way(rng, 0.12, 0.42) * size * (1 + 2 * class_id)
                foot = other.foot + rng.normal(0, 0.2) * size
            side = size * np.exp(rng.normal(0, 0.1) + 0.6 * perspective * (foot / height - 0.7))
            pastes.append(Paste(cutout, x, foot, min(side / cutout.xywh[2:].max(), 2.0)))
        return pastes


def pretrain(
    corpus: Corpus, steps: int = STEPS, seed: int = 0, threads: int = 1, progress: Progress = SILENT
) -> Weights:
    """A network for `CLASSES`, from random weights."""
    sampler = CorpusSampler(corpus)
    trainer = Trainer(random_weights(len(CLASSES), seed), CROP, _SHARDS, _SHARD_SIZE, seed, threads)
    for _ in trainer.train(sampler, learning_rates(_RATE, steps, warm_up=50, falling=0.8), _DECAY):
        progress.report(trainer.steps / steps)
    return trainer.weights(sampler)
