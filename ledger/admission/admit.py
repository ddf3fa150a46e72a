"""`admit`: the one gate that every append and every replay goes through."""

from collections.abc import Sequence
from itertools import chain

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
from foreseal.ledger.admission.entries import entry_faults, numbered
from foreseal.ledger.admission.fold import Inadmissible
from foreseal.ledger.admission.hidden import Openings, rule_faults
from foreseal.ledger.admission.parting import Parted, parted
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.events import Event, Folded, Genesis, Rotation, subject_of
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.state import State

_FOLDS = questions.FOLDS | tournament.FOLDS | custody.FOLDS | judging.FOLDS | clock.FOLDS
_FOLDS |= enrolment.FOLDS | answers.FOLDS
_NONE = Openings()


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
    return admit_parted(state, parted(events, state.size, openings))


def admit_parted(state: State, run: Parted) -> Admitted:
    """`admit`, for events that have been taken apart already."""
    faults, texts = dict[int, str](), dict(run.texts)
    folded: Folded = []
    for at, event in run.others:
        if cause := fold(state, at, event):
            faults[at] = cause
            continue
        folded.append((at, event))
        if event.text_fields:
            texts |= {digest: max(at, texts.get(digest, at)) for digest in event.text_hashes()}
    faults |= run.faults
    if len(run.committed):
        faults |= rule_faults(state, run.committed)
    entries = numbered(state, run)
    found = entry_faults(state, run, entries)
    if state.enrolments or run.signed.any():
        found = chain(found, enrolment.signing_faults(state, run, entries))
    for row, cause in found:
        faults.setdefault(int(entries.index[row]), cause)
    faults |= reversed(list(clock.order_faults(state, run.first, run.times)))
    state.size = run.first + len(run.times)
    return Admitted(entries, folded, texts, faults, run.committed, run.wrong_openings)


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
