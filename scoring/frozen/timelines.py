"""Spells with their crowd: what every scoring rule is computed from."""

from functools import cached_property

import numpy as np

from foreseal.schemas.arrays import (
    Floats,
    Ints,
    Mask,
    number_distinct,
    offsets_of,
    starts_of_runs,
    sum_by,
)
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.frozen.fields import Rules
from foreseal.scoring.frozen.quantiles import wis
from foreseal.scoring.frozen.questions import Questions, Windows
from foreseal.scoring.frozen.spells import Spells

# Whole numbers of this many bits add up exactly, in a crowd of up to 2²⁵.
_BITS = 27


class Timelines:
    """A block of questions in four kinds of row.

    question  a question of the block
    stretch   a run of a question's days on which no standing forecast changes
    spell     a run of stretches on which one forecast stands
    pair      a question and a forecaster with at least one spell on it

    The crowd is a forecaster too, numbered one past the last real one, with a spell for each
    stretch that has a crowd. So a rule scores it with no code of its own.
    """

    def __init__(
        self, spells: Spells, questions: Questions, windows: Windows, rules: Rules, members: Mask
    ) -> None:
        """`members` says of each forecaster number whether it is part of the crowd."""
        self.rules = rules
        self.questions = spells.questions
        self.outcome = questions.outcome[self.questions]
        self.ordered = questions.ordered[self.questions]
        self.kind = QuestionKind(questions.kind[self.questions[0]])
        # A block's questions have the same levels, or the same open ends.
        self.quantity = questions.quantities[self.questions[0]]
        self.levels = questions.levels(self.questions[0])
        self.scales, self.value = questions.scales[self.questions], questions.value[self.questions]
        self.days = windows.days[self.questions]
        self.scheduled = windows.scheduled[self.questions]

        # Lay the windows end to end, each with one spare day after it, and cut where spells do.
        base = offsets_of(self.days + 1)
        origin = base[spells.question]
        cuts, (self._first, self._stop, opening, self._spare, _) = number_distinct(
            int(base[-1]),
            origin + spells.start,
            origin + spells.stop,
            base[:-1],
            base[1:] - 1,
            base[:-1] + np.minimum(self.scheduled, self.days),
        )
        self.stretch_question = np.repeat(np.arange(len(self.days)), self._spare - opening + 1)
        self.stretch_start = cuts - base[self.stretch_question]
        self.stretch_days = np.diff(cuts, append=cuts[-1])
        self.stretch_days[self._spare] = 0

        self.in_crowd = members.take(spells.forecaster)
        self.crowd_size = self.crowd_sum(np.ones(len(self.in_crowd)))
        self._given = p = spells.p
        if self.kind == QuestionKind.quantiles:
            # A NaN would spoil the running sums of the questions after it.
            p = np.nan_to_num(self.scales[spells.question].placed(p))
        sums = np.array([self.crowd_sum(row) for row in p])
        self.crowd = np.clip(sums / np.maximum(self.crowd_size, 1), 0, 1)

        crowded = np.flatnonzero(self.crowd_size)
        since = self.stretch_start[crowded]
        self._first = np.append(self._first, crowded)
        self._stop = np.append(self._stop, crowded + 1)
        self.in_crowd = np.append(self.in_crowd, np.zeros(len(crowded), bool))
        self.question = np.append(spells.question, self.stretch_question[crowded])
        self.forecaster = np.append(spells.forecaster, np.full(len(crowded), len(members)))
        self._entries, self._row = spells.entries, spells.row
        self.start = np.append(spells.start, since)
        self.stop = np.append(spells.stop, since + self.stretch_days[crowded])
        self.p = np.append(p, self.crowd[:, crowded], axis=1)

        opens_pair = starts_of_runs(self.question, self.forecaster)
        self.pair, first = np.cumsum(opens_pair) - 1, np.flatnonzero(opens_pair)
        self.pair_question, self.pair_forecaster = self.question[first], self.forecaster[first]
        self.pair_window: Floats = self.days.astype(np.float64)[self.pair_question]

    @cached_property
    def index(self) -> Ints:
        """The index in the log of each spell's forecast, and -1 for the crowd's."""
        of_crowd = np.full(len(self.question) - len(self._row), -1)
        return np.append(self._entries.index[self._row], of_crowd)

    @cached_property
    def pair_scheduled(self) -> Floats:
        """How many days each pair's question was scheduled for."""
        return self.scheduled.astype(np.float64).take(self.pair_question)

    @cached_property
    def pair_days(self) -> Floats:
        """On how many days each pair has a standing forecast."""
        return self.by_pair(self.spell_days)

    @cached_property
    def spell_days(self) -> Ints:
        """How many days each spell lasts."""
        return self.stop - self.start

    @cached_property
    def final(self) -> Ints:
        """The spells that stand on the last day of their window."""
        return np.flatnonzero(self.stop == self.days[self.question])

    @cached_property
    def brier(self) -> Floats:
        """Each spell's daily Brier."""
        return self._brier(self.p, self.question)

    @cached_property
    def crowd_brier(self) -> Floats:
        """Each stretch's daily Brier for the crowd. It means nothing where there is no crowd."""
        return self._brier(self.crowd, self.stretch_question)

    @cached_property
    def shown(self) -> Floats:
        """Each spell's forecast as a user reads it: probabilities, or quantiles in their unit."""
        if self.kind != QuestionKind.quantiles:
            return np.asarray(self.p)
        real = self._given.shape[1]
        stretch, of = self._first[real:], self.question[real:]
        values = self.scales[self.question[:real]].clipped(self._given)
        sums = np.array([self._crowd_total(np.pad(row, (0, len(of)))) for row in values])
        crowd = self.scales[of].crowd(sums[:, stretch] / self.crowd_size[stretch], self.value[of])
        return np.asarray(np.append(self._given, crowd, axis=1))

    def _brier(self, p: Floats, of: Ints) -> Floats:
        """For quantiles it is 2 · WIS over the range's width, and NaN with no range."""
        if self.kind != QuestionKind.quantiles:
            return brier(p, self.outcome[of], self.ordered[of])
        return np.asarray(2 * wis(p, self.levels, self.scales.placed(self.value)[of]))

    def _crowd_total(self, values: Floats) -> Floats:
        """`crowd_sum` for values of any size, which must leave no trace once they are gone.

        They are added a few bits at a time, from the highest, and each such sum is exact.
        """
        total = np.zeros(len(self.stretch_days))
        while largest := np.abs(values).max():
            step = np.ldexp(1.0, np.frexp(largest)[1] - _BITS)
            part = np.trunc(values / step) * step
            total, values = total + self.crowd_sum(part), values - part
        return total

    def crowd_sum(self, by_spell: Floats) -> Floats:
        """For each stretch, the sum of a value over the crowd's standing forecasts."""
        weights, stretches = by_spell * self.in_crowd, len(self.stretch_days)
        steps = sum_by(self._first, weights, stretches) - sum_by(self._stop, weights, stretches)
        return self._running(steps)

    def over_days(self, by_stretch: Floats | Mask) -> Floats:
        """For each spell, the sum over its days of a daily value."""
        totals = np.multiply(by_stretch, self.stretch_days, dtype=np.float64)
        before = self._running(totals) - totals
        return before[self._stop] - before[self._first]

    def on_last_day(self, by_stretch: Floats) -> Floats:
        """For each spell, a daily value on the last of its days."""
        return by_stretch[self._stop - 1]

    def by_pair(self, by_spell: Floats | Ints) -> Floats:
        """For each pair, the sum over its spells."""
        return sum_by(self.pair, by_spell)

    def for_pairs(self, spells: Ints, values: Floats) -> Floats:
        """The values of these spells under their pairs, and NaN for every other pair."""
        column = np.full(len(self.pair_question), np.nan)
        column[self.pair[spells]] = values
        return column

    def _running(self, steps: Floats) -> Floats:
        """Running sums that restart with each question, so rounding errors cannot pile up."""
        totals = sum_by(self.stretch_question, steps)
        closed = steps.copy()
        closed[self._spare] -= totals
        running = np.cumsum(closed)
        running -= np.append(0, running[self._spare[:-1]])[self.stretch_question]
        running[self._spare] = totals
        return running


# Above the rounding error in a crowd's mean, and below any gap between two given probabilities.
TIE = 5e-13


def brier(p: Floats, outcome: Ints, ordered: Mask) -> Floats:
    """Σ (p − y)² over the options, from 0 (best) to 2 (Brier, 1950). 0.9 on the outcome is 0.02.

    On an ordered question it is the mean of the two-option score over the K − 1 cumulative splits:
    (.25, .25, .50, 0) is 0.208333 when the second option occurs.
    """
    error = p - (np.arange(len(p))[:, None] == outcome)
    score: Floats = (error * error).sum(axis=0)
    if ordered.any():
        cumulative = np.cumsum(error[:-1, ordered], axis=0)
        score[ordered] = 2 / (len(p) - 1) * (cumulative * cumulative).sum(axis=0)
    return score


def winner(p: Floats, outcome: Ints) -> Floats:
    """1 if the favourite occurred, else 0. k tied favourites share 1/k."""
    favourites = p >= p.max(axis=0) - TIE
    occurred = np.arange(len(p))[:, None] == outcome
    share: Floats = (favourites & occurred).any(axis=0) / favourites.sum(axis=0)
    return share
