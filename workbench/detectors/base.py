"""What every detector offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.classes import ClassError, ClassGroups, ClassList

Step = Callable[[np.ndarray, int, float], Boxes]  # from a frame's image, number and time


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

    @field_validator("classes")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names):
            raise ValueError("two classes have the same name")
        return names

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


@dataclass(frozen=True)
class Stages:
    """A detector's step in two stages: a costly one on the picture, and a cheap one on the first's result.

    A quick update changes only the second, so `replay.Replay` can keep the results of the first.
    """

    key: object  # equal for detectors whose first stages give the same results
    begin_first: Callable[[], Callable[[np.ndarray, int, float], Any]]
    begin_second: Callable[[], Callable[[Any, int, float], Boxes]]  # may leave the boxes' frame unset
    first_warm_up: Callable[[int], Iterable[int]]  # the earlier pictures that a frame's first stage needs
    second_warm_up: Callable[[int], Iterable[int]]  # the earlier results that its second stage needs

    def begin(self) -> Step:
        """A new stream's step through both stages."""
        first, second = self.begin_first(), self.begin_second()
        return lambda image, number, time: second(first(image, number, time), number, time)

    def warm_up_for(self, number: int) -> set[int]:
        """The earlier frames that both stages together depend on."""
        earlier = set(self.second_warm_up(number))
        return earlier.union(*map(self.first_warm_up, (*earlier, number)))


class Stream:
    """One pass over one camera's frames, for one thread."""

    def __init__(self, step: Step, threshold: float | tuple[float, ...]) -> None:
        self._step, self._threshold = step, threshold

    def step(self, image: np.ndarray, number: int, time: float = 0.0) -> Boxes:
        """The detections on a BGR `uint8` image, best first.

        `time` is in seconds. While it stands still, frames are taken to come at the detector's stored rate.
        """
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
    """Finds objects in pictures. Each kind is a frozen dataclass with a row in `file.KINDS`."""

    kind: ClassVar[str]
    card: Card = field(default_factory=Card)

    @abstractmethod
    def _begin(self) -> Step:
        """A function from (image, number, time) to every candidate, best first."""

    @abstractmethod
    def to_parts(self) -> Parts:
        """All that its file must hold beside the card."""

    @classmethod
    @abstractmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        """Raises ValueError, KeyError or TypeError unless the parts are safe to give to the kernels."""

    def start(self, all_candidates: bool = False) -> Stream:
        """A stream of the boxes at or above the operating threshold, or of every candidate."""
        return Stream(self._begin(), -np.inf if all_candidates else self.card.thresholds)

    def detect(self, image: np.ndarray, all_candidates: bool = False) -> Boxes:
        """The boxes on one still picture, best first."""
        return self.start(all_candidates).step(image, 1)

    @property
    def inner(self) -> dict[str, Detector]:
        """The detectors that this one is built on, by field name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Detector)}

    @property
    def stages(self) -> Stages | None:
        """Its step in two stages, if it has a costly one that is worth keeping across updates."""
        return None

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

    @property
    def known_classes(self) -> tuple[str, ...]:
        """The names that `with_classes` can pick from."""
        return self.card.classes

    def knows_class(self, name: str) -> bool:
        """Whether `with_classes` would accept that name."""
        try:
            return bool(self._class_list.pick([name]))
        except ClassError:
            return False

    def with_classes(self, names: Sequence[str | int]) -> Self:
        """A copy that finds those classes, in that order. Names joined by commas are found as one class."""
        try:
            return self._picking(names)
        except ClassError as error:
            raise WorkbenchError(f"the detector {error}") from error

    def _picking(self, names: Sequence[str | int]) -> Self:
        picked = self._class_list.pick([names] if isinstance(names, str) else names)
        if tuple(picked) == self.card.classes:
            return self
        return self._with_class_groups(tuple(picked.values())).with_card(
            classes=tuple(picked),
            class_thresholds={name: at for name, at in self.card.class_thresholds.items() if name in picked},
            measured={},  # the figures were for other classes
        )

    @property
    def _class_list(self) -> ClassList:
        return ClassList(dict(enumerate(self.known_classes)))

    def _with_class_groups(self, groups: ClassGroups) -> Self:
        """A copy whose class `i` is the known classes `groups[i]`. The caller sets its card."""
        raise ClassError(f"finds {', '.join(self.card.classes)} together, and no other choice of them")

    def with_min_height(self, pixels: float | None) -> Self:
        """A copy that looks for objects from that height, or with None from one that suits the picture."""
        inner: dict[str, Any] = {name: part.with_min_height(pixels) for name, part in self.inner.items()}
        return replace(self.with_card(min_height=pixels), **inner)
