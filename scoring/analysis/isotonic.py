"""Isotonic reliability curves, and the split of the Brier score that they give.

This is the CORP approach of Dimitriadis, Gneiting and Jordan (2021).
"""

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Floats, Ints, starts_of_runs, sum_by


class Levels(Struct, frozen=True):
    """A row for each curve and distinct probability, in that order."""

    curve: Ints
    p: Floats
    weight: Floats
    # The part of the weight that came true.
    hits: Floats


class Steps(Struct, frozen=True):
    """A row for each level part of each curve, in order."""

    curve: Ints
    low: Floats
    high: Floats
    weight: Floats
    observed: Floats


def isotonic(levels: Levels) -> Steps:
    """For each curve, the rising steps nearest to the observed shares, by least squares."""
    from scipy.optimize import isotonic_regression

    # Lifting each curve above the one before lets one fit serve them all. Only the edges of the
    # steps are taken from it, since the lift costs their heights some digits.
    lifted = levels.hits / levels.weight + 2.0 * levels.curve
    edges = isotonic_regression(lifted, weights=levels.weight).blocks[:-1]
    heights = np.add.reduceat(levels.hits, edges) / np.add.reduceat(levels.weight, edges)
    edges = edges[starts_of_runs(levels.curve[edges], heights.view(np.int64))]
    weight = np.add.reduceat(levels.weight, edges)
    return Steps(
        curve=levels.curve[edges],
        low=levels.p[edges],
        high=np.maximum.reduceat(levels.p, edges),
        weight=weight,
        observed=np.add.reduceat(levels.hits, edges) / weight,
    )


def decomposed(levels: Levels, steps: Steps) -> tuple[Floats, Floats, Floats, Floats]:
    """Each curve's Brier, miscalibration, discrimination and uncertainty, from 0 to 1."""
    weight = sum_by(levels.curve, levels.weight)
    errors = levels.hits * (1 - levels.p) ** 2 + (levels.weight - levels.hits) * levels.p**2
    brier = sum_by(levels.curve, errors) / weight
    left = steps.weight * steps.observed * (1 - steps.observed)
    recalibrated = sum_by(steps.curve, left) / weight
    base_rate = sum_by(levels.curve, levels.hits) / weight
    uncertainty = base_rate * (1 - base_rate)
    return brier, brier - recalibrated, uncertainty - recalibrated, uncertainty
