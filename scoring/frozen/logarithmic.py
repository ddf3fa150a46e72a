"""Metaculus's Baseline and Peer scores, taken a day at a time."""

from collections.abc import Callable

import numpy as np

from foreseal.schemas.arrays import Floats
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.scoring.frozen.blocks import Standings

# For each spell, the sum over some of its days of a value given for each stretch.
Summing = Callable[[Floats], Floats]


def baseline(s: Standings) -> Floats:
    """100 · ln(pK) / ln K, summed over one's scheduled days and divided by all scheduled days."""
    days = np.minimum(s.stop, s.scheduled[s.question]) - s.start
    return s.by_pair(_baseline(s) * days.clip(0)) / s.pair_scheduled


def spot_baseline(s: Standings) -> Floats:
    """100 · ln(pK) / ln K on the last day."""
    return s.for_pairs(s.final, _baseline(s)[s.final])


def peer(s: Standings) -> Floats:
    """100 · (ln p − the others' mean ln p), over the same days and divisor as `baseline`."""
    scheduled = s.stretch_start < s.scheduled[s.stretch_question]
    gain = _peer(s, lambda daily: s.over_days(daily * scheduled))
    return s.by_pair(gain) / s.pair_scheduled


def spot_peer(s: Standings) -> Floats:
    """100 · (ln p − the others' mean ln p) on the last day."""
    return s.for_pairs(s.final, _peer(s, s.on_last_day)[s.final])


def _log_p(s: Standings) -> Floats:
    """For each spell, the logarithm of what it gave the outcome, or of the floor if higher."""
    p = s.p[s.outcome[s.question], np.arange(len(s.question))]
    logarithm: Floats = np.log(np.maximum(p, s.rules.floor / CERTAIN))
    return logarithm


def _baseline(s: Standings) -> Floats:
    score: Floats = 100 * (_log_p(s) / np.log(len(s.p)) + 1)
    return score


def _peer(s: Standings, summed: Summing) -> Floats:
    """With n in the crowd and S the sum of their ln p, a day's gain is (n · ln p − S) / others.

    A member of the crowd has n − 1 others, and anyone else has n. With no others, it is 0.
    """
    own = _log_p(s)
    total = s.crowd_sum(own)

    def gain(others: Floats) -> Floats:
        share = np.divide(1, others, out=np.zeros(len(others)), where=others > 0)
        return own * summed(s.crowd_size * share) - summed(total * share)

    return 100 * np.where(s.in_crowd, gain(s.crowd_size - 1), gain(s.crowd_size))
