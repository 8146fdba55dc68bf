"""Scoring one scene detector after another on the same frames, without looking at the pictures again."""

from collections.abc import Iterable

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.core.threads import thread_map
from workbench.detectors.run import with_warm_up
from workbench.detectors.scene.detector import SceneDetector, Seen
from workbench.detectors.scene.observer import Observer
from workbench.video.base import Video


class Replay:
    """Gives what `detect_frames` gives. Detectors that differ only in verdicts share the costly half."""

    def __init__(self, video: Video, earliest: int = 1) -> None:
        self._video, self._earliest = video, earliest
        self._observer: Observer | None = None
        self._seen: dict[int, Seen] = {}

    def detect(
        self, detector: SceneDetector, numbers: Iterable[int], threads: int = 1, progress: Progress = SILENT
    ) -> Boxes:
        if detector.observer is not self._observer:
            self._observer, self._seen = detector.observer, {}
        wanted = set(numbers)
        needed = list(with_warm_up(sorted(wanted), detector.warm_up - detector.base.warm_up, self._earliest))
        self._see(detector, [number for number in needed if number not in self._seen], threads, progress)
        found, conclude = [], detector.begin_concluding()
        for number in needed:
            if number in self._video.cuts:
                conclude = detector.begin_concluding()
            boxes = conclude(self._seen[number], number)
            if number in wanted:
                found.append(boxes)
        return Boxes.join(found)

    def _see(self, detector: SceneDetector, numbers: list[int], threads: int, progress: Progress) -> None:
        known = len(self._seen)

        def run(share: np.ndarray) -> None:
            wanted, previous = set(share.tolist()), None
            for frame in self._video.frames(
                with_warm_up(share.tolist(), detector.base.warm_up, self._earliest)
            ):
                if previous != frame.number - 1 or frame.number in self._video.cuts:
                    see = detector.begin_seeing()
                previous, seen = frame.number, see(*frame)
                if frame.number in wanted:
                    self._seen[frame.number] = seen
                progress.report((len(self._seen) - known) / len(numbers))

        if numbers:
            list(thread_map(run, np.array_split(numbers, min(threads, len(numbers))), threads))
