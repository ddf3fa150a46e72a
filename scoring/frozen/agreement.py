"""Statistics of ratings: how far judges agree, and whether length goes with score."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import fsum

import numpy as np

from foreseal.schemas.arrays import Floats
from foreseal.scoring.frozen.board import PUBLISHED_DECIMALS, TIE_DECIMALS


def published(value: float) -> float:
    return round(value, PUBLISHED_DECIMALS) + 0.0


def mean(values: Iterable[float | None]) -> float | None:
    """None if there are no values, or any is missing: a gap must not raise a mean."""
    every = list(values)
    known = [value for value in every if value is not None]
    return published(fsum(known) / len(known)) if known and len(known) == len(every) else None


def krippendorff_alpha(units: Iterable[Sequence[int]]) -> Fraction | None:
    """For interval data: 1 is agreement, 0 is chance. None where the ratings do not vary.

    A unit is one answer's ratings. One with a single rating pairs with nothing, and is left out.
    """
    pairable = [unit for unit in units if len(unit) > 1]
    pooled = [value for unit in pairable for value in unit]
    if len(set(pooled)) < 2:
        return None
    return 1 - sum(map(_disagreement, pairable)) / _disagreement(pooled)


def _disagreement(values: Sequence[int]) -> Fraction:
    """Σ (x − y)² over ordered pairs, which is 2 (n Σ x² − (Σ x)²), divided by n − 1."""
    n = len(values)
    return Fraction(2 * (n * sum(x * x for x in values) - sum(values) ** 2), n - 1)


def rank_correlation(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """Spearman's, with ties at their mean rank. None under three pairs, or if a side is flat."""
    if len(xs) < 3:
        return None
    x, y = _centred_ranks(xs), _centred_ranks(ys)
    scale = (fsum(x * x) * fsum(y * y)) ** 0.5
    return published(fsum(x * y) / scale) if scale else None


def _centred_ranks(values: Sequence[float]) -> Floats:
    rounded = np.round(values, TIE_DECIMALS)
    _, group, sizes = np.unique(rounded, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2 - len(values) / 2)[group]
    return ranks
