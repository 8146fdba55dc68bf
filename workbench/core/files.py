"""Finding the bundled files, and writing files that are whole or absent."""

import os
import secrets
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
