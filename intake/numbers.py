"""Probabilities, weights and marks as people give them, typed or in a file."""

import math
import re
from contextlib import suppress
from decimal import Decimal

import numpy as np

from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import CERTAIN

Number = str | float | Decimal
# Half a percentage point for each option.
SUM_TOLERANCE = CERTAIN // 200

_WEIGHT_STEP = Decimal("1e-12")


def parse_probability(value: Number, *, percent: bool = False) -> int:
    """A probability in parts per billion. "70%" is a percentage whatever `percent` says."""
    text = str(value).strip()
    number, marked = read_number(text)
    if math.isnan(number):
        raise Refused(f"the probability {text!r} is not a number")
    percent |= marked
    if not 0 <= (ppb := int(to_ppb(np.array([number]), percent)[0])) <= CERTAIN:
        hint = "" if percent or number < 0 else "; for a percentage, add % or --percent"
        cause = f"the probability {text} is outside 0 to {'100%' if percent else 1}{hint}"
        raise Refused(cause, code="ambiguous" if hint else None)
    return ppb


def read_number(text: str) -> tuple[float, bool]:
    """The number in a probability, typed or in a file, or NaN; and whether it has a % sign.

    A comma is always a decimal one, since no probability runs to thousands.
    """
    text = text.strip()
    bare = text.removesuffix("%") if text.endswith("%") else text.removeprefix("%")
    with suppress(ValueError):
        if "_" not in bare and math.isfinite(number := float(bare.replace(",", "."))):
            return number, bare != text
    return math.nan, False


def to_ppb(numbers: Floats, percent: Mask | bool) -> Ints:
    """Numbers as parts per billion. One outside 0 to 1 comes out just outside 0 to CERTAIN."""
    scaled = numbers.clip(-1, 1000)
    scaled *= CERTAIN
    np.divide(scaled, 100, out=scaled, where=percent)
    # The first rounding removes binary noise, so that a tie goes as it does in decimal.
    np.rint(scaled.round(3, out=scaled), out=scaled)
    return scaled.clip(-1, CERTAIN + 1, out=scaled).astype(np.int32)


def parse_weight(value: Number) -> str | None:
    """A weight as an event spells it. None is the usual weight, 1."""
    text = str(value).strip()
    whole, comma, fraction = text.partition(",")
    if comma and len(fraction) == 3 and whole.strip("0"):
        raise Refused(
            f"the weight {text!r} reads two ways; write it with a point, or no separator",
            code="ambiguous",
        )
    if math.isnan(read_number(text)[0]) or "%" in text:
        raise Refused(f"the weight {text!r} is not a number")
    if not _WEIGHT_STEP <= (number := Decimal(text.replace(",", "."))) < 10**12:
        raise Refused(f"the weight {value} must be above 0 and below a million million")
    number = number.quantize(_WEIGHT_STEP).normalize()
    return None if number == 1 else f"{number:f}"


def parse_mark(value: str | int, axis: str) -> int:
    """A judge's mark, from 0 to 100."""
    whole = re.fullmatch(r"([0-9]{1,3})(?:[.,]0)?", str(value).strip())
    if not whole or int(whole[1]) > 100:
        raise Refused(f"{axis} ({str(value)[:40]!r}) must be a whole number from 0 to 100")
    return int(whole[1])
