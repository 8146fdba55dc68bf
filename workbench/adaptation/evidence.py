"""What a method is given to learn from."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.video.base import Video

Detect = Callable[[Sequence[int], int, Progress], Boxes]  # (frames, threads, progress) to all candidates
Entry = TypeVar("Entry")


class LazyDetections:
    """A detector's candidates, worked out once for each frame that is asked for. Threads may share it."""

    def __init__(self, detect: Detect, threads: int) -> None:
        self._detect, self._threads, self._boxes = detect, threads, Boxes.of()
        self._done: set[int] = set()
        self._lock = threading.Lock()

    def lacks(self, frames: Iterable[int]) -> bool:
        """Whether `on` would have to run the detector."""
        return not self._done.issuperset(frames)

    def on(self, frames: Iterable[int], progress: Progress = SILENT) -> Boxes:
        """The candidates on those frames, in frame order."""
        wanted = set(map(int, frames))
        with self._lock:
            if missing := sorted(wanted - self._done):
                boxes = Boxes.join([self._boxes, self._detect(missing, self._threads, progress)])
                self._boxes = boxes[boxes.frame.argsort(kind="stable")]
                self._done.update(missing)
            return self._boxes.on(wanted)


class TypedCache:
    """Holds one object of each class, so that code which shares the cache needs no agreed keys."""

    def __init__(self) -> None:
        self._entries: dict[type, Any] = {}

    def of(self, kind: type[Entry]) -> Entry:
        """The object of that class, made without arguments on first use."""
        if kind not in self._entries:
            self._entries[kind] = kind()
        return self._entries[kind]


@dataclass(frozen=True)
class Evidence:
    """All that a method may learn from. It reads no frame outside `spans`.

    The `class_id` of every box here indexes `classes`.
    """

    video: Video
    spans: tuple[range, ...]  # rising runs of frames: the whole range, or stretches spread over a long one
    base: Detector
    base_boxes: Boxes | LazyDetections  # read them through `detections_on` or `detections`
    labels: Labels = field(default_factory=Labels)  # on `spans` only
    teacher_boxes: Boxes | LazyDetections | None = None  # a stronger detector's; see `teacher_on`
    seed: int = 0
    threads: int = 1
    teacher_thresholds: tuple[float, ...] = ()  # for each class; infinite where the teacher lacks it
    will_resume: bool = False  # this is a validation run's, and `Learner.resume` will follow
    # The labels on `spans`, if the user has changed them since the last call. A long fit may take them up.
    newer_labels: Callable[[], Labels | None] = field(default=lambda: None, compare=False)

    # Both caches outlive a run, so they hold only what labels and earlier runs have no part in.
    span_cache: TypedCache = field(default_factory=TypedCache, compare=False)  # for these spans and seed
    frame_cache: TypedCache = field(default_factory=TypedCache, compare=False)  # for any

    @property
    def frames(self) -> list[int]:
        """The frames of `spans`, rising."""
        return [number for span in self.spans for number in span]

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that the adapted detector must find, in the order of its card."""
        return self.labels.classes or self.base.card.classes

    @property
    def base_thresholds(self) -> tuple[float, ...]:
        """The base's operating point for each class; infinite for a class that it does not find."""
        return thresholds_in(self.base, self.classes)

    @property
    def has_teacher(self) -> bool:
        """Whether a stronger detector's boxes are at hand."""
        return self.teacher_boxes is not None

    def detections_on(self, frames: Iterable[int], progress: Progress = SILENT) -> Boxes:
        """The base's candidates on those frames of `spans`. It runs on no others."""
        return self._read(self.base_boxes, frames, progress)

    def teacher_on(self, frames: Iterable[int], progress: Progress = SILENT) -> Boxes:
        """The teacher's candidates on those frames of `spans`; none if there is no teacher."""
        return Boxes.of() if self.teacher_boxes is None else self._read(self.teacher_boxes, frames, progress)

    @cached_property
    def detections(self) -> Boxes:
        """The base's candidates on every frame of `spans`."""
        return self.detections_on(self.frames)

    @cached_property
    def teacher(self) -> Boxes | None:
        """The teacher's candidates on every frame of `spans`, or None if there is no teacher."""
        return self.teacher_on(self.frames) if self.has_teacher else None

    def _read(self, source: Boxes | LazyDetections, frames: Iterable[int], progress: Progress) -> Boxes:
        allowed = set(self.frames).intersection(frames)
        return source.on(allowed) if isinstance(source, Boxes) else source.on(allowed, progress)


def thresholds_in(detector: Detector, classes: Sequence[str]) -> tuple[float, ...]:
    """A detector's operating point for each of those classes; infinite for one that it does not find."""
    own = dict(zip(detector.card.classes, detector.card.thresholds, strict=True))
    return tuple(own.get(name, math.inf) for name in classes)
