"""Finding the bundled files, and writing files that are whole or absent."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.core.errors import WorkbenchError

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(relative: str) -> Path:
    """A file under `resources/` or `sample_data/`: inside the package in a wheel, beside it in a checkout."""
    return (_PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent) / relative


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which takes `path`'s place only once it is whole and on disk."""
    draft = path.with_name(f".{secrets.token_hex(4)}.draft{path.suffix}")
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
        draft = target.with_name(f".{secrets.token_hex(4)}.draft")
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
