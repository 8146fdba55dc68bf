"""AP against the number of verdicts, when tracklets are asked about in the product's order or at random."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy import base_of
from benchmarks.common import Scene, print_table, scenes
from workbench.adaptation.questions import questions
from workbench.core.boxes import Boxes
from workbench.core.pairs import nearest
from workbench.detectors.base import Detector
from workbench.detectors.replay import Replay
from workbench.evaluation.chart import Axis, draw_chart
from workbench.evaluation.matching import PEDESTRIAN_ASPECT
from workbench.evaluation.plot import save_plot
from workbench.project import edits
from workbench.project.adapt import Adapter
from workbench.project.marks import NO_MARKS, Kind, Marks
from workbench.project.tracklets import tracklets

ORDERS = ("Most useful first", "At random")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--method", default="milboost", help="by default, one that learns only from verdicts")
    parser.add_argument("--base", default="cascade", choices=("cascade", "yolox"))
    parser.add_argument("--clicks", nargs="+", type=int, default=[2, 4, 8, 16, 32])
    parser.add_argument("--plot", type=Path)


def run(options: Namespace) -> None:
    clicks = np.array(sorted({0, *options.clicks}))
    learned, reviewed = np.mean([_curves(scene, clicks, options) for scene in scenes(options)], axis=0)
    for title, (ranked, random) in (
        ("Adapted, on later frames", learned),
        ("The reviewed frames, corrected", reviewed),
    ):
        rows = zip(ORDERS, (ranked, random), strict=True)
        matched = (
            next((count for count, own in zip(clicks, ranked, strict=True) if own >= ap), "never")
            for ap in random
        )
        print_table(
            [
                (f"{title}: clicks", *clicks),
                *((name, *(f"{ap:.4f}" for ap in aps)) for name, aps in rows),
                ("Ranked clicks to match random", *matched),
            ]
        )
    if options.plot:
        series = {name: (clicks, aps) for name, aps in zip(ORDERS, learned, strict=True)}
        low, high = np.floor(learned.min() * 100) / 100, np.ceil(learned.max() * 100) / 100
        axes = Axis("Clicks", 0, clicks[-1]), Axis("Mean AP on later frames", low, high)
        save_plot(
            draw_chart(series, *axes, f"AP against clicks, {options.method}", ", ".join(options.scenes)),
            options.plot,
        )


def _curves(scene: Scene, clicks: np.ndarray, options: Namespace) -> np.ndarray:
    """AP by measure, order and clicks. Only the random order differs from seed to seed."""
    base = base_of(scene, options.base, options)
    replay = Replay(scene.video, scene.test.start)

    def adapted(adapter: Adapter, marks: Marks) -> Detector:
        return adapter.adapt(marks.labels, marks.spread, options.method, guarded=False, update=True).detector

    def ap(detector: Detector) -> float:
        if detector.stages:
            return scene.score(replay.detect(detector, scene.test, scene.threads)).ap()
        return scene.score(scene.detections(base) if detector is base else scene.detect(detector)).ap()

    tracked = tracklets(scene.detections(base, scene.adapt), scene.video)
    curves, unaided = [], ap(adapted(scene.adapter(base), NO_MARKS))
    for seed in (None, *options.seeds):
        adapter, marks, random = scene.adapter(base), NO_MARKS, np.random.default_rng(seed or 0)
        answers: dict[int, Kind] = {}
        curve = [(unaided, _corrected_ap(tracked, answers, scene))]
        for click in range(1, clicks[-1] + 1):
            asked = questions(tracked, marks.labels, base.card.threshold, scene.video.fps, marks.spread).boxes
            asked = asked[~np.isin(asked.track, list(answers))]
            if len(asked):
                box = asked[0 if seed is None else random.integers(len(asked))]
                tracklet = tracked[tracked.track == box.track[0]]
                kind = answers[box.track[0]] = _verdict(tracklet, scene)
                marks = _applied(marks, edits.judge(marks, box, kind, tracklet))
            if click in clicks:
                curve.append((ap(adapted(adapter, marks)), _corrected_ap(tracked, answers, scene)))
        print(scene.name, ORDERS[seed is not None], *np.round(curve, 4).T, file=sys.stderr)
        curves.append(curve)
    return np.array([curves[0], np.mean(curves[1:], axis=0)]).transpose(2, 0, 1)


def _verdict(tracklet: Boxes, scene: Scene) -> Kind:
    """The simulated user watches the tracklet and gives one verdict, which spreads along it as in the app."""
    people = Boxes.join([scene.truth.objects, scene.truth.ignored]).with_aspect(PEDESTRIAN_ASPECT)
    overlap = np.median(nearest(tracklet.with_aspect(PEDESTRIAN_ASPECT), people)[0])
    return Kind.OBJECT if overlap >= 0.5 else Kind.MISPLACED if overlap >= 0.3 else Kind.REJECT


def _applied(marks: Marks, edit: edits.Edit) -> Marks:
    joined = Marks.join(marks[~np.isin(marks.id, edit.removed.id)], edit.added)
    return replace(joined, id=np.arange(len(joined)))


def _corrected_ap(tracked: Boxes, answers: dict[int, Kind], scene: Scene) -> float:
    """What the verdicts are worth with no learner in between: refused tracklets go, confirmed ones lead."""
    confirmed = np.isin(tracked.track, [track for track, kind in answers.items() if kind == Kind.OBJECT])
    kept = confirmed | ~np.isin(tracked.track, list(answers))
    return scene.score(tracked.with_columns(score=tracked.score + 0.5 * confirmed)[kept], scene.adapt).ap()
