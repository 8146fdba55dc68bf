"""Making glibc give freed memory back. Other allocators do that by themselves, so there these do nothing."""

import ctypes
import platform
from functools import cache

_M_ARENA_MAX = -8


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_heaps() -> None:
    """By default each thread has a heap of its own, which keeps its peak for ever."""
    if libc := _glibc():
        libc.mallopt(_M_ARENA_MAX, 2)


def release_freed() -> None:
    """For after a step that freed many pieces: the next one's large arrays cannot use the holes."""
    if libc := _glibc():
        libc.malloc_trim(0)
