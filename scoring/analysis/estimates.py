"""A board with intervals and rank ranges, and two forecasters on the questions that they share."""

import numpy as np
from msgspec import structs

from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.scores import CROWD
from foreseal.schemas.results.statistics import (
    FEWEST_QUESTIONS,
    LEVEL,
    Comparison,
    Estimate,
    Uncertainty,
)
from foreseal.scoring.analysis.bootstrap import intervals, rank_ranges, resampled
from foreseal.scoring.frozen.board import TIE_DECIMALS, ScoreTable, Terms, disclosure, nullable
from foreseal.scoring.frozen.figures import figure_named
from foreseal.scoring.frozen.tournament import Tournament

RESAMPLES = 1000
FEWEST_RESAMPLES, MOST_RESAMPLES = 200, 100_000
# Forecasters times resamples: what the default keeps to where it can, and the most that is held.
_USUAL_CELLS, _MOST_CELLS = 5_000_000, 100_000_000


def estimated_board(
    tournament: Tournament, among: Mask, name: str, resamples: int | None, seed: int
) -> Uncertainty:
    table = ScoreTable(tournament, among, [name])
    figure, chosen, terms = table.figures[name], table.scored, table.terms(name)
    numbers, names, ranks = table.ranking(name, terms)
    ranked = len(ranks) - ranks.count(None)

    # From here on, a forecaster is a row of the board, and the crowd is the last.
    row_of = np.zeros(terms.slots, np.int32)
    row_of[numbers] = np.arange(len(numbers))
    terms = structs.replace(
        terms,
        slots=len(numbers),
        forecaster=row_of[terms.forecaster],
        question=(np.cumsum(chosen, dtype=np.int32) - 1)[terms.question],
    )
    resamples = _resamples(resamples, seed, terms.slots)
    answered, questions = terms.answered(), int(chosen.sum())
    low = high = np.full(terms.slots, np.nan)
    best: list[int | None] = [None] * terms.slots
    worst = best.copy()
    if answered.max() >= FEWEST_QUESTIONS:
        figures = resampled(terms, questions, resamples, seed)
        low, high = intervals(terms, questions, figures)
        figures *= -1 if figure.better == "higher" else 1
        top, bottom = rank_ranges(figures[:ranked])
        own, enough = np.array(ranks[:ranked], np.int64), answered[:ranked] >= FEWEST_QUESTIONS
        best[:ranked] = _where(enough, np.minimum(top, own))
        worst[:ranked] = _where(enough, np.maximum(bottom, own))

    columns = map(nullable, (terms.combined(), low, high))
    *rows, crowd = map(Estimate, ranks, names, answered.tolist(), *columns, best, worst)
    return Uncertainty(
        figure=name,
        level=LEVEL,
        resamples=resamples,
        seed=seed,
        fewest_questions=FEWEST_QUESTIONS,
        leaderboard=tuple(rows),
        crowd=crowd if crowd.questions else None,
        groups=table.groups(),
        disclosure=disclosure(tournament, among),
    )


def comparison(
    tournament: Tournament,
    among: Mask,
    name: str,
    both: tuple[int, int],
    resamples: int | None,
    seed: int,
) -> Comparison:
    """`both` are forecaster numbers, of which one may be the crowd's."""
    figure, terms = figure_named(name), ScoreTable(tournament, among, [name]).terms(name)
    own, other = (np.flatnonzero(terms.forecaster == number) for number in both)
    _, here, there = np.intersect1d(terms.question[own], terms.question[other], return_indices=True)
    first, second, shared = terms.value[own[here]], terms.value[other[there]], len(here)

    # Three rows: the first, the second and their difference.
    means = Terms(
        slots=3,
        forecaster=np.repeat(np.arange(3), shared),
        question=np.tile(np.arange(shared), 3),
        value=np.concatenate([first, second, first - second]),
        weight=np.tile(terms.weight[own[here]], 3),
        is_mean=True,
    )
    resamples = _resamples(resamples, seed, means.slots)
    sign = 1 if figure.better == "higher" else -1
    names = [[*tournament.names, CROWD][number] for number in both]
    low = high = ahead = None
    if shared >= FEWEST_QUESTIONS:
        bounds = np.array(intervals(means, shared, resampled(means, shared, resamples, seed)))[:, 2]
        low, high = nullable(bounds)
        leads = sign * bounds.round(TIE_DECIMALS)
        ahead = names[0] if leads.min() > 0 else names[1] if leads.max() < 0 else None
    first_mean, second_mean, difference = nullable(means.combined())
    lead = sign * (first - second).round(TIE_DECIMALS)
    return Comparison(
        first=names[0],
        second=names[1],
        figure=name,
        questions=shared,
        first_mean=first_mean,
        second_mean=second_mean,
        difference=difference,
        low=low,
        high=high,
        ahead=ahead,
        first_better=int(np.count_nonzero(lead > 0)),
        second_better=int(np.count_nonzero(lead < 0)),
        level=LEVEL,
        resamples=resamples,
        seed=seed,
        fewest_questions=FEWEST_QUESTIONS,
        disclosure=disclosure(tournament, among),
    )


def _resamples(asked: int | None, seed: int, rows: int) -> int:
    if seed < 0:
        raise Refused(f"A seed is a whole number from 0 up, and {seed} is not.")
    if asked is None:
        return min(max(round(_USUAL_CELLS // rows, -2), FEWEST_RESAMPLES), RESAMPLES)
    most = min(max(_MOST_CELLS // rows, FEWEST_RESAMPLES), MOST_RESAMPLES)
    if not FEWEST_RESAMPLES <= asked <= most:
        raise Refused(f"Ask for {FEWEST_RESAMPLES} to {most:,} resamples here, not {asked:,}.")
    return asked


def _where(present: Mask, values: Ints) -> list[int | None]:
    return [
        v if there else None for v, there in zip(values.tolist(), present.tolist(), strict=True)
    ]
