"""Scores a second view of the same inputs by working out only the questions that differ."""

import numpy as np

from foreseal.schemas.arrays import Mask
from foreseal.scoring.frozen.tournament import Pairs, Tournament

_SCORED_BY = ("opens", "closes", "known", "outcome", "width", "ordered")


def pairs_given(wanted: Tournament, other: Tournament, theirs: Pairs) -> Pairs | None:
    """The pairs of `wanted`, from those of `other`: a later view of its inputs, on all questions.

    None where a difference between the two could reach any question.
    """
    before, after = wanted.record.state, other.record.state
    if (
        (before.rules, before.merges) != (after.rules, after.merges)
        or before.judging.readings != after.judging.readings
        or len(wanted.counting.entries) != len(other.counting.entries)
        or theirs.group is not None
    ):
        return None
    changed = _changed(wanted, other)
    own = wanted.pairs(
        changed[: len(wanted.questions.ids)] & wanted.questions.scored, theirs.values
    )
    kept = ~changed[theirs.question]
    # The crowd's number is one past the last forecaster's, and more may have joined since.
    forecaster = np.minimum(theirs.forecaster[kept], wanted.crowd)
    return Pairs(
        np.append(theirs.question[kept], own.question),
        np.append(forecaster, own.forecaster),
        {name: np.append(column[kept], own.values[name]) for name, column in theirs.values.items()},
    )


def _changed(wanted: Tournament, other: Tournament) -> Mask:
    """By the later view's question numbers, of which the earlier one may have fewer."""
    changed, shared = np.zeros(len(other.questions.ids), bool), len(wanted.questions.ids)
    for name in _SCORED_BY:
        changed[:shared] |= (
            getattr(wanted.questions, name) != getattr(other.questions, name)[:shared]
        )
    changed[wanted.counting.entries.question[wanted.counting.status != other.counting.status]] = (
        True
    )
    return changed
