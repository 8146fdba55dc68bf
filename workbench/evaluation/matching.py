"""Which detections are hits, which are false alarms, and which objects are missed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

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
    return Protocol(True, min_height)


@dataclass(frozen=True, eq=False)
class Matching:
    detections: Boxes  # as they were given
    outcome: np.ndarray  # (n,) int8: HIT, FALSE_ALARM, or IGNORED, which covers all that is unknown
    object_row: np.ndarray  # (n,) the row of `objects` that a hit found, or -1
    objects: Boxes  # those that count
    frame_count: int  # how many frames were scored
    complete: bool  # whether all of them are labelled in full
    protocol: Protocol

    @property
    def found_at(self) -> np.ndarray:
        """For each object, the score of the detection that found it, or -inf."""
        scores = np.full(len(self.objects), -np.inf, np.float32)
        hit = self.outcome == HIT
        scores[self.object_row[hit]] = self.detections.score[hit]
        return scores

    def hits(self, threshold: float = -np.inf) -> Boxes:
        return self.detections[self.outcome == HIT].above(threshold)

    def false_alarms(self, threshold: float = -np.inf) -> Boxes:
        return self.detections[self.outcome == FALSE_ALARM].above(threshold)

    def misses(self, threshold: float = -np.inf) -> Boxes:
        found_at = self.found_at
        return self.objects[np.isneginf(found_at) | (found_at < np.float32(threshold))]


def match(detections: Boxes, labels: Labels, protocol: Protocol = PLAIN) -> Matching:
    """Scores the frames that are labelled in full."""
    return _match(detections, labels, labels.objects.on(labels.complete), labels.complete, protocol)


def match_verdicts(detections: Boxes, labels: Labels, protocol: Protocol = PLAIN) -> Matching:
    """Scores what the user has judged. Off the complete frames, a false alarm must repeat a refused box."""
    return _match(detections, labels, labels.objects, labels.frames(), protocol)


def in_regions(boxes: Boxes, labels: Labels) -> np.ndarray:
    """Which boxes lie mostly inside a region that the user set aside."""
    inside = np.zeros(len(boxes), bool)
    for region in labels.regions.xywh:
        inside |= covered(boxes.xywh, region[None])[:, 0] >= MIN_OVERLAP
    return inside


def excused(boxes: Boxes, labels: Labels, protocol: Protocol) -> np.ndarray:
    """Which boxes count neither way unless they hit an object."""
    ignored = Boxes.join([labels.ignored, labels.objects[in_regions(labels.objects, labels)]])
    # COCO's ignored boxes are crowds, which excuse whatever lies inside them.
    on_ignored = _partners(boxes, ignored, protocol, once=False, inside=not protocol.pedestrian) >= 0
    return on_ignored | in_regions(boxes, labels) | (boxes.height < protocol.min_height / HEIGHT_SLACK)


def _match(
    detections: Boxes, labels: Labels, objects: Boxes, frames: frozenset[int], protocol: Protocol
) -> Matching:
    objects = objects[~in_regions(objects, labels)]
    rows = np.flatnonzero(np.isin(detections.frame, list(frames)))
    scored = detections[rows]
    found = _partners(scored, objects, protocol, once=True, inside=False)
    refused = Boxes.join([labels.rejects, labels.misplaced])
    wrong = np.isin(scored.frame, list(labels.complete))
    wrong |= _partners(scored, refused, protocol, once=False, inside=False) >= 0
    wrong &= ~excused(scored, labels, protocol)

    outcome, object_row = np.full(len(detections), IGNORED, np.int8), np.full(len(detections), -1)
    outcome[rows[wrong]] = FALSE_ALARM
    outcome[rows[found >= 0]] = HIT
    object_row[rows] = found
    return Matching(
        detections, outcome, object_row, objects, len(frames), frames <= labels.complete, protocol
    )


def _partners(boxes: Boxes, others: Boxes, protocol: Protocol, once: bool, inside: bool) -> np.ndarray:
    """The row of `others` that each box overlaps most, or -1. With `once`, better boxes choose first."""
    partners = np.full(len(boxes), -1)
    if not len(others):
        return partners
    order = np.lexsort((-boxes.score, boxes.frame)) if once else np.arange(len(boxes))
    # The kernel gives equal overlaps to the later row, as COCO does; the other protocol wants the earlier.
    rank = np.arange(len(others))
    there = np.lexsort((-rank if protocol.pedestrian else rank, others.frame))
    starts = np.searchsorted(others.frame[there], boxes.frame[order], "left")
    stops = np.searchsorted(others.frame[there], boxes.frame[order], "right")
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
