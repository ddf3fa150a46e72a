"""Reads a column of times: in a format that was named, or else as a typed time is read."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from foreseal.intake.files.sheet import distinct, is_nothing
from foreseal.intake.times import (
    HALF_FIRST,
    HOUR,
    ISO_DATE,
    ISO_DATE_LENGTH,
    Form,
    read_clock,
    read_day,
)
from foreseal.intake.zones import QUARTER_HOUR, named_offset
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.times import DAY, EARLIEST, NOT_A_TIME, SECOND

ORDERS = ("dmy", "mdy", "ymd")
TWO_DATES = "reads as more than one date; add --date-format dmy, mdy or ymd"
# The instant that each counts from, its unit, and what it then is.
_COUNTS = {
    "excel": (-25_569 * DAY, DAY, Form.wall_clock),
    "unix": (0, SECOND, Form.instant),
    "unix-ms": (0, SECOND // 1000, Form.instant),
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?)?")


def read_times(
    cells: pl.Series, date_format: str | None, zone: str, every: list[pl.Series]
) -> tuple[Ints, Ints]:
    """Times and their forms. `every` has all the file's times, which may show their order."""
    times, forms = np.full(len(cells), NOT_A_TIME), np.zeros(len(cells), np.int8)
    order = date_format if date_format in ORDERS else None
    if date_format in _COUNTS:
        times, forms = _counted(cells, date_format)
    elif date_format and not order:
        times, forms = _patterned(cells.str.strip_chars(), date_format)
        order = "".join(re.findall("%-?([dmy])", date_format.replace("%Y", "%y")))
    elif pattern := _iso_pattern(cells.drop_nulls().first()):
        times, forms = _patterned(cells, pattern)
    forms[rest := np.flatnonzero(times == NOT_A_TIME)] = Form.empty
    if len(rest := rest[~is_nothing(cells[rest]).to_numpy()]):
        given, shown = order if order in ORDERS else None, cache(lambda: _order(pl.concat(every)))
        times[rest], forms[rest] = _as_typed(cells[rest].str.strip_chars(), zone, given, shown)
    return times, forms


def _order(cells: pl.Series) -> str | None:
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


def _as_typed(
    cells: pl.Series, zone: str, order: str | None, shown: Callable[[], str | None]
) -> tuple[Ints, Ints]:
    """Reads each distinct date and clock once, since each has far fewer values than the pair."""
    if (cells.str.len_bytes() != cells.str.len_chars()).any():
        cells = cells.str.replace(HALF_FIRST, " $2 $1")
    cut = cells.str.replace(f"(?s){HOUR}.*", "").str.len_chars()
    cut = cut.set(cells.str.contains(ISO_DATE), ISO_DATE_LENGTH)
    which, dates = distinct(cells.str.head(cut))
    day, day_form = np.array([read_day(text, order, shown) for text in dates])[which].T
    which, clocks = distinct(cells.str.slice(cut))
    clock, forms, names = zip(*map(read_clock, clocks), strict=True)
    times, form = day + np.array(clock)[which], np.array(forms)[which]
    for name in set(names) - {""}:
        rows = np.flatnonzero(np.equal(names, name)[which])
        quarters, each = np.unique(times[rows] // QUARTER_HOUR * QUARTER_HOUR, return_inverse=True)
        offsets = np.array([named_offset(name, zone, at) for at in quarters.tolist()], float)[each]
        times[rows] -= np.nan_to_num(offsets).astype(np.int64)
        form[rows[np.isnan(offsets)]] = Form.unread
    return times, np.maximum(form, day_form * (day_form != Form.date))
