"""`admit`: the one gate that every append and every replay goes through."""

from collections.abc import Sequence
from operator import attrgetter
from typing import cast

import numpy as np
from msgspec import Struct

from foreseal.ledger.admission import (
    answers,
    clock,
    custody,
    enrolment,
    judging,
    questions,
    tournament,
)
from foreseal.ledger.admission.entries import columns, entry_faults
from foreseal.ledger.admission.fold import Inadmissible
from foreseal.ledger.admission.hidden import Matched, Openings, as_signed, matched
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.events import (
    Entry,
    Event,
    Folded,
    Forecast,
    Genesis,
    Rotation,
    Withdrawal,
    subject_of,
)
from foreseal.schemas.frozen.times import micros, micros_column
from foreseal.schemas.state import State

_FOLDS = questions.FOLDS | tournament.FOLDS | custody.FOLDS | judging.FOLDS | clock.FOLDS
_FOLDS |= enrolment.FOLDS | answers.FOLDS
_NONE = Openings()
_ENTRY_TYPES = {Forecast, Withdrawal}
# `admit` names each optional field of a forecast, so that none goes unchecked.
assert Forecast.__struct_fields__[5:] == (
    "rationale",
    "untimed",
    "quantiles",
    "decimals",
    "commitment",
    "signature",
)


class Admitted(Struct, frozen=True):
    """A run of events, parted by what becomes of them. Each is known by its index in the log."""

    entries: Entries
    folded: Folded
    # Text hash → the index of the event that holds it.
    texts: dict[str, int]
    # Index → why the log may not hold that event. If there is any, discard the state.
    faults: dict[int, str]
    # The indexes of the hidden forecasts, opened or not.
    committed: Ints
    # An opening's index → why it cannot be taken.
    wrong_openings: dict[int, str]


def blank_state(genesis: Genesis) -> State:
    """The state before any event, ready to admit this genesis as the first."""
    return State(genesis, genesis.rules)


def admit(state: State, events: Sequence[Event], openings: Openings = _NONE) -> Admitted:
    """Checks the log's next events, one or many, and folds them into `state`.

    However a log is cut into runs, the verdicts and the state are the same.
    """
    first = state.size
    index = np.arange(first, first + len(events))
    times = recorded = micros_column([event.recorded for event in events])
    faults: dict[int, str] = {}
    folded: Folded = []
    texts: dict[str, int] = {}
    kind, untimed = np.full(len(events), EntryKind.forecast, np.int8), np.zeros(len(events), bool)
    # Most runs are plain forecasts throughout, and one quick pass shows it.
    odd = [
        e
        for e in events
        if type(e) is not Forecast
        or e.rationale
        or e.untimed
        or e.quantiles
        or e.decimals
        or e.signature
    ]
    quantiles = any(type(e) is Forecast and (e.quantiles or e.decimals) for e in odd)
    signed = any(getattr(e, "signature", None) for e in odd)
    if [e for e in odd if type(e) is not Forecast or e.rationale or e.untimed]:
        others = []
        for at, event in enumerate(events, first):
            if type(event) is Forecast or type(event) is Withdrawal:
                if type(event) is Withdrawal:
                    kind[at - first] = EntryKind.withdrawal
                if event.untimed:
                    untimed[at - first] = True
                if event.rationale:
                    texts[event.rationale] = at
                continue
            others.append(at - first)
            if cause := fold(state, at, event):
                faults.setdefault(at, cause)
                continue
            folded.append((at, event))
            if event.text_fields:
                texts |= dict.fromkeys(event.text_hashes(), at)
        if others:
            events = [event for event in events if type(event) in _ENTRY_TYPES]
            kept = np.delete(np.arange(len(index)), others)
            index, kind, untimed, recorded = index[kept], kind[kept], untimed[kept], recorded[kept]

    rows = cast(Sequence[Entry], events)
    hidden = Matched(rows, index[:0], {}, {})
    if openings.found or any(map(attrgetter("commitment"), rows)):
        hidden = matched(
            state, rows, index, as_signed(openings, rows, index) if signed else openings
        )
        faults |= hidden.faults
        quantiles = quantiles or bool([o for o in openings.found if o.quantiles or o.decimals])
    entries = columns(
        state, rows, hidden.values, index, kind, untimed, recorded, quantiles=quantiles
    )
    unopened = entries.hidden & np.isin(index, hidden.committed) if len(hidden.committed) else None
    for position, cause in entry_faults(state, rows, hidden.values, entries, unopened):
        faults.setdefault(int(index[position]), cause)
    if signed or state.enrolments:
        for position, cause in enrolment.signing_faults(state, rows, entries):
            faults.setdefault(int(index[position]), cause)

    faults |= reversed(list(clock.order_faults(state, first, times)))
    state.size = first + len(times)
    return Admitted(entries, folded, texts, faults, hidden.committed, hidden.wrong)


def fold(state: State, index: int, event: Event) -> str | None:
    """Applies an event that is not an entry, or leaves the state alone and says why not."""
    try:
        _FOLDS[type(subject_of(event))](state, index, event)
    except Inadmissible as refusal:
        return str(refusal)
    return None


def refold(folded: Folded, size: int) -> tuple[State, dict[int, str]]:
    """The state of a log of `size` events from its folded events alone, and any faults."""
    genesis = folded[0][1]
    assert isinstance(genesis, Genesis)
    state = blank_state(genesis)
    faults = {index: cause for index, event in folded if (cause := fold(state, index, event))}
    state.size, state.recorded = size, micros(folded[-1][1].recorded)
    return state, faults


def keys_of(folded: Folded) -> list[str]:
    """Every key of a log, from its genesis and rotations alone. Each must be authorised."""
    chain = [item for item in folded if isinstance(item[1], Genesis | Rotation)]
    if not chain or not isinstance(chain[0][1], Genesis):
        raise Invalid("the log does not start with a genesis")
    state, faults = refold(chain, 0)
    if faults:
        raise Invalid(faults[min(faults)])
    return state.keys
