"""A project's footage: where each recording is, and whether it is still the same."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from workbench.core.errors import WorkbenchError
from workbench.video.base import Video
from workbench.video.chain import Chain
from workbench.video.fingerprint import fingerprint
from workbench.video.open import open_video


class Recording(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    path: Path
    fingerprint: str
    aspect: float | None = Field(default=None, gt=0)
    frame_count: int | None = None  # noted once another recording follows, whose frame numbers depend on it

    @classmethod
    def of(cls, path: Path) -> Recording:
        if not path.exists():
            raise WorkbenchError(f"{path}: no such file")
        return cls(path=path.resolve(), fingerprint=fingerprint(path))

    def status(self) -> Literal["ok", "missing", "changed"]:
        try:
            return "ok" if fingerprint(self.path) == self.fingerprint else "changed"
        except WorkbenchError:
            return "missing"

    def open(self, threads: int = 1) -> Video:
        return open_video(self.path, self.aspect, threads)


def open_timeline(recordings: Sequence[Recording], threads: int = 1) -> Video:
    """The recordings end to end."""
    videos = [recording.open(threads) for recording in recordings]
    for recording, video in zip(recordings[:-1], videos, strict=False):
        if video.frame_count != recording.frame_count:
            raise WorkbenchError(
                f"{recording.path}: now has {video.frame_count:,} frames, not {recording.frame_count}, "
                "so the labels of the recordings after it would be misplaced"
            )
    return videos[0] if len(videos) == 1 else Chain(videos)
