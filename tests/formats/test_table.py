import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from tests.formats.samples import CVAT, FOOTAGE, LABELS, MOT, rows, saved
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.formats import text
from workbench.formats.table import (
    FORMATS,
    convert,
    read,
    read_detections,
    read_truth,
    write_detections,
    write_labels,
)

WRITABLE = [name for name, each in FORMATS.items() if each.write]


def place(folder, name):
    return folder / f"{name}{FORMATS[name].suffix}"


def random_labels(seed):
    random = np.random.default_rng(seed)

    def boxes(count):
        corners = np.hstack([random.uniform(-20, 220, (count, 2)), random.uniform(0.5, 90, (count, 2))])
        return Boxes.of(corners, random.integers(1, 15, count), track=random.integers(-1, 4, count))

    objects, ignored = boxes(random.integers(20)), boxes(random.integers(4))
    single = np.unique(
        np.stack([(both := Boxes.join([objects, ignored])).frame, both.track]), axis=1, return_index=True
    )[1]
    return Labels(
        both[single[single < len(objects)]],
        ignored=both[single[single >= len(objects)]],
        complete=frozenset(random.integers(1, 18, 8).tolist()),
    )


@pytest.mark.parametrize("name", ["cvat", "coco", "voc"])
@pytest.mark.parametrize("seed", range(8))
def test_a_round_trip_loses_nothing(tmp_path, name, seed):
    labels = random_labels(seed)
    assert write_labels(place(tmp_path, name), labels, footage=FOOTAGE, object_name="<é & \x01>") == []
    again = read_truth(place(tmp_path, name))
    assert (rows(again.objects), rows(again.ignored)) == (rows(labels.objects), rows(labels.ignored))
    assert again.complete == labels.complete


@pytest.mark.parametrize(("first", "second"), list(permutations(WRITABLE, 2)))
def test_a_conversion_keeps_everything_or_says_what_it_lost(tmp_path, first, second):
    notes = write_labels(place(tmp_path, first), LABELS, footage=FOOTAGE)
    said = " ".join(notes + convert(place(tmp_path, first), place(tmp_path, second), footage=FOOTAGE))
    assert read(place(tmp_path, second), footage=FOOTAGE).format_name == second
    again = read_truth(place(tmp_path, second), footage=FOOTAGE)
    assert rows(again.objects.with_columns(track=0)) == rows(LABELS.objects.with_columns(track=0))
    assert (rows(again.objects) != rows(LABELS.objects)) == ("cannot hold tracks" in said)
    assert (rows(again.ignored) != rows(LABELS.ignored)) == ("cannot hold ignore flags" in said)
    assert (again.complete != LABELS.complete) == ("reviewed and empty: 1 frame" in said)


@pytest.mark.parametrize("name", WRITABLE)
def test_scores_survive_every_format(tmp_path, name):
    boxes = LABELS.objects.with_columns(score=[0.99999994, 0, -3.5, 1e-9])
    write_detections(tmp_path / "a.txt", boxes)
    convert(tmp_path / "a.txt", place(tmp_path, name), footage=FOOTAGE)
    assert sorted(read_detections(place(tmp_path, name), footage=FOOTAGE).score) == sorted(boxes.score)


@pytest.mark.parametrize("name", WRITABLE)
def test_no_labels_at_all(tmp_path, name):
    write_labels(place(tmp_path, name), Labels(), footage=FOOTAGE)
    assert read_truth(place(tmp_path, name)) == Labels()


def test_every_class_is_converted_where_the_format_allows(tmp_path):
    source = saved(tmp_path / "a.xml", CVAT)
    convert(source, tmp_path / "b.json")
    assert len(read_truth(tmp_path / "b.json", "car").objects) == 1
    convert(source, tmp_path / "b.txt")
    assert (tmp_path / "labels.txt").read_text() == "car\nPerson\n"
    assert read_truth(tmp_path / "b.txt", ["person", "car"]).objects.class_id.tolist() == [0, 0, 0, 0, 0, 1]


def test_what_labels_lose_is_said(tmp_path):
    labels = replace(
        LABELS, rejects=LABELS.objects, regions=Boxes.of([[190, 0, 50, 9]]), complete=frozenset({2})
    )
    notes = " ".join(write_labels(tmp_path / "a.txt", labels))
    assert "2 frames will read as labelled in full" in notes and "4 rejected boxes left out" in notes
    assert sorted(read_truth(tmp_path / "a.txt").ignored.frame) == [2, 3, 3, 6]
    (note,) = write_labels(
        tmp_path / "yolo", Labels(labels.regions, complete=frozenset({1})), footage=FOOTAGE
    )
    assert "1 box cut to fit" in note
    assert rows(read_truth(tmp_path / "yolo", footage=FOOTAGE).objects) == [(1, -1, 190, 0, 10, 9)]


def test_a_conversion_destroys_nothing(tmp_path):
    source = saved(tmp_path / "in" / "a.txt", MOT)
    for target, format, cause in [
        (tmp_path / "in/../in/a.txt", None, "is the input"),
        (tmp_path / "in", "voc", "already exists"),
        (tmp_path / "out", None, "--format"),
        (tmp_path / "out.xml", "cvml", "cannot be written as cvml"),
        (tmp_path / "out", "yolo", "--video"),
    ]:
        with pytest.raises(WorkbenchError, match=cause):
            convert(source, target, format)
    assert sorted(tmp_path.rglob("*")) == [source.parent, source] and source.read_text() == MOT


def test_a_file_over_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 50)
    with pytest.raises(WorkbenchError, match="over the limit"):
        read_truth(saved(tmp_path / "a.txt", MOT))


CAPPED = """
import resource, sys
from workbench.formats.table import read_truth, WorkbenchError
with open("/proc/self/statm") as memory:
    cap = int(memory.read().split()[0]) * resource.getpagesize() + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        read_truth(path)
    except WorkbenchError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_limits_hold_under_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as sparse:
        sparse.truncate(text.MAX_BYTES + 1)
    track = '<track id="1"><box frame="0" xtl="0" ytl="0" xbr="1" ybr="1"/></track>'
    files = {
        tmp_path / "huge.txt": "limit of 1 GB",
        saved(tmp_path / "rows.txt", "1\n" * 10_000_001): "limit of 10,000,000 boxes",
        saved(tmp_path / "wide.txt", "1," * 10_000_000): "not a text file of boxes",
        saved(tmp_path / "deep.json", "[" * 1_000_000): "nested",
        saved(tmp_path / "many.json", "[" + "{}," * 20_000_001): "limit of 10,000,000 boxes",
        saved(tmp_path / "deep.xml", "<dataset>" * 1_000_000): "nested",
        saved(
            tmp_path / "long.xml",
            f"<annotations><meta><task><size>1999999</size></task></meta>{track * 99}</annotations>",
        ): "between keyframes",
    }
    refusals = subprocess.run(
        [sys.executable, "-c", CAPPED, *files], capture_output=True, text=True, check=True
    )
    for cause, line in zip(files.values(), refusals.stdout.splitlines(), strict=True):
        assert cause in line
