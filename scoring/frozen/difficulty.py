"""Takes each question's difficulty out of a score: score = forecaster effect + question effect.

Every sum here adds in a fixed order and none goes through BLAS, so the bytes that a seal publishes
do not depend on the number of threads.
"""

import numpy as np

from foreseal.schemas.arrays import Floats, Ints, sum_by
from foreseal.scoring.frozen.questions import Questions

NO_GROUP = -1
# The fit stops when no question's mean residual is larger than this.
_RESIDUAL = 1e-14


def without_difficulty(
    question: Ints, forecaster: Ints, score: Floats, questions: Questions, crowd: int
) -> tuple[Floats, Ints]:
    """Each score less its question's effect, and the group of each forecaster number.

    Forecasters are in one group when shared questions link them; group 0 is the largest. In each,
    the effects of the two-option questions average 0, so always saying 50% on them keeps its score.
    The crowd is adjusted like anyone else, but has no say in the fit.
    """
    fitted = ~np.isnan(score) & (forecaster != crowd)
    asked, who, size = question[fitted].astype(np.intp), forecaster[fitted], len(questions.ids)
    who = who.astype(np.intp)
    linked = _linked(asked, who, size, crowd)
    effect = _question_effects(asked, who, score[fitted], linked)

    anchors = np.bincount(asked, minlength=size) > 0
    binary = anchors & (questions.width == 2)
    anchors &= binary | (sum_by(linked, binary, size) == 0)[linked]
    weight = questions.weight * anchors
    effect -= _ratio(sum_by(linked, effect * weight), sum_by(linked, weight))[linked]

    group = np.full(crowd + 1, NO_GROUP)
    group[who] = linked[asked]
    grouped = group != NO_GROUP
    by_size = np.argsort(-np.bincount(group[grouped]), kind="stable")
    group[grouped] = np.argsort(by_size)[group[grouped]]
    return score - effect[question], group


def _linked(question: Ints, who: Ints, questions: int, forecasters: int) -> Ints:
    """For each question, the lowest one that a chain of shared forecasters leads to."""
    root = np.arange(questions)
    while True:
        own, lowest = root[question], np.full(forecasters, questions)
        np.minimum.at(lowest, who, own)
        if np.array_equal(offered := lowest[who], own):
            return root
        np.minimum.at(root, own, offered)
        while not np.array_equal(root, above := root[root]):
            root = above


def _question_effects(question: Ints, who: Ints, score: Floats, linked: Ints) -> Floats:
    """Least squares, by conjugate gradients with the forecaster effects solved out.

    Question weights stay out of it: they say what matters, not what is better evidence.
    """
    size, ones = len(linked), np.ones(len(who))
    held, mass = sum_by(who, ones), sum_by(question, ones, size)
    group_mass = sum_by(linked, mass)

    def unexplained(values: Floats) -> Floats:
        """For each question, the sum of what its forecasters' means leave over."""
        means = _ratio(sum_by(who, values), held)
        return sum_by(question, values - means[who], size)

    effect, direction = np.zeros(size), np.zeros(size)
    residual, before = unexplained(score), 1.0
    while True:
        # Effects are fixed only up to a constant in each group. Rounding must not chase it.
        residual -= mass * _ratio(sum_by(linked, residual), group_mass)[linked]
        mean = _ratio(residual, mass)
        now = (residual * mean).sum()
        direction = mean + now / before * direction
        change = unexplained(direction[question])
        curvature = (direction * change).sum()
        if np.abs(mean).max(initial=0) <= _RESIDUAL or curvature <= 0:
            return effect
        effect += now / curvature * direction
        residual -= now / curvature * change
        before = now


def _ratio(above: Floats, below: Floats) -> Floats:
    ratio: Floats = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return ratio
