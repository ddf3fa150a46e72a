"""The tables of a ledger file, layout by layout. A released layout is frozen: add another."""

import re
import sqlite3
from contextlib import closing
from functools import cache

APPLICATION_ID = int.from_bytes(b"Fsel")

_FIRST = """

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
"""
# For each later layout, in order: the statements that make it from the one before. None may touch
# `chunks`. Reading never migrates, so what reads a new table must do without it in an older file.
MIGRATIONS: list[list[str]] = [
    [
        # Private, like the aliases: a hash of each address and rationale that was erased.
        "CREATE TABLE erased (mark BLOB PRIMARY KEY) WITHOUT ROWID",
        # The lines of hidden forecasts' openings, in the order of the log, from the event `first`.
        "CREATE TABLE openings (first INTEGER PRIMARY KEY, lines BLOB NOT NULL)",
    ],
    [
        # Private, and in no backup: the hash of each invitation's secret. With no forecaster, it
        # admits as many strangers as it has places left.
        "CREATE TABLE invitations (hash BLOB PRIMARY KEY, forecaster TEXT,"
        " places INTEGER NOT NULL, expires INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE INDEX invitations_by_forecaster ON invitations (forecaster)",
    ],
]
LATEST_LAYOUT = 1 + len(MIGRATIONS)

_WORD = re.compile(r"""'[^']*'|"[^"]*"|\w+|\S""", re.ASCII)


def create_tables(connection: sqlite3.Connection, layout: int = LATEST_LAYOUT) -> None:
    """Gives an empty database a layout."""
    later = "".join(f"{sql};" for migration in MIGRATIONS[: layout - 1] for sql in migration)
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {layout};"
    connection.executescript(f"PRAGMA page_size = 16384; BEGIN; {marks} {_FIRST} {later} COMMIT;")


def migrate(connection: sqlite3.Connection, layout: int) -> None:
    """Brings a file from an older layout to the latest, inside the caller's transaction."""
    # It imports pandas wherever that is installed, which takes longer than most commands do.
    from sqlite_utils import Database, Migrations

    migrations = Migrations("foreseal")
    for number in range(layout + 1, LATEST_LAYOUT + 1):

        @migrations(name=f"layout {number}")
        def apply(database: Database, number: int = number) -> None:
            for sql in [*MIGRATIONS[number - 2], f"PRAGMA user_version = {number}"]:
                database.execute(sql)

    migrations.apply(Database(connection, recursive_triggers=False, execute_plugins=False))


def changed_definitions(connection: sqlite3.Connection, layout: int) -> list[str]:
    """The tables, views and triggers that are not as the layout has them.

    Ask this first: a view in a table's place could run for ever, and someone else's trigger could
    alter what a commit signs. Tables and views that were only added do no harm.
    """
    found, own = _definitions(connection), _own_definitions(layout)
    changed = {name for kind, name, _ in own - found if kind != "trigger"}
    return sorted(changed | {name for kind, name, _ in found - own if kind == "trigger"})


def _definitions(connection: sqlite3.Connection) -> set[tuple[str, str, str]]:
    """Spacing is no part of a definition."""
    rows = connection.execute("SELECT type, name, sql FROM sqlite_master WHERE type != 'index'")
    return {(kind, name, " ".join(_WORD.findall(str(sql)))) for kind, name, sql in rows}


@cache
def _own_definitions(layout: int) -> set[tuple[str, str, str]]:
    with closing(sqlite3.connect(":memory:")) as blank:
        create_tables(blank, layout)
        return _definitions(blank)
