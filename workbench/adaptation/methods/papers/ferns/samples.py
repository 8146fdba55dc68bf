"""From labelled boxes to the crops that ferns learn from."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.adaptation.collectors import MISSED, CollectorName, Examples, clear_of, collect
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.labelled import labelled, overruled
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.papers.ferns.learners import NEGATIVE
from workbench.adaptation.methods.papers.ferns.poses import sort_into_poses
from workbench.adaptation.sampling import at_most, at_most_per_track, hashed_uniform, jittered, measure
from workbench.core.boxes import NONE, Boxes
from workbench.core.progress import Progress
from workbench.detectors.ferns.crops import crop
from workbench.evaluation.matching import in_regions

MIN_OBJECTS = 10
_GUESSED, _LABELLED = 2000, 1000  # crops of each class, at most
_MAX_EXAMPLES = 50  # of each pose
_MAX_COPIES, _JITTER = 10, 0.02
# Most candidates score so low that they never matter. The highest are the ones to learn.
_HARD_SHARE = 0.3
_NEGATIVES_PER_OBJECT = 0.25  # under this, more are borrowed


@dataclass(frozen=True, eq=False)
class FernSamples:
    """The crops that ferns are fitted to: the objects first, and then the false alarms."""

    crops: np.ndarray
    classes: np.ndarray  # a pose from 0, or NEGATIVE
    poses: tuple[str, ...]
    aspect: float
    refused_scores: np.ndarray  # the base's scores for the last crops, which the user said are false alarms


@dataclass(frozen=True)
class _Crops:
    """Each box's crop, at one aspect."""

    aspect: float

    def __call__(self, image: np.ndarray, xywh: np.ndarray) -> np.ndarray:
        return crop(image, xywh, aspect=self.aspect)


def gather(evidence: Evidence, collector: CollectorName, bag_size: int, progress: Progress) -> FernSamples:
    """Crops of a collector's examples and of the user's labels, which overrule them."""
    positives, negatives, refused = _choose(evidence, collector, bag_size, progress.part(0.0, 0.3))
    negatives = Boxes.join([negatives, refused])
    boxes = Boxes.join([positives, negatives])
    examples = evidence.labels.objects[evidence.labels.objects.pose != NONE]
    examples = at_most_per_track(examples.with_columns(track=examples.pose), _MAX_EXAMPLES, evidence.seed)
    shapes = np.maximum(positives.xywh[:, 2:], 1)
    # Rounded, so that one more label does not change every crop.
    aspect = float(np.exp(round(float(np.median(np.log(shapes[:, 0] / shapes[:, 1]))), 1)))
    crops = measure(evidence, Boxes.join([boxes, examples]), _Crops(aspect), progress.part(0.3, 1.0))
    crops, example_crops = np.split(crops, [len(boxes)])

    classes, poses = np.repeat([0, NEGATIVE], [len(positives), len(negatives)]), []
    if len(examples):
        sorted_in = sort_into_poses(crops[: len(positives)], example_crops, examples.pose)
        used, classes[: len(positives)] = np.unique(
            np.where(positives.pose == NONE, sorted_in, positives.pose), return_inverse=True
        )
        poses = [evidence.labels.poses[pose] for pose in used]
    # Objects come from either side, but a false alarm stays as it stands.
    mirrored = (classes != NEGATIVE) & (hashed_uniform(boxes, evidence.seed + 1)[:, 0] < 0.5)
    crops[mirrored] = crops[mirrored, :, ::-1]
    return FernSamples(crops, classes, tuple(poses), aspect, refused.score)


def _choose(
    evidence: Evidence, collector: CollectorName, bag_size: int, progress: Progress
) -> tuple[Boxes, Boxes, Boxes]:
    """The objects, the false alarms that were guessed or borrowed, and those that the user gave."""
    seed = evidence.seed
    objects, false_alarms = collect(evidence, collector, progress.part(0.0, 0.7))
    objects = objects[objects.score > MISSED].with_columns(pose=NONE)
    hard = false_alarms.best_first()[: math.ceil(_HARD_SHARE * len(false_alarms))]
    guessed = overruled(
        Examples(_bags(objects, bag_size, +1, seed), _bags(hard, bag_size, -1, seed)), evidence
    )
    known = labelled(evidence, progress.part(0.7, 1.0))
    if len(guessed.objects) < MIN_OBJECTS and not len(known.objects):
        raise NothingToLearn("Too few objects were tracked or confirmed to learn what they look like here.")
    negatives, refused = (
        _multiplied(guessed.false_alarms, _GUESSED, seed),
        _multiplied(known.false_alarms, _LABELLED, seed),
    )
    positives = Boxes.join(
        [_multiplied(guessed.objects, _GUESSED, seed), _multiplied(known.objects, _LABELLED, seed)]
    )
    lacking = math.ceil(_NEGATIVES_PER_OBJECT * len(positives)) - len(negatives) - len(refused)
    if lacking > 0:
        negatives = Boxes.join([negatives, _borrowed(evidence, positives)[:lacking]])
    if not len(negatives) and not len(refused):
        raise NothingToLearn("No part of the picture is sure to be free of objects, to set them against.")
    return positives, negatives, refused


def _bags(boxes: Boxes, size: int, sign: int, seed: int) -> Boxes:
    """Bags drawn at random, each standing for its highest (+1) or lowest (−1) scoring member."""
    if size == 1 or not len(boxes):
        return boxes
    members = np.random.default_rng(seed).integers(len(boxes), size=(len(boxes), size))
    return boxes[np.unique(members[np.arange(len(boxes)), (sign * boxes.score[members]).argmax(axis=1)])]


def _multiplied(boxes: Boxes, count: int, seed: int) -> Boxes:
    """Up to `count` boxes. Where there are few, each comes with jittered copies."""
    copies = min(max(count // max(len(boxes), 1), 1), _MAX_COPIES)
    return jittered(at_most(boxes, count, seed), copies, _JITTER, seed)


def _borrowed(evidence: Evidence, objects: Boxes) -> Boxes:
    """Windows of the objects' sizes from elsewhere in their frames, away from every likely object."""
    sizes, draws = objects.xywh[:, 2:], hashed_uniform(objects, evidence.seed + 2, 3)
    corners = np.maximum(evidence.video.size - sizes, 0) * draws[:, :2]
    windows = Boxes.of(np.hstack([corners, sizes]), objects.frame)[np.argsort(draws[:, 2])]
    labels, likely = evidence.labels, evidence.detections.above(evidence.base_thresholds[0])
    windows = windows[~in_regions(windows, labels)]
    return clear_of(windows, Boxes.join([objects, likely, labels.objects, labels.ignored]), max_iou=0.1)
