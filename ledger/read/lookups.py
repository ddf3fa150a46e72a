"""Looks up a question's days: who stood where, and how that scored."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
from msgspec import structs

from foreseal.intake.names import find_question
from foreseal.intake.times import parse_date
from foreseal.intake.zones import starts_of_dates
from foreseal.ledger.history import History
from foreseal.ledger.read.boards import names_of, questions_among, tournament_of, windows_to_date
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.arrays import Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.results.events import Explanation, Standing
from foreseal.schemas.results.statistics import Traces
from foreseal.schemas.state import Record
from foreseal.scoring.analysis.daily import days_of, standing_on, traces_of
from foreseal.scoring.frozen.questions import Windows
from foreseal.scoring.frozen.timelines import Timelines
from foreseal.scoring.frozen.tournament import Tournament

# Days times options.
MAX_EXPLAINED = 2_000_000


def traces(
    source: SourceArg,
    question: str | None = None,
    *,
    forecasters: Sequence[str] = (),
    limit: int | None = None,
    as_of: str | None = None,
) -> Iterator[Traces]:
    """Forecasts and the crowd over time, on one question or on all, in no set order.

    A question that is hidden, or on which no forecast stood, is left out. Each has every
    forecaster, or those named; `limit` keeps only the few whose forecasts stood longest.
    """
    history = load(source)
    record = history.as_of(as_of)
    tournament = tournament_of(record)
    among = questions_among(record.state, question) & tournament.questions.asked
    among &= question is not None or tournament.hidden == 0
    wanted = wanted_accounts(history, record, forecasters)
    if among.any():
        windows = windows_to_date(tournament, among)
        for block in tournament.timelines(among, windows=windows):
            yield from traces_of(tournament, windows, block, wanted, limit)


def account_number(history: History, record: Record, typed: str) -> int:
    """The number that a forecaster is scored under, after merges."""
    name = record.state.account(history.forecaster(typed, record.state))
    return record.state.forecaster_ids.numbers[name]


def wanted_accounts(history: History, record: Record, typed: Sequence[str]) -> Mask:
    """Which forecaster numbers were named. Naming nobody means everyone."""
    wanted = np.full(len(record.state.forecasters), not typed)
    for name in [typed] if isinstance(typed, str) else typed:
        wanted[account_number(history, record, name)] = True
    return wanted


def standing(
    source: SourceArg, question: str, *, day: str | date | None = None, as_of: str | None = None
) -> Standing:
    """Each forecaster's standing forecast on a day: by default, the last of the window so far."""
    history = load(source)
    record = history.as_of(as_of)
    start = None
    if day is not None:
        start = starts_of_dates(record.state.rules, np.array([parse_date(day)]))
    asked = find_question(record.state, question)
    tournament, windows, s = _timeline(record, asked, 0 if start is None else int(start[0]))
    calendar, number = windows.calendar, record.state.question_ids.numbers[asked.id]
    first, length = int(windows.first[number]), int(windows.days[number])
    at = length - 1 if start is None else int(calendar.of(start)[0]) - first
    if not 0 <= at < length:
        raise Refused(
            f"{day} is outside the window of {asked.id!r}, which runs from "
            f"{calendar.date(first)} to {calendar.date(first + length - 1)}."
        )
    return Standing(
        question=asked.id,
        title=asked.title,
        options=asked.options,
        day=calendar.date(first + at),
        forecasts=tuple(standing_on(tournament, s, at)) if s else (),
        crowd=days_of(tournament, windows, number, s, tournament.crowd)[at].crowd,
        quantity=asked.quantity,
        names=names_of(history, record.state),
    )


def explain(
    source: SourceArg, question: str, forecaster: str, *, as_of: str | None = None
) -> Explanation:
    """One forecaster's score on one question, day by day, beside the crowd's."""
    from foreseal.ledger.read.accuracy import board_of

    history = load(source)
    record = history.as_of(as_of)
    state = record.state
    who, asked = account_number(history, record, forecaster), find_question(state, question)
    tournament, windows, s = _timeline(record, asked)
    name, number = tournament.names[who], state.question_ids.numbers[asked.id]
    if (cells := int(windows.days[number]) * asked.width) > MAX_EXPLAINED:
        raise Refused(
            f"{asked.id!r} has {cells:,} options and days, and the limit is {MAX_EXPLAINED:,}. "
            "`foreseal standing --day` shows one day.",
            code="too-large",
        )
    board = board_of(tournament.record, questions_among(state, asked.id))
    row = next((row for row in board.leaderboard if row.forecaster == name), None)
    resolution, counting = state.resolutions.get(asked.id), tournament.counting
    own = (counting.account == who) & (counting.entries.question == number)
    answered = any(state.account(a.forecaster) == name for a in state.judging.answers.values())
    return Explanation(
        question=asked.id,
        title=asked.title,
        options=asked.options,
        outcome=resolution.outcome if resolution else None,
        forecaster=name,
        days=tuple(days_of(tournament, windows, number, s, who)),
        mean_brier=row.mean_brier if row else None,
        relative_brier=row.relative_brier_mean if row else None,
        final_half_brier=row.final_half_brier if row else None,
        forecasts=counting.tally(own),
        quantity=asked.quantity,
        names=names_of(history, record.state),
        winner_accuracy=row.winner_accuracy if row and answered else None,
    )


def _timeline(
    record: Record, question: Question, until: int = 0
) -> tuple[Tournament, Windows, Timelines | None]:
    """One question's standing forecasts, if any stood, to the log's end or `until` if later."""
    among, entries = questions_among(record.state, question.id), record.entries
    # The last entry stays, whatever it is on, since it says how far the log has come.
    own = entries.question == record.state.question_ids.numbers[question.id]
    own[-1:] = True
    tournament = tournament_of(structs.replace(record, entries=entries.take(np.flatnonzero(own))))
    windows = windows_to_date(tournament, among, until=until)
    return tournament, windows, next(tournament.timelines(among, windows=windows), None)
