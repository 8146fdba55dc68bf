import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.clips import number_shown, numbered_clip
from tests.support.marks import contents, tracklet
from workbench.core.errors import WorkbenchError
from workbench.core.progress import Progress, interruptible
from workbench.detectors.recorded import RecordedDetector
from workbench.project import edits
from workbench.project.detections import DetectionStore
from workbench.project.places import recent_footage
from workbench.project.source import Source
from workbench.project.store import Project

BOX = (1, 2, 10, 20)


def test_a_video_finds_its_project_again_and_its_folder_is_untouched(project, clip, tmp_path):
    project.do(edits.draw, 3, BOX)
    project.change_settings(source=Source(min_height=30), thresholds={"person": 0.25})
    assert project.in_data_folder
    project.save_as(tmp_path / "門.workbench")
    project.do(edits.draw, 4, BOX)
    assert list(recent_footage()) == [tmp_path / "門.workbench"]
    with Project.open(clip) as again:
        assert (again.title, len(again.marks), again.settings) == ("門", 2, project.settings)
    assert list(clip.parent.iterdir()) == [clip]


def test_moved_footage_keeps_its_labels(project, clip, tmp_path):
    project.do(edits.draw, 3, BOX)
    moved = clip.rename(tmp_path / "renamed.mp4")
    assert project.recordings[0].status() == "missing"
    with pytest.raises(WorkbenchError, match="no longer there"):
        project.open_video()
    with Project.open(moved) as again:
        assert (len(again.marks), again.recordings[0].status()) == (1, "ok")


def test_a_project_that_moves_with_its_footage_finds_it(project, clip, tmp_path):
    project.save_as(clip.with_suffix(".workbench"))
    project.close()
    shutil.move(clip.parent, tmp_path / "elsewhere")
    with Project.open(tmp_path / "elsewhere" / "clip.workbench") as again:
        assert again.open_video().frame_count == 120


def test_changed_footage_is_noticed_and_detected_afresh(project, clip):
    detector = RecordedDetector.of(tracklet())
    DetectionStore(project, detector, project.open_video()).detect([1])
    numbered_clip(clip, count=60, first=200)
    assert project.recordings[0].status() == "changed"
    assert DetectionStore(project, detector, project.open_video()).done == []
    project.relink(0, clip)
    assert project.recordings[0].status() == "ok"


def test_recordings_share_one_timeline(project, clip, tmp_path):
    project.add_recordings([numbered_clip(tmp_path / "later.mp4", count=10, first=500)])
    video = project.open_video()
    assert (video.frame_count, video.cuts, number_shown(video.read(122).image)) == (130, (121,), 501)
    with pytest.raises(WorkbenchError, match="already in this project"):
        project.add_recordings([clip])
    numbered_clip(clip, count=20)
    with pytest.raises(WorkbenchError, match="would be misplaced"):
        project.open_video()


def test_detection_starts_at_the_playhead_and_resumes(project):
    boxes = tracklet(frames=range(1, 121))
    detector, video = RecordedDetector.of(boxes), project.open_video()
    store = DetectionStore(project, detector, video)
    store.detect_block(store.next_block(70))
    assert (store.on(3), len(store.on(70))) == (None, 1)
    with Project.open(project.path) as again:
        store = DetectionStore(again, detector.with_card(threshold=0.9), video)
        assert (store.done, store.next_block(70)) == ([range(51, 101)], range(101, 121))
        assert store.detect(range(1, 121), threads=2) == boxes.with_columns(track=-1) == store.boxes
        assert (store.next_block(1), store.share_done) == (None, 1)
        assert DetectionStore(again, RecordedDetector.of(boxes[:5]), video).done == []


def test_a_short_or_damaged_block_leaves_no_hole(project):
    boxes = tracklet(frames=range(1, 121)).with_columns(track=-1)
    detector, video = RecordedDetector.of(boxes), project.open_video()
    store = DetectionStore(project, detector, video)
    store.detect(video.numbers)
    store.detect_block(range(51, 61))
    assert store.boxes == DetectionStore(project, detector, video).boxes == boxes
    with project.database.transaction(write=True) as connection:
        connection.execute("UPDATE detections SET last = 118 WHERE first = 1")
    again = DetectionStore(project, detector, video)
    assert (again.boxes, again.next_block(120)) == (boxes[50:], range(1, 51))


def test_an_edit_that_has_begun_is_stored_though_its_worker_is_cancelled(project):
    progress = Progress()
    progress.cancel()
    with interruptible(progress):
        project.do(edits.draw, 3, (1, 2, 10, 20))
    assert len(project.marks.labels.objects) == 1


def test_a_caller_may_bring_its_own_way_to_the_boxes(project):
    boxes = tracklet()
    store = DetectionStore(project, RecordedDetector(), project.open_video(), run=lambda *_: boxes)
    store.detect_block(store.next_block(3))
    assert store.on(3) == boxes.on(3)


def test_only_the_latest_adapted_detections_are_kept(project):
    video, detectors = project.open_video(), [RecordedDetector.of(tracklet(x=x)) for x in (1, 2, 3)]
    for detector, adapted in zip(detectors, (False, True, True), strict=True):
        DetectionStore(project, detector, video, adapted).detect([1])
    assert [bool(DetectionStore(project, one, video).done) for one in detectors] == [True, False, True]


def test_a_project_opened_twice_keeps_the_edits_of_both(project):
    with Project.open(project.path) as other:
        for frame in range(1, 7):
            (project, other)[frame % 2].do(edits.draw, frame, BOX)
        other.change_settings(thresholds={"person": 0.3})
        project.change_settings(playhead=9)
    with Project.open(project.path) as again:
        assert again.marks.boxes.frame.tolist() == [1, 2, 3, 4, 5, 6]
        assert (again.settings.thresholds, again.settings.playhead) == ({"person": 0.3}, 9)


def test_a_full_disk_refuses_the_edit_and_loses_nothing(project):
    project.do(edits.draw, 1, BOX)
    before, long = contents(project.marks), tracklet(frames=range(1, 2000))
    with project.database.transaction() as connection:
        connection.execute("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk
    with pytest.raises(WorkbenchError, match="disk is full"):
        project.do(edits.judge, long[5], edits.Kind.REJECT, long)
    assert (contents(project.marks), project.clicks) == (before, 1)
    with Project.open(project.path) as again:
        assert contents(again.marks) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.workbench", b"", "is not a"), ("a.workbench", b"text" * 99, "is not a"), ("a.mp4", b"", "is empty")],
)
def test_a_wrong_file_is_refused_and_left_alone(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WorkbenchError, match=f"{name}: {cause}"):
        Project.open(tmp_path / name)
    assert ((tmp_path / name).read_bytes(), recent_footage()) == (content, {})


def test_a_newer_project_is_refused(project):
    with closing(sqlite3.connect(project.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(WorkbenchError, match="has format 99"):
        Project.open(project.path)
