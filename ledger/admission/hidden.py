"""Admits hidden forecasts, and says whose openings are due."""

from collections.abc import Sequence
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.entries import Entries
from foreseal.schemas.frozen.events import Entry
from foreseal.schemas.frozen.openings import Opening, signed_commitments
from foreseal.schemas.frozen.times import NEVER
from foreseal.schemas.state import State


class Openings(NamedTuple):
    """Openings in the order of the log, and the commitment that each one's line gives."""

    found: Sequence[Opening] = ()
    commitments: Sequence[str] = ()


class Matched(NamedTuple):
    """For a run of entries: where each has its values, and the indexes of the hidden ones."""

    values: Sequence[Entry | Opening]
    committed: Ints
    # By index: the faults of events, and of openings.
    faults: dict[int, str]
    wrong: dict[int, str]


def as_signed(openings: Openings, indexes: Ints) -> Openings:
    """The same openings. Those at these indexes have the commitments that were signed."""
    signed = set(indexes.tolist())
    own = iter(signed_commitments([o for o in openings.found if o.index in signed]))
    pairs = zip(*openings, strict=True)
    return Openings(openings.found, [next(own) if o.index in signed else c for o, c in pairs])


def matched(events: Sequence[Entry], index: Ints, openings: Openings) -> Matched:
    """Pairs entries with their openings. One that has none stands for itself, with no values."""
    promised, indexes = [event.commitment for event in events], index.tolist()
    committed = index[np.array(promised, bool)]
    faults = {}
    if [e for e in events if e.ppb or e.quantiles or e.decimals]:
        both = (e.commitment and (e.ppb or e.quantiles or e.decimals) for e in events)
        cause = "a hidden forecast has no values in its line"
        faults = dict.fromkeys(compress(indexes, both), cause)

    # Most runs are hidden and opened throughout.
    if promised == openings.commitments and _are_of(openings.found, events, indexes):
        return Matched(openings.found, committed, faults, {})
    values, rows, wrong = list[Entry | Opening](events), dict(zip(indexes, count())), {}
    for opening, commitment in zip(*openings, strict=True):
        row = rows.get(at := opening.index)
        if row is None or promised[row] is None:
            wrong[at] = f"event {at} is no hidden forecast"
        elif commitment != promised[row] or not _are_of([opening], [events[row]], [at]):
            wrong[at] = f"it is not the opening that event {at} commits to"
        else:
            values[row] = opening
    return Matched(values, committed, faults, wrong)


def _are_of(openings: Sequence[Opening], events: Sequence[Entry], indexes: list[int]) -> bool:
    return not [
        o
        for o, event, index in zip(openings, events, indexes, strict=True)
        if o.index != index
        or o.question != event.question
        or o.forecaster != event.forecaster
        or not (o.ppb or o.quantiles)
    ]


def rule_faults(state: State, committed: Ints) -> dict[int, str]:
    """By index: the hidden forecasts that came while the rules hid nothing."""
    since, hiding = zip(
        *((at, bool(r.reveal)) for at, r in state.past_rules or [(0, state.rules)]), strict=True
    )
    unruled = committed[~np.array(hiding)[np.searchsorted(since, committed) - 1]]
    return dict.fromkeys(unruled.tolist(), "a forecast is hidden only under the rule `reveal`")


def reveal(state: State, seal: int, recorded: str) -> None:
    """Notes the questions that are no longer open at a seal. They stay revealed for good."""
    if any(rules.reveal for _, rules in state.past_rules):
        over = (id for id in state.questions if state.status(id, recorded) != "open")
        state.revealed = dict.fromkeys(over, seal) | state.revealed


def revealed_at(state: State) -> Ints:
    """By question number: the index of the seal from which its openings are published, or NEVER."""
    return np.array([*(state.revealed.get(id, NEVER) for id in state.questions), NEVER], np.int64)


def due(state: State, entries: Entries, seal: int) -> Mask:
    """Which entries are on the questions that a seal, or one before it, has revealed."""
    return np.asarray((entries.index < seal) & (revealed_at(state)[entries.question] <= seal))
