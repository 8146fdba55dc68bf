"""Which frame a label file means."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.images import IMAGE_SUFFIXES, natural_key
from workbench.formats.annotations import MAX_FRAME, BadLabels, Reading

_CVAT_NAME = re.compile(r"frame_[0-9]{6}")  # these count from 0
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})")


def shift_to_one(numbers: ArrayLike, reading: Reading, usual_first: int = 1) -> int:
    """What to add so that frames count from 1."""
    if reading.first_frame is not None:
        return 1 - reading.first_frame
    if usual_first == 1 and (np.asarray(numbers) == 0).any():
        reading.notify("counts frames from 0, so its frame 0 is frame 1 here")
        return 1
    return 1 - usual_first


def stem(name: str) -> str:
    """Without folders, written either way, or a picture's suffix."""
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def frames_of(names: Sequence[str], reading: Reading, ids: Sequence[int | str] | None = None) -> list[int]:
    """Each named picture's frame, from the first of these that applies.

    The footage's or a companion file's picture of that name; the number in a name that is plainly a
    frame's; the format's own id; the place in natural name order.
    """
    stems = [stem(name) for name in names]
    if (matched := _by_name(stems, reading)) is not None:
        return matched
    numbered = _numbers_in(stems)
    from_cvat = all(map(_CVAT_NAME.fullmatch, stems))
    of_video = reading.footage is not None and not reading.footage.files
    if numbered and (from_cvat or of_video or (ids is None and all(map(str.isdigit, stems)))):
        shift = shift_to_one(numbered, reading, usual_first=0 if from_cvat else 1)
        return [number + shift for number in numbered]
    if reading.footage and reading.footage.files and stems:
        raise BadLabels(f"labels the picture {names[0]!r}, which is not in {reading.footage.files[0].parent}")
    usable = [each for each in ids or () if isinstance(each, int) and 0 <= each < MAX_FRAME]
    if len(usable) == len(names):
        shift = shift_to_one(usable, reading)
        return [each + shift for each in usable]
    order = sorted(range(len(names)), key=lambda row: natural_key(names[row]))
    return (np.argsort(order) + 1).tolist()


def _by_name(stems: list[str], reading: Reading) -> list[int] | None:
    files = reading.footage.files if reading.footage else ()
    known = [(file.stem, frame) for frame, file in enumerate(files, 1)]
    known = known or [(stem(picture.name), frame) for frame, picture in reading.pictures.items()]
    frames = {name.casefold(): frame for name, frame in known} | dict(known)
    found = [frames.get(name) or frames.get(name.casefold(), 0) for name in stems]
    if not any(found):
        return None
    if 0 in found:
        if not files and _numbers_in(stems):  # a companion may cover only some of a video's frames
            return None
        raise BadLabels(f"labels the picture {stems[found.index(0)]!r}, which is not among the others")
    if len(set(found)) < len(found):
        raise BadLabels("has several pictures of one name, so they cannot be matched to frames")
    return found


def _numbers_in(stems: list[str]) -> list[int]:
    """Nothing unless all are one prefix and a number of their own."""
    matches = [match for name in stems if (match := _NUMBERED.fullmatch(name[-200:]))]
    numbers = [int(match[2]) for match in matches]
    alike = len(set(numbers)) == len(stems) and len({match[1] for match in matches}) == 1
    return numbers if alike and max(numbers) < MAX_FRAME else []
