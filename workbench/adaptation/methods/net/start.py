"""Where training starts: the weights for the wanted classes, and the sizes of the objects."""

from __future__ import annotations

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.frames import evenly
from workbench.adaptation.methods.net.pseudo_labels import CONFIDENT
from workbench.adaptation.methods.net.scale import choose_scale
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.detectors.file import load_general
from workbench.detectors.net.architecture import Weights
from workbench.detectors.net.detector import NetDetector
from workbench.detectors.net.inputs import resized, scaled_size
from workbench.detectors.net.network import COARSE_SCALE, Decoding, Network
from workbench.detectors.run import map_frames
from workbench.training.net.trainer import with_head
from workbench.video.base import Frame

_SAME_AS = dict.fromkeys(("people", "pedestrian"), "person") | dict.fromkeys(
    ("vehicle", "van", "truck", "bus"), "car"
)
_ENOUGH_SIZES = 5  # labelled objects of a class, to need no look at the footage
_SURVEYED = 10  # frames
_PARTS = 0.3  # IoU from which two boxes of the survey are on one object


def starting_weights(evidence: Evidence) -> tuple[Weights, np.ndarray]:
    """The base's own if it is a network, or else the bundled ones; and which of the classes they know."""
    start = evidence.base if isinstance(evidence.base, NetDetector) else load_general()
    assert isinstance(start, NetDetector)
    known = [name.casefold() for name in start.known_classes]
    sources: list[int | None] = []
    for name in evidence.classes:
        names = [name.casefold(), *(_SAME_AS.get(part, part) for part in name.casefold().split(","))]
        sources.append(next((known.index(each) for each in names if each in known), None))
    # Where cars and trucks are both wanted, the network cannot yet tell them apart.
    is_known = [source is not None and sources.count(source) == 1 for source in sources]
    return with_head(start.weights, sources), np.array(is_known)


def typical_objects(evidence: Evidence, weights: Weights, is_known: np.ndarray, progress: Progress) -> Boxes:
    """Boxes that show how large the objects are: the user's, and where those are few, the detectors'."""
    labelled, video = evidence.labels.objects, evidence.video
    is_scarce = np.bincount(labelled.class_id, minlength=len(is_known)) < _ENOUGH_SIZES
    if not is_scarce.any():
        return labelled
    numbers, found = evenly(evidence.frames, _SURVEYED), [labelled]
    if (is_scarce & is_known).any():
        size = scaled_size(video.size, choose_scale(Boxes.of(), video.size, evidence.base.card.min_height))
        network = Network(weights, Decoding(CONFIDENT, _PARTS, COARSE_SCALE))

        def detect(frame: Frame) -> Boxes:
            boxes = network.detect(resized(frame.image, size), None)
            return boxes.with_columns(xywh=boxes.xywh * video.size[0] / size[0])[
                (is_scarce & is_known)[boxes.class_id]
            ]

        found += map_frames(detect, video, numbers, evidence.threads, progress).values()
    if (is_scarce & ~is_known).any():
        taught = confident_of_teacher(evidence, numbers, progress)
        found.append(taught[(is_scarce & ~is_known)[taught.class_id]])
    return Boxes.join(found)


def confident_of_teacher(evidence: Evidence, numbers: list[int], progress: Progress) -> Boxes:
    """What the teacher finds on those frames. With none, the base teaches, unless it is the network."""
    if evidence.has_teacher:
        return evidence.teacher_on(numbers, progress).above(evidence.teacher_thresholds)
    if isinstance(evidence.base, NetDetector):
        return Boxes.of()
    return evidence.detections_on(numbers, progress).above(evidence.base_thresholds)
