"""A board with intervals and rank ranges, and the paired comparison of two forecasters."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import reduce

import numpy as np
from msgspec import structs

from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.errors import Refused, some
from foreseal.schemas.frozen.scores import CROWD
from foreseal.schemas.results import statistics
from foreseal.schemas.results.tables import question_tables
from foreseal.scoring.analysis.intervals import intervals, rank_ranges, unseen_miss
from foreseal.scoring.frozen.board import TIE_DECIMALS, ScoreTable, Terms, disclosure, nullable
from foreseal.scoring.frozen.figures import figure_named
from foreseal.scoring.frozen.numbers import (
    NUMBER_FIGURES,
    RELATIVE_WIS,
    NumberScores,
    significant,
    tables_of,
)
from foreseal.scoring.frozen.questions import NO_OUTCOME
from foreseal.scoring.frozen.tournament import WINNER, Tournament

RESAMPLES = 1000
FEWEST_RESAMPLES, MOST_RESAMPLES = 200, 100_000
# Forecasters times resamples: what the default keeps to where it can, and the most that is held.
_USUAL_CELLS, _MOST_CELLS = 5_000_000, 100_000_000
# Each costs a scoring of the questions that have so many other options.
_OUTCOMES_TRIED = 12


def estimated_board(
    tournament: Tournament, among: Mask, name: str, resamples: int | None, seed: int
) -> statistics.Uncertainty:
    """The board by one figure, with an interval and a rank range for each forecaster."""
    table = _table(tournament, among, name)
    figure, (terms, shown) = table.figures[name], _terms(table, name)
    numbers, names, ranks = table.ranking(name, terms)
    ranked = len(ranks) - ranks.count(None)

    resamples, answered = _resamples(resamples, seed, len(numbers)), terms.answered()[numbers]
    low = high = np.full(len(numbers), np.nan)
    if answered.max() >= statistics.FEWEST_QUESTIONS:
        reach = _reach(_under_other_outcomes(tournament, name, terms))
        bounds = intervals(terms, reach, resamples, seed, bounded=name not in NUMBER_FIGURES)
        if name in NUMBER_FIGURES:
            bounds = bounds[0].clip(0), bounds[1]
        low, high = (bound[numbers] for bound in bounds)
    merits = (-high, -low) if figure.better == "higher" else (low, high)
    best, worst = (
        [int(rank) if rank > 0 else None for rank in np.pad(column, (0, len(ranks) - ranked))]
        for column in rank_ranges(*(merit[:ranked] for merit in merits))
    )
    columns = map(shown, (terms.combined()[numbers], low, high))
    *rows, crowd = map(statistics.Estimate, ranks, names, answered.tolist(), *columns, best, worst)
    return statistics.Uncertainty(
        figure=name,
        level=statistics.LEVEL,
        resamples=resamples,
        seed=seed,
        fewest_questions=statistics.FEWEST_QUESTIONS,
        leaderboard=tuple(rows),
        crowd=crowd if crowd.questions else None,
        groups=table.groups(),
        disclosure=disclosure(tournament, among, table.scored),
    )


def comparison(
    tournament: Tournament,
    among: Mask,
    name: str,
    both: tuple[int, int],
    resamples: int | None,
    seed: int,
) -> statistics.Comparison:
    """The paired difference of two forecaster numbers, of which one may be the crowd's."""
    table = _table(tournament, among, name)
    figure, (terms, shown) = table.figures[name], _terms(table, name)
    own, other = (np.flatnonzero(terms.forecaster == number) for number in both)
    _, here, there = np.intersect1d(terms.question[own], terms.question[other], return_indices=True)
    own, other, shared = own[here], other[there], len(here)
    first, second = terms.value[own], terms.value[other]

    # Three rows: the first, the second and their difference.
    means = Terms(
        slots=3,
        forecaster=np.repeat(np.arange(3), shared),
        question=np.tile(np.arange(shared), 3),
        value=np.concatenate([first, second, first - second]),
        weight=np.tile(terms.weight[own], 3),
        is_mean=True,
    )
    resamples = _resamples(resamples, seed, means.slots)
    sign = 1 if figure.better == "higher" else -1
    names = [[*tournament.names, CROWD][number] for number in both]
    low = high = ahead = None
    if shared >= statistics.FEWEST_QUESTIONS:
        if bounded := name not in NUMBER_FIGURES:
            # Winners are not tried outcome by outcome, so either may have done better.
            tried = list(_under_other_outcomes(tournament, name, terms))
            ways = zip(tried, tried[:1] + tried[:0:-1] if name == WINNER else tried, strict=True)
            reach = _reach(np.concatenate([a[own], b[other], a[own] - b[other]]) for a, b in ways)
        else:
            reach = -unseen_miss(means), unseen_miss(means)
        bounds = np.array(intervals(means, reach, resamples, seed, bounded=bounded))[:, 2]
        low, high = shown(bounds)
        leads = sign * bounds.round(TIE_DECIMALS)
        ahead = names[0] if leads.min() > 0 else names[1] if leads.max() < 0 else None
    first_mean, second_mean, difference = shown(means.combined())
    lead = sign * (first - second).round(TIE_DECIMALS)
    return statistics.Comparison(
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
        level=statistics.LEVEL,
        resamples=resamples,
        seed=seed,
        fewest_questions=statistics.FEWEST_QUESTIONS,
        disclosure=disclosure(tournament, among, table.scored),
    )


def _table(tournament: Tournament, among: Mask, name: str) -> ScoreTable:
    """The scores that a figure is made of. Those in a unit must all be in the same one."""
    if name == RELATIVE_WIS:
        raise Refused(f"{name} is no mean, and has no interval. Use --figure wis.")
    if name not in NUMBER_FIGURES:
        return ScoreTable(tournament, among, [name])
    if len(tables := tables_of(tournament, among)) > 1:
        named = question_tables(tournament.record.state)
        names = [repr(named[table[0]]) for table in tables]
        raise Refused(
            f"These questions are in {len(tables):,} tables, whose scores cannot be added up. "
            f"Name one with --category: {some(names)}.",
            code="ambiguous",
        )
    return NumberScores(tournament, np.isin(np.arange(len(among)), tables))


def _terms(table: ScoreTable, name: str) -> tuple[Terms, Callable[[Floats], list[float | None]]]:
    """A figure's terms, and what publishes their means. Rounding must not lose a small unit."""
    terms = table.terms(name)
    if name not in NUMBER_FIGURES:
        return terms, nullable
    unit = min(terms.value.max(initial=0), 1) or 1
    return structs.replace(terms, value=terms.value / unit), lambda v: significant(v * unit)


def _under_other_outcomes(tournament: Tournament, name: str, terms: Terms) -> Iterator[Floats]:
    """A figure's terms as they are, and then under each other outcome, or a spread of them."""
    yield terms.value
    if name == WINNER:
        yield from (np.zeros(len(terms.value)), np.ones(len(terms.value)))
        return
    if name in NUMBER_FIGURES:
        yield from (np.zeros(len(terms.value)), unseen_miss(terms))
        return
    questions, otherwise = tournament.questions, copy(tournament)
    keys = terms.question.astype(np.int64) * terms.slots + terms.forecaster
    order, scales = np.argsort(keys), questions.scales
    others = np.where(questions.quantiles, _OUTCOMES_TRIED, questions.width - 1).clip(1)
    asked = np.bincount(terms.question, minlength=len(others)) > 0
    # A question's fitted difficulty is held as it is.
    plain = "final_half_brier" if figure_named(name).adjusted else name

    def scored(among: Mask, shift: Ints | int) -> Floats:
        outcome = np.where(among, (questions.outcome + shift) % (others + 1), NO_OUTCOME)
        # Quantiles are tried on outcomes from one end of their range to the other.
        place = np.clip((shift - 1) / (_OUTCOMES_TRIED - 1), 0, 1)
        spread = scales.unscaled(scales.low + place * (scales.high - scales.low))
        value = np.where(np.greater(shift, 0), spread, questions.value)
        otherwise.questions = structs.replace(questions, outcome=outcome, value=value)
        found, values = (
            ScoreTable(otherwise, among, [plain]).terms(plain),
            np.full(len(keys), np.nan),
        )
        wanted = found.question.astype(np.int64) * terms.slots + found.forecaster
        values[order[np.searchsorted(keys, wanted, sorter=order)]] = found.value
        return values

    base = terms.value if plain == name else scored(asked, 0)
    tries = np.minimum(others, _OUTCOMES_TRIED)
    for turn in range(int(tries[asked].max(initial=0))):
        values = scored(asked & (turn < tries), 1 + turn * others // tries)
        yield terms.value + np.nan_to_num(values - base)


def _reach(values: Iterable[Floats]) -> tuple[Floats, Floats]:
    first, *rest = values
    return reduce(np.minimum, rest, first), reduce(np.maximum, rest, first)


def _resamples(asked: int | None, seed: int, rows: int) -> int:
    if seed < 0:
        raise Refused(f"A seed is a whole number from 0 up, and {seed} is not.")
    if asked is None:
        return min(max(round(_USUAL_CELLS // rows, -2), FEWEST_RESAMPLES), RESAMPLES)
    most = min(max(_MOST_CELLS // rows, FEWEST_RESAMPLES), MOST_RESAMPLES)
    if not FEWEST_RESAMPLES <= asked <= most:
        raise Refused(f"Ask for {FEWEST_RESAMPLES} to {most:,} resamples here, not {asked:,}.")
    return asked
