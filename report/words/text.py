"""Numbers and users' words, made fit to show."""

import unicodedata
from decimal import ROUND_HALF_UP, Decimal

MISSING = "–"

_JOINERS = "\u200c\u200d"


def figure(value: float | None, decimals: int = 4, *, signed: bool = False) -> str:
    """Rounds half up, as on paper: 0.36125 is 0.3613 although its float is a little less."""
    if value is None:
        return MISSING
    rounded = Decimal(f"{value:.11f}").quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
    return f"{rounded:+f}" if signed and rounded else f"{rounded or abs(rounded):f}"


def harmless(text: str, *, keep: str = "") -> str:
    """Spells out the characters that could move a terminal's cursor or reorder its text."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c)[0] == "C" and c not in keep + _JOINERS else c
        for c in text
    )


def duration(seconds: int) -> str:
    units = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
    name, length = next(unit for unit in units if seconds % unit[1] == 0)
    return f"{seconds // length:,} {name}{'' if seconds == length else 's'}"
