"""From labelled boxes to the crops that ferns learn from."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.adaptation.collectors import MISSED, CollectorName, Examples, clear_of, collect
from workbench.adaptation.ferns.learners import NEGATIVE
from workbench.adaptation.ferns.poses import sort_into_poses
from workbench.adaptation.labelled import labelled, overruled
from workbench.adaptation.method import Evidence, NothingToLearn
from workbench.adaptation.sampling import at_most, chance, jittered, measure
from workbench.core.boxes import NONE, Boxes
from workbench.core.progress import Progress
from workbench.detectors.ferns.crops import crop

MIN_OBJECTS = 10
Q = dict(n=2000, jit=0.035, borrow=0.25, flip=1, neg=-1, gaps=0, other=0, real=1, top=0)
_MAX_COPIES = 10


@dataclass(frozen=True, eq=False)
class Samples:
    boxes: Boxes
    crops: np.ndarray
    classes: np.ndarray  # a pose from 0, or NEGATIVE
    poses: tuple[str, ...]
    aspect: float


def gather(evidence: Evidence, collector: CollectorName, bag_size: int, progress: Progress) -> Samples:
    seed, N = evidence.seed, Q["n"]
    found = collect(evidence, collector, progress.part(0.0, 0.2))
    objects = found.objects if Q["gaps"] else found.objects[found.objects.score > MISSED]
    guessed = overruled(
        Examples(_bags(objects, bag_size, +1, seed), _bags(found.false_alarms, bag_size, Q["neg"], seed)),
        evidence,
    )
    known = labelled(evidence, progress.part(0.2, 0.3))
    if len(guessed.objects) + _MAX_COPIES * len(known.objects) < MIN_OBJECTS:
        raise NothingToLearn("Too few objects were tracked or confirmed to learn what they look like here.")
    positives = Boxes.join([_multiplied(guessed.objects, N, seed), _multiplied(known.objects, N // 2, seed)])
    negatives = Boxes.join(
        [
            _multiplied(
                guessed.false_alarms.best_first()[: int(Q["top"] * len(guessed.false_alarms)) or None],
                int(N * Q["real"]),
                seed,
            ),
            _multiplied(known.false_alarms, N // 2, seed),
        ]
    )
    negatives = Boxes.join(
        [negatives, _borrowed(evidence, positives, int(len(positives) * Q["borrow"]) - len(negatives))]
    )
    if Q["other"]:
        src = at_most(Boxes.join([found.objects, found.false_alarms]), int(N * Q["other"]), seed)
        src = src.with_columns(
            frame=np.array(evidence.frames)[(chance(src, 5)[:, 0] * len(evidence.frames)).astype(int)]
        )
        negatives = Boxes.join([negatives, clear_of(src, found.objects, 0.15)])
    if not len(negatives):
        raise NothingToLearn(
            "No part of the picture is sure to be free of objects, so there is nothing to set them against."
        )

    # Rounded, so that one more label does not change every crop.
    aspect = float(np.exp(np.round(np.log(np.median(positives.xywh[:, 2] / positives.height)), 1)))
    examples = evidence.labels.objects[evidence.labels.objects.pose != NONE]
    boxes = Boxes.join([positives, negatives])
    cut = partial(crop, aspect=aspect)
    crops = measure(evidence, f"ferns/{aspect}", Boxes.join([boxes, examples]), cut, progress.part(0.3, 1.0))
    crops, example_crops = np.split(crops, [len(boxes)])

    classes, poses = np.repeat([0, NEGATIVE], [len(positives), len(negatives)]), ()
    if len(examples):
        sorted_in = sort_into_poses(crops[: len(positives)], example_crops, examples.pose)
        used, classes[: len(positives)] = np.unique(
            np.where(positives.pose == NONE, sorted_in, positives.pose), return_inverse=True
        )
        poses = tuple(evidence.labels.poses[pose] for pose in used)
    # Objects come from either side, but a false alarm stays as it stands.
    mirrored = (classes != NEGATIVE) & (chance(boxes, seed + 1)[:, 0] < 0.5 * Q["flip"])
    crops[mirrored] = crops[mirrored, :, ::-1]
    return Samples(boxes, crops, classes, poses, aspect)


def _bags(boxes: Boxes, size: int, sign: int, seed: int) -> Boxes:
    """Bags drawn at random, each standing for its highest (+1) or lowest (−1) scoring member."""
    if size == 1 or not len(boxes):
        return boxes
    members = np.random.default_rng(seed).integers(len(boxes), size=(len(boxes), size))
    return boxes[np.unique(members[np.arange(len(boxes)), (sign * boxes.score[members]).argmax(axis=1)])]


def _multiplied(boxes: Boxes, count: int, seed: int) -> Boxes:
    """Up to `count` boxes. Where there are few, each comes with jittered copies."""
    copies = min(max(count // max(len(boxes), 1), 1), _MAX_COPIES)
    return jittered(at_most(boxes, count, seed), copies, Q["jit"], seed)


def _borrowed(evidence: Evidence, objects: Boxes, count: int) -> Boxes:
    """Windows of the objects' sizes from elsewhere in their frames, away from every likely object."""
    sized = at_most(objects, max(2 * count, 0), evidence.seed)
    room = np.maximum(evidence.video.size - sized.xywh[:, 2:], 0)
    windows = Boxes.of(
        np.hstack([room * chance(sized, evidence.seed + 2, 2), sized.xywh[:, 2:]]), sized.frame, MISSED
    )
    labels, likely = evidence.labels, evidence.detections.above(evidence.base.card.threshold)
    return clear_of(windows, Boxes.join([objects, likely, labels.objects, labels.ignored]), 0.1)[
        : max(count, 0)
    ]
