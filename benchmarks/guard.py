"""The guard's two kinds of error: losses that it lets through, and gains that it throws away."""

import sys
from argparse import ArgumentParser, Namespace

import numpy as np

from benchmarks.accuracy import Row, base_of, default_rows
from benchmarks.common import print_table, scenes

MARGIN = 0.005  # of AP


def add_options(parser: ArgumentParser) -> None:
    mistaken = (
        "scene:verdicts+mistakes",
        "scene:verdicts+mistakes:yolox",
        "milboost:pruned+mistakes",
        "incremental:handful+mistakes",
    )
    parser.add_argument(
        "--rows",
        nargs="+",
        type=Row.parse,
        default=[*default_rows(), *(Row(*row.split(":")) for row in mistaken)],
    )
    parser.add_argument(
        "--scenes", nargs="+", default=["pets", "tud", "kitti", "caviar", "street", "mall-moving"]
    )


def run(options: Namespace) -> None:
    table: list[tuple[object, ...]] = [
        (
            "Row",
            "Runs",
            "Base kept",
            "Losses let through",
            "Gains thrown away",
            "Worst, unguarded",
            "Worst",
            "Mean, unguarded",
            "Mean",
        )
    ]
    for row in options.rows:
        outcomes = []
        for scene in scenes(options):
            base = base_of(scene, row.base, options)
            before = scene.score(scene.detections(base)).ap()
            for seed in options.seeds:
                result = row.adapt(scene, base, seed, guarded=True)
                change = (
                    scene.score(scene.detect(result.candidate)).ap() - before if result.candidate else 0.0
                )
                print(f"{row} {scene.name} seed {seed}: {change:+.4f}. {result.message}", file=sys.stderr)
                outcomes.append((change, result.improved))
        changes, passed = map(np.array, zip(*outcomes, strict=True))
        losses, gains, delivered = changes < -MARGIN, changes > MARGIN, changes * passed
        errors = f"{(losses & passed).sum()} of {losses.sum()}", f"{(gains & ~passed).sum()} of {gains.sum()}"
        figures = (changes.min(), delivered.min(), changes.mean(), delivered.mean())
        table.append((row, len(changes), (~passed).sum(), *errors, *(f"{figure:+.3f}" for figure in figures)))
    print_table(table)
    print(f"Changes are in AP on the test frames. A loss or a gain is one of more than {MARGIN}.")
