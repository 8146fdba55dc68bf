"""Which errors a detector has left, and what it changed from an earlier one, counted in tracklets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.evaluation.comparison import changes
from workbench.evaluation.matching import match, match_verdicts
from workbench.events.false_alarms import false_alarms_per_hour
from workbench.tracking.timing import Timing, times_up_to
from workbench.tracking.tracker import track


class Finding(Enum):
    """A kind of error, or of change from the earlier detector."""

    LOST = auto()  # objects that were found, and are missed now
    GAINED = auto()  # objects that were missed, and are found now
    REMOVED = auto()  # known false alarms that no longer fire
    GONE = auto()  # boxes with no verdict that are no longer found
    NEW = auto()  # boxes with no verdict that are found only now
    FALSE_ALARMS = auto()  # known false alarms that still fire
    MISSED = auto()  # labelled objects that have no box


@dataclass(frozen=True)
class Baseline:
    """The detector to compare with, as its boxes and thresholds."""

    boxes: Boxes
    thresholds: ArrayLike
    searched: Sequence[range]  # the frames on which it has run


@dataclass(frozen=True)
class Findings:
    """The boxes of each kind of finding, linked so that one object or one lamp post is one tracklet."""

    events: dict[Finding, Boxes] = field(default_factory=dict)
    false_alarms_per_hour: float | None = None  # it takes frames that are labelled in full
    per_hour_by_class: dict[int, float] = field(default_factory=dict)  # of the classes that have such frames

    def count(self, kind: Finding) -> int:
        """How many tracklets there are of that kind."""
        return len(np.unique(self.events[kind].track)) if kind in self.events else 0


def findings(
    tracked: Boxes,
    thresholds: ArrayLike,
    searched: Sequence[range],
    labels: Labels,
    timing: Timing,
    before: Baseline | None = None,
    progress: Progress = SILENT,
) -> Findings:
    """`tracked` holds a detector's tracked candidates on the frames of `searched`. Others do not count.

    With `before`, the detector is taken to be adapted from that one, on these labels.
    """
    labels, shown = _labels_within(labels, searched), tracked.above(thresholds)
    matching = match_verdicts(shown, labels)
    found = {Finding.FALSE_ALARMS: matching.false_alarms(), Finding.MISSED: matching.misses()}
    if before:
        old = before.boxes[_within(before.boxes.frame, searched)]
        new = shown[_within(shown.frame, before.searched)]
        differ = changes(old, new, before.thresholds, thresholds, _labels_within(labels, before.searched))
        found |= {
            Finding.LOST: differ.lost,
            Finding.GAINED: differ.gained,
            Finding.REMOVED: differ.removed,
            Finding.GONE: differ.unjudged_gone,
            Finding.NEW: differ.unjudged_new,
        }
    times = times_up_to(timing, max((run[-1] for run in searched if run), default=1))
    events = {kind: track(boxes, times, progress=progress) for kind, boxes in found.items()}
    # An adapted detector has learnt from every complete frame but the check frames.
    unseen = labels.checks or (frozenset() if before else labels.complete)
    if not unseen:
        return Findings(events)
    fps = 1 / float(times.step_at(sorted(unseen)).mean())
    scored = labels.on(unseen)
    by_class = {
        class_id: false_alarms_per_hour(match(shown.of_class(class_id), scored.on(frames)), thresholds, fps)
        for class_id in range(max(len(labels.classes), 1))
        if (frames := scored.complete_for(class_id))
    }
    return Findings(events, sum(by_class.values()), by_class)


def _within(frames: np.ndarray, runs: Sequence[range]) -> np.ndarray:
    """Which frames lie in one of the runs, which do not overlap."""
    edges = sorted(edge for run in runs for edge in (run.start, run.stop))
    return np.searchsorted(edges, frames, "right") % 2 == 1


def _labels_within(labels: Labels, runs: Sequence[range]) -> Labels:
    frames = np.fromiter(labels.frames(), int)
    return labels.on(frames[_within(frames, runs)].tolist())
