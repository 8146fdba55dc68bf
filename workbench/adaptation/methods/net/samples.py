"""Random crops of one camera's examples, with its own objects pasted in where they could stand."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from workbench.adaptation.methods.net.training_set import CameraExamples
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.detectors.net.network import Decoding
from workbench.training.net.crops import Augmentation, Paste, View, make_crop
from workbench.training.net.draws import WeightedGroups, either_way, one_of
from workbench.training.net.examples import Cutout, Example
from workbench.training.net.loss import Targets

_VARIED = Augmentation(
    no_background=0.1, ghost=0.04, absorbed=0.03, shadows=0.2, occluder=0.15, clutter=0.2, colour=0.6
)
# The weights of the kinds of example. The pseudo-labelled frames have a weight of 1.
_COMPLETE, _PARTIAL, _CORRECTED, _VACATED = 1.5, 0.35, 1.0, 0.1
_ON_OBJECT, _ON_FALSE_ALARM, _COARSE = 0.7, 0.35, 0.1  # shares of the crops
_SCALE_JITTER = 0.15
_PASTES = 0.3, 1.5, 4.0  # the mean count in a crop is one of these
_LARGEST_PASTE = 150  # pixels


class CameraSampler:
    """A `Sampler` for the trainer. `corrected` are frames whose labels are new, and so come up more often."""

    def __init__(
        self, examples: CameraExamples, labels: Labels, decoding: Decoding, corrected: Collection[int] = ()
    ) -> None:
        self._decoding, self._cutouts = decoding, examples.cutouts
        self._lines = [_height_by_row(examples.objects.of_class(each)) for each in range(len(labels.classes))]
        # Each example comes with the boxes that crops gather round: on the user's frames, the user's own.
        labelled = {number: (each, labels.objects.on(number)) for number, each in examples.labelled.items()}
        groups: list[list[tuple[Example, Boxes]]] = [
            [pair for number, pair in labelled.items() if number in labels.complete],
            [pair for number, pair in labelled.items() if number not in labels.complete],
            [pair for number, pair in labelled.items() if number in corrected],
            [(each, each.hard) for each in examples.vacated],
            [(each, each.objects) for each in examples.unlabelled],
        ]
        self._examples = WeightedGroups(groups, (_COMPLETE, _PARTIAL, _CORRECTED, _VACATED, 1.0))

    def __call__(self, rng: np.random.Generator, out: np.ndarray) -> Targets:
        (example, wanted), decoding = self._examples.draw(rng), self._decoding
        point, scale = rng.random(2) * example.picture.shape[1::-1], math.exp(rng.normal(0, _SCALE_JITTER))
        is_coarse, mistakes = rng.random() < _COARSE, example.hard if len(example.hard) else example.misplaced
        if len(mistakes) and rng.random() < _ON_FALSE_ALARM:
            wanted = mistakes
        elif rng.random() >= _ON_OBJECT:
            wanted = wanted[:0]
        if len(wanted):
            left, top, width, height = wanted.xywh[rng.integers(len(wanted))].tolist()
            point = np.array([left + width / 2, top + height / 2])
            is_coarse = max(width, height) * scale > rng.uniform(decoding.coarse_from, decoding.fine_up_to)
        if is_coarse and decoding.coarse_scale:
            scale *= decoding.coarse_scale
        view = View.round(rng, example.picture, point, scale, out)
        return make_crop(rng, example, view, self._pastes(rng, view), _VARIED, out, with_rows=True)

    def _pastes(self, rng: np.random.Generator, view: View) -> list[Paste]:
        pastes: list[Paste] = []
        for _ in range(rng.poisson(one_of(rng, _PASTES)) if self._cutouts else 0):
            cutout = one_of(rng, one_of(rng, self._cutouts))
            x, foot = rng.random() * view.size[0], rng.uniform(0.2, 1.15) * view.size[1]
            if pastes and rng.random() < 0.4:  # objects that hide each other are the hard ones
                other = one_of(rng, pastes)
                width, height = (other.cutout.xywh[2:] * other.scale).tolist()
                x = other.x + either_way(rng, 0.35, 1.1) * width
                foot = other.foot + rng.normal(0, 0.15) * height
            growth = self._growth(cutout, view.corner[1] + foot / view.scale[1])
            scale = growth * view.scale[1] * math.exp(rng.normal(0, 0.1))
            if 0.3 < growth < 2.2 and scale * max(cutout.xywh[2:]) < _LARGEST_PASTE:
                pastes.append(Paste(cutout, x, foot, scale))
        return pastes

    def _growth(self, cutout: Cutout, foot: float) -> float:
        """How much larger the object would be, standing on that row."""
        slope, intercept = self._lines[cutout.class_id]
        return (slope * foot + intercept) / max(slope * cutout.foot + intercept, 1.0)


def _height_by_row(objects: Boxes) -> tuple[float, float]:
    """The slope and intercept of height against the row of the foot. It is level where rows vary little."""
    if len(objects) < 5:
        return 0.0, 1.0
    height = objects.height.astype(np.float64)
    foot = objects.xywh[:, 1] + height
    slope = np.cov(foot, height)[0, 1] / (foot.var() + (0.1 * height.mean()) ** 2)
    slope = min(max(float(slope), 0.0), 1.5)
    return slope, float(height.mean() - slope * foot.mean())
