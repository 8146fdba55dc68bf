"""One class of an ONNX model, as a detector."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.suppress import suppress
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.checks import checked
from workbench.detectors.heights import tall_enough
from workbench.detectors.onnx.classes import choose_class
from workbench.detectors.onnx.layouts import LAYOUTS
from workbench.detectors.onnx.network import Network
from workbench.detectors.onnx.runtime import ModelError

MAX_BYTES = 1 << 30
MIN_SCORE = 0.02
MAX_IOU = 0.45
_BLANK = np.full((64, 64, 3), 114, np.uint8)


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxDetector(Detector):
    kind = "onnx"
    model: bytes = field(repr=False)
    network: Network = field(repr=False)
    layout: str
    class_number: int

    @classmethod
    def open(
        cls, path: str | PathLike[str], layout: str | None = None, object_class: str | int | None = None
    ) -> Self:
        """With no layout, the model's output must fit exactly one. The class defaults to person."""
        if layout is not None and (layout := layout.lower()) not in LAYOUTS:
            raise WorkbenchError(f"there is no layout {layout!r}; the layouts are {', '.join(LAYOUTS)}")
        with _naming(str(path)):
            model = _read(Path(path))
            network = Network(model)
            if (task := network.metadata.get("task", "detect")) != "detect":
                raise ModelError(f"is a model for the task {task!r}; export one for detection")
            layout = layout or network.find_layout()
            blank = network.read(_BLANK, layout)
            count = blank.scores.shape[1] if blank.classes is None else None
            number, name = choose_class(object_class, network.metadata, count)
        card = Card(classes=(name,), threshold=LAYOUTS[layout].threshold)
        return cls(card=card, model=model, network=network, layout=layout, class_number=number)

    def _begin(self) -> Step:
        return self._step

    def _step(self, image: np.ndarray, number: int, time: float) -> Boxes:
        with _naming("the ONNX model"):
            reading = self.network.read(image, self.layout)
            if reading.classes is not None:
                scores = np.where(reading.classes == self.class_number, reading.scores[:, 0], 0)
            elif self.class_number < reading.scores.shape[1]:
                scores = reading.scores[:, self.class_number] * reading.objectness
            else:
                raise ModelError(f"has no class {self.class_number}")
        rows = np.flatnonzero(scores >= MIN_SCORE)
        found = Boxes.of(reading.boxes[rows], score=np.minimum(scores[rows], 1))
        found = found[np.isfinite(found.xywh).all(axis=1) & (found.xywh[:, 2:] > 0).all(axis=1)]
        if LAYOUTS[self.layout].suppress:
            found = found[suppress(found.xywh, found.score, MAX_IOU)]
        return tall_enough(found.best_first(), self.card.min_height)

    def to_parts(self) -> Parts:
        values = {"layout": self.layout, "class": self.class_number}
        return Parts(values, {"model": np.frombuffer(self.model, np.uint8)})

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        layout, number = parts.values["layout"], parts.values["class"]
        if layout not in LAYOUTS or not isinstance(number, int) or number < 0:
            raise ValueError("its ONNX model has an unknown layout or class")
        model = checked(parts.arrays, "model", np.uint8, (None,)).tobytes()
        try:
            return cls(card=card, model=model, network=Network(model), layout=layout, class_number=number)
        except ModelError as error:
            raise ValueError(f"its ONNX model {error}") from error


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
    except ModelError as error:
        raise WorkbenchError(f"{name}: {error}") from error
