"""Cutting a file's packets into groups of pictures, and looking for signs of trouble without decoding."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
from av.format import Flags

from workbench.core.errors import WorkbenchError
from workbench.video.container import Demuxer, Key
from workbench.video.header import StreamTiming

MAX_FRAMES = 20_000_000
# These decoders can check a packet's headers and skip its picture, and their data has no long run of zeros.
_START_CODED = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4"}
_ZEROS = bytes(512)
_PADDING = re.compile(rb"\0++(?:\x01|\Z)")
_LEAST_KEY_RUN = 4  # where every packet is a key, this many share a group
_PLACEHOLDER_BYTES = 8  # an MPEG-4 packet this small says "no picture"
_FRAMING_BYTES = 64  # more than Matroska or AVI puts between two packets
_LONG_STEP = 1.5  # frames


@dataclass
class Group:
    """The packets from one key up to the next. A row is a packet's place among them."""

    key: Key
    starts_with_key: bool
    stamps: list[int | None] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)  # rows that an edit list cuts out
    all_keys: bool = True
    is_last: bool = False
    last_duration: int = 0
    faulty: bool = False  # certainly damaged
    suspect: bool = False  # something is odd, which damage would explain
    may_lack_pictures: bool = False  # some packet is a placeholder, or has a header that does not parse


def read_groups(demuxer: Demuxer, timing: StreamTiming) -> Iterator[Group]:
    """The file's groups of pictures, in order."""
    inspector, group, usual_length = _Inspector(demuxer, timing), None, 0
    landmark = 0, -1, 0
    while (packet := demuxer.read()) is not None:
        if demuxer.next_packet > MAX_FRAMES:
            raise WorkbenchError(f"{demuxer.path}: is over the limit of {MAX_FRAMES:,} frames")
        stamp, is_key = getattr(packet, timing.clock) if timing.clock else None, packet.is_keyframe
        inspector.check_gap_before(packet, stamp, group)
        if packet.pos is not None and packet.pos > landmark[1]:
            landmark = demuxer.next_packet - 1, packet.pos, packet.size
        if group is None or (is_key and not (group.all_keys and len(group.stamps) < _LEAST_KEY_RUN)):
            if group:
                # With no clock to show a gap, a recorder's even spacing of keys is all there is to go by.
                group.suspect |= timing.clock is None and usual_length not in (0, len(group.stamps))
                usual_length = len(group.stamps)
                yield group
            group = Group(Key(demuxer.next_packet - 1, stamp or 0, *landmark), is_key)
        if packet.is_discard:
            group.hidden.add(len(group.stamps))
        group.stamps.append(stamp)
        group.all_keys &= is_key
        group.last_duration = packet.duration or 0
        inspector.check(packet, group)
    if group:
        group.is_last = True
        yield group


class _Inspector:
    def __init__(self, demuxer: Demuxer, timing: StreamTiming) -> None:
        self._demuxer, self._frames_a_tick = demuxer, timing.tick * timing.fps
        self._codec = codec = demuxer.stream.codec_context
        codec.thread_count, codec.skip_frame, codec.options = 1, "ALL", {"err_detect": "explode"}
        self._codec_name, self._format_name = codec.name, demuxer.container.format.name
        self._is_broadcast = demuxer.has_flag(Flags.ts_discont)
        self._read_errors = self._latest_stamp = 0
        self._last_dts: int | None = None

    def check_gap_before(self, packet: av.Packet, stamp: int | None, group: Group | None) -> None:
        """Demuxers skip what they cannot read in silence, but it leaves a gap in the bytes or the time."""
        demuxer, dts = self._demuxer, packet.dts
        if group:
            group.faulty |= demuxer.read_errors > self._read_errors
            if demuxer.skipped_bytes > _FRAMING_BYTES:
                late = ((stamp or 0) - self._latest_stamp) * self._frames_a_tick > _LONG_STEP
                group.faulty |= late and self._format_name.startswith("matroska")
                group.suspect |= self._format_name == "avi"
            if self._is_broadcast and dts is not None and self._last_dts is not None:
                group.suspect |= (dts - self._last_dts) * self._frames_a_tick > _LONG_STEP
        self._read_errors, self._last_dts = demuxer.read_errors, dts
        self._latest_stamp = max(self._latest_stamp, stamp or 0)

    def check(self, packet: av.Packet, group: Group) -> None:
        group.faulty |= packet.is_corrupt
        group.may_lack_pictures |= self._codec_name == "mpeg4" and packet.size <= _PLACEHOLDER_BYTES
        if self._codec_name in _START_CODED:
            data = bytes(packet)
            hole = data.find(_ZEROS)  # as a crash or a failing disk leaves them
            group.faulty |= hole >= 0 and not _PADDING.match(data, hole)
        if self._codec_name in _START_CODED or self._codec_name == "mjpeg":
            try:
                self._codec.decode(packet)
            except av.FFmpegError:
                group.may_lack_pictures = True
