"""Cuts a log into blocks of lines, and hashes them on other threads, ahead of whoever reads it.

This file, `folder.py` and `chunks.py` load no numpy, so that a command can start on the hashes
while it is still loading the rest.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from foreseal.schemas.errors import Invalid
from foreseal.schemas.machine import CORES, keep_freed_memory

# Lines are handled about this many bytes at a time, which keeps few of their objects alive.
BLOCK_BYTES = 2 << 20

# Reads a block's lines again.
Again = Callable[[], bytes]
# Reads one part of a log, such as an event file, as blocks of whole lines.
Part = Callable[[], Iterator[tuple[bytes, Again]]]


class Block:
    """Some lines, known by `digest`: the SHA-256 of their part, from its start to their end."""

    def __init__(self, part: str, running: Any, lines: bytes, again: Again) -> None:
        self.part, self.length, self.again, self._before = part, len(lines), again, running.copy()
        running.update(lines)
        self.digest: bytes = running.digest()
        # How many lines it has. Whoever reads the log says, before asking for the next block.
        self.count = 0

    def confirm(self, lines: bytes) -> None:
        """Refuses lines that were read `again`, unless they are the very ones that were hashed."""
        running = self._before.copy()
        running.update(lines)
        if running.digest() != self.digest:
            raise Invalid(f"{self.part} changed while it was being read. Try again.")


def hashed_blocks(name: str, part: Part) -> Iterator[Block]:
    """The blocks of one part, hashed on this thread."""
    running = hashlib.sha256()
    for lines, again in part():
        yield Block(name, running, lines, again)


class Survey:
    """The blocks of some named parts, in order. It keeps their hashes, and none of their lines."""

    def __init__(self, parts: Mapping[str, Part]) -> None:
        keep_freed_memory()
        self.names, self.stopped = list(parts), False
        self._found = [SimpleQueue[Block | Exception | None]() for _ in parts]
        self._waiting = iter(list(zip(parts.items(), self._found, strict=True)))
        # One core is the reader's.
        for _ in range(min(len(parts), max(CORES - 1, 1))):
            Thread(target=self._hash, args=[self._waiting], daemon=True).start()

    def blocks(self) -> Iterator[Block]:
        """Each block, once it is hashed."""
        try:
            for found in self._found:
                while item := self._next_in(found):
                    if isinstance(item, Exception):
                        raise item
                    yield item
        finally:
            self.stopped = True

    def _next_in(self, found: SimpleQueue[Block | Exception | None]) -> Block | Exception | None:
        """Rather than wait, the reader hashes a part that no thread has begun."""
        if found.empty():
            self._hash(islice(self._waiting, 1))
        return found.get()

    def _hash(self, waiting: Iterator[tuple[tuple[str, Part], SimpleQueue[Any]]]) -> None:
        for (name, part), found in waiting:
            try:
                for block in hashed_blocks(name, part):
                    if self.stopped:
                        return
                    found.put(block)
            except Exception as error:
                found.put(error)
            found.put(None)


_started: dict[Path, Survey] = {}


def blocks_of(path: Path, parts: Mapping[str, Part]) -> Iterator[Block]:
    """The blocks of a source's parts, from a survey that has a head start if there is one."""
    early = _started.pop(path, None)
    return (early if early and early.names == list(parts) else Survey(parts)).blocks()


@contextmanager
def head_start(path: Path, parts: Mapping[str, Part]) -> Iterator[None]:
    """Starts on a source's hashes, for the first replay of it within the block."""
    survey = _started[path] = Survey(parts)
    try:
        yield
    finally:
        survey.stopped = True
        _started.pop(path, None)
