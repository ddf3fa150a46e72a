"""What a number or date question asks for, and how its values are spelt."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from math import nan
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from foreseal.schemas.arrays import Floats, Ints
from foreseal.schemas.frozen.fields import CERTAIN, MAX_OPTIONS, Id, Part, Ppb
from foreseal.schemas.frozen.times import DAY, EARLIEST, EPOCH, LATEST

MAX_VALUE = 10**15
MAX_DECIMALS = 60
# The outcomes that lie past an open end, by an amount that is not known.
BELOW, ABOVE = "below", "above"

QuantityType = Literal["number", "date"]
Value = Annotated[
    str,
    Meta(
        max_length=MAX_DECIMALS + 20,
        description="A decimal; or a date, as 2030-01-31 or 2030-01-31T18:00:00",
    ),
]
Decimals = Annotated[int, Meta(ge=1, le=MAX_DECIMALS)]

_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T(?!00:00:00)([01][0-9]|2[0-3])(:[0-9]{2}){2})?")
POWERS = np.array([float(10**decimals) for decimals in range(MAX_DECIMALS + 1)])


class Quantity(Part, frozen=True):
    """A number or date, asked as quantiles at `levels`, or as the bins between `edges`.

    With bins, a bound of `range` may be null, and an end edge that is at a bound is closed.
    """

    type: QuantityType
    levels: Annotated[tuple[Ppb, ...], Meta(max_length=MAX_OPTIONS)] = ()
    edges: Annotated[tuple[Value, ...], Meta(max_length=MAX_OPTIONS)] = ()
    range: tuple[Value | None, Value | None] | None = None
    scale: Literal["log"] | None = None
    unit: Id | None = None

    def number(self, value: str | None) -> float:
        """A value as a number, a date's being its days since 1970. NaN unless it is well spelt."""
        return nan if value is None else _number(value, self.type)

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that any value may be."""
        if self.type == "date":
            return EARLIEST // DAY, LATEST // DAY
        return 0 if self.scale else -MAX_VALUE, MAX_VALUE

    @property
    def open_ends(self) -> tuple[bool, bool]:
        """Whether there is a bin below the first edge, and one above the last."""
        low, high = self.range or (None, None)
        return (low != self.edges[0], high != self.edges[-1]) if self.edges else (False, False)

    def bin_of(self, outcome: str) -> int | None:
        """The option in which an outcome falls, if any does. A bin includes its upper edge."""
        (below, above), inner = self.open_ends, len(self.edges) - 1
        value = self.number(outcome)
        if outcome == BELOW or value < self.number(self.edges[0]):
            return 0 if below else None
        if outcome == ABOVE or value > self.number(self.edges[-1]):
            return below + inner if above else None
        return below + max(bisect_left(self.edges, value, key=self.number) - 1, 0)


def level_name(level: int) -> str:
    """A level as messages and columns name it."""
    return f"{level / CERTAIN:.9g}"


def values_of(offsets: Ints, integers: Ints, decimals: Ints) -> Floats:
    """The quantiles that rows of whole numbers stand for, each row with its own decimals."""
    return np.asarray(integers / np.repeat(POWERS[decimals], np.diff(offsets)))


@lru_cache(maxsize=4096)
def _number(value: str, type: QuantityType) -> float:
    if type == "number":
        return float(value) if _NUMBER.fullmatch(value) else nan
    with suppress(ValueError):
        if _DATE.fullmatch(value):
            return (
                datetime.fromisoformat(f"{value[:10]}{value[10:] or 'T00'}Z") - EPOCH
            ).total_seconds() / 86_400
    return nan
