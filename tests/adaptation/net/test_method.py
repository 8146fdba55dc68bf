"""The `net` method, on made-up footage of things that no detector knows."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from tests.support.campus import Pictures, pictures
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.methods.net.method import NetLearner, NetSettings
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.core.progress import SILENT, Progress
from workbench.detectors.file import load_detector, load_general, save_detector, to_bytes
from workbench.detectors.run import detect_frames
from workbench.project.adapt import Adapter
from workbench.project.jobs import score
from workbench.project.source import Source

CLASSES = ("ring", "cross")
EARLY, LATE = range(1, 61), range(61, 91)


@cache
def pond(shake=0):
    """Rings and crosses that drift over grass."""
    rng, images, rows = np.random.default_rng(0), [], []
    grass = pictures((1,))[0][330:570, 20:340].copy()
    for _ in range(40):  # stones, by which a frame can be registered
        cv2.circle(grass, rng.integers(0, (320, 240)).tolist(), 3, (rng.integers(0, 60).item(),) * 3, -1)
    phases = rng.uniform(0, 6, (4, 2))
    for frame in range(1, 91):
        image, offset = grass.copy(), rng.integers(-shake, shake + 1, 2)
        for number, phase in enumerate(phases):
            centre = (80 + 160 * (number % 2), 60 + 120 * (number // 2)) + np.sin(phase + frame / 9) * (
                50,
                30,
            )
            x, y = centre.astype(int).tolist()
            if number in (0, 3):
                cv2.circle(image, (x, y), 13, (220, 220, 240), 4)
            else:
                cv2.drawMarker(image, (x, y), (200, 210, 220), cv2.MARKER_CROSS, 26, 4)
            rows.append((x - 15 + offset[0], y - 15 + offset[1], 30, 30, frame, number in (1, 2)))
        images.append(np.roll(image, offset[::-1], (0, 1)))
    table = np.array(rows)
    objects = Boxes.of(table[:, :4], table[:, 4], class_id=table[:, 5])
    return Pictures(images), Labels(objects, complete=frozenset(range(1, 91)), classes=CLASSES)


def adapter(video, classes=CLASSES, threads=2):
    base, names = Source(classes=classes).open_to_teach()
    return Adapter(video, base, frames=EARLY, threads=threads, classes=names)


def drawn(truth):
    return Labels(truth.objects.on(EARLY)[::27], classes=CLASSES)


@cache
def taught():
    video, truth = pond()
    return adapter(video).adapt(drawn(truth), settings={"steps": 160})


def test_a_few_drawn_boxes_teach_two_new_classes_at_the_exported_threshold(tmp_path):
    video, truth = pond()
    assert taught().improved and taught().method == "net"
    save_detector(taught().detector, tmp_path / "pond.detector")
    exported = load_detector(tmp_path / "pond.detector")
    found = detect_frames(exported, video, LATE, all_candidates=False)
    assert found == detect_frames(taught().detector, video, LATE, all_candidates=False)
    assert score(found, truth.on(LATE)).ap > 0.95 and len(found) <= 1.05 * len(truth.on(LATE).objects)


def test_footage_may_be_cut_anywhere_and_come_at_another_size():
    (video, truth), detector = pond(), taught().detector
    whole = detect_frames(detector, video)
    assert detect_frames(detector, video, [7, 50, 51, 88], threads=2) == whole.on([7, 50, 51, 88])
    halved = detect_frames(detector, Pictures([cv2.resize(each, (160, 120)) for each in video.images]), LATE)
    assert score(halved.with_columns(xywh=2 * halved.xywh), truth.on(LATE)).ap > 0.9


def test_it_rests_on_a_still_picture_and_wakes_for_an_object(monkeypatch):
    (video, _), detector = pond(), taught().detector
    empty, scans = cv2.resize(detector.background.picture, video.size), []
    scan = type(detector).scan
    monkeypatch.setattr(type(detector), "scan", lambda *given: scans.append(1) or scan(*given))
    found = detect_frames(detector, Pictures([empty] * 30 + video.images[:3]), all_candidates=False)
    assert len(scans) == 4 and found.frame.tolist()[:4] == [31] * 4


def test_a_shaking_camera_is_a_fixed_one():
    video, truth = pond(shake=4)
    result = adapter(video).adapt(truth.on([1, 20, 40, 60]), settings={"steps": 100}, guarded=False)
    assert result.detector.background is not None
    assert score(detect_frames(result.detector, video, LATE), truth.on(LATE)).ap > 0.95


def test_threads_and_previews_do_not_change_the_result():
    video, truth = pond()
    previews = []
    one = adapter(video, threads=1).adapt(drawn(truth), settings={"steps": 44}, guarded=False)
    two = adapter(video).adapt(drawn(truth), settings={"steps": 44}, guarded=False, preview=previews.append)
    assert to_bytes(one.detector) == to_bytes(two.detector)
    assert previews and all(each.detector.is_stateless for each in previews)


def test_stop_keeps_what_was_learned_so_far():
    (video, truth), progress = pond(), Progress()
    result = adapter(video).adapt(
        drawn(truth), settings={"steps": 20_000}, progress=progress, preview=lambda _: progress.stop()
    )
    assert result.improved and score(detect_frames(result.detector, video, LATE), truth.on(LATE)).ap > 0.3


@pytest.mark.parametrize("meanwhile", [False, True])
def test_corrections_are_learned_without_starting_again(meanwhile):
    video, truth = pond()
    rings, crosses = (
        truth.objects.on(EARLY).of_class(each)[::15].with_columns(class_id=0) for each in (0, 1)
    )
    first, then = (
        Labels(Boxes.join([rings, crosses]), classes=("ring",)),
        Labels(rings, crosses, classes=("ring",)),
    )
    newer = iter([None] * 45 + [then] * meanwhile)
    base = Source(classes=("ring",)).open_to_teach()[0]
    evidence = Evidence(
        video, (EARLY,), base, Boxes.of(), first, threads=2, newer_labels=lambda: next(newer, None)
    )
    learner = NetLearner(NetSettings(steps=160))
    detector = learner.fit(evidence, SILENT, lambda _: None)
    if not meanwhile:
        assert len(detect_frames(detector, video, [80], all_candidates=False)) == 4
        detector = learner.update(replace(evidence, labels=then), SILENT, lambda _: None)
    found = detect_frames(detector, video, [80], all_candidates=False)
    assert len(found) == 2 and iou(found.xywh, truth.objects.on(80).of_class(0).xywh).max(axis=0).min() > 0.5


def test_an_unknown_class_with_no_box_gets_a_message():
    result = adapter(pond()[0]).adapt(settings={"steps": 8})
    assert not result.improved and "draw a few boxes" in result.message


def test_a_camera_where_nobody_comes_does_not_make_it_forget_people():
    video = Pictures([np.full((120, 160, 3), 90, np.uint8)] * 60)
    labels = Labels(rejects=Boxes.of([[40, 30, 16, 40]], frame=5))
    result = adapter(video, ("person",)).adapt(labels, settings={"steps": 8}, guarded=False)
    assert np.array_equal(result.detector.weights.matrices["stem"], load_general().weights.matrices["stem"])
