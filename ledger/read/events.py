"""Looks up what the log itself holds: its events and its key. It loads none of the scoring."""

from collections.abc import Iterator
from itertools import starmap

import numpy as np

from foreseal.intake.names import find_question, unknown
from foreseal.ledger.history import History
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.read.changes import with_changes
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.frozen.codec import EVENT_TYPES, decode_lines
from foreseal.schemas.frozen.events import Event, Forecaster, Question, named_in
from foreseal.schemas.frozen.fields import type_of
from foreseal.schemas.results.events import Log, Logged

_KINDS = EntryKind.__members__


def log(
    source: SourceArg,
    *,
    type: str | None = None,
    question: str | None = None,
    forecaster: str | None = None,
    last: int | None = None,
) -> Log:
    """The events, in order: all of them, or the `last` few, or those that fit the filters."""
    history = load(source)
    state, entries = history.state, history.entries
    if type is not None and type not in EVENT_TYPES:
        raise unknown("event type", type, EVENT_TYPES)
    wanted = np.full(len(entries), True) if type is None else entries.kind == _KINDS.get(type, -1)
    folded = [item for item in history.folded if type in (None, type_of(item[1]))]
    if question is not None:
        question = find_question(state, question).id
        wanted &= entries.question == state.question_ids.numbers[question]
        folded = [item for item in folded if named_in(item[1], Question) == question]
    if forecaster is not None:
        name = history.forecaster(forecaster)
        wanted &= entries.forecaster == state.forecaster_ids.numbers[name]
        folded = [item for item in folded if named_in(item[1], Forecaster) == name]
    parts = (
        entries.index if wanted.all() else entries.index[wanted],
        np.array([at for at, _ in folded], np.int64),
    )

    def end_of(index: Ints) -> Ints:
        return index if last is None else index[max(len(index) - last, 0) :]

    shown = end_of(np.sort(np.concatenate(list(map(end_of, parts)))))
    quantities = {id: asked.quantity for id, asked in state.questions.items() if asked.quantity}
    return Log(with_changes(history, _events_at(history, shown)), sum(map(len, parts)), quantities)


def _events_at(history: History, index: Ints) -> Iterator[Logged]:
    """The events at these ascending indexes. A hidden forecast has its values if the source has."""
    events: dict[int, Event] = {}
    for part in np.split(index, np.flatnonzero(np.diff(index // PAGE)) + 1):
        if len(part):
            page = history.page(int(part[0]) // PAGE)
            lines = b"".join([page[row] + b"\n" for row in (part % PAGE).tolist()])
            events |= zip(part.tolist(), decode_lines(lines) or (), strict=True)
    return starmap(Logged, history.opened(events).items())


def public_key(source: SourceArg) -> str:
    """The verifier key in force: what a stranger passes to `verify`."""
    return load(source).state.keys[-1]
