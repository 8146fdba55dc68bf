"""What the names in a recorder's folder say: which files only accompany others, and which form a series."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from workbench.core.images import natural_key
from workbench.video.stamps import Stamps

# Words with which recorders mark a drawn-on or smaller copy, and with which they mark the original.
_COPY_WORDS = frozenset(
    {
        *("analyse", "analyze", "analysis", "overlay", "annotated", "marked", "debug", "mask", "m", "motion"),
        *("bbox", "boxes", "det", "detect", "detected", "detection", "detections", "objdetect", "result"),
        *("thumb", "thumbs", "thumbnail", "tn", "th", "preview", "small", "crop", "copy", "sub", "low", "lq"),
    }
)
_ORIGINAL_WORDS = frozenset({"capture", "clean", "main", "raw", "orig", "original", "full", "high", "hq"})
_SIZE = re.compile(r"(?<!\d)\d{2,4}x\d{2,4}(?!\d)")
_TOKEN = re.compile(rf"{_SIZE.pattern}|\d+|[^\W\d_]+")
_NUMBER = re.compile(r"[0-9]{1,18}")
_CAMERA = re.compile(r"(?<![a-z])(?:cam(?:era)?|ch(?:annel)?)[-_ ]?\d+", re.IGNORECASE)
_UPLOAD_HASH = re.compile(r"^[0-9a-f]{8}-")
_MOST_SERIES = 64


class Ordering(NamedTuple):
    """The order of some files, as their places in the given list."""

    series: list[list[int]]  # one after the other; none runs on into the next
    doubt: str = ""  # why the order might be another


def named(files: Sequence[Path], most: int = 3) -> str:
    """Such as "a.jpg, b.jpg, c.jpg and 4 more"."""
    rest = f" and {len(files) - most:,} more" if len(files) > most else ""
    return ", ".join(file.name for file in files[:most]) + rest


def names_copies(name: str) -> bool:
    """Whether a folder's name says that it holds drawn-on or smaller copies."""
    return name.casefold().removesuffix("s") in _COPY_WORDS - {"m", "motion", "detection"}


def without_copies(files: Sequence[Path]) -> list[Path]:
    """Of files that differ only by their format or by a word such as `thumb`, the original alone."""
    alike = defaultdict(list)
    for file in files:
        tokens = _TOKEN.findall(file.stem.casefold())
        marks = tuple(t for t in tokens if t in _COPY_WORDS or t in _ORIGINAL_WORDS or _SIZE.fullmatch(t))
        alike[tuple(token for token in tokens if token not in marks)].append((file, marks))
    usage = Counter((marks, file.suffix) for rivals in alike.values() for file, marks in rivals)

    def rank(rival: tuple[Path, tuple[str, ...]]) -> tuple[int, ...]:
        file, marks = rival
        originals = len(_ORIGINAL_WORDS.intersection(marks))
        return len(marks) - originals, -originals, -usage[marks, file.suffix]

    kept = {min(rivals, key=rank)[0] for rivals in alike.values()}
    return [file for file in files if file in kept]


def without_strays(files: Sequence[Path]) -> list[Path]:
    """Leaves out the few pictures with no number, such as `snapshot.jpg`, that lie beside one series."""
    masks = [_NUMBER.sub("#", _SIZE.sub("", file.stem.casefold())) for file in files]
    series = Counter(mask for mask in masks if "#" in mask)
    if not series or max(series.values()) < max(len(files) / 2, 2):
        return list(files)
    # `image.jpg` is the first of `image (1).jpg` and its like.
    firsts = {mask.removesuffix(" (#)") for mask in series}
    return [file for file, mask in zip(files, masks, strict=True) if "#" in mask or mask in firsts]


def order_by_time(stamps: Stamps) -> Ordering:
    """Earliest first. Series that were recorded at the same time, as by two cameras, are kept apart."""
    order, seconds = stamps.order, stamps.seconds
    cameras = [tuple(_CAMERA.findall(f"{before} {after}")) for before, after in stamps.around]
    befores = [before for before, _ in stamps.around]
    words = [tuple(_NUMBER.sub("", text) for text in around) for around in stamps.around]
    # Words after the time often give the trigger, so they part series only where times are doubled.
    doubled = len(set(seconds)) <= 0.6 * len(set(zip(seconds, words, strict=True)))
    for keys in (befores, [word[0] for word in words], [""] * len(order), words if doubled else befores):
        series = _grouped(order, list(zip(keys, cameras, strict=True)))
        spans = sorted((seconds[places[0]], seconds[places[-1]]) for places in series)
        if _are_series(series) and any(b[0] < a[1] for a, b in pairwise(spans)):
            return Ordering(series, f"the names form {len(series)} series that overlap in time")
    return Ordering([order], stamps.doubt)


def order_by_name(files: Sequence[Path]) -> tuple[Ordering, list[int] | None]:
    """For files in natural order whose names hold no time. Also each one's number, if they have one."""
    names = [file.stem for file in files]
    if all(map(_UPLOAD_HASH.match, names)) and not all(name[:8].isdecimal() for name in names):
        names = [_UPLOAD_HASH.sub("", name) for name in names]
    order = sorted(range(len(names)), key=lambda place: natural_key(names[place]))
    if len(names) < 2:
        return Ordering([order]), None
    if numbers := _counters(names):
        ordered = [numbers[place] for place in order]
        gap, place = max((b - a, place) for place, (a, b) in enumerate(pairwise(ordered), 1))
        if ordered[0] <= 1 and ordered[-1] in (999, 9999, 99999) and gap > ordered[-1] / 2:
            doubt = f"the numbers seem to start again after {ordered[-1]}"
            return Ordering([order[place:] + order[:place]], doubt), numbers
        return Ordering([order]), numbers
    series = _grouped(order, [re.sub(r"\d+(?=\D*$)", "#", name) for name in names])
    if not any(re.search(r"[^\W\d_]", name) for name in names):  # such as minutes and seconds
        return Ordering([order]), None
    if _are_series(series):
        return Ordering(series, f"the names form {len(series)} series"), None
    masks = {_NUMBER.sub("#", name) for name in names}
    return Ordering([order], "" if len(masks) == 1 else "the names have no common numbering or time"), None


def _counters(names: Sequence[str]) -> list[int] | None:
    """The number at which the names first differ, if no two share it."""
    parts = [natural_key(name)[0] for name in names]
    for place, column in enumerate(zip(*parts, strict=False)):
        if len(distinct := set(column)) > 1:
            return list(map(int, column)) if place % 2 and len(distinct) == len(names) else None
    return None


def _grouped(places: Iterable[int], keys: Sequence[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for place in places:
        groups[keys[place]].append(place)
    return list(groups.values())


def _are_series(groups: list[list[int]]) -> bool:
    return 1 < len(groups) <= min(_MOST_SERIES, sum(map(len, groups)) / 2)
