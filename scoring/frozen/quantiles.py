"""The scales of quantile questions, and the weighted interval score."""

from collections.abc import Sequence
from math import nan
from typing import Self

import numpy as np
from msgspec import Struct, structs

from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.frozen.quantities import Quantity

# A crowd's quantile that is this near the outcome, as a share of it, equals it.
_HIT = 1e-12


class Scales(Struct, frozen=True):
    """How the values of some questions are scored. Values come with the questions across."""

    log: Mask
    # The range, on the scale, or NaN.
    low: Floats
    high: Floats

    @classmethod
    def of(cls, quantities: Sequence[Quantity | None]) -> Self:
        """The scales of these quantities. Only those asked as quantiles have one."""
        rows = [
            (bool(q.scale), *map(q.number, q.range or (None, None)))
            if q and q.levels
            else (0, nan, nan)
            for q in quantities
        ]
        log, low, high = np.array(rows, float).reshape(-1, 3).T
        return cls(log > 0, *cls(log > 0, low, high).scaled(np.array([low, high])))

    def __getitem__(self, rows: Ints) -> "Scales":
        return Scales(*(column[rows] for column in structs.astuple(self)))

    @property
    def ranged(self) -> Mask:
        """Which have a range, and so count on the accuracy board."""
        return np.asarray(~np.isnan(self.low))

    def scaled(self, values: Floats) -> Floats:
        """Values as WIS takes them: ln(1 + x) on a log scale."""
        return np.log1p(values, out=values.copy(), where=self.log) if self.log.any() else values

    def clipped(self, values: Floats) -> Floats:
        """Values as the crowd averages them: scaled, and cut to any range."""
        scaled = self.scaled(values)
        return np.fmin(np.fmax(scaled, self.low), self.high) if self.ranged.any() else scaled

    def placed(self, values: Floats) -> Floats:
        """Each value's place in its range, from 0 to 1, or NaN without one."""
        return (self.clipped(values) - self.low) / (self.high - self.low)

    def unscaled(self, scaled: Floats) -> Floats:
        """The inverse of `scaled`."""
        return np.expm1(scaled, out=scaled.copy(), where=self.log)

    def crowd(self, mean: Floats, outcome: Floats) -> Floats:
        """The crowd's quantiles, from means of clipped values. Rounding parts none from a hit."""
        values = self.unscaled(mean)
        return np.where(np.abs(values - outcome) <= _HIT * np.abs(outcome), outcome, values)

    def misses(self, values: Floats, outcome: Floats) -> Floats:
        """Scaled values less the scaled outcome. No two logarithms cancel each other's digits."""
        miss = values - outcome
        if not self.log.any():
            return miss
        lower = np.where(self.log, np.minimum(values, outcome), 0)
        return np.where(self.log, np.copysign(np.log1p(np.abs(miss) / (1 + lower)), miss), miss)


def wis_parts(q: Floats, levels: Floats, outcome: Floats | float) -> tuple[Floats, Floats, Floats]:
    """Dispersion, overprediction and underprediction (Bracher, Ray, Gneiting and Reich, 2021).

    They add up to the mean over levels of 2 · (1[y ≤ q] − τ) · (q − y). No term is negative, so
    none cancels another's digits.
    """
    pairs, share = len(q) // 2, 2 / len(q)
    lower, median, upper = q[:pairs], q[pairs], q[:pairs:-1]
    dispersion = (levels[:pairs, None] * (upper - lower)).sum(axis=0)
    over = (lower - outcome).clip(0).sum(axis=0) + (median - outcome).clip(0) / 2
    under = (outcome - upper).clip(0).sum(axis=0) + (outcome - median).clip(0) / 2
    return share * dispersion, share * over, share * under


def wis(q: Floats, levels: Floats, outcome: Floats | float) -> Floats:
    """The weighted interval score. 210, 224, 241 at 0.1, 0.5, 0.9 gets 3.733333 from 229."""
    dispersion, over, under = wis_parts(q, levels, outcome)
    return dispersion + over + under
