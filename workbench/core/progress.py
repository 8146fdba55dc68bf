"""Progress reports and cancellation, carried together through long work."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TypeVar

from workbench.core.errors import Cancelled

Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """`listener(share of the whole job done, what is going on)` may be called from any thread."""

    listener: Callable[[float, str], None] | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    start: float = 0.0
    end: float = 1.0
    text: str = ""
    stopping: threading.Event = field(default_factory=threading.Event)

    def cancel(self) -> None:
        """Makes the work raise `Cancelled` at its next report."""
        self.cancelled.set()

    def stop(self) -> None:
        """Asks the work to end early with the best result so far. Work that has none goes on."""
        self.stopping.set()

    @property
    def stopped(self) -> bool:
        """Whether `stop` was called."""
        return self.stopping.is_set()

    def check(self) -> None:
        """Raises `Cancelled` once the work has been cancelled."""
        if self.cancelled.is_set():
            raise Cancelled

    def report(self, share: float) -> None:
        """Say how much of this part is done. Raises `Cancelled` once the work has been cancelled."""
        self.check()
        if self.listener:
            self.listener(self.start + share * (self.end - self.start), self.text)

    def part(self, start: float, end: float, text: str | None = None) -> Progress:
        """A stretch of this work, for a step that reports from 0 to 1 itself."""
        span = self.end - self.start
        return replace(
            self, start=self.start + start * span, end=self.start + end * span, text=text or self.text
        )

    def named(self, text: str) -> Progress:
        """The same stretch, shown under that name whatever its steps call themselves."""
        listener = self.listener
        return replace(self, listener=listener and (lambda share, _: listener(share, text)))

    def over(self, items: Collection[Item]) -> Iterator[Item]:
        """The items, with a report before each."""
        for done, item in enumerate(items):
            self.report(done / len(items))
            yield item
        self.report(1.0)


class _Silent(Progress):
    def cancel(self) -> None:
        raise TypeError("SILENT is shared, so it cannot be cancelled: make a Progress of your own")

    stop = cancel


SILENT: Progress = _Silent()
_current = ContextVar("progress", default=SILENT)


@contextmanager
def interruptible(progress: Progress) -> Iterator[None]:
    """Within it, cancelling also stops steps that have nothing to report, such as a seek."""
    token = _current.set(progress)
    try:
        yield
    finally:
        _current.reset(token)


def checkpoint() -> None:
    """Cheap enough for every millisecond. It is also where the app's workers give way to the window."""
    _current.get().check()
