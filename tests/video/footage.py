"""Checks and rewrites that the video tests share."""

import random
from itertools import pairwise

import av

from tests.support.clips import number_shown
from workbench.video.open import open_video


def shown_by_plain_decoding(path):
    """The reference: every packet in turn, with no seeking."""
    shown = []
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for packet in container.demux(video=0):
            try:
                shown += [number_shown(frame.to_ndarray(format="bgr24")) for frame in packet.decode()]
            except av.FFmpegError:
                continue
    return shown


def assert_frames(path, expected, intact=None, **settings):
    """Playing, seeking and stepping back all give the expected pictures: to the bit, up to frame `intact`."""
    expected = list(expected)
    video = open_video(path, **settings)
    played = list(video.frames())
    assert [number_shown(frame.image) for frame in played] == expected
    assert [frame.number for frame in played] == list(range(1, len(expected) + 1))
    assert video.frame_count == len(expected)
    assert played[0].time == 0
    assert all(a.time < b.time for a, b in pairwise(played))
    jumps = random.Random(0).sample(video.numbers, min(12, len(expected)))
    fresh = open_video(path, **settings)
    for frame in fresh.frames([*jumps, *reversed(video.numbers), *video.numbers[::7]]):
        assert frame.time == played[frame.number - 1].time
        if intact is None or frame.number <= intact:
            assert (frame.image == played[frame.number - 1].image).all(), frame.number
    return video


def packets_of(path):
    with av.open(str(path)) as container:
        return [packet for packet in container.demux(video=0) if packet.size]


def rewrap(source, target, change=lambda place, packet: packet, **settings):
    """Copies the packets into another container. `change` may alter one, or drop it by returning None."""
    with av.open(str(source)) as old, av.open(str(target), "w", **settings) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for place, packet in enumerate(each for each in old.demux(video=0) if each.size):
            if (packet := change(place, packet)) is not None:
                packet.stream = stream
                new.mux(packet)
    return target


def overwrite(path, start, filling):
    data = bytearray(path.read_bytes())
    data[start : start + len(filling)] = filling
    path.write_bytes(data)
