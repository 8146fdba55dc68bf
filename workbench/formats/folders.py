"""What the formats with one file for each picture share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.core.images import is_image, natural_key
from workbench.formats.annotations import Annotations, BadLabels, Picture, frame_name
from workbench.formats.numbering import stem

MAX_FILES = 2_000_000
_MAX_DEPTH = 4
_LABEL_FOLDERS = ("labels", "annotations")
_PICTURE_FOLDERS = ("images", "jpegimages")


def files_in(folder: Path) -> list[Path]:
    """Those in it and in the few levels under it, in natural order. Hidden ones are left out."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        deep = len(Path(parent).relative_to(folder).parts) >= _MAX_DEPTH
        folders[:] = [] if deep else [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += (Path(parent, name) for name in names if not name.startswith("."))
        if len(found) > MAX_FILES:
            raise BadLabels(f"is over the limit of {MAX_FILES:,} files")
    return sorted(found, key=lambda path: natural_key(path.as_posix()))


def pictures_for(source: Path) -> dict[tuple[str, ...], Path]:
    """The pictures in a data set, by `pairing_key`. `source` may be its labels' folder, or a file there."""
    source = source.resolve()
    folder = source if source.is_dir() else source.parent
    folders = [folder] if source.is_dir() else []
    for labels in (folder, folder.parent):
        if labels.name.lower() in _LABEL_FOLDERS:
            beside = (each for each in labels.parent.iterdir() if each.name.lower() in _PICTURE_FOLDERS)
            folders += (each / folder.relative_to(labels) for each in beside)
    files = [file for each in folders for file in files_in(each)] if folders else list(folder.iterdir())
    return {pairing_key(file): file for file in files if is_image(file)}


def pairing_key(path: Path) -> tuple[str, ...]:
    """The same for `images/train/a.jpg`, `labels/train/a.txt` and `train/a.xml`."""
    folders = (part for part in path.parent.parts if part.lower() not in _LABEL_FOLDERS + _PICTURE_FOLDERS)
    return (*folders, path.stem)


def picture_of(
    file: Path, stated: str, size: tuple[int, int] | None, on_disk: dict[tuple[str, ...], Path]
) -> Picture:
    """The picture that a label file is for. The name stated inside goes stale when files are renamed."""
    named = file.parent / f"{stem(stated)}{file.suffix}"
    found = on_disk.get(pairing_key(file)) or on_disk.get(pairing_key(named))
    name = found.name if found else stated if stem(stated) == file.stem else f"{file.stem}.jpg"
    return Picture(name, size, path=found)


def file_stems(annotations: Annotations) -> dict[int, str]:
    """A safe file name for each frame's labels: its picture's, unless two would then share one."""
    frames = annotations.frames()
    stems = {frame: stem(annotations.picture(frame).name) for frame in frames}
    usable = all(
        name.isprintable() and name[:1] not in ("", ".") and len(name) < 200 for name in stems.values()
    )
    if usable and len({name.casefold() for name in stems.values()}) == len(frames):
        return stems
    return {frame: stem(frame_name(frame)) for frame in frames}


@contextmanager
def naming_file(file: Path, source: Path) -> Iterator[None]:
    """Says which file of a folder a fault is in."""
    try:
        yield
    except BadLabels as error:
        if file == source:
            raise
        raise BadLabels(f"{file.name} {error}") from error
