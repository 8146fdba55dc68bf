"""Reading frames, beside OpenCV's reader and plain PyAV, and seeking."""

import time
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import print_table, scenes
from workbench.core.threads import thread_map
from workbench.video.open import open_video

SEEKS = 40


def run(options: Namespace) -> None:
    readers = {"Ours": _ours, "Decoding alone": _unconverted, "PyAV": _pyav, "OpenCV": _opencv}
    reading: list[tuple] = [("CPU ms a frame, one thread", *readers, "Two passes at once, speed-up")]
    seeking: list[tuple] = [("Seek, 95th percentile, ms", "One thread", "Its CPU time", "Two threads")]
    for scene in scenes(options):
        path, count = scene.video.path, scene.video.frame_count
        times = [_timed(deque, reader(path), 0) for reader in readers.values()]
        both = _timed(list, thread_map(lambda frames: deque(frames, 0), [_ours(path), _ours(path)], 2))
        costs = (f"{cpu / count:.2f}" for _, cpu in times)
        reading.append((scene.name, *costs, f"{2 * times[0][0] / both[0]:.2f}"))
        alone, threaded = _seek_times(path, threads=1), _seek_times(path, threads=2)
        seeking.append((scene.name, *(f"{each:.0f}" for each in (*alone, threaded[0]))))
    print_table(reading)
    print_table(seeking)


def _timed(work: Callable, *arguments: object) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def _seek_times(path: Path, threads: int) -> np.ndarray:
    video = open_video(path, threads=threads)
    targets = np.random.default_rng(0).choice(video.numbers, SEEKS)
    return np.percentile([_timed(video.read, number) for number in targets], 95, axis=0)


def _ours(path: Path) -> Iterator[object]:
    yield from open_video(path).frames()


def _unconverted(path: Path) -> Iterator[av.VideoFrame]:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from container.decode(video=0)


def _pyav(path: Path) -> Iterator[np.ndarray]:
    return (picture.to_ndarray(format="bgr24", threads=1) for picture in _unconverted(path))


def _opencv(path: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (result := capture.read())[0]:
        yield result[1]
