import shutil
from datetime import datetime

import cv2
import numpy as np
import pytest

from tests.support.clips import number_shown, numbered_clip, numbered_image, write_clip, write_folder
from tests.support.marks import contents, tracklet
from workbench.core.errors import WorkbenchError
from workbench.detectors.recorded import RecordedDetector
from workbench.project import edits
from workbench.project.detections import DetectionStore
from workbench.project.source import Source
from workbench.project.store import Project


def record(folder, hour):
    """Ten frames that show 100 times the hour, and on."""
    return numbered_clip(folder / f"gate_20260301_{hour:02}0000.mp4", count=10, first=100 * hour)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "gate").mkdir()
    for hour in (1, 2, 3):
        record(folder, hour)
    return folder


@pytest.fixture
def project(folder):
    with Project.open(folder) as opened:
        yield opened


def label(project, frame):
    """Draws a box whose left edge is the number that its picture shows."""
    project.do(edits.draw, frame, (number_shown(project.open_video().read(frame).image), 0, 10, 20))


def labelled_pictures(project):
    video, objects = project.open_video(), project.marks.labels.objects
    shown = [number_shown(video.read(frame).image) for frame in objects.frame.tolist()]
    assert shown == objects.xywh[:, 0].tolist()
    return sorted(shown)


def test_a_folder_is_one_timeline_that_follows_new_and_moved_files(project, folder, tmp_path):
    assert (project.title, project.open_video().cuts, project.clicks) == ("gate", (11, 21), 0)
    label(project, 25)
    project.remove_recording(1)
    record(folder, 4)
    with Project.open(folder) as again:
        assert [each.path.stem[-6:-4] for each in again.recordings] == ["01", "03", "04"]
        assert (again.path, "added 1 new recording" in again.notes[0]) == (project.path, True)
    with Project.open(shutil.move(folder, tmp_path / "moved")) as again:
        assert (again.path, len(again.recordings), labelled_pictures(again)) == (project.path, 3, [304])


@pytest.mark.parametrize("index", range(3))
def test_removing_a_recording_leaves_the_other_labels_on_their_pictures(project, index):
    for frame in (1, 10, 11, 20, 21, 30):
        label(project, frame)
    project.do(edits.ignore_region, (0, 0, 5, 5))
    marks, everything = contents(project.marks), labelled_pictures(project)
    rest = [number for number in everything if number // 100 != index + 1]
    project.remove_recording(index)
    with Project.open(project.path) as again:
        assert (labelled_pictures(again), len(again.marks.labels.regions)) == (rest, 1)
        assert (again.step_changes_timeline(), again.step_changes_timeline(forward=True)) == (True, False)
        assert again.undo().recordings
        assert (labelled_pictures(again), contents(again.marks)) == (everything, marks)
        again.redo()
        assert labelled_pictures(again) == rest


def test_any_mix_of_changes_to_the_timeline_keeps_labels_on_their_pictures(project, tmp_path):
    random, hours = np.random.default_rng(0), iter(range(4, 10))
    for _ in range(40):
        count, step = len(project.recordings), random.integers(7)
        if step < 2:
            label(project, int(random.integers(1, 10 * count + 1)))
        elif step == 2 and count > 1:
            project.remove_recording(int(random.integers(count)))
        elif step == 3 and (hour := next(hours, None)):
            project.add_recordings([record(tmp_path, hour)])
        else:
            project.redo() if step == 4 else project.undo()
        assert len(labelled_pictures(project)) == len(project.marks)


def test_a_corrected_start_outlives_an_undo_of_its_recording(project, tmp_path):
    project.add_recordings([record(tmp_path, 4)])
    assert project.open_video().wall_clock(31) == datetime(2026, 3, 1, 4)
    project.set_start(3, datetime(2026, 3, 2, 7, 30))
    project.undo()
    assert project.open_video().frame_count == 30
    project.redo()
    with Project.open(project.path) as again:
        assert again.open_video().wall_clock(31) == datetime(2026, 3, 2, 7, 30)
        again.set_start(3, None)
        assert again.open_video().wall_clock(31) == datetime(2026, 3, 1, 4)


def test_another_camera_and_a_bad_file_are_pointed_out(tmp_path):
    def view(name, seed, count):
        blocks = np.random.default_rng(seed).integers(0, 255, (12, 20, 3), np.uint8)
        return write_clip(tmp_path / name, [cv2.resize(blocks, (160, 96), interpolation=0)] * count)

    (tmp_path / "bad.mp4").write_text("no video")
    with Project.open(view("a.mp4", 0, 5)) as project:
        assert project.add_recordings([view("b.mp4", 0, 6)]) == []
        bad, other = project.add_recordings([tmp_path / "bad.mp4", view("c.mp4", 1, 5)])
        assert ("bad.mp4" in bad, "c.mp4: seems to be from another camera" in other) == (True, True)
        assert project.open_video().frame_count == 16


def test_a_removed_first_recording_opens_as_a_project_of_its_own(tmp_path):
    first = record(tmp_path, 1)
    with Project.open(first) as project:
        project.add_recordings([record(tmp_path, 2)])
        project.remove_recording(0)
        with Project.open(first) as other:
            assert (other.path != project.path, other.recordings[0].path) == (True, first)
        with pytest.raises(WorkbenchError, match="only recording"):
            project.remove_recording(0)


def test_a_window_with_an_old_timeline_cannot_label_the_wrong_picture(project):
    with Project.open(project.path) as other:
        other.remove_recording(0)
    with pytest.raises(WorkbenchError, match="changed in another window"):
        project.do(edits.draw, 15, (0, 0, 10, 20))
    with pytest.raises(WorkbenchError, match="changed in another window"):
        project.set_start(0, None)


def test_recorded_boxes_are_not_shifted_onto_other_pictures(project, tmp_path):
    project.change_settings(source=Source(detections=tmp_path / "boxes.txt"))
    with pytest.raises(WorkbenchError, match="goes by the frame numbers"):
        project.remove_recording(0)
    assert project.remove_recording(2)


def test_detections_are_kept_for_as_long_as_their_frames_and_the_code_stay(clip, tmp_path, monkeypatch):
    def done():
        return DetectionStore(project, detector, project.open_video()).done

    detector = RecordedDetector.of(tracklet())
    with Project.open(clip) as project:
        DetectionStore(project, detector, project.open_video()).detect(range(1, 101))
        project.add_recordings([record(tmp_path, 1)])
        assert done() == [range(1, 101)]
        project.remove_recording(0)
        assert done() == []
        project.undo()
        assert done() == [range(1, 101)]
        monkeypatch.setattr("workbench.project.keys.code_key", lambda: "a later release")
        assert done() == []
        DetectionStore(project, RecordedDetector.of(tracklet(x=50)), project.open_video()).detect([1])
        with project.database.transaction() as connection:
            assert connection.execute("SELECT count(*) FROM detections").fetchone() == (1,)


def test_the_rate_of_a_folder_of_pictures_is_kept(tmp_path):
    with Project.open(write_folder(tmp_path / "stills", map(numbered_image, range(3)))) as project:
        project.set_fps(0.5)
    with Project.open(project.path) as project:
        assert project.open_video().time(3) == 4
