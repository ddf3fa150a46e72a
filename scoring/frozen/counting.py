"""Which forecasts count, from when, and under whose name."""

from enum import IntEnum

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.frozen.changes import Exclude, Reinstate
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import NEVER, NOT_A_TIME, SECOND, micros
from foreseal.schemas.state import State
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
        """How many of the entries count, withdrawals aside."""
        rows = slice(None) if among is None else among
        return tally_of(self.entries.kind[rows], self.status[rows])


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
    """Decides whether each entry counts, and under whose name."""
    account, numbers = entries.forecaster, state.forecaster_ids.numbers
    if state.merges:
        accounts = np.arange(len(numbers), dtype=np.int32)
        for name in state.merges:
            accounts[numbers[name]] = numbers[state.account(name)]
        account = accounts[account]
    rows = entries.index, entries.question, entries.forecaster, effective
    return Counting(entries, effective, account, statuses(state, questions, *rows))


def statuses(
    state: State, questions: Questions, index: Ints, question: Ints, who: Ints, effective: Ints
) -> Ints:
    """The Status of entries in log order. `question` is each one's row in `questions`."""
    status = np.zeros(len(index), np.int8)
    status[effective >= questions.closes[question]] = Status.after_close
    status[effective >= questions.known[question]] = Status.after_known
    status[excluded_events(state, index)] = Status.excluded
    if barred := state.excluded_forecasters:
        names = barred | {name for name in state.merges if state.account(name) in barred}
        numbers = [state.forecaster_ids.numbers[name] for name in names]
        status[np.isin(who, numbers, kind="table")] = Status.excluded
    return status


def tally_of(kind: Ints, status: Ints) -> Tally:
    """Counts entries by their status, withdrawals aside."""
    status = status[kind != EntryKind.withdrawal]
    return Tally(**{each.name: int(np.count_nonzero(status == each)) for each in Status})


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
