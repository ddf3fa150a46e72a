"""Events to and from their lines. Each event has exactly one spelling."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

import msgspec

from foreseal.schemas.frozen.events import Event, PlainForecast
from foreseal.schemas.frozen.limits import MAX_LINE

EVENT_TYPES = tuple(str(kind.__struct_config__.tag) for kind in get_args(Event))
TOO_LONG = f"the line is longer than {MAX_LINE:,} bytes"

# What decoding JSON can raise.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_plain: msgspec.json.Decoder[Any] = msgspec.json.Decoder(PlainForecast)


def encode_lines(events: Sequence[Event]) -> bytes:
    """The lines of these events, each with its newline."""
    return _encoder.encode_lines(events)


def line_of(event: Event) -> bytes:
    """An event's line, without its newline."""
    return _encoder.encode(event)


def decode_lines(lines: bytes, *, plain: bool = False) -> list[Event] | None:
    """The events on these lines, or None unless `decode_line` would pass every one of them.

    With `plain`, each must be a `PlainForecast`, and is given as one.
    """
    with suppress(*UNREADABLE):
        if not _has_long_line(lines):
            events: list[Event] = (_plain if plain else _decoder).decode_lines(lines)
            if encode_lines(events) == lines:
                return events
    return None


def decode_quickly(lines: bytes) -> list[Event] | None:
    """`decode_lines`, with `plain` where every line allows it."""
    return decode_lines(lines, plain=True) or decode_lines(lines)


def decode_line(line: bytes) -> tuple[Event | None, str | None]:
    """The event on a line without its newline, if there is one, and what is wrong with the line."""
    if len(line) > MAX_LINE:
        return None, TOO_LONG
    try:
        event = _decoder.decode(line)
    except UNREADABLE as error:
        cause = str(error)[:200]
        if "unknown field" in cause or cause.startswith("Invalid value"):
            return None, f"the line needs a newer Foreseal, or is damaged ({cause})"
        return None, f"the line is not an event ({cause})"
    if _encoder.encode(event) != line:
        hint = " (its line end was changed to CRLF)" if line.endswith(b"\r") else ""
        return event, f"the line is not in canonical form{hint}"
    return event, None


def _has_long_line(lines: bytes) -> bool:
    start = 0
    while len(lines) - start > MAX_LINE:
        start = lines.rfind(b"\n", start, start + MAX_LINE + 1) + 1
        if start == 0:
            return True
    return False
