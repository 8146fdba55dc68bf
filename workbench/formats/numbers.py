"""Numbers that were written in any locale."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from workbench.formats.annotations import BadLabels

NUMERAL = re.compile(r"[+-]?(\d[\d.,]*+|[.,]\d++)(?<![,])(e[+-]?\d++)?", re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_PIXELS_WITH_DECIMALS = re.compile(r"[+-]?\d{3},\d{3}")  # no picture is 100,000 pixels wide
_mark_of_document: ContextVar[Callable[[], str | None]] = ContextVar("decimal mark", default=lambda: None)


def decimal_mark(numerals: Iterable[str], counts: Sequence[str] = ()) -> str | None:
    """The decimal mark, if a numeral with a comma proves it. `counts` may be large, as frames are."""
    commas = [(each, True) for each in numerals if "," in each and NUMERAL.fullmatch(each)]
    commas += [(each, False) for each in counts if "," in each and NUMERAL.fullmatch(each)]
    for numeral, _ in commas:
        if "." in numeral:
            return "." if numeral.rindex(".") > numeral.rindex(",") else ","
    for numeral, is_small in commas:
        if not _GROUPED["."].fullmatch(numeral) or (is_small and _PIXELS_WITH_DECIMALS.fullmatch(numeral)):
            return ","
    return "." if any(numeral.count(",") > 1 for numeral, _ in commas) else None


def with_point(numeral: str, mark: str | None) -> str:
    """The numeral as Python writes it, given its file's decimal mark."""
    if mark is None and "," in numeral:
        raise BadLabels(f"has {numeral}, where the comma may mark decimals or thousands; save it with points")
    mark = mark or "."
    grouping = "," if mark == "." else "."
    if grouping in numeral and not _GROUPED[mark].fullmatch(numeral):
        raise BadLabels(f"has {numeral}, but other numbers mark decimals with '{mark}'")
    return numeral.replace(grouping, "").replace(mark, ".")


@contextmanager
def numbers_of(texts: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Inside it, `number` may look through these XML or JSON texts to tell what the comma of 1,234 means."""

    @cache
    def mark() -> str | None:
        return decimal_mark(
            each for text in texts() for each in re.findall(r'[">]\s*([-\d.,]++)\s*["<]', text)
        )

    token = _mark_of_document.set(mark)
    try:
        yield
    finally:
        _mark_of_document.reset(token)


def number(value: object, name: str) -> float:
    """A number from XML or JSON, where some tools write it as text, in their own locale."""
    if value is None:
        raise BadLabels(f"lacks {name}")
    if isinstance(value, str) and "," in value and NUMERAL.fullmatch(value := value.strip()):
        value = with_point(value, decimal_mark([value]) or _mark_of_document.get()())
    try:
        found = float(value) if isinstance(value, str | int | float) else math.nan
    except (ValueError, OverflowError):
        found = math.nan
    if not abs(found) < 1e38:  # so no sum of them overflows
        raise BadLabels(f"has {str(value)[:40]!r} as {name}, which is not a usable number")
    return found


def whole_number(value: object, name: str) -> int:
    """As `number`, for one that must have no fraction."""
    found = number(value, name)
    if not found.is_integer() or abs(found) >= 2**53:
        raise BadLabels(f"has {found:g} as {name}, which is not a whole number of a usable size")
    return int(found)
