"""Detection speed beside OpenCV HOG and YOLOX-Nano, where a frame's time goes, and how it scales."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

import cv2
import numpy as np
from numba.core.caching import NullCache

from benchmarks.common import Scene, print_table, scenes
from workbench.core.errors import WorkbenchError
from workbench.core.threads import thread_map
from workbench.detectors.base import Detector
from workbench.detectors.cascade import channels, regression
from workbench.detectors.cascade import scan as scanning
from workbench.detectors.cascade.levels import all_levels
from workbench.detectors.file import load_detector
from workbench.detectors.onnx.detector import OnnxDetector
from workbench.detectors.run import detect_frames

HOG_FRAMES, TIMED_FRAMES, ROUNDS = 3, 160, 3
_COMMAND = [sys.executable, "-m", "workbench"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=list(_PARTS), default=list(_PARTS))


def run(options: Namespace) -> None:
    for part in options.parts:
        _PARTS[part](options)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def _hog_ms(scene: Scene) -> float:
    uv = shutil.which("uv") or os.environ.get("UV")
    if not uv:
        raise WorkbenchError("the HOG peer needs uv: run this through `python run.py`")
    script = Path(__file__).parent / "peers" / "hog.py"
    alone = [uv, "run", "--quiet", "--isolated", "--no-project", "--with", "opencv-python-headless==4.14.*"]
    command = [*alone, "python", script, scene.video.path, str(scene.min_height), str(HOG_FRAMES)]
    return 1000 * float(subprocess.check_output(command))


def frame_ms(scene: Scene, detector: Detector, threads: int = 1) -> float:
    """From the start of the video, decoding included."""
    numbers = scene.video.numbers[:TIMED_FRAMES]
    return 1000 * seconds(lambda: detect_frames(detector, scene.video, numbers, threads), 1) / len(numbers)


def _peers(options: Namespace) -> None:
    if not options.yolox:
        raise WorkbenchError("give YOLOX-Nano's ONNX file with --yolox")
    heading = ["Scene", "HOG, ms", "YOLOX-Nano, ms", "Generic, ms", "Adapted, ms"]
    heading += [
        "Generic over HOG",
        "Generic over YOLOX-Nano",
        "Adapted over YOLOX-Nano",
    ]
    names, rows = [], []
    for scene in scenes(options):
        generic = scene.cascade()
        adapted = scene.adapter(generic).adapt(scene.full_frames(), method="scene", guarded=False).detector
        detectors = OnnxDetector.open(options.yolox, "yolox"), adapted, generic
        # In turn, and the best of each: a shared machine's speed drifts from one minute to the next.
        rounds = [[*(frame_ms(scene, each) for each in detectors), _hog_ms(scene)] for _ in range(ROUNDS)]
        yolox, own, one, hog = map(min, zip(*rounds, strict=True))
        names.append(scene.name)
        rows.append([hog, yolox, one, own, hog / one, yolox / one, yolox / own])
    rows.append([geometric_mean(column) for column in zip(*rows, strict=True)])
    labelled = zip([*names, "geometric mean"], rows, strict=True)
    print_table([heading, *([name, *(f"{value:.2f}" for value in row)] for name, row in labelled)])


def _threads(options: Namespace) -> None:
    """Beside a loop that never takes the GIL, which shows what the machine's second core is worth."""
    rows = []
    for scene in scenes(options):
        detector, some = scene.cascade(), range(1, 21)
        if detect_frames(detector, scene.video, some, 2) != detect_frames(detector, scene.video, some):
            raise WorkbenchError(f"{scene.name}: two threads gave other boxes than one")
        pyramid, grids = detector.pyramid(scene.video.read(1).image), np.tile([[9.0, 9.0, 4.0]], (400, 1))

        def kernel_alone(threads: int, pyramid=pyramid, grids=grids) -> float:
            work = thread_map(
                lambda _: channels.describe(pyramid, grids, 24, 12, True).size, range(100), threads
            )
            return seconds(lambda: list(work), 1)

        ratios = [
            (frame_ms(scene, detector) / frame_ms(scene, detector, 2), kernel_alone(1) / kernel_alone(2))
            for _ in range(ROUNDS)
        ]
        rows.append([scene.name, *(f"{median(column):.2f}" for column in zip(*ratios, strict=True))])
    print_table([["Two threads over one", "Detection", "One kernel alone"], *rows])


def _profile(options: Namespace) -> None:
    scene = scenes(options)[0]
    detector, totals = scene.cascade(), {}
    proposer, frames = detector.proposer, scene.video.frames(scene.test)

    def timed(name, work, *arguments):
        started = time.perf_counter()
        result = work(*arguments)
        totals[name] = totals.get(name, 0) + 1000 * (time.perf_counter() - started) / len(scene.test)
        return result

    detector.detect(scene.video.read(1).image)
    for _ in scene.test:
        pyramid = timed("Halvings of the picture", detector.pyramid, timed("Decoding", next, frames).image)
        for level in all_levels(proposer.window, scene.min_height, scene.video.size):
            planes = timed("Channels at every scale", level.planes, pyramid)
            timed("Dense scan", scanning.scan, planes, proposer.scan_trees, proposer.window, True)
        timed("proposals", detector.proposals, pyramid)
        windows = timed("windows", detector.windows, pyramid)
        timed("Verifier's crops", detector.features, pyramid, windows.xywh)
        timed("Merging", detector.merged, windows.fitted, windows.scores)
    proposals, everything = totals.pop("proposals"), totals.pop("windows")
    totals["Fitting and ranking proposals"] = (
        proposals - totals["Channels at every scale"] - totals["Dense scan"]
    )
    totals["Verifier's trees and regression"] = everything - proposals - totals["Verifier's crops"]
    print_table([[f"Step, on {scene.name}", "ms"], *([name, f"{ms:.2f}"] for name, ms in totals.items())])


def _sizes(options: Namespace) -> None:
    image, rows = scenes(options)[-1].video.read(1).image, []
    for height in (360, 720, 1080, 2160):
        picture = cv2.resize(image, (height * 16 // 9, height), interpolation=cv2.INTER_AREA)
        row = [f"{height}p"]
        for detector in (load_detector(), load_detector().with_min_height(50)):
            ms = 1000 * seconds(lambda one=detector, picture=picture: one.detect(picture), 7)
            row += [f"{ms:.1f}", f"{ms / (picture.size / 3e6):.1f}"]
        rows.append(row)
    print_table(
        [
            ["Picture", "Default least height, ms", "per megapixel", "From 50 pixels, ms", "per megapixel"],
            *rows,
        ]
    )


def _start(options: Namespace) -> None:
    chosen = scenes(options)
    with tempfile.TemporaryDirectory() as folder:
        settings = os.environ | {"NUMBA_CACHE_DIR": folder}

        def command(*words: object) -> Callable[[], object]:
            return lambda: subprocess.run([*_COMMAND, *words], env=settings, check=True, capture_output=True)

        first_frame = command(
            "detect", chosen[0].video.path, "--frames", "1-1", "-o", Path(folder, "out.txt")
        )
        rows = [
            ["First `detect`, which compiles", f"{seconds(first_frame, 1):.1f} s"],
            ["`detect` of one frame after that", f"{seconds(first_frame):.2f} s"],
            ["`workbench --help`", f"{seconds(command('--help')):.2f} s"],
        ]
        if sys.platform == "linux":
            words = ["detect", chosen[-1].video.path, "-o", Path(folder, "out.txt")]
            process = subprocess.Popen([*_COMMAND, *words], env=settings, stderr=subprocess.DEVNULL)
            status, peak = Path(f"/proc/{process.pid}/status"), 0
            while process.poll() is None:
                marks = [
                    line.split()[1] for line in status.read_text().splitlines() if line.startswith("VmHWM")
                ]
                peak = max([peak, *map(int, marks)])
                time.sleep(0.02)
            rows.append([f"Peak memory of `detect` on {chosen[-1].name}", f"{peak / 1024:.0f} MB"])
    print_table([["Start-up", "Measured"], *rows])


def _vectors(options: Namespace) -> None:
    """Counts operations on vectors in LLVM's optimised code, which reads the same on any processor."""
    kernels = [channels._sample_luma, channels._project, channels._orient, channels._colour, channels._smooth]
    kernels += [scanning._scan, regression._products]
    for kernel in (channels._describe, *kernels):
        kernel._cache = NullCache()  # code from the cache cannot be inspected
        kernel.overloads.clear()
        kernel._clear()
    load_detector().detect(scenes(options)[0].video.read(1).image)
    rows = []
    for kernel in kernels:
        lanes = re.findall(
            r"= (?:add|sub|mul|select|fadd|fmul)[a-z ]* <(\d+) x", kernel.inspect_llvm(kernel.signatures[0])
        )
        rows.append([kernel.__name__, len(lanes), max(map(int, lanes), default=1)])
    print_table([["Kernel", "Vector operations", "Most lanes"], *rows])


_PARTS = {
    "vectors": _vectors,
    "peers": _peers,
    "threads": _threads,
    "profile": _profile,
    "sizes": _sizes,
    "start": _start,
}
