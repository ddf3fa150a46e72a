"""Reads a column of dates and times as people and programs spell them."""

import re
from collections.abc import Callable
from datetime import date, datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from msgspec import Struct

from foreseal.intake.files.sheet import distinct, is_nothing
from foreseal.intake.times import Form
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.times import DAY, EARLIEST, EPOCH, NOT_A_TIME, SECOND

ORDERS = ("dmy", "mdy", "ymd")
# The instant that each counts from, its unit, and what it then is.
_COUNTS = {
    "excel": (-25_569 * DAY, DAY, Form.wall_clock),
    "unix": (0, SECOND, Form.instant),
    "unix-ms": (0, SECOND // 1000, Form.instant),
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?)?")
_CLOCK = (
    r"(?i)^(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\b\.?)?\s*(?<zone>.*)$"
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?")
_MONTHS = "january february march april may june july august september october november december"
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|t)\b|\b(of|at)\b")
_TWO_WAYS = -1 << 40
_UNREAD = -1 << 41


class Times(Struct, frozen=True):
    """As `to_instants` takes them. A cell that is empty or cannot be read has NOT_A_TIME."""

    times: Ints
    forms: Ints
    unread: Mask
    two_ways: Mask


def read_times(
    cells: pl.Series, date_format: str | None, zone: str, shown_order: Callable[[], str | None]
) -> Times:
    """`shown_order` is asked for the order of day and month, if it matters and is not given."""
    times, forms = np.full(len(cells), NOT_A_TIME), np.zeros(len(cells), np.int8)
    order = date_format if date_format in ORDERS else None
    if date_format in _COUNTS:
        times, forms = _counted(cells, date_format)
    elif date_format and not order:
        times, forms = _patterned(cells.str.strip_chars(), date_format)
        order = "".join(re.findall("%-?([dmy])", date_format.replace("%Y", "%y")))
    elif pattern := _iso_pattern(cells.drop_nulls().first()):
        times, forms = _patterned(cells, pattern)
    unread, two_ways = np.zeros((2, len(cells)), bool)
    rest = np.flatnonzero(times == NOT_A_TIME)
    if len(rest := rest[~is_nothing(cells[rest]).to_numpy()]):
        ask = (lambda: order) if order in ORDERS else cache(shown_order)
        found = _spelt(cells[rest].str.strip_chars(), zone, ask, given=order in ORDERS)
        times[rest], forms[rest] = found.times, found.forms
        unread[rest], two_ways[rest] = found.unread, found.two_ways
    return Times(times, forms, unread, two_ways)


def order_shown(cells: pl.Series) -> str | None:
    """The order of day and month, if some dates can be read in only one and none in the other."""
    big, small, year = "(1[3-9]|2[0-9]|3[01])", "(0?[1-9]|1[0-2])", r"[/.-] ?(\d\d|\d{4})\b"
    day_first = cells.str.contains(rf"^\D*{big}[/.-] ?{small}{year}").any()
    month_first = cells.str.contains(rf"^\D*{small}[/.-] ?{big}{year}").any()
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _iso_pattern(sample: object) -> str | None:
    """Most files spell every time as their first, and polars reads a fixed pattern quickly."""
    if not (found := _ISO.fullmatch(str(sample))):
        return None
    mark, seconds, fraction, offset = found.groups()
    clock = f"{mark}%H:%M{':%S' * bool(seconds)}{'%.f' * bool(fraction)}" if mark else ""
    return f"%Y-%m-%d{clock}{'%z' if offset and offset != 'Z' else offset or ''}"


def _patterned(cells: pl.Series, pattern: str) -> tuple[Ints, Ints]:
    if not re.search("%[YyFDs]", pattern):
        raise Refused(
            f"The date format {pattern!r} is not one of {', '.join([*ORDERS, *_COUNTS])}, or a "
            "pattern with a year such as '%d/%m/%Y %H:%M'."
        )
    try:
        moments = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        raise Refused(f"The date format {pattern!r} cannot be used: {error}") from None
    times = moments.to_physical().fill_null(NOT_A_TIME).to_numpy()
    form = Form.wall_clock if re.search("%-?[HIRTX]", pattern) else Form.date
    form = Form.instant if re.search("%[:#]*z|%s|Z$", pattern) else form
    # %Y also takes a year of two digits, as one in antiquity.
    return np.where(times < EARLIEST, NOT_A_TIME, times), np.full(len(cells), form, np.int8)


def _counted(cells: pl.Series, name: str) -> tuple[Ints, Ints]:
    start, unit, form = _COUNTS[name]
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    # Excel's fraction of a day is good to about a second.
    step = SECOND if name == "excel" else 1
    steps = (numbers * (unit // step)).round().clip(-1e17 / step, 1e17 / step)
    times = (steps.cast(pl.Int64, strict=False) * step + start).fill_null(NOT_A_TIME).to_numpy()
    whole_days = (times % DAY == 0) & (name == "excel")
    return times.copy(), np.where(whole_days, Form.date, form).astype(np.int8)


def _spelt(cells: pl.Series, zone: str, order: Callable[[], str | None], *, given: bool) -> Times:
    """Splits the date from the clock, since each has far fewer distinct values than the pair."""
    cut = cells.str.find(r"\d\d?:\d\d").fill_null(cells.str.len_bytes())
    # `find` counts bytes and `slice` characters. A date that is not ASCII is unread either way.
    which, dates = distinct(cells.str.head(cut))
    days = np.array([_day(text, order, given=given) for text in dates])[which]
    which, clocks = distinct(cells.str.slice(cut))
    clock, forms = (column[which] for column in _clocks(pl.Series(clocks), zone))
    unread = (days == _UNREAD) | (clock == NOT_A_TIME)
    two_ways = (days == _TWO_WAYS) & ~unread
    times = np.where(unread | two_ways, NOT_A_TIME, days * DAY + clock)
    return Times(times, forms, unread, two_ways)


def _day(text: str, order: Callable[[], str | None], *, given: bool) -> int:
    """In days since 1970."""
    plain = _FILLER.sub("", text[:60].lower()).strip(" ,.")
    if re.fullmatch(r"(19|20)\d{6}", plain) and not (given and order() != "ymd"):
        plain = f"{plain[:4]}-{plain[4:6]}-{plain[6:]}"
    parts = re.split(r"[\s,./-]+", plain)
    named = [at for at, part in enumerate(parts) if not part.isdecimal()]
    if len(parts) != 3 or named not in ([], [0], [1]):
        return _UNREAD
    if named:
        months = (n for n, m in enumerate(_MONTHS.split(), 1) if m.startswith(parts[named[0]]))
        parts[named[0]] = str(next(months, 0) if len(parts[named[0]]) > 2 else 0)
    if len(parts[0]) == 4:
        return _date(parts, "ymd")
    if named:
        return _date(
            parts, "mdy" if named == [0] else "ymd" if given and order() == "ymd" else "dmy"
        )
    if given:
        return _date(parts, str(order()))
    readings = {_date(parts, each) for each in ("dmy", "mdy")} - {_UNREAD}
    if "-" in plain and len(parts[2]) == 2:
        # 26-03-01 is as likely to start with its year as to end with it.
        return _TWO_WAYS
    if len(readings) == 2:
        return _date(parts, shown) if (shown := order()) else _TWO_WAYS
    return readings.pop() if readings else _UNREAD


def _date(parts: list[str], order: str) -> int:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return _UNREAD
    # POSIX's rule for a year of two digits.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return (date(century + int(year), int(month), int(day)) - EPOCH.date()).days
    except ValueError:
        return _UNREAD


def _clocks(clocks: pl.Series, zone: str) -> tuple[Ints, Ints]:
    """Microseconds after midnight, less any offset, and the form that each clock gives its time."""
    part = clocks.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (part[:, at].cast(pl.Int64).fill_null(0).to_numpy() for at in range(3))
    fraction = part["fraction"].fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64)
    half = part["half"].str.to_lowercase().fill_null("").to_numpy()
    which, suffixes = distinct(part["zone"])
    offset = np.array([_offset(suffix, zone) for suffix in suffixes])[which]
    bare = (clocks == "").to_numpy()
    bad = (part["hour"].is_null().to_numpy() & ~bare) | (hour > np.where(half == "", 23, 12))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    clock = ((hour * 60 + minute) * 60 + second - offset) * SECOND + fraction.to_numpy()
    local = np.array([not suffix for suffix in suffixes])[which]
    forms = np.where(bare, Form.date, np.where(local, Form.wall_clock, Form.instant))
    return np.where(bad | (offset == _UNREAD), NOT_A_TIME, clock), forms.astype(np.int8)


def _offset(suffix: str, zone: str) -> int:
    """In seconds. CST and IST each name several zones, so only `zone`'s own names are read."""
    suffix = suffix.upper().replace("−", "-")
    if suffix in ("", "Z", "UTC", "GMT"):
        return 0
    if found := _OFFSET.fullmatch(suffix):
        return int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    for month in (1, 7):
        moment = datetime(2025, month, 1, tzinfo=ZoneInfo(zone))
        if moment.tzname() == suffix and (offset := moment.utcoffset()) is not None:
            return round(offset.total_seconds())
    return _UNREAD
