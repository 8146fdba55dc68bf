"""From evidence to a scene detector."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from workbench.adaptation.evidence_split import evenly
from workbench.adaptation.method import Evidence, Method, NothingToLearn, Settings
from workbench.adaptation.scene.annotate import SAME_BOX, annotate, spread_verdicts
from workbench.adaptation.scene.fit import fit_boxes, fit_trees, gather
from workbench.adaptation.scene.survey import Survey, survey
from workbench.core.boxes import Boxes, group_rows
from workbench.core.labels import Labels
from workbench.core.overlap import iou, nearest
from workbench.core.progress import Progress
from workbench.core.suppress import suppress
from workbench.detectors.base import Card, Detector
from workbench.detectors.cascade.detector import FLOOR, CascadeDetector
from workbench.detectors.cascade.merge import SAME_OBJECT
from workbench.detectors.cascade.pyramid import Pyramid
from workbench.detectors.cascade.window import Window
from workbench.detectors.file import load_detector
from workbench.detectors.scene.detector import SceneDetector
from workbench.detectors.scene.ground import Ground
from workbench.detectors.scene.observer import Look, Observer
from workbench.detectors.scene.scale import ScoreScale
from workbench.detectors.scene.verdicts import LOOK_SIZE, Verdicts, looks_of
from workbench.tracking.tracker import track

_WORTH_TRACKING = -3.0  # logit
_CONFIRMED_PULL, _REJECTED_PULL = 2.0, -8.0
_EXAMPLES_PER_TRACKLET, _MOST_EXAMPLES = 6, 600


@dataclass(frozen=True)
class Study:
    """The costly part of adapting. A few more verdicts leave it standing."""

    labels: Labels  # those that it learned from
    observer: Observer
    helper: CascadeDetector | None
    scale: ScoreScale
    tracked: Boxes  # the base's candidates, scored in logits
    looks: dict[int, np.ndarray]  # by row of `tracked`, for the frames that have been read

    def still_serves(self, labels: Labels) -> bool:
        """Not once a label is taken back, a miss or a whole frame is added, or the verdicts have doubled."""
        old = self.labels
        pairs = (old.objects, labels.objects), (old.rejects, labels.rejects)
        confirmed, refused = (now[nearest(now, then)[0] < 0.999] for then, now in pairs)
        before = _tracklet_count(Boxes.join([old.objects, old.rejects]))
        return (
            (old.complete, old.ignored, old.regions) == (labels.complete, labels.ignored, labels.regions)
            and all((nearest(then, now)[0] >= 0.999).all() for then, now in pairs)
            and bool(
                np.isin(
                    confirmed.track, confirmed.track[nearest(confirmed, self.tracked)[0] >= SAME_BOX]
                ).all()
            )
            and _tracklet_count(Boxes.join([confirmed, refused])) <= before + 10
        )


def study(evidence: Evidence, settings: Settings, progress: Progress) -> Study:
    kept = evidence.memo.get("scene")
    if not (kept and kept.still_serves(evidence.labels)):
        evidence.memo["scene"] = kept = _study(evidence, progress)
    return kept


def _study(evidence: Evidence, progress: Progress) -> Study:
    base, labels, video = evidence.base, evidence.labels, evidence.video
    is_cascade = isinstance(base, CascadeDetector)
    scale = ScoreScale() if is_cascade else ScoreScale.of(evidence.detections.score, base.card.threshold)
    tracked = guide = _tracked(evidence, evidence.detections, scale)
    if evidence.teacher is not None:
        guide = _tracked(evidence, evidence.teacher, ScoreScale.of(evidence.teacher.score, 0.4))
    confident = Boxes.join([guide.above(0), labels.objects])
    if not len(confident):
        raise NothingToLearn("The detector finds nothing in this footage, and nothing is labelled.")
    least = base.least_height(video.size[1]) or max(FLOOR, 0.8 * float(np.quantile(confident.height, 0.02)))
    surveyed = survey(evidence, Boxes.join([guide.above(-1), labels.objects]), least, progress.part(0, 0.4))
    helper = None if is_cascade else _helper(surveyed, confident, least)
    cascade = base if isinstance(base, CascadeDetector) else helper
    shape = float(
        np.clip(np.quantile(confident.xywh[:, 2] / np.maximum(confident.height, 1), 0.75), 0.125, 8)
    )
    window = cascade.verifier.window if cascade else Window.fitting(shape, 164, 2)

    annotation = annotate(guide, surveyed, labels, video.fps, window.aspect)
    seed, threads = evidence.seed, evidence.threads
    lessons = gather(
        surveyed, annotation, labels, cascade, window, least, seed, threads, progress.part(0.45, 0.7)
    )
    trees = fit_trees(lessons, seed, threads, progress.part(0.7, 0.98))
    looks = {}
    for number, sighting in surveyed.sightings.items():
        rows = np.flatnonzero(tracked.frame == number)
        looks.update(zip(rows.tolist(), looks_of(sighting.pyramid, tracked.xywh[rows]), strict=True))
    fixtures = _fixtures(
        tracked if is_cascade else tracked[:0], surveyed, labels, annotation.ground, window.aspect
    )
    observer = Observer(
        surveyed.background, least, window, annotation.ground, trees, fit_boxes(lessons, seed), fixtures
    )
    return Study(labels, observer, helper, scale, tracked, looks)


def conclude(evidence: Evidence, studied: Study, settings: Settings, progress: Progress) -> Detector:
    base = evidence.base
    return SceneDetector(
        card=Card(object_name=base.card.object_name, min_height=base.card.min_height),
        base=base.without_samples() if isinstance(base, CascadeDetector) else base,
        helper=studied.helper,
        scale=studied.scale,
        observer=studied.observer,
        verdicts=_verdicts(evidence, studied, progress),
        fps=evidence.video.fps,
    )


def _tracked(evidence: Evidence, found: Boxes, scale: ScoreScale) -> Boxes:
    found = found.with_columns(score=scale.logits(found.score)).above(_WORTH_TRACKING)
    return track(
        found[(found.xywh[:, 2:] >= 1).all(axis=1)], evidence.video.fps, evidence.video.cuts, max_gap=1.0
    )


def _tracklet_count(boxes: Boxes) -> int:
    return len(np.unique(boxes.track[boxes.track >= 0])) + int((boxes.track < 0).sum())


def _helper(surveyed: Survey, confident: Boxes, least: float) -> CascadeDetector | None:
    """The bundled cascade, if the base's objects look like people to it."""
    cascade = load_detector()
    assert isinstance(cascade, CascadeDetector)
    aspect, logits = cascade.verifier.window.aspect, [np.empty(0)]
    for number, sighting in list(surveyed.sightings.items())[::3]:
        scores, _ = cascade.verifier.verify(sighting.pyramid, confident.on(number).with_aspect(aspect).xywh)
        logits.append(cascade.logits(scores))
    agrees = np.concatenate(logits) > -1
    return cascade.without_samples().with_min_height(least) if agrees.sum() > 0.3 * len(agrees) else None


def _fixtures(tracked: Boxes, surveyed: Survey, labels: Labels, ground: Ground, aspect: float) -> Look:
    """What the base keeps finding, or the user has marked, where the picture is just background."""
    frames = list(surveyed.sightings)
    marked = labels.objects.on(frames).with_columns(score=3.0, track=-1)
    boxes = Boxes.join([marked, tracked.on(frames)])
    boxes = boxes[surveyed.shares(boxes) < 0.15].best_first()
    shaped = boxes.with_aspect(aspect)
    xywh, logits, looks = [], [], []
    for row in suppress(shaped.xywh, shaped.score, SAME_OBJECT):
        same = boxes[iou(shaped.xywh[[row]], shaped.xywh)[0] > SAME_OBJECT]
        box, is_marked = np.median(same.xywh, axis=0)[None], (same.track == -1).any()
        unchanged = [n for n in frames if surveyed.sightings[n].glance.share(box)[0] < 0.15]
        if not unchanged or (len(same) < len(unchanged) / 2 and not is_marked):
            continue
        if not is_marked and labels.complete.intersection(unchanged):
            continue  # it was there on a frame labelled in full, and is not among the objects
        logit = 3.0 if is_marked else float(np.median(same.score) - ground.cost(box)[0]) - 1.5
        if logit > _WORTH_TRACKING:
            xywh.append(box[0])
            logits.append(logit)
            looks.append(looks_of(surveyed.sightings[unchanged[0]].pyramid, box)[0])
    return Look(
        np.array(xywh, np.float32).reshape(-1, 4),
        np.array(logits),
        np.array(looks, np.uint8).reshape(-1, LOOK_SIZE),
    )


def _verdicts(evidence: Evidence, studied: Study, progress: Progress) -> Verdicts:
    """A few boxes from each judged tracklet, from frames already read where there are any."""
    tracked, looks = studied.tracked, studied.looks
    labels = evidence.labels
    judged = spread_verdicts(tracked, labels, studied.observer.window.aspect)
    # A confident tracklet needs no help, and its look-alikes include its own badly placed boxes.
    wanted = judged.rejected | (judged.confirmed & (tracked.score < 1) & (tracked.score > -2))
    rows: list[int] = []
    candidates = np.flatnonzero(wanted)
    for _, members in group_rows(2 * tracked.track[candidates] + judged.rejected[candidates]):
        read = [row for row in candidates[members].tolist() if row in looks]
        best = candidates[members[tracked.score[candidates[members]].argmax()]]
        rows += evenly(read, _EXAMPLES_PER_TRACKLET) or [int(best)] * bool(judged.rejected[best])
    rows = evenly(rows, _MOST_EXAMPLES)
    unread = np.array([row for row in rows if row not in looks], int)
    examples = dict(looks)
    for frame in evidence.video.frames(progress.over(np.unique(tracked.frame[unread]).tolist())):
        here = unread[tracked.frame[unread] == frame.number]
        found = looks_of(Pyramid.of(frame.image, studied.observer.detail), tracked.xywh[here])
        examples.update(zip(here.tolist(), found, strict=True))
    looks.update(examples)
    pull = np.where(judged.rejected[rows], _REJECTED_PULL, _CONFIRMED_PULL).astype(np.float32)
    return Verdicts(
        tracked.xywh[rows], np.array([looks[row] for row in rows], np.uint8).reshape(-1, LOOK_SIZE), pull
    )


METHOD = Method(
    name="scene",
    title="Learn this camera",
    summary="Learns the background, the ground and the look of a fixed camera, from any labels or none.",
    collect=study,
    learn=conclude,
)
