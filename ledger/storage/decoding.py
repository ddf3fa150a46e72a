"""Turns one block's bytes into events and columns. It is pure, so any core can do it."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from foreseal.ledger.admission.hidden import Openings
from foreseal.ledger.admission.parting import Parted, parted
from foreseal.ledger.storage.openings import Piece, place_of, read_openings
from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.codec import decode_line, decode_quickly
from foreseal.schemas.frozen.events import Event

# Past this many faults, the rest of a log is not read.
MAX_FAULTS = 1000


class Decoded(NamedTuple):
    """In order, a block's runs of events and each bad line's index and fault."""

    found: list[Parted | tuple[int, str]]
    wrong_openings: list[Problem]


def decoded(lines: bytes, first: int, pieces: Sequence[Piece]) -> Decoded:
    """Decodes a log's lines from an index on, with the lines of their openings."""
    (openings, digests), fault = read_openings(pieces, first - 1)
    found, wrong, taken = list[Parted | tuple[int, str]](), [fault] if fault else [], 0

    def take(events: list[Event], start: int) -> None:
        nonlocal taken
        if events:
            stop = bisect_left(openings, start + len(events), key=attrgetter("index"))
            found.append(
                run := parted(events, start, Openings(openings[taken:stop], digests[taken:stop]))
            )
            for index, cause in list(run.wrong_openings.items())[: max(MAX_FAULTS - len(wrong), 0)]:
                wrong.append(Problem(cause, place_of(pieces, index), "inadmissible"))
            taken = stop

    if (events := decode_quickly(lines)) is not None:
        take(events, first)
        return Decoded(found, wrong)
    *whole, rest = lines.split(b"\n")
    events, start, faults = [], first, 0
    for index, line in enumerate(whole, first):
        event, cause = decode_line(line)
        if cause:
            found.append((index, cause))
            if (faults := faults + 1) >= MAX_FAULTS:
                break
        if event:
            events.append(event)
        else:
            take(events, start)
            events, start = [], index + 1
    take(events, start)
    if rest:
        cause = decode_line(rest)[1] or "the line does not end with a newline"
        found.append((first + len(whole), cause))
    return Decoded(found, wrong)
