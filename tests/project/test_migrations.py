"""Projects that earlier releases wrote must open whole. The samples in tests/stored/ are never made again."""

import json
import multiprocessing
import os
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.marks import contents
from tests.support.scenes import Yard, candidates, truth
from workbench.core.errors import WorkbenchError
from workbench.detectors.run import detect_frames
from workbench.formats.table import classes_in, write_detections
from workbench.project import edits, migrations
from workbench.project.database import FORMAT_VERSION
from workbench.project.export import export
from workbench.project.jobs import score
from workbench.project.marks import CLASSLESS
from workbench.project.source import Source
from workbench.project.store import Project

STORED = Path(__file__).parents[1] / "stored"
# The detectors and footage of the samples are gone, so the ONNX model's class is known only by its number.
FORMAT_1 = {"1.workbench": "person", "1-recordings.workbench": "car", "1-onnx.workbench": "2"}
BOX = (1, 2, 10, 20)


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: Path(shutil.copy(STORED / name, tmp_path))


def query(path, text, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(text, values).fetchall()


def states_of_format_1(path, class_name):
    """The marks after each edit, read as the documentation of format 1 describes them."""
    marks, states = {}, [[]]
    for added, removed in query(path, "SELECT added, removed FROM edits ORDER BY id"):
        for row in struct.iter_unpack("<qBBiii4f", removed[4:]):
            del marks[row[0]]
        for row in struct.iter_unpack("<qBBiii4f", added[4:]):
            marks[row[0]] = (*row, "" if row[1] in CLASSLESS else class_name)
        states.append(sorted(marks.values()))
    return states


def model_beside(project_path):
    """Puts the sample's ONNX model, which its run holds, beside it."""
    path = project_path.with_name("model.onnx")
    with Project.open(project_path) as project:
        path.write_bytes(project.runs.detector(1).model)
    return path


@pytest.mark.parametrize(("name", "class_name"), FORMAT_1.items())
def test_every_step_of_a_history_can_be_undone_and_redone(copy_of, name, class_name):
    path = copy_of(name)
    states = states_of_format_1(path, class_name)
    with Project.open(path) as project:
        assert (project.classes, contents(project.marks)) == ((class_name,), states[project.clicks])
        assert project.next_redo
        while project.undo():
            assert contents(project.marks) == states[project.clicks]
    assert query(path, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    with Project.open(path) as project:
        while project.redo():
            assert contents(project.marks) == states[project.clicks]
        assert project.clicks == len(states) - 1


def test_labels_poses_settings_and_the_run_are_kept(copy_of):
    with Project.open(copy_of("1.workbench")) as project:
        labels, (run,) = project.marks.labels, project.runs.all()
        assert (labels.objects.on(7).xywh.tolist(), labels.poses) == ([[10, 20, 16, 40]], ("sitting",))
        assert (labels.checks, len(labels.rejects), len(project.marks.spread.rejects)) == ({30, 130}, 1, 147)
        assert (project.settings.source.min_height, project.recordings[0].status()) == (30, "missing")
        assert (run.after.ap > run.before.ap, project.runs.detector(run.id).kind) == (True, "ferns")
        assert run.by_class == {"person": (run.before, run.after)}


@pytest.mark.parametrize("changed", [False, True])
def test_a_project_on_recorded_cars_keeps_its_recordings_threshold_and_run(copy_of, tmp_path, changed):
    path, boxes = copy_of("1-recordings.workbench"), tmp_path / "boxes.xml"
    write_detections(boxes, candidates(), classes=["car"])
    query(path, "UPDATE settings SET value = replace(value, '/footage/boxes.xml', ?)", boxes.as_posix())
    if changed:
        with Project.open(path) as project:
            project.change_settings(playhead=152)
    with Project.open(path) as project:
        settings, detector = project.settings, project.detector_in_use()
        assert [(each.path.name, each.frame_count) for each in project.recordings] == [
            *(("yard.mp4", 150), ("later.mp4", 10), ("stills", None))
        ]
        assert project.recordings[2].all_pictures
        assert (settings.playhead, settings.method_settings) == (152, {"ferns": {"ferns": 20, "bits": 5}})
        assert (detector.kind, detector.card.classes, detector.card.thresholds) == (
            "ferns",
            ("car",),
            (0.25,),
        )
        frames = range(120, 130)
        assert score(detect_frames(detector, Yard(), frames), truth().on(frames)).ap > 0.8


def test_cars_stay_cars_when_the_detector_changes(copy_of, tmp_path):
    path = copy_of("1-onnx.workbench")
    model = model_beside(path)
    query(path, "UPDATE settings SET value = replace(value, '/footage/model.onnx', ?)", model.as_posix())
    with Project.open(path) as project:
        count = len(project.marks.labels.objects)
        assert (project.classes, project.settings.thresholds) == (("car",), {"car": 0.4})
        project.change_settings(source=Source())
    with Project.open(path) as project:
        assert project.marks.classes == ("person", "car")
        assert len(project.marks.labels.objects.of_class(1)) == count > 0
        export(project, tmp_path / "labels.json")
    assert classes_in(tmp_path / "labels.json") == ("car",)


def test_a_class_known_by_number_gets_its_name_when_the_model_turns_up(copy_of):
    path = copy_of("1-onnx.workbench")
    model = model_beside(path)
    with Project.open(path) as project:
        project.do(edits.draw, 1, BOX)
        project.change_settings(source=project.settings.source.model_copy(update={"detector": model}))
        assert (project.marks.classes, project.settings.thresholds) == (("car",), {"car": 0.4})
    with Project.open(path) as project:
        assert (project.marks.classes, project.settings.classes_guessed) == (("car",), False)


def test_a_run_on_an_unnamed_class_still_serves_its_project(copy_of):
    path = copy_of("1.workbench")
    with Project.open(path) as project:
        project.change_settings(classes=("2",))  # format 1 called a model's unnamed class "object"
    query(path, "UPDATE runs SET summary = json_set(summary, '$.classes[0]', 'object')")
    with Project.open(path) as project:
        assert project.runs.detector(1).card.classes == ("object",)
        assert project.detector(1).card.classes == ("2",)


@pytest.mark.parametrize("name", FORMAT_1)
def test_reading_does_not_write(copy_of, tmp_path, name):
    path = copy_of(name)
    with Project.open(path) as project:
        project.runs.detector(1)
        export(project, tmp_path / "labels.json")
    assert path.read_bytes() == (STORED / name).read_bytes()


def test_a_copy_is_made_of_a_project_that_cannot_be_written(copy_of, tmp_path):
    path = copy_of("1.workbench")
    with Project.open(path) as project:
        marks = contents(project.marks)
        with project.database.transaction() as connection:
            connection.execute("PRAGMA query_only = 1")  # SQLite then fails as it does on a read-only file
        with pytest.raises(WorkbenchError, match="read-only"):
            project.do(edits.draw, 1, BOX)
        project.save_as(tmp_path / "copy.workbench")
        project.do(edits.draw, 1, BOX)
        project.undo()
        assert contents(project.marks) == marks
    assert path.read_bytes() == (STORED / "1.workbench").read_bytes()


def test_a_failed_migration_leaves_the_file_as_it_was_and_is_tried_again(copy_of, monkeypatch):
    path = copy_of("1-recordings.workbench")
    with Project.open(path) as project:
        count = len(project.marks)
        with monkeypatch.context() as patched:
            patched.setattr(migrations, "_migrate_runs", lambda connection, _: connection.execute("fail"))
            with pytest.raises(WorkbenchError):
                project.do(edits.draw, 1, BOX)
        assert path.read_bytes() == (STORED / path.name).read_bytes()
        assert project.runs.detector(1).card.classes == ("car",)
        project.do(edits.draw, 1, BOX)
    with Project.open(path) as project:
        assert len(project.marks) == count + 1


def _die_while_migrating(path):
    project = Project.open(path)
    with project.database.transaction() as connection:
        connection.execute("PRAGMA cache_size = 1")  # so that half-migrated pages reach the file
    migrations._migrate_runs = lambda *_: os._exit(9)
    project.do(edits.draw, 1, BOX)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the child is forked")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_migration_loses_nothing(copy_of):
    path = copy_of("1-recordings.workbench")
    states = states_of_format_1(path, "car")
    child = multiprocessing.get_context("fork").Process(target=_die_while_migrating, args=(path,))
    child.start()
    child.join()
    assert (child.exitcode, Path(f"{path}-journal").exists()) == (9, True)
    with Project.open(path) as project:
        assert contents(project.marks) == states[project.clicks]
    assert query(path, "PRAGMA user_version") == [(1,)]


def test_two_windows_migrate_a_file_once(copy_of):
    path = copy_of("1.workbench")
    with Project.open(path) as first, Project.open(path) as second:
        count = len(first.marks)
        first.do(edits.draw, 1, BOX)
        second.do(edits.draw, 2, BOX)
        assert len(second.marks) == count + 2


def test_a_damaged_run_does_not_lock_the_labels_in(copy_of):
    path = copy_of("1.workbench")
    query(path, "UPDATE runs SET pieces = ?", json.dumps(["gone"]))
    with Project.open(path) as project:
        assert project.do(edits.draw, 1, BOX)


def test_deleting_the_runs_shrinks_a_migrated_file(copy_of):
    path = copy_of("1-onnx.workbench")
    size = path.stat().st_size
    query(path, "UPDATE pieces SET bytes = CAST(bytes || zeroblob(1000000) AS BLOB)")
    with Project.open(path) as project:
        marks = contents(project.marks)
        project.delete_runs([1])
    with Project.open(path) as project:
        assert (path.stat().st_size < 2 * size, contents(project.marks), project.runs.all()) == (
            True,
            marks,
            [],
        )


def test_the_sample_of_format_2_opens_whole(copy_of):
    with Project.open(copy_of("2.workbench")) as project:
        labels, (run,) = project.marks.labels, project.runs.all()
        assert (project.classes, labels.classes) == (("person", "car"), ("person", "car", "dog"))
        assert (labels.objects.frame.tolist(), labels.objects.class_id.tolist()) == ([3, 4, 12], [1, 2, 0])
        assert labels.complete_by_class == ({5}, set(), set())
        assert (project.settings.thresholds, list(run.by_class)) == ({"car": 0.3}, ["person", "car"])
        assert project.runs.detector(run.id).card.classes == ("person", "car")
        assert project.recordings[1].start.isoformat() == "2026-03-01T08:00:00"
        assert project.undo().description == "Remove b.mp4"
        assert [each.path.name for each in project.recordings] == ["a.mp4", "b.mp4", "c.mp4"]
        assert sorted(project.marks.labels.objects.frame.tolist()) == [3, 4, 15, 22]
