"""Scoring one scene detector after another on the same frames, without looking at the pictures again."""

from collections.abc import Iterable, Iterator

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_frames, even_shares, step_through, with_warm_up
from workbench.detectors.scene.detector import SceneDetector, Seen
from workbench.detectors.scene.observer import FrameScorer
from workbench.video.base import Frame, Video

_MOST_KEPT = 3000  # frames


class Replay:
    """As `detect_frames`. Scene detectors that differ only in verdicts share the costly half."""

    def __init__(self, video: Video, earliest: int = 1) -> None:
        self._video, self._earliest = video, earliest
        self._observer: FrameScorer | None = None
        self._seen: dict[int, Seen] = {}

    def detect(
        self, detector: Detector, numbers: Iterable[int], threads: int = 1, progress: Progress = SILENT
    ) -> Boxes:
        if not isinstance(detector, SceneDetector):
            return detect_frames(detector, self._video, numbers, threads, progress, self._earliest)
        if detector.observer is not self._observer:
            self._observer, self._seen = detector.observer, {}
        wanted = set(numbers)
        needed = with_warm_up(sorted(wanted), detector.remembered_at, self._earliest)
        if len(self._seen) > _MOST_KEPT:
            self._seen = {number: self._seen[number] for number in needed if number in self._seen}
        shares = even_shares([number for number in needed if number not in self._seen], threads)
        begin, warm_up_for = detector.begin_seeing, detector.seeing_warm_up_for
        step_through(self._video, shares, begin, warm_up_for, self._keep, threads, progress, self._earliest)
        found, conclude = [], detector.begin_concluding()
        for number in needed:
            progress.check()
            if number in self._video.cuts:
                conclude = detector.begin_concluding()
            boxes = conclude(self._seen[number], number)
            if number in wanted:
                found.append(boxes.with_columns(frame=number))
        return Boxes.join(found)

    def _keep(self, stepped: Iterator[tuple[Frame, Seen]]) -> None:
        for frame, seen in stepped:
            self._seen[frame.number] = seen
