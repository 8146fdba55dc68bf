"""An hour of 1080p in the app: opening, adapting, and reopening with every frame detected.

The footage repeats, so the boxes of its first rounds are copied to the rest in place of half an hour's
detection. Each visit is a process of its own, so that its memory is the app's alone.
"""

import multiprocessing
import os
import tempfile
import threading
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import Scene, print_table
from benchmarks.long import BUSY, IDLE, long_clip
from benchmarks.window_probe import Probe, probing
from workbench.core.boxes import Boxes
from workbench.detectors.run import detect_frames
from workbench.gui.state.shapes import BoxStyle
from workbench.project.detections import DetectionStore
from workbench.project.store import Project

ROUND = BUSY + IDLE
Rows = list[tuple[str, str]]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--scenes", nargs=1, default=["street"])


def run(options: Namespace) -> None:
    scene = Scene.of(options, options.scenes[0])
    clip = long_clip(scene, round(3600 * scene.video.fps / ROUND))
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WORKBENCH_DATA=folder, XDG_CACHE_HOME=folder)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as apart:
            rows = apart.submit(_visit, _first_visit, clip).result()
            rows += apart.submit(_detect_everything, clip, options.threads).result()
            rows += apart.submit(_visit, _second_visit, clip).result()
    print_table([("An hour of 1080p", "Measured"), *rows])


def _visit(work, clip: Path) -> Rows:
    peak = own_peak = 0

    def watch() -> None:
        nonlocal peak, own_peak
        while True:
            own = _memory(os.getpid())
            workers = sum(_memory(child.pid) for child in multiprocessing.active_children())
            peak, own_peak = max(peak, own + workers), max(own_peak, own)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    with probing() as probe:
        rows = work(probe, clip)
    return [
        *rows,
        ("Peak memory, with the worker process", f"{peak / 1e6:,.0f} MB"),
        ("Peak memory, the window alone", f"{own_peak / 1e6:,.0f} MB"),
    ]


def _memory(pid: int) -> int:
    """Resident bytes. The libraries that two processes share count in both."""
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def _since(began: float) -> str:
    return f"{time.perf_counter() - began:.1f} s"


def _first_visit(probe: Probe, clip: Path) -> Rows:
    rows = _open(probe, clip, "First open")
    workspace, began = probe.page.workspace, time.perf_counter()
    workspace.learning.adapt()
    probe.until(lambda: not workspace.learning.job.pending)
    assert workspace.detections.after, workspace.learning.message
    return [*rows, ("Adapting, from nothing", _since(began))]


def _open(probe: Probe, clip: Path, name: str) -> Rows:
    began = time.perf_counter()
    probe.open(clip)
    rows, workspace = [(f"{name}: the picture", _since(began))], probe.page.workspace
    probe.until(lambda: workspace.review.shown is not None)
    rows.append((f"{name}: its boxes", _since(began)))
    probe.until(lambda: probe.page.gallery.grid.model().rowCount())
    return [*rows, (f"{name}: the gallery", _since(began))]


def _detect_everything(clip: Path, threads: int) -> Rows:
    with Project.open(clip) as project:
        video, counts = project.open_video(), []
        for run in (None, project.settings.run):
            detector = project.detector(run)
            second = detect_frames(detector, video, range(ROUND + 1, 2 * ROUND + 1), threads)
            store = DetectionStore(project, detector, video, run is not None, run=partial(_copied, second))
            while block := store.next_block(1):
                store.detect_block(block)
            counts.append(len(store.boxes))
    return [("Boxes stored, before and after", "{:,} and {:,}".format(*counts))]


def _copied(second_round: Boxes, detector: object, frames: range, *_: object) -> Boxes:
    shift = ((frames.start - 1) // ROUND - 1) * ROUND
    boxes = second_round.between(frames.start - shift, frames[-1] - shift)
    return boxes.with_columns(frame=boxes.frame + shift)


def _second_visit(probe: Probe, clip: Path) -> Rows:
    rows, workspace = _open(probe, clip, "Reopened"), probe.page.workspace
    probe.stalls.clear()
    probe.settle()
    seconds = []
    for frame in np.random.default_rng(0).integers(1, BUSY, 4) + ROUND * np.arange(4) * 60:
        probe.to_frame(partial(workspace.player.show, frame))
        began = time.perf_counter()
        workspace.review.click(
            next(shape for shape in workspace.review.shapes if shape.style is BoxStyle.DETECTION)
        )
        probe.until(lambda: not workspace.learning.job.pending)
        seconds.append(f"{time.perf_counter() - began:.1f}")
    return [
        *rows,
        ("Adapting after each of four verdicts", f"{', '.join(seconds)} s"),
        ("Longest stall of the GUI thread", f"{1000 * max(probe.stalls):.0f} ms"),
    ]
