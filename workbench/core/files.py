"""Finding the bundled files, and writing files that are whole or absent."""

import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError

_PACKAGE = Path(__file__).resolve().parents[1]
_DRAFT = re.compile(r"\.(?P<host>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}\.draft.*")
_ABANDONED_SECONDS = 24 * 3600  # for a draft whose writer cannot be asked after


def bundled(relative: str) -> Path:
    """A file under `resources/` or `sample_data/`: inside the package in a wheel, beside it in a checkout."""
    return (_PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent) / relative


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which takes `path`'s place only once it is whole and on disk."""
    draft = _draft_beside(path, path.suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def creating_folder(path: Path) -> Iterator[Path]:
    """Yields a draft folder to fill, which takes `path`'s name once it is whole. Replaces no files."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise WorkbenchError(f"{path}: already exists; name a new or empty folder")
        target = path.resolve()
        draft = _draft_beside(target)
        draft.mkdir(parents=True)
        try:
            yield draft
            if target.exists():
                target.rmdir()
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be written: {error.strerror or error}") from error


def _draft_beside(path: Path, suffix: str = "") -> Path:
    """A new draft's name, which says who writes it. Drafts that killed writers left there are deleted."""
    host = f"{zlib.crc32(socket.gethostname().encode()):08x}"
    with suppress(OSError):
        for name in os.listdir(path.parent):  # noqa: PTH208 - a Path for each of many pictures is slow
            if (found := _DRAFT.fullmatch(name)) and _is_abandoned(
                old := path.parent / name, int(found["process"]) if found["host"] == host else None
            ):
                shutil.rmtree(old) if old.is_dir() else old.unlink()
    return path.parent / f".{host}-{os.getpid()}-{secrets.token_hex(4)}.draft{suffix}"


def _is_abandoned(draft: Path, process: int | None) -> bool:
    if process is None or os.name != "posix":  # on Windows, `os.kill` would end the process
        return time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
