"""The costly part of adapting: background, ground, trees and static_objects."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.scene.annotate import SAME_BOX, annotate
from workbench.adaptation.methods.scene.sampled_frames import SampledFrames, survey
from workbench.adaptation.methods.scene.static_objects import find_static_objects
from workbench.adaptation.methods.scene.training import fit_boxes, fit_trees, gather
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

_WORTH_TRACKING = -3.0  # logit
_OWN_SAY, _TAUGHT_SAY = 0.5, 0.7  # trees that learned from the cascade's own boxes repeat its mistakes


@dataclass(frozen=True)
class SceneFit:
    """A few more verdicts leave it standing."""

    labels: Labels  # those that it learned from
    scorer: FrameScorer
    helper: CascadeDetector | None
    scale: ScoreScale
    spans: tuple[range, ...]
    tracked: Boxes  # the base's candidates on them, scored in logits
    descriptors: dict[int, np.ndarray]  # by row of `tracked`, for the frames that have been read

    def still_serves(self, labels: Labels) -> bool:
        """Not once a label is taken back, a miss or a whole frame is added, or the verdicts have doubled."""
        old = self.labels
        pairs = (old.objects, labels.objects), (old.rejects, labels.rejects)
        confirmed, refused = (now[nearest(now, then)[0] < 0.999] for then, now in pairs)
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
            and _tracklet_count(Boxes.join([confirmed, refused])) <= before + 10
        )


def study(evidence: Evidence, kept: SceneFit | None, progress: Progress) -> SceneFit:
    """The `kept` fit if it still serves these labels, or else a new one."""
    if kept and kept.spans != evidence.spans:
        kept = _extended(kept, evidence, progress)
    if not (kept and kept.still_serves(evidence.labels)):
        kept = _study(evidence, progress)
    return kept


def _extended(kept: SceneFit, evidence: Evidence, progress: Progress) -> SceneFit:
    """With the tracklets of more frames, so that verdicts there can pull too."""
    tracked = _tracked(evidence, evidence.detections, kept.scale, progress)
    rows = closest(kept.tracked[list(kept.descriptors)], tracked, 0.999).tolist()
    descriptors = dict(zip(rows, kept.descriptors.values(), strict=True))
    return replace(kept, spans=evidence.spans, tracked=tracked, descriptors=descriptors)


def _study(evidence: Evidence, progress: Progress) -> SceneFit:
    base, labels, video = evidence.base, evidence.labels, evidence.video
    is_cascade = isinstance(base, CascadeDetector)
    scale = ScoreScale() if is_cascade else ScoreScale.of(evidence.detections.score, base.card.threshold)
    tracked = guide = _tracked(evidence, evidence.detections, scale, progress)
    if evidence.teacher is not None:
        guide = _tracked(evidence, evidence.teacher, ScoreScale.of(evidence.teacher.score, 0.4), progress)
    confident = Boxes.join([guide.above(0), labels.objects])
    if not len(confident):
        raise NothingToLearn("The detector finds nothing in this footage, and nothing is labelled.")
    least = base.least_height(video.size[1]) or max(FLOOR, 0.8 * float(np.quantile(confident.height, 0.02)))
    sampled = survey(evidence, Boxes.join([guide.above(-1), labels.objects]), least, progress.part(0, 0.4))
    helper = None if is_cascade else _helper(sampled, confident, least)
    cascade = base if isinstance(base, CascadeDetector) else helper
    window = cascade.verifier.window if cascade else Window.for_verifying(usual_aspect(confident.xywh[:, 2:]))

    annotation = annotate(guide, sampled, labels, video.fps, window.aspect)
    descriptors: dict[int, np.ndarray] = {}
    for number, frame in sampled.frames.items():
        rows = np.flatnonzero(tracked.frame == number)
        descriptors.update(zip(rows.tolist(), describe_boxes(frame.pyramid, tracked.xywh[rows]), strict=True))
    progress.check()
    static_objects = find_static_objects(
        tracked if is_cascade else tracked[:0], sampled, labels, annotation.ground, window.aspect
    )
    max_changed_share = max(frame.foreground.changed_share for frame in sampled.frames.values())

    seed, threads = evidence.seed, evidence.threads
    self_taught = is_cascade and evidence.teacher is None
    samples = gather(
        sampled,
        annotation,
        labels,
        cascade,
        window,
        least,
        self_taught,
        seed,
        threads,
        progress.part(0.45, 0.7),
    )
    say = 1.0 if labels.complete else _OWN_SAY if self_taught else _TAUGHT_SAY
    trees = fit_trees(samples, say, seed, threads, progress.part(0.7, 0.98))
    scorer = FrameScorer(
        sampled.background,
        least,
        window,
        annotation.ground,
        trees,
        fit_boxes(samples, seed),
        static_objects,
        max_changed_share,
    )
    return SceneFit(labels, scorer, helper, scale, evidence.spans, tracked, descriptors)


def _tracked(evidence: Evidence, found: Boxes, scale: ScoreScale, progress: Progress) -> Boxes:
    found = found.with_columns(score=scale.logits(found.score)).above(_WORTH_TRACKING)
    return track(
        found[(found.xywh[:, 2:] >= 1).all(axis=1)],
        evidence.video.fps,
        evidence.video.cuts,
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
