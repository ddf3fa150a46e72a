"""What a ledger file and a snapshot folder have in common. Nothing read from one is trusted."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Protocol

from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.fields import Text

PathArg = str | PathLike[str]

# Lines are handled about this many bytes at a time, which keeps few of their objects alive.
BLOCK_BYTES = 1 << 20
MAX_EVENTS = 100_000_000


class Source(Protocol):
    path: Path

    def note(self) -> bytes:
        """The signed checkpoint."""

    def blocks(self, size: int) -> Iterator[bytes]:
        """The log's lines in order, in blocks of whole lines. The checkpoint claims `size`."""

    def page(self, number: int) -> bytes:
        """The lines of one page of the tree."""

    def place(self, index: int) -> str:
        """Where a person would find an event that `blocks` has given."""

    def place_of_all(self) -> str: ...

    def place_of_note(self) -> str: ...

    def texts(self) -> Iterable[tuple[str, Text | Problem]]:
        """Each text that is present, with its place, or why it cannot be read."""

    def scores(self, seal: str) -> bytes | None:
        """Bytes that may be the scores that a seal published."""
