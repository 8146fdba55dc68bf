"""On Python 3.11, keeps PyAV and PySide from aborting the process between them.

PyAV treats None as immortal, as it is from 3.12: it drops a few references to it with every frame, having
added 2^61 to its count. PySide reads only the low 32 bits of a count. Those reach zero after some ten
thousand frames, and Python then aborts with "deallocating None".
"""

import ctypes
import sys

_RAISED = 1 << 61
_IMMORTAL = 3 << 30  # low bits that mean "immortal" to PySide, and last for hundreds of millions of frames


def protect_constants() -> None:
    """Call it once PyAV is imported."""
    if sys.version_info < (3, 12):
        for constant in (None, True, False, NotImplemented, Ellipsis):
            if sys.getrefcount(constant) > _RAISED // 2:
                ctypes.c_ssize_t.from_address(id(constant)).value = _RAISED + _IMMORTAL
