"""The order and times of a folder's pictures, from their names or EXIF."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate, chain, pairwise
from pathlib import Path

import numpy as np

from workbench.core.progress import checkpoint
from workbench.video.names import Ordering, named, order_by_name, order_by_time
from workbench.video.stamps import Stamps, stamps_in_names, taken_at
from workbench.video.times import DEFAULT_FPS, FrameTimes, longest_step, usual_step

_MOST_A_SECOND = 60  # more pictures than this under one stamp: it is the start of their series
_EXIF_PROBES = 5


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Pictures in the order in which they were taken, with their times."""

    files: list[Path]
    times: FrameTimes
    start: datetime | None = None
    # Seconds from the start by the camera's clock, which unlike `times` may go back at a cut.
    clock: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, files: Sequence[Path], fps: float | None = None, keep_order: bool = False) -> Snapshots:
        """`files` are in natural name order. `fps` overrides the rate that their times show."""
        by_name, numbers = order_by_name(files)
        stamps, notes = stamps_in_names(files), []
        if stamps and len(set(stamps.moments)) > 1:
            ordering = order_by_time(stamps)
        elif exif := _exif_stamps(files, by_name):
            stamps, ordering = exif, _order_by_exif(exif, by_name, numbers is not None)
            if _flat(ordering) != _flat(by_name) and not ordering.doubt:
                notes.append("the pictures are in the order of their EXIF times, not of their names")
        else:
            ordering = by_name
        if keep_order and _flat(ordering) != list(range(len(files))):
            return cls(list(files), FrameTimes(fps or DEFAULT_FPS))
        order = _flat(ordering)
        ordered = [files[place] for place in order]
        if ordering.doubt:
            notes.append(f"the order is ambiguous: {ordering.doubt}. It is taken as {named(ordered)}")
        breaks = np.zeros(len(files) - 1, bool)
        breaks[[end - 1 for end in accumulate(map(len, ordering.series[:-1]))]] = True
        start = stamps.moments[order[0]] if stamps and stamps.dated else None
        if stamps and len(set(stamps.moments)) > 1:
            clock = _spread(np.array(stamps.seconds)[order], stamps.resolution)
            times, clock = _timed(clock, breaks, fps), clock - clock[0]
            return cls(ordered, times, start, None if fps and not times.cuts else clock, notes)
        if numbers:  # a recorder that saves only while something moves leaves numbers out
            skips = np.diff(np.array([float(numbers[place]) for place in order]))
            rate = fps or DEFAULT_FPS
            breaks |= skips / rate > longest_step(rate / max(float(np.median(skips)), 1))
        return cls(ordered, FrameTimes(fps or DEFAULT_FPS, _cuts(breaks)), start, None, notes)


def _flat(ordering: Ordering) -> list[int]:
    return list(chain(*ordering.series))


def _cuts(breaks: np.ndarray) -> tuple[int, ...]:
    return tuple((np.flatnonzero(breaks) + 2).tolist())


def _exif_stamps(files: Sequence[Path], by_name: Ordering) -> Stamps | None:
    """A few pictures without a time, as damaged ones are, go between their neighbours by name."""
    if not any(map(taken_at, files[:: 1 + len(files) // _EXIF_PROBES])):
        return None
    order, known = _flat(by_name), {}
    for rank, place in enumerate(order):
        checkpoint()
        if moment := taken_at(files[place]):
            known[rank] = moment
    if len(known) < 0.75 * len(files):
        return None
    first = min(known.values())
    ranks = np.argsort(order)
    seconds = np.interp(ranks, list(known), [(moment - first).total_seconds() for moment in known.values()])
    moments = [first + timedelta(seconds=second) for second in seconds.tolist()]
    resolution = 1e-3 if any(moment.microsecond for moment in known.values()) else 1.0
    return Stamps(moments, resolution, True, [(file.stem.rstrip("0123456789"), "") for file in files])


def _order_by_exif(stamps: Stamps, by_name: Ordering, numbered: bool) -> Ordering:
    """Where numbers run on while the times go back into those already seen, the clock was set back."""
    order, moments = _flat(by_name), stamps.moments
    backs = [rank for rank, (a, b) in enumerate(pairwise(order), 1) if moments[b] < moments[a]]
    if numbered and len(backs) == 1 and moments[order[-1]] >= moments[order[0]] and len(order) > 3:
        doubt = "the EXIF times go back while the names count on, as when a clock is reset"
        return Ordering([order[: backs[0]], order[backs[0] :]], doubt)
    if len(set(moments)) == 1:
        return by_name
    ordering = order_by_time(stamps)
    ranks = np.argsort(order)
    by_both = [sorted(places, key=lambda place: (moments[place], ranks[place])) for places in ordering.series]
    return Ordering(by_both, ordering.doubt)


def _spread(seconds: np.ndarray, resolution: float) -> np.ndarray:
    """Pictures that share a stamp, set evenly through the time that it stands for."""
    starts = np.flatnonzero(np.diff(seconds, prepend=np.nan) != 0)
    counts = np.diff(starts, append=len(seconds))
    runs_on = np.isclose(np.diff(seconds[starts]), resolution)
    has_next, has_last = np.append(runs_on, False), np.append(False, runs_on)
    whole = has_next & has_last  # the first and last stamp of a burst cover only a part of their time
    usual = np.median(counts[whole]) if whole.any() else counts.max()
    slots = np.where(whole, counts, np.maximum(counts, usual))
    step = np.where(counts > _MOST_A_SECOND * max(resolution, 1), 1 / DEFAULT_FPS, resolution / slots)
    lead = np.where(has_next & ~has_last, slots - counts, 0)
    return seconds + (np.arange(len(seconds)) - np.repeat(starts - lead, counts)) * np.repeat(step, counts)


def _timed(clock: np.ndarray, breaks: np.ndarray, fps: float | None) -> FrameTimes:
    """Times that only rise, with a cut at each pause and each break between series."""
    steps = np.diff(clock)
    forward = steps[~breaks & (steps > 0)]
    usual = usual_step(np.cumsum([0, *forward])) or 1 / DEFAULT_FPS
    pauses = steps > longest_step(1 / usual)
    breaks = breaks | (steps <= 0)
    step = 1 / fps if fps else usual
    steps = np.where(breaks | (bool(fps) & ~pauses), step, steps)
    return FrameTimes(1 / step, _cuts(breaks | pauses), np.cumsum([0, *steps]))
