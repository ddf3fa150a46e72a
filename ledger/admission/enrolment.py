"""Admits entrants' keys, and holds their entries to having a signature.

Whether a signature is good is checked when it is appended and by `verify`, not on every read.
"""

from collections.abc import Iterator

import numpy as np

from foreseal.ledger.admission.entries import UNKNOWN
from foreseal.ledger.admission.fold import Fold, Inadmissible, require, require_forecaster
from foreseal.ledger.admission.parting import Parted
from foreseal.ledger.log.keys import entrant_point
from foreseal.schemas.entries import Entries
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.events import Enrolment
from foreseal.schemas.state import State


def _enrol(state: State, index: int, enrolment: Enrolment) -> None:
    require_forecaster(state, name := enrolment.forecaster)
    require(enrolment.key not in state.key_owners, "the log has had this key before")
    try:
        entrant_point(enrolment.key)
    except Invalid as error:
        raise Inadmissible(error.summary) from None
    state.key_owners[enrolment.key] = name
    state.enrolments[name] = (*state.enrolments.get(name, ()), (index, enrolment.key))
    state.enrolled_at[state.forecaster_ids.numbers[name]] = state.enrolments[name][0][0]


def signing_faults(state: State, run: Parted, entries: Entries) -> Iterator[tuple[int, str]]:
    """The row and cause of each entry that lacks a signature, or has one with no key behind it."""
    rows = np.flatnonzero(entries.forecaster != UNKNOWN)
    enrolled = state.enrolled(entries.forecaster[rows], entries.index[rows])
    for row in rows[run.signed[rows] != enrolled].tolist():
        if run.signed[row]:
            yield row, f"the entry is signed, and {run.forecasters[row]!r} has enrolled no key"
        else:
            yield row, f"{run.forecasters[row]!r} has enrolled a key, and the entry is not signed"


FOLDS: dict[type, Fold] = {Enrolment: _enrol}
