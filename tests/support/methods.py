"""A small method that trains step by step, as a network does. It is at module level so that it pickles."""

import os
import time

from tests.support.scenes import candidates
from workbench.adaptation.method import Learner, Method, Settings
from workbench.core.boxes import Boxes
from workbench.detectors.recorded import RecordedDetector

CALLS = []  # (name, evidence) of each call in this process


class StepSettings(Settings):
    steps: int = 2
    pause: float = 0.0  # seconds in each step
    crash: bool = False
    harm: int | None = None  # the class that it makes worse


class StepLearner(Learner):
    """Finds the walkers, for every class. Its card tells which calls it has had, and in which process."""

    def __init__(self, settings):
        self.settings, self.calls, self.rejects = settings, [], 0

    def fit(self, evidence, progress, publish):
        return self._train("fit", evidence, progress, publish)

    def resume(self, evidence, progress, publish):
        return self._train("resume", evidence, progress, publish)

    def update(self, evidence, progress, publish):
        return self._train("update", evidence, progress, publish)

    def _train(self, name, evidence, progress, publish):
        CALLS.append((name, evidence))
        self.calls.append(name)
        self.rejects = len(evidence.labels.rejects)
        evidence.detections_on(evidence.frames[:3], progress.part(0, 0))
        for _ in progress.over(range(self.settings.steps)):
            if self.settings.crash:
                os._exit(3)
            if newer := evidence.newer_labels():
                self.rejects = len(newer.rejects)
            publish(self._detector(evidence))
            if progress.stopped:
                break
            time.sleep(self.settings.pause)
        return self._detector(evidence)

    def _detector(self, evidence):
        count, classes = evidence.video.frame_count, evidence.classes
        good = candidates(count, post=(0.0, 0.1), clutter=(0.0, 0.2), seed=1)
        bad = candidates(count, people=(0.1, 0.9), clutter=(0.3, 0.9), seed=1)
        boxes = Boxes.join(
            (bad if row == self.settings.harm else good).with_columns(class_id=row)
            for row in range(len(classes))
        )
        notes = (f"process {os.getpid()}", f"{self.rejects} rejects", " ".join(self.calls))
        return RecordedDetector.of(boxes, classes).with_card(poses=notes)


STEPS = Method(
    "steps",
    "Steps",
    "For tests",
    StepLearner,
    StepSettings,
    multiclass=True,
    resumable=True,
    heavy=True,
    lazy=True,
)


def calls_of(result):
    return (result.candidate or result.detector).card.poses[2]


def process_of(result):
    return int((result.candidate or result.detector).card.poses[0].split()[1])
