"""Cuts a log into blocks of lines, and hashes them on other threads, ahead of whoever reads it.

This file, `folder.py` and `chunks.py` load no numpy, so that a command can start on the hashes
while it is still loading the rest.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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


# A part's blocks, then any error, then None.
_Found = SimpleQueue[Block | Exception | None]


class Survey:
    """The blocks of some named parts, in order. It keeps their hashes, and none of their lines."""

    def __init__(self, parts: Mapping[str, Part]) -> None:
        keep_freed_memory()
        self.names, self.stopped = list(parts), False
        self._found = [_Found() for _ in parts]
        self._waiting = iter(list(zip(parts.items(), self._found, strict=True)))
        # One core is the reader's. Each other takes all the steps that it can get.
        for _ in range(min(len(parts), max(CORES - 1, 1))):
            Thread(target=all, args=[self._hashing()], daemon=True).start()

    def blocks(self) -> Iterator[Block]:
        """Each block, once it is hashed."""
        own = self._hashing()
        try:
            for found in self._found:
                while item := _next_in(found, own):
                    if isinstance(item, Exception):
                        raise item
                    yield item
        finally:
            self.stopped = True

    def _hashing(self) -> Iterator[bool]:
        """Hashes the parts that nobody has begun. It gives True after each block and each part."""
        for (name, part), found in self._waiting:
            try:
                for block in hashed_blocks(name, part):
                    if self.stopped:
                        return
                    found.put(block)
                    yield True
            except Exception as error:
                found.put(error)
            found.put(None)
            yield True


def _next_in(found: _Found, hashing: Iterator[bool]) -> Block | Exception | None:
    """Rather than wait, the reader hashes too: a block at a time, since a part may be endless."""
    while found.empty() and next(hashing, False):
        pass
    return found.get()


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
