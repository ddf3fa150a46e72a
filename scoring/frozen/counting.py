"""Which forecasts, answers and read calls count, from when, and under whose name."""

from bisect import insort
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from msgspec import Struct, structs

from foreseal.schemas.arrays import Ints, Mask, offsets_of
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.frozen.changes import Exclude, Reinstate
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Reading
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import DAY, NEVER, NOT_A_TIME, SECOND, micros, micros_column
from foreseal.schemas.state import ClockReset, Record, State
from foreseal.scoring.frozen.questions import Questions, questions_of


class Status(IntEnum):
    """Whether an entry counts, or why not. The names are those of Tally's fields."""

    counted = 0
    excluded = 1
    after_known = 2
    after_close = 3


class Excluded(IntEnum):
    """How a correction has excluded an entry."""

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
        """Which entries count."""
        counts: Mask = self.status == Status.counted.value
        return counts

    def take(self, rows: Ints | Mask) -> "Counting":
        """A copy of these rows."""
        return Counting(self.entries.take(rows), *(c[rows] for c in structs.astuple(self)[1:]))

    @staticmethod
    def joined(*parts: "Counting") -> "Counting":
        """The rows of all the parts, in log order."""
        entries, *columns = zip(*map(structs.astuple, parts), strict=True)
        whole = Counting(Entries.join(entries), *map(np.concatenate, columns))
        return whole.take(np.argsort(whole.entries.index, kind="stable"))

    def tally(self, among: Mask | None = None) -> Tally:
        """How many of the entries count, withdrawals aside."""
        rows = slice(None) if among is None else among
        return tally_of(self.entries.kind[rows], self.status[rows])


def effective_times(state: State, entries: Entries) -> Ints:
    """When entries take effect: at the claim, recording less grace or last seal, if later.

    They must be in log order. A forecaster who has enrolled gets no grace.
    """
    graces = [NEVER if r.grace == "unlimited" else r.grace * SECOND for _, r in state.past_rules]
    effective = entries.recorded - _in_force(
        [index for index, _ in state.past_rules], graces, entries.index
    )
    np.maximum(effective, entries.made, out=effective)
    if state.enrolments:
        signs = state.enrolled(entries.forecaster, entries.index)
        np.maximum(effective, entries.recorded, out=effective, where=signs)

    # From each index on: the last seal's own index, and its time.
    steps = [
        (-1, -1, NOT_A_TIME),
        *((at, at, micros(s.recorded)) for at, s in state.seals.values()),
    ]
    for reset in state.clock_resets:
        _, sealed, time = max(step for step in steps if step[0] < reset.index)
        insort(steps, (reset.index, sealed, min(time, reset.resumed)))
    if state.seals:
        since, seals, times = map(list, zip(*steps, strict=True))
        later = slice(np.searchsorted(entries.index, since[1]), None)
        index, sealed_out = entries.index[later], effective[later]
        defined = state.question_ids.defined_at(entries.question[later])
        existed = defined < _in_force(since, seals, index)
        np.maximum(sealed_out, _in_force(since, times, index), out=sealed_out, where=existed)
    for reset in state.clock_resets:
        _resume(reset, entries, effective)
    return effective


def _resume(reset: ClockReset, entries: Entries, effective: Ints) -> None:
    """A wrongly dated entry was there by the reset, and takes effect then: no earlier than it was.

    One that was too late stays so, and an outcome that was in the log stays ahead of later ones.
    """
    # Questions that were defined since share the last place.
    question = np.minimum(entries.question, len(reset.deadlines))
    in_time = effective < np.append(reset.deadlines, NEVER)[question]
    known, earlier = np.append(reset.outcomes, NOT_A_TIME)[question], entries.index < reset.index
    np.minimum(effective, reset.resumed, out=effective, where=earlier & in_time)
    np.maximum(effective, known, out=effective, where=~earlier)


def _count_entries(
    state: State, questions: Questions, entries: Entries, effective: Ints
) -> Counting:
    """Decides whether each entry counts, and under whose name."""
    if state.clock_resets:
        # A time that was claimed by a clock that ran ahead must not outrank later entries.
        entries = structs.replace(entries, made=np.minimum(entries.made, effective))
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
    late = np.flatnonzero(effective >= np.minimum(questions.closes, questions.known).take(question))
    known = effective[late] >= questions.known[question[late]]
    status[late] = np.where(known, Status.after_known, Status.after_close)
    status[excluded_events(state, index)] = Status.excluded
    if barred := state.excluded_forecasters:
        names = barred | {name for name in state.merges if state.account(name) in barred}
        numbers = [state.forecaster_ids.numbers[name] for name in names]
        status[np.isin(who, numbers, kind="table")] = Status.excluded
    return status


def tally_of(kind: Ints, status: Ints) -> Tally:
    """Counts entries by their status, withdrawals aside."""
    status = status[kind != EntryKind.withdrawal.value]
    return Tally(**{each.name: int(np.count_nonzero(status == each.value)) for each in Status})


def exclusions(state: State, index: Ints) -> Ints:
    """How corrections leave each of these ascending indexes."""
    found = np.zeros(len(index), np.int8)
    starts, stops = np.searchsorted(index, np.array(state.exclusion_bounds)).reshape(-1, 2).T
    for at in np.flatnonzero(starts < stops).tolist():
        apply_exclusion(state.exclusions[at], found[starts[at] : stops[at]])
    return found


def apply_exclusion(change: Exclude | Reinstate, covered: Ints) -> None:
    """Marks the entries that a correction covers."""
    out = isinstance(change, Exclude)
    if change.whole_import:
        covered[covered != Excluded.by_itself] = Excluded.with_import if out else Excluded.no
    else:
        covered[:] = Excluded.by_itself if out else Excluded.no


def excluded_events(state: State, index: Ints) -> Mask:
    """Which of these ascending indexes are excluded."""
    return exclusions(state, index).astype(bool)


def _in_force(since: list[int], values: list[int], index: Ints) -> Ints:
    """For each of some ascending indexes, the value of the last step that starts before it."""
    if len(values) == 1:
        return np.array(values)
    starts = np.searchsorted(index, since[1:], "right")
    return np.repeat(values, np.diff(starts, prepend=0, append=len(index)))


def count_forecasts(record: Record, questions: Questions) -> Counting:
    """Every forecast and withdrawal of a record. A reading with figures is a forecast."""
    state, entries = record.state, record.entries
    effective = effective_times(state, entries)
    readings = [r for r in readings_of(record) if r.call.ppb or r.call.quantiles]
    yields = yielding(record, questions)
    if readings := [r for r in readings if (r.answer, r.question) not in yields]:
        read = count_calls(state, questions, readings, [_figures(state, r) for r in readings])
        entries = Entries.join([entries, read.entries])
        order = np.argsort(entries.index, kind="stable")
        entries, effective = entries.take(order), np.append(effective, read.effective)[order]
    return _count_entries(state, questions, entries, effective)


def yielding(record: Record, questions: Questions) -> set[tuple[int, str]]:
    """The answer and question of each reading that yields to a forecast of the account's own."""
    return preceded(record, questions, [r for r in readings_of(record) if r.call.yields])


def preceded(record: Record, questions: Questions, readings: list[Reading]) -> set[tuple[int, str]]:
    """The answer and question of each of these readings that follows such a forecast.

    That is one that counts, and took effect no later. In a round: at most a day earlier.
    """
    state, entries = record.state, record.entries
    if not (len(entries) and readings):
        return set()
    calls = count_calls(state, questions, readings)
    own = _count_entries(state, questions, entries, effective_times(state, entries))
    rows = own.counts & (entries.kind == EntryKind.forecast) & np.isin(own.account, calls.account)

    def streams(of: Counting, rows: Mask | slice) -> list[list[int]]:
        columns = of.entries.question[rows], of.account[rows], of.effective[rows]
        return list(np.column_stack(columns).tolist())

    times = defaultdict(list)
    for question, account, time in streams(own, rows):
        times[question, account].append(time)
    return {
        (r.answer, r.question)
        for r, (question, account, time) in zip(readings, streams(calls, slice(None)), strict=True)
        for reach in [DAY if state.judging.answers[r.answer].round else NEVER]
        if any(0 <= time - earlier <= reach for earlier in times[question, account])
    }


def _figures(state: State, reading: Reading) -> Sequence[float]:
    quantity = state.questions[reading.question].quantity
    return reading.call.ppb or [quantity.number(v) for v in reading.call.quantiles if quantity]


def count_winners(record: Record, questions: Questions) -> Counting:
    """The readings that name a winner and no probability, as forecasts certain of it."""
    readings = [reading for reading in readings_of(record) if reading.call.winner is not None]
    asked = record.state.questions
    certainties = [
        [CERTAIN * (option == r.call.winner) for option in asked[r.question].options]
        for r in readings
    ]
    return count_calls(record.state, questions, readings, certainties)


def count_answers(record: Record, questions: Questions) -> Counting:
    """The record's answers, as entries without probabilities."""
    indexes = [index for index in record.state.judging.answers if index < record.inputs_before]
    answers = answer_entries(record.state, indexes)
    return _count_entries(record.state, questions, answers, effective_times(record.state, answers))


def counted_answers(record: Record) -> list[int]:
    """The indexes of the answers that count."""
    counting = count_answers(record, questions_of(record))
    return list(counting.entries.index[counting.counts].tolist())


def readings_of(record: Record) -> list[Reading]:
    """The readings of the record's answers on the record's questions, in the answers' order."""
    readings, ids = record.state.judging.readings, record.state.question_ids
    before = record.inputs_before
    later = {id for id, at in zip(ids.numbers, ids.defined, strict=True) if at >= before}
    return [readings[key] for key in sorted(readings) if key[0] < before and key[1] not in later]


def once_known(state: State, question: str, recorded: str) -> bool:
    """Whether a time is past the earliest `known` ever recorded, which no correction lifts."""
    return question in state.first_known and recorded >= state.first_known[question]


def read_after_outcome(record: Record, among: Mask) -> int:
    """How many readings on these questions were made or corrected with the outcome known."""
    state = record.state
    return sum(
        once_known(state, reading.question, reading.recorded)
        for reading in readings_of(record)
        if among[state.question_ids.numbers[reading.question]]
    )


def count_calls(
    state: State,
    questions: Questions,
    readings: list[Reading],
    figures: Sequence[Sequence[float]] = (),
) -> Counting:
    """Readings in their answers' order, as forecasts with these figures or with none."""
    figures = figures or [()] * len(readings)
    answers = answer_entries(state, [reading.answer for reading in readings])
    kind = np.float64 if any(reading.call.quantiles for reading in readings) else np.int32
    calls = structs.replace(
        answers,
        kind=np.full(len(readings), EntryKind.forecast, np.int8),
        question=np.array([state.question_ids.numbers[r.question] for r in readings], np.int32),
        offsets=offsets_of(np.array([len(row) for row in figures], np.int64)),
        cells=np.array([value for row in figures for value in row], kind),
    )
    # A seal closes the past of the question that is called, as well as of the one answered.
    effective = np.maximum(effective_times(state, answers), effective_times(state, calls))
    return _count_entries(state, questions, calls, effective)


def answer_entries(state: State, indexes: list[int]) -> Entries:
    """The answers at these indexes, as entries."""
    answers = [state.judging.answers[index] for index in indexes]
    return Entries(
        index=np.array(indexes, np.int64),
        kind=np.full(len(answers), EntryKind.answer, np.int8),
        question=np.array([state.question_ids.numbers[a.question] for a in answers], np.int32),
        forecaster=np.array(
            [state.forecaster_ids.numbers[answer.forecaster] for answer in answers], np.int32
        ),
        made=micros_column([answer.made for answer in answers]),
        untimed=np.zeros(len(answers), bool),
        recorded=micros_column([answer.recorded for answer in answers]),
        offsets=np.zeros(len(answers) + 1, np.int64),
        cells=np.empty(0, np.int32),
    )
