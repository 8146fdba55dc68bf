"""How quickly the window answers: on 1080p footage under load, and with 20,000 tracklets.

It opens a real window where there is a display, and an offscreen one where there is none.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import av
import cv2
import numpy as np
from PySide6.QtCore import QPoint

from benchmarks.common import Scene, print_table
from benchmarks.window_probe import Probe, probing
from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.core.threads import core_count
from workbench.detectors.run import detect_frames
from workbench.formats.table import write_detections
from workbench.gui.display import has_display
from workbench.gui.jobs import BackgroundJob
from workbench.gui.process import application
from workbench.gui.state.shapes import BoxStyle
from workbench.gui.views.tiles import TileGrid
from workbench.gui.views.timeline import Timeline
from workbench.project.detections import DetectionStore
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.video.base import Frame, Video

Row = tuple[str, str, str]
TRACKLETS, LENGTH, AT_ONCE = 20_000, 50, 20
# Runs `workbench open`, and ends it when the first frame has been painted.
_START = """
import os, sys, threading, time

def watch():  # it waits for the app's own import, so as not to change their order
    while not (canvas := getattr(sys.modules.get("workbench.gui.views.canvas"), "FrameView", None)):
        time.sleep(0.02)
    draw = canvas._draw_picture
    canvas._draw_picture = lambda *given: (draw(*given), os._exit(0))

threading.Thread(target=watch, daemon=True).start()
from workbench.cli import main
sys.argv = ["workbench", "open", sys.argv[1]]
main()
"""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--scenes", nargs=1, default=["street"])
    parser.add_argument(
        "--parts", nargs="+", choices=["start", "load", "many"], default=["start", "load", "many"]
    )
    parser.add_argument("--size", nargs=2, type=int, default=[1560, 940], help="of the window")


def run(options: Namespace) -> None:
    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    scene, rows = Scene.of(options, options.scenes[0]), [("", "Measured", "Target")]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_DATA"] = folder
        if "start" in options.parts:
            rows.append(
                ("Window and first frame shown, warm start", f"{_start(scene.video.path):.2f} s", "2 s")
            )
        with probing(options.size) as probe:
            print(f"Qt platform: {application().platformName()}; {core_count()} cores\n")
            if "load" in options.parts:
                rows += _under_load(probe, scene)
            if "many" in options.parts:
                rows += _many_tracklets(probe, scene, Path(folder))
    print_table(rows)


def _start(footage: Path) -> float:
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", _START, footage], check=True)
        seconds.append(time.perf_counter() - began)
    return median(seconds[1:])


def _p95(name: str, seconds: Iterable[float], target: int) -> Row:
    return f"{name}, 95th percentile", f"{1000 * np.percentile(list(seconds), 95):.0f} ms", f"{target} ms"


def _under_load(probe: Probe, scene: Scene) -> list[Row]:
    """Detection and adaptation both start again whenever they end, so that neither is ever idle."""
    with Project.open(scene.video.path) as project:
        project.change_settings(source=Source(min_height=scene.min_height))
    probe.open(scene.video.path)
    workspace, random = probe.page.workspace, np.random.default_rng(0)
    detections, learning, video = workspace.detections, workspace.learning, workspace.video
    probe.until(lambda: detections.before and detections.before.finished and workspace.overview.summary)
    detector, detecting = detections.before.detector, BackgroundJob(workspace)

    def detect_for_ever(progress: Progress) -> None:
        while True:
            detect_frames(detector, video, None, max(core_count() - 1, 1), progress)

    def adapt_again() -> None:
        if not learning.job.pending:
            learning.release()  # or all but the first run would take a moment
            learning.job.soon()

    detecting.submit(detect_for_ever, print)
    learning.job.changed.connect(adapt_again)
    learning.adapt()
    probe.stalls.clear()
    rate, dropped = probe.play(15)
    steps = []
    for key in ["D"] * 60 + ["F"] * 30 + ["D", "F"] * 10:
        probe.pause(0.1)
        steps.append(probe.to_frame(partial(probe.press, key)))
    seeks, clicks = _seek_and_judge(probe, random.integers(1, video.frame_count, 40))
    learning.job.changed.disconnect(adapt_again)
    shown, freed = np.max([_cancel(probe, wait) for wait in (0.2, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5)], axis=0)
    return [
        ("Playback with overlays", f"{rate:.1f} fps, {dropped:.1%} dropped", "30 fps, under 1%"),
        _p95("Click to visible verdict", clicks, 50),
        _p95("Step a frame either way", steps, 50),
        _p95("Seek anywhere", seeks, 250),
        ("Longest stall of the GUI thread", f"{1000 * max(probe.stalls):.0f} ms", "50 ms"),
        ("Cancel, until the window shows it, longest", f"{shown:.2f} s", "0.3 s"),
        ("Cancel, until the worker is free, longest", f"{freed:.2f} s", "0.3 s"),
    ]


def _seek_and_judge(probe: Probe, frames: np.ndarray) -> tuple[list[float], list[float]]:
    timeline, canvas, review = probe.page.timeline, probe.page.canvas, probe.page.workspace.review
    seeks, clicks = [], []
    for frame in frames:
        seeks.append(probe.to_frame(partial(probe.click, timeline, QPoint(int(timeline.x_of(frame)), 8))))
        probe.pause(0.3)
        if boxes := [shape for shape in review.shapes if shape.style is BoxStyle.DETECTION]:
            spot = canvas.view.rect(boxes[-1].xywh).center().toPoint()
            clicks.append(probe.to_paint(partial(probe.click, canvas, spot)))
            probe.pause(0.1)
    return seeks, clicks


def _cancel(probe: Probe, after: float) -> tuple[float, float]:
    job, free = probe.page.workspace.learning.job, []
    probe.page.workspace.learning.release()
    probe.page.workspace.learning.adapt()
    probe.pause(after)
    began = time.perf_counter()
    probe.press("Ctrl+.")
    probe.page.panel.repaint()
    assert probe.page.panel.adapt.isVisible()
    shown = time.perf_counter() - began
    job.submit(lambda _: time.perf_counter(), free.append)  # it runs once the cancelled work has let go
    probe.until(lambda: free)
    return shown, free[0] - began


def _many_tracklets(probe: Probe, scene: Scene, folder: Path) -> list[Row]:
    probe.open(_crowd(scene, folder))
    page, workspace, random = probe.page, probe.page.workspace, np.random.default_rng(0)
    probe.until(lambda: page.gallery.grid.model().rowCount() and not workspace.indexing.busy)
    probe.stalls.clear()
    probe.until(lambda: workspace.overview.summary and len(workspace.overview.summary.boxes) >= TRACKLETS)
    tracks, bar = workspace.detections.tracks, page.gallery.grid.verticalScrollBar()
    seeks, clicks = _seek_and_judge(probe, random.integers(1, workspace.video.frame_count, 20))
    zooms = [probe.to_paint(partial(probe.press, key), Timeline) for key in ["Ctrl+="] * 10 + ["Ctrl+-"] * 10]
    scrolls = [
        probe.to_paint(partial(bar.setValue, int(bar.maximum() * at)), TileGrid) for at in random.random(20)
    ]
    sorts = [
        probe.to_paint(partial(page.gallery.sort.setCurrentIndex, index), TileGrid)
        for index in reversed(range(page.gallery.sort.count()))
    ]
    stall = max(probe.stalls)
    probe.stalls.clear()
    page.gallery.grid.selectAll()
    probe.press("A")
    probe.until(lambda: len(workspace.labelling.marks) > len(tracks.boxes) / 2)
    probe.pause(1)
    return [
        (f"With {len(tracks.table):,} tracklets and {len(tracks.boxes):,} boxes:", "", ""),
        _p95("Click to visible verdict", clicks, 50),
        _p95("Seek on the timeline", seeks, 250),
        _p95("Zoom the timeline", zooms, 50),
        _p95("Scroll the gallery", scrolls, 50),
        _p95("Sort the gallery", sorts, 50),
        ("Longest stall of the GUI thread", f"{1000 * stall:.0f} ms", "50 ms"),
        ("The same, during one verdict on every tracklet", f"{1000 * max(probe.stalls):.0f} ms", ""),
    ]


def _crowd(scene: Scene, folder: Path) -> Path:
    """A long clip whose project holds a million boxes, on walkers who each cross a cell of a grid."""
    clip, count = folder / "crowd.mp4", TRACKLETS * LENGTH // AT_ONCE
    _write_loop(
        clip, [cv2.resize(frame.image, (960, 540)) for frame in scene.video.frames(range(1, 51))], count
    )
    walker, age = np.divmod(np.arange(TRACKLETS * LENGTH), LENGTH)
    turn, cell = np.divmod(walker, AT_ONCE)
    x, y = 10 + cell % 5 * 190 + 2.5 * age, 5 + cell // 5 * 133 + turn % 2 * 60
    scores = np.random.default_rng(0).uniform(0.55, 1, TRACKLETS)[walker]
    boxes = Boxes.of(np.column_stack(np.broadcast_arrays(x, y, 26, 64)), 1 + turn * LENGTH + age, scores)
    write_detections(folder / "crowd.txt", boxes)
    with Project.open(clip) as project:
        project.change_settings(source=Source(detections=folder / "crowd.txt"))
        DetectionStore(project, project.detector(None), _Blank(count)).detect(range(1, count + 1))
    return clip


def _write_loop(path: Path, images: list[np.ndarray], count: int) -> None:
    """The images are encoded once, and their packets repeated."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate=30, options={"crf": "35", "bf": "0", "preset": "veryfast"}
        )
        stream.height, stream.width = images[0].shape[:2]
        frames = [*(av.VideoFrame.from_ndarray(image, format="bgr24") for image in images), None]
        packets = [packet for frame in frames for packet in stream.encode(frame)]
        for number in range(count):
            original = packets[number % len(packets)]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base, packet.is_keyframe = (
                stream,
                original.time_base,
                original.is_keyframe,
            )
            packet.pts = packet.dts = number
            container.mux(packet)


class _Blank(Video):
    """Stands in for the clip while recorded boxes are stored, which needs no pictures."""

    def __init__(self, count: int) -> None:
        self._count = count

    @property
    def frame_count(self) -> int:
        return self._count

    def time(self, number: int) -> float:
        return number / 30

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Frame]:
        image = np.zeros((1, 1, 3), np.uint8)
        return (Frame(image, number, self.time(number)) for number in numbers or self.numbers)
