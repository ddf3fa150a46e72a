"""Times as people give them. One without an offset is in the ledger's zone, never the host's."""

import re
from datetime import date, datetime
from enum import IntEnum

import numpy as np

from foreseal.intake.zones import from_local, starts_of_dates
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import DAY, EARLIEST, EPOCH, LATEST, from_datetime

TimeArg = str | date | datetime

_HOW = "write it as 2030-01-31, 2030-01-31T18:00 or 2030-01-31T18:00+01:00"
_OUT_OF_RANGE = "is outside the years 1900 to 2999"


class Form(IntEnum):
    """What a time, counted in microseconds since 1970, was given as."""

    instant = 0
    wall_clock = 1
    date = 2


def to_instants(
    rules: Rules, times: Ints, forms: Ints, *, closes: bool = False, zone: str | None = None
) -> tuple[Ints, dict[int, str]]:
    """Instants, and for each row that has none, the end of a sentence that says why.

    A date is the start of that ledger day, or for `closes` of the next. Wall-clock times are in
    `zone`, if the file that they came from has its own.
    """
    zone = zone or rules.zone
    instants = np.clip(times, EARLIEST - 2 * DAY, LATEST + 2 * DAY)
    causes: dict[int, str] = {}
    if len(dates := np.flatnonzero(forms == Form.date)):
        instants[dates] = starts_of_dates(rules, instants[dates] // DAY + closes)
    if len(local := np.flatnonzero(forms == Form.wall_clock)):
        instants[local], repeated, skipped = from_local(zone, instants[local])
        for rows, verb in ((repeated, "happened twice"), (skipped, "did not happen")):
            cause = f"{verb} in {zone}, where the clocks changed; add its offset from UTC"
            causes |= dict.fromkeys(local[rows].tolist(), cause)
    outside = np.flatnonzero((instants < EARLIEST) | (instants > LATEST))
    return instants, causes | dict.fromkeys(outside.tolist(), _OUT_OF_RANGE)


def parse_time(value: TimeArg, what: str, rules: Rules, now: int, *, closes: bool = False) -> int:
    """An ISO 8601 date or time, or "now"."""
    if isinstance(value, str) and value.strip().lower() == "now":
        return now
    moment = _parsed(value, what)
    if not isinstance(moment, datetime):
        time, form = (moment - EPOCH.date()).days * DAY, Form.date
    elif moment.utcoffset() is None:
        time, form = from_datetime(moment.replace(tzinfo=EPOCH.tzinfo)), Form.wall_clock
    else:
        time, form = from_datetime(moment), Form.instant
    instants, causes = to_instants(rules, np.array([time]), np.array([form]), closes=closes)
    if causes:
        raise Refused(f"{what} ({value}) {causes[0]}")
    return int(instants[0])


def parse_date(value: str | date) -> int:
    """In days since 1970."""
    day = _parsed(value, "the day")
    if isinstance(day, datetime):
        raise Refused(f"the day ({value}) has a time; give the date alone, as in 2030-01-31")
    if not 1900 <= day.year <= 2999:
        raise Refused(f"the day ({value}) {_OUT_OF_RANGE}")
    return (day - EPOCH.date()).days


def _parsed(value: TimeArg, what: str) -> date:
    if not isinstance(value, str):
        return value
    text = re.sub(r" ?(UTC|GMT|Z)$", "Z", value.strip().upper())
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
        # Python would read 2030-01-31+01:00 as one o'clock, and 20300131 as a midnight.
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d", text):
            return datetime.fromisoformat(re.sub(r" (?=[+-]\d)", "", text))
    except ValueError as error:
        raise Refused(f"{what} ({value!r}) is not a time: {error}; {_HOW}") from None
    raise Refused(f"{what} ({value!r}) is not a time that reads only one way; {_HOW}")
