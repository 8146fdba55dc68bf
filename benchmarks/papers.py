"""The papers' comparisons, repeated on these scenes, with learning times, MOTA and poses."""

from __future__ import annotations

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import INRIA_MIN_HEIGHT
from benchmarks.common import Scene, mot_rows, print_table, scenes, tool
from benchmarks.replay import Replay
from benchmarks.variants import COMPARISONS, DESCENT_STEPS, SHARES, Variant, descend
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import SampleLearner
from workbench.adaptation.methods.papers.cascade.bags import Bags
from workbench.adaptation.methods.table import METHODS
from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.progress import SILENT
from workbench.detectors.base import Detector
from workbench.detectors.ferns.detector import FernDetector
from workbench.detectors.file import load_detector
from workbench.detectors.recorded import RecordedDetector
from workbench.detectors.run import detect_frames
from workbench.evaluation.chart import Axis, draw_chart
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match, pedestrian
from workbench.evaluation.mota import clear_mot
from workbench.evaluation.plot import plot_curves, save_plot
from workbench.tracking.judgement import confident_tracks
from workbench.tracking.tracker import track
from workbench.video.open import open_video

PARTS = (*COMPARISONS, "times", "poses")
# Each method's published seconds, and how many samples or bags they were for. milboost's are per tree.
PUBLISHED = {
    "incremental": (1.0, 20),
    "milboost": (0.03, 400),
    "uimil": (30.0, 100),
    "ferns": (1.2, 1000),
    "boosted-ferns": (386.0, 4629),
    "boosted-mil-ferns": (180.0, 1000),
}
AP, RECALL, ALARMS, MOTA, BEST_MOTA, INRIA = range(6)
TRACKING_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
PLOTTED_SCENE = "caviar"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--plots", type=Path, help="a folder for the plots")


def run(options: Namespace) -> None:
    tables = {name: rows for name, rows in COMPARISONS.items() if name in options.only}
    if tables:
        compare(tables, options)
    if "times" in options.only:
        print_table(learning_times(scenes(options)[0]))
    if "poses" in options.only:
        print_table(pose_accuracy(options))


class Trial:
    """One base detector on one scene. The same variant, asked for twice, is run once."""

    def __init__(self, scene: Scene, base: str, inria: Callable[[Detector], float]) -> None:
        self.scene, self.inria = scene, inria
        self.base = scene.cascade() if base == "cascade" else scene.recorded(base)
        self.evidence, self.truth = scene.evidence(self.base), scene.truth.on(scene.test)
        found = scene.detections(self.base, scene.test)
        self.replay = Replay(self.base, scene.video, scene.test, found, scene.threads)
        self.curves = {"Generic": self._curve(found)}
        self.recall = 0.95 * self.curves["Generic"].max_recall
        self.before = self._figures(self.base, found, base == "cascade", base == "cascade")
        self._done: dict[str, list[float]] = {}
        self._labels = cache(self._labelled)

    def after(self, variant: Variant, seed: int) -> list[float]:
        key = repr((variant, seed))
        if key not in self._done:
            labels = self._labels(variant.given, seed)
            adapted = variant.adapt(replace(self.evidence, labels=labels, seed=seed))
            found, usual = self.replay.boxes(adapted), variant == Variant(variant.method, base=variant.base)
            self._done[key] = self._figures(
                adapted, found, usual and "ferns" not in variant.method, variant.method == "milboost"
            )
            if usual:
                self.curves.setdefault(variant.method, self._curve(found))
        return self._done[key]

    def _labelled(self, given: str, seed: int) -> Labels:
        if given in ("handful", "pruned"):
            return self.scene.review(self.evidence.detections, given, seed)
        return self.scene.truth.on(self.scene.adapt if given == "truth" else ())

    def _curve(self, found: Boxes) -> Curve:
        return Curve.of(match(found, self.truth, pedestrian(self.scene.min_height)))

    def _figures(self, detector: Detector, found: Boxes, mota: bool, inria: bool) -> list[float]:
        curve = self._curve(found)
        figures = [curve.ap, curve.recall_at(0.9), curve.false_alarms_at(self.recall), *[np.nan] * 3]
        if mota:
            fps, protocol = self.scene.video.fps, pedestrian(self.scene.min_height)
            tracked = track(found, fps)
            motas = [
                clear_mot(confident_tracks(tracked, threshold, fps), self.truth, protocol).mota
                for threshold in (detector.card.threshold, *TRACKING_THRESHOLDS)
            ]
            figures[MOTA], figures[BEST_MOTA] = motas[0], max(motas)
        if inria:
            figures[INRIA] = self.inria(detector)
        return figures


def compare(tables: dict[str, dict[str, Variant]], options: Namespace) -> None:
    inria = _inria(options)
    bases = sorted({variant.base for rows in tables.values() for variant in rows.values()})
    results: dict[Any, list[Any]] = defaultdict(list)
    for scene in scenes(options):
        for base in bases:
            print(f"{scene.name}, {base}", file=sys.stderr)
            trial = Trial(scene, base, inria)
            results[base].append(trial.before)
            for table, rows in tables.items():
                for name, variant in rows.items():
                    if variant.base == base:
                        results[table, name].append(
                            np.mean([trial.after(variant, seed) for seed in options.seeds], axis=0)
                        )
            if options.plots and (scene.name, base) == (PLOTTED_SCENE, "cascade"):
                save_plot(
                    plot_curves(trial.curves, f"Every method on {scene.name}"),
                    options.plots / "methods-curves.png",
                )

    heading = ("Mean AP", "Error cut", "Worst scene", "Recall at 0.9", "False alarms cut", "MOTA", "INRIA")
    for table, rows in tables.items():
        lines = [
            (f"{base}, unadapted", *_summary(results[base], results[base]))
            for base in bases
            if table == "methods"
        ]
        lines += [
            (name, *_summary(results[table, name], results[variant.base])) for name, variant in rows.items()
        ]
        print_table([(table, *heading), *lines])
    if options.plots:
        _plot_sweeps(
            {key: np.mean(value, axis=0)[AP] for key, value in results.items()}, tables, options.plots
        )


def _summary(after: list[Any], before: list[Any]) -> tuple[Any, ...]:
    new, old = np.mean(after, axis=0), np.mean(before, axis=0)
    return (
        new[AP],
        f"{1 - (1 - new[AP]) / (1 - old[AP]):.1%}",
        f"{np.subtract(after, before)[:, AP].min():+.3f}",
        new[RECALL],
        f"{1 - new[ALARMS] / old[ALARMS]:.0%}" if np.isfinite(new[ALARMS]) else "recall lost",
        "" if np.isnan(new[MOTA]) else f"{new[MOTA]:.3f} (best {new[BEST_MOTA]:.3f})",
        "" if np.isnan(new[INRIA]) else f"{new[INRIA]:.1%} (worst {np.max(after, axis=0)[INRIA]:.1%})",
    )


def _inria(options: Namespace) -> Callable[[Detector], float]:
    folder, scorer = options.data / "stills" / "inria-test", tool(options.data, "score")
    stills, truth = open_video(folder / "images"), scorer.read_truth(folder)
    base = load_detector().with_min_height(INRIA_MIN_HEIGHT)
    replay = Replay(base, stills, stills.numbers, Boxes.of(), options.threads)
    return lambda adapted: scorer.curve(mot_rows(replay.boxes(adapted)), truth).log_average_miss_rate()


def _plot_sweeps(ap: dict[Any, float], tables: dict[str, dict[str, Variant]], folder: Path) -> None:
    def plot(name: str, series: dict[str, Any], x: Axis, title: str, note: str) -> None:
        series = {"Generic": ((x.low, x.high), [ap["cascade"]] * 2)} | series
        values = np.concatenate([y for _, y in series.values()])
        y = Axis("Mean AP", np.floor(values.min() * 100 - 0.2) / 100, np.ceil(values.max() * 100 + 0.2) / 100)
        save_plot(draw_chart(series, x, y, title, note), folder / f"methods-{name}.png")

    if "lambda" in tables:
        series = {"incremental, labels only": (SHARES, [ap["lambda", name] for name in tables["lambda"]])}
        note = "Published: best at 0.001, and worse at 0.000001 and at 0.1."
        plot(
            "lambda",
            series,
            Axis("Lambda", SHARES[0], SHARES[-1], log=True),
            "The weight of the online loss",
            note,
        )
    if "descent" in tables:
        closed, *descents = (ap["descent", name] for name in tables["descent"])
        series = {
            "Closed form, one sweep": ((1, DESCENT_STEPS[-1]), [closed] * 2),
            "Steepest descent": (DESCENT_STEPS, descents),
        }
        note = "Published: one sweep is better than 5 steps and about equal to 10."
        plot(
            "descent",
            series,
            Axis("Steps", 1, DESCENT_STEPS[-1], log=True),
            "Closed form against steepest descent",
            note,
        )


def learning_times(scene: Scene) -> list[tuple[Any, ...]]:
    """CPU time on one thread, at the published numbers of samples."""
    base = scene.cascade()
    rows: list[tuple[Any, ...]] = [
        ("Learning", "Samples or bags", "Published, s", "Here, ms", "Times as fast")
    ]
    shared = scene.evidence(base)
    for name, (published, count) in PUBLISHED.items():
        method, given = METHODS[name], Variant(name).given
        labels = Labels() if given == "nothing" else scene.review(shared.detections, given)
        evidence, settings = replace(shared, labels=labels), method.settings()
        learner = method.learner(settings)
        assert isinstance(learner, SampleLearner)
        samples = learner.collect(evidence, settings, SILENT)
        if name == "uimil":
            samples = samples[
                np.isin(np.arange(len(samples)), np.linspace(0, len(samples) - 1, count).astype(int))
            ]
        elif not method.needs_cascade:
            chosen = np.resize(np.random.default_rng(0).permutation(len(samples.crops)), count)
            samples = replace(samples, crops=samples.crops[chosen], classes=samples.classes[chosen])
        else:
            count = len(Bags.join(*samples))
        published *= len(base.verifier.trees) if name == "milboost" else 1
        seconds = _cpu_seconds(partial(learner.learn, evidence, samples, settings, SILENT))
        rows.append((name, count, f"{published:g}", f"{1000 * seconds:.0f}", f"{published / seconds:,.0f}"))
        if name == "incremental":
            seconds = _cpu_seconds(partial(descend, 10, evidence, samples, settings, SILENT))
            rows.append(("10 steps of steepest descent", count, "", f"{1000 * seconds:.0f}", ""))
    return [*rows, _verifying_time(scene, shared)]


def _verifying_time(scene: Scene, evidence: Evidence) -> tuple[Any, ...]:
    verifier = Variant("ferns").adapt(evidence)
    assert isinstance(verifier, FernDetector)
    work = [
        (frame.image, evidence.detections.on(frame.number)) for frame in scene.video.frames(scene.adapt[:40])
    ]
    seconds = _cpu_seconds(lambda: [verifier.verify(*frame) for frame in work]) / len(work)
    return (
        "Verifying a frame",
        sum(len(boxes) for _, boxes in work) // len(work),
        "",
        f"{1000 * seconds:.2f}",
        "",
    )


def _cpu_seconds(work: Callable[[], Any]) -> float:
    """The least of several runs, of which the first compiles."""
    times = []
    for _ in range(4):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def pose_accuracy(options: Namespace) -> list[tuple[Any, ...]]:
    """Half the stills are confirmed, and a few of those named. The verifier then names the other half."""
    folder = options.data / "stills" / "poses"
    stills, coco = open_video(folder / "images"), json.loads((folder / "labels.json").read_text())
    names = tuple(category["name"] for category in coco["categories"])
    boxes, frames, poses = zip(
        *((row["bbox"], row["image_id"], row["category_id"] - 1) for row in coco["annotations"]), strict=True
    )
    people = Boxes.of(boxes, frames, pose=poses)
    base = RecordedDetector.of(people.with_columns(pose=NONE))
    rows: list[tuple[Any, ...]] = [("Poses: share named rightly", "Examples of each", *names)]
    for method in ("ferns", "boosted-ferns"):
        for examples in (1, 2):
            shares = []
            for seed in options.seeds:
                order = np.random.default_rng(seed).permutation(len(people))
                seen, unseen = people[order[::2]], people[np.sort(order[1::2])]
                named = np.concatenate(
                    [np.flatnonzero(seen.pose == pose)[:examples] for pose in range(len(names))]
                )
                objects = seen.with_columns(
                    pose=np.where(np.isin(np.arange(len(seen)), named), seen.pose, NONE)
                )
                evidence = Evidence(
                    stills, (stills.numbers,), base, seen, Labels(objects, poses=names), seed=seed
                )
                found = detect_frames(
                    Variant(method, {"collector": "truth"}).adapt(evidence), stills, unseen.frame.tolist()
                )
                shares.append(
                    [np.mean(found.pose[unseen.pose == pose] == pose) for pose in range(len(names))]
                )
            rows.append((method, examples, *np.mean(shares, axis=0)))
    return rows
