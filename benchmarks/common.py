"""The benchmark scenes, with the simulated user and the scorer that come with them."""

from __future__ import annotations

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.core.labels import Labels
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector
from workbench.detectors.run import detect_frames
from workbench.formats.table import read_truth
from workbench.project.adapt import Adapter
from workbench.project.keys import detector_key
from workbench.project.source import Source
from workbench.video.base import Video
from workbench.video.open import open_video


def scenes(options: Namespace) -> list[Scene]:
    return [Scene.of(options, name) for name in options.scenes]


def tool(data: Path, name: str) -> ModuleType:
    """`score` or `reviewer`, from the tools beside the data folder."""
    folder = str(data.resolve().parent / "tools")
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def mot_rows(boxes: Boxes) -> np.ndarray:
    return np.column_stack([boxes.frame, boxes.track, boxes.xywh, boxes.score]).astype(float)


@dataclass(frozen=True)
class Scene:
    name: str
    folder: Path
    adapt: range
    test: range
    min_height: float
    cache: Path
    threads: int

    @classmethod
    def of(cls, options: Namespace, name: str) -> Scene:
        folder = options.data / "scenes" / name
        if not (folder / "scene.json").is_file():
            raise WorkbenchError(f"{folder}: is not a benchmark scene; give the data folder with --data")
        facts = json.loads((folder / "scene.json").read_text())
        adapt, test = (range(first, last + 1) for first, last in (facts["adapt"] or (1, 0), facts["test"]))
        return cls(name, folder, adapt, test, facts["min_height"], options.cache, options.threads)

    @cached_property
    def video(self) -> Video:
        return open_video(next(self.folder.glob("video.*")))

    @cached_property
    def truth(self) -> Labels:
        return replace(read_truth(self.folder / "truth.txt"), complete=frozenset(self.video.numbers))

    def cascade(self) -> Detector:
        return load_detector().with_min_height(self.min_height)

    def recorded(self, name: str = "yolox") -> Detector:
        return Source(detections=self.folder / f"detections-{name}.txt", min_height=self.min_height).open()

    def detect(self, detector: Detector, frames: Iterable[int] | None = None) -> Boxes:
        """Every candidate on the test frames, or on the given ones. Nothing is kept."""
        earliest = self.test.start if frames is None else 1
        return detect_frames(
            detector, self.video, self.test if frames is None else frames, self.threads, earliest=earliest
        )

    def detections(self, detector: Detector, frames: Iterable[int] | None = None) -> Boxes:
        """A base detector's candidates. Those of the whole video are kept on disk, by the detector's hash."""
        path = self.cache / f"{self.name}-{detector_key(detector)}.npz"
        if not path.is_file():
            with replacing(path) as draft:
                np.savez(draft, **vars(self.detect(detector, self.video.numbers)))
        with np.load(path) as stored:
            boxes = Boxes(**stored)
        return boxes if frames is None else boxes.on(frames)

    def adapter(self, base: Detector, teacher: Detector | None = None) -> Adapter:
        """The product's adapt job on the adapt frames, with the base's detections at hand."""
        boxes = self.detections(base)
        return Adapter(
            self.video, base, lambda frames, *_: boxes.on(frames), self.adapt, teacher, self.threads
        )

    def evidence(self, base: Detector, labels: Labels | None = None, seed: int = 0) -> Evidence:
        """For calling a method, or a part of one, directly."""
        found = self.detections(base, self.adapt)
        return Evidence(self.video, (self.adapt,), base, found, labels or Labels(), None, seed, self.threads)

    def score(self, boxes: Boxes, frames: Sequence[int] | None = None) -> Any:
        """The data's own scorer's curve on the test frames: `.ap()`, `.false_alarms_at(recall)` and so on."""
        scorer = tool(self.folder.parents[1], "score")
        truth = scorer.read_truth(self.folder)
        return scorer.curve(mot_rows(boxes), truth if frames is None else replace(truth, frames=frames))

    def review(self, boxes: Boxes, how: str, seed: int = 0) -> Labels:
        """The simulated user's verdicts on a base's candidates: "handful", "pruned" or "verdicts"."""
        marked = tool(self.folder.parents[1], "reviewer").review(self.folder, mot_rows(boxes), how, seed)
        return Labels(*(Boxes.of(rows[:, 2:6], rows[:, 0]) for rows in marked))

    def full_frames(self, count: int = 8, seed: int = 0) -> Labels:
        """Frames labelled in full, evenly spaced over the adapt frames from a start that the seed moves."""
        places = (np.arange(count) + (0.5 + 0.382 * seed) % 1) * len(self.adapt) / count
        return self.truth.on(self.adapt[int(place)] for place in places)


def with_mistakes(labels: Labels, seed: int, share: float = 0.1) -> Labels:
    """That share of each kind of verdict, rounded, given the wrong way round."""
    random = np.random.default_rng(seed)
    objects, rejects = labels.objects, labels.rejects
    refused, accepted = (
        random.permutation(len(boxes)) < round(share * len(boxes)) for boxes in (objects, rejects)
    )
    return replace(
        labels,
        objects=Boxes.join([objects[~refused], rejects[accepted]]),
        rejects=Boxes.join([rejects[~accepted], objects[refused]]),
    )


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """As Markdown. The first row is the heading, and numbers get three decimals."""
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    print(flush=True)
