"""What every detector offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError

Step = Callable[[np.ndarray, int, float], Boxes]


class Card(BaseModel):
    """What a detector says about itself."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    classes: tuple[str, ...] = Field(default=("person",), min_length=1)  # the names that `class_id` indexes
    method: str | None = None  # the method that adapted it
    threshold: float = 0.5  # the operating point of each class that has none of its own
    class_thresholds: dict[str, float] = {}  # by class name
    min_height: float | None = Field(default=None, gt=0)  # pixels; None lets the detector suit the picture
    poses: tuple[str, ...] = ()
    settings: dict[str, JsonValue] = {}
    adapted_on: dict[str, JsonValue] = {}
    measured: dict[str, JsonValue] = {}  # its curve, and the evidence that the curve rests on

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The operating point of each class."""
        return tuple(self.class_thresholds.get(name, self.threshold) for name in self.classes)


@dataclass(frozen=True)
class Parts:
    """A detector's contents, as its file stores them."""

    values: dict[str, Any] = field(default_factory=dict)  # JSON
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    inner: dict[str, Detector] = field(default_factory=dict)


class Stream:
    """One pass over one camera's frames, for one thread."""

    def __init__(self, step: Step, threshold: float | tuple[float, ...]) -> None:
        self._step, self._threshold = step, threshold

    def step(self, image: np.ndarray, number: int, time: float = 0.0) -> Boxes:
        """The detections on a BGR `uint8` image, best first."""
        is_bgr = isinstance(image, np.ndarray) and image.ndim == 3 and image.shape[2] == 3
        if not (is_bgr and image.dtype == np.uint8 and image.size):
            got = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            raise WorkbenchError(f"an image must be a BGR uint8 array of shape (height, width, 3), not {got}")
        found = self._step(np.ascontiguousarray(image), number, time)
        if not len(found):  # the usual case on idle footage, where every microsecond counts
            return found
        found = found.above(self._threshold)
        return replace(found, frame=np.full(len(found), number, np.int32))


@dataclass(frozen=True, eq=False, kw_only=True)
class Detector(ABC):
    """Immutable. Each kind is a frozen dataclass with a row in `file.KINDS`."""

    kind: ClassVar[str]
    card: Card = field(default_factory=Card)

    @abstractmethod
    def _begin(self) -> Step:
        """A function from (image, number, time) to every candidate, best first."""

    @abstractmethod
    def to_parts(self) -> Parts: ...

    @classmethod
    @abstractmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        """Raises ValueError, KeyError or TypeError unless the parts are safe to give to the kernels."""

    def start(self, all_candidates: bool = False) -> Stream:
        """A stream of the boxes at or above the operating threshold, or of every candidate."""
        return Stream(self._begin(), -np.inf if all_candidates else self.card.thresholds)

    def detect(self, image: np.ndarray, all_candidates: bool = False) -> Boxes:
        return self.start(all_candidates).step(image, 1)

    @property
    def inner(self) -> dict[str, Detector]:
        """The detectors that this one is built on, by field name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Detector)}

    def warm_up_for(self, number: int) -> set[int]:
        """The few earlier frames that a frame's boxes depend on, so that footage may be cut anywhere."""
        return {early for inner in self.inner.values() for early in inner.warm_up_for(number)}

    @property
    def is_stateless(self) -> bool:
        """Whether the same picture gives the same boxes, whatever its number and the frames before."""
        return all(inner.is_stateless for inner in self.inner.values())

    @property
    def holds_picture(self) -> bool:
        """Whether its file would show a picture of the scene."""
        return any(inner.holds_picture for inner in self.inner.values())

    def least_height(self, frame_height: int) -> float:
        """The height in pixels from which it looks for objects, in a picture that tall."""
        inherited = (inner.least_height(frame_height) for inner in self.inner.values())
        return self.card.min_height or min(inherited, default=0.0)

    def with_card(self, **changes: Any) -> Self:
        """A copy with those fields of its card changed. A new `threshold` holds for every class."""
        if "threshold" in changes:
            changes = {"class_thresholds": {}} | changes
        return replace(self, card=Card.model_validate(dict(self.card) | changes))

    def with_min_height(self, pixels: float | None) -> Self:
        inner: dict[str, Any] = {name: part.with_min_height(pixels) for name, part in self.inner.items()}
        return replace(self.with_card(min_height=pixels), **inner)
