"""Look-ups in the time zone database. Scoring is handed their results, never the zone."""

import zoneinfo
from datetime import timedelta

import numpy as np

from foreseal.intake import locales
from foreseal.intake.locales import word_key
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.scores import Offset
from foreseal.schemas.frozen.times import DAY, EARLIEST, LATEST, SECOND, to_datetime
from foreseal.scoring.frozen.days import Days, dates_around, day_start, days_between, to_date

# Clocks change only at a multiple of this.
QUARTER_HOUR = 900 * SECOND
_ONE_SECOND = timedelta(seconds=1)


def zone_name(typed: str) -> str:
    """The database's spelling of a zone. "localtime" differs between hosts, so it is not one."""
    names = {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}
    if typed.strip().lower() not in names:
        raise Refused(
            f"There is no time zone {typed!r}. Use a name such as UTC or Europe/Paris.",
            code="unknown-name",
        )
    return names[typed.strip().lower()]


def calendar_between(rules: Rules, first: int, last: int) -> tuple[Offset, ...]:
    """The UTC offset at the start of each day around these instants, where it changes."""
    zone, span = _zone(rules.zone), dates_around(first, last)
    if zone.utcoffset(None) is not None:
        span = span[:1]
    dates = np.arange(span.start, span.stop)
    seconds = _offsets(zone, dates * DAY + day_start(rules)) // SECOND
    changes = np.flatnonzero(np.diff(seconds, prepend=DAY))
    return tuple(Offset(to_date(span[at]).isoformat(), int(seconds[at])) for at in changes)


def ledger_days(rules: Rules, first: int, last: int) -> Days:
    """The ledger days around two instants, by this machine's zone data."""
    return days_between(calendar_between(rules, first, last), rules, first, last)


def starts_of_dates(rules: Rules, dates: Ints) -> Ints:
    """The instant at which the ledger day of each local date starts. Dates count from 1970."""
    distinct, inverse = np.unique(dates, return_inverse=True)
    local = distinct * DAY + day_start(rules)
    return (local - _offsets(_zone(rules.zone), local))[inverse]


def from_local(name: str, local: Ints) -> tuple[Ints, Mask, Mask]:
    """Wall-clock times as instants, and which of them a clock change repeats and which it skips.

    A repeated time is read as its first occurrence.
    """
    zone = _zone(name)
    if (fixed := zone.utcoffset(None)) is not None:
        never = np.zeros(len(local), bool)
        return local - fixed // _ONE_SECOND * SECOND, never, never
    dates, inverse = np.unique(local // DAY, return_inverse=True)
    morning = _offsets(zone, dates * DAY)
    night = _offsets(zone, (dates + 1) * DAY - 1, fold=1)
    first = morning[inverse]
    second = first.copy()
    changing = np.flatnonzero((morning != night)[inverse])
    first[changing] = _offsets(zone, local[changing])
    second[changing] = _offsets(zone, local[changing], fold=1)
    return local - first, first > second, first < second


def named_offset(name: str, zone: str, local: int) -> int | None:
    """The offset that an abbreviation had near a wall-clock time, if it is one of this zone's.

    CST and IST each name several zones, so no other zone's are read.
    """
    wall = to_datetime(min(max(local, EARLIEST), LATEST)).replace(tzinfo=_zone(zone))
    near = [
        wall,
        wall.replace(fold=1),
        *(wall + timedelta(days) for days in (-1, 1, -120, 120, -240)),
    ]
    named = [moment for moment in near if moment.tzname() == name.upper()]
    if not named and (kind := locales.zone_abbreviations(zone).get(word_key(name))):
        named = [moment for moment in near if bool(moment.dst()) == (kind == "daylight")]
    return (named[0].utcoffset() or timedelta()) // _ONE_SECOND * SECOND if named else None


def to_local(name: str, instants: Ints) -> Ints:
    """Instants as wall-clock times."""
    zone = _zone(name)
    starts, inverse = np.unique(instants // QUARTER_HOUR * QUARTER_HOUR, return_inverse=True)
    offsets = [to_datetime(start).astimezone(zone).utcoffset() for start in starts.tolist()]
    return instants + np.array(offsets, "timedelta64[us]").view(np.int64)[inverse]


def _zone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise Refused(
            f"This machine does not know the time zone {name!r}. Upgrade the tzdata package."
        ) from None


def _offsets(zone: zoneinfo.ZoneInfo, local: Ints, *, fold: int = 0) -> Ints:
    moments = local.view("datetime64[us]").tolist()
    if fold:
        moments = [moment.replace(fold=1) for moment in moments]
    offsets = [(zone.utcoffset(moment) or timedelta()) // _ONE_SECOND for moment in moments]
    return np.array(offsets, np.int64) * SECOND
