"""Times as people give them. One without an offset is in the ledger's zone, never the host's."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from enum import IntEnum
from functools import lru_cache

import numpy as np

from foreseal.intake import locales
from foreseal.intake.locales import word_key
from foreseal.intake.zones import from_local, named_offset, starts_of_dates
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Problem, Refused
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import DAY, EARLIEST, EPOCH, LATEST, NOT_A_TIME, SECOND

TimeArg = str | date | datetime
Clock = Callable[[], datetime]

_HOW = "write it as 2030-01-31, 2030-01-31T18:00 or 2030-01-31T18:00+01:00"
_OUT_OF_RANGE = "is outside the years 1900 to 2999"
# A time is a date and then a clock. The clock starts after an ISO date, or else at its hour.
# "2030-01-31 10-11" is more likely a span of hours than an hour and an offset, and is not read.
ISO_DATE = r"^\d{4}-\d\d-\d\d(?:[Tt]\d| \d{4}| \d\d(?:$|[Z+]))"
ISO_DATE_LENGTH, HOUR = 11, r"\d\d?:\d\d"
# Some languages put the half of the day before the clock. The two groups change places.
HALF_FIRST = r"\s([^\x00-\x7f]{2,})\s?(\d\d?:[\d:]+)"
_CLOCK = re.compile(
    r"([0-9]{2}|[0-9](?![0-9]))"
    r"(?:(:?)([0-5][0-9])(?:\2([0-5][0-9]|60|(?<=:)[0-9](?![0-9]))(?:[.,]([0-9]+))?)?)?\s*(.*)",
    re.S,
)
_HALVES = {"": "", "am": "am", "pm": "pm"}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d))?)?")
_MONTHS = "january february march april may june july august september october november december"
_FILLER = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|t)\b|\b(of|at|de)\b"
)


class Form(IntEnum):
    """What a time, counted in microseconds since 1970, was given as; or why there is none."""

    instant = 0
    wall_clock = 1
    date = 2
    empty = 3
    two_ways = 4
    unread = 5


_UNREAD, _TWO_WAYS = (0, Form.unread), (0, Form.two_ways)


def to_instants(
    rules: Rules, times: Ints, forms: Ints, *, closes: bool = False, zone: str | None = None
) -> tuple[Ints, dict[int, Problem]]:
    """Times as instants, and for each that cannot be one, the end of a sentence that says why.

    A date is the start of that ledger day, or for `closes` of the next. Wall-clock times are in
    `zone`, if the file that they came from has its own.
    """
    zone = zone or rules.zone
    instants = np.clip(times, EARLIEST - 2 * DAY, LATEST + 2 * DAY)
    causes: dict[int, Problem] = {}
    if len(dates := np.flatnonzero(forms == Form.date)):
        instants[dates] = starts_of_dates(rules, instants[dates] // DAY + closes)
    if len(local := np.flatnonzero(forms == Form.wall_clock)):
        instants[local], repeated, skipped = from_local(zone, instants[local])
        for rows, verb in ((repeated, "happened twice"), (skipped, "did not happen")):
            cause = f"{verb} in {zone}, where the clocks changed; add its offset from UTC"
            causes |= dict.fromkeys(local[rows].tolist(), Problem(cause, "", "ambiguous"))
    outside = np.flatnonzero(((instants < EARLIEST) | (instants > LATEST)) & (forms <= Form.date))
    causes |= dict.fromkeys(outside.tolist(), Problem(_OUT_OF_RANGE, "", "bad-value"))
    instants[forms > Form.date] = instants[list(causes)] = NOT_A_TIME
    return instants, causes


def host_clock() -> datetime:
    """The time now, by this machine."""
    return datetime.now(UTC)


def parse_time(value: TimeArg, what: str, rules: Rules, now: int, *, closes: bool = False) -> int:
    """The instant of a typed time, or of "now". It is read exactly as a file's cell would be."""
    if isinstance(value, str) and value.strip().lower() == "now":
        return now
    time, form = _read(value, what, rules.zone)
    instants, causes = to_instants(rules, np.array([time]), np.array([form]), closes=closes)
    if causes:
        raise Refused(f"{what} ({value}) {causes[0].cause}", code=causes[0].code)
    return int(instants[0])


def parse_days(value: str | date, what: str) -> float:
    """A typed date, with any time of day, in days since 1970. With an offset, it is in UTC."""
    time, _ = _read(value, what, "UTC")
    if not EARLIEST <= time <= LATEST:
        raise Refused(f"{what} ({value}) {_OUT_OF_RANGE}")
    return time / DAY


def parse_date(value: str | date) -> int:
    """A typed date in days since 1970."""
    time, form = _read(value, "the day", "UTC")
    if form != Form.date:
        raise Refused(f"the day ({value}) has a time; give the date alone, as in 2030-01-31")
    if not EARLIEST <= time <= LATEST:
        raise Refused(f"the day ({value}) {_OUT_OF_RANGE}")
    return time // DAY


def _read(value: TimeArg, what: str, zone: str) -> tuple[int, Form]:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    hour = re.search(HOUR, text := re.sub(HALF_FIRST, r" \2 \1", text))
    cut = ISO_DATE_LENGTH if re.match(ISO_DATE, text) else hour.start() if hour else len(text)
    (day, day_form), (clock, form, name) = read_day(text[:cut]), read_clock(text[cut:])
    offset = named_offset(name, zone, day + clock) if name and day_form == Form.date else 0
    if Form.unread in (day_form, form) or offset is None:
        raise Refused(f"{what} ({text!r}) is not a date or time; {_HOW}")
    if day_form == Form.two_ways:
        raise Refused(f"{what} ({text!r}) reads as more than one date; {_HOW}", code="ambiguous")
    return day + clock - offset, form


def read_clock(text: str) -> tuple[int, Form, str]:
    """A clock as microseconds after midnight, less any offset; its form; and any zone's name."""
    found = _CLOCK.fullmatch(text)
    if not found or not (suffix := _suffix(found[6])):
        return 0, Form.unread if text else Form.date, ""
    (hours, _, minutes, seconds, fraction, _), (half, offset, name) = found.groups(""), suffix
    if (hour := int(hours)) > (12 if half else 23):
        return 0, Form.unread, ""
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    whole = (hour * 60 + int(minutes or 0)) * 60 + int(seconds or 0) - (offset or 0)
    form = Form.wall_clock if offset is None and not name else Form.instant
    return whole * SECOND + int(fraction[:6].ljust(6, "0")), form, name


def read_day(
    text: str, order: str | None = None, shown: Callable[[], str | None] = lambda: None
) -> tuple[int, Form]:
    """A date as the microseconds from 1970 to its midnight, and its form.

    `order` is that of day, month and year, if it was given. Otherwise, where it matters, `shown` is
    asked what other dates show.
    """
    plain = _FILLER.sub("", text[:60].lower()).strip(" ,.")
    if re.fullmatch(r"(19|20)\d{6}", plain) and order in (None, "ymd"):
        plain = f"{plain[:4]}-{plain[4:6]}-{plain[6:]}"
    parts = re.split(r"[\s,./-]+", plain)
    named = [at for at, part in enumerate(parts) if not part.isdecimal()]
    if len(parts) != 3 or named not in ([], [0], [1]):
        return _UNREAD
    if named:
        word = parts[named[0]]
        english = (n for n, m in enumerate(_MONTHS.split(), 1) if m.startswith(word))
        parts[named[0]] = str(
            next(english, 0) or locales.months().get(word, 0) if len(word) > 2 else 0
        )
    if len(parts[0]) == 4:
        return _date(parts, "ymd")
    if named:
        return _date(parts, "mdy" if named == [0] else "ymd" if order == "ymd" else "dmy")
    if order:
        return _date(parts, order)
    readings = {_date(parts, each) for each in ("dmy", "mdy")} - {_UNREAD}
    if "-" in plain and len(parts[2]) == 2:
        # 26-03-01 is as likely to start with its year as to end with it.
        return _TWO_WAYS
    if len(readings) == 2:
        return _date(parts, order) if (order := shown()) else _TWO_WAYS
    return readings.pop() if readings else _UNREAD


def _date(parts: list[str], order: str) -> tuple[int, Form]:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return _UNREAD
    # POSIX's rule for a year of two digits.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        found = date(century + int(year), int(month), int(day))
    except ValueError:
        return _UNREAD
    return (found - EPOCH.date()).days * DAY, Form.date


@lru_cache(maxsize=256)
def _suffix(text: str) -> tuple[str, int | None, str] | None:
    """What follows a clock: the half of the day, an offset in seconds, and a zone's name."""
    gaps = list(re.finditer(r"\s+|(?=[+−-])", text[:60]))
    splits = [(text, ""), ("", text), *((text[: gap.start()], text[gap.end() :]) for gap in gaps)]
    for foreign in (False, True):
        for words, mark in splits:
            half = (_HALVES | locales.halves_of_day() if foreign else _HALVES).get(word_key(words))
            if half is None:
                continue
            if not mark or mark.upper() in ("Z", "UT", "UTC", "GMT"):
                return half, 0 if mark else None, ""
            if found := _OFFSET.fullmatch(mark.upper().replace("−", "-")):
                sign, hours, minutes, seconds = found.groups("0")
                offset = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
                return half, int(f"{sign}1") * offset, ""
            if mark.isalpha() and (foreign or re.fullmatch("[A-Z]{3,5}", mark)):
                return half, None, mark
    return None
