"""Running a detector over footage."""

import threading
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.progress import SILENT, Progress
from workbench.core.threads import thread_map
from workbench.detectors.base import Detector
from workbench.video.base import Frame, Video


def stream_frames(
    detector: Detector, video: Video, numbers: Sequence[int], earliest: int = 1
) -> Iterator[tuple[Frame, Boxes]]:
    """Each of the rising `numbers` with all its candidates. Warm-up reads no frame before `earliest`."""
    wanted, previous = set(numbers), None
    for frame in video.frames(with_warm_up(numbers, detector.warm_up, earliest)):
        if previous is None or (
            detector.warm_up and (frame.number != previous + 1 or frame.number in video.cuts)
        ):
            stream = detector.start(all_candidates=True)
        previous = frame.number
        found = stream.step(*frame)
        if frame.number in wanted:
            yield frame, found


def detect_frames(
    detector: Detector,
    video: Video,
    numbers: Iterable[int] | None = None,
    threads: int = 1,
    progress: Progress = SILENT,
    earliest: int = 1,
) -> Boxes:
    """Every candidate on the given frames, in frame order. The same boxes on any number of threads."""
    ordered = sorted(set(video.numbers if numbers is None else numbers))
    done, failed = 0, threading.Event()

    def run(share: np.ndarray) -> Boxes:
        nonlocal done
        found = []
        try:
            for _, boxes in stream_frames(detector, video, share.tolist(), earliest):
                if failed.is_set():
                    break
                found.append(boxes)
                done += 1
                progress.report(done / len(ordered))
        except BaseException:
            failed.set()
            raise
        return Boxes.join(found)

    shares = [share for share in np.array_split(np.array(ordered, int), threads) if len(share)]
    return Boxes.join(list(thread_map(run, shares, threads)))


def with_warm_up(numbers: Sequence[int], warm_up: int, earliest: int) -> Iterator[int]:
    following = earliest
    for number in numbers:
        yield from range(max(following, number - warm_up), number)
        yield number
        following = number + 1
