"""MOTChallenge text: frame, id, left, top, width, height, then a score or an ignore flag."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.files import replacing
from workbench.formats.annotations import (
    ANY_CLASS,
    Annotations,
    BadLabels,
    Naming,
    Notify,
    ReadOptions,
    build,
    shortest,
)
from workbench.formats.classes import PERSON_NAMES, folded, keys_named, names_by_place
from workbench.formats.folders import naming_file
from workbench.formats.mot_columns import ORDER, class_name_column, columns_of
from workbench.formats.numbering import shift_to_one
from workbench.formats.sheet import Sheet, read_sheet
from workbench.formats.text import read_text

# From the MOT16 paper. It counts the four kinds of distractor neither way.
CLASSES = (
    *("person", "person on vehicle", "car", "bicycle", "motorbike", "non-motorised vehicle"),
    *("static person", "distractor", "occluder", "occluder on the ground", "occluder full", "reflection"),
    "crowd",
)
_OTHER_CLASSES = ("truck", "bus", "van", "vehicle", "motorcycle", "bike", "dog", "cat", "bird", "animal")
_DISTRACTORS = (2, 7, 8, 12)
_NAME_LIST = "labels.txt"  # as CVAT puts it beside gt.txt
_MAX_NAMES_BYTES = 200_000
_ROWS_AT_ONCE = 100_000


def read(path: Path, options: ReadOptions) -> Annotations:
    """What column 7 means comes from `options`, or else from its values."""
    sheet = read_sheet(read_text(path), least_columns=6)
    wanted = {folded(part) for name in options.wanted for part in name.split(",")}
    names_at = class_name_column(sheet, {*CLASSES, *_OTHER_CLASSES, *PERSON_NAMES, *wanted})
    columns = columns_of(sheet, names_at)
    count = len(sheet.values)
    flag = columns.get("score", np.ones(count))
    if options.meaning == "boxes":
        flag = np.ones(count)
    for name, values in (columns | {"score": flag}).items():
        bad = np.isinf(values) if name in ("id", "class") else ~np.isfinite(values)
        if name in ("frame", "id"):
            bad |= np.isfinite(values) & (values != np.round(values))
        if bad.any() and name != "class":
            raise sheet.fault(
                int(bad.argmax()), f"has no {'whole ' * (name in ORDER[:2])}number as its {name}"
            )
    scored = options.meaning == "detections" or (
        options.meaning is None and not np.isin(flag, (-1, 0, 1)).all()
    )
    ignored = np.zeros(count, bool) if scored else flag == 0
    numbers = columns.get("class", np.full(count, ANY_CLASS))
    if names_at is None:
        class_key = _class_keys(numbers, sheet)
        classes, naming = _class_names(path, class_key, ignored, options)
    else:
        (class_key, classes), naming = _named_classes(sheet.words(names_at), numbers), "boxes"
    if naming == "assumed":
        if not scored and options.meaning != "boxes" and 0 not in classes and (class_key == 1).any():
            asked_for = [key for name in options.wanted for key in keys_named(classes, name)]
            ignored |= np.isin(class_key, np.setdiff1d(_DISTRACTORS, asked_for))
        classes = {key: classes[key] for key in np.unique(class_key[~ignored]).tolist() if key in classes}
    frames = columns["frame"] + shift_to_one(columns["frame"], options)
    return build(
        options,
        frames,
        np.stack([columns[name] for name in ORDER[2:6]], axis=1),
        score=flag if scored else 1.0,
        track=np.nan_to_num(columns.get("id", NONE), nan=NONE),
        ignored=ignored,
        class_key=np.where(ignored, ANY_CLASS, class_key),
        classes=classes,
        naming=naming,
        complete=() if scored else np.unique(frames),
        scored=scored,
    )


def _class_keys(column: np.ndarray, sheet: Sheet) -> np.ndarray:
    if np.isinf(column).any():
        raise sheet.fault(int(np.isinf(column).argmax()), "has a word as its class, where MOT has a number")
    if not np.isin(np.nan_to_num(column, nan=-1), np.arange(-1, 10_000)).all():  # then it is something else
        return np.full(len(column), ANY_CLASS)
    return np.nan_to_num(column, nan=ANY_CLASS).astype(int)


def _named_classes(words: list[str], numbers: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
    """Each row's key, and the names. The keys are the file's own class numbers, if it has those too."""
    names, firsts, places = np.unique(list(map(cache(folded), words)), return_index=True, return_inverse=True)
    keys = numbers[firsts]
    if len(set(keys)) < len(keys) or not np.isin(keys, np.arange(10_000)).all():
        keys = np.argsort(np.argsort(firsts)) + 1
    keys = np.where(names == "", ANY_CLASS, keys).astype(int)
    classes = {
        key: words[first] for key, first in zip(keys.tolist(), firsts, strict=True) if key != ANY_CLASS
    }
    return keys[places], dict(sorted(classes.items()))


def _class_names(
    path: Path, keys: np.ndarray, ignored: np.ndarray, options: ReadOptions
) -> tuple[dict[int, str], Naming]:
    """From the list beside the file, the wanted classes or the truth's, or else by convention."""
    used = np.setdiff1d(keys[~ignored], [ANY_CLASS]).tolist()
    first = int(0 not in keys)  # trackers that run on a COCO model count from 0
    if (keys != ANY_CLASS).any() and (listed := names_beside(path)):
        return dict(enumerate(listed, first)), "list"
    if len(options.wanted) > 1:
        names = names_by_place(used, first, replace(options, truth=None))
        # MOT16's truth flags all but people, so flagged numbers past the list show that it is meant.
        if names and keys.max(initial=0) < first + len(names):
            return {key: name for key, name in names.items() if key in keys}, "list"
    names = names_by_place(used, first, options) if options.truth else {}
    if len(names) > 1 and max(names) in used:  # the truth's list, as it is just as long
        return names, "list"
    return dict(enumerate(CLASSES, 1)) if first else {0: "person"}, "assumed"


def names_beside(path: Path) -> list[str] | None:
    """The classes in a `labels.txt` beside a file. None if there is no such list: it may hold boxes."""
    spellings = map(path.with_name, (_NAME_LIST, "labels.TXT", "Labels.txt", "LABELS.TXT"))
    listed = next(filter(Path.is_file, spellings), path)
    if listed == path or listed.stat().st_size > _MAX_NAMES_BYTES:
        return None
    with naming_file(listed, path):
        names = [line.strip() for line in read_text(listed).splitlines() if line.strip()]
    return None if not names or any(len(re.findall(r"\d+", name)) >= 5 for name in names) else names


def numbered_for(path: Path, annotations: Annotations, keep_order: bool, notify: Notify) -> Annotations:
    """The classes keyed by the numbers that column 8 will hold, so that the file reads back right at `path`.

    Those are their places from 1 or, unless `keep_order`, their places in a `labels.txt` that is there.
    """
    listed = dict(enumerate(names_beside(path) or (), 1))
    own = dict(sorted(annotations.classes.items()))
    if len(own) > 1 and not keep_order and (used := annotations.keys_in_use()) and (listed or len(used) == 1):
        own = {key: own[key] for key in used}
    numbers = {key: place for place, key in enumerate(own, 1)}
    theirs = {key: keys_named(listed, name) for key, name in own.items()}
    if listed and any(theirs[key] != [numbers[key]] for key in own):
        if keep_order and len(own) > 1:
            notify(f"numbers its classes as {', '.join(own.values())}, unlike the {_NAME_LIST} beside it")
        elif all(len(places) == 1 for places in theirs.values()):
            numbers = {key: places[0] for key, places in theirs.items()}
        elif len(own) == 1:
            numbers = dict.fromkeys(own, ANY_CLASS)
        else:
            raise BadLabels(f"would be misread by the {_NAME_LIST} beside it; write it to another folder")
    keys = np.full(len(annotations.boxes), ANY_CLASS)
    for key, number in numbers.items():
        keys[annotations.class_key == key] = number
    return replace(annotations, class_key=keys, classes={numbers[key]: name for key, name in own.items()})


def write_names_beside(path: Path, annotations: Annotations, notify: Notify) -> None:
    """Names several classes in a `labels.txt`, unless there is one."""
    listed = path.with_name(_NAME_LIST)
    if len(annotations.classes) < 2 or names_beside(path):
        return
    names = [" ".join(name.split()) or str(key) for key, name in annotations.classes.items()]
    if listed.exists():
        notify(f"numbers its classes as {', '.join(names)}: the name {_NAME_LIST} is taken")
        return
    with replacing(listed) as draft:
        draft.write_text("".join(f"{name}\n" for name in names), "utf-8", "backslashreplace")
    notify(f"its classes are named in the {_NAME_LIST} beside it; keep the two together")


def write(path: Path, annotations: Annotations) -> None:
    """Detections of one class have 10 columns. All else has the 9 of MOT16's truth, with the class's key."""
    ordered = annotations[np.argsort(annotations.boxes.frame, kind="stable")]
    classless = annotations.scored and len(annotations.classes) == 1
    line = "{}," * 7 + ("-1,-1,-1\n" if classless else "{},1\n")
    keys = np.where(ordered.class_key == ANY_CLASS, min(annotations.classes), ordered.class_key)
    with path.open("w", encoding="ascii", newline="") as file:
        for start in range(0, len(ordered.boxes), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            boxes = ordered.boxes[rows]
            seventh = shortest(boxes.score) if annotations.scored else 1 - ordered.ignored[rows]
            columns = (boxes.frame, boxes.track, *shortest(boxes.xywh.T), seventh, keys[rows])
            file.writelines(map(line.format, *(column.tolist() for column in columns)))
