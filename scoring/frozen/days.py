"""Ledger days, from a calendar of UTC offsets. No zone data is read here."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Ints
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.scores import Offset
from foreseal.schemas.frozen.times import DAY, EPOCH, SECOND

Calendar = Sequence[Offset]


class Days(Struct, frozen=True):
    """Consecutive ledger days. Day i is [starts[i], starts[i + 1])."""

    # The local date on which each day starts, in days since 1970.
    dates: Ints
    starts: Ints

    def of(self, instants: Ints) -> Ints:
        """The day that each instant falls in."""
        # Most days have 24 hours, so a guess by division leaves few to search for.
        day = ((instants - self.starts[0]) // DAY).clip(0, len(self.starts) - 2)
        wrong = (instants < self.starts[day]) | (instants >= self.starts[1:][day])
        day[wrong] = np.searchsorted(self.starts, instants[wrong], "right") - 1
        return np.asarray(day)

    def date(self, day: int) -> str:
        """A day's local date."""
        return to_date(int(self.dates[day])).isoformat()


def to_date(number: int) -> date:
    """The date that is so many days after 1970 began."""
    return EPOCH.date() + timedelta(days=number)


def dates_around(first: int, last: int) -> range:
    """Local dates whose days cover the instants from first to last, in any zone."""
    return range(first // DAY - 2, last // DAY + 4)


def day_start(rules: Rules) -> int:
    """How long after local midnight a ledger day starts."""
    hours, minutes = map(int, rules.day_start.split(":"))
    return (hours * 60 + minutes) * 60 * SECOND


def days_between(calendar: Calendar, rules: Rules, first: int, last: int) -> Days:
    """The ledger days around two instants."""
    span = dates_around(first, last)
    dates = np.arange(span.start, span.stop)
    changes = np.array([offset.date for offset in calendar], "datetime64[D]").view(np.int64)
    seconds = np.array([offset.seconds for offset in calendar])
    in_force = np.maximum(np.searchsorted(changes, dates, "right") - 1, 0)
    starts = dates * DAY + day_start(rules) - seconds[in_force] * SECOND
    # A date that a zone skipped, as Samoa did in 2011, starts no earlier than the next one.
    happened = np.append(starts[:-1] < starts[1:], True)
    return Days(dates[happened], starts[happened])
