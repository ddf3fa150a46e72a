"""Cuts a source's openings where its log's blocks are cut, and reads one block's."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile
from operator import lt
from typing import NamedTuple

from foreseal.ledger.admission.hidden import Openings
from foreseal.ledger.storage.source import Source
from foreseal.schemas.arrays import count_lines
from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.limits import MAX_LINE
from foreseal.schemas.frozen.openings import (
    Opening,
    commitments,
    decode_openings,
    index_of,
    span_of,
)


class Piece(NamedTuple):
    """Lines of openings, with their file or row, and the number there of the first."""

    name: str
    number: int
    lines: bytes


class OpeningCutter:
    """Hands out openings a block of events at a time, by the indexes that their lines claim."""

    def __init__(self, source: Source) -> None:
        self._blocks, self._left = source.openings(), Piece("", 1, b"")

    def between(self, first: int, stop: int) -> list[Piece]:
        """The next lines, up to that of an index. It stops at any that must hold a fault."""
        taken, room = [], stop - first
        while room >= 0 and (piece := self.next()):
            name, number, lines = piece
            end = len(lines)
            if span_of(lines)[1] >= stop:
                end = _start_of_first(lines, stop)
            count = count_lines(head := lines[:end])
            if head:
                taken.append(Piece(name, number, head))
            self._left, room = Piece(name, number + count, lines[end:]), room - count
            # Only the last piece may end within a line: the cache knows them by their joined bytes.
            if end < len(lines) or not lines.endswith(b"\n") or end > count * MAX_LINE:
                break
        return taken

    def next(self) -> Piece | None:
        """The next block of lines that has not been handed out, if there is one."""
        if not self._left.lines:
            name, lines = next(self._blocks, ("", b""))
            self._left = Piece(name, self._left.number if name == self._left.name else 1, lines)
        return self._left if self._left.lines else None


def _start_of_first(lines: bytes, index: int) -> int:
    """Where the first line starts that claims this index or a later one, if they are in order."""

    def start(at: int) -> int:
        return lines.rfind(b"\n", 0, at) + 1

    def claim(at: int) -> int:
        return index_of(lines[at : at + 30])

    return start(bisect_left(range(len(lines)), index, key=lambda at: claim(start(at))))


def read_openings(pieces: Sequence[Piece], after: int) -> tuple[Openings, Problem | None]:
    """The openings on some lines, up to any that is unreadable or out of order, and its fault."""
    found, digests = list[Opening](), list[str]()
    for name, number, lines in pieces:
        cause, more = "", decode_openings(lines)
        if more is None:
            each = map(decode_openings, (line + b"\n" for line in lines.split(b"\n")[:-1]))
            more = [one[0] for one in takewhile(bool, each) if one]
            cause = "the line is not an opening in canonical form"
        indexes = [opening.index for opening in more]
        if not all(
            rising := list(map(lt, [found[-1].index if found else after, *indexes], indexes))
        ):
            del more[rising.index(False) :]
            cause = "the openings are not in the order of their events"
        found += more
        digests += commitments(lines)[: len(more)]
        if cause:
            return Openings(found, digests), Problem(
                cause, f"{name}, line {number + len(more)}", "inadmissible"
            )
    return Openings(found, digests), None


def place_of(pieces: Sequence[Piece], index: int) -> str:
    """Where a person would find an opening that `read_openings` gave."""
    return next(
        f"{name}, line {at}"
        for name, number, lines in pieces
        for at, line in enumerate(lines.split(b"\n"), number)
        if index_of(line) == index
    )
