"""Intervals, rank ranges and paired comparisons, from a seeded bootstrap over questions."""

from statistics import NormalDist

import numpy as np
from msgspec import structs

from foreseal.schemas.arrays import Floats, Ints, Mask, sum_by
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.scores import CROWD
from foreseal.schemas.results import statistics
from foreseal.scoring.frozen.board import TIE_DECIMALS, ScoreTable, Terms, disclosure, nullable
from foreseal.scoring.frozen.figures import figure_named
from foreseal.scoring.frozen.tournament import Tournament

RESAMPLES = 1000
FEWEST_RESAMPLES, MOST_RESAMPLES = 200, 100_000
# Forecasters times resamples: what the default keeps to where it can, and the most that is held.
_USUAL_CELLS, _MOST_CELLS = 5_000_000, 100_000_000
# Resamples are drawn this many at a time, which keeps their counts in the processor's cache.
_AT_ONCE = 40
_TAIL = (1 - statistics.LEVEL) / 2
_NORMAL = NormalDist()


def estimated_board(
    tournament: Tournament, among: Mask, name: str, resamples: int | None, seed: int
) -> statistics.Uncertainty:
    """The board by one figure, with an interval and a rank range for each forecaster."""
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
    if answered.max() >= statistics.FEWEST_QUESTIONS:
        figures = resampled(terms, questions, resamples, seed)
        low, high = intervals(terms, questions, figures)
        figures *= -1 if figure.better == "higher" else 1
        top, bottom = rank_ranges(figures[:ranked])
        own, enough = (
            np.array(ranks[:ranked], np.int64),
            answered[:ranked] >= statistics.FEWEST_QUESTIONS,
        )
        best[:ranked] = _where(enough, np.minimum(top, own))
        worst[:ranked] = _where(enough, np.maximum(bottom, own))

    columns = map(nullable, (terms.combined(), low, high))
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
        disclosure=disclosure(tournament, among),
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
    if shared >= statistics.FEWEST_QUESTIONS:
        bounds = np.array(intervals(means, shared, resampled(means, shared, resamples, seed)))[:, 2]
        low, high = nullable(bounds)
        leads = sign * bounds.round(TIE_DECIMALS)
        ahead = names[0] if leads.min() > 0 else names[1] if leads.max() < 0 else None
    first_mean, second_mean, difference = nullable(means.combined())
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


def resampled(terms: Terms, questions: int, resamples: int, seed: int) -> Floats:
    """Each forecaster's figure (down) on each draw of the questions with replacement (across).

    `terms.question` must run from 0 to `questions`. A mean of no questions is NaN.
    """
    from scipy.sparse import csr_array

    shape, cells = (terms.slots, questions), (terms.forecaster, terms.question)
    totals = csr_array((terms.weight * terms.value, cells), shape)
    weights = csr_array((terms.weight, cells), shape) if terms.is_mean else None
    dice, figures = np.random.default_rng(seed), np.empty((terms.slots, resamples))
    for start in range(0, resamples, _AT_ONCE):
        size = min(_AT_ONCE, resamples - start)
        drawn = dice.integers(questions, size=(size, questions)) * size + np.arange(size)[:, None]
        times = np.bincount(drawn.ravel(), minlength=questions * size).astype(np.float64)
        times = times.reshape(questions, size)
        part = np.asarray(totals @ times)
        if weights is not None:
            with np.errstate(invalid="ignore"):
                part /= weights @ times
        figures[:, start : start + size] = part
    return figures


def intervals(terms: Terms, questions: int, figures: Floats) -> tuple[Floats, Floats]:
    """Each forecaster's interval from `resampled`, or NaN where they have too few questions.

    It is the bias-corrected and accelerated (BCa) interval, with Student's t in place of the
    normal quantile: plain percentiles are too narrow for few questions and for skewed scores.
    """
    answered, estimate = terms.answered(), terms.combined()
    enough = np.flatnonzero(answered >= statistics.FEWEST_QUESTIONS)
    ordered, centre = figures[enough], estimate[enough, None]
    ordered.sort(axis=1)
    drawn = np.count_nonzero(~np.isnan(ordered), axis=1)
    tie = 10.0**-TIE_DECIMALS
    below = np.count_nonzero(ordered < centre - tie, axis=1)
    below += np.count_nonzero(ordered <= centre + tie, axis=1)
    bias = np.array([_NORMAL.inv_cdf(share) for share in ((below + 1) / (2 * drawn + 2)).tolist()])
    acceleration = _acceleration(terms, questions, estimate)[enough]

    n, z = answered[enough], _NORMAL.inv_cdf(1 - _TAIL)
    # The Cornish-Fisher series for t on n − 1 degrees of freedom.
    t = z + (z**3 + z) / (4 * (n - 1)) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * (n - 1) ** 2)
    bounds = np.full((2, terms.slots), np.nan)
    for bound, side in zip(bounds, (-1, 1), strict=True):
        shifted = bias + side * t * np.sqrt(n / (n - 1))
        quantile = bias + shifted / (1 - acceleration * shifted)
        share = np.array([_NORMAL.cdf(value) for value in quantile.tolist()])
        place = np.rint(share * (drawn + 1) - 1).clip(0, drawn - 1).astype(np.int64)
        bound[enough] = ordered[np.arange(len(enough)), place]
    return bounds[0], bounds[1]


def rank_ranges(merit: Floats) -> tuple[Ints, Ints]:
    """The middle 95% of each row's ranks across the columns. The lowest merit is rank 1."""
    rows, resamples = merit.shape
    ranks, places = np.empty((resamples, rows), np.int32), np.arange(1, rows + 1, dtype=np.int32)
    for column, found in zip(np.ascontiguousarray(merit.T), ranks, strict=True):
        column = np.where(np.isnan(column), np.inf, column.round(TIE_DECIMALS))
        order = column.argsort()
        ordered, shared = column[order], places.copy()
        shared[1:][ordered[1:] == ordered[:-1]] = 0
        found[order] = np.maximum.accumulate(shared)
    by_row = np.ascontiguousarray(ranks.T)
    by_row.sort(axis=1)
    cut = int(_TAIL * (resamples - 1))
    return by_row[:, cut], by_row[:, -1 - cut]


def _acceleration(terms: Terms, questions: int, estimate: Floats) -> Floats:
    """A sixth of the skewness of each figure, from how much each question sways it."""
    who = terms.forecaster
    if terms.is_mean:
        sway, unanswered = terms.weight * (terms.value - estimate[who]), np.zeros(terms.slots)
    else:
        unanswered = -estimate / questions
        sway = terms.weight * terms.value + unanswered[who]
    missed, squared = questions - terms.answered(), sway * sway
    second = sum_by(who, squared, terms.slots) + missed * unanswered**2
    third = sum_by(who, squared * sway, terms.slots) + missed * unanswered**3
    skew: Floats = np.divide(third, second**1.5, out=np.zeros(terms.slots), where=second > 1e-100)
    return skew / 6
