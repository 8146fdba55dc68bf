"""Learning a scene's trees and box regression from pseudo-labelled frames."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.scene.pseudo_labels import CONFIDENT_LOGIT, PseudoLabels
from workbench.adaptation.methods.scene.sampled_frames import SampledFrames
from workbench.core.boxes import with_aspect
from workbench.core.labels import Labels
from workbench.core.memory import release_freed
from workbench.core.overlap import covered, iou
from workbench.core.progress import Progress
from workbench.core.threads import thread_map
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.regression import Regression
from workbench.detectors.cascade.stages import crop_features
from workbench.detectors.cascade.trees import Trees
from workbench.detectors.cascade.window import Window
from workbench.detectors.scene.features import changed_levels
from workbench.detectors.scene.scorer import ScoringParameters, cascade_scores, fitting_features
from workbench.training.cascade.boost import BoostSettings, as_columns, boost, feature_pairs
from workbench.training.cascade.mining import jittered

_BOOSTING = BoostSettings(trees=192, depth=3, rate=0.1, candidates=160, sample=3000)
_USER_WEIGHT = 3.0
_RIDGE = 1e5  # heavy: a few people's boxes say little about the next person's
_OBJECT, _BACKGROUND = 0.62, 0.42  # IoU above and below which a window is one or the other
_MOST_WINDOWS = 20_000


class TrainingSet(NamedTuple):
    """The windows that the scene's trees and regression learn from, one to a row."""

    features: list[np.ndarray]  # a batch for each frame: joining them would double the memory
    logits: np.ndarray  # the cascade's
    boxes: np.ndarray  # as the cascade fits them
    targets: np.ndarray  # the nearest object
    overlap: np.ndarray  # with it
    importance: np.ndarray


def collect_windows(
    sampled: SampledFrames,
    pseudo_labels: PseudoLabels,
    labels: Labels,
    cascade: CascadeDetector | None,
    window: Window,
    min_height: float,
    self_trained: bool,
    seed: int,
    threads: int,
    progress: Progress,
) -> TrainingSet:
    """Windows on and around the objects and false alarms, and the cascade's proposals.

    It empties `sampled`, whose frames would otherwise double the memory that adapting takes.
    `self_trained` says that the labels came from this same cascade.
    """
    aspect, most = window.aspect, _MOST_WINDOWS // len(sampled.frames)

    def windows_of(number: int) -> TrainingSet:
        if len(sampled.frames) % 8 == 0:
            release_freed()
        frame, rng = sampled.frames.pop(number), np.random.default_rng([seed, number])
        objects, rejected = pseudo_labels.objects.on(number), pseudo_labels.false_alarms.on(number).xywh
        is_complete = number in labels.complete
        repeated = np.repeat(objects.xywh, 12 if is_complete else 3, axis=0)
        parts = [jittered(repeated, aspect, spread, rng) for spread in (1.2, 3.0, 7.0)]
        parts.append(jittered(np.repeat(rejected, 3, axis=0), aspect, 1.2, rng))
        if cascade:
            levels = changed_levels(
                frame.foreground, cascade.proposer.window, min_height, sampled.background.size
            )
            parts.append(frame.proposals(cascade.proposer, levels, min_height))
        windows = np.concatenate(parts)
        overlaps = iou(windows, with_aspect(objects.xywh, aspect))
        overlap = overlaps.max(axis=1, initial=0)
        unsure = pseudo_labels.unsure.on(number).xywh
        unknown = iou(windows, with_aspect(unsure, aspect)).max(axis=1, initial=0) > 0.35
        unknown |= covered(windows, labels.regions.xywh).max(axis=1, initial=0) > 0.5
        usable = np.flatnonzero((overlap >= _BACKGROUND) | ~unknown)
        rows = rng.permutation(usable)[: most * (4 if is_complete else 1)]
        windows, overlap = windows[rows], overlap[rows]
        targets = objects.xywh[overlaps[rows].argmax(axis=1)] if len(objects) else windows
        is_rejected = iou(windows, with_aspect(rejected, aspect)).max(axis=1, initial=0) > 0.5
        importance = np.where(is_rejected | is_complete, _USER_WEIGHT, 1.0)
        features = crop_features(window, frame.pyramid, windows, frame.cues)
        fitted, logits = cascade_scores(cascade, features, windows, ScoringParameters().min_logit)
        # What the cascade is sure of may be someone whom another detector's labels missed.
        known = (
            (is_complete or self_trained)
            | is_rejected
            | (overlap >= _BACKGROUND)
            | (logits < CONFIDENT_LOGIT)
        )
        return TrainingSet(
            [features[known]], *(each[known] for each in (logits, fitted, targets, overlap, importance))
        )

    found = thread_map(windows_of, progress.over(list(sampled.frames)), threads)
    batches, *columns = zip(*found, strict=True)
    return TrainingSet([batch for (batch,) in batches], *map(np.concatenate, columns))


def fit_trees(samples: TrainingSet, shrinkage: float, seed: int, threads: int, progress: Progress) -> Trees:
    """Boosts trees on the cascade's score. `shrinkage` scales them, as far as the labels are trusted."""
    clear = (samples.overlap >= _OBJECT) | (samples.overlap < _BACKGROUND)
    is_object = samples.overlap >= _OBJECT
    if min(is_object.sum(), (clear & ~is_object).sum()) < 20:
        raise NothingToLearn("Too little moves through this footage to learn the camera from.")
    shape = samples.features[0].shape[1:]
    release_freed()
    columns, rng = as_columns(samples.features), np.random.default_rng(seed)
    start = samples.logits / 2  # boosting's sum is half the log odds
    trees = boost(
        columns,
        is_object,
        feature_pairs(shape),
        _BOOSTING,
        rng,
        threads,
        progress,
        start,
        samples.importance * clear,
    )
    return replace(trees, table=trees.table * np.float32(shrinkage))


def fit_boxes(samples: TrainingSet, seed: int) -> Regression:
    """The regression from the cascade's boxes to the labels', on the windows that are near an object."""
    near = np.flatnonzero(samples.overlap >= 0.5)
    odds = samples.importance[near] / samples.importance[near].sum()
    rows = np.random.default_rng(seed).choice(near, 6000, p=odds)
    features = np.concatenate([fitting_features(batch) for batch in samples.features])
    return Regression.fit(features[rows], samples.boxes[rows], samples.targets[rows], _RIDGE)
