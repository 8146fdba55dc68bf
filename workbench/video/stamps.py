"""Wall-clock times in file names, EXIF and a container's metadata.

A time with no zone is the camera's own, as it was written. Unix times and most metadata are in UTC.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from cachetools import LRUCache, cached
from PIL import ExifTags, Image

_DAY = 86_400.0
_EARLIEST_YEAR = 1995  # a clock that was never set says 1904, 1970 or 1980
_UNLIKELY = 100  # a reading that spreads the files over this many times as long as another does
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_YEAR, _SHORT_YEAR, _GAP = r"(?P<year>(?:19|20)\d\d)", r"(?P<year>\d\d)", r"[-_. ]"
_MONTH = rf"(?P<month>\d\d|(?<!\d)\d(?!\d)|(?:{'|'.join(_MONTHS)})[a-z]*)"
_DAY_OF_MONTH = r"(?P<day>\d\d|(?<!\d)\d(?!\d))"
_THEN = r"(?:[-_. t@,]*|[ _]at[ _])"
_HOUR, _HALF = r"(?P<hour>\d\d|(?<!\d)\d(?!\d))", r"(?:[\s_-]?(?P<half>[ap]m)(?![a-z]))?"
_FRACTION = r"(?:(?:[.,]|[-_:]?(?=(?:\d{3}){1,3}(?!\d)))(?P<fraction>\d{1,9}))?"
_TO_SECOND = rf"{_HOUR}[-_.:h ]?(?P<minute>\d\d)[-_.:m ]?(?P<second>\d\d){_FRACTION}{_HALF}(?P<utc>z\b)?"
_TO_MINUTE = rf"{_HOUR}[-_.:h](?P<minute>\d\d){_HALF}"


def _dates(year: str, gap: str) -> tuple[str, ...]:
    """Year first, day first and month first."""
    orders = ((year, _MONTH, _DAY_OF_MONTH), (_DAY_OF_MONTH, _MONTH, year), (_MONTH, _DAY_OF_MONTH, year))
    return tuple(gap.join(order) for order in orders)


def _patterns(*texts: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(rf"(?<!\d){text}(?!\d)", re.IGNORECASE) for text in texts)


_ISO, *_YEAR_LAST = _dates(_YEAR, f"{_GAP}?")
_COMPACT_TIME = _patterns(r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)")
# Ways to write a time, the surest first, each with its resolution in seconds. Those in one row are rivals.
_FORMS = (
    (1.0, _patterns(_ISO + _THEN + _TO_SECOND)),
    (1.0, _patterns(*(day + _THEN + _TO_SECOND for day in _YEAR_LAST))),
    (1.0, _patterns(r"(?P<unix>1[3-9]\d{8})" + _FRACTION)),
    (1.0, _patterns(*(day + "[-_ t]+" + _TO_SECOND for day in _dates(_SHORT_YEAR, f"{_GAP}?")))),
    (60.0, _patterns(_ISO + _THEN + _TO_MINUTE, _ISO + r"(?P<hour>\d\d)(?P<minute>\d\d)")),
    (60.0, _patterns(*(day + _THEN + _TO_MINUTE for day in _YEAR_LAST))),
    (1.0, _patterns(rf"{_HOUR}[-_.:h](?P<minute>\d\d)[-_.:m](?P<second>\d\d){_FRACTION}{_HALF}")),
    (1.0, _COMPACT_TIME),
    (_DAY, _patterns(_ISO)),
    (_DAY, _patterns(*_dates(_YEAR, _GAP)[1:])),
)
_FOLDER_DATE = _patterns(_dates(_YEAR, "[-_./]?")[0])[0]
_NO_DATE = date(2000, 1, 1)


@dataclass(frozen=True)
class Stamps:
    """The wall-clock time of each of some files."""

    moments: list[datetime]
    resolution: float  # seconds: files that share a moment were made within this long
    dated: bool  # otherwise only the differences between the moments can be relied on
    around: list[tuple[str, str]]  # what each name has before and after its time
    doubt: str = ""  # why the order might be another

    @property
    def seconds(self) -> list[float]:
        """From the first file's moment."""
        return [(moment - self.moments[0]).total_seconds() for moment in self.moments]

    @property
    def span(self) -> timedelta:
        """From the earliest moment to the latest."""
        return max(self.moments) - min(self.moments)

    @property
    def order(self) -> list[int]:
        """The files' places, earliest first."""
        return sorted(range(len(self.moments)), key=self.moments.__getitem__)


def stamps_in_names(files: Sequence[Path]) -> Stamps | None:
    """The times in these names, if all have one in the same form. Many names settle what one cannot."""
    for resolution, patterns in _FORMS:
        readings = [found for pattern in patterns if (found := _read_all(files, pattern, resolution))]
        if readings:
            best = min(readings, key=lambda reading: reading.span)
            rivals = [reading for reading in readings if reading.moments != best.moments]
            if any(rival.order != best.order and rival.span < _UNLIKELY * best.span for rival in rivals):
                doubt = "the names do not say which number is the day and which is the month"
                return replace(best, dated=False, doubt=doubt)
            return replace(best, dated=best.dated and all(rival.span > best.span for rival in rivals))
    return None


def start_in_name(path: Path) -> datetime | None:
    """The date and time of day in a recording's name, if they can be read in one way only."""
    stamps = stamps_in_names([path])
    if not stamps or stamps.resolution == _DAY:
        return None
    if stamps.dated:
        return stamps.moments[0]
    try:  # 01-02 is the first of February if it lies beside 31-01
        return _starts_beside(path.parent, _shape(path), path.parent.stat().st_mtime_ns).get(path.name)
    except OSError:
        return None


@cached(LRUCache(16), lock=threading.Lock())
def _starts_beside(folder: Path, shape: str, modified: int) -> dict[str, datetime]:
    """The starts of the folder's files whose names have that shape, if together they settle the date."""
    files = [file for file in folder.iterdir() if _shape(file) == shape]
    stamps = stamps_in_names(files) if files else None
    if not (stamps and stamps.dated):
        return {}
    return {file.name: moment for file, moment in zip(files, stamps.moments, strict=True)}


def _shape(path: Path) -> str:
    return re.sub(r"\d+", "#", path.name)


def start_in_metadata(metadata: Mapping[str, str]) -> datetime | None:
    """When a container says that its recording began."""
    tags = {key.lower(): value for key, value in metadata.items()}
    for key in ("com.apple.quicktime.creationdate", "creation_time", "date"):
        with suppress(KeyError, ValueError):
            if ":" in tags[key] and (moment := datetime.fromisoformat(tags[key])).year >= _EARLIEST_YEAR:
                return moment
    return None


def taken_at(path: Path) -> datetime | None:
    """When a picture's EXIF says that it was taken, by the camera's clock."""
    tag = ExifTags.Base
    with suppress(OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        with Image.open(path, formats=("JPEG", "TIFF", "WEBP", "PNG")) as picture:
            # A PNG would be decoded whole, to look for tags behind its pixels.
            if picture.format == "PNG" and "exif" not in picture.info:
                return None
            exif = picture.getexif()
            tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        for whole, part in ((tag.DateTimeOriginal, tag.SubsecTimeOriginal), (tag.DateTime, tag.SubsecTime)):
            if whole in tags:
                fraction = str(tags.get(part, "")).strip("\0 ")
                moment = datetime.strptime(str(tags[whole]).strip("\0 "), "%Y:%m:%d %H:%M:%S")
                return moment + timedelta(seconds=float(f"0.{fraction}") if fraction.isdecimal() else 0)
    return None


def _read_all(files: Sequence[Path], pattern: re.Pattern[str], resolution: float) -> Stamps | None:
    moments, matches = [], []
    days: dict[Path, date | None] = {}
    for file in files:
        if file.parent not in days:
            days[file.parent] = _date_of_folder(file.parent)
        if not (found := _first_moment(file.stem, pattern, days[file.parent] or _NO_DATE)):
            return None
        moments.append(found[0])
        matches.append(found[1])
    has_date = bool({"year", "unix"} & pattern.groupindex.keys())
    dated = has_date or None not in days.values()
    if len({moment.tzinfo for moment in moments}) > 1 or _is_counter(matches, moments, dated, resolution):
        return None
    fractions = [float(f"0.{match.groupdict().get('fraction') or 0}") for match in matches]
    if _are_fractions(fractions, moments):
        moments = [moment + timedelta(seconds=part) for moment, part in zip(moments, fractions, strict=True)]
        resolution = 1e-3
    around = [(match.string[: match.start()], match.string[match.end() :]) for match in matches]
    stamps = Stamps(moments, resolution, dated, around)
    return stamps if dated else _over_midnight(stamps)


def _first_moment(name: str, pattern: re.Pattern[str], day: date) -> tuple[datetime, re.Match[str]] | None:
    """To the whole second. Other numbers before it, such as a channel's, may look like its start."""
    place = 0
    while match := pattern.search(name, place):
        with suppress(ValueError):
            return _moment(match.groupdict(), day), match
        place = match.start() + 1
    return None


def _moment(parts: dict[str, str | None], day: date) -> datetime:
    if unix := parts.get("unix"):
        return datetime.fromtimestamp(int(unix), UTC)
    year, hour, minute, second = (int(parts.get(name) or 0) for name in ("year", "hour", "minute", "second"))
    if month := parts.get("month"):
        number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1
        day = date(year + 2000 * (year < 100), number, int(parts["day"] or 0))
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    return datetime(
        day.year, day.month, day.day, hour, minute, second, tzinfo=UTC if parts.get("utc") else None
    )


def _date_of_folder(folder: Path) -> date | None:
    """Recorders that name a file by the time of day keep it in a folder for the day, or just under one."""
    found = _first_moment("/".join(folder.absolute().parts[-4:]), _FOLDER_DATE, _NO_DATE)
    return found[0].date() if found else None


def _is_counter(
    matches: list[re.Match[str]], moments: list[datetime], dated: bool, resolution: float
) -> bool:
    """Whether digits that read as a time are more likely a frame's number."""
    if resolution == _DAY:
        return len(set(moments)) < len(moments)
    first = matches[0]
    if "second" not in first.re.groupindex or first.end("second") - first.start("hour") > 6:
        return False
    if len(moments) > 1 and all(moment.hour == moment.minute == 0 for moment in moments):
        return True
    if first.re not in _COMPACT_TIME:
        return False
    # Six bare digits are a time if, in a folder for a day or over many names, they never go past 59.
    turns = len({moment.minute for moment in moments}) > 1 and len({moment.second for moment in moments}) > 1
    return not any(moment.hour for moment in moments) or not (dated or (turns and len(moments) >= 10))


def _are_fractions(fractions: list[float], moments: list[datetime]) -> bool:
    """Digits after the seconds may also count the pictures, within each second or throughout."""
    counts_on = all(0 < b - a < 0.0011 for a, b in pairwise(fractions))
    if len(moments) == 1:  # six digits are rather the time at which a recording ends
        return 0 < fractions[0] == round(fractions[0], 3)
    return max(fractions) >= 0.1 and len(set(moments)) > 1 and not counts_on


def _over_midnight(stamps: Stamps) -> Stamps:
    """Times of day that leave most of the day empty between them began in the evening."""
    gaps = [(b - a, b) for a, b in pairwise(sorted(stamps.moments))]
    gap, evening = max(gaps, default=(timedelta(), stamps.moments[0]))
    if gap.total_seconds() <= _DAY / 2:
        return stamps
    moments = [moment + timedelta(days=moment < evening) for moment in stamps.moments]
    return replace(stamps, moments=moments, doubt="the names have no date, and seem to run over midnight")
