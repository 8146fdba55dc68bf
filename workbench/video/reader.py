"""Getting from wherever a decoder is to the picture with a given number."""

from __future__ import annotations

from collections import deque
from pathlib import Path

import av
from av.video.frame import PictureType

from workbench.core.progress import checkpoint
from workbench.video.container import Decoder
from workbench.video.index import UNKNOWN
from workbench.video.lazy_index import LazyIndex
from workbench.video.picture import Converter, Geometry

# In HEVC a picture marked as unreferenced may still serve a higher temporal layer.
_SAFE_TO_SKIP = {"h264", "mpeg1video", "mpeg2video"}
_KEYS_BACK = (1, 4, 16)


class Reader:
    """One decoder and its place in the file. For one thread at a time."""

    def __init__(self, path: Path, lazy: LazyIndex, geometry: Geometry, threads: int) -> None:
        self._decoder = Decoder(path, threads)
        self._index, self._grow = lazy.index, lazy.grow
        self._can_skip = self._decoder.codec.name in _SAFE_TO_SKIP
        self.convert = Converter(geometry)
        self._ready: deque[tuple[int, av.VideoFrame]] = deque()
        self._last: av.VideoFrame | None = None
        self._entry = 0  # the group that decoding started at
        self._counted = (-1, 0)  # a group, and how many of its pictures have come out
        self.passed = 0  # no frame up to this one can be had without a seek

    def close(self) -> None:
        """Closes the file."""
        self._decoder.demuxer.close()

    def reaches(self, number: int) -> bool:
        """Whether decoding onwards gets there no later than a seek would."""
        entry = self._index.keys[self._index.entry_for(number)]
        return self.passed < number and entry.packet <= self._decoder.demuxer.next_packet

    def picture(self, number: int) -> tuple[av.VideoFrame | None, bool]:
        """The picture and True or, if it does not decode, the nearest one that does and False."""
        index = self._index
        entry = index.entry_for(number)
        if not self.reaches(number):
            self._start(entry)
        found = self._decode_to(number, skip=self._can_skip)
        for back in _KEYS_BACK:  # a key that only begins a gradual refresh, or is none, needs a run-up
            if found or self._entry == 0 or self._entry < entry - back:
                break
            self._start(index.sound_group(entry - back))
            found = self._decode_to(number, skip=False)
        return self._last or (self._ready[0][1] if self._ready else None), found

    def _start(self, group: int) -> None:
        self._decoder.go_to(self._index.keys, group)
        self._ready.clear()
        self._entry, self._counted, self.passed, self._last = group, (-1, 0), 0, None

    def _decode_to(self, number: int, skip: bool) -> bool:
        decoder, ready = self._decoder, self._ready
        self.passed = number  # even if this is cancelled on the way
        own_group = self._index.keys[self._index.group_of_frame(number)].packet
        while True:
            while ready:
                if ready[0][0] > number:
                    return False
                reached, self._last = ready.popleft()
                if reached == number:
                    return True
            if decoder.finished:
                return False
            checkpoint()
            place = decoder.demuxer.next_packet
            known = self._number_of(place)
            unwanted = place < own_group if known == UNKNOWN else 0 < known < number
            for picture in decoder.advance(only_if_referenced=skip and unwanted):
                if self._is_false_key(picture):
                    return False
                if numbered := self._number(picture.pts or 0):
                    ready.append((numbered, picture))

    def _is_false_key(self, picture: av.VideoFrame) -> bool:
        is_entry = self._entry > 0 and picture.pts == self._index.keys[self._entry].packet
        return is_entry and not picture.key_frame and picture.pict_type in (PictureType.P, PictureType.B)

    def _number_of(self, packet: int) -> int:
        while packet >= len(self._index.numbers) and self._grow():
            pass
        return self._index.numbers[packet] if 0 <= packet < len(self._index.numbers) else 0

    def _number(self, packet: int) -> int:
        """The number of the picture that has just come out, or 0 if it has none that can be trusted."""
        if (number := self._number_of(packet)) != UNKNOWN:
            return number
        group = self._index.group_of_packet(packet)
        if group == self._entry > 0:  # its leading pictures may have been dropped
            return 0
        self._counted = (group, self._counted[1] + 1 if self._counted[0] == group else 1)
        return self._index.starts[group] + self._counted[1] - 1
