"""Where the boxes come from: the bundled detector, a file, or another tool's detections."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector, load_general
from workbench.detectors.recorded import RecordedDetector, feed, needs_detections
from workbench.formats.annotations import Notify
from workbench.project.marks import extended


class UntaughtDetector(RecordedDetector):
    """The base when every chosen class has yet to be taught. It finds nothing."""

    def knows_class(self, name: str) -> bool:
        """It knows none."""
        return False


class Source(BaseModel):
    """The user's choice of a base detector. Every front and job opens its base through this."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    detector: Path | None = None  # a .detector or .onnx file; None is the bundled one
    layout: str | None = None
    classes: tuple[str, ...] = ()  # names or numbers, and "van,truck" as one; none: the detector's own
    detections: Path | None = None
    min_height: float | None = Field(default=None, gt=0)

    @classmethod
    def of_file(cls, path: Path, min_height: float | None = None, classes: tuple[str, ...] = ()) -> Source:
        """A detector or its detections, as a teacher may be."""
        if path.suffix.lower() in (".detector", ".onnx"):
            return cls(detector=path, min_height=min_height, classes=classes)
        return cls(detections=path, min_height=min_height, classes=classes)

    @property
    def files(self) -> list[Path]:
        """The files that it reads."""
        return [path for path in (self.detector, self.detections) if path]

    def overridden(self, **given: Any) -> Source:
        """Another detector starts afresh: this one's layout, classes and boxes do not carry over."""
        kept = {"min_height": self.min_height} if {"detector", "detections"} & given.keys() else dict(self)
        return Source.model_validate(kept | given)

    def known_classes(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The classes that there are to choose from, and those that it finds when none is chosen."""
        if self.detector and self._is_onnx:
            from workbench.detectors.onnx.detector import model_classes

            known = model_classes(self.detector, self.layout)
        elif self.detections and self._is_recorded:
            from workbench.formats.table import classes_in

            known = classes_in(self.detections, expected="person") or ("person",)
        elif not self.detector:
            return load_general().known_classes, load_detector().card.classes
        else:
            detector = load_detector(self.detector)
            return detector.known_classes, detector.card.classes
        return known, tuple(name for name in known if name.casefold() == "person")[:1] or known[:1]

    def open(self, notify: Notify | None = None) -> Detector:
        """The base detector. It must know every class."""
        return self._open(notify, teaching=False)

    def open_to_teach(self, notify: Notify | None = None) -> tuple[Detector, tuple[str, ...]]:
        """The base, finding those of the classes that it knows, and the names of all the classes."""
        base = self._open(notify, teaching=True)
        if len(base.card.classes) >= len(self.classes):
            return base, base.card.classes
        spelt = iter(base.card.classes)
        return base, extended((), [next(spelt) if base.knows_class(name) else name for name in self.classes])[
            0
        ]

    def feed(self, detector: Detector, notify: Notify | None = None) -> Detector:
        """Gives this source's detections, if it has any, to a detector that was adapted on such boxes."""
        if not self.detections:
            return detector
        classes = detector.card.classes
        wanted = self.classes if len(self.classes) == len(classes) == 1 else classes
        return feed(detector, *self._recorded(wanted, notify))

    def _open(self, notify: Notify | None, teaching: bool) -> Detector:
        if self.layout and not self._is_onnx:
            raise WorkbenchError("a layout describes an .onnx file's output, and the detector is not one")
        if self._is_recorded:
            detector = self._recorded_base(teaching, notify)
        else:
            detector = self.feed(self._picked(self._stored(), teaching), notify)
        return detector.with_min_height(self.min_height) if self.min_height else detector

    @property
    def _is_recorded(self) -> bool:
        return self.detections is not None and self.detector is None

    @property
    def _is_onnx(self) -> bool:
        return self.detector is not None and self.detector.suffix.lower() == ".onnx"

    def _stored(self) -> Detector:
        """The detector in the file, or the bundled one that suits the classes."""
        if self.detector and self._is_onnx:
            from workbench.detectors.onnx.detector import OnnxDetector

            # Any class will do until they are picked, and a model need not know "person".
            return OnnxDetector.open(self.detector, self.layout, [0] if self.classes else None)
        detector = load_detector(self.detector)
        if not (self.detector or all(map(detector.knows_class, self.classes))):
            return load_general()
        if needs_detections(detector) and not self.detections:
            raise WorkbenchError(
                f"{self.detector}: was adapted on another tool's boxes; give this footage's with --detections"
            )
        return detector

    def _picked(self, detector: Detector, teaching: bool) -> Detector:
        """The detector for the chosen classes. If it knows none that is to be taught, it finds nothing."""
        if not self.classes or (self.detections and len(self.classes) == len(detector.card.classes) == 1):
            return detector  # with recorded boxes, one class only says which of them to feed it
        known = [name for name in self.classes if not teaching or detector.knows_class(name)]
        if not known:
            return UntaughtDetector.of(Boxes.of(), extended((), self.classes)[0])
        try:
            return detector.with_classes(known)
        except WorkbenchError as error:
            cause = str(error).removeprefix("the detector ")
            raise WorkbenchError(f"{self.detector or 'the bundled detector'}: {cause}") from error

    def _recorded_base(self, teaching: bool, notify: Notify | None) -> Detector:
        """The recorded boxes of the chosen classes. A file that names no class holds the first of them."""
        from workbench.formats.table import classes_in

        assert self.detections
        known = self.classes
        if teaching and self.classes:
            named = classes_in(self.detections, expected=self.classes) or self.classes[:1]
            listed = RecordedDetector.of(Boxes.of(), named)
            known = tuple(name for name in self.classes if name.isdecimal() or listed.knows_class(name))
            if not known:
                return UntaughtDetector.of(Boxes.of(), extended((), self.classes)[0])
        return RecordedDetector.of(*self._recorded(known, notify))

    def _recorded(self, classes: tuple[str, ...], notify: Notify | None) -> tuple[Boxes, tuple[str, ...]]:
        """The boxes of those classes, or of the file's usual one, and the names that they index."""
        from workbench.formats.classes import keys_named
        from workbench.formats.table import read, read_detections

        assert self.detections
        if len(classes) > 1:
            return read_detections(
                self.detections, classes, notify=notify, strict=bool(self.classes)
            ), classes
        found = read(self.detections, classes, None, notify, strict=bool(self.classes), meaning="detections")
        name = classes[0] if classes and not classes[0].isdecimal() else found.classes.get(0, "person")
        is_person = keys_named({0: name}, "person") or (found.is_unnamed and not classes)
        return found.boxes[~found.ignored], ("person" if is_person else name,)
