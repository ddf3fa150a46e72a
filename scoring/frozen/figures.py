"""The measures of a forecaster on one question, and the figures that a board makes of them.

A measure scores each pair of a question and a forecaster, with NaN for a pair that has no such
score. The logarithmic ones are Metaculus's Baseline and Peer scores, taken a day at a time.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Floats
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.scores import WireRow
from foreseal.scoring.frozen.timelines import Timelines, winner

Measure = Callable[[Timelines], Floats]
# For each spell, the sum over some of its days of a value given for each stretch.
Summing = Callable[[Floats], Floats]
# The baseline of a bin that has no far edge.
_OPEN_END = 0.05


def relative_brier(s: Timelines) -> Floats:
    """The crowd's daily Brier less one's own, summed over one's days, divided by all days."""
    crowded = s.crowd_size > 0
    gain = s.over_days(s.crowd_brier * crowded) - s.over_days(crowded) * s.brier
    return s.by_pair(gain) / s.pair_window


def mean_brier(s: Timelines) -> Floats:
    """The mean daily Brier over the days with a standing forecast."""
    return s.by_pair(s.brier * s.spell_days) / s.pair_days


def final_half_brier(s: Timelines) -> Floats:
    """Half the Brier of the forecast standing on the last day."""
    return s.for_pairs(s.final, s.brier[s.final] / 2)


def winner_accuracy(s: Timelines) -> Floats:
    """Whether the favourite of the forecast standing on the last day occurred."""
    # Unlike indexing, `take` keeps each option's row together, which is several times quicker here.
    return s.for_pairs(s.final, winner(s.p.take(s.final, 1), s.outcome[s.question[s.final]]))


def coverage(s: Timelines) -> Floats:
    """The share of window days with a standing forecast."""
    return s.pair_days / s.pair_window


def baseline(s: Timelines) -> Floats:
    """100 · ln(pK) / ln K, summed over one's scheduled days and divided by all scheduled days."""
    days = np.minimum(s.stop, s.scheduled[s.question]) - s.start
    return s.by_pair(_baseline(s) * days.clip(0)) / s.pair_scheduled


def spot_baseline(s: Timelines) -> Floats:
    """100 · ln(pK) / ln K on the last day."""
    return s.for_pairs(s.final, _baseline(s)[s.final])


def peer(s: Timelines) -> Floats:
    """100 · (ln p − the others' mean ln p), over the same days and divisor as `baseline`."""
    scheduled = s.stretch_start < s.scheduled[s.stretch_question]
    gain = _peer(s, lambda daily: s.over_days(daily * scheduled))
    return s.by_pair(gain) / s.pair_scheduled


def spot_peer(s: Timelines) -> Floats:
    """100 · (ln p − the others' mean ln p) on the last day."""
    return s.for_pairs(s.final, _peer(s, s.on_last_day)[s.final])


def _log_p(s: Timelines) -> Floats:
    """For each spell, the logarithm of what it gave the outcome, or of the floor if higher."""
    p = s.p[s.outcome[s.question], np.arange(len(s.question))]
    floor = s.rules.floor / CERTAIN * (2 * _chance(s) if s.kind == QuestionKind.bins else 1)
    logarithm: Floats = np.log(np.maximum(p, floor))
    return logarithm


def _chance(s: Timelines) -> Floats:
    """For each spell, the baseline of the bin that occurred. The inner bins share what is left."""
    assert s.quantity
    ends = np.array(s.quantity.open_ends)
    chance = np.full(len(s.p), (1 - _OPEN_END * ends.sum()) / (len(s.p) - ends.sum()))
    chance[np.array([0, -1])[ends]] = _OPEN_END
    return np.asarray(chance[s.outcome[s.question]])


def _baseline(s: Timelines) -> Floats:
    if s.kind == QuestionKind.bins:
        return np.asarray(50 * (_log_p(s) - np.log(_chance(s))))
    score: Floats = 100 * (_log_p(s) / np.log(len(s.p)) + 1)
    return score


def _peer(s: Timelines, summed: Summing) -> Floats:
    """With n in the crowd and S the sum of their ln p, a day's gain is (n · ln p − S) / others.

    A member of the crowd has n − 1 others, and anyone else has n. With no others, it is 0.
    """
    own = _log_p(s)
    total = s.crowd_sum(own)

    def gain(others: Floats) -> Floats:
        share = np.divide(1, others, out=np.zeros(len(others)), where=others > 0)
        return own * summed(s.crowd_size * share) - summed(total * share)

    points = 50 if s.kind == QuestionKind.bins else 100
    return points * np.where(s.in_crowd, gain(s.crowd_size - 1), gain(s.crowd_size))


# The measures of scoring method 1.
MEASURES: dict[str, Measure] = {
    "relative_brier": relative_brier,
    "mean_brier": mean_brier,
    "final_half_brier": final_half_brier,
    "winner_accuracy": winner_accuracy,
    "coverage": coverage,
    "baseline": baseline,
    "peer": peer,
    "spot_baseline": spot_baseline,
    "spot_peer": spot_peer,
    # In a column of its own, from which the board takes each question's difficulty out.
    "adjusted_brier": final_half_brier,
}

# These rest on the probability of one outcome, which quantiles do not give.
NOT_OF_QUANTILES = {"winner_accuracy", "baseline", "peer", "spot_baseline", "spot_peer"}


class Figure(Struct, frozen=True):
    """What a board can show and rank by: a measure, combined across questions."""

    measure: str
    # How questions combine. "share" is a weighted mean in which an unanswered question is 0.
    across: Literal["weighted sum", "weighted mean", "mean", "share"]
    better: Literal["higher", "lower"]
    title: str
    scale: str
    decimals: int = 4
    # Whether 0 is the mark to beat, so that a + is worth showing.
    signed: bool = False
    # Whether each question's fitted difficulty is taken out of the measure.
    adjusted: bool = False


def _points(name: str, title: str, scale: str) -> dict[str, Figure]:
    """The total and the mean of a score in points, of which more than 0 is good."""
    return {
        f"{name}_total": Figure(name, "weighted sum", "higher", f"{title} total", scale, 1, True),
        f"{name}_mean": Figure(name, "weighted mean", "higher", f"{title} mean", scale, 2, True),
    }


FIGURES = {
    "relative_brier_total": Figure(
        "relative_brier", "weighted sum", "higher", "Relative Brier total", "0=crowd", signed=True
    ),
    "relative_brier_mean": Figure(
        "relative_brier", "weighted mean", "higher", "Relative Brier mean", "0=crowd", signed=True
    ),
    "mean_brier": Figure("mean_brier", "weighted mean", "lower", "Mean Brier", "0–2"),
    "final_half_brier": Figure(
        "final_half_brier", "weighted mean", "lower", "Final half Brier", "0–1"
    ),
    "winner_accuracy": Figure("winner_accuracy", "mean", "higher", "Winner called", "0–1", 2),
    "coverage": Figure("coverage", "share", "higher", "Days covered", "0–1", 2),
    **_points("baseline", "Baseline", "0=chance"),
    **_points("peer", "Peer", "0=peers"),
    **_points("spot_baseline", "Spot baseline", "0=chance"),
    **_points("spot_peer", "Spot peer", "0=peers"),
    "adjusted_brier": Figure(
        "adjusted_brier", "weighted mean", "lower", "Adjusted half Brier", "0.25=50%", adjusted=True
    ),
}
# Every row has these. The rest are computed when a board ranks by them or is asked for them.
STANDARD_FIGURES = tuple(name for name in WireRow.__struct_fields__ if name in FIGURES)


def figure_named(name: str) -> Figure:
    """The figure with a name."""
    if name not in FIGURES:
        raise Refused(
            f"There is no figure {name!r}, or it needs a newer Foreseal. "
            f"This release has: {', '.join(FIGURES)}.",
            code="unknown-name",
        )
    return FIGURES[name]
