"""Calibration: whether what was given 70% came true 70% of the time.

The curves and the split of the Brier score follow Dimitriadis, Gneiting and Jordan (2021): CORP.
"""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from statistics import NormalDist
from typing import Self

import numpy as np
from msgspec import Struct, structs

from foreseal.schemas.arrays import (
    Floats,
    Ints,
    Mask,
    number_distinct,
    offsets_of,
    starts_of_runs,
    sum_by,
)
from foreseal.schemas.frozen.scores import CROWD, POOLED
from foreseal.schemas.results import statistics
from foreseal.scoring.frozen.board import nullable
from foreseal.scoring.frozen.timelines import Timelines, winner
from foreseal.scoring.frozen.tournament import Tournament
from foreseal.scoring.frozen.winners import Namings, as_named, namings_of

Z = NormalDist().inv_cdf((1 + statistics.LEVEL) / 2)
# Probabilities are binned and tied as whole numbers of these parts, so that 0.7 is never 0.6999….
_PARTS = 10**12
# On fewer questions, one surprise would be enough to call a forecaster overconfident.
_FEWEST_FOR_A_WORD = 5


class Points(Struct, frozen=True):
    """A row for each curve and distinct probability, in that order."""

    curve: Ints
    p: Floats
    weight: Floats
    # The part of the weight that came true.
    hits: Floats


class Curves(Struct, frozen=True):
    """A row for each step of each curve, in order."""

    curve: Ints
    low: Floats
    high: Floats
    weight: Floats
    observed: Floats


class Predictions(Struct, frozen=True):
    """Forecasts across, and the ways that each could turn out down."""

    p: Floats
    happened: Floats | Mask
    # The way that each would move if it were surer.
    surer: Floats


class Sample(Struct, frozen=True):
    """Probabilities beside what happened, under the number of whoever gave them."""

    # A row for each probability.
    who: Ints
    parts: Ints
    weight: Floats
    hits: Floats
    # The weight of all its giver's probabilities for the same event in the same bin.
    shared: Floats
    # A row for each giver and question: the terms of the test of confidence.
    tested: Ints
    excess: Floats
    variance: Floats

    @classmethod
    def joined(cls, samples: Iterable[Self]) -> Self:
        """The samples' rows, end to end."""
        return cls(*map(np.concatenate, zip(*map(structs.astuple, samples), strict=True)))


def reliabilities(
    tournament: Tournament,
    among: Mask,
    wanted: Mask,
    weighting: statistics.Weighting,
    bins: int,
    by: statistics.CalibrationBy = "option",
) -> dict[int, statistics.Reliability]:
    """Calibration by number: of the `wanted`, the crowd, and one past it, everyone pooled."""
    samples, pool = [], tournament.crowd + 1
    said = partial(_calls, namings_of(tournament.record)) if by == "confidence" else _options
    for s in tournament.timelines(
        among & tournament.questions.scored & ~tournament.questions.quantiles
    ):
        spells = s.final if weighting == "final" else np.arange(len(s.start))
        weight = np.ones(len(s.start)) if weighting == "final" else s.spell_days.astype(np.float64)
        own = spells[np.append(wanted, True)[s.forecaster[spells]]]
        real = spells[s.forecaster[spells] != tournament.crowd]
        for chosen, who in (own, s.forecaster[own]), (real, np.full(len(real), pool)):
            if len(chosen):
                samples.append(
                    _sample(said(s, chosen), s.question[chosen], who, weight[chosen], bins)
                )
    if not samples:
        return {}
    return _summarised(Sample.joined(samples), [*tournament.names, CROWD, POOLED], bins)


def _options(s: Timelines, spells: Ints) -> Predictions:
    """Each option's probability. To be surer is to lie further from 1/K."""
    p = s.p[:, spells]
    return Predictions(
        p, np.arange(len(p))[:, None] == s.outcome[s.question[spells]], p - 1 / len(p)
    )


def _calls(namings: Namings, s: Timelines, spells: Ints) -> Predictions:
    """The favourite's probability, against the rest. It comes true as in winner accuracy."""
    p = as_named(namings, s, spells)
    stated, hit = p.max(axis=0), winner(p, s.outcome[s.question[spells]])
    return Predictions(
        np.array([stated, 1 - stated]), np.array([hit, 1 - hit]), np.array([[1.0], [0.0]])
    )


def _sample(said: Predictions, question: Ints, who: Ints, weight: Floats, bins: int) -> Sample:
    """Of two ways it takes the first; of more, each against the rest."""
    p, happened, surer = structs.astuple(said)
    starts = np.flatnonzero(opens := starts_of_runs(question, who))
    events = 1 if len(p) == 2 else len(p)
    parts = np.rint(p[:events] * _PARTS).astype(np.int64)
    weights = np.tile(weight, events)
    shared = weights
    if len(starts) < len(who):
        event = np.arange(events)[:, None] * len(starts) + np.cumsum(opens) - 1
        cell = (event * bins + _bin_of(parts, bins)).ravel()
        _, (cell,) = number_distinct(events * len(starts) * bins, cell)
        shared = sum_by(cell, weights)[cell]

    # Spiegelhalter's test, for any number of options: a calibrated forecast's errors do not lean
    # the way that it is surer. Forecasts on one question share an outcome, so they add first.
    def by_question(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=-1) if len(starts) < len(who) else values

    leans = weight * surer
    lean, mean = by_question(leans), by_question(weight * p) / by_question(weight)
    return Sample(
        who=np.tile(who, events),
        parts=parts.ravel(),
        weight=weights,
        hits=(happened[:events] * weight).ravel(),
        shared=shared,
        tested=who[starts],
        excess=by_question((leans * (p - happened)).sum(axis=0)),
        variance=(mean * lean**2).sum(axis=0) - (mean * lean).sum(axis=0) ** 2,
    )


def _summarised(sample: Sample, names: list[str], bins: int) -> dict[int, statistics.Reliability]:
    questions = np.bincount(sample.tested)
    numbers, curve_of = np.flatnonzero(questions), np.cumsum(questions > 0) - 1
    distinct = np.unique(sample.parts)
    keys = curve_of[sample.who] * len(distinct) + np.searchsorted(distinct, sample.parts)
    keys, (point,) = number_distinct(len(numbers) * len(distinct), keys)
    curve, parts = keys // len(distinct), distinct[keys % len(distinct)]
    points = Points(curve, parts / _PARTS, sum_by(point, sample.weight), sum_by(point, sample.hits))

    squares = sum_by(point, sample.weight * sample.shared)
    binned = _binned(points, curve * bins + _bin_of(parts, bins), squares, len(numbers), bins)
    steps = isotonic(points)
    columns = steps.low, steps.high, steps.weight.astype(np.int64), steps.observed.round(12)
    every_step = tuple(map(statistics.Step, *(column.tolist() for column in columns)))
    rows = map(
        statistics.Reliability,
        [names[number] for number in numbers.tolist()],
        questions[numbers].tolist(),
        sum_by(curve, points.weight).astype(np.int64).tolist(),
        *map(nullable, decomposed(points, steps)),
        _confidence(sample, questions, numbers),
        (questions[numbers] < statistics.SMALL_SAMPLE).tolist(),
        [binned[at : at + bins] for at in range(0, len(binned), bins)],
        [every_step[a:b] for a, b in pairwise(offsets_of(np.bincount(steps.curve)).tolist())],
    )
    return dict(zip(numbers.tolist(), rows, strict=True))


def _bin_of(parts: Ints, bins: int) -> Ints:
    return np.minimum(parts * bins // _PARTS, bins - 1)


def _binned(
    points: Points, cell: Ints, squares: Floats, curves: int, bins: int
) -> tuple[statistics.Bin, ...]:
    """Every curve's bins, end to end, each with Wilson's interval.

    Probabilities for one event share its outcome, so the interval takes Kish's effective number of
    events for its sample size: a thousand forecasts on one question count as one.
    """
    starts = np.flatnonzero(starts_of_runs(cell))
    weight, hits, said, squares = (
        np.add.reduceat(column, starts)
        for column in (points.weight, points.hits, points.weight * points.p, squares)
    )
    observed, pull = hits / weight, Z * Z * squares / weight**2
    centre = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)

    edges, place = np.arange(bins + 1) / bins, cell[starts] % bins
    filled = map(
        statistics.Bin,
        edges[place].tolist(),
        edges[place + 1].tolist(),
        weight.astype(np.int64).tolist(),
        *map(nullable, (said / weight, observed, centre - reach, centre + reach)),
    )
    every = [
        statistics.Bin(a, b, 0, None, None, None, None) for a, b in pairwise(edges.tolist())
    ] * curves
    for at, found in zip(cell[starts].tolist(), filled, strict=True):
        every[at] = found
    return tuple(every)


def _confidence(sample: Sample, questions: Ints, numbers: Ints) -> list[statistics.Confidence]:
    excess = sum_by(sample.tested, sample.excess).round(9)
    chance = Z * np.sqrt(sum_by(sample.tested, sample.variance).clip(0))
    chance[questions < _FEWEST_FOR_A_WORD] = np.inf
    words: list[statistics.Confidence] = np.select(
        [excess > chance, excess < -chance, questions < statistics.SMALL_SAMPLE],
        ["overconfident", "underconfident", "unclear"],
        "neither",
    )[numbers].tolist()
    return words


def isotonic(points: Points) -> Curves:
    """For each curve, the rising steps nearest to the observed shares, by least squares."""
    from scipy.optimize import isotonic_regression

    # Lifting each curve above the one before lets one fit serve them all. Only the edges of the
    # steps are taken from it, since the lift costs their heights some digits.
    lifted = points.hits / points.weight + 2.0 * points.curve
    edges = isotonic_regression(lifted, weights=points.weight).blocks[:-1]
    heights = np.add.reduceat(points.hits, edges) / np.add.reduceat(points.weight, edges)
    edges = edges[starts_of_runs(points.curve[edges], heights.view(np.int64))]
    weight = np.add.reduceat(points.weight, edges)
    return Curves(
        curve=points.curve[edges],
        low=points.p[edges],
        high=np.maximum.reduceat(points.p, edges),
        weight=weight,
        observed=np.add.reduceat(points.hits, edges) / weight,
    )


def decomposed(points: Points, steps: Curves) -> tuple[Floats, Floats, Floats, Floats]:
    """Each curve's Brier, miscalibration, discrimination and uncertainty, from 0 to 1."""
    weight = sum_by(points.curve, points.weight)
    errors = points.hits * (1 - points.p) ** 2 + (points.weight - points.hits) * points.p**2
    brier = sum_by(points.curve, errors) / weight
    left = steps.weight * steps.observed * (1 - steps.observed)
    recalibrated = sum_by(steps.curve, left) / weight
    base_rate = sum_by(points.curve, points.hits) / weight
    uncertainty = base_rate * (1 - base_rate)
    return brier, brier - recalibrated, uncertainty - recalibrated, uncertainty
