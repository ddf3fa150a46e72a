"""Which forecasts count, from when, and under whose name."""

from enum import IntEnum

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.frozen.changes import Exclude, Reinstate
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import NEVER, NOT_A_TIME, SECOND, micros
from foreseal.schemas.state import Entries, State
from foreseal.scoring.frozen.questions import Questions


class Status(IntEnum):
    """The names are those of Tally's fields."""

    counted = 0
    excluded = 1
    after_known = 2
    after_close = 3


class Excluded(IntEnum):
    no = 0
    with_import = 1
    by_itself = 2


class Counting(Struct, frozen=True):
    """Entries in log order, with a verdict on each."""

    entries: Entries
    effective: Ints
    # The forecaster's number after merges.
    account: Ints
    status: Ints

    @property
    def counts(self) -> Mask:
        counts: Mask = self.status == Status.counted
        return counts

    def tally(self, among: Mask | None = None) -> Tally:
        """Counts forecasts, not withdrawals."""
        forecasts = self.entries.widths > 0
        statuses = self.status[forecasts if among is None else forecasts & among]
        return Tally(*(int(np.count_nonzero(statuses == status)) for status in Status))


def effective_times(state: State, entries: Entries) -> Ints:
    """The latest of: the time claimed; recording less grace; the last seal the question was in."""
    graces = [NEVER if r.grace == "unlimited" else r.grace * SECOND for _, r in state.past_rules]
    effective = entries.recorded - _in_force(
        [index for index, _ in state.past_rules], graces, entries.index
    )
    np.maximum(effective, entries.made, out=effective)

    seals = list(state.seals.values())
    if seals and len(entries) and seals[0][0] < entries.index.max():
        at = [-1, *(index for index, _ in seals)]
        times = [NOT_A_TIME, *(micros(seal.recorded) for _, seal in seals)]
        existed = state.question_ids.defined_at(entries.question) < _in_force(at, at, entries.index)
        np.maximum(effective, _in_force(at, times, entries.index), out=effective, where=existed)
    return effective


def count_entries(
    state: State, questions: Questions, entries: Entries, effective: Ints
) -> Counting:
    numbers = state.forecaster_ids.numbers
    accounts = np.arange(len(numbers), dtype=np.int32)
    for name in state.merges:
        accounts[numbers[name]] = numbers[state.account(name)]
    account = accounts[entries.forecaster] if state.merges else entries.forecaster

    status = np.zeros(len(entries), np.int8)
    status[effective >= questions.closes[entries.question]] = Status.after_close
    status[effective >= questions.known[entries.question]] = Status.after_known
    status[excluded_events(state, entries.index)] = Status.excluded
    if state.excluded_forecasters:
        barred = np.zeros(len(numbers), bool)
        barred[[numbers[name] for name in state.excluded_forecasters]] = True
        status[barred[entries.forecaster] | barred[account]] = Status.excluded
    return Counting(entries, effective, account, status)


def exclusions(state: State, index: Ints) -> Ints:
    """How corrections leave each of these ascending indexes."""
    found = np.zeros(len(index), np.int8)
    starts, stops = np.searchsorted(index, np.array(state.exclusion_bounds)).reshape(-1, 2).T
    for at in np.flatnonzero(starts < stops).tolist():
        apply_exclusion(state.exclusions[at], found[starts[at] : stops[at]])
    return found


def apply_exclusion(change: Exclude | Reinstate, covered: Ints) -> None:
    out = isinstance(change, Exclude)
    if change.whole_import:
        covered[covered != Excluded.by_itself] = Excluded.with_import if out else Excluded.no
    else:
        covered[:] = Excluded.by_itself if out else Excluded.no


def excluded_events(state: State, index: Ints) -> Mask:
    return exclusions(state, index).astype(bool)


def _in_force(since: list[int], values: list[int], index: Ints) -> Ints:
    """For each index, the value of the last step that starts before it."""
    if len(values) == 1:
        return np.array(values)
    return np.array(values)[np.searchsorted(since, index) - 1]
