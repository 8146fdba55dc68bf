"""A project with 20,000 tracklets and a million boxes: what opening, a verdict and an undo cost."""

import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from workbench.adaptation.questions import questions
from workbench.core.boxes import Boxes
from workbench.core.files import bundled
from workbench.core.labels import Labels
from workbench.jobs.demo import CLIP
from workbench.project import edits
from workbench.project.marks import Kind
from workbench.project.store import Project

TRACKLETS, LENGTH, FRAMES = 20_000, 50, 100_000


def run(options: Namespace) -> None:
    random = np.random.default_rng(0)
    track, age = np.divmod(np.arange(TRACKLETS * LENGTH), LENGTH)
    places = (
        random.uniform(0, 1000, (TRACKLETS, 2))[track]
        + age[:, None] * random.normal(0, 1, (TRACKLETS, 2))[track]
    )
    frame = random.integers(1, FRAMES, TRACKLETS)[track] + age
    boxes = Boxes.of(
        np.column_stack([places, np.tile((40, 100), (len(track), 1))]),
        frame,
        random.random(len(track)),
        track + 1,
    )
    columns = []
    for labelled in (len(boxes) // 50, len(boxes) - 20 * LENGTH):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["WORKBENCH_DATA"] = folder
            with Project.open(bundled(CLIP)) as project:
                columns.append(_times(project, boxes, labelled))
    rows = [(name, *(f"{1000 * times[name]:.0f}" for times in columns)) for name in columns[0]]
    print_table([("Milliseconds", "20,000 boxes labelled", "A million labelled"), *rows])


def _times(project: Project, boxes: Boxes, labelled: int) -> dict[str, float]:
    free = (boxes[start : start + LENGTH] for start in range(len(boxes) - 20 * LENGTH, len(boxes), LENGTH))

    def judge() -> None:
        tracklet = next(free)
        project.do(edits.judge, tracklet[0], Kind.REJECT, tracklet)

    return {
        "Import the labels": _median(
            lambda: project.do(edits.import_labels, Labels(boxes[:labelled]), "all"), 1
        ),
        "Verdict on a tracklet": _median(judge, 19),
        "Undo": _median(project.undo, 9),
        "Reopen": _median(lambda: Project.open(Path(project.path)).close(), 3),
        "Rank the questions": _median(
            lambda: questions(boxes, project.marks.labels, 0.5, 25, project.marks.spread), 3
        ),
    }


def _median(work: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds))
