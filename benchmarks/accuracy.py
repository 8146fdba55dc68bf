"""AP of the generic detector and of every method, on the half of each scene that it did not see."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.common import Scene, mot_rows, print_table, scenes, tool, with_mistakes
from workbench.adaptation.methods.table import METHODS
from workbench.adaptation.result import Adaptation
from workbench.core.labels import Labels
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector
from workbench.detectors.run import detect_frames
from workbench.project.source import Source
from workbench.video.open import open_video

GIVEN = ("nothing", "handful", "pruned", "verdicts", "frames", "teacher")
INRIA_MIN_HEIGHT = 90


@dataclass(frozen=True)
class Row:
    """Written as METHOD[:GIVEN[:BASE]]. GIVEN may end in "+mistakes", for one verdict in ten wrong."""

    method: str
    given: str = "nothing"
    base: str = "cascade"  # or "yolox" for its recorded detections, or "onnx" for the model

    @classmethod
    def parse(cls, text: str) -> Row:
        row = cls(*text.split(":")[:3])
        if row.method not in METHODS or row.given.removesuffix("+mistakes") not in GIVEN:
            raise ValueError(text)
        return row

    def __str__(self) -> str:
        return f"{self.method}:{self.given}:{self.base}"

    def labels(self, scene: Scene, base: Detector, seed: int) -> Labels:
        how = self.given.removesuffix("+mistakes")
        if how in ("nothing", "teacher"):
            return Labels()
        if how == "frames":
            return scene.full_frames(8, seed)
        labels = scene.review(scene.detections(base), how, seed)
        return labels if how == self.given else with_mistakes(labels, seed)

    def adapt(self, scene: Scene, base: Detector, seed: int, guarded: bool) -> Adaptation:
        adapter = scene.adapter(base, scene.recorded() if self.given == "teacher" else None)
        return adapter.adapt(self.labels(scene, base, seed), method=self.method, seed=seed, guarded=guarded)


def default_rows() -> list[Row]:
    usual = {"incremental": "handful", "milboost": "pruned"}
    rows = [Row(name, usual.get(name, "nothing")) for name in METHODS]
    rows += [Row(name, base="yolox") for name, method in METHODS.items() if not method.needs_cascade]
    return [*rows, Row("scene", "frames"), Row("scene", "teacher"), Row("scene", "verdicts", "yolox")]


def base_of(scene: Scene, name: str, options: Namespace) -> Detector:
    if name == "onnx":
        return Source(detector=options.yolox, layout="yolox", min_height=scene.min_height).open()
    return scene.cascade() if name == "cascade" else scene.recorded(name)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        nargs="*",
        type=Row.parse,
        default=default_rows(),
        help=f"{Row.__doc__} GIVEN is one of {GIVEN}",
    )
    parser.add_argument("--guarded", action="store_true", help="as the product runs by default")
    parser.add_argument("--inria", action="store_true", help="add the miss rate on INRIA's test stills")


def run(options: Namespace) -> None:
    chosen = scenes(options)
    names = dict.fromkeys([row.base for row in options.rows] or ["cascade"])
    bases = {(name, scene): base_of(scene, name, options) for name in names for scene in chosen}
    before = {key: key[1].score(key[1].detections(base)) for key, base in bases.items()}
    heading = (
        "Row",
        *options.scenes,
        "Mean AP",
        "Error cut",
        "Worst change",
        "Recall at 0.9",
        "False alarms cut",
        "Adapt, s",
    )
    table: list[Any] = [heading]
    for name in names:
        curves = [before[name, scene] for scene in chosen]
        aps = [curve.ap() for curve in curves]
        table.append((name, *aps, np.mean(aps), "", "", np.mean(list(map(_recall, curves))), "", ""))
    notes = [f"INRIA miss rate, generic: {_inria(load_detector(), options):.1%}"] if options.inria else []
    for row in options.rows:
        figures = np.array(
            [
                [
                    _figures(
                        row, scene, bases[row.base, scene], before[row.base, scene], seed, options, notes
                    )
                    for seed in options.seeds
                ]
                for scene in chosen
            ]
        )
        ap, recall, alarms, base_alarms, seconds = figures.transpose(2, 0, 1)
        base_ap = np.array([[before[row.base, scene].ap()] for scene in chosen])
        cuts = 1 - (1 - ap.mean()) / (1 - base_ap.mean()), 1 - alarms.sum() / base_alarms.sum()
        worst = f"{(ap - base_ap).min():+.3f}"
        table.append(
            (
                row,
                *ap.mean(axis=1),
                ap.mean(),
                f"{cuts[0]:.0%}",
                worst,
                recall.mean(),
                f"{cuts[1]:.0%}",
                f"{seconds.mean():.1f}",
            )
        )
    print_table(table)
    print("False alarms are counted per frame at 95% of the base's highest recall.", *notes, sep="\n")


def _figures(
    row: Row, scene: Scene, base: Detector, before: Any, seed: int, options: Namespace, notes: list[str]
) -> tuple[float, ...]:
    result = row.adapt(scene, base, seed, options.guarded)
    after = scene.score(scene.detect(result.detector)) if result.improved else before
    outcome = f"{before.ap():.4f} to {after.ap():.4f}" + ("" if result.improved else f". {result.message}")
    print(f"{row} {scene.name} seed {seed}: {outcome}", file=sys.stderr)
    if scene.name == "pets" and seed == options.seeds[0] and row.base != "yolox":
        other = Scene.of(options, "pets-other-time")
        generic, adapted = (
            other.score(other.detections(base)).ap(),
            other.score(other.detect(result.detector)).ap(),
        )
        notes.append(f"{other.name}, {row} adapted on pets: AP {generic:.3f} to {adapted:.3f}")
        if options.inria:
            notes.append(f"INRIA miss rate, {row} adapted on pets: {_inria(result.detector, options):.1%}")
    recall = 0.95 * before.max_recall()
    return (
        after.ap(),
        _recall(after),
        after.false_alarms_at(recall),
        before.false_alarms_at(recall),
        result.seconds,
    )


def _recall(curve: Any) -> float:
    return float(curve.recall[curve.precision >= 0.9].max(initial=0))


def _inria(detector: Detector, options: Namespace) -> float:
    folder, scorer = options.data / "stills" / "inria-test", tool(options.data, "score")
    boxes = detect_frames(
        detector.with_min_height(INRIA_MIN_HEIGHT), open_video(folder / "images"), threads=options.threads
    )
    return scorer.curve(mot_rows(boxes), scorer.read_truth(folder)).log_average_miss_rate()
