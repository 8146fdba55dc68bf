"""MOTChallenge text: frame, id, left, top, width, height, then a score or an ignore flag."""

import re
from pathlib import Path

import numpy as np

from workbench.core.boxes import NONE
from workbench.formats.annotations import ANY_CLASS, Annotations, BadLabels, Reading, build, shortest
from workbench.formats.numbering import shift_to_one
from workbench.formats.sheet import Sheet, read_sheet
from workbench.formats.text import read_text

# From the MOT16 paper. It counts the four kinds of distractor neither way.
CLASSES = (
    *("person", "person on vehicle", "car", "bicycle", "motorbike", "non-motorised vehicle"),
    *("static person", "distractor", "occluder", "occluder on the ground", "occluder full", "reflection"),
    "crowd",
)
_DISTRACTORS = (2, 7, 8, 12)
_ORDER = ("frame", "id", "left", "top", "width", "height", "score", "class")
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
    "class": r"(class|cls|category)(id)?",
}
_AXES = (("left", "right", "centre x", "width"), ("top", "bottom", "centre y", "height"))
_ROWS_AT_ONCE = 100_000


def read(path: Path, reading: Reading) -> Annotations:
    sheet = read_sheet(read_text(path), least_columns=6)
    columns = _columns(sheet)
    count = len(sheet.values)
    flag = columns.get("score", np.ones(count))
    if reading.meaning == "boxes":
        flag = np.ones(count)
    for name, values in (columns | {"score": flag}).items():
        bad = np.isinf(values) if name in ("id", "class") else ~np.isfinite(values)
        if name in ("frame", "id"):
            bad |= np.isfinite(values) & (values != np.round(values))
        if bad.any() and name != "class":
            raise sheet.fault(
                int(bad.argmax()), f"has no {'whole ' * (name in _ORDER[:2])}number as its {name}"
            )
    scored = reading.meaning == "detections" or (
        reading.meaning is None and not np.isin(flag, (-1, 0, 1)).all()
    )
    kind, classes = _classes(path, columns.get("class", np.full(count, ANY_CLASS)), sheet)
    ignored = np.zeros(count, bool) if scored else flag == 0
    if not scored and reading.meaning != "boxes" and classes.get(2) == CLASSES[1] and (kind == 1).any():
        ignored |= np.isin(kind, _DISTRACTORS)
    frames = columns["frame"] + shift_to_one(columns["frame"], reading)
    return build(
        reading,
        frames,
        np.stack([columns[name] for name in _ORDER[2:6]], axis=1),
        score=flag if scored else 1.0,
        track=np.nan_to_num(columns.get("id", NONE), nan=NONE),
        ignored=ignored,
        kind=np.where(ignored, ANY_CLASS, kind),
        classes={key: classes[key] for key in np.unique(kind[~ignored]).tolist() if key in classes},
        complete=() if scored else np.unique(frames),
        scored=scored,
    )


def _columns(sheet: Sheet) -> dict[str, np.ndarray]:
    """By the header's names if it has them all, and otherwise by MOT's order."""
    values, places = sheet.values, _named_places(sheet.header[: sheet.values.shape[1]])
    named = {name: values[:, place] for name, place in places.items()}
    with np.errstate(invalid="ignore", over="ignore"):
        for start, end, centre, size in _AXES:
            if size not in named and {start, end} <= named.keys():
                named[size] = named[end] - named[start]
            if start not in named and {centre, size} <= named.keys():
                named[start] = named[centre] - named[size] / 2
    if {"frame", *_ORDER[2:6]} <= named.keys():
        seventh = places["frame"] + 6
        if "id" in named and seventh < values.shape[1] and seventh not in places.values():
            named.setdefault("score", values[:, seventh])  # under a name of the user's own
        return {name: named[name] for name in _ORDER if name in named}
    margin = int(sheet.header[:1] == [""] or (len(values) > 0 and np.isnan(values[:, 0]).all()))
    for name, place in places.items():
        if place - margin < 7 and _ORDER[place - margin] != name:
            missing = next(each for each in ("frame", *_ORDER[2:6]) if each not in named)
            raise BadLabels(f"has a header that is not in MOT's order, and names no column for the {missing}")
    values = values[:, margin:]  # row numbers, or nothing
    values = values[:, : np.flatnonzero(~np.isnan(values).all(axis=0)).max(initial=5) + 1]
    if values.shape[1] < 6 or (values.shape[1] > 10 and not (values[:, 7:10] == -1).all()):
        raise sheet.fault(
            0, f"has {values.shape[1]} columns, where MOT has 6 to 10 (are commas also its decimal mark?)"
        )
    # Only the layouts of 8 and 9 columns have a class. That of 10 ends with a place in the world.
    return dict(zip(_ORDER if values.shape[1] < 10 else _ORDER[:7], values.T, strict=False))


def _named_places(header: list[str]) -> dict[str, int]:
    """The fuller name wins: beside `bb_left`, MOT's `x` is a place in the world."""
    plain = [re.sub(r"\([^()]*\)|[^a-z0-9]", "", heading.lower()) for heading in header]
    places: dict[str, int] = {}
    for place in sorted(range(len(plain)), key=lambda place: len(plain[place]) == 1):
        for name, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, plain[place]):
                places.setdefault(name, place)
    return places


def _classes(path: Path, column: np.ndarray, sheet: Sheet) -> tuple[np.ndarray, dict[int, str]]:
    if np.isinf(column).any():
        raise sheet.fault(int(np.isinf(column).argmax()), "has a word as its class, where MOT has a number")
    if not np.isin(np.nan_to_num(column, nan=-1), np.arange(-1, 10_000)).all():  # then it is something else
        return np.full(len(column), ANY_CLASS), {}
    kind = np.nan_to_num(column, nan=ANY_CLASS).astype(int)
    listed = path.with_name("labels.txt")  # as CVAT puts it beside gt.txt
    if path.name == "gt.txt" and listed.is_file():
        return kind, dict(enumerate(filter(None, map(str.strip, read_text(listed).splitlines())), 1))
    # Trackers that run on a COCO model count from 0, which is person there too.
    return kind, {0: "person"} if (kind == 0).any() else dict(enumerate(CLASSES, 1))


def write(path: Path, annotations: Annotations) -> None:
    """Detections have 10 columns, and labels the 9 of MOT16's truth."""
    ordered = annotations[np.argsort(annotations.boxes.frame, kind="stable")]
    line = "{}," * 7 + ("-1,-1,-1\n" if annotations.scored else "1,1\n")
    with path.open("w", encoding="ascii", newline="") as file:
        for start in range(0, len(ordered.boxes), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            boxes = ordered.boxes[rows]
            seventh = shortest(boxes.score) if annotations.scored else 1 - ordered.ignored[rows]
            columns = (boxes.frame, boxes.track, *shortest(boxes.xywh.T), seventh)
            file.writelines(map(line.format, *(column.tolist() for column in columns)))
