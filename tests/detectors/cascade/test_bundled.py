from dataclasses import replace

import cv2
import numpy as np
import pytest

import workbench
from tests.support.campus import Pictures, check_frames, scaled
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import bundled
from workbench.core.overlap import iou
from workbench.detectors.file import BUNDLED, save_detector
from workbench.detectors.run import detect_frames
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match, pedestrian


def curve(change=lambda image: image, factor=1.0, min_height=50):
    images, labels = check_frames(6)
    stream = workbench.load().with_min_height(min_height).start(all_candidates=True)
    found = Boxes.join(stream.step(change(image), number) for number, image in images.items())
    return Curve.of(match(found, scaled(labels, factor), pedestrian(min_height)))


def clearest_person():
    image = next(iter(check_frames(6)[0].values()))
    return image, workbench.load().detect(image).xywh[0]


def test_it_finds_the_people_at_its_default_threshold():
    point = curve().at(workbench.load().card.threshold)
    assert min(point.precision, point.recall) > 0.8
    assert bundled(BUNDLED).stat().st_size < 15e6


def test_it_finds_people_from_20_pixels_tall():
    assert (
        curve(lambda image: cv2.resize(image, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA), 0.3, 20).ap
        > 0.8
    )


def test_it_finds_people_in_dim_noisy_grey():
    def night(image):
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) / 4 + np.random.default_rng(0).normal(
            8, 2, image.shape[:2]
        )
        return cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)

    assert curve(night).ap > 0.8


@pytest.mark.parametrize("kept", [(-1, 0, 2, 1), (-2, -1, 0.7, 2), (0.3, -1, 3, 2), (-1, -1, 2, 0.78)])
def test_it_finds_someone_who_fills_the_frame_or_is_cut_by_its_edge(kept):
    image, box = clearest_person()
    left, top, right, bottom = np.maximum(np.tile(box[:2], 2) + np.tile(box[2:], 2) * kept, 0).astype(int)
    found = workbench.load().with_min_height(40).detect(image[top:bottom, left:right], all_candidates=True)
    assert iou(found.xywh[:3], (box - (left, top, 0, 0))[None]).max() > 0.5


@pytest.mark.parametrize("size", [(1, 1), (5, 900), (900, 5), (64, 64)])
def test_a_blank_or_tiny_picture_holds_nobody(size):
    assert len(workbench.load().detect(np.zeros((*size, 3), np.uint8))) == 0


@pytest.mark.parametrize(
    "image", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_other_arrays_are_refused(image):
    with pytest.raises(WorkbenchError, match="BGR uint8"):
        workbench.load().detect(image)


def test_threads_and_reloading_give_the_same_boxes(tmp_path):
    video, detector = Pictures(list(check_frames(6)[0].values())), workbench.load()
    save_detector(detector, tmp_path / "copy.detector")
    copy = workbench.load(tmp_path / "copy.detector")
    assert detect_frames(detector, video) == detect_frames(copy, video, threads=3)
    assert (copy.offline.cells == detector.offline.cells).all()


def test_a_test_on_a_feature_that_does_not_exist_is_refused(tmp_path):
    detector = workbench.load()
    tests = detector.verifier.trees.tests.copy()
    tests[5, 0, 1] = 32000
    verifier = replace(detector.verifier, trees=replace(detector.verifier.trees, tests=tests))
    save_detector(replace(detector, verifier=verifier), tmp_path / "bad.detector")
    with pytest.raises(WorkbenchError, match="feature that does not exist"):
        workbench.load(tmp_path / "bad.detector")
