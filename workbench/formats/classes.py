"""Naming the classes that a file only numbers, and picking the classes that the caller wants."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.words import counted
from workbench.formats.annotations import ANY_CLASS, Annotations, BadLabels, Notify, ReadOptions

PERSON_NAMES = {"person", "pedestrian", "people", "persons", "pedestrians", "human"}
# Another code page, read as Windows-1252, gives runs of accented letters, or signs inside a word.
_GARBLED = re.compile("[\xa1-\xff\u2018-\u2122]{3}|[a-z\xc0-\xff][\xa1-\xb3\xb9-\xbf][a-z\xc0-\xff]|\ufffd")


def folded(name: str) -> str:
    """A name without what people vary unawares: case, spaces round it, a full stop, the Unicode form."""
    return normalize("NFKC", name).strip().removesuffix(".").casefold()


def note_garbled(classes: Mapping[int, str], notify: Notify) -> None:
    """Tells of class names that were saved in a code page which is not read."""
    if garbled := next(filter(_GARBLED.search, classes.values()), None):
        notify(f"has a class that reads as {garbled!r}, so its names seem not to be UTF-8; save them as that")


def names_by_place(used: Collection[int], first: int, options: ReadOptions) -> dict[int, str]:
    """Names for numbers that are places, from `first`, in the truth's list of classes or the wanted one.

    Empty if there is no such list, or the numbers do not fit in it.
    """
    wanted = () if len(options.wanted) < 2 or all(map(str.isdigit, options.wanted)) else options.wanted
    for names in (options.truth.class_list() if options.truth else (), wanted):
        if names and all(0 <= key - first < len(names) for key in used):
            return dict(enumerate(names, first))
    return {}


def keys_named(classes: Mapping[int, str], wanted: str) -> list[int]:
    """Those of one class, by name or number. Several that are joined by commas count as one."""
    return _keys_matching(classes, wanted) or [
        key for part in wanted.split(",") for key in _keys_matching(classes, part)
    ]


def _keys_matching(classes: Mapping[int, str], wanted: str) -> list[int]:
    wanted = folded(wanted)
    names = {key: folded(name) for key, name in classes.items()}
    return (
        [key for key, name in names.items() if name == wanted]
        or [key for key in names if str(key) == wanted]
        or [key for key, name in names.items() if {name, wanted} <= PERSON_NAMES]
    )


def pick(found: Annotations, wanted: Sequence[str], notify: Notify, strict: bool = True) -> Annotations:
    """The wanted classes, keyed by their places in `wanted`. One that the file does not know has no entry.

    With none wanted, that is person or else the only class in use. Unless `strict`, the only class in use
    also stands in for a single wanted class of another name.
    """
    groups = _groups(found, wanted, notify, strict)
    places = np.where(found.class_key == ANY_CLASS, ANY_CLASS, NONE - 1)
    names = {}
    for place, keys in enumerate(groups):
        rows = np.isin(found.class_key, keys)
        if (places[rows] >= 0).any():
            raise BadLabels(f"is asked twice for the boxes of {wanted[place]!r}; name each class once")
        places[rows] = place
        as_spelt = keys and (not wanted or (len(keys) == 1 and _keys_matching(found.classes, wanted[place])))
        if keys or len(groups) == 1:
            names[place] = found.classes[keys[0]] if as_spelt else wanted[place] if wanted else "person"
    picked = replace(found, class_key=places, classes=names, naming="list")[places >= ANY_CLASS]
    if others := len(found.boxes) - len(picked.boxes):
        notify(f"left out {counted(others, 'box')} of classes other than {', '.join(names.values())}")
    return picked


def _groups(found: Annotations, wanted: Sequence[str], notify: Notify, strict: bool) -> list[list[int]]:
    """The file's keys for each wanted class."""
    used = found.keys_in_use()
    if not wanted:
        people = [key for key, name in found.classes.items() if folded(name) in PERSON_NAMES]
        if not people and len(used) > 1:
            raise BadLabels(f"has several classes ({_listed(found)}); choose one with --class")
        return [people or used]
    groups = [keys_named(found.classes, name) for name in wanted]
    if len(wanted) == 1 and (found.is_unnamed or not found.classes):
        return [used]
    if len(wanted) == 1 and not (groups[0] or strict) and len(used) == 1:
        notify(f"has only the class {found.classes[used[0]]}, which is taken for {wanted[0]}")
        return [used]
    if found.classes and not any(groups):
        raise BadLabels(f"has no class {wanted[0]!r}; its classes are {_listed(found)}")
    for name, keys in zip(wanted, groups, strict=True):
        for part in [] if _keys_matching(found.classes, name) else name.split(","):
            if found.classes and not found.scored and not _keys_matching(found.classes, part):
                notify(f"has no class {part!r}" + ("" if keys else ", so it says nothing of that class"))
    return groups


def _listed(found: Annotations) -> str:
    return ", ".join(list(found.classes.values())[:12]) + (", …" if len(found.classes) > 12 else "")


def copied_to_every_class(found: Annotations, rows: np.ndarray) -> Annotations:
    """Those rows once for each class. Only the first copy stays in its track."""
    keys, chosen = list(found.classes), np.flatnonzero(rows)
    copies = found[np.concatenate([np.arange(len(rows)), np.tile(chosen, len(keys) - 1)])]
    class_key = np.append(np.where(rows, keys[0], found.class_key), np.repeat(keys[1:], len(chosen)))
    track = np.append(found.boxes.track, np.full(len(class_key) - len(rows), NONE))
    return replace(copies, class_key=class_key.astype(int), boxes=copies.boxes.with_columns(track=track))
