"""Cuts, rates and wall-clock times, of files and of folders of recordings."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support.clips import number_shown, numbered_clip, numbered_image, write_clip, write_folder
from workbench.core.errors import WorkbenchError
from workbench.video.camera import camera_difference
from workbench.video.fingerprint import fingerprint
from workbench.video.open import open_video, recordings_in
from workbench.video.stamps import start_in_name

NOON = datetime(2024, 1, 31, 12, 0, 5)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_pause_is_a_cut_that_is_known_once_its_frame_is_read(tmp_path, name):
    times = [place / 25 + 600 * (place >= 30) for place in range(60)]
    video = open_video(numbered_clip(tmp_path / name, 60, times=times))
    assert [frame.number for frame in video.frames() if frame.number in video.cuts] == [31]
    assert video.times().at([30, 31]) == pytest.approx([times[29], times[30]])
    assert video.damage == ()


def test_a_clock_that_jumps_back_is_a_cut(tmp_path):
    path = tmp_path / "joined.ts"
    path.write_bytes(2 * numbered_clip(tmp_path / "a.ts").read_bytes())
    assert open_video(path).times().cuts == (31,)


def test_a_low_rate_is_no_pause(tmp_path):
    video = open_video(numbered_clip(tmp_path / "a.mkv", 8, times=[0, 5, 10, 15, 25, 30, 100, 105]))
    assert video.times().cuts == (7,)


def test_a_rate_stretches_a_time_lapse(tmp_path):
    video = open_video(numbered_clip(tmp_path / "a.mp4"), fps=0.1, start=NOON)
    assert (video.fps, video.times().cuts, video.estimated_count) == (0.1, (), 30)
    assert video.read(4).time == pytest.approx(30)
    assert video.wall_clock(4) == NOON + timedelta(seconds=30)
    for fps in (0, -1, float("nan"), float("inf")):
        with pytest.raises(WorkbenchError, match="frames a second"):
            open_video(video.path, fps=fps)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("Gate_00_20240131120005.mp4", NOON),
        ("NVR_ch1_main_20240131120005_20240131121005.dav", NOON),
        ("192.168.1.64_01_20240131120005250_MOTION.mp4", NOON + timedelta(seconds=0.25)),
        ("2024-01-31 12.00.05.mkv", NOON),
        ("cam 2024-01-31T12-00-05Z.mp4", NOON.replace(tzinfo=UTC)),
        ("RecM01_20240131_120005_120105_6D28808.mp4", NOON),
        ("31-01-2024_12h00m05s.avi", NOON),
        ("1-31-2024, 12.00.05 PM.mp4", NOON),
        ("31 Jan 2024 12_00_05.mp4", NOON),
        ("front-1706702405.0-x7k.mp4", NOON.replace(tzinfo=UTC)),
        ("2024-01-31/001/dav/12/12.00.05-12.01.05[M].dav", NOON),
        ("01-02-2024 12-00-05.mp4", None),
        ("2024-01-31.mp4", None),
        ("12-00-05.mp4", None),
        ("MOT17-09.mp4", None),
    ],
)
def test_a_start_in_a_name(name, start):
    assert start_in_name(Path("/footage", name)) == start


def test_its_neighbours_settle_whether_a_name_has_the_day_first(tmp_path):
    for name in ("31-01-2024 12.00.05.mp4", "01-02-2024 12.00.05.mp4"):
        (tmp_path / name).touch()
    assert start_in_name(tmp_path / name) == NOON + timedelta(days=1)


def test_a_start_comes_from_the_caller_then_the_name_then_the_metadata(tmp_path):
    def stamp(stream):
        stream.container.metadata["creation_time"] = "2023-05-06T07:08:09Z"

    path = numbered_clip(tmp_path / "a.mp4", 3, prepare=stamp)
    assert open_video(path).start == datetime(2023, 5, 6, 7, 8, 9, tzinfo=UTC)
    path = path.rename(tmp_path / "20240131_120005.mp4")
    assert open_video(path).start == NOON
    assert open_video(path, start=datetime(2020, 1, 1)).start == datetime(2020, 1, 1)
    assert open_video(numbered_clip(tmp_path / "b.mp4", 3)).wall_clock(1) is None


def test_a_folder_of_clips_is_one_timeline_without_its_snapshots(tmp_path):
    for first, name in ((1, "9-20240131120005"), (6, "10-20240131121005"), (11, "1-20240131122005")):
        numbered_clip(tmp_path / f"{name}.mp4", 5, first=first)
        numbered_clip(tmp_path / f"{name}_sub.mp4", 5, size=(80, 48))
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), numbered_image(0))
    (tmp_path / "2-20240131123005.mp4").write_bytes(b"still being written")
    video = open_video(tmp_path)
    assert [number_shown(frame.image) for frame in video.frames()] == list(range(1, 16))
    assert (video.path, video.cuts, video.start) == (tmp_path, (6, 11), NOON)
    assert video.wall_clock(7) == NOON + timedelta(minutes=10, seconds=0.04)
    assert video.times().at(video.numbers) == pytest.approx(np.arange(15) / 25)
    assert [recording.path for recording in video.recordings] == recordings_in(tmp_path).paths
    for word in ("3 pictures", "_sub.mp4", "2-20240131123005.mp4"):
        assert any(word in note for note in video.notes)
    known = fingerprint(tmp_path)
    numbered_clip(tmp_path / "3-20240131124005.mp4", 5)
    assert fingerprint(tmp_path) != known


def test_recordings_are_found_in_folders_by_day(tmp_path):
    for first, name in ((1, "2024-01-31/23/23.59.00.mkv"), (4, "2024-02-01/00/00.01.00.mkv")):
        (tmp_path / name).parent.mkdir(parents=True)
        numbered_clip(tmp_path / name, 3, first=first)
    video = open_video(tmp_path)
    assert [number_shown(frame.image) for frame in video.frames()] == list(range(1, 7))
    assert video.wall_clock(4) == datetime(2024, 2, 1, 0, 1)


def test_videos_in_subfolders_are_read_or_mentioned(tmp_path):
    for name in ("clips", "previews"):
        (tmp_path / name).mkdir()
        numbered_clip(tmp_path / name / "1.mp4", 5)
    write_folder(tmp_path, [numbered_image(1)])
    video = open_video(tmp_path)
    assert video.frame_count == 5 and "passed over the pictures" in video.notes[0]
    write_folder(tmp_path, map(numbered_image, range(30)))
    video = open_video(tmp_path)
    assert len(video.image_files) == 30 and "videos in its subfolders clips" in video.notes[0]


def test_a_short_preview_does_not_displace_the_pictures(tmp_path):
    write_folder(tmp_path, map(numbered_image, range(1, 9)))
    known = fingerprint(tmp_path)
    numbered_clip(tmp_path / "preview.mp4", 4)
    video = open_video(tmp_path)
    assert video.frame_count == 8 and "preview.mp4" in video.notes[0]
    assert fingerprint(tmp_path) == known == fingerprint(tmp_path, all_pictures=True)


def test_another_view_is_pointed_out_and_another_light_or_size_is_not(tmp_path):
    def view(seed):
        return cv2.resize(np.random.default_rng(seed).integers(0, 255, (30, 40, 3), np.uint8), (320, 240))

    pictures = {"1": view(0), "2": view(0) // 5, "3": cv2.resize(view(0), (160, 120)), "4": view(1)}
    day, night, small, other = (
        open_video(write_clip(tmp_path / f"{name}.mp4", [picture] * 3)) for name, picture in pictures.items()
    )
    assert camera_difference(night, [day]) is camera_difference(small, [day]) is None
    assert "another camera" in camera_difference(other, [day, night])
    assert [note.split(": ")[0] for note in open_video(tmp_path).notes] == [str(other.path)]


@pytest.mark.parametrize("light", ["lamps", "infrared"])
def test_night_is_compared_only_with_night(tmp_path, light):
    def clip(seed, at_night):
        picture = cv2.resize(np.random.default_rng(seed).integers(0, 255, (30, 40, 3), np.uint8), (320, 240))
        if at_night:
            picture = picture // 4 if light == "lamps" else picture[..., [0, 0, 0]].copy()
        return open_video(write_clip(tmp_path / f"{seed}.mp4", [picture] * 3))

    day, night, other_night = clip(0, False), clip(1, True), clip(2, True)  # no edge is shared
    assert camera_difference(night, [day]) is camera_difference(day, [night]) is None
    assert "another camera" in camera_difference(other_night, [day, night])
