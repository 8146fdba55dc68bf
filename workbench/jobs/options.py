"""Values as the command line and batch files give them. It is light, since `--help` imports it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress

if TYPE_CHECKING:
    from workbench.video.base import Video

_LAST_FRAME = 20_000_000  # over a week at 30 frames a second


def parse_frames(text: str) -> range:
    """A-B, with both ends included, or one frame."""
    found = re.fullmatch(r"\s*(\d{1,10})\s*(?:[-–]\s*(\d{1,10})\s*)?", text)
    first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 1 <= first <= last <= _LAST_FRAME:
        raise WorkbenchError(
            f"{text!r} is not a range of frames: give first-last, counting from 1, such as 1-250"
        )
    return range(first, last + 1)


def parse_aspect(text: str) -> float:
    """The width over the height, from 16:9, 16/9 or 1.78. Raises ValueError."""
    width, _, height = text.replace("/", ":").partition(":")
    try:
        return float(width) / float(height or 1)
    except (ValueError, ZeroDivisionError) as error:
        raise ValueError("must be a shape such as 16:9") from error


def frames_of(video: Video, frames: range | None, progress: Progress = SILENT) -> range:
    """The given frames if the footage has them, or all. Only the latter waits for the whole index."""
    if frames is None:
        video.index(progress.part(0, 1, "Counting frames"))
        return video.numbers
    video.time(frames[-1])
    return frames
