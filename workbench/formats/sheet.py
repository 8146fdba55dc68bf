"""Rows of numbers, as a script or a spreadsheet in any locale saves them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from unicodedata import normalize

import numpy as np

from workbench.core.progress import checkpoint
from workbench.formats.annotations import MAX_BOXES, BadLabels
from workbench.formats.numbers import NUMERAL, decimal_mark, with_point

_SEPARATORS = ";\t|, "
_BREAK = "\x01"  # stands between the cells of a row, whatever the file's own separator is
_MAX_TITLE_LINES = 30
_MAX_LINE = 100_000
_LINES_AT_ONCE = 2000  # parsing holds the GIL, which the window needs
_EMPTY_ROW = re.compile(r"[\s,;|\"\x1a\ufeff]*+((#|```).*)?")
_CONTROL_CODES = re.compile(r"[\x00-\x08]{2}")
_FRAME = re.compile(r"frame|image|img", re.IGNORECASE)
_NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\ufeff": None, "'": None})


@dataclass(frozen=True)
class Sheet:
    """The rows of a text file, without its titles, comments and empty rows."""

    values: np.ndarray  # (rows, columns); NaN where a cell is empty, and infinite where it holds a word
    header: list[str]  # empty if there is none
    lines: list[str]
    first_line: int  # the index in `lines` of the first row
    separator: str

    def words(self, column: int) -> list[str]:
        """A column's cells as they are written."""
        lots = _lots(self.lines, self.first_line, self.separator, as_written=True)
        rows = (row.split(_BREAK) for lot in lots for row in lot)
        return [cells[column].strip() if column < len(cells) else "" for cells in rows]

    def fault(self, row: int, cause: str) -> BadLabels:
        """The error to raise for a row, which names its line."""
        return _fault(*list(_content(self.lines, self.first_line))[row], cause)


def read_sheet(text: str, least_columns: int, ragged: bool = False) -> Sheet:
    """Finds the separator, the header and the decimal mark. Unless `ragged`, rows are of one length."""
    if "\0\0" in text or _CONTROL_CODES.search(text, 0, 4096):
        raise BadLabels("is not a text file, so holds no labels")
    if max(text.count("\n"), text.count("\r")) > MAX_BOXES:
        raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
    lines = _lines(text)
    if max(map(len, lines), default=0) > _MAX_LINE:
        raise BadLabels("is not a text file of boxes")
    header, first, separator = _find_start(lines, least_columns)
    sheet = Sheet(np.zeros((0, least_columns)), header, lines, first, separator)
    if first == len(lines):
        return sheet
    has_commas = '"' in text or (separator != "," and "," in text)
    mark = _decimal_mark(sheet) if has_commas else "."
    top = _cells(lines[first], separator)
    width = max(len(top), len(header))
    least = min(
        least_columns if header or ragged else width, max(at for at, cell in enumerate(top, 1) if cell)
    )
    parts: list[np.ndarray] = []
    for rows in _lots(lines, first, separator):
        done, lengths = sum(map(len, parts)), np.fromiter(map(str.count, rows, repeat(_BREAK)), int) + 1
        part = np.full((len(rows), max(width, lengths.max())), np.nan)
        part[np.arange(part.shape[1]) < lengths[:, None]] = _values(rows, mark, sheet, done)
        width = part.shape[1] if ragged else width
        if (bad := (lengths < least) | ~np.isnan(part[:, width:]).all(axis=1)).any():
            row = int(bad.argmax())
            raise sheet.fault(done + row, f"has {lengths[row]} columns, where the first row has {width}")
        parts.append(part[:, :width])
    if ragged and len(parts) > 1:
        parts = [np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=np.nan) for part in parts]
    return Sheet(np.concatenate(parts), header, lines, first, separator)


def _lines(text: str) -> list[str]:
    lines, start = [], 0
    while start < len(text):
        checkpoint()
        stop = text.find("\n", start + 100 * _LINES_AT_ONCE) + 1 or len(text)
        lines += text[start:stop].replace("\0", "").splitlines()  # as in UTF-16 that was not recognised
        start = stop
    return lines


def _content(lines: list[str], first: int = 0) -> Iterator[tuple[int, str]]:
    """Each line that is no comment or empty row, with its index."""
    return (
        (place, line) for place, line in enumerate(lines[first:], first) if not _EMPTY_ROW.fullmatch(line)
    )


def _lots(lines: list[str], first: int, separator: str, as_written: bool = False) -> Iterator[list[str]]:
    """The rows in plain form, some thousand at a time."""
    for start in range(first, len(lines), _LINES_AT_ONCE):
        checkpoint()
        some = lines[start : start + _LINES_AT_ONCE]
        if rows := [line for line in some if line[:1].isdigit() or not _EMPTY_ROW.fullmatch(line)]:
            yield _plain(rows, separator, as_written)


def _plain(lines: list[str], separator: str, as_written: bool = False) -> list[str]:
    """The lines with `_BREAK` between their cells, and without quotes or typographic characters."""
    text = "\n".join(lines)
    if not as_written and (not text.isascii() or "'" in text):
        text = normalize("NFKC", text).translate(_TYPOGRAPHY)
    if separator == " ":
        return [_BREAK.join(line.split()) for line in text.replace('"', "").split("\n")]
    if '"' not in text:
        return text.replace(separator, _BREAK).split("\n")
    # Each line is read alone, so that a quote that is left open cannot swallow the next.
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in text.split("\n"))
    # A spreadsheet that took the whole row for one cell has put quotes round it.
    return [cells[0].replace(separator, _BREAK) if len(cells) == 1 else _BREAK.join(cells) for cells in rows]


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in _plain([line], separator)[0].split(_BREAK)]


def _find_start(lines: list[str], least_columns: int) -> tuple[list[str], int, str]:
    """The header, the first row's index (past the end if there is none), and the separator."""
    titles: list[tuple[int, str]] = []
    for place, line in _content(lines):
        splits = {
            separator: _cells(line, separator)
            for separator in _SEPARATORS
            if separator in line or separator == " "
        }
        counts = {key: sum(bool(NUMERAL.fullmatch(cell)) for cell in cells) for key, cells in splits.items()}
        separator = max(counts, key=counts.__getitem__)
        filled = [cell for cell in splits[separator] if cell]
        numbered_columns = len(filled) > 5 and filled == list(map(str, range(len(filled))))  # as pandas does
        # A row of units may stand between the header and the boxes.
        before = [each for each in lines[max(place - _MAX_TITLE_LINES, 0) : place] if each.strip(",;|\t ")]
        headers = [
            each for each in before if _FRAME.search(each) and len(_cells(each, separator)) >= len(filled)
        ]
        above = (headers or before or [""])[-1]
        header = _cells(above.lstrip("# "), separator) if above else []
        # Under a header, a frame and a box are enough.
        if counts[separator] >= (5 if headers else least_columns) and not numbered_columns:
            return header if headers or len(header) >= least_columns else [], place, separator
        if not numbered_columns and counts[separator] > max(len(filled) / 2, 1):
            raise _fault(place, line, f"has {counts[separator]} numbers, and a box needs {least_columns}")
        titles.append((place, line))
        if len(titles) > _MAX_TITLE_LINES:
            break
    only_a_header = titles and re.search(r"frame|^,?0,1,2", titles[-1][1], re.IGNORECASE)
    if titles and not (only_a_header and len(re.split(r"[;\t|, ]+", titles[-1][1])) >= least_columns):
        raise _fault(*titles[0], f"is not a box, and no row of {least_columns} numbers follows")
    return [], len(lines), ","


def _decimal_mark(sheet: Sheet) -> str | None:
    """None if the file has numbers such as 1,234 and nothing that tells what their commas mean."""
    has_points = False
    for rows in _lots(sheet.lines, sheet.first_line, sheet.separator):
        counts = [cell.strip() for row in rows for cell in row.split(_BREAK)[:2]]
        others = [cell.strip() for row in rows for cell in row.split(_BREAK)[2:]]
        if mark := decimal_mark(others, counts):
            return mark
        has_points = has_points or any("." in cell and NUMERAL.fullmatch(cell) for cell in counts + others)
    return "." if has_points else None


def _values(rows: list[str], mark: str | None, sheet: Sheet, first_row: int) -> np.ndarray:
    """The number in each cell, row after row."""
    parse = partial(np.loadtxt, [_BREAK.join(rows)], delimiter=_BREAK, comments=None, ndmin=1)
    if mark != ",":
        with suppress(ValueError):  # most files need no conversion, which is several times as slow
            return parse()
    row_of_cell = (row for row, cells in enumerate(rows, first_row) for _ in range(cells.count(_BREAK) + 1))

    def convert(cell: str) -> float:
        row = next(row_of_cell)
        try:
            return _value(cell.strip(), mark)
        except BadLabels as error:
            raise sheet.fault(row, str(error)) from error

    try:
        return parse(converters=convert)
    except ValueError as error:  # numpy wraps what the converter raised
        raise BadLabels(str(error.__cause__ or error)) from error


def _value(cell: str, mark: str | None) -> float:
    plain = re.sub(r"(?<=\d) (?=\d{3}\b)", "", cell) if " " in cell else cell
    try:
        return float(with_point(plain, mark) if NUMERAL.fullmatch(plain) else plain)
    except ValueError:
        # Infinity marks a word, which is a fault only in a column that needs a number.
        return np.nan if cell.lower() in _NO_VALUE else np.inf


def _fault(place: int, line: str, cause: str) -> BadLabels:
    return BadLabels(f"line {place + 1} {cause}: {line[:80]!r}")
