"""What tests share. Every ledger, name and forecast made here is invented."""

import os
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
# The installed command, for tests that need a process of its own.
FORESEAL = str(Path(sys.executable).with_name("foreseal"))
# The worked example of docs/scoring.md: each forecast's day, forecaster and probability of Yes.
WORKED = [(1, "A", 0.9), (1, "B", 0.25), (4, "A", 0.95), (4, "B", 0.2), (6, "C", 0.99)]


def require(present, reason):
    """Skips a test that lacks something from outside, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path):
    """A file of outside data or test vectors, which are kept beside the project."""
    require((SHARED / path).exists(), f"needs ../shared/{path}")
    return SHARED / path


def program(name):
    require(shutil.which(name), f"needs the program {name}")
    return shutil.which(name)


class Clock:
    """Stands still until it is set. Day 1 is 1 March 2026."""

    def __init__(self):
        self.now = day(1)

    def __call__(self):
        return self.now

    def to(self, number, hour=0):
        self.now = day(number, hour)


def day(number, hour=0):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number - 1, hours=hour)


def by_name(board):
    return {row.forecaster: row for row in board.leaderboard}
