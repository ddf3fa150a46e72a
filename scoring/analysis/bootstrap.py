"""A seeded bootstrap over questions: how far figures and ranks would move on other questions."""

from statistics import NormalDist

import numpy as np

from foreseal.schemas.arrays import Floats, Ints, sum_by
from foreseal.schemas.results.statistics import FEWEST_QUESTIONS, LEVEL
from foreseal.scoring.frozen.board import TIE_DECIMALS, Terms

# Resamples are drawn this many at a time, which keeps their counts in the processor's cache.
_AT_ONCE = 40
_TAIL = (1 - LEVEL) / 2
_NORMAL = NormalDist()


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
    enough = np.flatnonzero(answered >= FEWEST_QUESTIONS)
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
