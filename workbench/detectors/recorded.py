"""Another tool's detections, played back as a detector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.classes import ClassGroups
from workbench.detectors.heights import tall_enough


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedDetector(Detector):
    """Plays back another tool's boxes by frame number.

    They belong to one video, so its file leaves them out, and `feed` gives it the next video's.
    """

    kind = "recorded"
    boxes: Boxes | None = None

    @classmethod
    def of(cls, boxes: Boxes, classes: Sequence[str] = ()) -> Self:
        """Plays back `boxes`, whose `class_id` indexes `classes`. With no names, they are people."""
        card = Card(classes=tuple(classes) or Card().classes, threshold=_operating_threshold(boxes.score))
        return cls(boxes=_in_classes(boxes, (), card.classes), card=card)

    def _with_class_groups(self, groups: ClassGroups) -> Self:
        if self.boxes is None:
            return self
        parts = (
            self.boxes[np.isin(self.boxes.class_id, group)].with_columns(class_id=class_id)
            for class_id, group in enumerate(groups)
        )
        return replace(self, boxes=Boxes.join(parts))

    @property
    def is_stateless(self) -> bool:
        return False

    @cached_property
    def _ordered(self) -> Boxes:
        if self.boxes is None:
            raise WorkbenchError(
                "this detector was adapted on another tool's boxes and needs that tool's boxes for this "
                "footage too: give them with --detections"
            )
        return self.boxes[np.lexsort((-self.boxes.score, self.boxes.frame))].with_columns(track=NONE)

    def _begin(self) -> Step:
        boxes = self._ordered

        def step(image: np.ndarray, number: int, time: float) -> Boxes:
            return tall_enough(boxes.between(number, number), self.card.min_height)

        return step

    def to_parts(self) -> Parts:
        return Parts()

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        return cls(card=card)


def needs_detections(detector: Detector) -> bool:
    """Whether the detector must be given boxes with `feed` before it can run."""
    return any(part.boxes is None for part in _recorded_parts(detector))


def feed(detector: Detector, boxes: Boxes, classes: Sequence[str] = ()) -> Detector:
    """A detector that was adapted on recorded boxes, now over these.

    `classes` are the names that their `class_id` indexes. With none, it indexes the detector's.
    """
    if not _recorded_parts(detector):
        raise WorkbenchError(
            "this detector finds its own boxes, so it cannot take --detections: give one or the other"
        )
    if isinstance(detector, RecordedDetector):
        return replace(detector, boxes=_in_classes(boxes, classes, detector.card.classes))
    fed: dict[str, Any] = {
        name: feed(part, boxes, classes) for name, part in detector.inner.items() if _recorded_parts(part)
    }
    return replace(detector, **fed)


def _in_classes(boxes: Boxes, names: Sequence[str], wanted: tuple[str, ...]) -> Boxes:
    """The boxes of the wanted classes, with `class_id` indexing them."""
    if len(boxes) and not 0 <= boxes.class_id.min() <= boxes.class_id.max() < len(names or wanted):
        raise WorkbenchError("the detections have more classes than names for them")
    if not names or len(names) == len(wanted) == 1:  # one tool's "pedestrian" is another's "person"
        return boxes
    owners = {part.casefold(): name for name in wanted for part in name.split(",")}
    owners |= {name.casefold(): name for name in wanted}
    renamed = [name if name in wanted else owners.get(name.casefold(), name) for name in names]
    if not set(renamed) & set(wanted):
        raise WorkbenchError(f"the detections are of {', '.join(names)}, not of {', '.join(wanted)}")
    return boxes.renumbered(renamed, wanted)


def _recorded_parts(detector: Detector) -> list[RecordedDetector]:
    if isinstance(detector, RecordedDetector):
        return [detector]
    return [part for inner in detector.inner.values() for part in _recorded_parts(inner)]


def _operating_threshold(scores: np.ndarray) -> float:
    """0.5 for probabilities. On any other scale, the cut that best splits the scores in two (Otsu's)."""
    ranked = np.sort(scores).astype(np.float64)
    if not len(ranked) or (ranked[0] >= 0 and 0.5 <= ranked[-1] <= 1):
        return 0.5
    if ranked[0] == ranked[-1]:
        return float(ranked[0])
    below = np.arange(1, len(ranked))
    separation = np.cumsum(ranked - ranked.mean())[:-1] ** 2 / (below * (len(ranked) - below))
    return float(ranked[separation.argmax() + 1])
