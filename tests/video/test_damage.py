import av
import numpy as np
import pytest

from tests.support.clips import number_shown, numbered_clip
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
