"""Making glibc give freed memory back. Other allocators do that by themselves, so there this does nothing."""

import ctypes
import platform
from functools import cache


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed() -> None:
    """For after a step that freed many pieces: the next one's large arrays cannot use the holes."""
    if libc := _glibc():
        libc.malloc_trim(0)
