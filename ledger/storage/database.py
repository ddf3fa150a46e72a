"""A ledger file as an SQLite database: opening it, its transactions, and its errors in words."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path, PurePath
from typing import Any, Self, cast
from urllib.parse import quote

from foreseal.ledger.storage import durable, layouts
from foreseal.ledger.storage.durable import PRIVATE
from foreseal.schemas.errors import ForesealError, Invalid, Refused

# How long a writer waits for the ones before it, in seconds.
PATIENCE = 600
REBUILD = "`foreseal restore NEW --from COPY` rebuilds it from a backup or a snapshot."
_SETTINGS = """
PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
"""
_connections = count()


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        with suppress(sqlite3.Error):
            self.close()


class Database:
    """A ledger file, open for any number of threads. It trusts nothing that the file holds."""

    def __init__(self, path: Path, *, name: Path | None = None) -> None:
        """Opens a file that exists. Messages call it `name`, if that is given."""
        self.path = name or path
        self._uri, self._threads = uri_of(path.absolute()), threading.local()

    @property
    def _db(self) -> sqlite3.Connection:
        """This thread's connection. A shared one would show readers a write that is half done."""
        if not hasattr(self._threads, "connection"):
            connection = _Connection(
                self._uri, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=True
            )
            connection.executescript(_SETTINGS)
            self._threads.connection, self._threads.number = connection, next(_connections)
        return cast(_Connection, self._threads.connection)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Opens a ledger file of any layout that this release knows, and changes nothing."""
        if path.is_dir():
            raise Refused(f"{path} is a folder. This needs the ledger: a snapshot is read-only.")
        if not path.exists():
            raise Refused(
                f"There is no ledger or snapshot at {path}. Check the path; `init` makes a ledger.",
                code="not-found",
            )
        store = cls(path)
        if store.one("PRAGMA application_id") != layouts.APPLICATION_ID:
            raise Invalid(f"{path} is not a Foreseal ledger.", code="bad-file")
        store.layout()
        return store

    @classmethod
    @contextmanager
    def creating(cls, path: Path) -> Iterator[Self]:
        """Makes an empty ledger file, which appears at `path` only if the block ends well."""
        if path.exists() or path.is_symlink():
            raise Refused(
                f"{path} already exists, and was left as it is. Choose another name.", code="exists"
            )
        # SQLite would play an old file's journal back into the new one.
        if Path(f"{path}-journal").exists():
            raise Refused(
                f"{path}-journal belongs to an earlier ledger of this name. Keep it beside that "
                "ledger, under that ledger's name, or delete it if the ledger is gone.",
                code="exists",
            )
        durable.make_folder(path.parent)
        if not os.access(path.parent, os.W_OK):
            raise Refused(f"{path} cannot be made: its folder is not writable.", code="storage")
        scratch = durable.scratch_beside(path)
        try:
            durable.write_new(scratch, [], mode=PRIVATE)
            store = cls(scratch, name=path)
            try:
                with store._errors():
                    layouts.create_tables(store._db)
                yield store
            finally:
                store.close()
            if path.exists():
                raise Refused(
                    f"{path} was made by something else meanwhile, and was left as it is.",
                    code="exists",
                )
            durable.keep_out_of_git(path, "-journal")
            durable.move(scratch, path)
        except BaseException:
            for stray in (scratch, Path(f"{scratch}-journal")):
                with suppress(OSError):
                    stray.unlink()
            raise

    def close(self) -> None:
        """Closes this thread's connection."""
        if connection := vars(self._threads).pop("connection", None):
            connection.close()

    def layout(self) -> int:
        """The number of the file's layout."""
        if not 1 <= (layout := int(self.one("PRAGMA user_version"))) <= layouts.LATEST_LAYOUT:
            raise Invalid(f"{self.path} needs a newer Foreseal.", code="newer-format")
        return layout

    def version(self) -> tuple[int, int]:
        """A value that stays the same only while this thread alone writes to the file."""
        return int(self.one("PRAGMA data_version")), self._threads.number

    @property
    def may_block_readers(self) -> bool:
        """Whether other threads may have to wait for this one's transaction to end."""
        return self._db.in_transaction and self._db.total_changes > 0

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        """Holds the write lock. An older layout is migrated with the write, or not at all."""
        # Until a transaction outgrows the cache, it does not hold up readers. It only slows a read.
        self.run("PRAGMA cache_size = -32000")
        self.run("BEGIN IMMEDIATE")
        try:
            if (layout := self.layout()) < layouts.LATEST_LAYOUT:
                self.require_own_tables()
                with self._errors():
                    layouts.migrate(self._db, layout)
            yield
            if keep:
                self.run("COMMIT")
        finally:
            if self._db.in_transaction:
                self.run("ROLLBACK")

    def changed_definitions(self) -> list[str]:
        """The names of the tables, views and triggers that someone has changed."""
        with self._errors():
            return layouts.changed_definitions(self._db, self.layout())

    def require_own_tables(self) -> None:
        """Refuses a file whose definitions were changed."""
        if names := ", ".join(self.changed_definitions()):
            raise Invalid(
                f"{self.path} has tables or triggers that were changed: {names}. {REBUILD}"
            )

    def scrub(self) -> None:
        """Rewrites the file from its rows. `secure_delete` misses copies left by page splits."""
        self.run("VACUUM")

    def run(self, sql: str, *values: object) -> list[Any]:
        """Runs a statement, and gives all its rows, so that no read holds the lock for long."""
        with self._errors():
            return self._db.execute(sql, values).fetchall()

    def one(self, sql: str, *values: object) -> Any:
        """The first value that a query gives, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        """Runs a statement for each row, and says how many rows it changed."""
        with self._errors():
            return self._db.executemany(sql, rows).rowcount

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise _explained(self.path, error) from error


@contextmanager
def locked(folder: Path, *, busy: str | None = None) -> Iterator[None]:
    """Locks a folder. SQLite's file lock works everywhere, and dies with its process.

    Given `busy`, it does not wait for another holder, and refuses in those words.
    """
    if not os.access(folder, os.W_OK):
        raise Refused(
            f"{folder} must be a writable folder: what is signed is remembered there.",
            code="storage",
        )
    path = folder / "lock"
    with ExitStack() as held:
        try:
            lock = sqlite3.connect(path, timeout=0 if busy else PATIENCE, isolation_level=None)
            held.enter_context(closing(lock))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if busy and error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Refused(busy, code="conflict") from None
            raise Refused(
                f"{path}: {error}. Mend that, then repeat the command.", code="storage"
            ) from None
        yield


def uri_of(path: PurePath) -> str:
    """An absolute path as SQLite opens it. It takes no host, so a network path's is in the path."""
    text = path.as_posix()
    return f"file://{quote(os.fsencode(text if text.startswith('/') else f'/{text}'))}?mode=rw"


def _explained(path: Path, error: sqlite3.Error) -> ForesealError:
    kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    if kind == "SQLITE_NOTADB":
        cause = f"{path} is not a Foreseal ledger, or a snapshot's unpacked folder."
        return Invalid(cause, code="bad-file")
    if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_DBMOVED":
        return Refused(
            f"{path} was moved or replaced while it was open. Start again.", code="storage"
        )
    remedy = {
        "SQLITE_FULL": "Free some disk space, then repeat the command.",
        "SQLITE_IOERR": "Check the disk and its free space, then repeat the command.",
        "SQLITE_BUSY": "Another program has held it for ten minutes; repeat when that is done.",
        "SQLITE_READONLY": "The file and its folder must be writable.",
        "SQLITE_CANTOPEN": "The file must be readable, and to record, its folder writable.",
    }.get(kind)
    if remedy:
        return Refused(f"{path}: {error}. {remedy}", code="storage")
    return Invalid(f"{path} is damaged: {error}. {REBUILD}")
