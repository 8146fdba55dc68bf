import numpy as np
import pytest

from tests.formats.samples import LABELS, MOT, rows, saved
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.formats.table import read_boxes, read_detections, read_truth, write_detections, write_labels

CLEAN = Boxes.of(
    [[10.5, 20, 30, 60], [1100.25, -4, 31.5, 62], [12, 21, 30, 60]], [1, 1, 3], [0.9, 0.25, 0.875], [7, 8, 7]
)
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
GERMAN = MOT.replace(",", ";").replace(".", ",")


def each_line(change, text=MOT):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED_AGAIN = {
    "windows": MOT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": MOT.replace(",", "\t").encode("utf-16"),
    "utf-16 without its mark": MOT.encode("utf-16-le"),
    "a title in a code page": ("Камера 2\n" + MOT).encode("cp1251"),
    "old mac": MOT.replace("\n", "\r"),
    "spaces": MOT.replace(",", "  "),
    "spaces after commas": MOT.replace(",", ", "),
    "bars": MOT.replace(",", "|"),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": each_line(lambda line: '"' + line.replace(";", '","') + '"', GERMAN),
    "thousands": MOT.replace("1100.25", '"1,100.25"'),
    "german thousands": GERMAN.replace("1100,25", "1.100,25"),
    "rows in quotes": each_line(lambda line: f'"{line}"'),
    "header": HEADER + MOT,
    "header in another language": "Bild;Nr;Links;Oben;Breite;Höhe;Güte;a;b;c\n".encode("cp1252")
    + GERMAN.encode(),
    "title and empty rows": "sep=,\nGate camera 2,,,\n,,,\n"
    + HEADER
    + "\n"
    + MOT.replace("\n", "\n,,,,\n")
    + "# end",
    "trailing separators": each_line(lambda line: line + ",,"),
    "pandas": ",0,1,2,3,4,5,6,7,8,9\n" + "".join(f"{n},{line}\n" for n, line in enumerate(MOT.splitlines())),
    "numpy": each_line(lambda line: " ".join(f"{float(cell):.18e}" for cell in line.split(","))),
    "seven columns": MOT.replace(",-1,-1,-1", ""),
    "appended features": each_line(lambda line: line + ",0.1" * 8),
    "columns reversed": each_line(lambda line: ",".join(line.split(",")[::-1]), HEADER + MOT),
    "MOT's header": "<frame>, <id>, <bb_left>, <bb_top>, <bb_width>, <bb_height>, <conf>, <x>, <y>, <z>\n"
    + MOT,
    "named columns": "Score,X1,Y1,X2,Y2,Track ID,Frame\n"
    ".9,10.5,20,40.5,80,7,1\n.25,1100.25,-4,1131.75,58,8,1\n"
    ".875,12,21,42,81,7,3",
}


@pytest.mark.parametrize("content", SAVED_AGAIN.values(), ids=SAVED_AGAIN)
def test_a_file_saved_again_reads_like_a_clean_one(tmp_path, content):
    assert read_detections(saved(tmp_path / "a.csv", content)) == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MOT + "4,7,12,21,3", "line 4 has 5 columns"),
        (MOT.replace("31.5", "wide"), "line 2 has no number as its width"),
        (MOT.replace("10.5", "oops"), "line 1 has no number as its left"),
        ("\n" + MOT.replace("31.5", "nan"), "line 3 has no number as its width"),
        (MOT.replace("3,7", "2.5,7"), "line 3 has no whole number as its frame"),
        (MOT.replace("3,7", "-3,7"), "frame of -3"),
        (MOT.replace("3,7", "1e15,7"), r"frame of 1e\+15"),
        (MOT.replace(".", ","), "line 2 has 13 columns"),
        ("1,7,10,5,20,5,30,5,60,5,0,9", "are commas also its decimal mark"),
        ("1;7;1,100;20;30;60;1", "decimals or thousands"),
        ("120,000;7;10;20;30;60;1", "decimals or thousands"),
        ("id,when,x,y,w,h\n7,1,0,0,5,9", "names no column for the frame"),
        ("0 0.5 0.5 0.1 0.2", "has 5 numbers"),
        ("Dear all,\nplease find the boxes attached", "line 1 is not a box"),
        (b"\0\0\0 ftypisom" + bytes(range(256)), "not a text file"),
        (b"PK\x03\x04abc", "workbook"),
    ],
)
def test_a_bad_or_ambiguous_file_names_its_cause(tmp_path, content, cause):
    with pytest.raises(WorkbenchError, match=f"a.txt: .*{cause}"):
        read_detections(saved(tmp_path / "a.txt", content))


@pytest.mark.parametrize("content", ["", "\r\n\r\n", "\ufeff", HEADER])
def test_an_empty_file_has_no_boxes_and_no_reviewed_frames(tmp_path, content):
    path = saved(tmp_path / "a.txt", content)
    assert len(read_detections(path)) == len(read_boxes(path)) == len(read_truth(path).frames()) == 0


def test_column_seven_means_what_the_reader_was_asked_for(tmp_path):
    path = saved(tmp_path / "a.txt", "1,-1,0,0,5,9,0,-1,-1,-1\n4,-1,1,1,5,9,-1,-1,-1,-1\n")
    assert read_detections(path).score.tolist() == [0, -1]
    assert read_boxes(path).frame.tolist() == [1, 4]
    truth = read_truth(path)
    assert (truth.ignored.frame.tolist(), truth.objects.frame.tolist(), truth.complete) == ([1], [4], {1, 4})
    assert len(read_truth(saved(path, "1,1,0,0,5,9")).objects) == 1


def test_classes(tmp_path):
    lines = [f"1,{kind},0,0,5,9,1,{kind},0.5" for kind in (1, 3, 7, 12)]
    path = saved(tmp_path / "gt.txt", "\n".join([*lines, "1,20,0,0,5,9,0,4,1"]))
    people = read_truth(path)
    assert (people.objects.track.tolist(), people.ignored.track.tolist()) == ([1], [7, 12, 20])
    assert (
        read_truth(path, "car").objects.track.tolist() == read_truth(path, "3").objects.track.tolist() == [3]
    )
    saved(tmp_path / "labels.txt", "dog\ncat\nperson\n")
    assert read_truth(path).objects.track.tolist() == [3]


def test_the_tenth_layouts_last_columns_are_no_class(tmp_path):
    assert len(read_truth(saved(tmp_path / "a.txt", "1,1,0,0,5,9,1,7,3,0\n1,2,0,0,5,9,1,1,4,0")).objects) == 2


def test_frames_from_zero_and_boxes_of_no_area_are_mended_aloud(tmp_path):
    notes = []
    path = saved(tmp_path / "a.txt", "0,1,-5,-5,20,40,1\n2,1,0,0,0,40,1\n")
    truth = read_truth(path, notify=notes.append)
    assert (rows(truth.objects), truth.complete) == ([(1, 1, -5, -5, 20, 40)], {1, 3})
    assert "from 0" in notes[0] and "1 box of no area" in notes[1]
    assert read_boxes(saved(path, MOT), first_frame=0).frame.tolist() == [2, 2, 4]


def test_detections_come_back_to_the_bit(tmp_path):
    random = np.random.default_rng(0)
    scores = np.concatenate([1 - random.random(250) * 1e-6, random.normal(size=250) * 1e-20])
    boxes = Boxes.of(random.random((500, 4)) * 2000, np.arange(500) // 7 + 1, scores)
    assert write_detections(tmp_path / "out", boxes) == []
    assert read_detections(tmp_path / "out") == boxes
    assert np.loadtxt(tmp_path / "out", delimiter=",").shape == (500, 10)


def test_labels_are_written_as_mot16_truth(tmp_path):
    write_labels(tmp_path / "a.txt", LABELS)
    assert (tmp_path / "a.txt").read_text().splitlines()[1:3] == [
        "3,4,12.0,20.25,30.0,60.0,1,1,1",
        "3,0,100.0,10.0,50.0,50.0,0,1,1",
    ]
