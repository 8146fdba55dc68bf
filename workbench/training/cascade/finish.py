"""The last steps of training: calibrate, set the soft cascade, record samples, and measure."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize

from workbench.core.boxes import Boxes, with_aspect
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.core.progress import Progress
from workbench.detectors.base import Card
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.merge import logit, sigmoid
from workbench.detectors.cascade.offline import Offline
from workbench.detectors.cascade.stages import Proposer, Verifier
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match
from workbench.training.cascade.mining import PreparedView, ViewSampler, crop_objects, hardest

RECORDED_SAMPLES = 4000
_PRIOR_WEIGHT = 3.0
_LEAST_LOGIT = -4.0  # windows that would end below it may be rejected early


def finish(
    card: Card,
    proposer: Proposer,
    verifier: Verifier,
    sampler: ViewSampler,
    held_out: ViewSampler,
    views: int,
    rng: np.random.Generator,
    progress: Progress,
) -> CascadeDetector:
    """The calibrated detector, with its early rejection set and its held-out curve on its card."""
    offline = _record(proposer, verifier, sampler, views, rng, progress.part(0, 0.5))
    # Boosting's sum is half the log odds, which is near enough for suppression to work while calibrating.
    detector = CascadeDetector(
        card=card, proposer=proposer, verifier=verifier, calibration=(2.0, -1.0), offline=offline
    )
    slope, offset = _calibrate(detector, held_out, views // 3, rng, progress.part(0.5, 0.7))

    def promising_sums(prepared: PreparedView) -> np.ndarray:
        features = verifier.features(prepared.pyramid, prepared.proposals(proposer))
        features = features[slope * verifier.trees.scores(features) + offset > _LEAST_LOGIT]
        return verifier.trees.running_sums(verifier.trees.cells(features[:24]))

    sums = np.concatenate(list(held_out.map(promising_sums, views // 3, rng, progress.part(0.7, 0.9))))
    trees = verifier.trees.keeping(sums, loss=0.04)
    detector = detector.with_table(trees.table, trees.rejection, (slope, offset))
    curve = _validate(detector, held_out, rng, progress.part(0.9, 1))
    return detector.with_card(measured={"validation": curve.to_json()})


def platt_scaling(logits: np.ndarray, is_object: np.ndarray) -> tuple[float, float]:
    """The slope and offset that calibrate the logits. With little evidence they stay near 1 and 0."""
    inputs, prior = np.column_stack([logits, np.ones(len(logits))]), np.array([1.0, 0.0])

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        margins, away = inputs @ line, line - prior
        loss = (np.logaddexp(0, margins) - is_object * margins).sum() + _PRIOR_WEIGHT / 2 * away @ away
        return loss, inputs.T @ (sigmoid(margins) - is_object) + _PRIOR_WEIGHT * away

    slope, offset = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B").x
    return float(slope), float(offset)


def _calibrate(
    detector: CascadeDetector, sampler: ViewSampler, views: int, rng: np.random.Generator, progress: Progress
) -> tuple[float, float]:
    aspect = detector.verifier.window.aspect

    def judged(prepared: PreparedView) -> np.ndarray:
        found = detector.with_min_height(prepared.min_height).detect(prepared.view.image, all_candidates=True)
        boxes, scores = with_aspect(found.xywh, aspect), logit(found.score)
        overlaps = iou(with_aspect(prepared.objects, aspect), boxes) >= 0.5
        hit = np.zeros(len(boxes), bool)
        if overlaps.any():
            hit[overlaps.argmax(axis=1)[overlaps.any(axis=1)]] = True
        return np.column_stack([scores, hit])[hit | prepared.is_background(boxes, aspect, 0.5)]

    score, hit = np.concatenate(list(sampler.map(judged, views, rng, progress))).T
    slope, offset = platt_scaling(score, hit > 0)
    slope = float(np.clip(slope, 0.2, 3))
    return slope * detector.calibration[0], slope * detector.calibration[1] + float(offset)


def _record(
    proposer: Proposer,
    verifier: Verifier,
    sampler: ViewSampler,
    views: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Offline:
    """From fresh views: the verifier's own training windows have margins that real ones lack."""
    trees, window = verifier.trees, verifier.window

    def cells(prepared: PreparedView) -> tuple[np.ndarray, np.ndarray]:
        proposals = prepared.proposals(proposer)
        objects, _ = crop_objects(prepared.pyramid, window, prepared.objects, proposals, prepared.rng)
        background = verifier.features(
            prepared.pyramid, proposals[prepared.is_background(proposals, window.aspect, 0.42)][:24]
        )
        chosen = hardest(trees.scores(background), np.ones(len(background), bool), 4, prepared.rng)
        return trees.cells(objects.features), trees.cells(background[chosen])

    objects, background = map(np.concatenate, zip(*sampler.map(cells, views, rng, progress), strict=True))
    is_object = np.repeat([True, False], [len(objects), len(background)])
    keep = [
        rng.permutation(np.flatnonzero(is_object == side))[: RECORDED_SAMPLES // 2] for side in (True, False)
    ]
    return Offline.record(trees, np.concatenate([objects, background]), is_object, np.concatenate(keep))


def _validate(
    detector: CascadeDetector, sampler: ViewSampler, rng: np.random.Generator, progress: Progress
) -> Curve:
    def seen(prepared: PreparedView) -> tuple[Boxes, Boxes, Boxes]:
        found = detector.with_min_height(prepared.min_height).detect(prepared.view.image, all_candidates=True)
        return found, Boxes.of(prepared.view.objects), Boxes.of(prepared.view.ignored)

    stills = list(sampler.map(seen, len(sampler.stills), rng, progress, vary=False))
    found, objects, ignored = (
        Boxes.join(boxes.with_columns(frame=number) for number, boxes in enumerate(column, 1))
        for column in zip(*stills, strict=True)
    )
    return Curve.of(
        match(found, Labels(objects, ignored=ignored, complete=frozenset(range(1, len(stills) + 1))))
    )
