"""Times every step through Python and the command line, on a small and a large input.

The window's own steps are in `responsiveness`. Its jobs are the ones timed here under Python.
"""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import Scene, print_table
from workbench.adaptation.table import METHODS
from workbench.core.labels import Labels
from workbench.formats import table
from workbench.project import edits, jobs
from workbench.project.adapt import Adapter
from workbench.project.detections import DetectionStore
from workbench.project.export import export
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.project.tracklets import tracklets
from workbench.video.open import open_video

EXPORTED = ("a.detector", "labels.txt", "events.csv", "clip.mp4", "report.html", "set")
Step = tuple[str, Callable[[], object], str]  # its name, in Python, and on the command line


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--scenes", nargs="+", default=["pets-other-time", "mall-moving"])
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--no-cli", action="store_true", help="time Python alone")


def run(options: Namespace) -> None:
    columns = []
    for name in options.scenes:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["WORKBENCH_DATA"] = folder
            times = {}
            for step, work, line in _steps(Scene.of(options, name), Path(folder), options):
                command = [sys.executable, "-m", "workbench", *line.split()]
                shell = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
                times[step] = _seconds(work), _seconds(shell) if line and not options.no_cli else "-"
                print(name, step, times[step], file=sys.stderr)
            columns.append(times)
    heading = ("Seconds", *(f"{name}, {front}" for name in options.scenes for front in ("Python", "CLI")))
    print_table(
        [heading, *((step, *(cell for times in columns for cell in times[step])) for step in columns[0])]
    )
    print(
        "Python starts from the detections that the step before it stored. Each command starts from nothing."
    )


def _steps(scene: Scene, folder: Path, options: Namespace) -> Iterator[Step]:
    clip, threads = folder / scene.video.path.name, options.threads
    clip.write_bytes(scene.video.path.read_bytes())
    base, video, frames = scene.cascade(), scene.video, scene.video.numbers
    labelled = frames[5 :: len(frames) // 8]
    table.write_labels(folder / "truth.txt", scene.truth)
    table.write_labels(folder / "some.txt", some := scene.truth.on(labelled))
    source = f"{clip.name} --min-height {scene.min_height} --threads {threads}"
    jobs.track(base, video, range(1, 9))  # loads the kernels

    yield "Open, and count frames", lambda: open_video(clip).frame_count, f"info {clip.name}"
    places = np.random.default_rng(0).choice(frames, 20).tolist()
    yield "Seek 20 times", lambda: [video.read(number) for number in places], ""
    yield "Decode all", lambda: sum(1 for _ in video.frames()), ""
    with Project.open(clip) as project:
        project.change_settings(source=Source(min_height=scene.min_height))
        project.save_as(folder / "p.workbench")
        store = DetectionStore(project, base, video)
        yield "Detect", lambda: store.detect(frames, threads), f"detect {source} --all -o all.txt"
        yield "Track", lambda: tracklets(store.boxes, video), f"track {source} -o tracks.txt"
        table.write_detections(folder / "all.txt", store.boxes)
        yield (
            "Evaluate",
            lambda: jobs.evaluate(folder / "all.txt", folder / "truth.txt"),
            "evaluate all.txt truth.txt",
        )
        yield (
            "Convert",
            lambda: table.convert(folder / "truth.txt", folder / "t.xml"),
            "convert truth.txt t.xml",
        )
        yield (
            "Import",
            lambda: project.do(edits.import_labels, table.read_truth(folder / "some.txt"), "labels"),
            "",
        )

        def adapt(method: str, labels: Labels) -> None:
            result = Adapter(video, base, store.detect, threads=threads).adapt(labels, method=method)
            project.change_settings(run=project.runs.add(result, project.clicks).id)

        for method in options.methods:
            line = f"adapt {source} --method {method} --truth some.txt -o m.detector"
            yield f"Adapt, guarded: {method}", partial(adapt, method, some), line
        for name in EXPORTED:
            line = f"export p.workbench cli-{name} --threads {threads}"
            yield f"Export {name}", partial(export, project, folder / name, threads=threads), line
    yield "Reopen the project", lambda: Project.open(folder / "p.workbench").close(), "info p.workbench"


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
