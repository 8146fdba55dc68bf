"""Zip archives, as labelling tools hand them out."""

import lzma
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from workbench.core.images import IMAGE_SUFFIXES
from workbench.core.progress import checkpoint
from workbench.formats.annotations import BadLabels
from workbench.formats.folders import MAX_FILES
from workbench.formats.text import MAX_BYTES

_LABEL_SUFFIXES = {".txt", ".csv", ".tsv", ".xml", ".json", ".yaml", ".yml", ".names", ".labels"}
_MAX_PICTURE_RATIO = 2000  # of unpacked to packed bytes; deflate reaches about 1000 on a blank bitmap
_FAULTS = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError)


def is_archive(path: Path) -> bool:
    """Whether a file starts as a zip archive does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the archive's label files and pictures."""
    with TemporaryDirectory(prefix="workbench-labels-") as name:
        folder = Path(name).resolve()
        try:
            with ZipFile(path) as archive:
                _extract(archive, folder, path.stat().st_size)
        except _FAULTS as error:
            raise BadLabels(f"is a damaged zip archive or workbook: {error}") from error
        yield folder


def _extract(archive: ZipFile, folder: Path, packed_bytes: int) -> None:
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise BadLabels("is a workbook; save it as CSV")
    members = [(each, PureWindowsPath(each.filename).suffix.lower()) for each in archive.infolist()]
    labels = [each for each, suffix in members if suffix in _LABEL_SUFFIXES]
    wanted = labels + [each for each, suffix in members if suffix in IMAGE_SUFFIXES]
    total = sum(each.file_size for each in wanted)  # reading stops at the size that a member states
    if len(wanted) > MAX_FILES:
        raise BadLabels(f"is over the limit of {MAX_FILES:,} files")
    if (
        sum(each.file_size for each in labels) > MAX_BYTES
        or total > MAX_BYTES + _MAX_PICTURE_RATIO * packed_bytes
    ):
        raise BadLabels(f"is over the limit of {MAX_BYTES >> 30} GB for label files, once it is unpacked")
    if total > shutil.disk_usage(folder).free / 2:
        raise BadLabels(f"needs {total / 1e9:.1f} GB in {folder.parent}; unpack it somewhere else")
    if any(each.flag_bits & 1 for each in wanted):
        raise BadLabels("is a zip archive with a password; unpack it first")
    for member in wanted:
        checkpoint()
        member.filename = member.filename.replace("\\", "/")  # as some Windows tools write them
        archive.extract(member, folder)  # which drops drives and `..`, and makes no links
