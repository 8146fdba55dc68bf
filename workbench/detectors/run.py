"""Running a detector over footage."""

import math
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import Cancelled
from workbench.core.progress import SILENT, Progress
from workbench.core.threads import thread_map
from workbench.detectors.base import Detector, Step
from workbench.video.base import Frame, Video

Found = TypeVar("Found")
Gathered = TypeVar("Gathered")
WarmUp = Callable[[int], Iterable[int]]

_LONGEST_SHARE = 5000  # frames; each share pays for a seek and a warm-up


def detect_frames(
    detector: Detector,
    video: Video,
    numbers: Iterable[int] | None = None,
    threads: int = 1,
    progress: Progress = SILENT,
    earliest: int = 1,
    all_candidates: bool = True,
) -> Boxes:
    """The boxes on the given frames, in frame order. They are the same on any number of threads."""
    shares = even_shares(sorted(set(video.numbers if numbers is None else numbers)), threads)

    def join(stepped: Iterator[tuple[Frame, Boxes]]) -> Boxes:
        return Boxes.join(boxes for _, boxes in stepped if len(boxes))

    return Boxes.join(
        detect_shares(detector, video, shares, join, threads, progress, earliest, all_candidates)
    )


def detect_shares(
    detector: Detector,
    video: Video,
    shares: Sequence[Sequence[int]],
    gather: Callable[[Iterator[tuple[Frame, Boxes]]], Gathered],
    threads: int,
    progress: Progress,
    earliest: int = 1,
    all_candidates: bool = True,
) -> list[Gathered]:
    """`step_through` with a detector's own streams."""

    def begin() -> Step:
        return detector.start(all_candidates).step

    return step_through(video, shares, begin, detector.warm_up_for, gather, threads, progress, earliest)


def detect_run(detector: Detector, video: Video, numbers: range, threads: int, progress: Progress) -> Boxes:
    """The same for a short run of frames, where a seek for each thread would cost more than it gains."""
    if detector.warm_up_for(numbers.start):
        return detect_frames(detector, video, numbers, 1, progress)
    frames = video.frames(progress.over(numbers))
    return Boxes.join(
        thread_map(lambda frame: detector.start(all_candidates=True).step(*frame), frames, threads)
    )


def map_frames(
    work: Callable[[Frame], Found], video: Video, numbers: Iterable[int], threads: int, progress: Progress
) -> dict[int, Found]:
    """What `work` makes of each frame on its own, by rising number."""
    shares = step_through(
        video,
        even_shares(sorted(numbers), threads),
        lambda: lambda *frame: work(Frame(*frame)),
        lambda _: (),
        lambda stepped: [(frame.number, found) for frame, found in stepped],
        threads,
        progress,
    )
    return dict(chain(*shares))


def step_through(
    video: Video,
    shares: Sequence[Sequence[int]],
    begin: Callable[[], Callable[[np.ndarray, int, float], Found]],
    warm_up_for: WarmUp,
    gather: Callable[[Iterator[tuple[Frame, Found]]], Gathered],
    threads: int = 1,
    progress: Progress = SILENT,
    earliest: int = 1,
) -> list[Gathered]:
    """What `gather` makes of each share of rising frames, as a stream from `begin` steps through it.

    Each share has a thread and a stream to itself. Warm-up reads no frame before `earliest`.
    """
    done, total, failures = 0, sum(map(len, shares)), list[BaseException]()
    counting = threading.Lock()

    def stepped(share: Sequence[int]) -> Iterator[tuple[Frame, Found]]:
        nonlocal done
        wanted, recording = set(share), None
        for frame in video.frames(with_warm_up(share, warm_up_for, earliest)):
            if failures:
                raise Cancelled
            if recording != (recording := bisect_right(video.cuts, frame.number)):
                step = begin()
            found = step(*frame)
            if frame.number in wanted:
                yield frame, found
                with counting:
                    done += 1
            progress.report(done / total)

    def run(share: Sequence[int]) -> Gathered:
        try:
            return gather(stepped(share))
        except BaseException as error:
            failures.append(error)  # the others stop too, and it is the first cause that counts
            raise failures[0] from failures[0].__cause__

    gathered = list(thread_map(run, shares, threads, stop=lambda: failures.append(Cancelled())))
    progress.report(1.0)
    return gathered


def even_shares(items: Sequence[Found], threads: int, most: int = _LONGEST_SHARE) -> list[Sequence[Found]]:
    """Runs of about one length, as many for each thread."""
    count = min(threads * math.ceil(len(items) / (threads * most)), len(items))
    return [items[part * len(items) // count : (part + 1) * len(items) // count] for part in range(count)]


def with_warm_up(numbers: Sequence[int], warm_up_for: WarmUp, earliest: int) -> list[int]:
    """The rising `numbers`, and the earlier frames that each run of them depends on."""
    starts = (number for before, number in pairwise([-1, *numbers]) if number != before + 1)
    return sorted(
        {*numbers, *(early for start in starts for early in warm_up_for(start) if early >= earliest)}
    )
