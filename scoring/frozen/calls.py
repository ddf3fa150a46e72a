"""Answers, and the calls read from them, as entries beside people's forecasts."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from foreseal.schemas.arrays import Mask, offsets_of
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Reading
from foreseal.schemas.frozen.times import micros_column
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.counting import Counting, count_entries, effective_times
from foreseal.scoring.frozen.questions import Questions, questions_of


def count_forecasts(record: Record, questions: Questions) -> Counting:
    """Every forecast and withdrawal of a record. A reading with probabilities is a forecast."""
    state, entries = record.state, record.entries
    effective = effective_times(state, entries)
    if readings := [reading for reading in readings_of(record) if reading.call.ppb]:
        read = _count_calls(state, questions, readings, [r.call.ppb for r in readings])
        entries = Entries.join([entries, read.entries])
        order = np.argsort(entries.index, kind="stable")
        entries, effective = entries.take(order), np.append(effective, read.effective)[order]
    return count_entries(state, questions, entries, effective)


def count_winners(record: Record, questions: Questions) -> Counting:
    """The readings that name a winner and no probability, as forecasts certain of it."""
    readings = [reading for reading in readings_of(record) if reading.call.winner is not None]
    certainties = [
        [
            CERTAIN * (option == r.call.winner)
            for option in record.state.questions[r.question].options
        ]
        for r in readings
    ]
    return _count_calls(record.state, questions, readings, certainties)


def count_answers(record: Record, questions: Questions) -> Counting:
    """The record's answers, as entries without probabilities."""
    indexes = [index for index in record.state.judging.answers if index < record.inputs_before]
    answers = answer_entries(record.state, indexes)
    return count_entries(record.state, questions, answers, effective_times(record.state, answers))


def counted_answers(record: Record) -> list[int]:
    counting = count_answers(record, questions_of(record))
    return list(counting.entries.index[counting.counts].tolist())


def readings_of(record: Record) -> list[Reading]:
    """The readings of the record's answers on the record's questions, in the answers' order."""
    readings, ids = record.state.judging.readings, record.state.question_ids
    return [
        readings[answer, question]
        for answer, question in sorted(readings)
        if max(answer, ids.defined[ids.numbers[question]]) < record.inputs_before
    ]


def once_known(state: State, question: str, recorded: str) -> bool:
    """By the earliest `known` ever recorded, so that no correction can lift the mark."""
    return question in state.first_known and recorded >= state.first_known[question]


def read_after_outcome(record: Record, among: Mask) -> int:
    """How many readings on these questions were made or corrected with the outcome known."""
    state = record.state
    return sum(
        once_known(state, reading.question, reading.recorded)
        for reading in readings_of(record)
        if among[state.question_ids.numbers[reading.question]]
    )


def _count_calls(
    state: State, questions: Questions, readings: list[Reading], ppb: Sequence[Sequence[int]]
) -> Counting:
    answers = answer_entries(state, [reading.answer for reading in readings])
    calls = structs.replace(
        answers,
        kind=np.full(len(readings), EntryKind.forecast, np.int8),
        question=np.array([state.question_ids.numbers[r.question] for r in readings], np.int32),
        offsets=offsets_of(np.array([len(row) for row in ppb], np.int64)),
        ppb=np.array([value for row in ppb for value in row], np.int32),
    )
    # A seal closes the past of the question that is called, as well as of the one answered.
    effective = np.maximum(effective_times(state, answers), effective_times(state, calls))
    return count_entries(state, questions, calls, effective)


def answer_entries(state: State, indexes: list[int]) -> Entries:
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
        ppb=np.empty(0, np.int32),
    )
