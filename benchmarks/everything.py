"""Times every step through Python, the command line and the app, on a small and a large input.

The small input is a scene that nothing was tuned on. The large one is that scene enlarged to 1080 rows and
played to and fro, with a key frame every 250, as x264 does by default.
"""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtWidgets import QDialog

from benchmarks.common import Scene, print_table
from benchmarks.window_probe import Probe, probing
from tests.support.clips import write_clip
from workbench.adaptation.methods.table import METHODS
from workbench.core.boxes import Boxes
from workbench.core.files import replacing
from workbench.core.labels import Labels
from workbench.formats import table
from workbench.jobs.evaluate import evaluate
from workbench.jobs.track import track as find_tracks
from workbench.project import edits
from workbench.project.adapt import Adapter
from workbench.project.detections import DetectionStore
from workbench.project.export import export
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.project.tracklets import tracklets
from workbench.video.open import open_video

PASSES = 10
FRONTS = ("Python", "CLI", "app")
# The name of each file, and the start of its title in the app's dialog.
EXPORTED = {
    "a.detector": "The detector",
    "labels.txt": "Labels: MOT",
    "events.csv": "Events",
    "clip.mp4": "A clip",
    "report.html": "A report",
    "set": "A YOLO training set",
}
Steps = Iterator[tuple[str, Callable[[], object]]]


@dataclass(frozen=True)
class Trip:
    """One input's way through the product. Every front starts with no project."""

    folder: Path
    clip: Path
    source: Source
    methods: list[str]  # the last one's detector is exported
    threads: int

    def new_project(self) -> Project:
        project = Project.open(self.clip)
        project.change_settings(source=self.source)
        return project

    def places(self, frame_count: int) -> list[int]:
        return np.random.default_rng(0).integers(1, frame_count, 20).tolist()


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--scenes", nargs=1, default=["pets-other-time"])
    parser.add_argument("--sizes", nargs="+", default=["small", "large"], choices=["small", "large"])
    parser.add_argument("--methods", nargs="+", default=list(METHODS)[::-1], choices=list(METHODS))


def run(options: Namespace) -> None:
    scene, columns = Scene.of(options, options.scenes[0]), {}
    find_tracks(scene.cascade(), scene.video, range(1, 9))  # loads the kernels
    for size in options.sizes:
        clip, truth, scale = _enlarged(scene) if size == "large" else (scene.video.path, scene.truth, 1)
        with tempfile.TemporaryDirectory() as name:
            folder, frames = Path(name), sorted(truth.complete)
            table.write_labels(folder / "truth.txt", truth)
            table.write_labels(folder / "some.txt", truth.on(frames[5 :: len(frames) // 8]))
            source = Source(min_height=scene.min_height * scale)
            trip = Trip(folder, clip.resolve(), source, options.methods, options.threads)
            for front, steps in zip(FRONTS, (_in_python, _on_the_command_line, _in_the_app), strict=True):
                os.environ["WORKBENCH_DATA"] = str(folder / front)
                times = columns[f"{size.capitalize()}: {front}"] = {}
                for step, work in steps(trip):
                    started = time.perf_counter()
                    work()
                    times[step] = f"{time.perf_counter() - started:.2f}"
                    print(size, front, step, times[step], file=sys.stderr)
    names = next(iter(columns.values()))
    rows = ((step, *(times.get(step, "") for times in columns.values())) for step in names)
    print_table([("Seconds", *columns), *rows])


def _enlarged(scene: Scene) -> tuple[Path, Labels, float]:
    there = list(scene.video.numbers)
    shown, scale = (there + there[::-1]) * (PASSES // 2), 1080 / scene.video.size[1]
    path = scene.cache / f"{scene.name}-enlarged.mp4"
    if not path.is_file():
        images = [cv2.resize(frame.image, None, fx=scale, fy=scale) for frame in scene.video.frames()]
        with replacing(path) as draft:
            settings = {"crf": "23", "x264-params": "keyint=250:scenecut=0"}
            write_clip(
                draft, (images[number - 1] for number in shown), round(scene.video.fps), options=settings
            )

    def moved(boxes: Boxes) -> Boxes:
        boxes = boxes.with_columns(xywh=boxes.xywh * scale)
        return Boxes.join(boxes.on(old).with_columns(frame=new) for new, old in enumerate(shown, 1))

    every = frozenset(range(1, len(shown) + 1))
    return path, Labels(moved(scene.truth.objects), ignored=moved(scene.truth.ignored), complete=every), scale


def _in_python(trip: Trip) -> Steps:
    """Each step starts from the detections that were stored before it."""
    folder, base, video = trip.folder, trip.source.open(), open_video(trip.clip)
    yield "Open", lambda: open_video(trip.clip).frame_count
    yield "Seek 20 times", lambda: [video.read(number) for number in trip.places(video.frame_count)]
    yield "Decode", lambda: sum(1 for _ in video.frames())
    with trip.new_project() as project:
        project.save_as(folder / "p.workbench")
        store = DetectionStore(project, base, video)
        yield "Detect", lambda: store.detect(video.numbers, trip.threads)
        yield "Track", lambda: tracklets(store.boxes, video)
        table.write_detections(folder / "all.txt", store.boxes)
        yield (
            "Import labels",
            lambda: project.do(edits.import_labels, table.read_truth(folder / "some.txt"), ""),
        )
        yield "Evaluate", lambda: evaluate(folder / "all.txt", folder / "truth.txt")
        yield "Convert labels", lambda: table.convert(folder / "truth.txt", folder / "t.xml")

        def adapt(method: str) -> None:
            adapter = Adapter(video, base, store.detect, threads=trip.threads)
            result = adapter.adapt(project.marks.labels, method=method)
            project.change_settings(run=project.runs.add(result, project.clicks).id)

        for method in trip.methods:
            yield f"Adapt: {method}", partial(adapt, method)
        for name in EXPORTED:
            yield f"Export {name}", partial(export, project, folder / name, threads=trip.threads)
    yield "Reopen", lambda: Project.open(folder / "p.workbench").close()


def _on_the_command_line(trip: Trip) -> Steps:
    """Each command starts from nothing, but `export` and `info` from the project that Python left."""
    threads = ["--threads", trip.threads]
    source = [trip.clip, "--min-height", trip.source.min_height, *threads]
    adapt = ["adapt", *source, "--truth", "some.txt", "-o", "m.detector", "--method"]
    lines = {
        "Open": ["info", trip.clip],
        "Detect": ["detect", *source, "--all", "-o", "all.txt"],
        "Track": ["track", *source, "-o", "tracks.txt"],
        "Evaluate": ["evaluate", "all.txt", "truth.txt"],
        "Convert labels": ["convert", "truth.txt", "t.xml"],
        **{f"Adapt: {method}": [*adapt, method] for method in trip.methods},
        **{f"Export {name}": ["export", "p.workbench", f"cli-{name}", *threads] for name in EXPORTED},
        "Reopen": ["info", "p.workbench"],
    }
    for step, words in lines.items():
        command = [sys.executable, "-m", "workbench", *map(str, words)]
        yield step, partial(subprocess.run, command, cwd=trip.folder, check=True, capture_output=True)


def _in_the_app(trip: Trip) -> Steps:
    """No step waits for the work that the one before left running, as a user would not."""
    trip.new_project().close()
    with probing() as probe:
        yield "Open", partial(probe.open, trip.clip)
        workspace = probe.page.workspace
        detections, learning, player = workspace.detections, workspace.learning, workspace.player
        learning.set_automatic(False)
        yield "Detect", partial(probe.until, lambda: detections.before and detections.before.finished)
        yield "Track", probe.settle
        places = trip.places(player.frame_count)
        yield "Seek 20 times", lambda: [probe.to_frame(partial(player.show, number)) for number in places]
        yield "Import labels", partial(_import, probe, trip.folder / "some.txt")
        yield "Evaluate", partial(probe.until, lambda: learning.curves.before)

        def adapt(method: str) -> None:
            learning.set_method(method)
            learning.adapt()
            probe.until(lambda: not learning.job.pending)

        for method in trip.methods:
            yield f"Adapt: {method}", partial(adapt, method)
        for name, title in EXPORTED.items():
            yield f"Export {name}", partial(_export, probe, title, trip.folder / f"app-{name}")
        yield "Reopen", partial(probe.open, trip.clip)


def _dialog(probe: Probe, command: str) -> QDialog:
    probe.window.keys[command].trigger()
    return probe.dialog


def _import(probe: Probe, path: Path) -> None:
    dialog = _dialog(probe, "import_labels")
    dialog.file.set_path(path)
    dialog.accept()
    probe.until(lambda: len(probe.page.workspace.labelling.marks))


def _export(probe: Probe, title: str, path: Path) -> None:
    dialog = _dialog(probe, "export_detector")
    titles = map(dialog.what.itemText, range(dialog.what.count()))
    dialog.what.setCurrentText(next(each for each in titles if each.startswith(title)))
    dialog.target.set_path(path)
    dialog.accept()
    probe.until(lambda: not probe.page.workspace.files.busy)
    assert path.exists(), probe.window.banner.text.text()
