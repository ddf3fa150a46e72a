"""The 95% interval of a figure that is a weighted mean, or sum, of scores on questions.

No one method covers the truth often enough on few, skewed scores, so the interval is the widest of
three, cut to what the scores could possibly mean. docs/statistics.md gives the coverage.
"""

import numpy as np

from foreseal.schemas.arrays import Floats, Ints, number_distinct, sum_by
from foreseal.schemas.results.statistics import FEWEST_QUESTIONS, LEVEL
from foreseal.scoring.frozen.board import PUBLISHED_DECIMALS, TIE_DECIMALS, Terms

_TAIL = (1 - LEVEL) / 2
# Resamples are drawn this many at a time, which keeps their counts in the processor's cache.
_AT_ONCE = 40


def intervals(
    terms: Terms, reach: tuple[Floats, Floats], resamples: int, seed: int, *, bounded: bool = True
) -> tuple[Floats, Floats]:
    """Each forecaster's interval, or NaN where they have too few questions.

    `reach` has the least and the most that each term could have been, under any outcome. Unless
    the terms are `bounded`, it has only an upset that is to be allowed for.
    """
    from scipy.special import betaincinv, stdtrit

    who, weight, slots = terms.forecaster, terms.weight, terms.slots
    held = sum_by(who, weight, slots)
    scale = np.where(terms.answered() < FEWEST_QUESTIONS, np.nan, 1 if terms.is_mean else held)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, *upsets = (sum_by(who, weight * v, slots) / held for v in (terms.value, *reach))
        # Kish's effective number of questions.
        size = held**2 / sum_by(who, weight**2, slots)
        sway = weight * (terms.value - mean[who]).round(PUBLISHED_DECIMALS)
        error = np.sqrt(sum_by(who, sway**2, slots)) / held

        # Student's t, and the bootstrap-t, which follows the skew of the scores.
        student = stdtrit(size - 1, 1 - _TAIL) * np.sqrt(size / (size - 1))
        below, above = _studentised_tails(terms, sway, resamples, seed)
        # Neither sees an upset that has yet to happen. This share of them could have been missed.
        down, up = (mean + (1 - (1 - LEVEL) ** (1 / size)) * (upset - mean) for upset in upsets)
        low = np.fmin(mean - error * np.fmax(student, above), down)
        high = np.fmax(mean + error * np.fmax(student, -below), up)

        least, most = np.full(slots, np.inf), np.full(slots, -np.inf)
        np.minimum.at(least, who, reach[0])
        np.maximum.at(most, who, reach[1])
        if not bounded:
            # Too few distinct scores leave the bootstrap without a tail.
            wide = np.where(np.isinf(low), least, low), np.where(np.isinf(high), most, high)
            return wide[0] * scale, wide[1] * scale

        # Scores spread no more than if each were the least or the most: Clopper and Pearson's case.
        hits = size * ((mean - least) / (most - least)).clip(0, 1)
        low = np.fmax(low, least + (most - least) * betaincinv(hits, size - hits + 1, _TAIL))
        high = np.fmin(high, most - (most - least) * betaincinv(size - hits, hits + 1, _TAIL))
    return low.clip(least, most) * scale, high.clip(least, most) * scale


def unseen_miss(terms: Terms) -> Floats:
    """For scores that have no limit: how large each term could have been, either way.

    It is a multiple of the forecaster's largest, and the fewer their questions the more that can
    understate. The multiple is set by simulation, on questions whose sizes differ a thousandfold.
    """
    largest = np.zeros(terms.slots)
    np.maximum.at(largest, terms.forecaster, np.abs(terms.value))
    return np.asarray(largest * (2 + 100 / terms.answered().clip(1)))[terms.forecaster]


def rank_ranges(low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """The best and worst rank that each interval allows, or 0 where there is none. Low is good.

    A rank is ruled out only by intervals that lie apart, so someone without one could be anywhere.
    """
    known, low, high = ~np.isnan(low), low.round(TIE_DECIMALS), high.round(TIE_DECIMALS)
    ahead = np.searchsorted(np.sort(high[known]), low)
    behind = known.sum() - np.searchsorted(np.sort(low[known]), high, "right")
    return (ahead + 1) * known, (len(low) - behind) * known


def _studentised_tails(terms: Terms, sway: Floats, resamples: int, seed: int) -> Floats:
    """The two tails of each forecaster's t statistic, over draws of the questions."""
    from scipy.sparse import csr_array

    asked, (question,) = number_distinct(int(terms.question.max()) + 1, terms.question)
    rows = np.flatnonzero(terms.answered() >= FEWEST_QUESTIONS)
    questions, weight = len(asked), terms.weight
    # With equal weights the last two repeat the first two, and are not worked out again.
    columns = [sway, weight, sway**2] + [sway * weight, weight**2] * bool((weight != 1).any())
    cells, shape = (terms.forecaster, question), (terms.slots, questions)
    tables = [csr_array((column, cells), shape)[rows] for column in columns]
    dice, found = np.random.default_rng(seed), np.empty((len(rows), resamples), np.float32)
    for start in range(0, resamples, _AT_ONCE):
        size = min(_AT_ONCE, resamples - start)
        drawn = dice.integers(questions, size=(size, questions)) * size + np.arange(size)[:, None]
        times = np.bincount(drawn.ravel(), minlength=questions * size).astype(np.float64)
        total, held, squares, *rest = (table @ times.reshape(questions, size) for table in tables)
        mixed, held_squares = rest or (total, held)
        shift = total / held
        spread = squares - 2 * shift * mixed + shift**2 * held_squares
        found[:, start : start + size] = total / np.sqrt(spread.clip(0))
    found[np.isnan(found)] = 0
    found.sort(axis=1)
    cut = int(_TAIL * (resamples - 1))
    tails = np.zeros((2, terms.slots))
    tails[:, rows] = found[:, [cut, -1 - cut]].T
    return tails
