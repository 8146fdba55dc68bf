"""Counting the frames that a file has lost, and putting that into words."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.core.words import counted
from workbench.video.base import describe_frames
from workbench.video.times import longest_step

_LONGEST_LOSS = 600  # seconds; a longer gap beside damage is a pause in the recording
_STEADY_SHARE = 0.9  # of the steps between frames, in a file whose rate is meant to be constant
_BLOCK, _LEAST_BLANK = 1 << 20, 512  # bytes
_SYNC_BYTE, _TRANSPORT_PACKET_SIZES = 0x47, (188, 192, 204)


@dataclass
class _Stretch:
    """Damaged groups of pictures in a row."""

    first: int
    last: int
    undecoded: int = 0  # packets that gave no picture
    skipped: int = 0  # frames that the timestamps leave room for, which includes those

    def __str__(self) -> str:
        place = f"in frames {self.first}-{self.last}" if self.last > self.first else f"at frame {self.first}"
        lost = max(self.skipped, self.undecoded)
        cause = f"{lost} more could not be decoded"
        if lost > self.undecoded:
            cause = f"by its timestamps, {lost} more {'is' if lost == 1 else 'are'} lost"
        loss = f"; {cause} and {'has' if lost == 1 else 'have'} no number"
        return f"is damaged {place}{loss if lost else ''}"


class LossReport:
    """Adds a sentence to `sentences` for each loss, as the groups of a file are indexed in order."""

    def __init__(self, fps: float, sentences: list[str]) -> None:
        self._fps, self._sentences = fps, sentences
        self._stretch: _Stretch | None = None
        self._after_gaps: set[int] = set()  # frames that follow a gap with no damage near
        self._dropped = self._uneven = 0

    @property
    def in_damage(self) -> bool:
        """Whether the last group was damaged."""
        return self._stretch is not None

    def add_group(self, first: int, times: Sequence[float], before: float, undecoded: int | None) -> None:
        """A group's first number and times, the time before them, and if it is damaged its failed packets."""
        steps = np.diff([before, *times])
        skips = np.where(steps <= _LONGEST_LOSS, np.rint(steps * self._fps) - 1, 0).astype(int)
        if undecoded is not None:
            if self._stretch is None:
                self._stretch = _Stretch(first, first)
                self._sentences.append("")
            self._stretch.last = first + len(times) - 1
            self._stretch.undecoded += undecoded
        # The gap that damage leaves may show only at the first frame after it.
        own = len(skips) if undecoded is not None else int(self.in_damage)
        if self._stretch:
            self._stretch.skipped += int(skips[:own].sum())
            self._sentences[-1] = str(self._stretch)
        if undecoded is None:
            self._stretch = None
        skips[:own] = skips[steps > longest_step(self._fps)] = 0
        self._dropped += int(skips.sum())
        self._uneven += int(np.count_nonzero(skips))
        self._after_gaps.update((first + np.flatnonzero(skips > 0)).tolist())

    def add_dropped(self, count: int) -> None:
        """Tells of the gaps in a file of `count` frames, unless its rate varies all the time."""
        if self._dropped > 0 and self._uneven <= (1 - _STEADY_SHARE) * count:
            lacks, place = counted(self._dropped, "frame"), describe_frames(self._after_gaps)
            self._sentences.append(f"lacks {lacks} by its timestamps, before {place}")

    def add_cut_short(self, count: int, length: float, stated: float) -> None:
        """Tells that its `count` frames last `length` seconds, which is less than it states."""
        lost = round((stated - length) * self._fps)
        loss = f", so about {counted(lost, 'frame is', 'frames are')} lost" if lost > 0 else ""
        self._sentences.append(
            f"is cut short or has lost a part: its {count} frames last {length:.1f} s, "
            f"and it states {stated:.1f} s{loss}"
        )

    def add_blank_ends(self, path: Path, count: int, read_up_to: int, is_transport_stream: bool) -> None:
        """Tells of bytes at either end that hold nothing. A file that states no length has no other sign."""
        size = path.stat().st_size
        head, tail = _zeros(path, from_end=False), _zeros(path, from_end=True)
        if is_transport_stream and not tail and not _ends_in_sync(path):
            tail = size - read_up_to
        frame_bytes = max(size - head - tail, 1) / count
        for end, blank in (("starts with", head), ("ends in", tail)):
            if blank >= max(_LEAST_BLANK, frame_bytes / 2):
                room = counted(max(round(blank / frame_bytes), 1), "more frame")
                self._sentences.append(
                    f"{end} {blank / 1000:,.0f} kB that hold no video, as a crash or a failing disk leaves "
                    f"them: {counted(count, 'frame')} could be read, and there is room for about {room}"
                )


def _zeros(path: Path, from_end: bool) -> int:
    """How many zero bytes the file starts or ends with."""
    count, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while length := min(_BLOCK, size - count):
            file.seek(size - count - length if from_end else count)
            block = file.read(length)
            rest = len(block.rstrip(b"\0") if from_end else block.lstrip(b"\0"))
            count += length - rest
            if rest:
                break
    return count


def _ends_in_sync(path: Path) -> bool:
    """Whether a transport stream's last bytes are still packets."""
    with path.open("rb") as file:
        file.seek(-min(8 * max(_TRANSPORT_PACKET_SIZES), path.stat().st_size), os.SEEK_END)
        is_sync = np.frombuffer(file.read(), np.uint8) == _SYNC_BYTE
    return any(is_sync[start::size].all() for size in _TRANSPORT_PACKET_SIZES for start in range(size))
