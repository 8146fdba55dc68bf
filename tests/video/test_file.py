import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.support.clips import number_shown, numbered_clip, numbered_image, write_clip
from tests.video.footage import assert_frames, packets_of, rewrap, shown_by_plain_decoding
from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.progress import Progress
from workbench.video import container, lazy_index
from workbench.video.open import open_video

ALL = range(1, 46)
OPEN_GOP = {"x264-params": "keyint=10:min-keyint=10:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        *((f"a.{end}", "libx264", None) for end in ("mp4", "mkv", "avi", "mov", "ts", "mpg", "flv", "h264")),
        *((f"a.{end}", "libx265", None) for end in ("mp4", "mkv", "ts", "hevc")),
        *((f"a.{end}", "libx264", OPEN_GOP) for end in ("mp4", "avi", "ts", "h264")),
        *((f"a.{end}", "mpeg2video", None) for end in ("mpg", "ts", "m2v")),
        ("a.mpg", "mpeg1video", None),
        ("a.avi", "mpeg4", None),
        ("a.mp4", "mpeg4", None),
        ("a.asf", "wmv2", {"g": "10", "b": "2M"}),
        ("a.webm", "libvpx-vp9", {"g": "10", "deadline": "realtime", "cpu-used": "8"}),
        ("a.mkv", "ffv1", None),
        ("a.mp4", "libx264", {"x264-params": "keyint=10:scenecut=0:bframes=0:intra-refresh=1"}),
        ("a.mp4", "libx264", {"x264-params": "keyint=1"}),
        ("a.mp4", "libx264", {"x264-params": "keyint=infinite:scenecut=0"}),
    ],
)
def test_frame_n_is_the_nth_picture(tmp_path, name, codec, options):
    video = assert_frames(numbered_clip(tmp_path / name, 45, codec=codec, options=options), ALL)
    assert (video.size, video.fps, video.damage) == ((160, 96), 25, ())
    assert [video.time(n) for n in ALL] == pytest.approx([(n - 1) / 25 for n in ALL], abs=1e-3)


@pytest.mark.parametrize("name", ["a.avi", "a.mjpeg"])
def test_motion_jpeg(tmp_path, name):
    assert_frames(numbered_clip(tmp_path / name, 45, codec="mjpeg", pix_fmt="yuvj420p"), ALL)


def test_threaded_decoding_gives_the_same_frames(tmp_path):
    assert_frames(numbered_clip(tmp_path / "a.mp4", 45, options=OPEN_GOP), ALL, threads=3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.mpg"])
def test_sound_is_passed_over(tmp_path, name):
    assert assert_frames(numbered_clip(tmp_path / name, 45, audio=True), ALL).damage == ()


def test_a_fragmented_mp4(tmp_path):
    path = numbered_clip(tmp_path / "a.mp4", 45, container_options={"movflags": "frag_keyframe+empty_moov"})
    assert assert_frames(path, ALL).damage == ()


def test_a_data_stream_is_passed_over(tmp_path):
    path = numbered_clip(tmp_path / "a.mov", 45, prepare=lambda s: s.metadata.update(timecode="01:00:00:00"))
    with av.open(str(path)) as written:
        assert written.streams.data
    assert_frames(path, ALL)


def test_a_dav_recording(tmp_path):
    bare = numbered_clip(tmp_path / "a.h264", 45, options={"x264-params": "keyint=10:scenecut=0:bframes=0"})
    with (tmp_path / "a.dav").open("wb") as dav:
        for place, packet in enumerate(packets_of(bare)):
            extension = bytes([0x80, 0, 160 // 8, 96 // 8, 0x81, 0, 2, 25])  # size; H.264 at 25 a second
            length, kind = 24 + len(extension) + packet.size + 8, 0xFD if packet.is_keyframe else 0xFC
            date = 24 << 26 | 1 << 22 | 1 << 17 | place // 25
            dav.write(
                struct.pack("<4s4B3IH2B", b"DHAV", kind, 0, 0, 0, place, length, date, 40 * place, 8, 0)
            )
            dav.write(extension + bytes(packet) + struct.pack("<4sI", b"dhav", length))
    video = assert_frames(tmp_path / "a.dav", ALL)
    assert (video.time(45), video.damage) == (pytest.approx(44 / 25), ())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_come_from_timestamps(tmp_path, name):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.04, 0.04, 0.04, 0.1, 1.5], 44)]).tolist()
    video = assert_frames(numbered_clip(tmp_path / name, 45, times=times), ALL)
    assert [video.time(n) for n in ALL] == pytest.approx(times, abs=1e-3)
    assert (video.fps, video.damage) == (pytest.approx(25), ())


def test_a_wrong_stated_rate_is_not_believed(tmp_path):
    video = open_video(numbered_clip(tmp_path / "a.mkv", 45, rate=60, times=[n / 8 for n in range(45)]))
    assert (video.fps, video.time(45)) == pytest.approx((8, 5.5))


@pytest.mark.parametrize("stated", [0, 7, 5000])
def test_a_wrong_stated_count_is_not_believed(tmp_path, stated):
    path = numbered_clip(tmp_path / "a.avi", 45, codec="mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, stated)
    path.write_bytes(data)
    assert_frames(path, ALL)


def test_a_bare_stream_wrapped_with_made_up_timestamps(tmp_path):
    def stamp(place, packet):
        packet.pts = packet.dts = place
        packet.time_base, packet.duration = Fraction(1, 25), 1
        return packet

    assert_frames(rewrap(numbered_clip(tmp_path / "a.h264", 45), tmp_path / "a.mp4", stamp), ALL)


def test_pictures_that_an_edit_list_cuts_have_no_number(tmp_path):
    def shift(place, packet):
        early = int(Fraction(13, 25) / packet.time_base)
        packet.pts, packet.dts = packet.pts - early, packet.dts - early
        return packet

    path = rewrap(numbered_clip(tmp_path / "a.mp4", 45), tmp_path / "b.mp4", shift)
    assert assert_frames(path, range(14, 46)).damage == ()


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
@pytest.mark.parametrize("dropped", [4, 10])
def test_a_recording_that_starts_between_keys(tmp_path, codec, dropped):
    whole = numbered_clip(tmp_path / "a.ts", 45, codec=codec)
    path = rewrap(whole, tmp_path / "b.ts", lambda place, packet: packet if place >= dropped else None)
    expected = shown_by_plain_decoding(path)
    assert expected[-20:] == list(ALL[-20:])
    assert_frames(path, expected)


@pytest.mark.parametrize("end", ["ts", "h264"])
def test_joined_recordings_whose_size_changes_and_clock_restarts(tmp_path, end):
    parts = [
        numbered_clip(tmp_path / f"a.{end}", 25),
        numbered_clip(tmp_path / f"b.{end}", 20, size=(320, 192), first=26),
    ]
    (tmp_path / f"c.{end}").write_bytes(b"".join(part.read_bytes() for part in parts))
    video = assert_frames(tmp_path / f"c.{end}", ALL)
    assert video.read(40).image.shape == (96, 160, 3)
    assert video.time(45) == pytest.approx(44 / 25)


def test_names_in_any_script_and_nothing_is_written_beside_them(tmp_path, monkeypatch):
    path = numbered_clip(tmp_path / "a.mp4", 12).rename(tmp_path / "防犯 камера %03d #1 🎥.mp4")
    monkeypatch.chdir(tmp_path)
    video = open_video(path.name)
    monkeypatch.chdir(tmp_path.parent)
    assert number_shown(video.read(12).image) == 12
    assert list(tmp_path.iterdir()) == [path]


def test_threads_can_share_a_video(tmp_path):
    video = open_video(numbered_clip(tmp_path / "a.ts", 200))
    orders = [np.random.default_rng(seed).integers(1, 201, 30).tolist() for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        shown = pool.map(lambda order: [number_shown(frame.image) for frame in video.frames(order)], orders)
    assert list(shown) == orders


def test_a_frame_belongs_to_its_reader(tmp_path):
    video = open_video(write_clip(tmp_path / "a.avi", [numbered_image(5)] * 4, codec="zmbv", pix_fmt="bgr0"))
    for frame in video.frames():
        assert number_shown(frame.image) == 5
        frame.image[:] = 0


def test_any_view_of_a_frame_outlives_later_frames(tmp_path):
    video = open_video(numbered_clip(tmp_path / "a.mp4"))
    views = [frame.image[::2, :, 1:] for frame in video.frames() if frame.number % 3 == 0]
    assert list(map(number_shown, views)) == list(range(3, 31, 3))


@pytest.mark.parametrize("number", [0, -1, 13])
def test_a_frame_that_is_not_there(tmp_path, number):
    with pytest.raises(WorkbenchError, match=f"a.mp4: has no frame {number}; its frames are 1-12"):
        open_video(numbered_clip(tmp_path / "a.mp4", 12)).read(number)


@pytest.fixture
def packets_read(monkeypatch):
    counted, read = [], container.Demuxer._next_of_video
    monkeypatch.setattr(container.Demuxer, "_next_of_video", lambda self: counted.append(1) or read(self))
    return counted


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.mpg", "a.h264"])
def test_a_seek_reads_only_the_packets_near_it(tmp_path, name, packets_read):
    video = open_video(numbered_clip(tmp_path / name, 200))
    video.index()
    packets_read.clear()
    assert number_shown(video.read(187).image) == 187
    assert len(packets_read) < 60
    packets_read.clear()
    assert [number_shown(video.read(number).image) for number in (188, 189)] == [188, 189]
    assert len(packets_read) < 5


def test_reading_starts_before_the_index_is_whole_and_indexing_resumes(tmp_path):
    video = open_video(numbered_clip(tmp_path / "a.mp4", 200))
    assert number_shown(video.read(15).image) == 15
    progress = Progress(lambda share, text: progress.cancel())
    with pytest.raises(Cancelled):
        video.index(progress)
    assert (video.indexed, video.estimated_count) == (False, 200)
    assert (video.frame_count, video.indexed) == (200, True)


def test_a_view_shares_the_index_but_not_the_decoders(tmp_path, packets_read):
    video = open_video(numbered_clip(tmp_path / "a.mp4", 200))
    view = video.for_viewing(threads=1)
    video.index()
    assert view.indexed and number_shown(view.read(15).image) == 15
    assert number_shown(video.read(19).image) == 19
    packets_read.clear()
    assert number_shown(view.read(16).image) == 16
    assert len(packets_read) < 4


def test_a_long_files_index_is_kept_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy_index, "CACHED_FROM_BYTES", 0)
    monkeypatch.setattr(lazy_index, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    path = numbered_clip(tmp_path / "a.ts", 45)
    open_video(path).index()
    assert open_video(path).indexed
    assert_frames(path, ALL)
    (stored,) = (tmp_path / "cache").rglob("*.npz")
    stored.write_bytes(stored.read_bytes()[:100])
    assert open_video(path).frame_count == 45
    assert open_video(numbered_clip(path, 20)).frame_count == 20


def test_a_quick_frame_is_the_nearest_key(tmp_path):
    video = open_video(numbered_clip(tmp_path / "keys.mp4", count=30))
    video.index()
    assert [video.quick_frame_near(number) for number in (1, 4, 8, 13, 30)] == [1, 1, 11, 11, 21]


@pytest.mark.parametrize("packets", range(0, 9, 2))
@pytest.mark.parametrize("then", [12, 20, 21])
def test_a_cancelled_seek_leaves_every_frame_right(tmp_path, packets, then, monkeypatch):
    video, allowed = open_video(numbered_clip(tmp_path / "keys.mp4", count=30)), iter(range(packets))

    def checkpoint():
        if next(allowed, None) is None:
            raise Cancelled

    with monkeypatch.context() as patch:
        patch.setattr("workbench.video.reader.checkpoint", checkpoint)
        with pytest.raises(Cancelled):
            video.read(20)
    assert (number_shown(video.read(then).image), video.damage) == (then, ())
