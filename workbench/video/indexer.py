"""Numbering a file's pictures, while decoding as few of them as possible.

Nearly always a packet is one picture, and its timestamp gives its place. A group of pictures for which
there is a sign that this fails is decoded, so that frame n is the n-th picture that really comes out.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

from workbench.core.errors import WorkbenchError
from workbench.video.container import Decoder, Demuxer, is_damaged
from workbench.video.groups import Group, read_groups
from workbench.video.header import StreamTiming
from workbench.video.index import UNKNOWN, FrameIndex
from workbench.video.losses import LossReport
from workbench.video.times import longest_step

_WHOLE_PACKETS = ("mov", "matroska", "avi")  # these start and end on a picture's edge, or say so
_USUAL_REORDER, _MAX_REORDER = 3, 16  # pictures
_MAX_FALSE_SUSPECTS = 20  # after so many, gaps are simply how this recorder works
_CLOCK_JUMP = 0.3  # seconds; a smaller step back is a correction of the clock
_PROGRESSIVE = (0, 1)  # FFmpeg's field orders: unknown, progressive


class Indexer:
    """Fills a `FrameIndex` from a file, one group of pictures at a time."""

    def __init__(self, path: Path, timing: StreamTiming, index: FrameIndex) -> None:
        self._path, self._timing, self._index = path, timing, index
        self._reorders = self._interlaced = self._fields_apart = False
        self._decoder: Decoder | None = None
        self._decoded: deque[tuple[int, bool]] = deque()  # (packet, damaged) not yet given to a group
        self._decoded_up_to = 0
        self._false_suspects = 0
        self._losses = LossReport(timing.fps, index.damage)
        self._offset: float | None = None  # from a timestamp to a frame's time

    def steps(self) -> Iterator[float]:
        """Adds a group to the index at each step, and yields the share of the file that has been read."""
        demuxer = Demuxer(self._path)
        try:
            codec = demuxer.stream.codec_context
            self._reorders, self._interlaced = codec.has_b_frames, codec.field_order not in _PROGRESSIVE
            ragged = not demuxer.container.format.name.startswith(_WHOLE_PACKETS)
            size, last_duration, after_gap = demuxer.container.size or 1, 0, False
            for group in read_groups(demuxer, self._timing):
                order = self._order_by_stamps(group)
                gap = group.suspect and self._false_suspects < _MAX_FALSE_SUSPECTS
                group.suspect, after_gap = gap or after_gap or self._losses.in_damage, gap
                doubtful = group.faulty or group.suspect or group.may_lack_pictures or self._fields_apart
                if not self._index.keys:
                    opens_cleanly = group.starts_with_key and order is not None and order[:1] == [0]
                    doubtful |= ragged or self._interlaced or not opens_cleanly
                self._add(group, order, doubtful or (group.is_last and ragged))
                last_duration = group.last_duration
                yield min(max(group.key.position, 0) / size, 1.0)
            self._check_ending(demuxer, last_duration * self._timing.tick)
        finally:
            demuxer.close()
            if self._decoder:
                self._decoder.demuxer.close()

    def _order_by_stamps(self, group: Group) -> list[int] | None:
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

    def _add(self, group: Group, order: list[int] | None, doubtful: bool) -> None:
        index, size = self._index, len(group.stamps)
        start, sound = len(index) + 1, True
        expected = [row for row in range(size) if row not in group.hidden] if order is None else order
        stamps = [group.stamps[row] for row in expected]
        if self._reorders and None not in stamps:
            stamps.sort(key=lambda stamp: stamp or 0)
        index.keys.append(group.key)
        index.starts.append(start)
        if doubtful:
            rows = self._decode(group)
            sound = not group.faulty and 0 in rows
            # Made-up stamps belong to places in the display order, and true ones to their own packets.
            if order is None and self._reorders and len(rows) <= len(stamps):
                stamps = stamps[len(stamps) - len(rows) :]
            else:
                stamps = [group.stamps[row] for row in rows]
                if self._reorders and None not in stamps:  # damage makes a decoder give pictures out of turn
                    stamps.sort(key=lambda stamp: stamp or 0)
            order = rows
        times, undecoded = (
            self._times(stamps, group.faulty or self._losses.in_damage),
            max(len(expected) - len(stamps), 0),
        )
        self._losses.add_group(start, times, self._last_time, undecoded if group.faulty else None)
        numbers = [UNKNOWN if order is None else 0] * size
        for place, row in enumerate(order or ()):
            numbers[row] = start + place
        index.sound.append(sound)
        index.numbers.extend(numbers)
        index.times.extend(times)

    @property
    def _last_time(self) -> float:
        return self._index.times[-1] if len(self._index) else -1 / self._timing.fps

    def _decode(self, group: Group) -> list[int]:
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
        shown = sorted(own.keys() | group.hidden)
        # Where each field has its own packet, only decoding pairs them, in this group and all others.
        self._fields_apart |= (
            self._interlaced and sum(b - a == 2 for a, b in pairwise(shown)) > len(shown) / 2
        )
        lacks_some = len(shown) < len(group.stamps) and not self._fields_apart
        group.faulty |= refused or any(own.values()) or (lacks_some and (group.suspect or not own))
        self._false_suspects += group.suspect and not group.faulty
        return list(own)

    def _times(self, stamps: list[int | None], near_damage: bool) -> list[float]:
        """Timestamps where there are any. Time never runs backwards, though a recorder's clock may."""
        step, last = 1 / self._timing.fps, self._last_time
        times: list[float] = []
        if None in stamps and self._reorders:  # then those that are there cannot be given their places
            stamps = [self._anchor(stamps, near_damage), *[None] * (len(stamps) - 1)]
        for stamp in stamps:
            if stamp is None:
                last += step
            else:
                seconds = stamp * self._timing.tick
                ahead = seconds + self._offset - last if self._offset is not None else 0.0
                if not -max(_CLOCK_JUMP, 2 * step) <= ahead <= longest_step(self._timing.fps):
                    self._index.cuts.append(len(self._index) + len(times) + 1)
                if self._offset is None or ahead < -2 * step:
                    self._offset = last + step - seconds
                last = max(seconds + self._offset, last + 1e-6) if last >= 0 else 0.0
            times.append(last)
        return times

    def _anchor(self, stamps: list[int | None], near_damage: bool) -> int | None:
        """A stamp for the first picture of a group that has only some, if counting on would be wrong."""
        tick, step = self._timing.tick, 1 / self._timing.fps
        known = {row: stamp for row, stamp in enumerate(stamps) if stamp is not None}
        if not known or self._offset is None:
            return min(known.values(), default=None)
        counted_on = self._last_time + step - self._offset
        if near_damage:
            first = round(median(stamp - row * step / tick for row, stamp in known.items()))
            if first * tick - counted_on > _USUAL_REORDER * step:
                return first
        first = min(known.values())
        return first if abs(first * tick - counted_on) > len(stamps) * step + 1 else None

    def _check_ending(self, demuxer: Demuxer, last_duration: float) -> None:
        index, step = self._index, 1 / self._timing.fps
        if not len(index):
            raise WorkbenchError(f"{self._path}: holds no picture that can be decoded")
        length, stated = index.times[-1] + max(last_duration, step), self._timing.stated_duration
        if demuxer.container.format.name.startswith("mov"):
            cut = demuxer.next_packet < sum(entry.size > 0 for entry in demuxer.stream.index_entries)
        else:
            slack = 0.5 if demuxer.container.format.name == "avi" else 2.5  # frames; AVI states a count
            cut = length < stated - slack * step
        self._losses.add_dropped(len(index))
        if cut:
            self._losses.add_cut_short(len(index), length, stated)
        elif not stated and demuxer.stream.codec_context.name != "rawvideo":  # whose black is zeros
            is_transport_stream = demuxer.container.format.name == "mpegts"
            self._losses.add_blank_ends(self._path, len(index), demuxer.read_up_to, is_transport_stream)
