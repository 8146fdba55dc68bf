import re

import av
import numpy as np
import pytest

from tests.support.clips import number_shown, numbered_clip, numbered_image
from tests.video.footage import assert_frames, overwrite, packets_of, shown_by_plain_decoding
from workbench.video import container
from workbench.video.open import open_video

KINDS = [
    ("a.mp4", "libx264"),
    ("a.mp4", "libx265"),
    ("a.mkv", "libx264"),
    ("a.avi", "mpeg4"),
    ("a.ts", "libx264"),
    ("a.mpg", "mpeg2video"),
    ("a.h264", "libx264"),
]


def clip(path, codec):
    settings = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    settings |= {"cluster_time_limit": "300"} if path.suffix == ".mkv" else {}
    return numbered_clip(path, 80, codec=codec, container_options=settings)


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_cut_off_tail(tmp_path, name, codec):
    path = clip(tmp_path / name, codec)
    key = next(packet for packet in packets_of(path)[45:] if packet.is_keyframe)
    path.write_bytes(path.read_bytes()[: path.read_bytes().index(bytes(key)[80:100]) + 200])
    expected = shown_by_plain_decoding(path)
    assert expected[:40] == list(range(1, 41))
    video = assert_frames(path, expected, intact=45)
    assert video.damage and all(sentence.startswith(str(path)) for sentence in video.damage)


@pytest.mark.parametrize(("name", "codec"), KINDS)
@pytest.mark.parametrize(
    "filling", [bytes(9000), np.random.default_rng(0).bytes(9000)], ids=["zeros", "noise"]
)
def test_a_damaged_middle(tmp_path, name, codec, filling):
    path = clip(tmp_path / name, codec)
    data, hit = path.read_bytes(), max(packets_of(path)[32:38], key=lambda packet: packet.size)
    overwrite(path, data.index(bytes(hit)[-12:], hit.pos or len(data) // 3), filling[: len(data) // 12])
    expected = shown_by_plain_decoding(path)
    video = open_video(path)
    shown = [number_shown(frame.image) for frame in video.frames()]
    assert shown[:20] == list(range(1, 21)) and shown[-15:] == list(range(66, 81))
    assert len(shown) == len(expected) == open_video(path).frame_count
    assert video.damage
    for number in (*range(len(shown), len(shown) - 15, -1), 20):
        assert number_shown(video.read(number).image) == shown[number - 1]


def test_a_loss_that_the_transport_streams_counters_miss(tmp_path):
    path = clip(tmp_path / "a.ts", "libx264")
    data, start = path.read_bytes(), packets_of(path)[37].pos
    video_packets = [at for at in range(start, len(data), 188) if data[at + 1] & 0x1F == 1]
    path.write_bytes(data[:start] + data[video_packets[16] :])  # they count to 16
    video = open_video(path)
    assert [number_shown(frame.image) for frame in video.frames()] == shown_by_plain_decoding(path)
    assert "is damaged in frames" in video.damage[0]


def test_the_report_names_the_frames(tmp_path):
    path = clip(tmp_path / "a.mp4", "libx264")
    lost = packets_of(path)[33]
    overwrite(path, lost.pos, b"\xff" * lost.size)
    video = assert_frames(path, shown_by_plain_decoding(path))
    assert video.damage == (
        f"{path}: is damaged in frames 31-39; 1 more could not be decoded and has no number",
    )


def test_a_picture_that_fails_unforeseen_keeps_its_number(tmp_path, monkeypatch):
    video = open_video(clip(tmp_path / "a.mp4", "libx264"))
    video.index()
    read = container.Demuxer.read

    def spoil(demuxer):
        packet = read(demuxer)
        return av.Packet(b"\xff" * 50) if demuxer.next_packet == 34 else packet

    monkeypatch.setattr(container.Demuxer, "read", spoil)
    assert [number_shown(frame.image) for frame in video.frames(range(30, 36))] == [30, 31, 32, 32, 34, 35]
    assert "frame 33 did not decode" in video.damage[0]


def lost_by_report(video):
    video.index()
    return sum(
        int(count) for count in re.findall(r"(\d+) (?:more|frames? (?:is|are|by))", " ".join(video.damage))
    )


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_zeroed_tail_is_reported_with_about_what_it_held(tmp_path, name, codec):
    path = clip(tmp_path / name, codec)
    assert open_video(path).frame_count == 80 and not lost_by_report(open_video(path))
    size = path.stat().st_size
    overwrite(path, size * 2 // 5, bytes(size - size * 2 // 5))
    video = open_video(path)
    assert video.frame_count < 45
    assert lost_by_report(video) == pytest.approx(80 - video.frame_count, rel=0.25)


@pytest.mark.parametrize("filling", [b"\xff", b"junk"])
def test_a_transport_stream_that_ends_in_other_data_is_reported(tmp_path, filling):
    path = clip(tmp_path / "a.ts", "libx264")
    path.write_bytes(path.read_bytes()[: 188 * 100] + filling * 20_000)
    assert lost_by_report(open_video(path)) > 10


@pytest.mark.parametrize(("name", "codec"), [kind for kind in KINDS if kind[0] != "a.h264"])
@pytest.mark.parametrize("start", [0.25, 0.33, 0.5])
def test_every_frame_lost_in_the_middle_is_counted(tmp_path, name, codec, start):
    path = clip(tmp_path / name, codec)
    header = packets_of(path)[0].pos
    size = path.stat().st_size - header
    overwrite(path, header + int(size * start), bytes(size // 4))
    video = open_video(path)
    assert video.frame_count < 70
    assert lost_by_report(video) == pytest.approx(80 - video.frame_count, abs=2)


def test_frames_that_a_recorder_dropped_are_counted(tmp_path):
    times = [place / 25 for place in range(75) if not 30 <= place < 54]
    video = open_video(numbered_clip(tmp_path / "a.mkv", len(times), times=times))
    video.index()
    assert video.damage == (f"{video.path}: lacks 24 frames by its timestamps, before frame 31",)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
@pytest.mark.parametrize("thumbnails", [1, 3])
def test_a_larger_stream_of_thumbnails_is_not_the_video(tmp_path, name, thumbnails):
    with av.open(str(tmp_path / name), "w") as file:
        streams = [file.add_stream("mpeg4", rate=25, width=w, height=h) for w, h in ((320, 192), (160, 96))]
        for place in range(50):
            for stream in streams[0 if place in (0, 20, 40)[:thumbnails] else 1 :]:
                picture = av.VideoFrame.from_ndarray(numbered_image(place + 1), format="bgr24")
                picture.pts = place
                file.mux(stream.encode(picture))
        for stream in streams:
            file.mux(stream.encode())
    video = open_video(tmp_path / name)
    assert (video.size, video.frame_count) == ((160, 96), 50)
