"""A table of events: when each tracklet came and went."""

import csv
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from workbench.core.boxes import Boxes
from workbench.core.files import replacing
from workbench.core.labels import Labels
from workbench.core.words import clock
from workbench.events.tracks import Event, events_of
from workbench.video.base import Video

COLUMNS = (
    *("event", "object", "recording", "start", "end", "start_seconds", "end_seconds", "duration_seconds"),
    *("first_frame", "last_frame", "boxes", "best_score", "mean_score", "verdict"),
    *("best_frame", "left", "top", "width", "height", "start_time", "end_time"),
)
_VERDICTS = {(0, 0): "", (1, 0): "correct", (0, 1): "false alarm", (1, 1): "mixed"}


def export_events(
    path: Path, video: Video, boxes: Boxes, labels: Labels | None = None, classes: Sequence[str] = ("person",)
) -> None:
    """Writes a CSV file with a row for each tracklet, in order of arrival. `class_id` indexes `classes`."""
    events = events_of(boxes, video, [classes] if isinstance(classes, str) else classes, labels)
    # The mark at the start tells Excel that the file is UTF-8.
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows([COLUMNS, *map(_row, events)])


def _row(event: Event) -> tuple[object, ...]:
    return (
        *(event.track, _as_text(event.class_name), _as_text(event.recording.name)),
        *(clock(seconds, exact=True) for seconds in (event.start_seconds, event.end_seconds)),
        *(f"{seconds:.3f}" for seconds in (event.start_seconds, event.end_seconds, event.duration)),
        *(event.first_frame, event.last_frame, event.box_count),
        *(f"{score:.4g}" for score in (event.best_score, event.mean_score)),
        *(_VERDICTS[event.confirmed, event.rejected], event.best_frame),
        *(f"{value:.1f}" for value in event.best_xywh),
        *map(_wall_clock, (event.start_time, event.end_time)),
    )


def _wall_clock(moment: datetime | None) -> str:
    return moment.isoformat(" ", "milliseconds") if moment else ""


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, also after it splits a row at semicolons."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", text)
