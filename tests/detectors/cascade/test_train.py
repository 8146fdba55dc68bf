from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.detectors.file import to_bytes
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match
from workbench.formats.stills import Still
from workbench.training.cascade.train import Recipe, split, train


def car_park(seed):
    """One cart, twice as wide as it is tall, among loose wheels and crates."""
    random = np.random.default_rng(seed)
    image = cv2.resize(
        random.integers(90, 200, (9, 12, 3), np.uint8), (200, 150), interpolation=cv2.INTER_CUBIC
    )
    for x, y, side in random.integers((0, 0, 6), (200, 150, 24), (3, 3)).tolist():
        cv2.circle(image, (x, y), side // 2, (20, 20, 20), -1)
        cv2.rectangle(
            image, (200 - x, y), (200 - x + 2 * side, y + side), random.integers(0, 255, 3).tolist(), -1
        )
    height = int(random.integers(26, 50))
    x, y = random.integers(0, (200 - 2 * height, 150 - height)).tolist()
    cv2.rectangle(
        image, (x, y), (x + 2 * height, y + 2 * height // 3), random.integers(0, 80, 3).tolist(), -1
    )
    for wheel in (x + height // 2, x + 3 * height // 2):
        cv2.circle(image, (wheel, y + 3 * height // 4), height // 4, (20, 20, 20), -1)
    return image, np.array([[x, y, 2 * height, height]], np.float32)


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("carts"), []
    for seed in range(50):
        image, boxes = car_park(seed)
        cv2.imwrite(str(folder / f"{seed}.png"), image)
        made.append(Still(folder / f"{seed}.png", boxes, boxes[:0]))
    return made


def test_it_learns_an_object_that_is_not_a_person(stills):
    detector = train(stills, "cart", recipe=Recipe(90, (16, 32), (32, 64)))
    assert detector.card.classes[0] == "cart"
    assert detector.verifier.window.aspect == 2
    assert Curve.from_json(detector.card.measured["validation"]).ap > 0.8
    stream, unseen = detector.start(all_candidates=True), dict(enumerate(map(car_park, range(100, 130)), 1))
    found = Boxes.join(stream.step(image, number) for number, (image, _) in unseen.items())
    truth = Boxes.join(Boxes.of(boxes, number) for number, (_, boxes) in unseen.items())
    assert Curve.of(match(found, Labels(truth, complete=frozenset(unseen)))).ap > 0.9


def test_the_seed_fixes_the_file_on_any_number_of_threads(stills):
    first, second = (
        to_bytes(train(stills, "cart", 3, threads, recipe=Recipe(24, (4,), (8,)))) for threads in (1, 3)
    )
    assert first == second


def test_too_few_objects_are_refused(stills):
    with pytest.raises(WorkbenchError, match="10 labelled objects"):
        train(stills[:6])


def test_a_few_stills_are_validated_on_one_that_has_objects():
    cars = np.tile(np.float32([0, 0, 20, 20]), (3, 1))
    stills = [Still(Path(f"{n}.jpg"), cars[: 0 if n == 4 else 3], cars[:0]) for n in range(12)]
    training, (held,) = split(stills)
    assert (len(training), len(held.objects)) == (11, 3)
    own = [replace(still, validation=n >= 10) for n, still in enumerate(stills)]
    assert split(own) == (own[:10], own[10:])


def test_an_unreadable_still_is_named(stills, tmp_path):
    (tmp_path / "cut.png").write_bytes(b"")
    with pytest.raises(WorkbenchError, match=r"cut\.png"):
        train([Still(tmp_path / "cut.png", stills[0].objects, stills[0].ignored), *stills])
