"""Which files in a recorder's folder are the footage, and in what order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.images import is_image, natural_key
from workbench.core.progress import checkpoint
from workbench.core.words import counted
from workbench.video.container import Demuxer
from workbench.video.names import (
    named,
    names_copies,
    order_by_name,
    order_by_time,
    without_copies,
    without_strays,
)
from workbench.video.stamps import Stamps, stamps_in_names, start_in_metadata, start_in_name

# For folders and file dialogs. What a file that is named outright is, is told from its content.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".ps"),
    *(".wmv", ".asf", ".flv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
    *(".3gp", ".mxf", ".ogv", ".vob", ".y4m"),
)
_DEEPEST, _MOST_FOLDERS = 5, 20_000  # year, month, day, hour and camera; two years of hours
_FEW_PICTURES = 20  # so few may be previews of the videos in subfolders


class Listing(NamedTuple):
    """The recordings at a path, in timeline order. Each is a video file or a folder of pictures."""

    paths: list[Path]
    notes: list[str]  # what was passed over, and what is in doubt


class Contents(NamedTuple):
    """The footage directly in a folder, in natural name order: pictures or videos, never both."""

    pictures: list[Path]
    videos: list[Path]
    notes: list[str]


def contents(folder: Path) -> Contents:
    """Of pictures and videos, the kind with more frames is the footage, and the other only goes with it."""
    files = [path for path in _children(folder) if is_image(path) or _is_video(path)]
    all_pictures, all_videos = [path for path in files if is_image(path)], list(filter(_is_video, files))
    pictures, videos = without_strays(without_copies(all_pictures)), without_copies(all_videos)
    if videos and (not pictures or _more_frames(videos, len(pictures))):
        pictures, others, kind = [], all_pictures, "picture"
        copies = _left_out(all_videos, videos)
    else:
        videos, others, kind = [], all_videos, "video"
        copies = _left_out(all_pictures, pictures)
    notes = []
    if others:
        footage = counted(len(videos), "video") if videos else counted(len(pictures), "picture")
        notes.append(
            f"{folder}: passed over {counted(len(others), kind)} beside its {footage}: {named(others)}"
        )
    if copies:
        notes.append(f"{folder}: passed over as overlays, previews or copies: {named(copies)}")
    return Contents(pictures, videos, notes)


def unordered_recordings(folder: Path) -> Listing:
    """A folder's recordings in name order. One with no footage of its own gives that of its subfolders."""
    found: dict[Path, Contents] = {}
    for place, inside in _walk(folder, _DEEPEST):
        found[place] = inside
        if len(found) > _MOST_FOLDERS:
            raise WorkbenchError(f"{folder}: has over {_MOST_FOLDERS:,} subfolders; open one of them")
    videos = [video for inside in found.values() for video in inside.videos]
    stills = [place for place, inside in found.items() if inside.pictures]
    # A folder of pictures gives its own notes once it is open.
    notes = [note for inside in found.values() if inside.videos for note in inside.notes]
    if len(notes) > 3:
        notes[2:] = [f"{folder}: passed over more such files, in other subfolders"]
    if videos and stills:
        notes.append(f"{folder}: passed over the pictures in {named(stills)}, as there are videos")
    if len(found) == 1 and (unread := list(filter(_holds_videos, _subfolders(folder)))):
        notes.append(f"{folder}: passed over the videos in its subfolders {named(unread)}")
    if not videos and folder in stills:
        return Listing([folder], notes)
    if not videos and len(stills) > 1:
        notes.append(f"{folder}: is read as the pictures of {len(stills):,} subfolders: {named(stills)}")
    return Listing(videos or stills, notes)


def ordered_recordings(folder: Path) -> Listing:
    """The same, earliest first, and without the files that do not open."""
    paths, notes = unordered_recordings(folder)
    if len(paths) < 2 or paths[0].is_dir():
        return Listing(paths, notes)
    starts, faults = {}, []
    for path in paths:
        checkpoint()
        try:
            with closing(Demuxer(path)) as demuxer:
                starts[path] = start_in_name(path) or start_in_metadata(demuxer.container.metadata)
        except WorkbenchError as error:
            faults.append(error)
    if not starts:
        raise faults[0]
    paths, notes = list(starts), [*notes, *(f"{fault}; it is passed over" for fault in faults)]
    stamps = stamps_in_names(paths) or _stamps_of(starts)
    if stamps:
        ordering = order_by_time(stamps)
    elif len({path.parent for path in paths}) == 1:
        ordering = order_by_name(paths)[0]
    else:
        return Listing(paths, notes)
    paths = [paths[place] for place in chain(*ordering.series)]
    if ordering.doubt:
        notes.append(f"{folder}: the order is ambiguous: {ordering.doubt}. It is taken as {named(paths)}")
    return Listing(paths, notes)


def _stamps_of(starts: dict[Path, datetime | None]) -> Stamps | None:
    moments = [start.astimezone() for start in starts.values() if start]
    if len(moments) < len(starts):
        return None
    return Stamps(moments, 1.0, True, [(path.stem.rstrip("0123456789"), "") for path in starts])


def _walk(folder: Path, depth: int) -> Iterator[tuple[Path, Contents]]:
    checkpoint()
    found = contents(folder)
    yield folder, found
    if depth and not found.videos and len(found.pictures) <= _FEW_PICTURES:
        for child in _subfolders(folder):
            with suppress(WorkbenchError):  # such as a card's `lost+found`
                yield from _walk(child, depth - 1)


def _subfolders(folder: Path) -> list[Path]:
    """Those that may hold footage: not links, hidden ones, or ones named as `thumbnails` is."""
    children = (child for child in _children(folder) if not is_image(child) and child.is_dir())
    return [
        child
        for child in children
        if not (child.is_symlink() or child.name.startswith((".", "@")) or names_copies(child.name))
    ]


def _holds_videos(folder: Path) -> bool:
    with suppress(WorkbenchError):
        return any(map(_is_video, _children(folder)))
    return False


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=lambda path: natural_key(path.name))
    except OSError as error:
        raise WorkbenchError(f"{folder}: cannot be read: {error.strerror}") from error


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".") and path.is_file()


def _left_out(files: Sequence[Path], kept: Sequence[Path]) -> list[Path]:
    wanted = set(kept)
    return [file for file in files if file not in wanted]


def _more_frames(videos: Sequence[Path], count: int) -> bool:
    """Whether the videos have more frames than that between them. Reads no further than it must."""
    for path in videos:
        with suppress(WorkbenchError), closing(Demuxer(path)) as demuxer:
            while demuxer.read() is not None:
                if (count := count - 1) < 0:
                    return True
    return False
