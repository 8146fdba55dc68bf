import threading
from concurrent.futures import Future

import pytest

from tests.support.scenes import Yard, candidates
from workbench.core.progress import SILENT, Progress
from workbench.detectors.recorded import RecordedDetector
from workbench.detectors.run import detect_frames, detect_run, even_shares, map_frames


@pytest.mark.parametrize(("count", "threads"), [(0, 2), (1, 4), (7, 3), (25, 2), (61, 1)])
def test_shares_cover_everything_once_and_evenly(count, threads):
    shares = even_shares(range(count), threads, most=10)
    lengths = list(map(len, shares)) or [1]
    assert [item for share in shares for item in share] == list(range(count))
    assert 0 < min(lengths) <= max(lengths) <= min(min(lengths) + 1, 10)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_way_through_the_frames_gives_the_same(threads):
    detector, video, numbers = RecordedDetector.of(candidates()), Yard(), range(20, 41)
    assert detect_run(detector, video, numbers, threads, SILENT) == detect_frames(detector, video, numbers)
    times = map_frames(lambda frame: frame.time, video, {31, 1, 11}, threads, SILENT)
    assert list(times.items()) == [(1, 0), (11, 1), (31, 3)]


def test_ctrl_c_stops_the_threads_without_waiting_for_their_shares(monkeypatch):
    video, interrupted = Yard(4000), threading.Event()

    def interrupt(_):
        interrupted.set()
        raise KeyboardInterrupt

    monkeypatch.setattr(Future, "result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        detect_frames(
            RecordedDetector.of(candidates()), video, None, 2, Progress(lambda *_: interrupted.wait())
        )
    assert len(video.seen) < 2000
