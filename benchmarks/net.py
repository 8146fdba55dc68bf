"""The `net` method: accuracy by what it is given, and its speed beside YOLO26n."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.common import Scene, mot_rows, print_table, tool
from benchmarks.speed import ROUNDS, frame_ms, seconds
from workbench.adaptation.methods.table import DEFAULT_METHOD
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector, load_general, save_detector
from workbench.formats.table import read_truth
from workbench.project.adapt import Adapter
from workbench.project.source import Source
from workbench.training.net.backprop import Backprop, Kernel

FIVE = ["pets", "tud", "kitti", "caviar", "street"]
HARD_SIX = ["night-street", "concourse", "campus-clouds", "badminton", "highway-far", "flies"]
SCENES = {
    "frames": [*HARD_SIX, *FIVE, "two-views"],
    "drawn": HARD_SIX,
    "nothing": [*HARD_SIX[:5], *FIVE],
    "teacher": HARD_SIX[:5],
    "unadapted": [*HARD_SIX[:5], *FIVE],
    "live": ["street", "concourse", "campus-clouds"],
    "speed": [*FIVE, *HARD_SIX[:3]],
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=[*SCENES, "training"], default=[*SCENES, "training"])
    parser.add_argument("--scenes", nargs="+", help="by default, those that each part's figure is stated on")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])


def run(options: Namespace) -> None:
    for part in options.parts:
        chosen = [Scene.of(options, name) for name in options.scenes or SCENES.get(part, [])]
        if part == "speed":
            _speed(chosen, options)
        elif part == "live":
            _live(chosen, options)
        elif part == "training":
            _training()
        else:
            _accuracy(part, chosen, options)


def _classes(scene: Scene) -> tuple[str, ...]:
    return tuple(json.loads((scene.folder / "scene.json").read_text()).get("classes", ["person"]))


def _yolo(scene: Scene, options: Namespace) -> Detector:
    wanted = tuple("car,truck" if name == "car" else name for name in _classes(scene))
    model = options.data / "models" / "yolo26n.onnx"
    found = Source(detector=model, classes=wanted, min_height=scene.min_height).open()
    return found.with_card(classes=_classes(scene))


def _labels(given: str, scene: Scene, seed: int) -> Labels:
    if given == "drawn":
        return scene.review(Boxes.of(), "drawn", seed)
    if given != "frames":
        return Labels()
    frames = frozenset(np.linspace(scene.adapt[0], scene.adapt[-1], 8).round().astype(int).tolist())
    return replace(read_truth(scene.folder / "truth.txt", _classes(scene)), complete=frames).on(frames)


def _adapted(given: str, scene: Scene, seed: int, options: Namespace) -> tuple[Path, float]:
    """The exported file, and the seconds that adapting took from nothing, with the guard on."""
    started, path = time.perf_counter(), _file(given, scene, seed, options)
    if given == "unadapted":
        save_detector(load_general().with_classes(_classes(scene)).with_min_height(scene.min_height), path)
        return path, 0.0
    base, classes = Source(classes=_classes(scene), min_height=scene.min_height).open_to_teach()
    teacher = _yolo(scene, options) if given == "teacher" else None
    adapter = Adapter(scene.video, base, None, scene.adapt, teacher, options.threads, classes)
    result = adapter.adapt(_labels(given, scene, seed), method=DEFAULT_METHOD, seed=seed)
    if not result.improved:
        print(f"{scene.name}: {result.message}", file=sys.stderr)
    save_detector(result.detector, path)
    return path, time.perf_counter() - started


def _file(given: str, scene: Scene, seed: int, options: Namespace) -> Path:
    options.cache.mkdir(parents=True, exist_ok=True)
    return options.cache / f"{scene.name}-{given}-{seed}.detector"


def _scored(scene: Scene, detector: Detector) -> np.ndarray:
    """For each class: AP, and then F1, recall and false alarms a frame at the detector's threshold."""

    def curves(boxes: Boxes) -> list:
        with tempfile.TemporaryDirectory() as folder:
            rows = np.column_stack([mot_rows(boxes), boxes.class_id + 1])
            np.savetxt(path := Path(folder, "boxes.txt"), rows, delimiter=",")
            return tool(scene.folder.parents[1], "score").curves(scene.folder, path)

    found = scene.detect(detector)
    both = zip(curves(found), curves(found.above(detector.card.thresholds)), strict=True)
    return np.array(
        [
            (all_.ap(), cut.f1(), cut.max_recall(), cut.false_alarms_per_frame.max(initial=0))
            for all_, cut in both
        ]
    )


def _accuracy(given: str, chosen: list[Scene], options: Namespace) -> None:
    rows: dict[str, list[float]] = {}
    for scene in chosen:
        files, times = zip(*(_adapted(given, scene, seed, options) for seed in options.seeds), strict=True)
        others = [Scene.of(options, "pets-other-time")] if scene.name == "pets" else []
        for scored in (scene, *others):
            figures = np.mean([_scored(scored, load_detector(path)) for path in files], axis=0)
            for name, row in zip(_classes(scored), figures, strict=True):
                label = f"{scored.name}, {name}" if len(figures) > 1 else scored.name
                rows[label] = [*row.tolist(), float(np.mean(times))]
                print(given, label, np.round(rows[label], 3), file=sys.stderr, flush=True)
    for title, names in (("the five", FIVE), ("the hard scenes", HARD_SIX)):
        if some := [rows[name] for name in names if name in rows]:
            rows[f"Mean of {title} ({len(some)})"] = np.mean(some, axis=0).tolist()
    heading = [f"Given: {given}", "AP", "F1", "Recall", "False alarms a frame", "Adapt, s"]
    print_table([heading, *([name, *row[:-1], f"{row[-1]:.0f}"] for name, row in rows.items())])


def _speed(chosen: list[Scene], options: Namespace) -> None:
    """It times the detectors that the part `frames` left, if that has been run."""
    rows = {}
    for scene in chosen:
        if not (path := _file("frames", scene, options.seeds[0], options)).exists():
            _adapted("frames", scene, options.seeds[0], options)
        detectors = _yolo(scene, options), load_detector(path)
        rounds = [[frame_ms(scene, each) for each in detectors] for _ in range(ROUNDS)]
        peer, own = map(min, zip(*rounds, strict=True))
        rows[scene.name] = [peer, own, peer / own]
    rows["Geometric mean"] = [geometric_mean(column) for column in zip(*rows.values(), strict=True)]
    heading = ["Scene", "YOLO26n, ms", "net, ms", "Ratio"]
    print_table([heading, *([name, *(f"{value:.1f}" for value in row)] for name, row in rows.items())])


def _live(chosen: list[Scene], options: Namespace) -> None:
    """What someone who watches it learn waits for, with no labels, and then after one drawn box."""
    rows = []
    for scene in chosen:
        adapter, moments = Adapter(scene.video, scene.cascade(), None, scene.adapt, None, options.threads), []
        started = time.perf_counter()
        adapter.adapt(preview=lambda _, moments=moments: moments.append(time.perf_counter()))
        ended, drawn = time.perf_counter(), Labels(scene.review(Boxes.of(), "drawn").objects[:1])
        update = seconds(partial(adapter.adapt, drawn, update=True), 1)
        waits = moments[0] - started, np.diff(moments).max(), ended - started, update
        rows.append([scene.name, *(f"{each:.1f}" for each in waits)])
    print_table([["Seconds", "First preview", "Longest gap", "Whole", "Update"], *rows])


def _training() -> None:
    """The gradient on 12 crops of 128 × 128, on one core, beside the same network in JAX."""
    if not (uv := shutil.which("uv") or os.environ.get("UV")):
        raise WorkbenchError("the JAX peer needs uv: run this through `python run.py`")
    weights = load_general().weights
    kernels = {name: Kernel(matrix) for name, matrix in weights.matrices.items()}
    passes, inputs = Backprop(weights.class_count, 6, 128, 128), np.full((6, 128, 128, 8), 140, np.uint8)

    def step() -> None:
        for _ in range(2):
            passes.head_error[:] = passes.forward(kernels, inputs)
            passes.backward(kernels)

    first, own = seconds(step, 1), seconds(step, 25)
    script = Path(__file__).parent / "peers" / "jax_step.py"
    command = [uv, "run", "--quiet", "--isolated", "--no-project", "--with", "jax", "python", script]
    start, peer = map(float, subprocess.check_output(command).split())
    print_table(
        [
            ["Trainer", "Until its first step is done, s", "A step, ms"],
            ["JAX", f"{start:.1f}", f"{1000 * peer:.1f}"],
            ["Ours", f"{first:.1f}", f"{1000 * own:.1f}"],
        ]
    )
