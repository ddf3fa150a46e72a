"""Probabilities and weights as people give them."""

import re
from decimal import Decimal, InvalidOperation

import numpy as np

from foreseal.schemas.arrays import Ints, offsets_of
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import CERTAIN

Number = str | float | Decimal

_WEIGHT_STEP = Decimal("1e-12")


def parse_probability(value: Number, *, percent: bool = False) -> int:
    """In parts per billion. "70%" is a percentage whatever `percent` says."""
    text = str(value).strip()
    percent = percent or text.endswith("%")
    number = _decimal(text.removesuffix("%"), "probability")
    if not 0 <= number <= (100 if percent else 1):
        hint = "" if percent or number < 0 else "; for a percentage, add % or --percent"
        raise Refused(f"the probability {text} is outside 0 to {'100%' if percent else 1}{hint}")
    return round(number * CERTAIN / (100 if percent else 1))


def parse_weight(value: Number) -> str | None:
    """As an event spells it. None is the usual weight, 1."""
    number = _decimal(str(value), "weight")
    if not _WEIGHT_STEP <= number < 10**12:
        raise Refused(f"the weight {value} must be above 0 and below a million million")
    number = number.quantize(_WEIGHT_STEP).normalize()
    return None if number == 1 else f"{number:f}"


def spread(widths: Ints, row: Ints, option: Ints, ppb: Ints) -> tuple[Ints, Ints]:
    """Whole forecasts, as offsets and probabilities, from the cells that were given.

    An option that is left out is 0, except that one cell is enough on a two-option question.
    A withdrawal has width 0 and no cells.
    """
    offsets = offsets_of(widths)
    whole = np.zeros(offsets[-1], np.int64)
    alone = ((np.bincount(row, minlength=len(widths)) == 1) & (widths == 2))[row]
    whole[offsets[row[alone]] + 1 - option[alone]] = CERTAIN - ppb[alone]
    whole[offsets[row] + option] = ppb
    return offsets, whole


def _decimal(text: str, what: str) -> Decimal:
    whole, comma, fraction = text.strip().partition(",")
    if comma and len(fraction) == 3 and whole.strip("0"):
        raise Refused(f"the {what} {text!r} reads two ways; write it with a point, or no separator")
    try:
        number = Decimal(f"{whole}.{fraction}" if comma else whole)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or "_" in text:
        raise Refused(f"the {what} {text!r} is not a number")
    return number


def parse_mark(value: str | int, axis: str) -> int:
    whole = re.fullmatch(r"([0-9]{1,3})(?:[.,]0)?", str(value).strip())
    if not whole or int(whole[1]) > 100:
        raise Refused(f"{axis} ({str(value)[:40]!r}) must be a whole number from 0 to 100")
    return int(whole[1])
