"""Invented migrations, on a ledger that was made before they existed."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.storage import layouts

ADD_TABLE = ["CREATE TABLE notes (name TEXT)", "INSERT INTO notes SELECT name FROM seals"]
ADD_COLUMN = [f"ALTER TABLE {name} ADD COLUMN note TEXT" for name in ("notes", "head", "folded")]


@pytest.fixture
def upgrade(monkeypatch):
    """Call it to become a release that has these further migrations."""
    released = layouts.MIGRATIONS

    def upgrade(*migrations):
        monkeypatch.setattr(layouts, "MIGRATIONS", [*released, *migrations])
        monkeypatch.setattr(layouts, "LATEST_LAYOUT", 1 + len(layouts.MIGRATIONS))
        layouts._own_definitions.cache_clear()

    yield upgrade
    layouts._own_definitions.cache_clear()


@pytest.fixture
def old(worked):
    foreseal.seal(worked, "first")
    return foreseal.Ledger(worked.path, clock=worked.clock)


def contents(ledger):
    with closing(sqlite3.connect(ledger.path)) as db:
        return [db.execute("PRAGMA user_version").fetchone(), *db.iterdump()]


def test_a_write_migrates_and_keeps_every_event(old, upgrade):
    board, lines = foreseal.score(old), old.store.page(0)
    upgrade(ADD_TABLE, ADD_COLUMN)
    foreseal.question(old, "later", opens="now")
    assert old.store.layout() == layouts.LATEST_LAYOUT
    assert old.store.run("SELECT name, note FROM notes") == [("first", None)]
    assert old.store.page(0).startswith(lines)
    assert foreseal.score(old).leaderboard == board.leaderboard
    assert foreseal.verify(old, since="snapshots/first")
    assert foreseal.verify(foreseal.init("new.ledger", origin="example.org/new"))


@pytest.mark.parametrize("done", range(3))
def test_a_fault_part_way_changes_nothing_and_can_be_mended(old, upgrade, done):
    before, statements = contents(old), [*ADD_TABLE, *ADD_COLUMN]
    # It passes on an empty database, and fails on one that has a seal.
    statements.insert(done + 1, "INSERT INTO seals SELECT * FROM seals")
    upgrade(statements[:2], statements[2:])
    with pytest.raises(foreseal.ForesealError):
        foreseal.question(old, "later", opens="now")
    assert contents(old) == before
    upgrade(ADD_TABLE, ADD_COLUMN)
    assert foreseal.question(old, "later", opens="now").added


def test_reading_a_dry_run_and_a_refusal_do_not_migrate(old, upgrade):
    before = Path(old.path).read_bytes()
    upgrade(ADD_TABLE)
    assert foreseal.verify(old)
    assert foreseal.receipt(old, 3).index == 3
    foreseal.exclude(old, forecaster="A", reason="invented", dry_run=True)
    with pytest.raises(foreseal.Refused):
        foreseal.forecast(old, "no-such-question", "A", 0.5)
    foreseal.backup(old, "copy.ledger")
    assert Path(old.path).read_bytes() == before
    assert foreseal.Ledger("copy.ledger").store.layout() == layouts.LATEST_LAYOUT


def test_an_earlier_release_names_the_cause(old, upgrade):
    upgrade(ADD_TABLE)
    foreseal.question(old, "later", opens="now")
    upgrade()
    with pytest.raises(foreseal.Invalid, match="needs a newer Foreseal"):
        foreseal.score(old.path)
