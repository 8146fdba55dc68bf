"""Rows of numbers, as a script or a spreadsheet in any locale saves them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from workbench.core.progress import checkpoint
from workbench.formats.annotations import MAX_BOXES, BadLabels

_SEPARATORS = ";\t|, "
_MAX_TITLE_LINES = 30
_MAX_LINE = 100_000
_LINES_AT_ONCE = 4000  # parsing holds the GIL, which the window needs
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*+|[.,]\d++)(?<![,])(e[+-]?\d++)?", re.IGNORECASE)
_EMPTY_ROW = re.compile(r"[\s,;|\"\x1a\ufeff]*+((#|```).*)?")
_NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d?,\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?\d{1,3}(\.\d{3})+(,\d*)?"),
}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\ufeff": None, "'": None})


class Sheet(NamedTuple):
    values: np.ndarray  # (rows, columns); NaN where a cell holds no number
    header: list[str]  # empty if there is none
    lines: list[str]

    def fault(self, row: int, cause: str) -> BadLabels:
        """Finds a row's line only when it is needed, by counting back from the end."""
        place, line = list(_content(self.lines))[row - len(self.values)]
        return _fault(place, line, cause)


def read_sheet(text: str, least_columns: int) -> Sheet:
    """Skips titles, comments and empty rows."""
    if max(text.count("\n"), text.count("\r")) > MAX_BOXES:
        raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
    lines = _lines(text)
    if max(map(len, lines), default=0) > _MAX_LINE:
        raise BadLabels("is not a text file of boxes")
    header_line, first, separator = _find_start(lines, least_columns)
    header = _cells(header_line, separator)
    if not first:
        return Sheet(np.zeros((0, least_columns)), [], lines)
    with suppress(ValueError):  # a clean file, at C's speed
        filled = [line for line in lines[first - 1 :] if line.strip()]
        parse = partial(np.loadtxt, delimiter=separator.strip(" ") or None, ndmin=2, comments=None)
        lots = []
        for start in range(0, len(filled), _LINES_AT_ONCE):
            checkpoint()
            lots.append(parse(filled[start : start + _LINES_AT_ONCE]))
        return Sheet(np.concatenate(lots), header, lines)
    rows = [(place, line, _cells(line, separator)) for place, line in _content(lines) if place >= first]
    width = max(len(rows[0][2]), len(header))
    least = width if not header else least_columns
    least = min(least, max(place for place, cell in enumerate(rows[0][2], 1) if cell))
    decimal = _decimal_mark(rows)
    values = np.full((len(rows), width), np.nan)
    for row, (place, line, cells) in enumerate(rows):
        if len(cells) < least or any(cells[width:]):
            raise _fault(place, line, f"has {len(cells)} columns, where the first row has {width}")
        values[row, : len(cells)] = [_value(cell, decimal, place, line) for cell in cells[:width]]
    return Sheet(values, header, lines)


def _content(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((place, line) for place, line in enumerate(lines, 1) if not _EMPTY_ROW.fullmatch(line))


def _lines(text: str) -> list[str]:
    lines, start = [], 0
    while start < len(text):
        checkpoint()
        stop = text.find("\n", start + 100 * _LINES_AT_ONCE) + 1 or len(text)
        lines += text[start:stop].splitlines()
        start = stop
    return lines


def _find_start(lines: list[str], least_columns: int) -> tuple[str, int, str]:
    """The header, the first row's line number (0 if there is none), and the separator."""
    titles: list[tuple[int, str]] = []
    for place, line in _content(lines):
        splits = {separator: _cells(line, separator) for separator in _SEPARATORS}
        counts = {key: sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) for key, cells in splits.items()}
        separator = max(counts, key=counts.__getitem__)
        filled = [cell for cell in splits[separator] if cell]
        numbered_columns = len(filled) > 5 and filled == list(map(str, range(len(filled))))  # as pandas does
        if counts[separator] >= least_columns and not numbered_columns:
            above = next((each for each in reversed(lines[: place - 1]) if each.strip(",;|\t ")), "")
            is_header = len(_cells(above, separator)) >= least_columns
            return above.lstrip("# ") if is_header else "", place, separator
        if not numbered_columns and counts[separator] > max(len(filled) / 2, 1):
            raise _fault(place, line, f"has {counts[separator]} numbers, and a box needs {least_columns}")
        titles.append((place, line))
        if len(titles) > _MAX_TITLE_LINES:
            break
    only_a_header = titles and re.search(r"frame|^,?0,1,2", titles[-1][1], re.IGNORECASE)
    if titles and not (only_a_header and len(re.split(r"[;\t|, ]+", titles[-1][1])) >= least_columns):
        raise _fault(*titles[0], f"is not a box, and no row of {least_columns} numbers follows")
    return "", 0, ","


def _cells(line: str, separator: str) -> list[str]:
    if not line.isascii() or "'" in line:
        line = normalize("NFKC", line).translate(_TYPOGRAPHY)
    line = line.strip(" ")
    if separator == " ":
        return [cell.strip('"') for cell in line.split()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    if len(cells) == 1:  # a spreadsheet that took the whole row for one cell has put quotes round it
        cells = cells[0].split(separator)
    return [cell.strip() for cell in cells]


def _decimal_mark(rows: list[tuple[int, str, list[str]]]) -> str:
    numbers = [(place, line, cell) for place, line, cells in rows for cell in cells if "," in cell]
    numbers = [each for each in numbers if _NUMBER.fullmatch(each[2])]
    if not numbers:
        return "."
    for _, _, cell in numbers:
        if "." in cell:
            return "." if cell.rindex(".") > cell.rindex(",") else ","
    if not all(_THOUSANDS.fullmatch(cell) for _, _, cell in numbers):
        return ","
    if any("." in cell and _NUMBER.fullmatch(cell) for _, _, cells in rows for cell in cells):
        return "."
    place, line, cell = numbers[0]
    raise _fault(
        place, line, f"has {cell}, where the comma may mark decimals or thousands; save it with points"
    )


def _value(cell: str, decimal: str, place: int, line: str) -> float:
    grouping = "," if decimal == "." else "."
    plain = re.sub(r"(?<=\d) (?=\d{3}\b)", "", cell) if " " in cell else cell
    if grouping in plain and _NUMBER.fullmatch(plain):
        if not _GROUPED[decimal].fullmatch(plain) or plain.lstrip("+-").startswith("0"):
            raise _fault(place, line, f"has {cell}, but other numbers mark decimals with '{decimal}'")
        plain = plain.replace(grouping, "")
    try:
        return float(plain.replace(decimal, "."))
    except ValueError:
        # Infinity marks text, which is a fault only in a column that is used.
        return np.nan if cell.lower() in _NO_VALUE else np.inf


def _fault(place: int, line: str, cause: str) -> BadLabels:
    return BadLabels(f"line {place} {cause}: {line[:80]!r}")
