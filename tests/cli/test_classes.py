import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.support.clips import numbered_clip, write_folder
from tests.support.scenes import Yard, candidates, posts, walkers
from workbench import load
from workbench.adaptation.result import Adaptation
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.evaluation.comparison import Comparison
from workbench.formats.table import classes_in, read_truth, write_detections, write_labels
from workbench.jobs.batch.backends import WorkerPool
from workbench.jobs.batch.plan import read_plan
from workbench.jobs.batch.run import run_batch, table
from workbench.project import edits
from workbench.project.export import export
from workbench.project.source import Source
from workbench.project.store import Project

NAMES = ("person", "van", "truck")
BOTH = "--class person --class van,truck"


@pytest.fixture
def workbench(workbench):
    """The top walker is a person, and the two others are a van and a truck."""
    objects = walkers(30).with_columns(class_id=walkers(30).track - 1)
    write_detections("mixed.xml", objects.with_columns(track=-1, score=0.9), classes=NAMES)
    write_labels("mixed.json", Labels(objects, complete=frozenset(range(1, 31)), classes=NAMES))
    return workbench


@pytest.mark.parametrize("command", ["detect", "track"])
def test_classes_are_numbered_in_the_order_given(workbench, command):
    outcome = workbench(f"{command} yard.mp4 --detections mixed.xml --frames 1-30 -o out.txt {BOTH}")
    rows = np.loadtxt("out.txt", delimiter=",")
    assert (rows.shape, "1 person (30), 2 van,truck (60)" in outcome.err) == ((90, 9), True)
    assert ((rows[:, 7] == 1) == (rows[:, 3] < 20)).all()


def test_each_class_is_scored_converted_and_described(workbench):
    assert workbench("detect yard.mp4 --detections mixed.xml -o out.xml --class person --class van").code == 0
    figures = json.loads(workbench(f"evaluate out.xml mixed.json --json --video yard.mp4 {BOTH}").out)
    by_class = {name: round(own["ap"], 1) for name, own in figures["classes"].items()}
    assert (by_class, round(figures["ap"], 2)) == ({"person": 1.0, "van,truck": 0.5}, 0.75)
    assert "AP, van,truck:" in workbench(f"evaluate out.xml mixed.json {BOTH}").out
    workbench("convert mixed.json two.xml --class truck --class person")
    assert set(classes_in("two.xml")) == {"truck", "person"}


def test_a_method_of_one_class_says_so(workbench):
    outcome = workbench(f"adapt yard.mp4 --detections mixed.xml --method ferns -o a.detector {BOTH}")
    assert (outcome.code, "learns one class at a time" in outcome.err) == (1, True)
    assert "train learns one class" in workbench(f"train mixed.json -o a.detector {BOTH}").err


def test_an_adapted_detector_and_its_boxes_keep_the_name_of_their_class(workbench):
    write_detections("cars.xml", candidates(), classes=["car"])
    write_detections("posts.txt", posts()[::15])
    line = "adapt yard.mp4 --detections cars.xml --rejects posts.txt --method ferns --unguarded -o a.detector"
    assert workbench(line).code == 0
    assert load("a.detector").card.classes == ("car",)
    workbench("detect yard.mp4 --detections cars.xml --detector a.detector --frames 1-3 -o out.xml")
    assert classes_in("out.xml") == ("car",)


def test_a_projects_exports_name_its_classes(workbench):
    with Project.open("yard.mp4") as project:
        project.change_settings(source=Source(detections=Path("mixed.xml"), classes=("van", "person")))
        project.do(edits.draw, 3, (200, 10, 20, 20), class_name="dog")
        project.do(edits.complete, 3, Boxes.of())
        project.save_as("yard.workbench")
    for name in ("labels.json", "events.csv", "clip.mp4", "set"):
        assert workbench(f"export yard.workbench {name}").code == 0, name
    assert classes_in("labels.json") == ("dog",)
    assert sorted(row.split(",")[1] for row in Path("events.csv").read_text().splitlines()[1:]) == [
        "person",
        "van",
    ]
    assert "Labels of dog:" in workbench("info yard.workbench").out
    assert "no name for an export of detector" in workbench("export yard.workbench a.csv --what detector").err


def test_a_folder_of_recordings_is_one_timeline(workbench):
    Path("gate").mkdir()
    for hour in (1, 2):
        numbered_clip(f"gate/20260301_0{hour}0000.mp4", count=40, first=100 * hour)
    assert "from frame 41, 2026-03-01 02:00:00" in workbench("info gate").out
    write_detections("walker.txt", walkers(80)[:80])
    assert workbench("track gate --detections walker.txt -o out.txt").code == 0
    rows = np.loadtxt("out.txt", delimiter=",")
    assert [len(set(rows[part, 1])) for part in (rows[:, 0] <= 40, slice(None))] == [1, 2]


def test_the_rate_of_pictures_can_be_given(workbench, monkeypatch):
    write_folder(Path("stills"), (frame.image for frame in Yard(4).frames()))
    assert "8.0 s" in workbench("info stills --fps 0.5").out
    assert workbench("detect stills --fps 0.5 --detections boxes.txt -o out.txt").code == 0
    assert workbench("detect stills --fps 0 -o out.txt").code == 2
    monkeypatch.setattr("workbench.cli.window._run_app", lambda *_, **__: None)
    workbench("open stills --fps 0.25")
    with Project.open("stills") as project:
        assert project.open_video().time(2) == 4


def test_a_batch_and_a_report_score_each_class(workbench, monkeypatch):
    def keep_base(video, base, *_, **__):
        return Adaptation(base, False, "none", "Kept the base detector.")

    monkeypatch.setattr("workbench.jobs.adapt.adapt_files", keep_base)
    Path("jobs.toml").write_text(
        '[[camera]]\nname = "yard"\nclass = ["van,truck", "person"]\n'
        'recordings = [{video = "yard.mp4", frames = "1-30", detections = "mixed.xml", truth = "mixed.json"}]'
    )
    with ThreadPoolExecutor(1) as thread:
        rows, _ = table(run_batch(read_plan(Path("jobs.toml")), WorkerPool(thread, 1)))
    assert [(row[1].strip(), *row[4:7]) for row in rows[1:]] == [
        ("van,truck", "60", "1.000", "1.000"),
        ("person", "30", "1.000", "1.000"),
    ]
    with Project.open("yard.mp4") as project:
        project.change_settings(source=Source(detections=Path("mixed.xml"), classes=NAMES))
        truth = read_truth("mixed.json", NAMES)
        compared = Comparison.of(truth.objects.of_class(0), truth.objects, truth, True)
        run = project.runs.add(Adaptation(project.detector(None), True, "none", "", compared), 0)
        project.change_settings(run=run.id)
        export(project, Path("report.html"))
    assert "Average precision, van</th><td>0.000</td><td>1.000" in Path("report.html").read_text("utf-8")
