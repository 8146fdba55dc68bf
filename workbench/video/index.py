"""Which packet holds each frame, and when it is shown."""

from __future__ import annotations

import zipfile
import zlib
from array import array
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.video.container import Key

UNKNOWN = -1


@dataclass
class FrameIndex:
    """A file's table of frames. It grows by a group of pictures: the packets from one key up to the next.

    Other threads read it meanwhile, so `times` grows last, and nothing that it covers ever changes.
    """

    keys: list[Key] = field(default_factory=list)  # per group
    starts: list[int] = field(default_factory=list)  # per group: its first frame's number
    sound: list[bool] = field(default_factory=list)  # per group: whether decoding can start at its key
    numbers: array[int] = field(default_factory=lambda: array("i"))  # per packet: its frame, 0 or UNKNOWN
    times: array[float] = field(default_factory=lambda: array("d"))  # per frame
    cuts: list[int] = field(default_factory=list)  # the frames after a pause or a jump of the clock
    damage: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.times)

    def group_of_frame(self, number: int) -> int:
        """The group that shows this frame."""
        return bisect_right(self.starts, number) - 1

    def group_of_packet(self, packet: int) -> int:
        """The group that holds this packet."""
        return bisect_right(self.keys, packet, key=lambda key: key.packet) - 1

    def sound_group(self, at_latest: int) -> int:
        """The last group up to that one at which decoding can start."""
        return next((group for group in range(at_latest, 0, -1) if self.sound[group]), 0)

    def entry_for(self, number: int) -> int:
        """The group to start decoding at. A picture shown before its key refers to the group before."""
        group = self.group_of_frame(number)
        follows_key = 0 < self.numbers[self.keys[group].packet] <= number
        return self.sound_group(group if follows_key else group - 1)

    def save(self, path: Path) -> None:
        """A cache that cannot be written only costs time."""
        with suppress(WorkbenchError), replacing(path) as draft:
            np.savez_compressed(draft, **vars(self))

    @classmethod
    def load(cls, path: Path) -> FrameIndex | None:
        """A saved index, or None if it is missing or unreadable."""
        try:
            with np.load(path) as stored:
                return cls(
                    [Key(*row) for row in stored["keys"].tolist()],
                    stored["starts"].tolist(),
                    stored["sound"].tolist(),
                    array("i", stored["numbers"].tobytes()),
                    array("d", stored["times"].tobytes()),
                    stored["cuts"].tolist(),
                    stored["damage"].tolist(),
                )
        except (OSError, ValueError, KeyError, TypeError, EOFError, zlib.error, zipfile.BadZipFile):
            return None
