"""Which frame a label file means."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.images import IMAGE_SUFFIXES, natural_key
from workbench.formats.annotations import MAX_FRAME, BadLabels, ReadOptions

_CVAT_NAME = re.compile(r"frame_[0-9]{6}")  # these count from 0


def shift_to_one(numbers: ArrayLike, options: ReadOptions, usual_first: int = 1) -> int:
    """What to add so that frames count from 1."""
    if options.first_frame is not None:
        return 1 - options.first_frame
    if usual_first == 1 and (np.asarray(numbers) == 0).any():
        options.notify("counts frames from 0, so its frame 0 is frame 1 here")
        return 1
    return 1 - usual_first


def stem(name: str) -> str:
    """Without folders, written either way, or a picture's suffix."""
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def frames_of(
    names: Sequence[str], options: ReadOptions, ids: Sequence[int | str] | None = None, pictured: bool = False
) -> list[int]:
    """Each named picture's frame, from the first of these that applies.

    The footage's or a companion file's picture of that name; the number in a name that is plainly a
    frame's; the format's own id; the place in natural name order. `pictured` says that the pictures came
    with the labels, so that they may be stills, numbered by a camera.
    """
    stems, footage = [stem(name) for name in names], options.footage
    numbered = _numbers_in(stems)
    if (matched := _by_name(stems, numbered, options)) or not names:
        return matched
    from_cvat = all(map(_CVAT_NAME.fullmatch, stems))
    of_video = footage is not None and not footage.files
    plainly_frames = ids is None and (not pictured or all(map(str.isdigit, stems)))
    if numbered and (from_cvat or of_video or plainly_frames):
        shift = shift_to_one(numbered, options, usual_first=0 if from_cvat else 1)
        return [number + shift for number in numbered]
    if footage and footage.files:
        raise BadLabels(f"labels the picture {names[0]!r}, which is not in {footage.files[0].parent}")
    usable = [each for each in ids or () if isinstance(each, int) and 0 <= each < MAX_FRAME]
    if len(set(usable)) == len(names):
        if of_video:
            options.notify("has no frame numbers in its pictures' names, so their ids are taken for frames")
        shift = shift_to_one(usable, options)
        return [each + shift for each in usable]
    if of_video:
        raise BadLabels(f"has pictures such as {names[0]!r}, whose names do not tell which frames they are")
    order = sorted(range(len(names)), key=lambda row: natural_key(names[row]))
    return (np.argsort(order) + 1).tolist()


def _by_name(stems: list[str], numbered: list[int], options: ReadOptions) -> list[int]:
    files = options.footage.files if options.footage else ()
    known = [(file.stem, frame) for frame, file in enumerate(files, 1)]
    known = known or [
        (stem(picture.name), frame)
        for frame, picture in (options.truth.pictures if options.truth else {}).items()
    ]
    frames = {name.casefold(): frame for name, frame in known} | dict(known)
    found = [frames.get(name) or frames.get(name.casefold(), 0) for name in stems]
    if not any(found):
        return []
    if 0 in found:
        shifts = {frame - number for frame, number in zip(found, numbered, strict=False) if frame}
        if not files and shifts in ({0}, {1}):  # a companion may cover only some of a video's frames
            return [number + max(shifts) for number in numbered]
        raise BadLabels(f"labels the picture {stems[found.index(0)]!r}, which is not among the others")
    if len(set(found)) < len(found):
        raise BadLabels("has several pictures of one name, so they cannot be matched to frames")
    return found


def _numbers_in(stems: list[str]) -> list[int]:
    """Nothing unless the names differ in just one number. For a single name, its last number."""
    parts = [natural_key(name)[0] for name in stems]
    if len(set(map(len, parts))) != 1 or len(parts[0]) == 1:
        return []
    columns = list(zip(*parts, strict=True))
    varying = [column for column in columns if len(set(column)) > 1] if len(stems) > 1 else [columns[-2]]
    numbers = [
        part for column in varying[:1] for part in column if isinstance(part, int) and part < MAX_FRAME
    ]
    return numbers if len(varying) == 1 and len(set(numbers)) == len(stems) else []
