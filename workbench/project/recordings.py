"""A project's footage: where each recording is, and whether it is still the same."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from workbench.core.errors import WorkbenchError
from workbench.video.base import Video
from workbench.video.camera import camera_difference
from workbench.video.chain import Chain
from workbench.video.fingerprint import fingerprint
from workbench.video.open import open_video, recordings_in


class Recording(BaseModel):
    """One video file or folder of pictures on a project's timeline."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    path: Path
    fingerprint: str
    aspect: float | None = Field(default=None, gt=0)
    fps: float | None = Field(default=None, gt=0)  # the user's rate, for pictures or a time-lapse
    start: datetime | None = None  # the user's correction of its wall-clock start
    frame_count: int | None = None  # noted once another recording follows, whose frame numbers depend on it
    all_pictures: bool = False  # a folder's frames are all its pictures in name order, as in format 1

    @classmethod
    def of(cls, path: Path, all_pictures: bool = False) -> Recording:
        """The footage that is at `path` now."""
        if not path.exists():
            raise WorkbenchError(f"{path}: no such file")
        return cls(
            path=path.resolve(), fingerprint=fingerprint(path, all_pictures), all_pictures=all_pictures
        )

    def current_fingerprint(self) -> str | None:
        """Of what is at its path now, or None if that cannot be read."""
        try:
            return fingerprint(self.path, self.all_pictures)
        except WorkbenchError:
            return None

    def status(self) -> Literal["ok", "missing", "changed"]:
        """Whether its path still holds the footage that was labelled."""
        current = self.current_fingerprint()
        return "missing" if current is None else "ok" if current == self.fingerprint else "changed"

    def open(self, threads: int = 1) -> Video:
        """Its frames, numbered from 1."""
        return open_video(
            self.path, self.aspect, threads, fps=self.fps, start=self.start, all_pictures=self.all_pictures
        )


class RecordingChange(BaseModel):
    """Recordings that an edit puts on the timeline at `index`, or takes off it there."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    index: int = Field(ge=0)
    recordings: tuple[Recording, ...] = Field(min_length=1)
    added: bool

    def applied(
        self, timeline: tuple[Recording, ...], forward: bool
    ) -> tuple[tuple[Recording, ...], RecordingChange]:
        """The timeline once this is done or undone, and this change with the recordings as they are now."""
        before, after = timeline[: self.index], timeline[self.index :]
        if self.added == forward:
            return (*before, *self.recordings, *after), self
        count = len(self.recordings)
        if len(after) < count or len(timeline) == count:
            raise ValueError("an edit names a recording that is not there")
        return (*before, *after[count:]), self.model_copy(update={"recordings": after[:count]})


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


def continued(timeline: Sequence[Recording], paths: Iterable[Path]) -> tuple[list[Recording], list[str]]:
    """The timeline with the footage in those files and folders at its end, and notes for the user."""
    *earlier, last = timeline
    new, notes, videos = list[Recording](), list[str](), [last.open()]
    known = {recording.fingerprint for recording in timeline}
    for given in paths:
        listed, passed_over = recordings_in(given)
        notes += passed_over
        for path in listed:
            try:
                recording = Recording.of(path).model_copy(update={"aspect": last.aspect, "fps": last.fps})
                if recording.fingerprint in known:
                    raise WorkbenchError(f"{path}: is already in this project")
                video = recording.open()
            except WorkbenchError as error:  # one bad file does not keep the others out
                notes.append(str(error))
                continue
            notes += filter(None, [camera_difference(video, videos)])
            video.close()
            known.add(recording.fingerprint)
            new.append(recording)
            videos.append(video)
    if not new:
        raise WorkbenchError(notes[-1] if notes else "no recording was named")
    return [*earlier, *with_frame_counts([last, *new], videos)], notes


def with_frame_counts(recordings: Sequence[Recording], videos: Sequence[Video]) -> list[Recording]:
    """With the length noted of each that another follows. The last one is not indexed."""
    counted = [
        recording.model_copy(update={"frame_count": video.frame_count})
        for recording, video in zip(recordings[:-1], videos, strict=False)
    ]
    return [*counted, recordings[-1]]


def frames_of_recording(recordings: Sequence[Recording], index: int) -> range:
    """A recording's frames on the timeline, without opening it. The last one's run on without end."""
    first = 1 + sum(recording.frame_count or 0 for recording in recordings[:index])
    is_last = index == len(recordings) - 1
    return range(first, 2**31 - 1 if is_last else first + (recordings[index].frame_count or 0))
