"""The costly part of adapting: background, ground plane, trees and static objects."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.scene.pseudo_labels import SAME_BOX, pseudo_label
from workbench.adaptation.methods.scene.sampled_frames import SampledFrames, sample_frames
from workbench.adaptation.methods.scene.static_objects import find_static_objects
from workbench.adaptation.methods.scene.training import collect_windows, fit_boxes, fit_trees
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import closest, nearest
from workbench.core.progress import Progress
from workbench.detectors.cascade.detector import FLOOR, CascadeDetector
from workbench.detectors.cascade.window import Window, usual_aspect
from workbench.detectors.file import load_detector
from workbench.detectors.scene.exemplars import describe_boxes
from workbench.detectors.scene.scale import ScoreScale
from workbench.detectors.scene.scorer import FrameScorer
from workbench.tracking.tracker import track

_MIN_TRACKED_LOGIT = -3.0
_TEACHER_THRESHOLD = 0.4
# Trees that learned from a detector's boxes repeat its mistakes, most of all if it is the cascade itself.
_SELF_TRAINED_SHRINKAGE, _TAUGHT_SHRINKAGE = 0.5, 0.7


@dataclass(frozen=True)
class SceneFit:
    """The fitted background, ground plane and trees. Reused until the labels change a lot."""

    labels: Labels  # those that it learned from
    scorer: FrameScorer
    helper: CascadeDetector | None
    scale: ScoreScale
    spans: tuple[range, ...]
    tracked: Boxes  # the base's candidates on them, scored in logits
    descriptors: dict[int, np.ndarray]  # by row of `tracked`, for the frames that have been read

    def is_valid_for(self, labels: Labels) -> bool:
        """Not once a label is taken back, a miss or a whole frame is added, or the verdicts have doubled."""
        old = self.labels
        pairs = (old.objects, labels.objects), (old.rejects, labels.rejects)
        confirmed, rejected = (now[nearest(now, then)[0] < 0.999] for then, now in pairs)
        detected = nearest(confirmed, self.tracked)[0] >= SAME_BOX
        before = _tracklet_count(Boxes.join([old.objects, old.rejects]))
        return (
            (old.complete, old.ignored, old.regions) == (labels.complete, labels.ignored, labels.regions)
            and all((nearest(then, now)[0] >= 0.999).all() for then, now in pairs)
            and bool(
                (
                    detected | np.isin(confirmed.track, confirmed.track[detected & (confirmed.track >= 0)])
                ).all()
            )
            and _tracklet_count(Boxes.join([confirmed, rejected])) <= before + 10
        )


def refit_scene(evidence: Evidence, kept: SceneFit, progress: Progress) -> SceneFit:
    """The `kept` fit if it is still valid for these labels, or else a new one."""
    if kept.spans != evidence.spans:
        kept = _extended(kept, evidence, progress)
    return kept if kept.is_valid_for(evidence.labels) else fit_scene(evidence, progress)


def _extended(kept: SceneFit, evidence: Evidence, progress: Progress) -> SceneFit:
    """With the tracklets of more frames, so that verdicts there can give exemplars too."""
    tracked = _tracked(evidence, evidence.detections, kept.scale, progress)
    rows = closest(kept.tracked[list(kept.descriptors)], tracked, 0.999).tolist()
    descriptors = dict(zip(rows, kept.descriptors.values(), strict=True))
    return replace(kept, spans=evidence.spans, tracked=tracked, descriptors=descriptors)


def fit_scene(evidence: Evidence, progress: Progress) -> SceneFit:
    """Fits the camera from the start: tracks, samples frames, labels them, and trains on them."""
    base, labels, video = evidence.base, evidence.labels, evidence.video
    is_cascade = isinstance(base, CascadeDetector)
    scale = ScoreScale() if is_cascade else ScoreScale.of(evidence.detections.score, base.card.thresholds[0])
    tracked = guide = _tracked(evidence, evidence.detections, scale, progress)
    if evidence.teacher is not None:
        guide = _tracked(
            evidence, evidence.teacher, ScoreScale.of(evidence.teacher.score, _TEACHER_THRESHOLD), progress
        )
    confident = Boxes.join([guide.above(0), labels.objects])
    if not len(confident):
        raise NothingToLearn("The detector finds nothing in this footage, and nothing is labelled.")
    least = base.least_height(video.size[1]) or max(FLOOR, 0.8 * float(np.quantile(confident.height, 0.02)))
    sampled = sample_frames(
        evidence, Boxes.join([guide.above(-1), labels.objects]), least, progress.part(0, 0.4)
    )
    helper = None if is_cascade else _helper(sampled, confident, least)
    cascade = base if isinstance(base, CascadeDetector) else helper
    window = cascade.verifier.window if cascade else Window.for_verifying(usual_aspect(confident.xywh[:, 2:]))

    pseudo_labels = pseudo_label(guide, sampled, labels, video, window.aspect)
    descriptors: dict[int, np.ndarray] = {}
    for number, frame in sampled.frames.items():
        rows = np.flatnonzero(tracked.frame == number)
        descriptors.update(zip(rows.tolist(), describe_boxes(frame.pyramid, tracked.xywh[rows]), strict=True))
    progress.check()
    static_objects = find_static_objects(
        tracked if is_cascade else tracked[:0], sampled, labels, pseudo_labels.ground, window.aspect
    )
    max_changed_share = max(frame.foreground.changed_share for frame in sampled.frames.values())

    seed, threads = evidence.seed, evidence.threads
    self_trained = is_cascade and evidence.teacher is None
    samples = collect_windows(
        sampled,
        pseudo_labels,
        labels,
        cascade,
        window,
        least,
        self_trained,
        seed,
        threads,
        progress.part(0.45, 0.7),
    )
    shrinkage = 1.0 if labels.complete else _SELF_TRAINED_SHRINKAGE if self_trained else _TAUGHT_SHRINKAGE
    trees = fit_trees(samples, shrinkage, seed, threads, progress.part(0.7, 0.98))
    scorer = FrameScorer(
        sampled.background,
        least,
        window,
        pseudo_labels.ground,
        trees,
        fit_boxes(samples, seed),
        static_objects,
        max_changed_share,
    )
    return SceneFit(labels, scorer, helper, scale, evidence.spans, tracked, descriptors)


def _tracked(evidence: Evidence, found: Boxes, scale: ScoreScale, progress: Progress) -> Boxes:
    found = found.with_columns(score=scale.logits(found.score)).above(_MIN_TRACKED_LOGIT)
    return track(
        found[(found.xywh[:, 2:] >= 1).all(axis=1)],
        evidence.video,
        max_gap=1.0,
        progress=progress.part(0, 0),
    )


def _tracklet_count(boxes: Boxes) -> int:
    return len(np.unique(boxes.track[boxes.track >= 0])) + int((boxes.track < 0).sum())


def _helper(sampled: SampledFrames, confident: Boxes, least: float) -> CascadeDetector | None:
    """The bundled cascade, if the base's objects look like people to it."""
    cascade = load_detector()
    assert isinstance(cascade, CascadeDetector)
    aspect, logits = cascade.verifier.window.aspect, [np.empty(0)]
    for number, frame in list(sampled.frames.items())[::3]:
        scores, _ = cascade.verifier.verify(frame.pyramid, confident.on(number).with_aspect(aspect).xywh)
        logits.append(cascade.logits(scores))
    agrees = np.concatenate(logits) > -1
    return cascade.without_samples().with_min_height(least) if agrees.sum() > 0.3 * len(agrees) else None
