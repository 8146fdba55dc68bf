"""Telling footage that has moved from footage that has changed, without reading all of it."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.images import image_files

_SAMPLES = 16
_SAMPLE_BYTES = 1 << 16


def fingerprint(path: Path) -> str:
    """From the size, and from pieces spread through the content. The name and dates play no part."""
    digest = hashlib.sha256()
    try:
        files = image_files(path) if path.is_dir() else [path]
        digest.update(repr([file.stat().st_size for file in files]).encode())
        sampled = [files[place] for place in _spread(len(files) - 1)] if files else []
        for file in filter(Path.is_file, sampled):
            with file.open("rb") as content:
                last = max(file.stat().st_size - _SAMPLE_BYTES, 0)
                for offset in _spread(last) if len(files) == 1 else [last // 2]:
                    content.seek(offset)
                    digest.update(content.read(_SAMPLE_BYTES))
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from error
    return digest.hexdigest()[:32]


def find_moved(name: str, wanted: str, folders: Iterable[Path]) -> Path | None:
    """Footage with that fingerprint: renamed within one of the folders, or under its name one level down."""
    for folder in folders:
        children: list[Path] = []
        with suppress(OSError):
            children = sorted(folder.iterdir())
        alike = [child for child in children if child.suffix.lower() == Path(name).suffix.lower()]
        for candidate in (folder / name, *(child / name for child in children), *alike):
            with suppress(WorkbenchError):
                if fingerprint(candidate) == wanted:
                    return candidate
    return None


def _spread(last: int) -> list[int]:
    return sorted({last * step // (_SAMPLES - 1) for step in range(_SAMPLES)})
