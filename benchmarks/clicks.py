"""AP against the number of verdicts, when tracklets are asked about in the product's order or at random."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy import base_of
from benchmarks.common import Scene, print_table, scenes
from workbench.adaptation.questions import questions
from workbench.adaptation.table import DEFAULT_METHOD
from workbench.core.boxes import Boxes
from workbench.core.overlap import nearest
from workbench.evaluation.chart import Axis, draw_chart
from workbench.evaluation.matching import PEDESTRIAN_ASPECT
from workbench.evaluation.plot import save_plot
from workbench.project import edits
from workbench.project.marks import NO_MARKS, Kind, Marks
from workbench.project.tracklets import tracklets

ORDERS = ("Most useful first", "At random")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--base", default="cascade", choices=("cascade", "yolox"))
    parser.add_argument("--clicks", nargs="+", type=int, default=[0, 2, 5, 10, 20, 40])
    parser.add_argument("--plot", type=Path)


def run(options: Namespace) -> None:
    clicks = np.array(sorted({0, *options.clicks}))
    ranked, random = np.mean([_curves(scene, clicks, options) for scene in scenes(options)], axis=0)
    print_table(
        [
            ("Clicks", *map(str, clicks)),
            *(
                (name, *(f"{ap:.4f}" for ap in aps))
                for name, aps in zip(ORDERS, (ranked, random), strict=True)
            ),
        ]
    )
    for count, ap in zip(clicks[1:], random[1:], strict=True):
        if ap > random[0]:
            needed = clicks[ranked >= ap]
            matched = needed[0] if len(needed) else "no number tried"
            print(f"What {count} random clicks gain, the ranking gains in {matched}.")
    if options.plot:
        low, high = min(*ranked, *random), max(*ranked, *random)
        series = {name: (clicks, aps) for name, aps in zip(ORDERS, (ranked, random), strict=True)}
        axes = (
            Axis("Clicks", 0, clicks[-1]),
            Axis("Mean AP", np.floor(low * 100) / 100, np.ceil(high * 100) / 100),
        )
        save_plot(
            draw_chart(series, *axes, f"AP against clicks, {options.method}", ", ".join(options.scenes)),
            options.plot,
        )


def _curves(scene: Scene, clicks: np.ndarray, options: Namespace) -> np.ndarray:
    """The ranking is the same every time, so only the random order is repeated for each seed."""
    base = base_of(scene, options.base, options)
    adapter, threshold = scene.adapter(base), base.card.threshold
    tracked = tracklets(scene.detections(base, scene.adapt), scene.video)
    before = scene.score(scene.detections(base)).ap()

    def ap(marks: Marks) -> float:
        result = adapter.adapt(marks.labels, marks.spread, options.method, guarded=False)
        return scene.score(scene.detect(result.detector)).ap() if result.improved else before

    curves, unaided = [], ap(NO_MARKS)
    for seed in (None, *options.seeds):
        marks, curve, random = NO_MARKS, [unaided], np.random.default_rng(seed or 0)
        for click in range(1, clicks[-1] + 1):
            asked = questions(tracked, marks.labels, threshold, scene.video.fps, marks.spread).boxes
            if len(asked):
                marks = _answered(
                    marks, asked[0 if seed is None else random.integers(len(asked))], tracked, scene
                )
            if click in clicks:
                curve.append(ap(marks))
        print(scene.name, ORDERS[seed is not None], np.round(curve, 4), file=sys.stderr)
        curves.append(curve)
    return np.array([curves[0], np.mean(curves[1:], axis=0)])


def _answered(marks: Marks, box: Boxes, tracked: Boxes, scene: Scene) -> Marks:
    """The simulated user watches the tracklet and gives one verdict, which spreads along it as in the app."""
    tracklet = tracked[tracked.track == box.track[0]]
    people = Boxes.join([scene.truth.objects, scene.truth.ignored]).with_aspect(PEDESTRIAN_ASPECT)
    overlap = np.median(nearest(tracklet.with_aspect(PEDESTRIAN_ASPECT), people)[0])
    kind = Kind.OBJECT if overlap >= 0.5 else Kind.MISPLACED if overlap >= 0.3 else Kind.REJECT
    edit = edits.judge(marks, box, kind, tracklet)
    joined = Marks.join(marks[~np.isin(marks.id, edit.removed.id)], edit.added)
    return replace(joined, id=np.arange(len(joined)))
