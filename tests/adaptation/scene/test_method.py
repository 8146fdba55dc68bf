from dataclasses import replace

import numpy as np
import pytest

import workbench
from tests.support.campus import Pictures
from tests.support.lawn import BASE, SPOT, adapted, evidence_of, footage, with_person
from tests.support.scenes import POST, Yard, candidates, posts, truth
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.scene.method import METHOD
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.core.pairs import nearest
from workbench.core.progress import SILENT
from workbench.detectors.file import save_detector, to_bytes
from workbench.detectors.recorded import RecordedDetector
from workbench.detectors.replay import Replay
from workbench.detectors.run import detect_frames
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match


def finds_spot(detector, images):
    found = detect_frames(detector, Pictures(images), [len(images)]).above(detector.card.threshold)
    return iou(found.xywh, SPOT).max(initial=0) > 0.5


def test_any_cut_of_the_footage_and_a_reload_give_the_same_boxes(scene, tmp_path):
    video = Pictures(footage()[30:])
    stream = scene.start(all_candidates=True)
    whole = Boxes.join(stream.step(*frame) for frame in video.frames())
    save_detector(scene, tmp_path / "scene.detector")
    assert detect_frames(workbench.load(tmp_path / "scene.detector"), video, threads=2) == whole
    assert Replay(video).detect(scene, [3, 29], threads=2) == whole.on([3, 29])
    assert scene.holds_picture
    assert workbench.load(tmp_path / "scene.detector").stages.key == scene.stages.key
    assert replace(scene, scorer=replace(scene.scorer, max_changed_share=1)).stages.key != scene.stages.key


def test_the_seed_fixes_the_result(evidence, scene):
    assert to_bytes(adapted(replace(evidence, threads=2))) == to_bytes(scene)


def test_someone_is_found_where_nobody_has_walked_and_a_false_alarm_was_rejected(evidence, person):
    alarms = Boxes.of(np.repeat(SPOT, 40, axis=0), np.arange(1, 41), 0.9)
    fooled = replace(evidence, base_boxes=Boxes.join([evidence.detections, alarms]))
    detector = adapted(replace(fooled, labels=Labels(rejects=alarms[::10])))
    assert not finds_spot(detector, footage()[40:55])
    assert finds_spot(detector, [with_person(image, person) for image in footage()[40:55]])


def test_someone_who_stands_still_throughout_is_found_until_they_leave_or_are_rejected(person):
    evidence = evidence_of([with_person(image, person) for image in footage()[:40]])
    learner = METHOD.learner(None)
    detector = learner.fit(evidence, SILENT, None)
    later = [with_person(image, person) for image in footage()[40:55]]
    assert finds_spot(detector, later)
    assert not finds_spot(detector, footage()[40:55])
    as_a_statue = learner.update(replace(evidence, labels=Labels(rejects=Boxes.of(SPOT, 7))), SILENT, None)
    assert as_a_statue.scorer is detector.scorer, "one more verdict must not start the learning again"
    assert not finds_spot(as_a_statue, later)


def test_a_verdict_on_frames_beyond_those_fitted_counts_without_a_new_fit():
    base, video, learner = RecordedDetector.of(candidates()), Yard(), METHOD.learner(None)

    def adapted_on(spans, labels):
        found = Boxes.join(base.boxes.on(span) for span in spans)
        return learner.update(Evidence(video, spans, base, found, labels), SILENT, None)

    first = adapted_on((range(51, 121),), Labels())
    second = adapted_on((range(1, 21), range(51, 121)), Labels(rejects=posts()[5]))
    assert second.scorer is first.scorer
    assert len(second.exemplars.xywh) > len(first.exemplars.xywh) == 0
    assert iou(second.exemplars.xywh, np.array([POST])).min() > 0.8


def test_the_detector_carries_nobody_over_a_pause_and_needs_no_clock(scene):
    """The frame after the pause gets the boxes of a fresh stream."""
    images = footage()[40:53]

    def last_boxes(times):
        stream = scene.start(all_candidates=True)
        return [
            stream.step(image, number, time)
            for number, (image, time) in enumerate(zip(images, times, strict=True), 1)
        ][-1].with_columns(frame=1)

    steady = np.arange(13) / scene.fps
    assert (
        last_boxes([*steady[:-1], 600]) == scene.detect(images[-1], all_candidates=True) != last_boxes(steady)
    )
    assert last_boxes([0] * 13) == last_boxes(steady)


def test_one_slip_does_not_lose_a_walker(evidence, scene):
    slip = evidence.detections.best_first()[0]
    found = detect_frames(adapted(replace(evidence, labels=Labels(rejects=slip))), evidence.video, slip.frame)
    assert nearest(slip, found.above(0.5))[0][0] > 0.5


def test_it_follows_the_light(scene):
    images = footage()[40:55]
    by_day, at_dusk = (
        detect_frames(scene, Pictures(lit), [15]).above(0.5)
        for lit in (images, [image // 2 + 5 for image in images])
    )
    assert 2 < len(at_dusk) <= len(by_day) + 1
    assert (nearest(by_day.above(0.98), at_dusk)[0] > 0.6).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda image: np.roll(image, (9, 14), (0, 1)),
        lambda image: image[:, ::-1],
        lambda image: image[:300],
        lambda image: np.hstack([image[:, :200] // 2, image[:, 200:]]),
    ],
)
def test_another_view_or_size_or_a_great_shadow_gets_the_bases_boxes(scene, change):
    image = change(footage()[50])
    assert scene.detect(image, all_candidates=True) == BASE.detect(image, all_candidates=True)


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        (lambda: footage()[:8], "too short"),
        (
            lambda: [image[40:340, 4 * n : 4 * n + 400] for n, image in enumerate(footage()[:30])],
            "camera moves",
        ),
        (lambda: [np.full((120, 160, 3), 90, np.uint8)] * 30, "finds nothing"),
    ],
)
def test_footage_with_nothing_to_learn_says_why(images, reason):
    with pytest.raises(NothingToLearn, match=reason):
        adapted(evidence_of(images()))


def test_it_cleans_up_another_tools_boxes_on_any_object():
    base, video = RecordedDetector.of(candidates()), Yard()
    labels = Labels(rejects=posts()[5])
    detector = adapted(Evidence(video, (range(1, 101),), base, base.boxes.on(range(1, 101)), labels))
    later = range(101, 151)
    before, after = (detect_frames(one, video, later) for one in (base, detector))
    assert Curve.of(match(after, truth().on(later))).ap > max(
        0.98, Curve.of(match(before, truth().on(later))).ap
    )
    assert iou(after.above(0.5).xywh, np.array([POST])).max() < 0.5
