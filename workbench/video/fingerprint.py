"""Telling footage that has moved from footage that has changed, without reading all of it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.images import image_files
from workbench.video.digest import digest_of
from workbench.video.listing import unordered_recordings


def fingerprint(path: Path, all_pictures: bool = False) -> str:
    """A digest of the footage that `open_video` reads there, given the same `all_pictures`."""
    try:
        paths = unordered_recordings(path).paths if path.is_dir() and not all_pictures else [path]
        return digest_of(
            [file for each in paths for file in (image_files(each) if each.is_dir() else [each])]
        )
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from error


def find_moved(name: str, wanted: str, folders: Iterable[Path]) -> Path | None:
    """Footage with that fingerprint: renamed within one of the folders, or under its name one level down."""
    for folder in folders:
        children: list[Path] = []
        with suppress(OSError):
            children = sorted(folder.iterdir())
        alike = [child for child in children if child.suffix.lower() == Path(name).suffix.lower()]
        for candidate in (folder / name, *(child / name for child in children), *alike):
            with suppress(WorkbenchError):
                # A project's recording is a file or a folder's own pictures, so no subfolder is searched.
                if fingerprint(candidate, all_pictures=True) == wanted:
                    return candidate
    return None
