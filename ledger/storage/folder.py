"""Reads a folder that may come from anyone: plain files only, and none that lies outside it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

from foreseal.ledger.storage import blocks
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.limits import MAX_LINE


class Folder:
    """A snapshot's files, as bytes."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def in_events(self) -> list[str]:
        """All that the events folder shows, whether it belongs there or not."""
        return self.files_in("events")

    def files_in(self, folder: str) -> list[str]:
        """All that one of the snapshot's folders shows, in order."""
        if not self._stays_inside(folder):
            raise Invalid(f"{self.path / folder} is a link that leads out of the snapshot.")
        return sorted(f"{folder}/{path.name}" for path in (self.path / folder).glob("[!.]*"))

    @cached_property
    def event_files(self) -> list[str]:
        """The event files that are present, in order."""
        return [name for name in self.in_events if re.fullmatch(r"events/[0-9]{6}\.jsonl", name)]

    def has(self, name: str) -> bool:
        """Whether anything in the folder has this name."""
        return os.path.lexists(self.path / name)

    def read(self, name: str, limit: int) -> bytes:
        """A file's bytes, unless it is too large or lies outside the folder."""
        with self._open(name) as file:
            if (self.path / name).stat().st_size > limit:
                raise Invalid(f"the file is larger than the limit of {limit:,} bytes")
            return file.read()

    @contextmanager
    def naming(self, name: str) -> Iterator[None]:
        """Puts a file's path before any fault that the block finds."""
        try:
            yield
        except Invalid as error:
            raise Invalid(f"{self.path / name}: {error.summary}.", code=error.code) from None

    def _stays_inside(self, name: str) -> bool:
        # Unlike Path.resolve, realpath does not raise on a loop of links.
        return Path(os.path.realpath(self.path / name)).is_relative_to(self._real_path)

    @cached_property
    def _real_path(self) -> str:
        return os.path.realpath(self.path)

    def _open_named(self, name: str) -> BinaryIO:
        with self.naming(name):
            return self._open(name)

    def _open(self, name: str) -> BinaryIO:
        path = self.path / name
        if not self._stays_inside(name):
            raise Invalid("the file is a link that leads out of the snapshot")
        if not path.is_file():
            raise Invalid(f"the file is {'not a plain file' if path.exists() else 'missing'}")
        return path.open("rb")

    def parts(self) -> dict[str, blocks.Part]:
        """The event files, to be read in blocks."""
        return {name: partial(self.blocks_in, name) for name in self.event_files}

    def blocks_in(self, name: str) -> Iterator[tuple[bytes, blocks.Again]]:
        """A file's whole lines, in blocks. It ends at a line that has no end."""
        with self._open_named(name) as file:
            start, lines = 0, b"\n"
            while lines.endswith(b"\n"):
                # Finding the block's end first spares a copy of all that comes before it.
                stop = file.seek(start + blocks.BLOCK_BYTES - 1) + len(file.readline(MAX_LINE + 2))
                file.seek(start)
                if lines := file.read(stop - start):
                    yield lines, partial(self._read_at, name, start, len(lines))
                start += len(lines)

    def _read_at(self, name: str, offset: int, length: int) -> bytes:
        with self._open_named(name) as file:
            file.seek(offset)
            return file.read(length)
