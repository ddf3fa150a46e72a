"""Opens a ledger or a snapshot for reading. Opening verifies."""

from pathlib import Path

import numpy as np

from foreseal.intake.zones import calendar_between, ledger_days
from foreseal.ledger.replay import History, replay
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.schemas.arrays import Mask
from foreseal.schemas.frozen.times import NEVER
from foreseal.schemas.state import Record
from foreseal.scoring.frozen.days import Calendar
from foreseal.scoring.frozen.questions import Windows, questions_of, windows_of
from foreseal.scoring.frozen.tournament import Tournament

SourceArg = History | PathArg


def source_at(path: PathArg) -> Snapshot | Store:
    return Snapshot(Path(path)) if Path(path).is_dir() else Store.open(Path(path))


def load(source: SourceArg) -> History:
    """Checks and replays a ledger or snapshot. Pass the result on to ask many things of it."""
    if isinstance(source, History):
        return source
    opened = source_at(source)
    if isinstance(opened, Store):
        opened.require_own_tables()
    return replay(opened)


def public_key(source: SourceArg) -> str:
    """The verifier key in force: what a stranger passes to `verify`."""
    return load(source).state.keys[-1]


def tournament_of(record: Record, calendar: Calendar | None = None) -> Tournament:
    """Scoring's view of a record, with days from this machine's zone data unless given."""
    questions = questions_of(record)
    calendar = calendar or calendar_between(record.state.rules, *questions.span() or (0, 0))
    return Tournament(record, questions, calendar)


def windows_to_date(tournament: Tournament, chosen: Mask, *, until: int = 0) -> Windows:
    """Windows for the chosen questions, resolved or not.

    That of an unresolved question runs to the record's last event, or to `until` if that is later.
    """
    questions, record = tournament.questions, tournament.record
    latest = int(record.entries.recorded[-1:].max(initial=max(record.state.recorded, until)))
    so_far = np.where(questions.known == NEVER, np.maximum(questions.opens, latest) + 1, NEVER)
    ends = np.minimum(questions.ends(tournament.rules), so_far)
    span = (int(questions.opens[chosen].min()), int(ends[chosen].max())) if chosen.any() else (0, 0)
    return windows_of(questions, ledger_days(tournament.rules, *span), ends)
