"""The short way through the window, with clicks counted and the clock running.

It opens a scene's first half, answers five questions by the truth, and exports. The file is then scored on
the second half. Set NUMBA_CACHE_DIR to an empty folder to time the very first run, which compiles.
"""

import os
import tempfile
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from PySide6.QtWidgets import QWidget

import workbench
from benchmarks.common import Scene, print_table, scenes
from benchmarks.window_probe import Probe, probing
from tests.support.clips import write_clip
from workbench.core.boxes import Boxes
from workbench.core.files import replacing
from workbench.core.pairs import nearest

QUESTIONS, THINKING = 5, 2.0  # seconds before each click
TO_OPEN = 3  # clicks: Open footage, the file, Open


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--scenes", nargs="+", default=["street", "pets", "caviar"])


def run(options: Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_DATA"] = folder
        with probing((1366, 740)) as probe:
            for scene in scenes(options):
                clip, exported = _first_half(scene), Path(folder, f"{scene.name}.detector")
                began = time.perf_counter()
                clicks = _work_through(probe, scene, clip, exported)
                seconds = time.perf_counter() - began
                probe.window.close_project()
                scores = (scene.score(scene.detect(workbench.load(path))).ap() for path in (None, exported))
                rows.append((scene.name, clicks, f"{seconds:.0f}", *scores))
    print_table([("Scene", "Clicks", "Seconds", "AP before", "AP after"), *rows])


def _first_half(scene: Scene) -> Path:
    path = scene.cache / f"{scene.name}-first-half.mp4"
    if not path.is_file():
        with replacing(path) as draft:
            images = (frame.image for frame in scene.video.frames(scene.adapt))
            write_clip(draft, images, round(scene.video.fps), options={"x264-params": "keyint=50"})
    return path


def _work_through(probe: Probe, scene: Scene, clip: Path, exported: Path) -> int:
    clicks = TO_OPEN

    def click(widget: QWidget) -> None:
        nonlocal clicks
        probe.pause(THINKING)
        probe.until(lambda: widget.isVisible() and widget.isEnabled())
        probe.click(widget, widget.rect().center())
        clicks += 1

    probe.pause(TO_OPEN * THINKING)
    probe.open(clip)
    page, review = probe.page, probe.page.workspace.review
    probe.until(page.gallery.grid.model().rowCount)
    click(page.panel.ask)
    for _ in range(QUESTIONS):
        probe.pause(0.2)
        click(page.prompt.buttons[_answer(scene, review.selection)])
    click(page.panel.export)
    probe.dialog.target.set_path(exported)
    click(probe.dialog.ok)
    probe.until(exported.is_file)
    return clicks


def _answer(scene: Scene, box: Boxes) -> str:
    known = (scene.truth.objects, scene.truth.ignored)
    real, doubtful = (nearest(box.with_aspect(0.41), each.with_aspect(0.41))[0].max() for each in known)
    if real >= 0.5:
        return "correct"
    return "question" if doubtful >= 0.3 else "wrong_box" if real >= 0.2 else "false_alarm"
