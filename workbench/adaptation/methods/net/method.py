"""Training the network for one camera, in rounds that each label the footage afresh."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from pydantic import Field

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.frames import evenly
from workbench.adaptation.method import Learner, Method, NothingToLearn, Publish, Settings
from workbench.adaptation.methods.net.footage import Footage
from workbench.adaptation.methods.net.pseudo_labels import (
    CONFIDENT,
    in_users_style,
    is_moving,
    matched,
    pseudo_labels,
    with_tight_boxes,
)
from workbench.adaptation.methods.net.samples import CameraSampler
from workbench.adaptation.methods.net.scale import choose_scale, coarse_scale, crop_shape
from workbench.adaptation.methods.net.start import confident_of_teacher, starting_weights, typical_objects
from workbench.adaptation.methods.net.training_set import CameraExamples
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.base import Card, Detector
from workbench.detectors.net.architecture import Weights
from workbench.detectors.net.detector import MOST_CLASSES, Camera, NetDetector, NetParameters
from workbench.detectors.net.inputs import scaled_size
from workbench.detectors.net.network import Decoding, Network
from workbench.detectors.net.rejections import Rejections
from workbench.training.net.trainer import Trainer, learning_rates

_RATE, _FALLING = 0.0022, 0.6
_SHARDS = 2
# Shares of the steps. Each round starts by labelling the footage again, and a validation run ends after two.
_ROUNDS, _VALIDATION_ROUNDS = (0.12, 0.35, 0.65, 1.0), 2
_UPDATE = 0.2
_FIRST_PREVIEW_STEPS, _PREVIEW_SECONDS = 40, 3.0
_TAUGHT_FRAMES = 80
_SECONDED = 0.3  # IoU
_AGREEMENT = 0.4  # share of the user's objects that the network must find, for its own boxes to teach it
_RESCALE = 1.5  # an update starts again if its labels call for a scale that much larger or smaller


class NetSettings(Settings):
    """The options of the `net` method."""

    steps: int = Field(default=800, ge=4, le=20_000, description="Training steps; the time grows with them")


class NetLearner(Learner):
    """The network in training, with the pictures and the labels that it learns from."""

    def __init__(self, settings: NetSettings) -> None:
        self._rates = learning_rates(_RATE, settings.steps, warm_up=10, falling=_FALLING)
        self._sampler: CameraSampler | None = None  # None while there is no object to learn from
        self._next_preview = 0.0

    def fit(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        if len(evidence.classes) > MOST_CLASSES:
            raise WorkbenchError(f"net learns at most {MOST_CLASSES} classes, not {len(evidence.classes)}")
        video, looking = evidence.video, progress.part(0.0, 0.2, "Looking at the footage")
        self._weights, self._is_known = starting_weights(evidence)
        self._start = self._weights
        self._typical = typical_objects(evidence, self._weights, self._is_known, looking.part(0.0, 0.2))
        if not (len(self._typical) or self._is_known.any()):
            raise NothingToLearn(
                f"No detector here knows {', '.join(evidence.classes)}, so draw a few boxes first."
            )
        self._scale = choose_scale(self._typical, video.size, evidence.base.card.min_height)
        self._footage = Footage(scaled_size(video.size, self._scale), video.size)
        typical = self._footage.scaled(self._typical)
        self._decoding, (side, shard_size) = Decoding(coarse_scale=coarse_scale(typical)), crop_shape(typical)
        self._trainer = Trainer(
            self._weights, (side, side), _SHARDS, shard_size, evidence.seed, evidence.threads
        )
        self._taught, self._sampler, self._next_preview = Boxes.of(), None, 0.0
        self._read(evidence, looking.part(0.2, 1.0))
        rounds = _ROUNDS[:_VALIDATION_ROUNDS] if evidence.will_resume else _ROUNDS
        return self._train(rounds, progress.part(0.2, 1.0), publish)

    def resume(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        self._read(evidence, progress.part(0.0, 0.08, "Looking at the footage"))
        return self._train(_ROUNDS[_VALIDATION_ROUNDS:], progress.part(0.08, 1.0), publish)

    def update(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        typical = Boxes.join([self._typical, evidence.labels.objects])
        scale = choose_scale(typical, evidence.video.size, evidence.base.card.min_height)
        if not self._trainer.steps or not 1 / _RESCALE < scale / self._scale < _RESCALE:
            return self.fit(evidence, progress, publish)
        corrected = self._take_labels(evidence, progress.part(0.0, 0.1, "Reading the corrections"))
        self._label(corrected, progress.part(0.1, 0.2, "Labelling the footage"))
        steps = max(round(_UPDATE * len(self._rates)), 1)
        rates = learning_rates(_RATE, steps, warm_up=5, falling=_FALLING)
        self._descend(rates, progress.part(0.2, 1.0, "Learning"), publish)
        return self._detector()

    def _read(self, evidence: Evidence, progress: Progress) -> None:
        """Takes in the evidence's frames, learns their background, and asks the teacher about some."""
        footage = self._footage
        self._labels = Labels()
        self._take_labels(evidence, progress.part(0.0, 0.5))
        found = self._found(
            self._weights,
            footage.for_background,
            self._is_known | bool(self._trainer.steps),
            progress.part(0.5, 0.6),
        )
        footage.learn_background(found.above(CONFIDENT), evidence.threads)
        labels = evidence.labels
        if evidence.has_teacher or not all(map(labels.complete_for, range(len(evidence.classes)))):
            drawn_on = evenly(self._labels.objects.frame.tolist(), _TAUGHT_FRAMES // 4)
            taught = confident_of_teacher(
                evidence,
                sorted({*evenly(footage.spaced, _TAUGHT_FRAMES), *drawn_on}),
                progress.part(0.6, 1.0),
            )
            self._taught = footage.scaled(taught)

    def _take_labels(self, evidence: Evidence, progress: Progress) -> Collection[int]:
        """Returns the frames whose labels have changed."""
        self._footage.read(evidence, progress)
        scaled = self._footage.scaled
        labels = evidence.labels.in_classes(evidence.classes).on(self._footage.pictures).map_boxes(scaled)
        labels, earlier = replace(labels, regions=scaled(evidence.labels.regions)), self._labels
        self._evidence, self._labels = evidence, labels
        self._trainer.restart_average()
        fresh = [
            new[~matched(new, old, 0.99)] for new, old in zip(_said(labels), _said(earlier), strict=True)
        ]
        return {*Boxes.join(fresh).frame.tolist(), *(labels.complete - earlier.complete)}

    def _found(self, weights: Weights, numbers: list[int], classes: np.ndarray, progress: Progress) -> Boxes:
        if not classes.any():
            return Boxes.of()
        network = Network(weights, self._decoding)
        found = self._footage.detect(network, numbers, self._evidence.threads, progress)
        return found[classes[found.class_id]]

    def _label(self, corrected: Collection[int], progress: Progress) -> None:
        """Makes a new sampler, from the user's labels and what the network now finds."""
        evidence, footage, labels = self._evidence, self._footage, self._labels
        # Until it has seen them, frames labelled in full say more than the network can.
        is_trusted = self._is_known & (not labels.complete) | bool(self._trainer.steps)
        # With nothing from the user to hold it, a network that learns from its own boxes drifts.
        is_unguided = self._is_known & ~np.isin(
            np.arange(len(is_trusted)), Boxes.join(_said(labels)).class_id
        )
        numbers = list(footage.pictures)
        found = Boxes.join(
            self._found(weights, numbers, is_trusted & classes, progress)
            for weights, classes in ((self._start, is_unguided), (self._weights, ~is_unguided))
        )
        if not self._trainer.steps:
            agrees = matched(labels.objects, found)
            for class_id in np.unique(labels.objects.class_id):
                is_trusted[class_id] &= agrees[labels.objects.class_id == class_id].mean() >= _AGREEMENT
            found = found[is_trusted[found.class_id]]
        # The bundled network learned people's outlines from exact labels, and the user's boxes set their own.
        is_loose = [
            name != "person" and not len(labels.objects.of_class(k)) for k, name in enumerate(labels.classes)
        ]
        found = with_tight_boxes(found, np.array(is_loose), footage)
        found = in_users_style(found, found.above(CONFIDENT), labels.objects)
        taught = in_users_style(self._taught, self._taught, labels.objects).on(footage.pictures)
        if not evidence.has_teacher:  # the base is no stronger, so the network must see something there too
            taught = taught[matched(taught, found, _SECONDED) | ~is_trusted[taught.class_id]]
        pseudo = pseudo_labels(found, taught, labels, footage, evidence.video)
        self._examples = CameraExamples.of(footage, labels, pseudo, is_trusted, self._is_known, evidence.seed)
        has_objects = len(self._examples.objects) > 0
        self._sampler = (
            CameraSampler(self._examples, labels, self._decoding, corrected) if has_objects else None
        )

    def _train(self, rounds: tuple[float, ...], progress: Progress, publish: Publish) -> Detector:
        first, last = self._trainer.steps, round(rounds[-1] * len(self._rates))
        for share in rounds:
            start, stop = self._trainer.steps, round(share * len(self._rates))
            if start < stop and not (progress.stopped and start):
                part = progress.part(
                    (start - first) / (last - first), (stop - first) / (last - first), "Learning"
                )
                self._label((), part.part(0.0, 0.1))
                self._descend(self._rates[start:stop], part.part(0.1, 1.0), publish)
            if not self._sampler:
                break
        if not (self._trainer.steps or len(self._labels.rejects)):
            raise NothingToLearn("It found nothing in this footage to learn from, so draw a few boxes.")
        return self._detector()

    def _descend(self, rates: np.ndarray, progress: Progress, publish: Publish) -> None:
        """Steps at those rates. It takes up corrections that arrive meanwhile, and ends early on Stop."""
        trainer, done = self._trainer, 0
        while (sampler := self._sampler) and done < len(rates):
            newer = None
            for _ in trainer.train(sampler, rates[done:].tolist()):
                done += 1
                progress.report(done / len(rates))
                if progress.stopped or (newer := self._evidence.newer_labels()):
                    break
                if trainer.steps >= _FIRST_PREVIEW_STEPS and time.monotonic() >= self._next_preview:
                    self._weights, self._next_preview = (
                        trainer.weights(sampler),
                        time.monotonic() + _PREVIEW_SECONDS,
                    )
                    publish(self._detector().frame_by_frame())
            self._weights = trainer.weights(sampler)
            if not newer:
                return
            now = progress.part(done / len(rates), done / len(rates))
            self._label(self._take_labels(replace(self._evidence, labels=newer), now), now)

    def _detector(self) -> NetDetector:
        evidence, footage, labels = self._evidence, self._footage, self._labels
        classes, objects = evidence.classes, self._examples.objects
        shapes = (objects.of_class(each).xywh[:, 2:] for each in range(len(classes)))
        drawn = evidence.labels.objects.xywh
        overhang = np.maximum(-drawn[:, :2], drawn[:, :2] + drawn[:, 2:] - evidence.video.size) / drawn[:, 2:]
        camera = Camera(
            frame_height=evidence.video.size[1],
            size=footage.size,
            fps=min(max(evidence.video.fps, 0.001), 10_000),
            aspects=tuple(
                float(np.median(each[:, 0] / each[:, 1]).clip(0.05, 20)) if len(each) else 1.0
                for each in shapes
            ),
            clips=not (overhang > 0.1).any(),
        )
        # Where there are too many to remember, those that stay put matter most.
        rejects = labels.rejects[np.argsort(is_moving(labels.rejects, footage), kind="stable")]
        return NetDetector(
            card=Card(classes=classes),
            weights=self._weights,
            parameters=NetParameters(
                head_classes=classes,
                reported=tuple(range(len(classes))),
                decoding=self._decoding,
                camera=camera,
            ),
            background=footage.background,
            rejections=Rejections.of(rejects, footage.pictures),
        )


def _said(labels: Labels) -> tuple[Boxes, ...]:
    return labels.objects, labels.rejects, labels.misplaced


METHOD = Method(
    name="net",
    title="Train a network",
    summary="Trains a small network for this camera, for any object, from any labels or none.",
    learner=NetLearner,
    settings=NetSettings,
    multiclass=True,
    resumable=True,
    heavy=True,
    lazy=True,
)
