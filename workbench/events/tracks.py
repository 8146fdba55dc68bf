"""Tracks as events: what came, when, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.tracking.timing import frame_times
from workbench.tracking.tracklets import Tracklets
from workbench.video.base import Video

_SAME_OBJECT = 0.5  # IoU


@dataclass(frozen=True)
class Event:
    """One object's stay in view. Frames and seconds count from the start of its own recording."""

    track: int
    class_name: str
    recording: Path
    first_frame: int
    last_frame: int
    start_seconds: float
    end_seconds: float
    start_time: datetime | None  # by the wall clock, if the recording's start is known
    end_time: datetime | None
    box_count: int
    mean_score: float
    best_score: float
    best_frame: int
    best_xywh: tuple[float, ...]
    confirmed: bool  # the user has marked one of its boxes as correct
    rejected: bool  # or as a false alarm

    @property
    def duration(self) -> float:
        """Seconds from its first frame to its last."""
        return self.end_seconds - self.start_seconds


def events_of(
    tracked: Boxes, video: Video, classes: Sequence[str], labels: Labels | None = None
) -> list[Event]:
    """An event for each track, in order of arrival. Every `class_id` indexes `classes`.

    A box with no track is an event of its own. A track that was joined across a cut is an event on each side.
    """
    labels = labels or Labels()
    lone = tracked.track == NONE
    ids = np.where(lone, tracked.track.max(initial=0) + np.cumsum(lone), tracked.track).astype(np.int64)
    segment = frame_times(video, tracked).segment_of(tracked.frame)
    stays = np.unique(ids * (segment.max(initial=0) + 1) + segment, return_inverse=True)[1]
    table = Tracklets.of(replace(tracked, track=stays.astype(np.int32)))
    confirmed, rejected = (
        table.share(_marked(tracked, said)) > 0 for said in (labels.objects, labels.rejects)
    )

    def event(row: int) -> Event:
        place, first = video.locate(int(table.first[row]))
        recording, offset, best = video.recordings[place], video.offsets[place], table.best_row[row]
        last = int(table.last[row]) - offset
        return Event(
            track=int(ids[best]),
            class_name=classes[table.class_id[row]],
            recording=recording.path,
            first_frame=first,
            last_frame=last,
            start_seconds=recording.time(first),
            end_seconds=recording.time(last),
            start_time=recording.wall_clock(first),
            end_time=recording.wall_clock(last),
            box_count=int(table.count[row]),
            mean_score=float(table.mean_score[row]),
            best_score=float(table.best_score[row]),
            best_frame=int(tracked.frame[best]) - offset,
            best_xywh=tuple(tracked.xywh[best].tolist()),
            confirmed=bool(confirmed[row]),
            rejected=bool(rejected[row]),
        )

    return [event(row) for row in np.argsort(table.first, kind="stable").tolist()]


def _marked(boxes: Boxes, marks: Boxes) -> np.ndarray:
    """Which boxes lie on a mark of their own class."""
    found = np.zeros(len(boxes), bool)
    for class_id in np.unique(marks.class_id).tolist():
        found |= touches(boxes, marks.of_class(class_id), _SAME_OBJECT) & (boxes.class_id == class_id)
    return found
