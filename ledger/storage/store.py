"""The ledger file: one SQLite database. This module holds its SQL and trusts none of it.

The standard library's driver is used directly, because sqlite-utils imports pandas wherever that
is installed, which alone takes longer than appending an event.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec

from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, leaf_hashes, root_of, split_lines
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.keyring import PATIENCE, PRIVATE
from foreseal.ledger.storage.source import BLOCK_BYTES
from foreseal.schemas.errors import ForesealError, Invalid, Problem, Refused
from foreseal.schemas.frozen.codec import decode_line
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.fields import Text, text_hash

APPLICATION_ID = int.from_bytes(b"Fsel")
LAYOUT = 1

_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {LAYOUT};

-- The log. A chunk is the lines of events [first, first + count), and lies within one page.
CREATE TABLE chunks (first INTEGER PRIMARY KEY, count INTEGER NOT NULL, lines BLOB NOT NULL);
CREATE TRIGGER chunks_stay BEFORE UPDATE ON chunks
  BEGIN SELECT RAISE(ABORT, 'events are never changed: record a correction'); END;
CREATE TRIGGER chunks_remain BEFORE DELETE ON chunks
  BEGIN SELECT RAISE(ABORT, 'events are never removed: record a correction'); END;
CREATE TABLE head (id INTEGER PRIMARY KEY CHECK (id = 0), checkpoint BLOB NOT NULL, tag BLOB);
CREATE TABLE seals (name TEXT PRIMARY KEY, checkpoint BLOB NOT NULL, scores BLOB NOT NULL);

-- Beside the log. Aliases are private, and never reach a snapshot.
CREATE TABLE texts (hash TEXT PRIMARY KEY, salt TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE aliases (alias TEXT PRIMARY KEY, pseudonym TEXT NOT NULL UNIQUE);

-- Derived from the log, and rebuilt from it when in doubt.
CREATE TABLE nodes (first INTEGER, count INTEGER, hash BLOB NOT NULL, PRIMARY KEY (count, first))
  WITHOUT ROWID;
CREATE TABLE folded (first INTEGER PRIMARY KEY, indexes BLOB NOT NULL, lines BLOB NOT NULL);
CREATE TABLE streams (question INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX streams_by_question ON streams (question);

CREATE VIEW events AS
  SELECT chunks.first + line.key AS "index",
         json_extract(line.value, '$.type') AS type,
         json_extract(line.value, '$.recorded') AS recorded,
         line.value AS event
  FROM chunks,
       json_each('[' || replace(rtrim(CAST(lines AS TEXT), char(10)), char(10), ',') || ']')
         AS line;
COMMIT;
"""
_DEFINITIONS = "SELECT type, name, sql FROM sqlite_master WHERE type != 'index'"
REBUILD = "`foreseal restore NEW --from COPY` rebuilds it from a backup or a snapshot."


class Store:
    def __init__(self, path: Path, *, name: Path | None = None) -> None:
        """Opens a file that exists. Messages call it `name`, if that is given."""
        self.path = name or path
        with self._errors():
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                timeout=PATIENCE,
                isolation_level=None,
                check_same_thread=False,
            )
        for pragma in (
            "trusted_schema = OFF",
            "synchronous = EXTRA",
            "fullfsync = ON",
            "secure_delete = ON",
            # Until a transaction outgrows the cache, it does not hold up readers.
            "cache_size = -32000",
        ):
            self.run(f"PRAGMA {pragma}")

    @classmethod
    def open(cls, path: Path) -> Self:
        if path.is_dir():
            raise Refused(f"{path} is a folder. This needs the ledger: a snapshot is read-only.")
        if not path.exists():
            raise Refused(
                f"There is no ledger or snapshot at {path}. Check the path; `init` makes a ledger."
            )
        store = cls(path)
        if store.one("PRAGMA application_id") != APPLICATION_ID:
            raise Invalid(f"{path} is not a Foreseal ledger.")
        if store.one("PRAGMA user_version") != LAYOUT:
            raise Invalid(f"{path} needs a newer Foreseal.")
        return store

    @classmethod
    @contextmanager
    def creating(cls, path: Path) -> Iterator[Self]:
        """An empty store, which appears at `path` only if the block ends well."""
        if path.exists() or path.is_symlink():
            raise Refused(f"{path} already exists, and was left as it is. Choose another name.")
        # SQLite would play an old file's journal back into the new one.
        if Path(f"{path}-journal").exists():
            raise Refused(
                f"{path}-journal belongs to an earlier ledger of this name. Keep it beside that "
                "ledger, under that ledger's name, or delete it if the ledger is gone."
            )
        durable.make_folder(path.parent)
        if not os.access(path.parent, os.W_OK):
            raise Refused(f"{path} cannot be made: its folder is not writable.")
        scratch = durable.scratch_beside(path)
        try:
            durable.write_new(scratch, [], mode=PRIVATE)
            store = cls(scratch, name=path)
            try:
                with store._errors():
                    store._db.executescript(_SCHEMA)
                yield store
            finally:
                store.close()
            if path.exists():
                raise Refused(
                    f"{path} was made by something else meanwhile, and was left as it is."
                )
            durable.move(scratch, path)
        except BaseException:
            for stray in (scratch, Path(f"{scratch}-journal")):
                with suppress(OSError):
                    stray.unlink()
            raise

    def close(self) -> None:
        self._db.close()

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self.close()

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            if keep:
                self.run("COMMIT")
        finally:
            if self._db.in_transaction:
                self.run("ROLLBACK")

    def changed_definitions(self) -> list[str]:
        """Ask this first: a view in a table's place could run for ever, and someone else's trigger
        could alter what a commit signs. Tables and views that were only added do no harm.
        """
        found, own = set(self.run(_DEFINITIONS)), _own_definitions()
        changed = {name for kind, name, _ in own - found if kind != "trigger"}
        return sorted(changed | {name for kind, name, _ in found - own if kind == "trigger"})

    def require_own_tables(self) -> None:
        if names := ", ".join(self.changed_definitions()):
            raise Invalid(
                f"{self.path} has tables or triggers that were changed: {names}. {REBUILD}"
            )

    def scrub(self) -> None:
        """Rewrites the file from its rows. `secure_delete` misses copies left by page splits."""
        self.run("VACUUM")

    def run(self, sql: str, *values: object) -> list[Any]:
        """All rows at once, so that no read holds the file's lock for long."""
        with self._errors():
            return self._db.execute(sql, values).fetchall()

    def one(self, sql: str, *values: object) -> Any:
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def many(self, sql: str, rows: Iterable[tuple[object, ...]]) -> int:
        """Returns how many rows were changed."""
        with self._errors():
            return self._db.executemany(sql, rows).rowcount

    def note(self) -> bytes:
        stored, note = self._end_and_note()
        if stored > Checkpoint.claimed_by(note).size:
            raise Invalid("the table chunks holds events that this checkpoint does not cover")
        return note

    def lines(self, first: int, stop: int) -> bytes:
        """The lines of the chunks that start in [first, stop)."""
        rows = self.run(
            "SELECT CAST(lines AS BLOB) FROM chunks WHERE first >= ? AND first < ? ORDER BY first",
            first,
            stop,
        )
        return b"".join([lines or b"" for (lines,) in rows])

    def page(self, number: int) -> bytes:
        return self.lines(number * PAGE, (number + 1) * PAGE)

    def event(self, index: int) -> Event | None:
        """What the file says an event is, if it can be read."""
        lines = split_lines(self.lines(index - index % PAGE, index + 1))
        return decode_line(lines[index % PAGE])[0] if index % PAGE < len(lines) else None

    def blocks(self, size: int) -> Iterator[bytes]:
        held: list[bytes] = []
        for first in range(0, size, PAGE):
            if not (lines := self.lines(first, min(first + PAGE, size))):
                break
            held.append(lines)
            if sum(map(len, held)) >= BLOCK_BYTES:
                yield b"".join(held)
                held = []
        if held:
            yield b"".join(held)

    def _end_and_note(self) -> tuple[int, bytes]:
        """Where the last chunk ends, and the checkpoint, read at one moment."""
        rows = self.run(
            "SELECT (SELECT first + count FROM chunks ORDER BY first DESC LIMIT 1),"
            " CAST(checkpoint AS BLOB) FROM head"
        )
        return (rows[0][0] or 0, rows[0][1] or b"") if rows else (0, b"")

    def add_chunk(self, first: int, count: int, lines: bytes) -> None:
        self.run("INSERT INTO chunks VALUES (?, ?, ?)", first, count, lines)

    def add_pages(self, first: int, roots: Iterable[bytes]) -> None:
        """Stores the roots of newly filled pages, and of the larger subtrees that they complete."""
        for page, root in enumerate(roots, first):
            count = 1
            while True:
                self.run("INSERT OR REPLACE INTO nodes VALUES (?, ?, ?)", page, count, root)
                if page // count % 2 == 0:
                    break
                page -= count
                root = root_of([self.node(page, count), root])
                count *= 2

    def node(self, first: int, count: int) -> bytes:
        sql = "SELECT CAST(hash AS BLOB) FROM nodes WHERE first = ? AND count = ?"
        return self.one(sql, first, count) or b""

    def tree(self) -> Tree:
        return Tree(self.node, lambda number: leaf_hashes(split_lines(self.page(number))))

    def texts(self) -> Iterator[tuple[str, Text | Problem]]:
        after = 0
        sql = "SELECT rowid, hash, salt, text FROM texts WHERE rowid > ? ORDER BY rowid LIMIT 256"
        while rows := self.run(sql, after):
            for after, *fields in rows:
                place = f"{self.path}, table texts, row {after}"
                try:
                    yield place, msgspec.convert(dict(zip(Text.__struct_fields__, fields)), Text)  # noqa: B905
                except msgspec.ValidationError as error:
                    yield place, Problem(f"the row is not a text ({error})", place)

    def text(self, digest: str) -> str | None:
        """None where the text is erased, withheld or damaged."""
        rows = self.run("SELECT salt, text FROM texts WHERE hash = ?", digest)
        return str(rows[0][1]) if rows and text_hash(*rows[0]) == digest else None

    def aliases(self) -> list[tuple[str, str]]:
        return self.run("SELECT alias, pseudonym FROM aliases")

    def scores(self, seal: str) -> bytes | None:
        scores: bytes | None = self.one(
            "SELECT CAST(scores AS BLOB) FROM seals WHERE name = ?", seal
        )
        return scores

    def place(self, index: int) -> str:
        return f"{self.path}, event {index}"

    def place_of_all(self) -> str:
        return f"{self.path}, table chunks"

    def place_of_note(self) -> str:
        return f"{self.path}, table head"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise _explained(self.path, error) from error


@cache
def _own_definitions() -> set[tuple[str, str, str]]:
    with closing(sqlite3.connect(":memory:")) as blank:
        return set(blank.executescript(_SCHEMA).execute(_DEFINITIONS))


def _explained(path: Path, error: sqlite3.Error) -> ForesealError:
    kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    if kind == "SQLITE_NOTADB":
        return Invalid(f"{path} is not a Foreseal ledger, or a snapshot's unpacked folder.")
    remedy = {
        "SQLITE_FULL": "Free some disk space, then repeat the command.",
        "SQLITE_IOERR": "Check the disk and its free space, then repeat the command.",
        "SQLITE_BUSY": "Another program has held it for ten minutes; repeat when that is done.",
        "SQLITE_READONLY": "The file and its folder must be writable.",
        "SQLITE_CANTOPEN": "The file must be readable, and to record, its folder writable.",
    }.get(kind)
    if remedy:
        return Refused(f"{path}: {error}. {remedy}")
    return Invalid(f"{path} is damaged: {error}. {REBUILD}")
