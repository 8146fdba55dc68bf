"""The last steps of training: calibrate, set the soft cascade, record samples, and measure."""

from __future__ import annotations

import numpy as np

from workbench.core.boxes import Boxes, with_aspect
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.core.progress import Progress
from workbench.detectors.base import Card
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.merge import logit
from workbench.detectors.cascade.offline import Offline
from workbench.detectors.cascade.stages import Proposer, Verifier
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match
from workbench.training.cascade.logistic import fit_logistic
from workbench.training.cascade.mining import Album, Sight, crop_objects, hardest

RECORDED_SAMPLES = 4000
_LEAST_LOGIT = -4.0  # windows that would end below it may be rejected early


def finish(
    card: Card,
    proposer: Proposer,
    verifier: Verifier,
    album: Album,
    held_out: Album,
    views: int,
    rng: np.random.Generator,
    progress: Progress,
) -> CascadeDetector:
    offline = _record(proposer, verifier, album, views, rng, progress.part(0, 0.5))
    # Boosting's sum is half the log odds, which is near enough for suppression to work while calibrating.
    detector = CascadeDetector(
        card=card, proposer=proposer, verifier=verifier, calibration=(2.0, -1.0), offline=offline
    )
    slope, offset = _calibrate(detector, held_out, views // 3, rng, progress.part(0.5, 0.7))

    def promising_sums(sight: Sight) -> np.ndarray:
        features = verifier.features(sight.pyramid, sight.proposals(proposer))
        features = features[slope * verifier.trees.scores(features) + offset > _LEAST_LOGIT]
        return verifier.trees.running_sums(verifier.trees.cells(features[:24]))

    sums = np.concatenate(list(held_out.map(promising_sums, views // 3, rng, progress.part(0.7, 0.9))))
    trees = verifier.trees.keeping(sums, loss=0.04)
    detector = detector.with_table(trees.table, trees.rejection, (slope, offset))
    curve = _validate(detector, held_out, rng, progress.part(0.9, 1))
    return detector.with_card(measured={"validation": curve.to_json()})


def _calibrate(
    detector: CascadeDetector, album: Album, views: int, rng: np.random.Generator, progress: Progress
) -> tuple[float, float]:
    aspect = detector.verifier.window.aspect

    def judged(sight: Sight) -> np.ndarray:
        found = detector.with_min_height(sight.min_height).detect(sight.view.image, all_candidates=True)
        boxes, scores = with_aspect(found.xywh, aspect), logit(found.score)
        overlaps = iou(with_aspect(sight.objects, aspect), boxes) >= 0.5
        hit = np.zeros(len(boxes), bool)
        if overlaps.any():
            hit[overlaps.argmax(axis=1)[overlaps.any(axis=1)]] = True
        return np.column_stack([scores, hit])[hit | sight.is_background(boxes, aspect, 0.5)]

    score, hit = np.concatenate(list(album.map(judged, views, rng, progress))).T
    slope, offset = fit_logistic(score[:, None], hit > 0, np.array([1.0, 0.0]), pull=3.0)
    slope = float(np.clip(slope, 0.2, 3))
    return slope * detector.calibration[0], slope * detector.calibration[1] + float(offset)


def _record(
    proposer: Proposer,
    verifier: Verifier,
    album: Album,
    views: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Offline:
    """From fresh views: the verifier's own training windows have margins that real ones lack."""
    trees, window = verifier.trees, verifier.window

    def cells(sight: Sight) -> tuple[np.ndarray, np.ndarray]:
        proposals = sight.proposals(proposer)
        objects, _ = crop_objects(sight.pyramid, window, sight.objects, proposals, sight.rng)
        background = verifier.features(
            sight.pyramid, proposals[sight.is_background(proposals, window.aspect, 0.42)][:24]
        )
        chosen = hardest(trees.scores(background), np.ones(len(background), bool), 4, sight.rng)
        return trees.cells(objects.features), trees.cells(background[chosen])

    objects, background = map(np.concatenate, zip(*album.map(cells, views, rng, progress), strict=True))
    is_object = np.repeat([True, False], [len(objects), len(background)])
    keep = [
        rng.permutation(np.flatnonzero(is_object == side))[: RECORDED_SAMPLES // 2] for side in (True, False)
    ]
    return Offline.record(trees, np.concatenate([objects, background]), is_object, np.concatenate(keep))


def _validate(detector: CascadeDetector, album: Album, rng: np.random.Generator, progress: Progress) -> Curve:
    def seen(sight: Sight) -> tuple[Boxes, Boxes, Boxes]:
        found = detector.with_min_height(sight.min_height).detect(sight.view.image, all_candidates=True)
        return found, Boxes.of(sight.view.objects), Boxes.of(sight.view.ignored)

    stills = list(album.map(seen, len(album.stills), rng, progress, vary=False))
    found, objects, ignored = (
        Boxes.join(boxes.with_columns(frame=number) for number, boxes in enumerate(column, 1))
        for column in zip(*stills, strict=True)
    )
    return Curve.of(
        match(found, Labels(objects, ignored=ignored, complete=frozenset(range(1, len(stills) + 1))))
    )
