"""The method: a fit of the camera, with the latest verdicts as exemplars."""

from __future__ import annotations

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.frames import evenly
from workbench.adaptation.method import Learner, Method, Publish, Settings
from workbench.adaptation.methods.scene.fit import SceneFit, fit_scene, refit_scene
from workbench.adaptation.methods.scene.pseudo_labels import CONFIDENT_LOGIT, DOUBTFUL_LOGIT, spread_verdicts
from workbench.core.boxes import Boxes, group_rows
from workbench.core.overlap import covered
from workbench.core.pairs import nearest
from workbench.core.progress import Progress
from workbench.detectors.base import Card, Detector
from workbench.detectors.cascade.detector import CascadeDetector
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.scene.detector import SceneDetector
from workbench.detectors.scene.exemplars import DESCRIPTOR_SIZE, Exemplars, describe_boxes

_CONFIRMED_LOGIT, _REJECTED_LOGIT = 2.0, -8.0
_EXEMPLARS_PER_TRACKLET, _MOST_EXEMPLARS = 6, 600


class SceneLearner(Learner):
    """Keeps the fit of the camera, so that an update has only the exemplars to collect again."""

    def __init__(self, settings: Settings) -> None:
        self._fit: SceneFit | None = None

    def fit(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        self._fit = None
        return self.update(evidence, progress, publish)

    def update(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        fitting = progress.part(0.0, 0.9, "Learning the camera")
        self._fit = refit_scene(evidence, self._fit, fitting) if self._fit else fit_scene(evidence, fitting)
        return _detector(evidence, self._fit, progress.part(0.9, 1.0, "Learning the verdicts"))


def _detector(evidence: Evidence, fit: SceneFit, progress: Progress) -> Detector:
    base = evidence.base
    # The scene's trees add to the cascade's score, whereas two detectors' votes are averaged.
    threshold = 0.65 if isinstance(base, CascadeDetector) else 0.5
    return SceneDetector(
        card=Card(classes=base.card.classes, min_height=base.card.min_height, threshold=threshold),
        base=base.without_samples() if isinstance(base, CascadeDetector) else base,
        helper=fit.helper,
        scale=fit.scale,
        scorer=fit.scorer,
        exemplars=_exemplars(evidence, fit, progress),
        fps=evidence.video.fps,
        clips=not _runs_past_the_edge(evidence),
    )


def _runs_past_the_edge(evidence: Evidence) -> bool:
    drawn = evidence.labels.objects.on(evidence.labels.complete).xywh
    return int((covered(drawn, np.array([[0, 0, *evidence.video.size]])) < 0.85).sum()) >= 2


def _exemplars(evidence: Evidence, fit: SceneFit, progress: Progress) -> Exemplars:
    """A few boxes from each judged tracklet, from frames already read where there are any."""
    tracked, descriptors = fit.tracked, fit.descriptors
    labels = evidence.labels
    judged = spread_verdicts(tracked, labels, evidence.video, fit.scorer.window.aspect)
    # A confident tracklet needs no help, and its look-alikes include its own badly placed boxes.
    wanted = judged.confirmed & (tracked.score < CONFIDENT_LOGIT) & (tracked.score > DOUBTFUL_LOGIT)
    # A rejected box on someone is a badly placed box, and its look-alikes include the well placed one.
    standing = Boxes.join([labels.objects, tracked[~judged.rejected & (tracked.score > CONFIDENT_LOGIT)]])
    wanted[judged.rejected] = nearest(tracked[judged.rejected], standing)[0] < 0.3
    rows: list[int] = []
    candidates = np.flatnonzero(wanted)
    for _, members in group_rows(2 * tracked.track[candidates] + judged.rejected[candidates]):
        read = [row for row in candidates[members].tolist() if row in descriptors]
        best = candidates[members[tracked.score[candidates[members]].argmax()]]
        rows += evenly(read, _EXEMPLARS_PER_TRACKLET) or [int(best)] * bool(judged.rejected[best])
    rows = evenly(rows, _MOST_EXEMPLARS)
    unread = np.array([row for row in rows if row not in descriptors], int)
    for frame in evidence.video.frames(progress.over(np.unique(tracked.frame[unread]).tolist())):
        here = unread[tracked.frame[unread] == frame.number]
        found = describe_boxes(Pyramid.of(frame.image, fit.scorer.detail), tracked.xywh[here])
        descriptors.update(zip(here.tolist(), found, strict=True))
    logits = np.where(judged.rejected[rows], _REJECTED_LOGIT, _CONFIRMED_LOGIT).astype(np.float32)
    return Exemplars(
        tracked.xywh[rows],
        np.array([descriptors[row] for row in rows], np.uint8).reshape(-1, DESCRIPTOR_SIZE),
        logits,
    )


METHOD = Method(
    name="scene",
    title="Learn this camera",
    summary="Learns the background, the ground and the look of a fixed camera, from any labels or none.",
    learner=SceneLearner,
    heavy=True,
)
