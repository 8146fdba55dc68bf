import csv
from datetime import datetime, timedelta

import pytest

from tests.support.clips import numbered_clip
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.events.findings import Baseline, Finding, findings
from workbench.events.tracks import events_of
from workbench.exports.events import export_events
from workbench.tracking.tracker import track
from workbench.video.open import open_video

CLASSES = ("person", "car")


def standing(frames, x=0, **columns):
    return Boxes.of([(x, 0, 20, 50)] * len(frames), list(frames), **columns)


def test_clips_ten_minutes_apart_give_two_events_with_their_class_and_time(tmp_path):
    for name in ("20240131_120000", "20240131_121000"):
        numbered_clip(tmp_path / f"{name}.mp4", 10)
    video = open_video(tmp_path)
    export_events(tmp_path / "a.csv", video, track(standing(range(3, 16), class_id=1), video), None, CLASSES)
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [(row["object"], row["recording"], row["start_time"], row["end_time"]) for row in rows] == [
        ("car", "20240131_120000.mp4", "2024-01-31 12:00:00.080", "2024-01-31 12:00:00.360"),
        ("car", "20240131_121000.mp4", "2024-01-31 12:10:00.000", "2024-01-31 12:10:00.160"),
    ]


def test_a_track_that_was_joined_over_a_pause_is_an_event_on_each_side(tmp_path):
    path, start = numbered_clip(tmp_path / "a.mkv", 4, times=[0, 0.5, 600, 600.5]), datetime(2024, 1, 1)
    events = events_of(standing(range(1, 5), track=7), open_video(path, start=start), CLASSES)
    assert [(event.track, event.duration) for event in events] == [(7, pytest.approx(0.5))] * 2
    assert events[1].start_time == start + timedelta(minutes=10)


def test_a_verdict_counts_for_its_own_class(tmp_path):
    both = Boxes.join([standing([1], track=1), standing([1], track=2, class_id=1)])
    labels = Labels(objects=both[1], rejects=both[0], classes=CLASSES)
    events = events_of(both, open_video(numbered_clip(tmp_path / "a.mp4", 2)), CLASSES, labels)
    assert [(event.confirmed, event.rejected) for event in events] == [(False, True), (True, False)]


def test_findings_count_tracklets_on_the_frames_that_were_searched():
    person, lamp, late = standing(range(1, 21)), standing(range(1, 21), x=100), standing(range(60, 70), x=200)
    labels = Labels(Boxes.join([person, late]), complete=frozenset(range(1, 101)))
    searched = [range(1, 26), range(26, 51)]
    alone = findings(track(lamp, 10), 0.5, searched, labels, 10)
    assert (alone.count(Finding.FALSE_ALARMS), alone.count(Finding.MISSED)) == (1, 1)
    assert alone.false_alarms_per_hour == pytest.approx(3600 / 5)
    adapted = findings(track(person, 10), 0.5, searched, labels, 10, Baseline(lamp, 0.5, searched))
    assert {kind for kind in Finding if adapted.count(kind)} == {Finding.GAINED, Finding.REMOVED}
    assert adapted.false_alarms_per_hour is None
