"""Calibration of quantiles: whether 10% of outcomes fell under the 10% level."""

import numpy as np

from foreseal.schemas.arrays import Mask, starts_of_runs, sum_by
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.scores import CROWD, POOLED
from foreseal.schemas.results.statistics import LevelShare, Weighting
from foreseal.scoring.frozen.tournament import Tournament


def level_shares(
    tournament: Tournament, among: Mask, wanted: Mask, weighting: Weighting
) -> tuple[LevelShare, ...]:
    """The shares of the `wanted` forecasters by name, then of the crowd and of everyone pooled."""
    questions, pool = tournament.questions, tournament.crowd + 1
    # Level → questions, weight, and the weight under and at or under it, by forecaster number.
    totals: dict[int, np.typing.NDArray[np.float64]] = {}
    for s in tournament.timelines(among & questions.resolved & questions.quantiles):
        assert s.quantity
        spells = s.final if weighting == "final" else np.arange(len(s.start))
        weight = np.ones(len(spells)) if weighting == "final" else s.spell_days
        who, question = s.forecaster[spells], s.question[spells]
        outcome, first = s.value[question], starts_of_runs(question, who)
        for level, q in zip(s.quantity.levels, s.shown[:, spells], strict=True):
            columns = first, weight, weight * (outcome < q), weight * (outcome <= q)
            found = np.array([sum_by(who, column, pool + 1) for column in columns])
            found[:, pool] = found[:, : tournament.crowd].sum(axis=1)
            found[0, pool] = len(np.unique(question))
            totals[level] = totals.get(level, 0) + found
    names = [*tournament.names, CROWD, POOLED]
    numbers = sorted(np.flatnonzero(wanted).tolist() if totals else (), key=names.__getitem__)
    return tuple(
        LevelShare(names[who], level / CERTAIN, int(asked), int(count), under / count, at / count)
        for who in [*numbers, tournament.crowd, pool]
        for level in sorted(totals)
        for asked, count, under, at in [totals[level][:, who].tolist()]
        if count
    )
