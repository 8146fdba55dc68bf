"""Which frames and labels teach, and which are held back to judge."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import touches

MARGIN_SECONDS = 0.5  # nearer than this, another frame is much the same picture
MOST_SET_ASIDE = 1 / 3  # of the footage, for the margins round check frames
RISKY_OVERLAP = 0.3  # a false alarm that overlaps an object this much shows part of it
STAYS_PUT = 0.7  # the IoU of a box with one half a second later
MOST_WATCHED = 90
_BOX_KINDS = ("objects", "rejects", "misplaced", "ignored")


def runs_of(frames: Iterable[int] | np.ndarray) -> tuple[range, ...]:
    numbers = np.unique(np.fromiter(frames, np.int64))
    parts = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return tuple(range(part[0], part[-1] + 1) for part in parts if len(part))


def evenly(items: Collection[int], most: int) -> list[int]:
    """At most that many, from the middles of equal parts."""
    ordered, count = sorted(items), min(most, len(items))
    return [ordered[(2 * part + 1) * len(ordered) // (2 * count)] for part in range(count)]


def away_from(frames: Sequence[int], checks: Collection[int], fps: float) -> np.ndarray:
    """`frames` without the check frames and their neighbours."""
    numbers, centres = np.asarray(frames), np.fromiter(checks, np.int64)
    for margin in range(max(1, round(MARGIN_SECONDS * fps)), 0, -1):
        near = np.isin(numbers, centres[:, None] + np.arange(-margin, margin + 1))
        if near.sum() <= MOST_SET_ASIDE * len(numbers):
            break
    return numbers[~near]


def teaching(labels: Labels, spread: Labels, frames: Iterable[int]) -> Labels:
    """What a learner gets. A rejected box on a confirmed object never means "nothing here"."""
    joined = {kind: Boxes.join([getattr(labels, kind), getattr(spread, kind)]) for kind in _BOX_KINDS}
    both = replace(labels, **joined).on(frames)  # type: ignore[arg-type]
    risky = touches(both.rejects, both.objects, RISKY_OVERLAP)
    return replace(
        both, rejects=both.rejects[~risky], misplaced=Boxes.join([both.misplaced, both.rejects[risky]])
    )


@dataclass(frozen=True)
class Trial:
    """A rehearsal of what the user will do: adapt on one time, and detect at another."""

    taught: list[int]
    held: list[int]
    watched: list[int]  # the held frames that the guard tracks through

    @classmethod
    def of(
        cls, frames: Sequence[int], labels: Labels, confident: Boxes, fps: float, earlier: Trial | None = None
    ) -> Trial:
        """Holds back a third of the time, placed so that both sides get labels and things that move.

        The `earlier` split is tried first and then the last third, so it seldom shifts as verdicts come in.
        """
        numbers, length = np.asarray(frames), len(frames) // 3
        later = confident.with_columns(frame=confident.frame - max(1, round(MARGIN_SECONDS * fps)))
        moving = confident[~touches(confident, later, STAYS_PUT) & np.isin(confident.frame, numbers)]
        busy = np.sort(np.searchsorted(numbers, moving.frame))
        labelled = np.flatnonzero(np.isin(numbers, list(labels.complete or labels.frames())))
        starts = [len(numbers) - length, 0, length]
        for places in (labelled, busy):
            if len(places) > 1:
                starts += [places[2 * len(places) // 3], places[(len(places) - 1) // 3] + 1 - length]

        choices = [(start, start + length) for start in starts]
        if earlier and earlier.held:
            start, stop = np.searchsorted(numbers, [earlier.held[0], earlier.held[-1] + 1]).tolist()
            if 0.6 * length < stop - start < 1.5 * length:
                choices.insert(0, (start, stop))

        def fair(places: np.ndarray, start: int, stop: int) -> bool:
            return len(places) > 0 and bool(0.15 <= np.mean((places >= start) & (places < stop)) <= 0.55)

        start, stop = max(choices, key=lambda choice: (fair(labelled, *choice), fair(busy, *choice)))
        held = numbers[max(start, 0) : stop].tolist()
        margin = min(round(MARGIN_SECONDS * fps), length // 4)
        apart = (numbers < held[0] - margin) | (numbers > held[-1] + margin) if length else numbers > 0
        if earlier and earlier.held and set(held).issuperset(earlier.held):
            watched = earlier.watched
        else:
            watched = _busiest(held, moving)
        return cls(numbers[apart].tolist(), held, watched)

    def teaching(self, labels: Labels, spread: Labels) -> Labels:
        """A verdict that is held back does not teach through its spread either."""
        held = labels.on(self.held)
        tracks = np.concatenate([getattr(held, kind).track for kind in _BOX_KINDS])

        def rest(boxes: Boxes) -> Boxes:
            return boxes[~np.isin(boxes.track, tracks[tracks != NONE])]

        others = Labels(
            rest(spread.objects), rest(spread.rejects), rest(spread.misplaced), rest(spread.ignored)
        )
        return teaching(labels, others, self.taught)


def _busiest(held: list[int], moving: Boxes) -> list[int]:
    """The busiest run of frames in each half."""
    if len(held) <= MOST_WATCHED:
        return held
    length, watched = MOST_WATCHED // 2, []
    for half in (held[: len(held) // 2], held[len(held) // 2 :]):
        runs = [half[start : start + length] for start in range(0, len(half) - length + 1, length // 3)]
        watched += max(runs, key=lambda run: len(moving.on(run)))
    return watched
