"""One question day by day: the only place where spells are spread over their days."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from foreseal.schemas.arrays import Ints, Mask, number_distinct, ranges
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.results.events import Day, StandingForecast
from foreseal.schemas.results.statistics import Span, Trace, Traces
from foreseal.scoring.frozen.board import nullable
from foreseal.scoring.frozen.numbers import significant
from foreseal.scoring.frozen.quantiles import wis
from foreseal.scoring.frozen.questions import NO_OUTCOME, Windows
from foreseal.scoring.frozen.timelines import Timelines
from foreseal.scoring.frozen.tournament import Tournament


def standing_on(tournament: Tournament, s: Timelines, day: int) -> list[StandingForecast]:
    """The real forecasters' forecasts that stand on a day of the window of a one-question block."""
    spells = np.flatnonzero((s.start <= day) & (day < s.stop) & (s.forecaster != tournament.crowd))
    return sorted(forecasts_of(tournament, s, spells), key=lambda row: row.forecaster)


def forecasts_of(tournament: Tournament, s: Timelines, spells: Ints) -> Iterator[StandingForecast]:
    """The forecasts of some real forecasters' spells."""
    probabilities, quantiles = _either(s, spells)
    return map(
        StandingForecast,
        [tournament.names[number] for number in s.forecaster[spells].tolist()],
        probabilities,
        s.index[spells].tolist(),
        s.in_crowd[spells].tolist(),
        quantiles,
    )


def days_of(
    tournament: Tournament, windows: Windows, question: int, s: Timelines | None, forecaster: int
) -> list[Day]:
    """A forecaster beside the crowd on each window day. Without an outcome, Briers are None."""
    first, length = int(windows.first[question]), int(windows.days[question])
    dates = [windows.calendar.date(first + day) for day in range(length)]
    if s is None:
        return [Day(date, None, None, 0, None, None, None) for date in dates]

    own, crowd = _spell_by_day(s, forecaster, length), _spell_by_day(s, tournament.crowd, length)
    briers = np.append(s.brier, np.nan)
    if not tournament.questions.scored[question]:
        briers[:] = np.nan
    # A day with no crowd adds 0.
    gain = np.where(crowd < 0, 0 * briers[own], briers[crowd] - briers[own])

    scores = np.full(len(briers), np.nan)
    if s.kind == QuestionKind.quantiles:
        scores[:-1] = wis(s.scales.misses(s.shown, s.value), s.levels, 0)

    def forecasts(spells: Ints) -> list[tuple[float, ...] | None]:
        """The days of one spell share its tuple."""
        stood, _ = number_distinct(int(spells.max(initial=0)) + 1, spells[spells >= 0])
        rows = dict(zip(stood.tolist(), _vectors(s, stood), strict=True))
        return list(map(rows.get, spells.tolist()))

    return list(
        map(
            Day,
            dates,
            forecasts(own),
            forecasts(crowd),
            np.repeat(s.crowd_size, s.stretch_days).astype(int).tolist(),
            nullable(briers[own]),
            nullable(briers[crowd]),
            nullable(gain),
            significant(scores[own]),
            significant(scores[crowd]),
        )
    )


def traces_of(
    tournament: Tournament, windows: Windows, s: Timelines, wanted: Mask, limit: int | None
) -> Iterator[Traces]:
    """The questions of a block, each with the `limit` wanted forecasters who stood longest."""
    state, stood = tournament.record.state, s.pair_days
    spells = np.searchsorted(s.pair, np.arange(len(stood) + 1))
    by_question = np.argsort(s.pair_question, kind="stable")
    bounds = np.searchsorted(s.pair_question[by_question], np.arange(len(s.questions) + 1))

    def spans(pair: int) -> tuple[Span, ...]:
        own = slice(spells[pair], spells[pair + 1])
        days = s.start[own].tolist(), s.stop[own].tolist()
        return tuple(map(Span, *days, *_either(s, own)))

    for number, (start, stop) in zip(s.questions.tolist(), pairwise(bounds), strict=True):
        if start == stop:
            continue
        pairs = by_question[start:stop]
        has_crowd = s.pair_forecaster[pairs[-1]] == tournament.crowd
        real = pairs[:-1] if has_crowd else pairs
        shown = real[wanted[s.pair_forecaster[real]]]
        shown = np.sort(shown[np.argsort(-stood[shown], kind="stable")[:limit]])
        question = state.questions[tournament.questions.ids[number]]
        resolution = state.resolutions.get(question.id)
        outcome = int(tournament.questions.outcome[number])
        yield Traces(
            question=question.id,
            title=question.title,
            options=question.options,
            outcome=resolution.outcome if resolution else None,
            first_day=windows.calendar.date(int(windows.first[number])),
            days=int(windows.days[number]),
            crowd=spans(pairs[-1]) if has_crowd else (),
            forecasters=tuple(
                Trace(tournament.names[s.pair_forecaster[pair]], spans(pair)) for pair in shown
            ),
            total=len(real),
            quantity=question.quantity,
            occurred=outcome if outcome > NO_OUTCOME and question.options else None,
        )


def _spell_by_day(s: Timelines, forecaster: int, days: int) -> Ints:
    """The forecaster's spell on each day, or -1."""
    spells = np.flatnonzero(s.forecaster == forecaster)
    by_day = np.full(days, -1)
    by_day[ranges(s.start[spells], s.spell_days[spells])] = np.repeat(spells, s.spell_days[spells])
    return by_day


def _vectors(s: Timelines, spells: Ints | slice) -> list[tuple[Any, ...]]:
    shown = s.shown[:, spells].T
    if s.kind == QuestionKind.quantiles:
        return [tuple(significant(row)) for row in shown]
    return list(map(tuple, (shown.round(12) + 0.0).tolist()))


def _either(s: Timelines, spells: Ints | slice) -> tuple[Iterable[Any], Iterable[Any]]:
    """The spells' probabilities and their quantiles, of which each has one or the other."""
    vectors = _vectors(s, spells)
    return (repeat(()), vectors) if s.kind == QuestionKind.quantiles else (vectors, repeat(()))
