"""What a ledger file and a snapshot folder have in common. Nothing read from one is trusted."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import Literal, Protocol

from foreseal.ledger.storage.blocks import Block
from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.openings import index_of, span_of

PathArg = str | PathLike[str]


class Source(Protocol):
    """A ledger file or a snapshot folder, as replay reads it."""

    path: Path

    @property
    def embargoed(self) -> bool:
        """Whether it commits to events that it does not show."""

    def note(self) -> bytes:
        """The signed checkpoint."""

    def blocks(self, size: int) -> Iterator[Block]:
        """The log's lines in order, in blocks of whole lines. The checkpoint claims `size`."""

    def page(self, number: int) -> bytes:
        """The lines of one page of the tree."""

    def place(self, index: int) -> str:
        """Where a person would find an event that `blocks` has given."""

    def place_of(self, part: Literal["events", "note"]) -> str:
        """Where a person would find all the events, or the checkpoint."""

    def texts(self, among: Set[str] | None = None) -> Iterable[tuple[str, Text | Problem]]:
        """Each text that is present, or has one of some hashes, with its place; or its fault."""

    def openings(self, first: int = 0) -> Iterator[tuple[str, bytes]]:
        """Blocks of openings, after their file or row. It may pass over those before `first`."""

    def scores(self, seal: str) -> bytes | None:
        """Bytes that may be the scores that a seal published."""

    def seal_note(self, seal: str, size: int) -> bytes | None:
        """Bytes that may be the signed checkpoint of a seal, which covers `size` events."""

    def aliases(self) -> list[tuple[str, str]]:
        """Each private address with its pseudonym."""

    def erased_marks(self) -> set[bytes]:
        """The private marks of the addresses and texts that were erased."""


def opening_lines(source: Source, indexes: Sequence[int]) -> dict[int, bytes]:
    """The line, with its newline, that a source offers as the opening of each of these events."""
    wanted, found = sorted(indexes), dict[int, bytes]()
    for _, block in source.openings(wanted[0]) if wanted else ():
        first, last = span_of(block)
        if some := set(wanted[bisect_left(wanted, first) : bisect_right(wanted, last)]):
            lines = block.splitlines(keepends=True)
            found |= {at: line for line in lines if (at := index_of(line)) in some}
        if last >= wanted[-1]:
            break
    return found
