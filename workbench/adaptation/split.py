"""Which frames and labels are for training, and which are held out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches, touches_own_class

MARGIN_SECONDS = 0.5  # nearer than this, another frame is much the same picture
MOST_SET_ASIDE = 1 / 3  # of the footage, for the margins round check frames
RISKY_OVERLAP = 0.3  # a false alarm that overlaps an object this much shows part of it
STAYS_PUT = 0.7  # the IoU of a box with one half a second later
MOST_TRACKED = 90  # frames that the guard tracks through: a limit on its cost, whatever time they span
LEAST_RUN_SECONDS = 0.75  # a shorter run of them holds few tracks that last


def near_checks(frames: Sequence[int], checks: Collection[int], fps: float) -> frozenset[int]:
    """The check frames and their neighbours, with a margin that leaves most of `frames` to learn from."""
    centres = np.fromiter(checks, np.int64)
    for margin in range(max(1, round(MARGIN_SECONDS * fps)), 0, -1):
        near = centres[:, None] + np.arange(-margin, margin + 1)
        if np.isin(frames, near).sum() <= MOST_SET_ASIDE * len(frames):
            break
    return frozenset(near.ravel().tolist())


def training_labels(labels: Labels, spread: Labels, frames: Iterable[int]) -> Labels:
    """What a learner gets. A rejected box on a confirmed object of its class never means "nothing here"."""
    both = labels.joined(spread).on(frames)
    risky = touches_own_class(both.rejects, both.objects, RISKY_OVERLAP)
    misplaced = Boxes.join([both.misplaced, both.rejects[risky]])
    return _canonical(replace(both, rejects=both.rejects[~risky], misplaced=misplaced))


def _canonical(labels: Labels) -> Labels:
    """With rows, track ids and pose names in an order that owes nothing to the order of the clicks."""

    def ordered(boxes: Boxes) -> Boxes:
        return boxes[np.lexsort((boxes.pose, *boxes.xywh.T, boxes.class_id, boxes.frame))]

    labels = labels.in_poses(sorted(labels.poses)).map_boxes(ordered)
    tracks, first_rows = np.unique(labels.marked.track, return_index=True)
    new_ids = np.where(tracks == NONE, NONE, first_rows + 1)
    labels = labels.map_boxes(
        lambda boxes: boxes.with_columns(track=new_ids[tracks.searchsorted(boxes.track)])
    )
    return replace(labels, regions=ordered(labels.regions.with_columns(frame=1, track=NONE)))


def moving_boxes(frames: Sequence[int], confident: Boxes, fps: float) -> np.ndarray:
    """For each of the rising frames, how many of its boxes are elsewhere half a second later."""
    later = confident.with_columns(frame=confident.frame - max(1, round(MARGIN_SECONDS * fps)))
    moving = confident[~touches(confident, later, STAYS_PUT) & np.isin(confident.frame, frames)]
    return np.bincount(np.searchsorted(frames, moving.frame), minlength=len(frames))


@dataclass(frozen=True)
class ValidationSplit:
    """A split by time, which mimics what the user will do: adapt on one time, and detect at another."""

    training: list[int]
    held_out: list[int]
    tracked: list[int]  # the held-out frames that the guard tracks through

    @classmethod
    def of(
        cls,
        frames: Sequence[int],
        labels: Labels,
        activity: np.ndarray,
        fps: float,
        most_tracked: int = MOST_TRACKED,
        earlier: ValidationSplit | None = None,
    ) -> ValidationSplit:
        """Holds out a third of the time, placed so that both sides get labels and things that move.

        `activity` is a whole number for each frame. An `earlier` split is tried first, so that updates
        can keep their work.
        """
        numbers, length = np.asarray(frames), len(frames) // 3
        busy = np.repeat(np.arange(len(numbers)), activity)
        labelled = np.flatnonzero(np.isin(numbers, list(labels.complete or labels.frames())))
        starts = [len(numbers) - length, 0, length]
        for places in (labelled, busy):
            if len(places) > 1:
                starts += [places[2 * len(places) // 3], places[(len(places) - 1) // 3] + 1 - length]

        choices = [(start, start + length) for start in starts]
        if earlier and earlier.held_out:
            start, stop = np.searchsorted(numbers, [earlier.held_out[0], earlier.held_out[-1] + 1]).tolist()
            if 0.6 * length < stop - start < 1.5 * length:
                choices.insert(0, (start, stop))

        def fair(places: np.ndarray, start: int, stop: int) -> bool:
            return len(places) > 0 and bool(0.15 <= np.mean((places >= start) & (places < stop)) <= 0.55)

        start, stop = max(choices, key=lambda choice: (fair(labelled, *choice), fair(busy, *choice)))
        held = slice(max(start, 0), stop)
        held_out = numbers[held].tolist()
        margin = min(round(MARGIN_SECONDS * fps), length // 4)
        apart = (
            (numbers < held_out[0] - margin) | (numbers > held_out[-1] + margin) if length else numbers > 0
        )
        if earlier and earlier.held_out and set(held_out).issuperset(earlier.held_out):
            tracked = earlier.tracked
        else:
            tracked = numbers[held][_busiest(activity[held], most_tracked, fps)].tolist()
        return cls(numbers[apart].tolist(), held_out, tracked)

    def training_labels(self, labels: Labels, spread: Labels) -> Labels:
        """The validation run's labels. A held-out verdict does not teach through its spread either."""
        tracks = labels.on(self.held_out).marked.track
        others = spread.map_boxes(lambda boxes: boxes[~np.isin(boxes.track, tracks[tracks != NONE])])
        return training_labels(labels, others, self.training)


def _busiest(activity: np.ndarray, most: int, fps: float) -> np.ndarray:
    """The places of the busiest run in each half, or of one run where two would be too short."""
    places = np.arange(len(activity))
    if len(places) <= most:
        return places
    middle = len(places) // 2
    parts = [places[:middle], places[middle:]] if most // 2 >= LEAST_RUN_SECONDS * fps else [places]
    length, chosen = most // len(parts), []
    for part in parts:
        starts = range(0, len(part) - length + 1, max(length // 3, 1))
        chosen.append(max((part[at : at + length] for at in starts), key=lambda run: activity[run].sum()))
    return np.concatenate(chosen)
