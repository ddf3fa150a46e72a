import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import foreseal


@pytest.fixture
def copy_of(clock):
    """Copies a ledger's file, as a careless person would, and opens the copy."""
    return lambda ledger, name: foreseal.Ledger(shutil.copy(ledger, name), clock=clock)


@pytest.fixture
def edit():
    """Runs SQL on a ledger file behind Foreseal's back."""

    def edit(path, script):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(f"DROP TRIGGER chunks_stay; DROP TRIGGER chunks_remain; {script}")

    return edit


@pytest.fixture
def files_holding(tmp_path):
    """The names of the files that hold these words, anywhere in the test's folders."""
    return lambda words: sorted(
        os.path.relpath(path)
        for path in tmp_path.rglob("*")
        if path.is_file() and words.encode() in path.read_bytes()
    )


@pytest.fixture
def recovery_key(ledger):
    """The recovery key, moved out of the home as `init` advises."""
    return Path(shutil.move(ledger.keyring.recovery_file, "offline.secret"))


@pytest.fixture
def failing(monkeypatch):
    """Makes the next call of a function fail as a bad disk would."""

    def failing(owner, name):
        real = getattr(owner, name)

        def fail(*_, **__):
            monkeypatch.setattr(owner, name, real)
            raise OSError(5, "Input/output error")

        monkeypatch.setattr(owner, name, fail)

    return failing
