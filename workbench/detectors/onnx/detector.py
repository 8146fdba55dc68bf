"""An ONNX model as a detector."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, TypeAdapter

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.suppress import suppress
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.checks import checked
from workbench.detectors.classes import ClassError, ClassGroups, ClassList
from workbench.detectors.heights import tall_enough
from workbench.detectors.onnx.classes import default_class
from workbench.detectors.onnx.layouts import LAYOUTS, ModelOutput
from workbench.detectors.onnx.model import OnnxModel
from workbench.detectors.onnx.runtime import ModelError

MAX_BYTES = 1 << 30
MIN_SCORE = 0.02
MAX_IOU = 0.45
SAME_BOX_IOU = 0.7
_GROUPS = TypeAdapter(tuple[tuple[NonNegativeInt, ...], ...])


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxDetector(Detector):
    """Some of a neural model's classes, all found in one pass."""

    kind = "onnx"
    model: bytes = field(repr=False)
    network: OnnxModel = field(repr=False)
    layout: str
    class_groups: ClassGroups  # for each class of the card, the model's classes that count as it

    @classmethod
    def open(
        cls,
        path: str | PathLike[str],
        layout: str | None = None,
        classes: Sequence[str | int] | str | int | None = None,
    ) -> Self:
        """The model in that file, finding `classes`: by default person, or its only class.

        With no layout, the model's output must fit exactly one.
        """
        wanted = [classes] if isinstance(classes, str | int) else classes
        with _naming(str(path)):
            model, network, layout = _load(Path(path), layout)
            known = network.classes(layout)
            picked = known.pick(wanted or [default_class(known)])
        card = Card(classes=tuple(picked), threshold=LAYOUTS[layout].threshold)
        groups = tuple(picked.values())
        return cls(card=card, model=model, network=network, layout=layout, class_groups=groups)

    @property
    def known_classes(self) -> tuple[str, ...]:
        return _listed(self._class_list)

    @property
    def _class_list(self) -> ClassList:
        with _naming("the ONNX model"):
            known = self.network.classes(self.layout)
        return replace(known, aliases=dict(zip(self.card.classes, self.class_groups, strict=True)))

    def _with_class_groups(self, groups: ClassGroups) -> Self:
        return replace(self, class_groups=groups)

    def _begin(self) -> Step:
        return self._step

    def _step(self, image: np.ndarray, number: int, time: float) -> Boxes:
        with _naming("the ONNX model"):
            output = self.network.read(image, self.layout)
            found = Boxes.join(self._of_class(output, place) for place in range(len(self.class_groups)))
        return tall_enough(found.best_first(), self.card.min_height)

    def _of_class(self, output: ModelOutput, class_id: int) -> Boxes:
        group = self.class_groups[class_id]
        if output.classes is not None:
            scores = np.where(np.isin(output.classes, group), output.scores[:, 0], 0)
        elif max(group) < output.scores.shape[1]:
            scores = output.scores[:, group].max(axis=1) * output.objectness
        else:
            raise ModelError(f"has no class {max(group)}")
        rows = np.flatnonzero(scores >= MIN_SCORE)
        found = Boxes.of(output.boxes[rows], score=np.minimum(scores[rows], 1), class_id=class_id)
        found = found[np.isfinite(found.xywh).all(axis=1) & (found.xywh[:, 2:] > 0).all(axis=1)]
        if LAYOUTS[self.layout].suppress:
            return found[suppress(found.xywh, found.score, MAX_IOU)]
        if output.classes is not None and len(group) > 1:  # it may list one object under each name
            return found[suppress(found.xywh, found.score, SAME_BOX_IOU)]
        return found

    def to_parts(self) -> Parts:
        values = {"layout": self.layout, "classes": [list(group) for group in self.class_groups]}
        return Parts(values, {"model": np.frombuffer(self.model, np.uint8)})

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        layout, groups = parts.values["layout"], _GROUPS.validate_python(parts.values["classes"])
        if layout not in LAYOUTS or len(groups) != len(card.classes) or not all(groups):
            raise ValueError("its ONNX model has an unknown layout or class")
        model = checked(parts.arrays, "model", np.uint8, (None,)).tobytes()
        try:
            return cls(card=card, model=model, network=OnnxModel(model), layout=layout, class_groups=groups)
        except ModelError as error:
            raise ValueError(f"its ONNX model {error}") from error


def model_classes(path: str | PathLike[str], layout: str | None = None) -> tuple[str, ...]:
    """The names of the classes of the model in that file. It loads the model and runs it once."""
    with _naming(str(path)):
        _, network, layout = _load(Path(path), layout)
        return _listed(network.classes(layout))


def _listed(classes: ClassList) -> tuple[str, ...]:
    """Where a model names no class, their numbers stand in."""
    return tuple(classes.names.values()) or tuple(map(str, range(classes.count)))


def _load(path: Path, layout: str | None) -> tuple[bytes, OnnxModel, str]:
    if layout is not None and (layout := layout.lower()) not in LAYOUTS:
        raise WorkbenchError(f"there is no layout {layout!r}; the layouts are {', '.join(LAYOUTS)}")
    model = _read(path)
    network = OnnxModel(model)
    if (task := network.metadata.get("task", "detect")) != "detect":
        raise ModelError(f"is a model for the task {task!r}; export one for detection")
    return model, network, layout or network.find_layout()


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"is over the limit of {MAX_BYTES >> 30} GB for a model")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot be read: {error.strerror or error}") from error


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (ModelError, ClassError) as error:
        raise WorkbenchError(f"{name}: {error}") from error
