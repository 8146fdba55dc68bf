"""Work that is not urgent gives way while the picture waits for frames.

Thread priorities alone do not do that: detection holds every core, and the decoder needs them at once.
"""

import math
import threading
import time

_LONGEST_WAIT, _FREE_RUN = 0.25, 0.05  # seconds, in turn, so that work always gets on
_POLL = 0.004

_picture_waits = False


def hold_back_work(picture_waits: bool) -> None:
    """Says whether the picture is waiting for frames."""
    global _picture_waits
    _picture_waits = picture_waits


class ThrottlingEvent(threading.Event):
    """Work asks often whether it is cancelled, and that is where it is held back."""

    _free_until = -math.inf

    def is_set(self) -> bool:
        """Whether the work is cancelled. It first waits for as long as the work should give way."""
        began = now = time.monotonic()
        while now > self._free_until and _picture_waits:
            if self.wait(_POLL):
                break
            if (now := time.monotonic()) > began + _LONGEST_WAIT:
                self._free_until = now + _FREE_RUN
        return super().is_set()
