"""One camera's pictures and labels, as examples and cut-outs to train on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from workbench.adaptation.methods.net.footage import Footage
from workbench.adaptation.methods.net.pseudo_labels import CONFIDENT, PseudoLabels, is_moving, matched
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.suppress import suppress
from workbench.training.net.examples import (
    HARD_WEIGHT,
    Cutout,
    Example,
    blank_negatives,
    cutouts_by_difference,
    paint,
    still_cells,
)

_MOST_CUTOUTS = 300  # of the user's boxes, and as many of the others
_MOST_VACATED = 12
_SAME_OBJECT = 0.4  # IoU


@dataclass(frozen=True)
class CameraExamples:
    """Everything that crops are drawn from, in the network's pixels."""

    labelled: dict[int, Example]  # by frame
    unlabelled: list[Example]
    vacated: list[Example]  # the scene as it would look once those who stood still in it had left
    cutouts: list[list[Cutout]]  # the user's, and the others
    objects: Boxes

    @classmethod
    def of(
        cls,
        footage: Footage,
        labels: Labels,
        pseudo: PseudoLabels,
        is_trusted: np.ndarray,
        is_known: np.ndarray,
        seed: int,
    ) -> CameraExamples:
        """For each class, `is_trusted` says whether what `pseudo` leaves out is background, and `is_known`
        whether the network found the class to begin with."""
        objects = Boxes.join([labels.objects, pseudo.objects]).on(footage.pictures)
        # With no object to set against it, background would teach the network to forget a class.
        is_spared = is_known & ~np.isin(np.arange(len(is_known)), objects.class_id)
        marked = labels.frames()
        wanted = footage.pictures.keys() if is_trusted.any() else marked.union(objects.frame.tolist())
        examples = {
            number: _example(footage, number, labels, pseudo, is_trusted, is_spared)
            for number in footage.pictures
            if number in wanted
        }
        rng, others = (
            np.random.default_rng(seed),
            Boxes.join([objects, labels.ignored, pseudo.doubtful.above(0.3)]),
        )
        cutouts = [
            [
                cutout
                for number, here in boxes[rng.permutation(len(boxes))[:_MOST_CUTOUTS]].by_frame()
                if number in examples
                for cutout in cutouts_by_difference(examples[number], here, others.on(number))
            ]
            for boxes in (labels.objects, pseudo.objects.above(CONFIDENT))
        ]
        return cls(
            {number: each for number, each in examples.items() if number in marked},
            [each for number, each in examples.items() if number not in marked],
            _vacated(footage, objects, len(is_known)),
            [group for group in cutouts if group],
            objects,
        )


def _example(
    footage: Footage,
    number: int,
    labels: Labels,
    pseudo: PseudoLabels,
    is_trusted: np.ndarray,
    is_spared: np.ndarray,
) -> Example:
    picture, background = footage.pictures[number], footage.backgrounds[number]
    is_complete = np.array([number in labels.complete_for(each) for each in range(len(is_trusted))])
    negatives = blank_negatives(picture, is_trusted | is_complete | (background is None))
    if background is not None and not (is_trusted | is_complete).all():
        negatives[still_cells(picture, background)] = 1
    said, found, doubtful = (boxes.on(number) for boxes in (labels.objects, pseudo.objects, pseudo.doubtful))
    found = found[~is_complete[found.class_id] & ~matched(found, said, _SAME_OBJECT)]
    for class_id in np.flatnonzero(~is_complete).tolist():
        paint(negatives[..., class_id], doubtful.of_class(class_id).xywh, 0, 0.6)
    paint(negatives, Boxes.join([labels.ignored.on(number), labels.regions]).xywh, 0)
    negatives[..., is_spared] = 0
    hard = Boxes.join([labels.rejects.on(number), pseudo.rejects.on(number)])
    for class_id in np.unique(hard.class_id).tolist():
        paint(negatives[..., class_id], hard.of_class(class_id).xywh, HARD_WEIGHT, 0.5)
    return Example(
        picture, background, Boxes.join([said, found]), negatives, hard, labels.misplaced.on(number)
    )


def _vacated(footage: Footage, objects: Boxes, class_count: int) -> list[Example]:
    """Someone who never moved is in the background. Unless the network also sees the place without them, it
    learns the place, and goes on finding them there."""
    if footage.background is None:
        return []
    still = objects[~is_moving(objects, footage)]
    if not len(still := still[suppress(still.xywh, still.score, 0.3)[:_MOST_VACATED]]):
        return []
    background, examples = footage.background.picture, []
    negatives = blank_negatives(background, np.zeros(class_count))
    for row, (left, top, width, height) in enumerate(still.xywh.tolist()):
        mask = np.zeros(background.shape[:2], np.uint8)
        cv2.rectangle(mask, (round(left), round(top), round(width), round(height)), (1,), -1)
        example = Example(
            cv2.inpaint(background, mask, 3, cv2.INPAINT_TELEA), background, Boxes.of(), negatives.copy()
        )
        paint(example.negatives, still.xywh[row : row + 1], 2)
        examples.append(replace(example, hard=still[row]))
    return examples
