"""Times: fixed-width RFC 3339 strings in events, and microseconds since 1970 in arithmetic.

The strings sort as the instants do, so two of them can be compared without parsing.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

from foreseal.schemas.arrays import Ints

SECOND = 1_000_000
DAY = 86_400 * SECOND
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MICROSECOND = timedelta(microseconds=1)
_SHAPE = b"0000-00-00T00:00:00.000000Z\n"
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


def from_datetime(moment: datetime) -> int:
    """The instant of a datetime that has a zone."""
    return (moment - EPOCH) // _MICROSECOND


def to_datetime(instant: int) -> datetime:
    """An instant as a datetime in UTC."""
    return EPOCH + instant * _MICROSECOND


EARLIEST = from_datetime(datetime(1900, 1, 1, tzinfo=UTC))
LATEST = from_datetime(datetime(3000, 1, 1, tzinfo=UTC)) - 1
# Both lie outside the years that a ledger allows, and far from overflow.
NOT_A_TIME = -(1 << 61)
NEVER = 1 << 61


def stamp(instant: int) -> str:
    """The instant as an event spells it."""
    return to_datetime(instant).isoformat(timespec="microseconds").replace("+00:00", "Z")


def stamps(instants: Ints) -> list[str]:
    """`stamp` for a column."""
    fixed = instants.view("datetime64[us]").astype(f"S{len(_SHAPE)}")
    fixed.view(np.uint8).reshape(-1, len(_SHAPE))[:, -2:] = tuple(_SHAPE[-2:])
    return fixed.tobytes().decode().split()


@lru_cache(maxsize=4096)
def micros(text: str) -> int:
    """The instant of an event's time, or NOT_A_TIME if `stamp` could not have written it."""
    with suppress(ValueError):
        if _shaped(f"{text}\n".encode(), 1):
            instant = from_datetime(datetime.fromisoformat(text))
            if EARLIEST <= instant <= LATEST and text[11:13] != "24":
                return instant
    return NOT_A_TIME


def micros_column(texts: Sequence[str]) -> Ints:
    """`micros` for a column, with no Python loop unless it holds a bad time."""
    if texts and texts[0] == texts[-1] and texts.count(texts[0]) == len(texts):
        return np.full(len(texts), micros(texts[0]))
    joined = "\n".join(texts).encode() + b"\n"
    if _shaped(joined, len(texts)):
        with suppress(ValueError):
            unzoned = np.ndarray(len(texts), f"S{len(_SHAPE) - 2}", joined, strides=len(_SHAPE))
            instants = unzoned.astype("datetime64[us]").view(np.int64)
            return np.where((instants >= EARLIEST) & (instants <= LATEST), instants, NOT_A_TIME)
    return np.array([micros(text) for text in texts], np.int64)


def brief(time: str) -> str:
    """An event's time for people, to the minute."""
    return f"{time[:10]} {time[11:16]} UTC"


def _shaped(lines: bytes, number: int) -> bool:
    return lines.translate(_DIGITS_TO_ZERO) == _SHAPE * number
