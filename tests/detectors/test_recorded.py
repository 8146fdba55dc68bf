import numpy as np
import pytest

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.file import load_detector, save_detector, to_bytes
from workbench.detectors.recorded import RecordedDetector, feed, needs_detections

IMAGE = np.zeros((8, 8, 3), np.uint8)
BOXES = Boxes.of([(0, 0, 9, 30), (5, 0, 9, 90), (9, 0, 9, 90)], [2, 7, 2], [0.2, 0.8, 0.9])


def test_each_frame_gets_its_own_boxes_best_first():
    detector = RecordedDetector.of(BOXES)
    assert detector.start(all_candidates=True).step(IMAGE, 2) == BOXES[[2, 0]]
    assert detector.start().step(IMAGE, 2) == BOXES[2]
    assert detector.with_min_height(50).start(all_candidates=True).step(IMAGE, 2) == BOXES[2]
    assert not len(detector.start().step(IMAGE, 3))


@pytest.mark.parametrize(
    ("scores", "shown"),
    [([5, 6, 8, 70, 90], 2), ([-3, -2.9, 1, 1.2], 2), ([-1, -1], 2), ([0.01, 0.02, 0.3], 1), ([], 0)],
)
def test_the_threshold_suits_any_scale(scores, shown):
    boxes = Boxes.of([(0, 0, 9, 9)] * len(scores), score=scores)
    assert len(RecordedDetector.of(boxes).detect(IMAGE)) == shown


def test_its_file_holds_no_boxes_and_asks_for_them(tmp_path):
    assert to_bytes(RecordedDetector.of(BOXES)) == to_bytes(RecordedDetector.of(BOXES[1]))
    save_detector(RecordedDetector.of(BOXES), tmp_path / "a.detector")
    loaded = load_detector(tmp_path / "a.detector")
    assert needs_detections(loaded)
    with pytest.raises(WorkbenchError, match="--detections"):
        loaded.start()
    assert feed(loaded, BOXES).start().step(IMAGE, 7) == BOXES[1]


def test_boxes_keep_their_classes_by_name():
    boxes, names = BOXES.with_columns(frame=1, class_id=[0, 1, 2]), ("van", "person", "truck")
    detector = RecordedDetector.of(boxes, names).with_classes(["Person", "van,truck"])
    assert detector.card.classes == ("person", "van,truck")
    assert detector.detect(IMAGE, all_candidates=True).class_id.tolist() == [1, 0, 1]
    fed = feed(detector, boxes, ("person", "dog", "Van")).detect(IMAGE, all_candidates=True)
    assert fed == boxes[[2, 0]].with_columns(class_id=[1, 0])
    with pytest.raises(WorkbenchError, match="not of person"):
        feed(detector, boxes, ("cat", "dog", "fox"))
    with pytest.raises(WorkbenchError, match="more classes than names"):
        RecordedDetector.of(boxes)
