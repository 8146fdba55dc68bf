import json

import numpy as np
import pytest
from pycocotools.coco import COCO

from tests.formats.samples import BOX, FOOTAGE, LABELS, SHARES, VOC, picture, rows, saved
from workbench.core.errors import WorkbenchError
from workbench.formats.annotations import Footage
from workbench.formats.pairing import read_pair
from workbench.formats.stills import read_stills
from workbench.formats.table import (
    convert,
    read_detections,
    read_truth,
    write_detections,
    write_labels,
)


def coco(path, images, boxes=(), classes=("person",)):
    """`images` maps ids to names, and `boxes` are (image id, category id, iscrowd)."""
    document = {
        "images": [
            {"id": key, "file_name": name, "width": 200, "height": 100} for key, name in images.items()
        ],
        "annotations": [
            {"image_id": i, "category_id": c, "iscrowd": crowd, "bbox": BOX} for i, c, crowd in boxes
        ],
        "categories": [{"id": key, "name": name} for key, name in enumerate(classes, 1)],
    }
    return saved(path, json.dumps(document))


def test_pycocotools_reads_what_is_written(tmp_path):
    write_labels(tmp_path / "truth.json", LABELS, footage=FOOTAGE)
    write_detections(tmp_path / "found.json", LABELS.objects.with_columns(score=0.5))
    truth = COCO(tmp_path / "truth.json")
    assert {key: len(truth.imgToAnns[key]) for key in truth.imgs} == {2: 1, 3: 2, 5: 0, 6: 2}
    assert truth.imgs[5] == {"id": 5, "file_name": "frame_000004.jpg", "width": 200, "height": 100}
    found = truth.loadRes(str(tmp_path / "found.json")).imgToAnns[2][0]
    assert (found["bbox"], found["score"], truth.cats[found["category_id"]]["name"]) == (
        [10.5, 20, 30, 60],
        0.5,
        "person",
    )


@pytest.mark.parametrize(
    ("images", "footage", "frames"),
    [
        ({1: "000001.jpg", 2: "000003.jpg"}, None, [1, 2]),
        ({1: "000001.jpg", 2: "000003.jpg"}, FOOTAGE, [1, 3]),
        ({1: "cam2_0040_v3.jpg", 2: "cam2_0100_v3.jpg"}, FOOTAGE, [40, 100]),
        ({0: "x.jpg", 1: "y.jpg"}, None, [1, 2]),
        ({1: "frame_000005.PNG", 2: "frame_000010.PNG"}, None, [6, 11]),
        ({"b": "b10.jpg", "a": "a9.jpg"}, None, [2, 1]),
        ({1: "y.jpg", 2: "x.jpg"}, None, [2, 1]),
        ({901: "gate_30.jpg", 17: "gate_10.jpg"}, None, [30, 10]),
        ({0: "34173cb3-gate_30.jpg", 1: "12345678-gate_10.jpg"}, FOOTAGE, [30, 10]),
        ({0: "34173cb3__gate_30.jpg", 1: "d3d94468__gate_10.jpg"}, None, [30, 10]),
        ({0: f"gate_30_jpg.rf.{'a1' * 16}.jpg", 1: f"gate_10_png.rf.{'7f' * 16}.jpg"}, FOOTAGE, [30, 10]),
        ({0: "gate_30-0c9e1f3a.jpg", 1: "gate_10-b7d20e55.jpg"}, FOOTAGE, [30, 10]),
        ({0: "images/34173cb3-c.jpg", 1: "images/d3d94468-a.jpg"}, "abc", [3, 1]),
        ({0: "20240101-30.jpg", 1: "20240101-10.jpg"}, FOOTAGE, [30, 10]),
        ({7: "C:\\shots\\c.jpg", 8: "a.jpg"}, "abc", [3, 1]),
    ],
)
def test_which_frame_a_picture_is(tmp_path, images, footage, frames):
    if isinstance(footage, str):
        footage = Footage((200, 100), [tmp_path / f"{name}.png" for name in footage])
    path = coco(tmp_path / "a.json", images, [(key, 1, 0) for key in images])
    assert read_truth(path, footage=footage).objects.frame.tolist() == frames


def test_labels_for_other_pictures_are_refused(tmp_path):
    with pytest.raises(WorkbenchError, match=r"picture 'z\.jpg'"):
        read_truth(coco(tmp_path / "a.json", {1: "z.jpg"}), footage=Footage((9, 9), [tmp_path / "a.png"]))


def test_names_that_tell_no_frame_of_a_video_are_refused(tmp_path):
    for name in ("gate_1_x9f", "gate_2_a01"):
        saved(tmp_path / f"{name}.txt", "")
    with pytest.raises(WorkbenchError, match="do not tell which frames"):
        read_truth(tmp_path, footage=FOOTAGE)


def test_results_take_their_frames_and_classes_from_the_truth(tmp_path):
    truth = coco(tmp_path / "a.json", {0: "x.jpg", 1: "y.jpg"}, [(1, 2, 0)], ("car", "person"))
    results = [{"image_id": 1, "category_id": kind, "bbox": BOX, "score": kind / 4} for kind in (1, 2)]
    path = saved(tmp_path / "b.json", json.dumps(results))
    found, labels = read_pair(path, truth)
    assert (rows(found), found.score.tolist()) == (rows(labels.objects), [0.5])
    assert read_pair(path, truth, "car")[0].score.tolist() == [0.25]
    saved(tmp_path / "yolo/y.txt", f"0 {SHARES} 0.25\n1 {SHARES} 0.5")
    found, _ = read_pair(tmp_path / "yolo", truth)
    assert (rows(found), found.score.tolist()) == (rows(labels.objects), [0.5])


def test_yolo_predictions_keep_their_numbers_against_sparse_truth(tmp_path):
    write_labels(tmp_path / "truth.json", LABELS, footage=FOOTAGE)
    for frame in (2, 4):
        saved(tmp_path / f"yolo/gate_{frame}.txt", f"0 {SHARES} 0.5")
    assert read_pair(tmp_path / "yolo", tmp_path / "truth.json")[0].frame.tolist() == [2, 4]


def test_yolo_tells_empty_from_not_reviewed(tmp_path):
    for name in "abc":
        picture(tmp_path / f"images/{name}.jpg")
    saved(tmp_path / "labels/a.txt", "")
    saved(tmp_path / "labels/c.txt", f"\ufeff0 {SHARES}\r\n\r\n".replace(".", ","))
    for source in (tmp_path, tmp_path / "labels"):
        truth = read_truth(source)
        assert (rows(truth.objects), truth.complete) == ([(3, -1, *BOX)], {1, 3})


@pytest.mark.parametrize(
    ("line", "score", "track"),
    [
        (f"0 {SHARES} 0.75", 0.75, -1),
        (f"0 {SHARES} 12", 1, 12),
        (f"0 {SHARES} 0.75 12", 0.75, 12),
        ("0 0.4 0.25 0.6 0.3 0.6 0.75 0.45 0.7", 1, -1),
        (f"0 {SHARES}" + " 0.5 0.5 2" * 4, 1, -1),
    ],
    ids=["score", "track", "both", "outline", "key points"],
)
def test_what_may_follow_a_yolo_box(tmp_path, line, score, track):
    found = read_detections(saved(tmp_path / "gate_5.txt", line).parent, footage=FOOTAGE)
    assert (rows(found), found.score.tolist()) == ([(5, track, *BOX)], [score])


def test_key_points_that_look_like_an_outline(tmp_path):
    saved(tmp_path / "data.yaml", "names: {0: person}\nkpt_shape: [2, 2]")
    saved(tmp_path / "labels/1.txt", f"0 {SHARES} 0.1 0.1 0.9 0.9")
    assert rows(read_truth(tmp_path, footage=FOOTAGE).objects) == [(1, -1, *BOX)]


def test_yolo_needs_a_size_and_shares(tmp_path):
    with pytest.raises(WorkbenchError, match=r"1\.txt has no picture beside it.*--video"):
        read_truth(saved(tmp_path / "1.txt", f"0 {SHARES}").parent)
    with pytest.raises(WorkbenchError, match=r"1\.txt row 1 is not a class and four shares"):
        read_truth(saved(tmp_path / "1.txt", "0 100 50 40 50").parent, footage=FOOTAGE)


def lay_out(root, layout):
    """A dog on picture a, and nothing on b."""
    if layout == "coco":
        folder, source = "images", root
        coco(root / "_annotations.coco.json", {1: "a.jpg", 2: "b.jpg"}, [(1, 1, 0)], ["dog"])
    elif layout == "coco's own":
        folder, source = "val2017", root / "annotations/instances_val2017.json"
        coco(source, {139: "a.jpg", 285: "b.jpg"}, [(139, 1, 0)], ["dog"])
    elif layout == "voc":
        folder, source = "JPEGImages", root
        box = "<bndbox><xmin>81</xmin><ymin>26</ymin><xmax>120</xmax><ymax>75</ymax></bndbox>"
        saved(root / "Annotations/a.xml", f"<annotation><object><name>dog</name>{box}</object></annotation>")
        saved(root / "Annotations/b.xml", "<annotation/>")
        saved(root / "ImageSets/Main/train.txt", "a\nb")
    elif layout == "darknet":
        folder, source = "obj_train_data", root
        saved(root / "obj.names", "cat\ndog\n")
        saved(root / "train.txt", "data/obj_train_data/a.jpg")
        saved(root / "obj_train_data/a.txt", f"1 {SHARES}")
    else:
        folder, source = f"images/{'train' * (layout != 'yolo, flat')}", root / "data.yaml"
        saved(source, "names: [cat, dog]")
        saved(root / folder.replace("images", "labels") / "a.txt", f"1 {SHARES}")
    for name in ("README.dataset.txt", "README.roboflow.txt", "LICENSE.txt"):
        saved(root / name, "Some words")
    for name in "ab":
        picture(root / folder / f"{name}.jpg")
    return source


@pytest.mark.parametrize("layout", ["coco", "coco's own", "voc", "darknet", "yolo, flat", "yolo, in parts"])
def test_stills_in_every_usual_layout(tmp_path, layout):
    name, (first, second) = read_stills(lay_out(tmp_path, layout))
    assert (name, first.path.name, second.path.name) == ("dog", "a.jpg", "b.jpg")
    assert first.path.is_file() and np.allclose(first.objects, [BOX])
    assert second.objects.shape == second.ignored.shape == (0, 4)


def test_a_stray_score_does_not_turn_labels_into_detections(tmp_path):
    path = coco(tmp_path / "a.json", {1: "a.jpg", 2: "b.jpg"}, [(1, 1, 0), (1, 1, 1)])
    saved(path, path.read_text().replace('"iscrowd": 0', '"iscrowd": 0, "score": 0.9'))
    assert convert(path, tmp_path / "b.xml") == []
    assert (len(read_truth(tmp_path / "b.xml").ignored), read_truth(tmp_path / "b.xml").complete) == (
        1,
        {1, 2},
    )


def test_parts_of_a_set_may_share_names(tmp_path):
    for part in ("train", "val"):
        picture(tmp_path / part / "1.jpg")
        saved(tmp_path / part / "1.xml", VOC)
    _, stills = read_stills(tmp_path)
    assert [(still.path.parent.name, len(still.objects), len(still.ignored)) for still in stills] == [
        ("train", 1, 1),
        ("val", 1, 1),
    ]


def test_stills_of_several_classes_need_a_choice(tmp_path):
    path = coco(tmp_path / "labels.json", {1: "a.jpg"}, [(1, 1, 0), (1, 2, 0), (1, 2, 1)], ["cat", "dog"])
    with pytest.raises(WorkbenchError, match=r"several classes \(cat, dog\)"):
        read_stills(path)
    with pytest.raises(WorkbenchError, match="no class 'cow'"):
        read_stills(path, "cow")
    with pytest.raises(WorkbenchError, match=r"'a\.jpg', which is not in"):
        read_stills(path, "dog")
    picture(tmp_path / "a.jpg")
    for wanted, objects in (("Dog", 1), ("cat,dog", 2)):
        (still,) = read_stills(path, wanted)[1]
        assert (len(still.objects), len(still.ignored)) == (objects, 1)
