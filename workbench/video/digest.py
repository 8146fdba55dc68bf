"""A short digest of large files, made without reading all of them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

_SAMPLES = 16
_SAMPLE_BYTES = 1 << 16


def digest_of(files: Sequence[Path]) -> str:
    """From the sizes, and from pieces spread through the content. Names and dates play no part."""
    digest = hashlib.sha256(repr([file.stat().st_size for file in files]).encode())
    sampled = [files[place] for place in _spread(len(files) - 1)] if files else []
    for file in filter(Path.is_file, sampled):
        with file.open("rb") as content:
            last = max(file.stat().st_size - _SAMPLE_BYTES, 0)
            for offset in _spread(last) if len(files) == 1 else [last // 2]:
                content.seek(offset)
                digest.update(content.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def _spread(last: int) -> list[int]:
    return sorted({last * step // (_SAMPLES - 1) for step in range(_SAMPLES)})
