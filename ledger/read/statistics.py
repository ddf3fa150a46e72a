"""Says what the board of a ledger or snapshot means: calibration, intervals and comparisons."""

from collections.abc import Sequence
from typing import get_args

from msgspec import structs

from foreseal.intake.names import unknown
from foreseal.ledger.read.boards import names_of, only_numbers, questions_among, tournament_of
from foreseal.ledger.read.lookups import account_number, wanted_accounts
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.scores import CROWD
from foreseal.schemas.results.statistics import (
    Calibration,
    CalibrationBy,
    Comparison,
    Uncertainty,
    Weighting,
)
from foreseal.schemas.state import State
from foreseal.scoring.analysis.estimates import comparison, estimated_board
from foreseal.scoring.analysis.levels import level_shares
from foreseal.scoring.analysis.reliability import reliabilities
from foreseal.scoring.frozen.board import disclosure

MOST_BINS = 100


def calibration(
    source: SourceArg,
    *,
    forecasters: Sequence[str] = (),
    weighting: Weighting = "final",
    bins: int = 10,
    by: CalibrationBy = "option",
    as_of: str | None = None,
    category: str | None = None,
) -> Calibration:
    """How often forecasts came true: for each forecaster or those named, the crowd and the pool.

    `weighting` is "final" for the forecasts standing on each question's last day, or "days" for
    every forecast, by the days that it stood. With `by="confidence"`, a forecast counts as one
    call: its favourite, at the probability that it gave it.
    """
    if weighting not in get_args(Weighting):
        raise unknown("weighting", weighting, get_args(Weighting))
    if by not in get_args(CalibrationBy):
        raise unknown("kind of calibration", by, get_args(CalibrationBy))
    if not 1 <= bins <= MOST_BINS:
        raise Refused(f"Ask for 1 to {MOST_BINS} bins, not {bins:,}.")
    history = load(source)
    record = history.as_of(as_of)
    tournament, among = tournament_of(record), questions_among(record.state, category=category)
    wanted = wanted_accounts(history, record, forecasters)
    found = reliabilities(tournament, among, wanted, weighting, bins, by)
    crowd, pooled = found.pop(tournament.crowd, None), found.pop(tournament.crowd + 1, None)
    rows = sorted(found.values(), key=lambda row: (-row.questions, row.forecaster))
    levels = level_shares(tournament, among, wanted, weighting) if by == "option" else ()
    said = disclosure(tournament, among, tournament.questions.resolved)
    names = names_of(history, record.state)
    return Calibration(weighting, tuple(rows), crowd, pooled, said, levels, names, by)


def uncertainty(
    source: SourceArg,
    *,
    figure: str | None = None,
    resamples: int | None = None,
    seed: int = 0,
    as_of: str | None = None,
    category: str | None = None,
) -> Uncertainty:
    """The board with a 95% interval for each figure and a range for each rank.

    `figure` is by default the one that the board ranks by. `resamples` is by default 1,000, and
    falls to 200 as a board grows from 5,000 forecasters to 25,000.
    """
    history = load(source)
    record = history.as_of(as_of)
    among, name = questions_among(record.state, category=category), _usual(record.state, category)
    found = estimated_board(tournament_of(record), among, figure or name, resamples, seed)
    return structs.replace(found, names=names_of(history, record.state))


def compare(
    source: SourceArg,
    first: str,
    second: str,
    *,
    figure: str | None = None,
    resamples: int | None = None,
    seed: int = 0,
    as_of: str | None = None,
    category: str | None = None,
) -> Comparison:
    """The paired difference on the questions that both answered, with its 95% interval.

    Either may be "(crowd)". `figure` is by default the one that the board ranks by.
    """
    history = load(source)
    record = history.as_of(as_of)
    state, tournament = record.state, tournament_of(record)
    one, other = (
        tournament.crowd
        if name == CROWD and name not in state.forecasters
        else account_number(history, record, name)
        for name in (first, second)
    )
    if one == other:
        raise Refused(f"{first!r} and {second!r} are the same forecaster. Name two who differ.")
    among, name = questions_among(state, category=category), figure or _usual(state, category)
    found = comparison(tournament, among, name, (one, other), resamples, seed)
    return structs.replace(found, names=names_of(history, state))


def _usual(state: State, category: str | None) -> str:
    return "wis" if only_numbers(state, category=category) else state.rules.rank_by
