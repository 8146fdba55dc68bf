"""The bundled network."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.campus import Pictures, check_frames, pictures
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import bundled
from workbench.core.overlap import iou
from workbench.detectors.file import GENERAL, load_detector, load_general, to_bytes
from workbench.detectors.run import detect_frames
from workbench.project.jobs import score
from workbench.project.source import Source

VAN = np.array([[652, 44, 72, 60]])


def test_it_finds_people_and_the_parked_van():
    images, truth = check_frames(8)
    detector = load_general().with_min_height(45)
    found = Boxes.join(
        detector.start(all_candidates=True).step(image, number) for number, image in images.items()
    )
    assert score(found.of_class(0), truth, True, 45).ap > 0.9
    assert iou(VAN, found.of_class(1).above(0.5).xywh).max() > 0.5


def test_a_class_other_than_person_picks_it_as_the_base():
    image = next(iter(check_frames(1)[0].values()))
    both, cars = Source(classes=("Car", "person")).open(), Source(classes=("vehicle",)).open()
    assert (both.card.classes, Source(classes=("person",)).open().kind) == (("car", "person"), "cascade")
    assert both.detect(image).of_class(0) == cars.detect(image)
    with pytest.raises(WorkbenchError, match="has no class 'fly'"):
        Source(classes=("fly",)).open()


def test_its_file_is_small_and_is_written_back_unchanged(tmp_path):
    assert to_bytes(load_general()) == bundled(GENERAL).read_bytes()
    assert bundled(GENERAL).stat().st_size < 5e6
    (tmp_path / "cars.detector").write_bytes(to_bytes(load_general().with_classes(["car"])))
    assert load_detector(tmp_path / "cars.detector").with_classes(["person"]).parameters.reported == (0, -1)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (9000, 2), (33, 65)])
def test_any_picture_size_will_do(shape):
    assert len(load_general().detect(np.zeros((*shape, 3), np.uint8))) == 0


def test_a_stored_camera_detector_finds_what_it_found():
    """8-bit rounding differs a little among processors, so the boxes need not be exact."""
    stored = Path(__file__).parents[2] / "stored" / "net" / "2-net.detector"
    detector, expected = load_detector(stored), np.loadtxt(stored.with_suffix(".boxes"), delimiter=",")
    found = detect_frames(detector, Pictures(pictures(range(200, 204))), [4]).above(0.8)
    assert detector.holds_picture and len(detector.rejections.boxes) == 1
    assert len(found) == len(expected) and iou(expected, found.xywh).max(axis=1).min() > 0.9
