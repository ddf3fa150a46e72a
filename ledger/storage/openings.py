"""Reads a source's openings in step with its log."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import takewhile
from operator import lt

from foreseal.ledger.admission.hidden import Openings
from foreseal.ledger.storage.source import Source
from foreseal.schemas.frozen.openings import Opening, commitments, decode_openings


class OpeningReader:
    """Hands out openings a run of events at a time. `fail` hears the cause and place of a bad one.

    Reading ends at the first that is unreadable or out of order, since no later one can be placed.
    """

    def __init__(self, source: Source, fail: Callable[[str, str], None]) -> None:
        self._blocks, self._fail = source.openings(), fail
        self._found: list[Opening] = []
        self._commitments: list[str] = []
        self._last = -1
        # For each block that is still of use: its file, its first line's number and its indexes.
        self._places: list[tuple[str, int, list[int]]] = []

    def before(self, stop: int) -> Openings:
        """Those that are left of the events before an index."""
        first = self._found[0].index if self._found else self._last + 1
        self._places = [place for place in self._places if place[2][-1] >= first]
        while self._last < stop - 1 and self._read():
            pass
        count = bisect_left(self._found, stop, key=lambda opening: opening.index)
        taken = Openings(self._found[:count], self._commitments[:count])
        del self._found[:count], self._commitments[:count]
        return taken

    def first_left(self) -> Openings:
        """The first one that is left, if any is."""
        while not self._found and self._read():
            pass
        return Openings(self._found[:1], self._commitments[:1])

    def place(self, index: int) -> str:
        """Where a person would find an opening that was last handed out."""
        name, line, indexes = next(place for place in self._places if place[2][-1] >= index)
        return f"{name}, line {line + bisect_left(indexes, index)}"

    def _read(self) -> bool:
        (name, number), lines = next(self._blocks, (("", 0), b""))
        if not lines:
            return False
        cause, found = "", decode_openings(lines)
        if found is None:
            each = map(decode_openings, (line + b"\n" for line in lines.split(b"\n")[:-1]))
            found = [one[0] for one in takewhile(bool, each) if one]
            cause = "the line is not an opening in canonical form"
        indexes = [opening.index for opening in found]
        if not all(rising := list(map(lt, [self._last, *indexes], indexes))):
            del found[rising.index(False) :], indexes[len(found) :]
            cause = "the openings are not in the order of their events"
        if cause:
            self._fail(cause, f"{name}, line {number + len(found)}")
            self._blocks = iter(())
        if found:
            self._found += found
            self._commitments += commitments(lines)[: len(found)]
            self._places.append((name, number, indexes))
            self._last = indexes[-1]
        return True
