"""Numbering a file's pictures, while decoding as few of them as possible.

Nearly always a packet is one picture, and its timestamp gives its place. A group of pictures for which
there is a sign that this fails is decoded, so that frame n is the n-th picture that really comes out.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import av

from workbench.core.errors import WorkbenchError
from workbench.video.container import Decoder, Demuxer, Key, is_damaged
from workbench.video.header import Timing
from workbench.video.index import UNKNOWN, FrameIndex

MAX_FRAMES = 20_000_000
# These decoders can check a packet's headers and skip its picture, which is hundreds of times faster.
_HEADER_CHECKED = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "mjpeg"}
_WHOLE_PACKETS = ("mov", "matroska", "avi")  # these start and end on a picture's edge, or say so
_MAX_REORDER = 16  # pictures
_LEAST_KEY_RUN = 4  # where every packet is a key, this many share a group
_PLACEHOLDER_BYTES = 8  # an MPEG-4 packet this small says "no picture"
_FRAMING_BYTES = 64  # more than Matroska puts between two packets
_PROGRESSIVE = (0, 1)  # FFmpeg's field orders: unknown, progressive


@dataclass
class _Group:
    key: Key
    starts_with_key: bool
    stamps: list[int | None] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)  # rows that an edit list cuts out
    all_keys: bool = True
    faulty: bool = False
    doubtful: bool = False


class Indexer:
    def __init__(self, path: Path, timing: Timing, index: FrameIndex) -> None:
        self._path, self._timing, self._index = path, timing, index
        self._decoder: Decoder | None = None
        self._decoded: deque[tuple[int, bool]] = deque()  # (packet, damaged) not yet given to a group
        self._decoded_up_to = 0
        self._decode_all = False
        self._offset: float | None = None  # from a timestamp to a frame's time
        self._last_duration = 0.0

    def steps(self) -> Iterator[float]:
        """Adds a group to the index at each step, and yields the share of the file that has been read."""
        demuxer = Demuxer(self._path)
        try:
            codec = demuxer.stream.codec_context
            self._reorders = codec.has_b_frames
            ragged = not demuxer.container.format.name.startswith(_WHOLE_PACKETS)
            after_fault, first = False, True
            for group, last in self._groups(demuxer):
                order = self._order_by_stamps(group)
                if first:
                    opens_cleanly = group.starts_with_key and order is not None and order[:1] == [0]
                    group.doubtful |= ragged or not opens_cleanly or codec.field_order not in _PROGRESSIVE
                group.doubtful |= after_fault or self._decode_all or (last and ragged)
                self._add(group, order)
                after_fault, first = group.faulty, False
                yield min(max(group.key.position, 0) / (demuxer.container.size or 1), 1.0)
            self._check_ending(demuxer)
        finally:
            demuxer.close()
            if self._decoder:
                self._decoder.demuxer.close()

    def _groups(self, demuxer: Demuxer) -> Iterator[tuple[_Group, bool]]:
        codec = demuxer.stream.codec_context
        checks_headers, has_placeholders = codec.name in _HEADER_CHECKED, codec.name == "mpeg4"
        codec.thread_count, codec.skip_frame, codec.options = 1, "ALL", {"err_detect": "explode"}
        drops_silently = demuxer.container.format.name.startswith("matroska")
        clock, group, read_errors, latest = self._timing.clock, None, 0, 0
        while (packet := demuxer.read()) is not None:
            if demuxer.next_packet > MAX_FRAMES:
                raise WorkbenchError(f"{self._path}: is over the limit of {MAX_FRAMES:,} frames")
            stamp = getattr(packet, clock) if clock else None
            if group:
                jumps = stamp is not None and (stamp - latest) * self._timing.tick * self._timing.fps > 1.5
                group.faulty |= drops_silently and jumps and demuxer.skipped_bytes > _FRAMING_BYTES
                group.faulty |= demuxer.read_errors > read_errors
            read_errors, latest = demuxer.read_errors, max(latest, stamp or 0)
            is_key = packet.is_keyframe
            if group is None or (is_key and not (group.all_keys and len(group.stamps) < _LEAST_KEY_RUN)):
                if group:
                    yield group, False
                position = -1 if packet.pos is None else packet.pos
                group = _Group(Key(demuxer.next_packet - 1, position, packet.size, stamp or 0), is_key)
            if packet.is_discard:
                group.hidden.add(len(group.stamps))
            group.stamps.append(stamp)
            group.all_keys &= is_key
            group.faulty |= packet.is_corrupt
            group.doubtful |= has_placeholders and packet.size <= _PLACEHOLDER_BYTES
            group.doubtful |= checks_headers and not _headers_parse(codec, packet)
            self._last_duration = (packet.duration or 0) * self._timing.tick
        if group:
            yield group, True

    def _order_by_stamps(self, group: _Group) -> list[int] | None:
        """The group's rows in display order, or None if only decoding can tell."""
        rows = list(range(len(group.stamps)))
        if self._reorders and not group.all_keys:
            stamps = [stamp for stamp in group.stamps if stamp is not None]
            if self._timing.clock != "pts" or len(set(stamps)) < len(rows):
                return None
            ordered = sorted(rows, key=stamps.__getitem__)
            # Stamps that only rise were made up by a tool that wrapped a bare stream.
            if ordered == rows or any(abs(row - place) > _MAX_REORDER for place, row in enumerate(ordered)):
                return None
            rows = ordered
        return [row for row in rows if row not in group.hidden]

    def _add(self, group: _Group, order: list[int] | None) -> None:
        index, size = self._index, len(group.stamps)
        start, sound = len(index) + 1, True
        expected = [row for row in range(size) if row not in group.hidden] if order is None else order
        stamps = [group.stamps[row] for row in expected]
        if self._reorders and None not in stamps:
            stamps.sort(key=lambda stamp: stamp or 0)
        index.keys.append(group.key)
        index.starts.append(start)
        if group.faulty or group.doubtful:
            rows = self._decode(group)
            sound = not group.faulty and 0 in rows
            # Rising stamps belong to places in the display order, and true ones to their own packets.
            kept = [group.stamps[row] for row in rows]
            stamps = kept if order is not None or not self._reorders else stamps[len(stamps) - len(rows) :]
            order = rows
            if group.faulty:
                lost = max(len(expected) - len(rows), 0)
                index.damage.append(_describe(start, len(rows), lost))
        numbers = [UNKNOWN if order is None else 0] * size
        for place, row in enumerate(order or ()):
            numbers[row] = start + place
        index.sound.append(sound)
        index.numbers.extend(numbers)
        index.times.extend(self._times(stamps))

    def _decode(self, group: _Group) -> list[int]:
        """The rows that give a picture, in display order. Marks the group faulty if decoding shows that."""
        index, first = self._index, group.key.packet
        end = first + len(group.stamps)
        decoder = self._decoder = self._decoder or Decoder(self._path)
        if self._decoded_up_to != first:
            decoder.go_to(index.keys, index.sound_group(len(index.keys) - 2))
            self._decoded.clear()
        while not decoder.finished and not (self._decoded and self._decoded[-1][0] >= end):
            self._decoded.extend((picture.pts or 0, is_damaged(picture)) for picture in decoder.advance())
        own = {packet - first: damaged for packet, damaged in self._decoded if first <= packet < end}
        self._decoded = deque(each for each in self._decoded if each[0] >= end)
        self._decoded_up_to = end
        refused = any(first <= packet < end for packet in decoder.failed)
        group.faulty |= refused or any(own.values()) or not (group.starts_with_key or own)
        # Pictures that go missing unannounced, as where two fields come apart, can do so anywhere.
        shown = sorted(own.keys() | group.hidden)
        self._decode_all |= not group.faulty and sum(b - a > 1 for a, b in pairwise(shown)) > 2
        return list(own)

    def _times(self, stamps: list[int | None]) -> list[float]:
        """Timestamps where there are any. Time never runs backwards, though a recorder's clock may."""
        step, times = 1 / self._timing.fps, []
        last = self._index.times[-1] if len(self._index) else -step
        if None in stamps and self._reorders:  # then those that are there cannot be given their places
            stamps = [None] * len(stamps)
        for stamp in stamps:
            if stamp is None:
                last += step
            else:
                seconds = stamp * self._timing.tick
                if self._offset is None or seconds + self._offset < last - 2 * step:
                    self._offset = last + step - seconds
                last = max(seconds + self._offset, last + 1e-6) if last >= 0 else 0.0
            times.append(last)
        return times

    def _check_ending(self, demuxer: Demuxer) -> None:
        index, step = self._index, 1 / self._timing.fps
        if not len(index):
            raise WorkbenchError(f"{self._path}: holds no picture that can be decoded")
        length, stated = index.times[-1] + max(self._last_duration, step), self._timing.stated_duration
        if demuxer.container.format.name.startswith("mov"):
            cut = demuxer.next_packet < sum(entry.size > 0 for entry in demuxer.stream.index_entries)
        else:
            cut = length < stated - 2.5 * step
        if cut:
            index.damage.append(
                f"ends early, after frame {len(index)}: it has {length:.1f} s of the {stated:.1f} s that it states"
            )


def _headers_parse(codec: av.VideoCodecContext, packet: av.Packet) -> bool:
    try:
        codec.decode(packet)
    except av.FFmpegError:
        return False
    return True


def _describe(start: int, count: int, lost: int) -> str:
    place = f"in frames {start}-{start + count - 1}" if count else f"before frame {start}"
    return f"is damaged {place}" + (f"; {lost} more could not be decoded and have no number" if lost else "")
