"""The order and times of a folder of pictures."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import ExifTags, Image

from workbench.core.images import image_files
from workbench.video.open import open_video

NOON = datetime(2024, 1, 31, 12)


def folder_of(folder, names, taken=None):
    for place, name in enumerate(names):
        tags = Image.Exif()
        if taken and taken[place] is not None:
            moment = NOON + timedelta(seconds=taken[place])
            tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{moment:%Y:%m:%d %H:%M:%S}"
        Image.new("RGB", (8, 8)).save(folder / name, exif=tags)
    return folder


def names_of(video):
    return [file.name for file in video.image_files]


def times_of(video):
    return [video.time(number) for number in video.numbers]


@pytest.mark.parametrize(
    "form",
    [
        "%Y%m%d%H%M%S",
        "Gate_00_%Y%m%d_%H%M%S",
        "%Y-%m-%dT%H-%M-%S",
        "%d-%m-%Y %H.%M.%S",
        "%m-%d-%Y_%I-%M-%S %p",
        "%d%b%Y-%H%M%S",
        "%d.%m.%y_%H.%M.%S",
        "%H-%M-%S",
        "%H%M%S",
        "unix",
    ],
)
def test_names_give_the_order_and_times_over_midnight(tmp_path, form):
    seconds = [*range(0, 20, 2), *range(600, 606, 2)]
    moments = [datetime(2024, 1, 31, 23, 59, 50) + timedelta(seconds=second) for second in seconds]
    names = [f"{round(1000 * m.timestamp()) if form == 'unix' else m.strftime(form)}.jpg" for m in moments]
    video = open_video(folder_of(tmp_path, names))
    assert (names_of(video), times_of(video), video.fps, video.cuts) == (names, seconds, 0.5, (11,))
    assert bool(video.notes) == form.startswith("%H")
    if "%Y" in form:
        assert video.wall_clock(11) == moments[10]


def test_pictures_within_one_second_share_it(tmp_path):
    names = [f"07-202401311200{tick // 4:02}-{tick % 4:02}.jpg" for tick in range(2, 14)]
    video = open_video(folder_of(tmp_path, names))
    assert (times_of(video), video.cuts) == (pytest.approx(np.arange(12) / 4), ())


def test_fractions_of_a_second_count(tmp_path):
    names = [f"20240131_1200{ms // 1000:02}_{ms % 1000:03}.jpg" for ms in range(0, 4000, 400)]
    assert times_of(open_video(folder_of(tmp_path, names))) == pytest.approx(np.arange(10) * 0.4)


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "{:06}",
        "{:010}",
        "20240131_{:06}",
        "20240131120000_{:03}",
        "frame_{}_jpg.rf.{hash}",
        "{hash}-f{}",
    ],
)
def test_a_counter_is_not_a_time(tmp_path, form):
    digits = random.Random(0)
    names = [form.format(number, hash=digits.randbytes(4).hex()) + ".jpg" for number in range(1, 31)]
    video = open_video(folder_of(tmp_path, names))
    assert (names_of(video), video.fps, video.cuts, video.notes) == (names, 25, (), ())
    assert times_of(open_video(tmp_path, fps=2)) == pytest.approx(np.arange(30) / 2)


def test_a_leap_in_the_numbers_is_a_cut(tmp_path):
    assert open_video(folder_of(tmp_path, [f"{n}.jpg" for n in (1, 2, 3, 5, 6, 900, 901)])).cuts == (6,)


def test_exif_gives_the_order_and_times(tmp_path):
    names = [f"IMG_{number:04}.jpg" for number in (9997, 9998, 9999, 1, 2, 3)]
    video = open_video(folder_of(tmp_path, names, [0, 1, None, 3, 4, 500]))
    assert (names_of(video), times_of(video), video.cuts) == (names, [0, 1, 2, 3, 4, 500], (6,))
    assert video.start == NOON


def test_exif_orders_names_that_say_nothing(tmp_path):
    names = ["zebra.jpg", "apple.jpg", "mango.jpg"]
    video = open_video(folder_of(tmp_path, names, [0, 2, 4]))
    assert (names_of(video), video.fps) == (names, 0.5)


def test_a_clock_that_was_set_back_does_not_shuffle_the_pictures(tmp_path):
    names = [f"{number}.jpg" for number in range(1, 9)]
    video = open_video(folder_of(tmp_path, names, [0, 10, 20, 30, 5, 15, 25, 35]))
    assert (names_of(video), video.cuts) == (names, (5,))
    assert video.wall_clock(5) == NOON + timedelta(seconds=5) and "ambiguous" in video.notes[0]


@pytest.mark.parametrize(
    ("names", "cause", "cuts"),
    [
        ([f"cam{c}_{n}" for c in (1, 2) for n in range(3)], "2 series", (4,)),
        ([f"{n}_{side}" for side in ("left", "right") for n in range(3)], "2 series", (4,)),
        ([f"{c}_2024013112000{n}" for c in ("Gate", "Yard") for n in range(3)], "overlap in time", (4,)),
        ([f"2024013112000{n}_ch{c}" for c in (1, 2) for n in range(3)], "overlap in time", (4,)),
        (["01-02-2024_12-00-00", "02-01-2024_12-00-00"], "which is the month", ()),
        (["a7f3", "c01d", "e9b2"], "no common numbering", ()),
    ],
)
def test_an_ambiguous_order_gets_a_note_that_names_the_cause(tmp_path, names, cause, cuts):
    video = open_video(folder_of(tmp_path, [f"{name}.jpg" for name in names]))
    assert "ambiguous" in video.notes[0] and cause in video.notes[0]
    assert video.cuts == cuts and (np.diff(times_of(video)) > 0).all()
    assert not cuts or [file.stem for file in video.image_files] == names


@pytest.mark.parametrize(
    ("form", "extras"),
    [
        ("{:05}-capture.jpg", ["00002-analyse.jpg", "alarm.jpg", "snapshot.jpg", "snapshot-48x64.jpg"]),
        ("01-2024013112000{}-00.jpg", ["01-20240131120002-00m.jpg", "lastsnap.jpg"]),
        ("{}.jpg", ["thumb_1.jpg", "2_thumb.jpg", "3.png", "4 - Copy.jpg", "5-160x120.jpg"]),
        ("{}.jpg", [f"{number}_overlay.jpg" for number in range(1, 6)]),
    ],
)
def test_overlays_and_previews_are_not_frames_unless_all_pictures_are_asked_for(tmp_path, form, extras):
    names = [form.format(number) for number in range(1, 6)]
    video = open_video(folder_of(tmp_path, names + extras))
    assert names_of(video) == names and "passed over" in video.notes[0]
    assert open_video(tmp_path, all_pictures=True).image_files == tuple(image_files(tmp_path))


def test_all_pictures_keep_name_order_against_their_times(tmp_path):
    names = ["01-02-2024_00-00-00.jpg", "31-01-2024_23-59-59.jpg"]
    assert names_of(open_video(folder_of(tmp_path, names))) == names[::-1]
    assert names_of(open_video(tmp_path, all_pictures=True)) == names
