"""Reads the lines of a ledger file's log, a page or a block at a time."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, starmap

from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.storage import blocks as cutting
from foreseal.ledger.storage.database import Database
from foreseal.schemas.frozen.limits import MAX_EVENTS

_PART_EVENTS = 64 * PAGE


class Chunks(Database):
    """A ledger file's events, as bytes."""

    def page(self, number: int, stop: int = MAX_EVENTS) -> bytes:
        """The lines of one page, from the chunks that start before `stop`."""
        sql = "SELECT CAST(lines AS BLOB) FROM chunks WHERE first >= ? AND first < ? ORDER BY first"
        rows = self.run(sql, number * PAGE, min((number + 1) * PAGE, stop))
        return b"".join([lines or b"" for (lines,) in rows])

    def stored(self) -> int:
        """How many events the file says that it has."""
        found = self.one("SELECT first + count FROM chunks ORDER BY first DESC LIMIT 1")
        return min(found, MAX_EVENTS) if isinstance(found, int) else 0

    def parts(self, size: int) -> dict[str, cutting.Part]:
        """The first `size` events, in runs of pages that are to be read in blocks."""
        spans = ((at, min(at + _PART_EVENTS, size)) for at in range(0, size, _PART_EVENTS))
        return {
            f"{self.path}, events {a} to {b - 1}": partial(self._blocks, a, b) for a, b in spans
        }

    def blocks(self, size: int) -> Iterator[cutting.Block]:
        """The first `size` lines, some pages at a time."""
        parts = self.parts(min(size, self.stored()))
        if self.may_block_readers:
            return chain.from_iterable(starmap(cutting.hashed_blocks, parts.items()))
        return cutting.blocks_of(self.path, parts)

    def _blocks(self, first: int, stop: int) -> Iterator[tuple[bytes, cutting.Again]]:
        start, held = first, list[bytes]()
        for end in (*range(first + PAGE, stop, PAGE), stop):
            held.append(self.page((end - 1) // PAGE, stop))
            if (end == stop and any(held)) or sum(map(len, held)) >= cutting.BLOCK_BYTES:
                yield b"".join(held), partial(self._lines, start, end)
                start, held = end, []

    def _lines(self, first: int, stop: int) -> bytes:
        return b"".join([self.page(at // PAGE, stop) for at in range(first, stop, PAGE)])
