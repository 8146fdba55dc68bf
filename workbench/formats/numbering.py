"""Which frame a label file means."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.images import IMAGE_SUFFIXES, natural_key
from workbench.formats.annotations import MAX_FRAME, BadLabels, ReadOptions

_CVAT_NAME = re.compile(r"frame_[0-9]{6,8}")  # these count from 0
_ROBOFLOW_TAIL = re.compile(r"(_(jpe?g|png|bmp|webp|tiff?))?\.rf\.[0-9a-z]+$", re.IGNORECASE)
_SAMPLED_BY_ROBOFLOW = re.compile(r"_(mp4|mov|avi|mkv|webm)-[0-9]+$", re.IGNORECASE)  # not frame numbers
_HASH = r"([0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{0,56}))"
_HASHES = (re.compile(rf"^{_HASH}(?:-|__?)(?=.)"), re.compile(rf"(?<=.)[-_.]{_HASH}$"))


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


def without_hashes(stems: Sequence[str]) -> list[str]:
    """The names as they were before Label Studio, Roboflow or another tool made them unique."""
    plain = [_ROBOFLOW_TAIL.sub("", name) for name in stems]
    for pattern in _HASHES:
        # Digits alone may be a date or a frame, unless other names have letters in that place.
        if any((found := pattern.search(name)) and not found[1].isdigit() for name in plain):
            plain = [stem(pattern.sub("", name)) for name in plain]
    return plain


def frames_of(
    names: Sequence[str],
    options: ReadOptions,
    ids: Sequence[int | str] | None = None,
    pictured: bool = False,
    ids_are_frames: bool = False,
) -> list[int]:
    """Each named picture's frame, from the first of these that applies.

    The footage's or the truth's picture of that name; the number in a name that is plainly a frame's; ids
    that can be places in a folder; the place in natural name order. `pictured` says that the pictures came
    with the labels, so that they may be stills, numbered by a camera.
    """
    stems, footage = [stem(name) for name in names], options.footage
    plain = without_hashes(stems)
    numbers = _numbers_in(plain)
    if (matched := _by_name(stems, plain, numbers, options)) or not names:
        return matched
    from_cvat = all(map(_CVAT_NAME.fullmatch, plain))
    of_video = footage is not None and not footage.files
    order = sorted(range(len(names)), key=lambda row: natural_key(names[row].replace(stems[row], plain[row])))
    places = _ids_as_places(ids or (), order, numbers, ids_are_frames)
    if ids is None:
        plainly_frames = not pictured or all(map(str.isdigit, plain))
    else:
        plainly_frames = not places and not footage
    if numbers and (from_cvat or of_video or plainly_frames or options.names_are_frames):
        shift = shift_to_one(numbers, options, usual_first=0 if from_cvat else 1)
        return [number + shift for number in numbers]
    if footage and footage.files:
        raise BadLabels(f"labels the picture {names[0]!r}, which is not in {footage.files[0].parent}")
    if of_video and not (places and ids_are_frames):
        raise BadLabels(f"has pictures such as {names[0]!r}, whose names do not tell which frames they are")
    shift = shift_to_one(places, options)
    frames = [place + shift for place in places] or (np.argsort(order) + 1).tolist()
    if numbers and numbers != frames and not ids_are_frames:
        options.notify(
            f"is taken for a folder of pictures, so {names[order[-1]]} is frame {frames[order[-1]]}; "
            "if they are frames of a video, name it with --video"
        )
    return frames


def _ids_as_places(
    ids: Sequence[int | str], order: list[int], numbers: list[int], trusted: bool
) -> list[int]:
    """The ids, if they can be the pictures' places in a folder: in name order, and no further apart."""
    places = [each for each in ids if isinstance(each, int) and 0 <= each < MAX_FRAME]
    if len(set(places)) < len(order):
        return []
    steps = np.diff(np.array(places)[order], prepend=-1)
    room = np.diff(np.array(numbers)[order], prepend=-2) if numbers else steps
    return places if trusted or ((steps > 0) & (steps <= room)).all() else []


def _by_name(stems: list[str], plain: list[str], numbers: list[int], options: ReadOptions) -> list[int]:
    files = options.footage.files if options.footage else ()
    known = {frame: file.stem for frame, file in enumerate(files, 1)}
    if not known and options.truth:
        known = {frame: stem(picture.name) for frame, picture in options.truth.pictures.items()}
    frames = dict(zip(map(str.casefold, without_hashes(list(known.values()))), known, strict=True))
    frames |= {name: frame for frame, name in known.items()}
    found = [
        # One name alone does not show whether eight digits in front of it are a hash.
        frames.get(name) or frames.get(bare.casefold()) or frames.get(_HASHES[0].sub("", name).casefold(), 0)
        for name, bare in zip(stems, plain, strict=True)
    ]
    if not any(found):
        return []
    if 0 in found:
        shifts = {frame - number for frame, number in zip(found, numbers, strict=False) if frame}
        if not files and shifts in ({0}, {1}):  # the truth may cover only some of a video's frames
            return [number + max(shifts) for number in numbers]
        raise BadLabels(f"labels the picture {stems[found.index(0)]!r}, which is not among the others")
    if len(set(found)) < len(found):
        raise BadLabels("has several pictures of one name, so they cannot be matched to frames")
    return found


def _numbers_in(stems: list[str]) -> list[int]:
    """Nothing unless the names differ in just one number. For a single name, its last number."""
    parts = [natural_key(name)[0] for name in stems]
    if len(set(map(len, parts))) != 1 or len(parts[0]) == 1 or _SAMPLED_BY_ROBOFLOW.search(stems[0]):
        return []
    columns = list(zip(*parts, strict=True))
    varying = [column for column in columns if len(set(column)) > 1] if len(stems) > 1 else [columns[-2]]
    numbers = [
        part for column in varying[:1] for part in column if isinstance(part, int) and part < MAX_FRAME
    ]
    return numbers if len(varying) == 1 and len(set(numbers)) == len(stems) else []
