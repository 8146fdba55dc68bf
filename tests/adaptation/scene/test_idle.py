"""Idle footage is passed without a scan, and nobody who enters it is missed."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.campus import Pictures
from tests.support.lawn import BASE, SPOT, footage, with_person
from workbench.core.boxes import Boxes
from workbench.core.overlap import iou
from workbench.detectors.recorded import RecordedDetector
from workbench.detectors.replay import Replay
from workbench.detectors.run import detect_frames
from workbench.detectors.scene.key_frames import KeyFrame, KeyFrameParameters
from workbench.detectors.scene.scorer import FrameScorer
from workbench.detectors.temporal_filter import TemporalFilter

KEY_EVERY = 50


@pytest.fixture
def scene(scene):
    """With key frames as close as on large footage, which keeps these clips short."""
    return replace(scene, key_frames=KeyFrameParameters(KEY_EVERY, max_stretch=1))


def test_small_frames_have_fewer_keys():
    assert [
        KeyFrameParameters().spacing(size) for size in ((3840, 2160), (1920, 1080), (768, 576), (32, 32))
    ] == [
        50,
        50,
        100,
        200,
    ]


def grainy(images, seed=0):
    noise = np.random.default_rng(seed).normal(0, 2, (7, *images[0].shape)).astype(np.int16)
    return [np.clip(image + noise[place % 7], 0, 255).astype(np.uint8) for place, image in enumerate(images)]


def test_a_picture_that_holds_still_is_scanned_on_key_frames_only(scene, monkeypatch):
    scans, detect = [], FrameScorer.detect
    monkeypatch.setattr(FrameScorer, "detect", lambda *given: (scans.append(1), detect(*given))[1])
    video = Pictures(grainy([footage()[45]] * (2 * KEY_EVERY + 10)))
    found = detect_frames(scene, video).above(scene.card.threshold)
    assert len(scans) == 3
    assert np.bincount(found.frame)[1:].min() >= 3, "those who stand there are reported throughout"


@pytest.mark.parametrize("seed", range(6))
def test_someone_who_appears_is_found_on_the_same_frame_as_without_resting(scene, person, seed, monkeypatch):
    random, still = np.random.default_rng(seed), footage()[45]
    arrival, fading, gain = random.integers(2, KEY_EVERY + 5), seed % 3 * 8 + 1, 1 - seed // 3 * 0.6
    shares = np.clip((np.arange(arrival + fading + 3) - arrival + 1) / fading, 0, 1)
    change = with_person(still, person).astype(np.float32) - still
    video = Pictures([(gain * (still + share * change)).astype(np.uint8) for share in shares])

    def frames_with_them():
        found = detect_frames(scene, video).above(scene.card.threshold)
        return found.frame[iou(found.xywh, SPOT)[:, 0] > 0.5].tolist()

    rested = frames_with_them()
    monkeypatch.setattr(KeyFrame, "still_shown_by", lambda *_: False)
    assert rested == frames_with_them() != []


def test_another_tools_boxes_count_on_every_frame_of_a_still_picture(scene):
    still = with_person(footage()[45], (np.zeros((84, 32, 3)), np.ones((84, 32), bool)))
    fed = Boxes.of(np.repeat(SPOT, 19, axis=0), np.arange(2, 21), 0.99)
    found = detect_frames(replace(scene, base=RecordedDetector.of(fed)), Pictures([still] * 20))
    assert found.frame[iou(found.xywh, SPOT)[:, 0] > 0.5].tolist() == list(range(2, 21))


@pytest.mark.parametrize("nested", [False, True])
def test_footage_that_stops_and_starts_gives_the_same_boxes_however_it_is_cut(scene, nested, monkeypatch):
    moving = footage()[40:46]
    video = Pictures(grainy([moving[0]] * 75 + moving + [moving[-1]] * 45))
    video.cuts = (110,)
    detector = replace(scene, base=scene, helper=BASE) if nested else scene
    whole, some = detect_frames(detector, video), [7, 49, 52, 53, 74, 79, 104, 112, 126]
    assert detect_frames(detector, video, threads=3) == whole
    assert Boxes.join(detect_frames(detector, video, [number]) for number in some) == whole.on(some)
    assert Replay(video).detect(detector, some, threads=2) == whole.on(some)
    monkeypatch.setattr(TemporalFilter, "repeats", lambda *_: False)
    assert detect_frames(detector, video) == whole
