"""Long footage and batches: time and memory at ten times the frames, and two workers against one."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
import psutil

from benchmarks.common import Scene, print_table, scenes
from benchmarks.speed import seconds
from tests.support.clips import write_clip
from workbench.adaptation.methods.table import DEFAULT_METHOD
from workbench.core.files import replacing
from workbench.core.pairs import touches
from workbench.detectors.base import Detector
from workbench.detectors.net.key_frame import SparseFrame
from workbench.detectors.run import detect_frames
from workbench.detectors.scene.key_frames import KeyFrame
from workbench.video.base import Video
from workbench.video.open import open_video

BUSY, IDLE = 150, 250  # frames, in each round of the footage
PARTS = ("scaling", "idle", "batch")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--method", default=DEFAULT_METHOD)


def run(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_DATA"] = folder
        for part in options.parts:
            {"scaling": _scaling, "idle": _idle, "batch": _batch}[part](Path(folder), options)


def long_clip(scene: Scene, rounds: int) -> Path:
    return _joined(scene, f"{scene.name}-{rounds}-rounds.mp4", [range(BUSY + IDLE)] * rounds)


def _one_round(scene: Scene) -> Path:
    """Some of the scene, then the median of all of it with sensor noise."""
    path = scene.cache / f"{scene.name}-1-rounds.mp4"
    if not path.is_file():
        busy = [frame.image for frame in scene.video.frames(scene.video.numbers[:BUSY])]
        busy += busy[::-1][: BUSY - len(busy)]
        empty = np.median([frame.image for frame in scene.video.frames(scene.video.numbers[::25])], axis=0)
        noise = np.random.default_rng(0).normal(0, 1.5, (5, *empty.shape[:2], 1))
        idle = [np.clip(empty + grain, 0, 255).astype(np.uint8) for grain in noise] * (IDLE // 5)
        with replacing(path) as draft:
            settings = {"crf": "23", "x264-params": "keyint=50:scenecut=0"}
            write_clip(draft, busy + idle, round(scene.video.fps), options=settings)
    return path


def _joined(scene: Scene, name: str, parts: list[range]) -> Path:
    """Those runs of the round's packets, end to end, without encoding them again."""
    once, path, written = _one_round(scene), scene.cache / name, 0
    if not path.is_file():
        with replacing(path) as draft, av.open(str(draft), "w") as target:
            for part in parts:
                with av.open(str(once)) as source:
                    stream = source.streams.video[0]
                    copy = target.streams[0] if written else target.add_stream_from_template(stream)
                    shift = (written - part.start) * stream.duration // (BUSY + IDLE)
                    for packet in islice(source.demux(stream), part.start, part.stop):
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        target.mux(packet)
                written += len(part)
    return path


def _scaling(folder: Path, options: Namespace) -> None:
    scene, rows = Scene.of(options, "pets"), []
    common = ["--min-height", scene.min_height, "--threads", options.threads]
    for command in (
        ["detect", "-o", folder / "a.txt"],
        ["adapt", "--method", options.method, "-o", folder / "a.detector"],
    ):
        (short, small), (long, large) = (
            _measured(*command, long_clip(scene, rounds), *common) for rounds in (1, 10)
        )
        rows.append(
            (
                command[0],
                f"{short:.1f}",
                f"{long:.1f}",
                f"{long / short:.1f}x",
                small,
                large,
                f"{large / small:.2f}x",
            )
        )
    frames = BUSY + IDLE
    print_table(
        [
            (
                "",
                f"{frames} frames, s",
                f"{10 * frames}, s",
                "Time",
                f"{frames}, MB",
                f"{10 * frames}, MB",
                "Memory",
            ),
            *rows,
        ]
    )


def _idle(folder: Path, options: Namespace) -> None:
    rows = []
    for scene in scenes(options):
        detector = scene.adapter(scene.cascade()).adapt(method=options.method, guarded=False).detector
        video = open_video(_joined(scene, f"{scene.name}-idle.mp4", [range(BUSY, BUSY + IDLE)] * 5))
        idle = video.numbers
        rounds = [
            (
                seconds(lambda video=video, idle=idle: sum(1 for _ in video.frames(idle)), 1),
                seconds(partial(detect_frames, detector, video, idle), 1),
            )
            for _ in range(5)
        ]
        reading, detecting = (1000 * min(column) / len(idle) for column in zip(*rounds, strict=True))
        lost = _lost(detector, open_video(long_clip(scene, 2)))
        rows.append((scene.name, reading, detecting, f"{reading / detecting:.0%}", lost))
    heading = ("Idle footage", "Decoding, ms", "Detecting, ms", "Share of decoding's speed", "Boxes lost")
    print_table([heading, *rows])


def _lost(detector: Detector, video: Video) -> str:
    """Of the boxes that it finds as people return, when made to look at every frame."""
    frames = range(BUSY + IDLE - 20, 2 * BUSY + IDLE)
    rested = detect_frames(detector, video, frames, all_candidates=False)
    with patch.object(
        SparseFrame if detector.kind == "net" else KeyFrame, "still_shown_by", return_value=False
    ):
        awake = detect_frames(detector, video, frames, all_candidates=False)
    awake = awake[awake.frame > BUSY + IDLE]
    return f"{np.count_nonzero(~touches(awake, rested, 0.5))} of {len(awake)}"


def _batch(folder: Path, options: Namespace) -> None:
    scene, took = Scene.of(options, "pets"), []
    clip = long_clip(scene, 5).resolve()
    cameras = "".join(
        f"[[camera]]\nname = 'camera {seed}'\nseed = {seed}\nmethod = '{options.method}'\n"
        f"adapt = {{ video = '{clip}', frames = '1-{BUSY}' }}\nrecordings = ['{clip}']\n"
        for seed in (1, 2)
    )
    for workers in (1, 2):
        (folder / "jobs.toml").write_text(f"output = '{workers}'\n{cameras}", "utf-8")
        took.append(_measured("batch", folder / "jobs.toml", "--workers", workers)[0])
    again = _measured("batch", folder / "jobs.toml")[0]
    one, two = (
        [path.read_bytes() for path in sorted((folder / name).glob("camera*/*.txt"))] for name in "12"
    )
    figures = (
        *(f"{value:.1f}" for value in took),
        f"{took[0] / took[1]:.2f}x",
        f"{again:.1f}",
        one == two,
    )
    print_table(
        [
            ("Two cameras", "One worker, s", "Two, s", "Gain", "Run again, s", "Same boxes"),
            (f"{open_video(clip).frame_count} frames each", *figures),
        ]
    )


def _measured(*arguments: object) -> tuple[float, int]:
    """A command's seconds and peak megabytes."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(
            [sys.executable, "-m", "workbench", *map(str, arguments)], stdout=log, stderr=log
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.03)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode())
    return time.perf_counter() - started, peak >> 20
