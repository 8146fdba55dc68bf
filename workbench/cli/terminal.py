"""Results go to stdout. Messages and progress go to stderr."""

from __future__ import annotations

import shutil
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic

from workbench.cli.process import finish_starting
from workbench.core.progress import Progress
from workbench.core.words import duration

_ERASE = "\r\x1b[K"


def say(message: str) -> None:
    print(f"{_ERASE * sys.stderr.isatty()}{_plain(message)}", file=sys.stderr, flush=True)


def show(facts: Mapping[str, str]) -> None:
    show_table([(f"{name}:", text) for name, text in facts.items()])


def show_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[_plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def working() -> Iterator[Progress]:
    """Shows how far the work is and how long is left, and says so if it must wait for the compiler."""
    finish_starting()
    from numba.core import event

    class Compiling(event.Listener):
        told = False

        def on_start(self, event: object) -> None:
            if not self.told:
                self.told = True
                say("Compiling for this machine. This happens only once.")

        def on_end(self, event: object) -> None:
            pass

    progress = Progress(_ProgressLine())
    try:
        with event.install_listener("numba:compile", Compiling()):
            yield progress
    finally:
        progress.cancel()  # after Ctrl+C, this stops the other threads
        print(_ERASE * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)


class _ProgressLine:
    """One line that is redrawn on a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._lock = threading.Lock()
        self._shown = monotonic()
        self._first: tuple[float, float] | None = None  # the time and share once work is under way

    def __call__(self, share: float, text: str) -> None:
        with self._lock:
            now = monotonic()
            if self._first is None or share < self._first[1]:
                self._first = (now, share) if 0 < share < 1 else None
            if (
                self._first is None
                or share <= self._first[1]
                or now - self._shown < (0.1 if self._live else 2.0)
            ):
                return
            self._shown = now
            left = (now - self._first[0]) * (1 - share) / (share - self._first[1])
            line = _plain(f"{text or 'Working'}: {share:.0%}, {duration(left)} left")
            if self._live:
                line = _ERASE + line[: shutil.get_terminal_size().columns - 1]
            print(line, end="" if self._live else "\n", file=sys.stderr, flush=True)


def _plain(text: str) -> str:
    """Names come from files, so they must not steer the terminal or break the line."""
    return "".join(
        ascii(letter)[1:-1] if letter < " " or "\x7f" <= letter < "\xa0" else letter for letter in text
    )
