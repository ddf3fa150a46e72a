"""Winner accuracy where there are answers in words: what they name, and what they decline to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.frozen.changes import RespellOption
from foreseal.schemas.frozen.events import QuestionKind, subject_of
from foreseal.schemas.frozen.judging import Call, Reading
from foreseal.schemas.frozen.stated import catch_all
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.counting import (
    Counting,
    count_calls,
    count_winners,
    preceded,
    readings_of,
)
from foreseal.scoring.frozen.timelines import Timelines, winner
from foreseal.scoring.frozen.tournament import WINNER, Pairs, Tournament


class Naming(Struct, frozen=True):
    """The option that an answer names as the winner, or else the one that holds its leftover."""

    option: int
    wins: bool


# By answer's index and question number.
Namings = Mapping[tuple[int, int], Naming]


def with_named_winners(tournament: Tournament, chosen: Mask, pairs: Pairs) -> Pairs:
    """Method 1: a named winner fills in winner accuracy where no forecast gives it."""
    winners = count_winners(tournament.record, tournament.questions)
    named = tournament.measured(chosen, winners, {WINNER: tournament.method.measures[WINNER]})
    return _merged(tournament, pairs, named, overrides=False)


def with_last_calls(tournament: Tournament, chosen: Mask, pairs: Pairs) -> Pairs:
    """Method 2: the last call decides, a leftover names nobody, and no call is a miss."""
    measure = partial(_named_the_winner, namings_of(tournament.record))
    last = tournament.measured(chosen, _calls(tournament), {WINNER: measure})
    pairs = _merged(tournament, with_named_winners(tournament, chosen, pairs), last, overrides=True)
    return _merged(tournament, pairs, _as_misses(tournament, chosen), overrides=False)


def namings_of(record: Record) -> Namings:
    """The readings whose winner need not be the favourite of their probabilities.

    Some say who wins. Others give a likely winner, and their rest went to an option such as Other.
    That option stands for two or more, so the likeliest of K options has at least 1 / (K + 1).
    """
    state, found = record.state, {}
    for reading in readings_of(record):
        key = reading.answer, state.question_ids.numbers[reading.question]
        if reading.call.named is not None:
            found[key] = Naming(reading.call.named, wins=True)
        elif reading.call.rest == "catch-all":
            ppb, options = reading.call.ppb, _options_when_read(state, reading)
            catch_alls = (at for at, option in enumerate(options) if catch_all([option]) == 0)
            at = max(catch_alls, key=ppb.__getitem__, default=None)
            if at is not None and max(ppb[:at] + ppb[at + 1 :]) * (len(ppb) + 1) >= sum(ppb):
                found[key] = Naming(at, wins=False)
    return found


def as_named(namings: Namings, s: Timelines, spells: Ints) -> Floats:
    """These spells' probabilities, with 0 for a leftover, and for the rivals of a named winner."""
    p, question = s.p[:, spells], s.question[spells]
    for row in np.flatnonzero(np.isin(s.index[spells], [at for at, _ in namings])).tolist():
        key = int(s.index[spells[row]]), int(s.questions[question[row]])
        if naming := namings.get(key):
            # It has moved to the outcome, where that was added out of it.
            at = naming.option if p[naming.option, row] else s.outcome[question[row]]
            p[(np.arange(len(p)) == at) != naming.wins, row] = 0
    return np.asarray(p)


def _named_the_winner(namings: Namings, s: Timelines) -> Floats:
    outcome = s.outcome[s.question[s.final]]
    return s.for_pairs(s.final, winner(as_named(namings, s, s.final), outcome))


def _options_when_read(state: State, reading: Reading) -> list[str]:
    options = list(state.questions[reading.question].options[: len(reading.call.ppb)])
    for _, event in reversed(state.versions[reading.question]):
        change = subject_of(event)
        if isinstance(change, RespellOption) and event.recorded > reading.recorded:
            options = [change.option if option == change.to else option for option in options]
    return options


def _calls(tournament: Tournament) -> Counting:
    """The forecasts of those whose answers were read, and the winners that they named.

    A named winner yields to a forecast of the forecaster's own, as figures that were read do.
    """
    record, counting = tournament.record, tournament.counting
    state, every = record.state, readings_of(record)
    readings = [reading for reading in every if reading.call.winner is not None]
    aside = preceded(record, tournament.questions, readings)
    stays = np.array([(r.answer, r.question) not in aside for r in readings], bool)
    read = [state.forecaster_ids.numbers[state.account(r.forecaster)] for r in every]
    return Counting.joined(
        counting.take(np.isin(counting.account, read)),
        count_winners(record, tournament.questions).take(stays),
    )


def _as_misses(tournament: Tournament, chosen: Mask) -> Pairs:
    """A 0 for each race on which an answer that counts was read, or refused."""
    record, questions = tournament.record, tournament.questions
    readings, races = readings_of(record), defaultdict(set)
    read = count_calls(record.state, questions, readings)
    for reading in compress(readings, read.counts):
        races[record.state.judging.answers[reading.answer].question].add(reading.question)
    refused = count_calls(record.state, questions, list(_refusals(record, races)))
    both = Counting.joined(read, refused)
    has_winner = chosen & np.isin(questions.kind, [QuestionKind.choice, QuestionKind.bins])
    rows = both.counts & has_winner[both.entries.question]
    return Pairs(both.entries.question[rows], both.account[rows], {WINNER: np.zeros(rows.sum())})


def _refusals(record: Record, races: Mapping[str, set[str]]) -> Iterator[Reading]:
    """To refuse a free-text question is to refuse each race that its other answers call."""
    state = record.state
    for at, answer in state.judging.answers.items():
        if at < record.inputs_before and state.judging.refused(at):
            in_words = state.questions[answer.question].kind == QuestionKind.free_text
            for race in sorted(races.get(answer.question, ())) if in_words else [answer.question]:
                yield Reading(answer.recorded, at, race, answer.forecaster, Call(refusal=True))


def _merged(tournament: Tournament, pairs: Pairs, more: Pairs, *, overrides: bool) -> Pairs:
    """Takes in real forecasters' winner accuracy from `more`, and nothing else."""
    real, slots = more.forecaster != tournament.crowd, tournament.crowd + 1
    if not real.any():
        return pairs
    own, added = (p.question.astype(np.int64) * slots + p.forecaster for p in (pairs, more))
    distinct, row = np.unique(np.append(own, added[real]), return_inverse=True)
    own_rows, added_rows = np.split(row, [len(own)])
    values = {measure: np.full(len(distinct), np.nan) for measure in pairs.values}
    for measure, column in pairs.values.items():
        values[measure][own_rows] = column
    given = more.values[WINNER][real]
    taken = ~np.isnan(given) & (overrides | np.isnan(values[WINNER][added_rows]))
    values[WINNER][added_rows[taken]] = given[taken]
    question, forecaster = np.divmod(distinct, slots)
    return Pairs(question, forecaster, values)
