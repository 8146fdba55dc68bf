"""Results go to stdout. Messages and progress go to stderr."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic

from workbench.cli.process import finish_starting, unwinding_when_killed
from workbench.core.progress import Progress
from workbench.core.words import duration

ShowProgress = Callable[[str, float, str, float], None]  # what is going on, its share, the time left, now
_LOG_SECONDS = 2.0  # between lines of progress that are not on a terminal


def say(message: str) -> None:
    """One line on stderr. It goes above the progress bar, if there is one."""
    print(_plain(message), file=sys.stderr, flush=True)


def show(facts: Mapping[str, str]) -> None:
    """Named lines of text, on stdout."""
    show_table([(f"{name}:", text) for name, text in facts.items()])


def show_table(rows: Sequence[Sequence[str]], headings: Sequence[str] = ()) -> None:
    """Columns on stdout. A terminal gets them wrapped to its width; a pipe gets one plain line a row."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=bool(headings))
    for column in range(len(headings or rows[0])):
        style = "bold" if not headings and column == 0 else ""
        table.add_column(headings[column] if headings else "", style=style, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_plain(cell)) for cell in row))  # Text, so that no name is read as markup
    if sys.stdout.isatty():
        Console().print(table)
        return
    console = Console(width=1 << 20, color_system=None, force_terminal=False)
    for line in console.render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())


@contextmanager
def working() -> Iterator[Progress]:
    """Shows how far the work is and how long is left, and says so if it must wait for the compiler."""
    from numba.core import event

    finish_starting()

    class Compiling(event.Listener):
        told = False

        def on_start(self, event: object) -> None:
            if not self.told:
                self.told = True
                say("Compiling for this machine. This happens only once.")

        def on_end(self, event: object) -> None:
            pass

    with (
        unwinding_when_killed(),
        _progress_display() as show_progress,
        event.install_listener("numba:compile", Compiling()),
    ):
        progress = Progress(_TimeLeft(show_progress))
        try:
            yield progress
        finally:
            progress.cancel()  # after Ctrl+C, this stops the other threads


@contextmanager
def _progress_display() -> Iterator[ShowProgress]:
    """A bar on a terminal, and a line every few seconds in a log."""
    if not sys.stderr.isatty():
        shown = monotonic()

        def log(text: str, share: float, left: str, now: float) -> None:
            nonlocal shown
            if now - shown >= _LOG_SECONDS:
                shown = now
                say(f"{text}: {share:.0%}, {left} left")

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[left]} left"),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1, visible=False, left="")
        yield lambda text, share, left, _: bar.update(
            task, description=text, completed=share, left=left, visible=True
        )


class _TimeLeft:
    """A progress listener that works out the time left, from the pace since the work got under way."""

    def __init__(self, show_progress: ShowProgress) -> None:
        self._show, self._lock = show_progress, threading.Lock()
        self._first: tuple[float, float] | None = None  # that time and share

    def __call__(self, share: float, text: str) -> None:
        with self._lock:
            now = monotonic()
            if self._first is None or share < self._first[1]:
                self._first = (now, share) if 0 < share < 1 else None
            if self._first and share > self._first[1]:
                left = (now - self._first[0]) * (1 - share) / (share - self._first[1])
                self._show(_plain(text or "Working"), share, duration(left), now)


def _plain(text: str) -> str:
    """Names come from files, so they must not steer the terminal or break the line."""
    return "".join(
        ascii(letter)[1:-1] if letter < " " or "\x7f" <= letter < "\xa0" else letter for letter in text
    )
