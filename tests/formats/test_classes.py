import json
from dataclasses import replace

import pytest

from tests.formats.samples import FOOTAGE, LABELS, rows, saved
from workbench.core.errors import WorkbenchError
from workbench.formats.pairing import read_pair
from workbench.formats.table import (
    classes_in,
    convert,
    read_boxes,
    read_detections,
    read_rejects,
    read_truth,
    write_detections,
    write_labels,
)

BOTH = ("person", "car")
TWO = replace(LABELS, objects=LABELS.objects.with_columns(class_id=[1, 1, 1, 0]), classes=BOTH)
NAMES = ["a.txt", "a.xml", "a.json", "voc", "yolo"]


def by_class(boxes, count=2):
    return [rows(boxes.of_class(kind).with_columns(track=0)) for kind in range(count)]


def mot(path, *classes):
    return saved(path, "".join(f"1,{n},{n},0,5,9,1,{kind},1\n" for n, kind in enumerate(classes)))


@pytest.mark.parametrize("name", NAMES)
def test_classes_come_back_in_the_order_asked_for(tmp_path, name):
    write_labels(tmp_path / name, TWO, footage=FOOTAGE)
    again = read_truth(tmp_path / name, ["CAR", "person"], FOOTAGE)
    assert (again.classes, by_class(again.objects)[::-1]) == (("CAR", "person"), by_class(TWO.objects))
    assert sorted(classes_in(tmp_path / name, FOOTAGE, ["CAR"])) == ["CAR", "person"]
    assert len(read_truth(tmp_path / name, footage=FOOTAGE).objects) == 1
    assert len(read_truth(tmp_path / name, "person,car", FOOTAGE).objects.of_class(0)) == 4
    for wanted in ("person", "car", BOTH):
        assert len(read_truth(tmp_path / name, wanted, FOOTAGE).ignored) == (name != "yolo")


@pytest.mark.parametrize("name", ["b.txt", "b.xml", "b.json"])
@pytest.mark.parametrize("truth", NAMES)
def test_detections_meet_their_truth_class_by_class(tmp_path, name, truth):
    write_labels(tmp_path / "truth" / truth, TWO, footage=FOOTAGE)
    write_detections(tmp_path / name, TWO.objects, classes=BOTH)
    found, labels = read_pair(tmp_path / name, tmp_path / "truth" / truth, BOTH, FOOTAGE)
    assert by_class(found) == by_class(labels.objects) == by_class(TWO.objects)


def test_column_eight_is_the_place_in_the_list(tmp_path):
    write_detections(path := tmp_path / "found.txt", TWO.objects, classes=BOTH)
    assert [line.split(",")[7:] for line in path.read_text().split()] == [["2", "1"]] * 3 + [["1", "1"]]
    assert list(tmp_path.iterdir()) == [path] and read_detections(path, BOTH) == TWO.objects
    write_labels(truth := tmp_path / "truth/gt.txt", TWO)
    assert read_pair(path, truth)[1].classes == BOTH
    assert len(read_pair(path, truth, "car")[0]) == 3


def test_unnamed_boxes_are_the_one_wanted_class(tmp_path):
    for content in ("1,1,0,0,5,9,1,1,-1,-1", "1,1,0,0,5,9,1,1,1", "1,1,0,0,5,9"):
        truth = read_truth(saved(tmp_path / "a.txt", content), ["fly"])
        assert (truth.classes, len(truth.objects), classes_in(tmp_path / "a.txt")) == (("fly",), 1, ())
    with pytest.raises(WorkbenchError, match="does not say which of person, car"):
        read_boxes(tmp_path / "a.txt", BOTH)
    assert read_rejects(tmp_path / "a.txt", BOTH).class_id.tolist() == [0, 1]


def test_a_file_says_nothing_of_a_class_that_it_lacks(tmp_path):
    write_labels(path := tmp_path / "a.json", LABELS, object_name="car")
    assert read_truth(path, BOTH).complete_by_class == (frozenset(), LABELS.complete)
    with pytest.raises(WorkbenchError, match="no class 'person'"):
        read_truth(path, "person")
    assert len(read_truth(path, "person", strict=False).objects) == 4


def test_a_frame_is_written_as_complete_only_if_it_is_so_for_every_class(tmp_path):
    labels = replace(TWO, complete_by_class=(TWO.complete, frozenset({2, 3})))
    assert (
        "2 frames taken as partly labelled" in write_labels(tmp_path / "a.json", labels, footage=FOOTAGE)[0]
    )
    assert read_truth(tmp_path / "a.json", BOTH).complete == {2, 3}


def test_mot16s_numbers_are_not_taken_for_places(tmp_path):
    truth = read_truth(mot(tmp_path / "a.txt", 1, 3, 7), BOTH)
    assert (truth.objects.class_id.tolist(), len(truth.ignored)) == ([0, 1], 1)


def test_a_labels_txt_of_boxes_names_no_classes(tmp_path):
    mot(tmp_path / "labels.txt", 1)
    assert len(read_truth(mot(tmp_path / "a.txt", 1, 2), BOTH).objects) == 2


def test_a_list_that_is_there_is_followed_and_never_changed(tmp_path):
    listed = saved(tmp_path / "labels.txt", "dog\ncar\nperson\n")
    write_labels(tmp_path / "a.txt", TWO)
    assert by_class(read_truth(tmp_path / "a.txt", BOTH).objects) == by_class(TWO.objects)
    write_labels(tmp_path / "b.txt", LABELS, object_name="fly")
    assert len(read_truth(tmp_path / "b.txt", "fly").objects) == 4
    with pytest.raises(WorkbenchError, match="misread"):
        write_labels(tmp_path / "c.txt", replace(TWO, classes=("fly", "car")))
    assert listed.read_text() == "dog\ncar\nperson\n"


def test_convert_keeps_the_named_classes(tmp_path):
    convert(mot(tmp_path / "a.txt", 1, 3, 4, 5), tmp_path / "b.json", classes=["car", "bicycle,motorbike"])
    categories = json.loads((tmp_path / "b.json").read_text())["categories"]
    assert [each["name"] for each in categories] == ["car", "bicycle,motorbike"]


@pytest.mark.parametrize(
    ("names", "numbers", "wanted"),
    [
        (["person", "car"], [1, 2], "car"),
        (["person", "car"], [0, 1], "car"),
        ([*map(str, range(100, 179)), "toothbrush"], [1, 90], "toothbrush"),
    ],
)
def test_coco_results_against_yolo_truth(tmp_path, names, numbers, wanted):
    saved(tmp_path / "set/classes.txt", "\n".join(names))
    saved(tmp_path / "set/labels/1.txt", f"{len(names) - 1} 0.5 0.5 0.2 0.5")
    results = [{"image_id": 1, "category_id": n, "bbox": [0, 0, 5, 9], "score": n} for n in numbers]
    found, _ = read_pair(saved(tmp_path / "a.json", json.dumps(results)), tmp_path / "set", wanted, FOOTAGE)
    assert found.score.tolist() == numbers[1:]
