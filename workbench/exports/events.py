"""A table of events: when each tracklet came and went."""

import csv
import re
from pathlib import Path

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.files import replacing
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.core.words import clock
from workbench.tracking.tracklets import Tracklets
from workbench.video.base import Video
from workbench.video.chain import Chain

COLUMNS = (
    *("event", "object", "recording", "start", "end", "start_seconds", "end_seconds", "duration_seconds"),
    *("first_frame", "last_frame", "boxes", "best_score", "mean_score", "verdict"),
    *("best_frame", "left", "top", "width", "height"),
)
_VERDICTS = {(0, 0): "", (1, 0): "correct", (0, 1): "false alarm", (1, 1): "mixed"}


def export_events(
    path: Path, video: Video, boxes: Boxes, labels: Labels | None = None, object_name: str = "person"
) -> None:
    """One row a tracklet, in order of arrival. Times and frames count from the start of its own recording."""
    labels = labels or Labels()
    spare = boxes.track.max(initial=0) + np.cumsum(boxes.track == NONE)  # a lone box is an event too
    boxes = boxes.with_columns(track=np.where(boxes.track == NONE, spare, boxes.track))
    events = Tracklets.of(boxes)
    confirmed, rejected = (
        events.share(touches(boxes, said, 0.5)) > 0 for said in (labels.objects, labels.rejects)
    )
    chain = video if isinstance(video, Chain) else Chain([video])
    # The mark at the start tells Excel that the file is UTF-8.
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for row in np.argsort(events.first, kind="stable"):
            which, first = chain.locate(int(events.first[row]))
            recording, offset, best = chain.videos[which], chain.offsets[which], events.best_row[row]
            last = int(events.last[row]) - offset
            start = recording.time(first)
            end = start + video.time(last + offset) - video.time(first + offset)
            table.writerow(
                (
                    *(events.id[row], _as_text(object_name), _as_text(recording.path.name)),
                    *(clock(seconds, exact=True) for seconds in (start, end)),
                    *(f"{seconds:.3f}" for seconds in (start, end, end - start)),
                    *(
                        first,
                        last,
                        events.count[row],
                        f"{events.best_score[row]:.4g}",
                        f"{events.mean_score[row]:.4g}",
                    ),
                    _VERDICTS[int(confirmed[row]), int(rejected[row])],
                    *(boxes.frame[best] - offset, *(f"{value:.1f}" for value in boxes.xywh[best])),
                )
            )


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, also after it splits a row at semicolons."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", text)
