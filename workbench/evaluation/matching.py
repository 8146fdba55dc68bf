"""Which detections are hits, which are false alarms, and which objects are missed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from workbench.core.boxes import HEIGHT_SLACK, Boxes, with_aspect
from workbench.core.labels import Labels
from workbench.core.overlap import covered

HIT, FALSE_ALARM, IGNORED = 1, 0, -1
MIN_OVERLAP = 0.5
PEDESTRIAN_ASPECT = 0.41


@dataclass(frozen=True)
class Protocol:
    """Plain is COCO's at IoU 0.5. Pedestrian is that of Dollár, Wojek, Schiele and Perona (PAMI 2012)."""

    pedestrian: bool = False
    min_height: float = 0.0

    def shaped(self, xywh: np.ndarray) -> np.ndarray:
        """The boxes as they are compared, in float64."""
        exact = np.ascontiguousarray(xywh, np.float64)
        return with_aspect(exact, PEDESTRIAN_ASPECT) if self.pedestrian else exact


PLAIN = Protocol()


def pedestrian(min_height: float = 0.0) -> Protocol:
    """The pedestrian protocol, for objects from that height in pixels."""
    return Protocol(True, min_height)


class ScoredFrames(NamedTuple):
    """The frames on which one class was scored."""

    class_name: str
    frame_count: int
    complete: bool  # whether all of them are labelled in full for it


@dataclass(frozen=True, eq=False)
class Matching:
    """The outcome of each detection against the labels. No detection finds an object of another class."""

    detections: Boxes  # as they were given
    outcome: np.ndarray  # (n,) int8: HIT, FALSE_ALARM, or IGNORED, which covers all that is unknown
    object_row: np.ndarray  # (n,) the row of `objects` that a hit found, or -1
    objects: Boxes  # those that count
    frames: frozenset[int] | range  # those that were scored, for any class
    classes: tuple[ScoredFrames, ...]  # by `class_id`
    protocol: Protocol

    @property
    def frame_count(self) -> int:
        """How many frames were scored."""
        return self.classes[0].frame_count if len(self.classes) == 1 else len(self.frames)

    @property
    def complete(self) -> bool:
        """Whether every class was scored only on frames that are labelled in full for it."""
        return all(each.complete for each in self.classes)

    def of_class(self, class_id: int) -> Matching:
        """The detections and objects of one class."""
        rows, own = self.detections.class_id == class_id, self.objects.class_id == class_id
        new_rows = np.append(np.cumsum(own) - 1, -1)
        return replace(
            self,
            detections=self.detections[rows],
            outcome=self.outcome[rows],
            object_row=new_rows[self.object_row[rows]],
            objects=self.objects[own],
            classes=(self.classes[class_id],),
        )

    def unscored_frames(self, within: range | None = None) -> int:
        """How many frames have detections but were not scored."""
        boxes = self.detections.on(within) if within else self.detections
        return sum(frame not in self.frames for frame in np.unique(boxes.frame).tolist())

    @property
    def found_at(self) -> np.ndarray:
        """For each object, the score of the detection that found it, or -inf."""
        scores = np.full(len(self.objects), -np.inf, np.float32)
        hit = self.outcome == HIT
        scores[self.object_row[hit]] = self.detections.score[hit]
        return scores

    def hits(self, threshold: ArrayLike = -np.inf) -> Boxes:
        """The detections that found an object, from that score up."""
        return self.detections[self.outcome == HIT].above(threshold)

    def false_alarms(self, threshold: ArrayLike = -np.inf) -> Boxes:
        """The detections that are known to be wrong, from that score up."""
        return self.detections[self.outcome == FALSE_ALARM].above(threshold)

    def misses(self, threshold: ArrayLike = -np.inf) -> Boxes:
        """The objects that no detection finds from that score up."""
        found_at = self.found_at
        return self.objects[np.isneginf(found_at) | ~replace(self.objects, score=found_at).reach(threshold)]


def match(detections: Boxes, labels: Labels, protocol: Protocol = PLAIN) -> Matching:
    """Scores each class on the frames that are labelled in full for it."""
    return _match(detections, labels, _complete_frames(labels), protocol)


def match_verdicts(detections: Boxes, labels: Labels, protocol: Protocol = PLAIN) -> Matching:
    """Scores what the user has judged. Off the complete frames, a false alarm must repeat a refused box."""
    judged = Boxes.join([labels.objects, labels.rejects, labels.misplaced])
    only_ignored = set(labels.ignored.frame.tolist()) - labels.complete
    frames = [
        complete.union(judged.of_class(class_id).frame.tolist(), only_ignored)
        for class_id, complete in enumerate(_complete_frames(labels))
    ]
    return _match(detections, labels, frames, protocol)


def match_range(
    detections: Boxes, labels: Labels, frames: range | None, protocol: Protocol = PLAIN
) -> Matching:
    """Scores a range of frames. If a class was labelled frame by frame, a frame with no row is empty."""
    if frames is None:
        return match(detections, labels, protocol)
    every_frame = [
        len(complete) > 1 and np.median(np.diff(sorted(complete))) == 1
        for complete in _complete_frames(labels)
    ]
    labels = labels.on(number for number in labels.frames() if number in frames)
    # Frames with neither labels nor detections only add to the count, so a long range is never listed.
    with_boxes = labels.frames().union(np.unique(detections.on(frames).frame).tolist())
    by_class = tuple(
        with_boxes if whole else labels.complete_for(class_id) for class_id, whole in enumerate(every_frame)
    )
    labels = replace(labels, complete=frozenset().union(*by_class), complete_by_class=by_class)
    matching = _match(detections, labels, list(by_class), protocol)
    classes = tuple(
        each._replace(frame_count=len(frames)) if whole else each
        for each, whole in zip(matching.classes, every_frame, strict=True)
    )
    return replace(matching, frames=frames if any(every_frame) else matching.frames, classes=classes)


def on_complete_frames(boxes: Boxes, labels: Labels) -> Boxes:
    """The boxes on frames that are labelled in full for their class."""
    return boxes[_on_frames(boxes, _complete_frames(labels))]


def in_regions(boxes: Boxes, labels: Labels) -> np.ndarray:
    """Which boxes lie mostly inside a region that the user set aside."""
    inside = np.zeros(len(boxes), bool)
    for region in labels.regions.xywh:
        inside |= covered(boxes.xywh, region[None])[:, 0] >= MIN_OVERLAP
    return inside


def excused(boxes: Boxes, labels: Labels, protocol: Protocol) -> np.ndarray:
    """Which boxes count neither way unless they hit an object. An ignored box excuses every class."""
    ignored = Boxes.join([labels.ignored, labels.objects[in_regions(labels.objects, labels)]])
    # COCO's ignored boxes are crowds, which excuse whatever lies inside them.
    on_ignored = _partners(boxes, ignored, protocol, inside=not protocol.pedestrian, any_class=True) >= 0
    return on_ignored | in_regions(boxes, labels) | (boxes.height < protocol.min_height / HEIGHT_SLACK)


def _complete_frames(labels: Labels) -> list[frozenset[int]]:
    """By class. Labels that name no classes have as many as their boxes use."""
    last = max(int(boxes.class_id.max(initial=0)) for boxes in (labels.objects, labels.rejects))
    return [labels.complete_for(class_id) for class_id in range(len(labels.classes) or last + 1)]


def _on_frames(boxes: Boxes, frames: list[frozenset[int]]) -> np.ndarray:
    """Which boxes are on one of their own class's frames."""
    inside = np.zeros(len(boxes), bool)
    for class_id, numbers in enumerate(frames):
        rows = boxes.class_id == class_id
        inside[rows] = np.isin(boxes.frame[rows], list(numbers))
    return inside


def _match(detections: Boxes, labels: Labels, frames: list[frozenset[int]], protocol: Protocol) -> Matching:
    """`frames` holds those to score, for each class."""
    complete = [labels.complete_for(class_id) for class_id in range(len(frames))]
    objects = labels.objects[_on_frames(labels.objects, frames) & ~in_regions(labels.objects, labels)]
    rows = np.flatnonzero(_on_frames(detections, frames))
    scored = detections[rows]
    found = _partners(scored, objects, protocol, once=True)
    wrong = _on_frames(scored, complete)
    wrong |= _partners(scored, Boxes.join([labels.rejects, labels.misplaced]), protocol) >= 0
    wrong &= ~excused(scored, labels, protocol)

    outcome, object_row = np.full(len(detections), IGNORED, np.int8), np.full(len(detections), -1)
    outcome[rows[wrong]] = FALSE_ALARM
    outcome[rows[found >= 0]] = HIT
    object_row[rows] = found
    names = labels.classes or [str(class_id) for class_id in range(len(frames))]
    classes = tuple(
        ScoredFrames(name, len(numbers), numbers <= in_full)
        for name, numbers, in_full in zip(names, frames, complete, strict=True)
    )
    return Matching(detections, outcome, object_row, objects, frozenset().union(*frames), classes, protocol)


def _partners(
    boxes: Boxes,
    others: Boxes,
    protocol: Protocol,
    once: bool = False,
    inside: bool = False,
    any_class: bool = False,
) -> np.ndarray:
    """The row of `others` that each box overlaps most, or -1. With `once`, better boxes choose first."""
    partners = np.full(len(boxes), -1)
    if not len(others):
        return partners
    group, their_group = (
        each.frame if any_class else (each.class_id.astype(np.int64) << 32) + each.frame
        for each in (boxes, others)
    )
    order = np.lexsort((-boxes.score, group)) if once else np.arange(len(boxes))
    # The kernel gives equal overlaps to the later row, as COCO does; the other protocol wants the earlier.
    rank = np.arange(len(others))
    there = np.lexsort((-rank if protocol.pedestrian else rank, their_group))
    starts = np.searchsorted(their_group[there], group[order], "left")
    stops = np.searchsorted(their_group[there], group[order], "right")
    mine, theirs = protocol.shaped(boxes.xywh[order]), protocol.shaped(others.xywh[there])
    chosen = _choose(mine, theirs, starts, stops, once, inside)
    partners[order] = np.where(chosen >= 0, there[chosen], -1)
    return partners


@njit(nogil=True, cache=True)
def _choose(
    boxes: np.ndarray, others: np.ndarray, starts: np.ndarray, stops: np.ndarray, once: bool, inside: bool
) -> np.ndarray:
    chosen = np.empty(len(boxes), np.int64)
    taken = np.zeros(len(others), np.bool_)
    for row in range(len(boxes)):
        x, y, w, h = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        best, best_overlap = -1, MIN_OVERLAP
        for other in range(starts[row], stops[row]):
            across = min(x + w, others[other, 0] + others[other, 2]) - max(x, others[other, 0])
            down = min(y + h, others[other, 1] + others[other, 3]) - max(y, others[other, 1])
            if across <= 0 or down <= 0 or taken[other]:
                continue
            shared = across * down
            overlap = shared / (w * h if inside else w * h + others[other, 2] * others[other, 3] - shared)
            if overlap >= best_overlap:
                best, best_overlap = other, overlap
        chosen[row] = best
        if once and best >= 0:
            taken[best] = True
    return chosen
