"""Numbers and dates as people give them, typed or in a file: questions, quantiles and outcomes."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import groupby, pairwise
from math import isfinite, nan
from typing import Literal, TypeAlias

import numpy as np

from foreseal.intake.numbers import SUM_TOLERANCE, Number, parse_probability
from foreseal.intake.times import parse_days
from foreseal.schemas.arrays import Floats, Ints
from foreseal.schemas.errors import Refused, some
from foreseal.schemas.frozen.fields import CERTAIN, MAX_OPTIONS
from foreseal.schemas.frozen.quantities import (
    ABOVE,
    BELOW,
    MAX_DECIMALS,
    MAX_VALUE,
    POWERS,
    Quantity,
    QuantityType,
    level_name,
    values_of,
)

ValueArg: TypeAlias = Number | date
# Several values, or one text of them with | between.
ValuesArg: TypeAlias = str | Iterable[ValueArg | None]
# How a number is written, or why a text is none.
Notation = Literal["plain", "percent", "two ways", "unread"]

TWO_WAYS = "reads two ways; write it with no separator of thousands, and a decimal point"
USUAL_LEVELS = "0.1|0.5|0.9"
HUB_LEVELS = (0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99)
DIGITS = 12
_ROWS_AT_ONCE = 4096
_EDGES = "write two or more edges as 180|200|220, or as dates with --type date"

# Thousands parted by one mark, and decimals by another.
_GROUPED = re.compile(
    r"([-+]?[1-9]\d{0,2}([,.'’ \u00a0\u202f])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?"
)


def read_value(text: str) -> tuple[float, Notation]:
    """The number in a text, or NaN, and how it was written. 1,234 could be either of two."""
    text = text.strip().replace("−", "-")
    bare = text.removesuffix("%").strip()
    if grouped := _GROUPED.fullmatch(bare):
        whole, mark, fraction = grouped.groups()
        if fraction or whole.count(mark) > 1 or mark not in ".,":
            bare = f"{whole.replace(mark, '')}.{fraction or 0}"
        elif mark == ",":
            return nan, "two ways"
    with suppress(ValueError):
        if "_" not in bare and isfinite(number := float(bare.replace(",", "."))):
            return number, "percent" if text.endswith("%") else "plain"
    return nan, "unread"


def fault_of(notation: Notation, unit: str | None) -> str | None:
    """The end of a sentence that says why a value so written cannot be taken, if it cannot."""
    if notation == "percent" and unit not in ("%", "percent"):
        return "has a % sign, and the question's unit is not %; write the number alone"
    return {"two ways": TWO_WAYS, "unread": "is not a number"}.get(notation)


def parse_value(value: ValueArg, what: str, type: QuantityType, unit: str | None) -> float:
    """A typed number, or a typed date in days since 1970."""
    if type == "date":
        return parse_days(value if isinstance(value, date) else str(value), what)
    number, notation = read_value(str(value))
    if cause := fault_of(notation, unit):
        raise Refused(
            f"{what} ({str(value)[:80]!r}) {cause}", code="ambiguous" if cause == TWO_WAYS else None
        )
    return number


def as_integers(offsets: Ints, values: Floats) -> tuple[Ints, Ints]:
    """Rows of values as an event spells them: whole numbers, and each row's fewest decimals.

    A row keeps 12 digits of its largest value, and every digit before the point. None is empty.
    """
    starts, widths = offsets[:-1], np.diff(offsets)
    values = values.clip(-2 * MAX_VALUE, 2 * MAX_VALUE)
    largest = np.maximum.reduceat(np.abs(values), starts)
    magnitude = np.floor(np.log10(np.where(largest > 0, largest, MAX_VALUE))).astype(np.int64)
    decimals = (DIGITS - 1 - magnitude).clip(0, MAX_DECIMALS)
    # A value that rounds up to a power of ten has the decimals of that power.
    decimals -= (np.rint(largest * POWERS[decimals]) >= 10**DIGITS) & (decimals > 0)
    integers = np.rint(values * np.repeat(POWERS[decimals], widths)).astype(np.int64)
    common, zeros = np.gcd.reduceat(integers, starts), np.zeros_like(decimals)
    for more in (8, 4, 2, 1):
        zeros += more * ((common % 10 ** (zeros + more) == 0) & (zeros + more <= decimals))
    return integers // np.repeat(10**zeros, widths), decimals - zeros


def as_kept(offsets: Ints, values: Floats) -> Floats:
    """Rows of values as replay will find them."""

    def kept(first: int) -> Floats:
        own = offsets[first : first + _ROWS_AT_ONCE + 1]
        starts = own - own[0]
        return values_of(starts, *as_integers(starts, values[own[0] : own[-1]]))

    if len(offsets) <= _ROWS_AT_ONCE:
        return kept(0)
    with ThreadPoolExecutor(2) as pool:
        return np.concatenate(list(pool.map(kept, range(0, len(offsets) - 1, _ROWS_AT_ONCE))))


def value_text(number: float, type: QuantityType) -> str:
    """A value as questions and resolutions spell it."""
    if type == "date":
        return str(np.datetime64(round(number * 86_400), "s")).removesuffix("T00:00:00")
    whole = abs(number) >= 10 ** (DIGITS - 1)
    kept = float(round(number) if whole else round(float(f"{number:.{DIGITS}g}"), MAX_DECIMALS))
    return np.format_float_positional(min(max(kept, -2 * MAX_VALUE), 2 * MAX_VALUE) + 0.0, trim="-")


def new_quantity(
    type: str | None = None,
    levels: ValuesArg | None = None,
    edges: ValuesArg | None = None,
    range: ValuesArg | None = None,
    scale: str | None = None,
    unit: str | None = None,
) -> Quantity:
    """What a question asks for. By default it is a number, as the levels 0.1, 0.5 and 0.9."""
    if type not in (None, "number", "date"):
        raise Refused(f"the type is choice, number or date, and not {type!r}")
    if (scale := (scale or "linear").strip().lower()) not in ("linear", "log"):
        raise Refused(f"the scale is linear or log, and not {scale!r}")
    kind: QuantityType = "date" if type == "date" else "number"

    def numbers(what: str, values: Iterable[ValueArg]) -> list[float]:
        try:
            return [parse_value(value, what, kind, unit) for value in values]
        except Refused as refusal:
            hint = f"; {_EDGES}" * (what == "an edge")
            raise Refused(f"{refusal.summary}{hint}", code=refusal.code) from None

    cuts = []
    if edges is not None:
        cuts = numbers("an edge", ("" if edge is None else edge for edge in _items(edges)))
        if len(cuts) < 2:
            raise Refused(_EDGES)
    elif levels is None:
        levels = USUAL_LEVELS
    spelt_edges = tuple(
        value_text(cut, kind) for cut in (_sharing_days(cuts) if kind == "date" else cuts)
    )
    bounds: list[str | None] = [None, None]
    if range is not None:
        if len(given := _items(range)) != 2:
            raise Refused("a range is a low bound and a high one; write it as 180|260")
        for end, bound in enumerate(given):
            if not spelt_edges and str(bound).lower() in ("open", "closed"):
                raise Refused(
                    f"only bins have {bound} ends; give quantiles two bounds, or no range"
                )
            if str(bound).lower() == "closed":
                bounds[end] = spelt_edges[-end]
            elif bound is not None and str(bound).lower() not in ("", "open"):
                bounds[end] = value_text(numbers("the range", [bound])[0], kind)
    return Quantity(
        type=kind,
        levels=() if levels is None else _levels(levels),
        edges=spelt_edges,
        range=(bounds[0], bounds[1]) if any(bounds) else None,
        scale="log" if scale == "log" else None,
        unit=unit,
    )


def bin_names(quantity: Quantity) -> list[str]:
    """The options of a question with edges."""
    edges, (below, above) = quantity.edges, quantity.open_ends
    inner = [f"{low} to {high}" for low, high in pairwise(edges)]
    return (
        [f"{BELOW} {edges[0]}"] * below + inner + [f"{ABOVE} {edges[-1]}"] * above if edges else []
    )


def find_level(quantity: Quantity, typed: Number) -> int:
    """The position of a level, which may be written as 0.1, 10% or q0.1."""
    with suppress(Refused, ValueError):
        return quantity.levels.index(_level(str(typed)))
    levels = some(list(map(level_name, quantity.levels)), 25)
    raise Refused(
        f"there is no level {str(typed)[:80]!r}; the levels are {levels}, and "
        "--value option:low=0.1 translates a name",
        code="unknown-name",
    )


def parse_outcome(quantity: Quantity, typed: ValueArg) -> str:
    """A value, or for bins "below" or "above", as a resolution spells it."""
    if (word := str(typed).strip().lower()) in (BELOW, ABOVE):
        if quantity.edges:
            return word
        raise Refused(f"quantiles are scored against a {quantity.type}, and {word!r} is none")
    return value_text(
        parse_value(typed, "the outcome", quantity.type, quantity.unit), quantity.type
    )


def bins_of(quantity: Quantity | None, cdf: Ints) -> Ints:
    """The probability of each bin, from the CDF at each edge."""
    if not (quantity and quantity.edges):
        raise Refused("only a question with edges takes a CDF")
    if len(cdf) != len(quantity.edges):
        raise Refused(f"the CDF has {len(cdf):,} probabilities for {len(quantity.edges):,} edges")
    bins, (below, above) = np.diff(cdf, prepend=0, append=CERTAIN), quantity.open_ends
    if bins.min() < 0:
        raise Refused("the CDF falls; give, for each edge, the chance of that value or less")
    if bins[0] * (not below) + bins[-1] * (not above) > SUM_TOLERANCE:
        raise Refused("the CDF must be 0 at a closed low end, and 1 at a closed high end")
    return bins[(not below) : len(bins) - (not above)]


def _items(values: ValuesArg) -> Sequence[ValueArg | None]:
    if isinstance(values, str):
        # As Python prints a list of numpy's numbers.
        values = re.sub(r"np\.float\d+\(([^()]*)\)", r"\1", values)
        text = values.strip().strip("[]")
        # Between brackets, or before a space, a comma is no decimal one.
        mark = "[|;]" if re.search("[|;]", text) else "," if text != values.strip() else r",?\s+"
        values = [item.strip(" '\"") for item in re.split(mark, text)]
    items = list(values) if isinstance(values, Iterable) else [values]
    if len(items) >= MAX_OPTIONS:
        raise Refused(f"there may be at most {MAX_OPTIONS - 1} levels or edges", code="too-large")
    return items


@lru_cache(maxsize=4096)
def _level(typed: str) -> int:
    """To seven places, which is what survives in a 32-bit float."""
    return round(parse_probability(typed.strip().lstrip("qQ")), -2)


def _levels(levels: ValuesArg) -> tuple[int, ...]:
    if isinstance(levels, str):
        hub = levels.strip().lower() == "hub"
        levels = HUB_LEVELS if hub else re.sub(r",\s*(?=0?\.|\d+%)", "|", levels)
    try:
        return tuple(sorted({_level(str(item)) for item in _items(levels)}))
    except Refused as refusal:
        cause = (
            f"levels are written as {USUAL_LEVELS} or 10%|50%|90%: {refusal.summary.split(';')[0]}"
        )
        raise Refused(cause, code=refusal.code) from None


def _sharing_days(days: list[float]) -> list[float]:
    """Edges that were cut to the same date share that day evenly."""
    runs = [(day, len(list(run))) for day, run in groupby(days)]
    return [day + at / count * (day % 1 == 0) for day, count in runs for at in range(count)]
