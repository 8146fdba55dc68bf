"""Which column of a table of boxes holds what."""

import re
from collections.abc import Collection

import numpy as np

from workbench.formats.annotations import BadLabels
from workbench.formats.classes import folded
from workbench.formats.sheet import Sheet

ORDER = ("frame", "id", "left", "top", "width", "height", "score", "class")
_HEADINGS = {
    "frame": r"(frame|image|img)(id|no|nr|num|number|index|idx)?",
    "id": r"(track|tracker|object|obj|target|person)?id|identity(number)?|track",
    "left": r"(bb|bbox|box)?(left|x|x1|xmin|xtl)",
    "top": r"(bb|bbox|box)?(top|y|y1|ymin|ytl)",
    "width": r"(bb|bbox|box)?(width|w)",
    "height": r"(bb|bbox|box)?(height|h)",
    "right": r"(bb|bbox|box)?(right|x2|xmax|xbr)",
    "bottom": r"(bb|bbox|box)?(bottom|y2|ymax|ybr)",
    "centre x": r"cx|xc|xcent(er|re)|cent(er|re)x",
    "centre y": r"cy|yc|ycent(er|re)|cent(er|re)y",
    "score": r"conf(idence)?(score)?|score|flag|active|consider|mark|valid|notignored|prob(ability)?",
    "class": r"(object|obj|pred(icted)?|det)?(class|cls|category|cat|label)(id|idx|index|no|nr|num|number)?",
}
_CLASS_NAME_HEADING = (
    r"(object|obj|pred(icted)?|det(ected)?)?(class|cls|category|cat|label|tag)(name|label|text|str)?s?"
    r"|(object|obj)(name|type)?|species|klasse|classe|clase|kategorie|categoria"
)
_AXES = (("left", "right", "centre x", "width"), ("top", "bottom", "centre y", "height"))


def class_name_column(sheet: Sheet, known: Collection[str]) -> int | None:
    """The column of words that names the classes: by its heading, or as it holds one of the `known` names."""
    wordy = np.flatnonzero(np.isinf(sheet.values).any(axis=0)).tolist()
    headings = dict(enumerate(map(_plain, sheet.header)))
    beside_number = "class" in _named_places(sheet.header)
    for place in wordy:
        heading = headings.get(place, "")
        if re.fullmatch(_CLASS_NAME_HEADING, heading) or (heading == "name" and beside_number):
            return place
    for place in wordy:
        if any(folded(word) in known for word in set(sheet.words(place))):
            return place
    is_eighth = not sheet.header and 7 in wordy and np.isnan(sheet.values[:, 9:]).all()
    return 7 if is_eighth and np.isinf(sheet.values[:, 7]).all() else None


def columns_of(sheet: Sheet, names_at: int | None) -> dict[str, np.ndarray]:
    """By the header's names if it has them all, and otherwise by MOT's order. `names_at` holds no numbers."""
    values, places = sheet.values, _named_places(sheet.header[: sheet.values.shape[1]])
    named = {name: values[:, place] for name, place in places.items()}
    with np.errstate(invalid="ignore", over="ignore"):
        for start, end, centre, size in _AXES:
            if size not in named and {start, end} <= named.keys():
                named[size] = named[end] - named[start]
            if start not in named and {centre, size} <= named.keys():
                named[start] = named[centre] - named[size] / 2
    if {"frame", *ORDER[2:6]} <= named.keys():
        seventh = places["frame"] + 6
        if "id" in named and seventh < values.shape[1] and seventh not in (*places.values(), names_at):
            named.setdefault("score", values[:, seventh])  # under a name of the user's own
        return {name: named[name] for name in ORDER if name in named}
    margin = int(sheet.header[:1] == [""] or (len(values) > 0 and np.isnan(values[:, 0]).all()))
    for name, place in places.items():
        if name != "class" and place - margin < 7 and ORDER[place - margin] != name:
            missing = next(each for each in ("frame", *ORDER[2:6]) if each not in named)
            raise BadLabels(f"has a header that is not in MOT's order, and names no column for the {missing}")
    values = values[:, margin:]  # row numbers, or nothing
    values = values[:, : np.flatnonzero(~np.isnan(values).all(axis=0)).max(initial=5) + 1]
    if values.shape[1] < 6 or (values.shape[1] > 10 and not (values[:, 7:10] == -1).all()):
        raise sheet.fault(
            0, f"has {values.shape[1]} columns, where MOT has 6 to 10 (are commas also its decimal mark?)"
        )
    # Only the layouts of 8 and 9 columns have a class. That of 10 ends with a place in the world.
    columns = dict(zip(ORDER if values.shape[1] < 10 else ORDER[:7], values.T, strict=False))
    if margin + 6 in (names_at, places.get("class")):
        columns.pop("score", None)
    return columns | ({"class": named["class"]} if "class" in named else {})


def _plain(heading: str) -> str:
    return re.sub(r"\([^()]*\)|[^a-z0-9]", "", heading.lower())


def _named_places(header: list[str]) -> dict[str, int]:
    """The fuller name wins: beside `bb_left`, MOT's `x` is a place in the world."""
    plain = list(map(_plain, header))
    places: dict[str, int] = {}
    for place in sorted(range(len(plain)), key=lambda place: len(plain[place]) == 1):
        for name, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, plain[place]):
                places.setdefault(name, place)
    return places
