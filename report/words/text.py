"""Numbers, users' words and whole results, made fit to print."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Decimal
from itertools import chain
from math import floor, log10
from typing import Any

import msgspec

from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.results.events import date_of
from foreseal.schemas.results.tabular import Tabular, csv_text

# Gives what a reader is to call an id.
Label = Callable[[str], str]

MISSING = "–"
# How many rows are printed unless all are asked for.
ROWS = 40

_JOINERS = "\u200c\u200d"
# Emoji that are newer than Python's tables, and flags that are spelt in tags, such as Scotland's.
_EMOJI = re.compile("(\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f|[\U0001f000-\U0001faff])")
# JSON lets DEL and the C1 controls through as they are, and terminals obey some of them.
_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def figure(value: float | None, decimals: int = 4, *, signed: bool = False) -> str:
    """A number rounded half up, as on paper: 0.36125 is 0.3613, though its float is less."""
    if value is None:
        return MISSING
    rounded = Decimal(f"{value:.11f}").quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
    return f"{rounded:+f}" if signed and rounded else f"{rounded or abs(rounded):f}"


def amount(value: float | None, *, signed: bool = False) -> str:
    """A figure in any unit, to four digits, or to all those before the point."""
    if value is None:
        return MISSING
    decimals = max(3 - floor(log10(abs(value))), 0) if value else 0
    shape = ".4g" if decimals > 7 or abs(value) >= 1e9 else f",.{decimals}f"
    return f"{value:{'+' * (signed and value != 0)}{shape}}"


def quantile(value: float, quantity: Quantity) -> str:
    """A value of a forecast or of the crowd: a date, or a number with no trailing zeros."""
    if quantity.type == "date":
        return date_of(value)
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"


def harmless(text: str, *, keep: str = "") -> str:
    """Spells out the characters that could move a terminal's cursor or reorder its text."""
    if text.isprintable():
        return text
    parts, kept = _EMOJI.split(text), keep + _JOINERS
    parts[::2] = [
        "".join(
            ascii(c)[1:-1] if unicodedata.category(c)[0] == "C" and c not in kept else c
            for c in part
        )
        for part in parts[::2]
    ]
    return "".join(parts)


def folded(text: str, width: int) -> list[str]:
    """Text in lines of a width. Some scripts take two a character, which textwrap ignores."""
    # A text of spaces alone would be searched from each of them in turn.
    text = text.rstrip()
    if text.isascii() and len(text) <= width:
        return [text]
    from rich.cells import cell_len, chop_cells

    rows = [""]
    for word in re.findall(r"\s*\S+\s*", text):
        if cell_len(rows[-1] + word.rstrip()) <= width:
            rows[-1] += word
        else:
            rows += [word] if cell_len(word.rstrip()) <= width else chop_cells(word, width)
    return [row.rstrip() for row in rows[not rows[0] :]] or [""]


def duration(seconds: int) -> str:
    """Seconds in the largest unit that divides them."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
    name, length = next(unit for unit in units if seconds % unit[1] == 0)
    return plural(seconds // length, name)


def as_json(result: Tabular) -> bytes:
    """A result as JSON that is safe to print to a terminal."""
    text = msgspec.json.format(msgspec.json.encode(result.to_dict()), indent=2) + b"\n"
    if text.isascii() and b"\x7f" not in text:
        return text
    return _CONTROLS.sub(lambda found: b"\\u%04x" % found[0][-1], text)


def as_csv(rows: Sequence[dict[str, Any]], if_empty: Sequence[str] = ()) -> bytes:
    """Rows as CSV that is safe in a terminal and a spreadsheet."""
    columns = list(dict.fromkeys(name for row in rows for name in row)) or if_empty
    body = ([_cell(row.get(name)) for name in columns] for row in rows)
    return csv_text(chain([map(_cell, columns)] if columns else [], body)).encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return harmless(value, keep="\n\t")
    if isinstance(value, bool | list | tuple | dict):
        return msgspec.json.encode(value).decode()
    return value
