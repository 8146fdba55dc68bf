"""Running one detector after another on the same frames, without repeating the work that they share."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_frames, even_shares, step_through, with_warm_up
from workbench.video.base import Frame, Video

_MOST_KEPT = 3000  # frames


class Replay:
    """`detect_frames` on one video, with a cache of the first stage of detectors that have `stages`."""

    def __init__(self, video: Video, earliest: int = 1) -> None:
        self._video, self._earliest = video, earliest
        self._key: object = None
        self._results: dict[int, tuple[Any, float]] = {}  # the first stage's result and the time, by frame

    def detect(
        self, detector: Detector, numbers: Iterable[int], threads: int = 1, progress: Progress = SILENT
    ) -> Boxes:
        """Every candidate on those frames, in frame order."""
        if (stages := detector.stages) is None:
            return detect_frames(detector, self._video, numbers, threads, progress, self._earliest)
        if stages.key != self._key:
            self._key, self._results = stages.key, {}
        wanted = set(numbers)
        needed = with_warm_up(sorted(wanted), stages.second_warm_up, self._earliest)
        if len(self._results) > _MOST_KEPT:
            self._results = {number: self._results[number] for number in needed if number in self._results}
        shares = even_shares([number for number in needed if number not in self._results], threads)
        begin, warm_up = stages.begin_first, stages.first_warm_up
        step_through(self._video, shares, begin, warm_up, self._keep, threads, progress, self._earliest)
        found, recording = [], None
        for number in needed:
            progress.check()
            if recording != (recording := bisect_right(self._video.cuts, number)):
                step = stages.begin_second()
            result, time = self._results[number]
            boxes = step(result, number, time)
            if number in wanted:
                found.append(boxes.with_columns(frame=number))
        return Boxes.join(found)

    def _keep(self, stepped: Iterator[tuple[Frame, Any]]) -> None:
        for frame, result in stepped:
            self._results[frame.number] = result, frame.time
