"""The work on one video that labels do not change, kept from one adaptation to the next."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property, partial

import numpy as np
from cachetools import LRUCache

from workbench.adaptation.cached_video import CachedVideo
from workbench.adaptation.evidence import Detect, Evidence, LazyDetections, TypedCache, thresholds_in
from workbench.adaptation.frames import evenly, runs_of
from workbench.adaptation.method import Method
from workbench.adaptation.split import moving_boxes
from workbench.adaptation.stretches import Stretches, changed_shares
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.base import Detector
from workbench.detectors.replay import Replay
from workbench.detectors.run import detect_frames
from workbench.video.base import Video

_ACTIVITY_PROBES = 16  # frames that are compared, where the base's boxes are not at hand
_ACTIVITY_LEVELS = 10
# A frame up to full HD, and a model up to this size, cost one unit to detect on.
_USUAL_PIXELS, _USUAL_MODEL_BYTES = 1920 * 1088, 12 << 20


class AdaptationCache:
    """A video, its base and its teacher, with their boxes and the pictures that are scored again and again.

    Nothing in it depends on the labels or on what ran before, so it changes no result.
    """

    def __init__(
        self,
        video: Video,
        base: Detector,
        detect: Detect | None = None,
        frames: range | None = None,
        teacher: Detector | None = None,
        threads: int = 1,
        classes: Sequence[str] = (),
    ) -> None:
        self.video, self.base, self.threads = video, base, threads
        self.classes = tuple(classes) or base.card.classes
        self.teacher = teacher and _teaching(teacher, self.classes)
        self.base_boxes = self._lazily(base, detect)
        self._frames, self._cached_video = frames, CachedVideo(video)
        self._stretches: Stretches | None = None
        self._teacher_boxes: dict[float | None, LazyDetections] = {}  # by least height
        self._replays: dict[bool, Replay] = {}
        self._span_caches: LRUCache[tuple[tuple[range, ...], int], TypedCache] = LRUCache(2)
        self._frame_cache = TypedCache()

    @property
    def footage(self) -> range:
        """No frame outside it is read."""
        return self._frames or self.video.numbers

    @cached_property
    def frame_cost(self) -> float:
        """Roughly how many times the usual it costs to run the base on a frame; 1 at the least.

        It is told from sizes and not timed, so that a busy machine gives the same result.
        """
        width, height = self.video.size
        return max(1.0, width * height / _USUAL_PIXELS, _stored_bytes(self.base) / _USUAL_MODEL_BYTES)

    def sampled_frames(self, labelled: Collection[int], progress: Progress) -> list[int]:
        """All of short footage. Of long footage, stretches from all over it and round the labelled frames."""
        self._stretches = self._stretches or Stretches.of(self.video, self.footage, self.threads, progress)
        return self._stretches.frames(labelled)

    def detect_ahead(self, method: Method, frames: list[int], progress: Progress) -> Progress:
        """Runs the base and the teacher for a method that reads every frame. Returns the progress left."""
        steps = (self.base_boxes, "Detecting"), (self._teacher_for(method), "Running the teacher")
        for boxes, text in steps:
            if boxes and not method.lazy and boxes.lacks(frames):
                boxes.on(frames, progress.part(0.0, 0.3, text))
                progress = progress.part(0.3, 1.0)
        return progress

    def activity(self, method: Method, frames: list[int], progress: Progress) -> np.ndarray:
        """For each frame, a whole number that rises with how much moves on it."""
        if not method.lazy:
            confident = self.base_boxes.on(frames, progress).above(thresholds_in(self.base, self.classes))
            return moving_boxes(frames, confident, self.video.fps)
        probes = evenly(frames, _ACTIVITY_PROBES)
        if len(probes) < 2:
            return np.zeros(len(frames), int)
        shares = np.interp(frames, probes, changed_shares(self.video, probes, self.threads, progress))
        return np.round(_ACTIVITY_LEVELS * shares / (shares.max() or 1.0)).astype(int)

    def evidence(self, method: Method, frames: list[int], labels: Labels, seed: int) -> Evidence:
        """What the method gets, to learn from those frames."""
        spans = runs_of(frames)
        return Evidence(
            self.video,
            spans,
            self.base,
            self.base_boxes,
            labels,
            self._teacher_for(method),
            seed,
            self.threads,
            thresholds_in(self.teacher, self.classes) if self.teacher else (),
            span_cache=self._span_caches.setdefault((spans, seed), TypedCache()),
            frame_cache=self._frame_cache,
        )

    def detect(
        self, detector: Detector, frames: Collection[int], progress: Progress, validation: bool = False
    ) -> Boxes:
        """An adapted detector's candidates on a few frames, which its successors will be run on too."""
        if detector is self.base:
            return self.base_boxes.on(frames, progress)
        if detector.stages:
            replay = self._replays.setdefault(validation, Replay(self.video, self.footage.start))
            boxes = replay.detect(detector, frames, self.threads, progress)
        else:
            boxes = self._run(detector, self._cached_video, sorted(frames), self.threads, progress)
        return boxes.renumbered(detector.card.classes, self.classes)

    def _teacher_for(self, method: Method) -> LazyDetections | None:
        """A method that only improves the base's boxes has no use for objects too small for the base."""
        if (teacher := self.teacher) is None:
            return None
        floor = self.base.card.min_height if method.multiclass else self.base.least_height(self.video.size[1])
        least = teacher.card.min_height or floor or None
        if least not in self._teacher_boxes:
            self._teacher_boxes[least] = self._lazily(teacher.with_min_height(least))
        return self._teacher_boxes[least]

    def _lazily(self, detector: Detector, detect: Detect | None = None) -> LazyDetections:
        run, names = detect or partial(self._run, detector, self.video), detector.card.classes
        if set(names).isdisjoint(self.classes):
            return LazyDetections(lambda *_: Boxes.of(), self.threads)
        return LazyDetections(lambda *work: run(*work).renumbered(names, self.classes), self.threads)

    def _run(
        self, detector: Detector, video: Video, numbers: Sequence[int], threads: int, progress: Progress
    ) -> Boxes:
        return detect_frames(detector, video, numbers, threads, progress, self.footage.start)


def _teaching(teacher: Detector, classes: tuple[str, ...]) -> Detector:
    """The teacher, set to find those of the classes that it knows, under the same names."""
    if known := [name for name in classes if teacher.knows_class(name)]:
        return teacher.with_classes(known).with_card(classes=tuple(known))
    own = teacher.known_classes
    if len(own) == len(classes) == 1 and (teacher.kind == "recorded" or own[0].isdigit()):
        return teacher.with_card(classes=classes)  # a file of boxes, or a model, need not name its one class
    raise WorkbenchError(
        f"the teacher finds {', '.join(teacher.card.classes)}, so it cannot teach {', '.join(classes)}"
    )


def _stored_bytes(detector: Detector) -> int:
    parts = detector.to_parts()
    return sum(array.nbytes for array in parts.arrays.values()) + sum(
        map(_stored_bytes, parts.inner.values())
    )
