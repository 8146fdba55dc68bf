"""Labels as other tools really write them."""

import json
import math
import shutil
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.formats.samples import BOX, CVAT, FOOTAGE, LABELS, MOT, SHARES, VOC, picture, rows, saved
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.formats.annotations import Footage
from workbench.formats.pairing import read_pair
from workbench.formats.stills import read_stills
from workbench.formats.table import (
    convert,
    read,
    read_detections,
    read_truth,
    write_detections,
    write_labels,
)

PERCENT = {"x": 40, "y": 25, "width": 20, "height": 50}


def as_json(path, document):
    return saved(path, json.dumps(document))


def data_set(names):
    """COCO, with a person on each picture. `names` is by id."""
    return {
        "images": [
            {"id": key, "file_name": name, "width": 200, "height": 100} for key, name in names.items()
        ],
        "annotations": [{"image_id": key, "category_id": 0, "bbox": BOX} for key in names],
        "categories": [{"id": 0, "name": "person"}],
    }


def yolo_shape(kind, box, random):
    """A row's numbers for a box in shares, given by its centre and size."""
    centre, size = box[:2], box[2:]
    if kind in ("outline", "four corners"):
        turns = (
            np.arange(count := 4 * random.integers(1, 9) if kind == "outline" else 4) * 2 * math.pi / count
        )
        return (centre + size / 2 * np.column_stack([np.cos(turns), np.sin(turns)])).ravel()
    points = centre + size * random.uniform(-0.5, 0.5, (17, 2))
    third = {"visibility": random.integers(0, 3, (17, 1)), "confidence": random.uniform(0.3, 1, (17, 1))}
    return box if kind == "box" else np.append(box, np.hstack([points, third.get(kind, np.zeros((17, 0)))]))


@pytest.mark.parametrize("first_id", [None, 0, 7])
@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("kind", ["box", "outline", "four corners", "points", "visibility", "confidence"])
def test_yolo_rows_of_every_shape_with_every_ending(tmp_path, kind, scored, first_id):
    random, expected = np.random.default_rng(len(kind)), []
    for frame in (1, 2, 3):
        lines = []
        for place in range(2):
            box = np.append(random.uniform(0.3, 0.7, 2), random.uniform(0.1, 0.5, 2))
            track = -1 if first_id is None else first_id + place
            ending = [0.75] * scored + [track] * (track >= 0)
            lines.append(" ".join(f"{value:g}" for value in (0, *yolo_shape(kind, box, random), *ending)))
            expected.append(
                [frame, track, *(np.append(box[:2] - box[2:] / 2, box[2:]) * [200, 100, 200, 100])]
            )
        saved(tmp_path / f"gate_{frame}.txt", "\n".join(lines))
    found = read_detections(tmp_path, footage=FOOTAGE)
    np.testing.assert_allclose(rows(found), sorted(expected), atol=0.01)
    assert set(found.score) == {0.75 if scored else 1}


@pytest.mark.parametrize(
    "corners", ["0.4 0.25 0.6 0.25 0.6 1 0.4 1", "0.4 0.25 0.6 0.25 0.5 1\n0 .1 .1 .2 .2 .1 .3"]
)
def test_an_outline_that_ends_on_the_edge_has_no_id(tmp_path, corners):
    saved(tmp_path / "1.txt", f"0 {corners}")
    assert rows(read_truth(tmp_path, footage=FOOTAGE).objects)[-1] == (1, -1, 80, 25, 40, 75)


@pytest.mark.parametrize(
    ("place", "description"),
    [
        ("config/a.yaml", "path: ../set\ntrain: images/train\nval: images/val"),
        ("config/a.yaml", "path: {root}/set\ntrain: [images/train]\nval: images/val\ntest:"),
        ("set/a.yaml", "path: /gone\ntrain: images/train\nval: images\\val"),
        ("set/a.yaml", "train: ../images/train\nval: ../images/val"),
        ("set/a.yaml", "path: .\ntrain: train.txt\nval: val.txt"),
    ],
)
def test_a_yolo_description_is_followed(tmp_path, place, description):
    for name in ("train/1", "val/2", "old/3"):
        picture(tmp_path / f"set/images/{name}.jpg")
        saved(tmp_path / f"set/labels/{name}.txt", f"0 {SHARES}")
    saved(tmp_path / "set/train.txt", "./images/train/1.jpg\n")
    saved(tmp_path / "set/val.txt", "data/images/val/2.jpg\n")
    name, stills = read_stills(saved(tmp_path / place, f"{description.format(root=tmp_path)}\nnames: [dog]"))
    found = [(still.path.stem, len(still.objects), still.validation) for still in stills]
    assert (name, found) == ("dog", [("1", 1, False), ("2", 1, True)])


def test_a_yolo_description_that_leads_nowhere_is_refused(tmp_path):
    with pytest.raises(WorkbenchError, match="'images/train', which is not there"):
        read_truth(saved(tmp_path / "a.yaml", "path: ../gone\ntrain: images/train\nnames: [dog]"))


@pytest.mark.parametrize("ids", [(1, 2), (0, 1), (901, 17)])
def test_the_detections_tell_that_pictures_are_frames(tmp_path, ids):
    truth = as_json(
        tmp_path / "a.json", data_set(dict(zip(ids, ["gate_10.jpg", "gate_30.jpg"], strict=True)))
    )
    for name in ("found.txt", "found.json"):
        write_detections(tmp_path / name, Boxes.of([BOX] * 30, range(1, 31)))
        found, labels = read_pair(tmp_path / name, truth)
        assert (labels.complete, found.frame.max()) == ({10, 30}, 30)


def test_detections_that_share_no_frame_with_the_pictures_are_refused(tmp_path):
    write_detections(tmp_path / "found.txt", Boxes.of([BOX], 50))
    with pytest.raises(WorkbenchError, match="none of its pictures"):
        read_pair(tmp_path / "found.txt", as_json(tmp_path / "a.json", data_set({1: "a.jpg", 2: "b.jpg"})))


@pytest.mark.parametrize(
    "names", [("a.jpg", "b.jpg"), ("gate_mp4-0_jpg.rf.a1.jpg", "gate_mp4-1_jpg.rf.b2.jpg")]
)
def test_neither_ids_nor_places_in_a_sample_are_frames_of_a_video(tmp_path, names):
    with pytest.raises(WorkbenchError, match="do not tell which frames"):
        read_truth(as_json(tmp_path / "a.json", data_set(dict(enumerate(names)))), footage=FOOTAGE)


def test_stills_that_were_resized_after_labelling(tmp_path):
    picture(tmp_path / "a.jpg", (100, 50))
    (still,) = read_stills(as_json(tmp_path / "a.json", data_set({1: "a.jpg"})))[1]
    assert still.objects.tolist() == [[40, 12.5, 20, 25]]


@pytest.mark.parametrize(
    "content",
    [
        "frame,x1,y1,x2,y2,confidence,class_name\n3,80,25,120,75,.9,Person\n3,0,0,5,9,.8,car",
        "frame,x1,y1,x2,y2,score,class\n,px,px,px,px,,\n3,80,25,120,75,.9,person.\n3,0,0,5,9,.8,car",
        "label;frame;x;y;w;h\ncar;3;0;0;5;9\nperson;3;80;25;40;50",
        "frame,x,y,w,h,class,name\n3,0,0,5,9,2,car\n3,80,25,40,50,0,person",
        "frame,x,y,w,h,label_id\n3,0,0,5,9,2\n3,80,25,40,50,0",
        "frame,id,x,y,w,h,what it is,camera\n3,-1,0,0,5,9,car,gate\n3,-1,80,25,40,50,person,gate",
        "3,-1,0,0,5,9,1,forklift\n3,-1,80,25,40,50,1,pedestrian",
    ],
)
def test_a_class_column_by_any_name(tmp_path, content):
    assert rows(read_detections(saved(tmp_path / "a.csv", content), "person")) == [(3, -1, *BOX)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "1,-1,120,75,-40,-50\n1,-1,-1,-1,-1,-1"),
        ("a.csv", "frame,x1,y1,x2,y2\n1,120,25,80,75"),
        ("a.json", '[{"image_id": 1, "bbox": [80, 75, 40, -50]}]'),
        (
            "a.xml",
            '<annotations><track><box frame="0" xtl="120" ytl="75" xbr="80" ybr="25"/></track></annotations>',
        ),
        (
            "1.xml",
            "<annotation><object><bndbox><xmin>120</xmin><ymin>75</ymin><xmax>81</xmax><ymax>26</ymax>"
            "</bndbox></object></annotation>",
        ),
    ],
)
def test_a_box_that_was_dragged_backwards(tmp_path, name, content):
    assert rows(read_truth(saved(tmp_path / name, content)).objects) == [(1, -1, *BOX)]


@pytest.mark.parametrize(("meta", "between"), [("", 0), ("<dumped>2024</dumped>", 1)])
def test_frames_that_were_deleted_in_cvat_are_not_filled_in(tmp_path, meta, between):
    marks = "".join(
        f'<box frame="{n}" keyframe="{between if n else 1}" xtl="0" ytl="0" xbr="5" ybr="9"/>'
        for n in (0, 1, 4, 5)
    )
    content = f"<annotations><meta><job><size>7</size></job>{meta}</meta><track>{marks}</track></annotations>"
    truth = read_truth(saved(tmp_path / "a.xml", content))
    assert (truth.objects.frame.tolist(), truth.complete) == ([1, 2, 5, 6], {1, 2, 5, 6})


def test_a_comma_in_xml_is_a_decimal_mark_only_if_the_file_shows_it(tmp_path):
    content = CVAT.replace('xbr="70"', 'xbr="70,125"')
    with pytest.raises(WorkbenchError, match="70,125, where the comma may mark decimals or thousands"):
        read_truth(saved(tmp_path / "a.xml", content))
    truth = read_truth(saved(tmp_path / "a.xml", content.replace('xtl="50"', 'xtl="50,5"')))
    assert rows(truth.objects)[-1] == (36, 0, 50.5, 10, 19.625, 50)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_no_letter_of_a_name_is_lost(tmp_path, encoding):
    names = ["Fußgänger", "vélo", "Größe", *([] if encoding == "cp1252" else ["άνθρωπος", "自行车"])]
    saved(tmp_path / "labels.txt", "\n".join(names).encode(encoding))
    coco = {
        "images": [],
        "annotations": [],
        "categories": [{"id": n, "name": x} for n, x in enumerate(names)],
    }
    for path in (
        saved(tmp_path / "a.txt", "1,1,0,0,5,9,1,1,1"),
        saved(tmp_path / "a.json", json.dumps(coco, ensure_ascii=False).encode(encoding)),
    ):
        notes = []
        assert list(read(path, notify=notes.append, every_class=True).classes.values()) == names
        assert not any("UTF-8" in note for note in notes)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("\n".join(["человек", "пешеход"]), "cp1251"),
        ("行人\n汽车", "gbk"),
        ("ひと\nくるま", "shift_jis"),
        ("pieszy\nciężarówka", "cp1250"),
    ],
)
def test_names_in_another_code_page_stay_apart_and_get_a_note(tmp_path, names, encoding):
    saved(tmp_path / "labels.txt", names.encode(encoding))
    notes = []
    found = read(saved(tmp_path / "a.txt", "1,1,0,0,5,9,1,1,1"), notify=notes.append, every_class=True)
    assert len(set(found.classes.values())) == 2 and any("UTF-8" in note for note in notes)


@pytest.mark.parametrize(("encoding", "stray"), [("utf-8-sig", b"# \xe4"), ("utf-16", b"\n")])
def test_a_stray_byte_costs_no_row(tmp_path, encoding, stray):
    path = saved(tmp_path / "a.txt", "1,1,0,0,5,9\n2,1,0,0,5,9\n".encode(encoding) + stray)
    assert read(path).boxes.frame.tolist() == [1, 2]


def test_labelme_and_x_anylabeling(tmp_path):
    shapes = {
        10: [{"shape_type": "rectangle", "points": [[120, 75], [80, 25]]}, {"shape_type": "point"}],
        20: [
            {"shape_type": "rectangle", "points": [[80, 25], [120, 25], [120, 75], [80, 75]], "group_id": 4}
        ],
        30: [
            {"points": [[80, 25], [90, 30], [85, 40]], "group_id": 4},
            {"points": [[120, 75]], "group_id": 4},
        ],
        40: [{"shape_type": "circle", "points": [[50, 50], [53, 54]], "difficult": True}],
        50: [],
    }
    for frame, some in shapes.items():
        document = {"shapes": [each | {"label": "person"} for each in some], "imagePath": "..\\old.jpg"}
        as_json(tmp_path / f"gate_{frame}.json", document | {"imageWidth": 200, "imageHeight": 100})
    truth = read_truth(tmp_path)
    assert rows(truth.objects) == [(10, -1, *BOX), (20, 4, *BOX), (30, 4, *BOX)]
    assert (rows(truth.ignored), truth.complete) == ([(40, -1, 45, 45, 10, 10)], set(shapes))
    assert rows(read_truth(tmp_path / "gate_10.json").objects) == [(10, -1, *BOX)]


def test_label_studio_pictures(tmp_path):
    size, named = {"original_width": 200, "original_height": 100}, {"rectanglelabels": ["person"]}
    turned = {"x": 60, "y": 25, "width": 25, "height": 40, "rotation": 90}
    annotations = {
        "/data/upload/1/ab12cd34-gate_10.jpg": [{"result": [size | {"value": PERCENT | named}]}],
        "/data/local-files/?d=my%20set/gate_20.jpg": [{"result": [size | {"value": turned | named}]}],
        "s3://set/gate_30.jpg?signed=1": [{"result": []}],
        "gate_40.jpg": [{"result": [], "was_cancelled": True}],
    }
    tasks = [{"data": {"image": name}, "annotations": each} for name, each in annotations.items()]
    truth = read_truth(as_json(tmp_path / "a.json", tasks))
    assert (rows(truth.objects), truth.complete) == ([(10, -1, *BOX), (20, -1, *BOX)], {10, 20, 30})
    least = [{"image": "gate_10.jpg", "label": [size | PERCENT | named], "annotation_id": 1}]
    assert rows(read_truth(as_json(tmp_path / "a.json", least)).objects) == [(10, -1, *BOX)]


@pytest.mark.parametrize(("fps", "frames"), [(24, [2, 3, 4, 47, 48]), (48, [3, 4, 5, 6, 7, 93, 94, 95, 96])])
def test_label_studio_video(tmp_path, fps, frames):
    keys = [(2, True, 40), (4, False, 50), (47, True, 40)]
    sequence = [PERCENT | {"frame": frame, "enabled": lasts, "x": x} for frame, lasts, x in keys]
    value = {"framesCount": 48, "duration": 2, "labels": ["person"], "sequence": sequence}
    task = {"data": {"video": "gate.mp4"}, "annotations": [{"result": [{"value": value}]}]}
    truth = read_truth(as_json(tmp_path / "a.json", [task]), footage=Footage((200, 100), fps=fps))
    assert (truth.objects.frame.tolist(), len(truth.complete)) == (frames, 2 * fps)
    assert [90, *BOX[1:]] in truth.objects.xywh.tolist()
    with pytest.raises(WorkbenchError, match="--video"):
        read_truth(tmp_path / "a.json")


@pytest.mark.parametrize(
    "name", ["a.txt", "gt/gt.txt", "a.xml", "annotations/instances_default.json", "yolo", "voc"]
)
@pytest.mark.parametrize("wrapper", ["", "export"])
def test_a_zip_reads_like_what_it_holds(tmp_path, name, wrapper):
    write_labels(inner := tmp_path / "in" / wrapper / name, LABELS, footage=FOOTAGE)
    archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in")
    assert read_truth(archive, footage=FOOTAGE) == read_truth(inner, footage=FOOTAGE)


def test_a_zipped_data_set_in_parts_can_be_trained_on(tmp_path):
    for part, name in (("train", "a.jpg"), ("valid", "b.jpg")):
        picture(tmp_path / "in" / part / name)
        as_json(tmp_path / "in" / part / "_annotations.coco.json", data_set({0: name}))
    _, stills = read_stills(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in"))
    assert [(each.path.is_file(), len(each.objects), each.validation) for each in stills] == [
        (True, 1, False),
        (True, 1, True),
    ]


def test_a_zip_neither_writes_nor_reads_outside_itself(tmp_path):
    saved(tmp_path / "private/labels/1.txt", f"0 {SHARES}")
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr(f"../../../../../../../..{tmp_path}/escaped.labels", "")
        archive.writestr("data.yaml", f"path: {tmp_path}/private\ntrain: images\nnames: [person]")
    with pytest.raises(WorkbenchError, match="not there"):
        read_truth(path, footage=FOOTAGE)
    assert not (tmp_path / "escaped.labels").exists()


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", MOT)
    with pytest.raises(WorkbenchError, match="save it as CSV"):
        read_truth(tmp_path / "a.xlsx")


def test_voc_is_written_as_datumaro_and_cvat_read_it(tmp_path):
    write_labels(folder := tmp_path / "voc", LABELS, footage=FOOTAGE, object_name="walker")
    listed = (folder / "ImageSets/Main/default.txt").read_text().split()
    assert listed == ["frame_000001", "frame_000002", "frame_000004", "frame_000005"]
    assert (folder / "labelmap.txt").read_text() == "walker:::\n"
    box = ElementTree.parse(folder / "Annotations/frame_000001.xml").find("object/bndbox")
    assert [float(side.text) for side in box] == [10.5, 20, 40.5, 80]
    source = "<source><database>Unknown</database></source>"  # labelImg's, whose pixels count from 1
    theirs = read_truth(saved(tmp_path / "1.xml", VOC.replace("<size>", f"{source}<size>")))
    assert rows(theirs.objects) == [(1, -1, 0, 0, 200, 100)]


def test_cvat_that_is_written_for_late_frames_reads_back(tmp_path):
    source = saved(tmp_path / "a.txt", "499999,1,0,0,5,9\n500000,1,0,0,5,9\n19000000,1,0,0,5,9")
    convert(source, tmp_path / "a.xml")
    assert read_truth(tmp_path / "a.xml") == read_truth(source)
