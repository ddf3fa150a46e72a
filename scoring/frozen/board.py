"""The accuracy board: scores per question, combined across questions and ranked."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs

from foreseal.schemas.arrays import Floats, Ints, Mask, sum_by
from foreseal.schemas.frozen.scores import CROWD, Disclosure, WireBoard, WireRow
from foreseal.schemas.machine import CORES
from foreseal.scoring.frozen.counting import read_after_outcome
from foreseal.scoring.frozen.difficulty import NO_GROUP, without_difficulty
from foreseal.scoring.frozen.figures import NOT_OF_QUANTILES, STANDARD_FIGURES, Figure, figure_named
from foreseal.scoring.frozen.tournament import Tournament

TIE_DECIMALS = 9
PUBLISHED_DECIMALS = 12


class Terms(Struct, frozen=True):
    """What one figure is made of: a row for each question and forecaster that has it."""

    # Forecaster numbers are below this.
    slots: int
    forecaster: Ints
    question: Ints
    value: Floats
    weight: Floats
    # Whether the weighted sum is divided by the forecaster's own weight.
    is_mean: bool

    def answered(self) -> Ints:
        """On how many questions each forecaster has the figure."""
        return np.bincount(self.forecaster, minlength=self.slots)

    def combined(self) -> Floats:
        """Each forecaster's figure, or NaN."""
        held = sum_by(self.forecaster, self.weight, self.slots)
        total = sum_by(self.forecaster, self.value * self.weight, self.slots)
        divisor = held if self.is_mean else 1.0
        figure: Floats = np.divide(total, divisor, out=np.full(self.slots, np.nan), where=held > 0)
        return figure


class ScoreTable:
    """Each forecaster's scores on each of some questions, and the board that they add up to."""

    def __init__(
        self, tournament: Tournament, among: Mask | None = None, figures: Iterable[str] = ()
    ) -> None:
        """By default it has every question, and the figures of `board_figures`."""
        questions = tournament.questions
        self.tournament = tournament
        self.among = np.ones(len(questions.ids), bool) if among is None else among
        self.scored = self.among & questions.scored
        self.figures = {name: figure_named(name) for name in figures or board_figures(tournament)}
        pairs = tournament.pairs(self.scored, (figure.measure for figure in self.figures.values()))
        for measure in {f.measure: None for f in self.figures.values() if f.adjusted}:
            scores = pairs.question, pairs.forecaster, pairs.values[measure]
            adjusted, group = without_difficulty(*scores, questions, tournament.crowd)
            pairs = structs.replace(pairs, values={**pairs.values, measure: adjusted}, group=group)
        self.pairs = pairs

    @cached_property
    def scored_on(self) -> Ints:
        """By forecaster number: on how many questions there is a score."""
        return np.bincount(self._forecaster, minlength=self.tournament.crowd + 1)

    @cached_property
    def _forecaster(self) -> Ints:
        """Each sum by forecaster would make this copy."""
        return self.pairs.forecaster.astype(np.intp)

    def terms(self, name: str) -> Terms:
        """What one figure is made of."""
        figure, pairs = self.figures[name], self.pairs
        weight, values = self.tournament.questions.weight, pairs.values[figure.measure]
        if figure.across == "mean":
            weight = np.ones(len(weight))
        elif figure.across == "share":
            weight = weight / (weight[self.scored].sum() or 1)
        missing = np.isnan(values)
        present = ~missing if missing.any() else slice(None)
        question, is_mean = pairs.question[present], figure.across in ("mean", "weighted mean")
        alike = len(weight) and (weight == weight[0]).all()
        weight = np.broadcast_to(weight[0], len(question)) if alike else weight[question]
        who, slots = self._forecaster[present], self.tournament.crowd + 1
        return Terms(slots, who, question, values[present], weight, is_mean)

    def ranking(self, name: str, terms: Terms) -> tuple[Ints, list[str], list[int | None]]:
        """Forecasters' numbers, names and ranks, in the order that a figure's terms give.

        The crowd comes last. An adjusted figure ranks the largest group alone.
        """
        figure, crowd, names = self.figures[name], self.tournament.crowd, self.tournament.names
        eligible = terms.answered() >= max(self.needed(figure), 1)
        eligible[:crowd] &= self.tournament.competing
        if figure.adjusted:
            eligible &= self.pairs.group == 0
        numbers = np.flatnonzero(self.scored_on[:crowd])
        names = [names[number] for number in numbers.tolist()]
        order, ranks = rank(terms.combined()[numbers], names, eligible[numbers], figure.better)
        ordered = [*(names[at] for at in order), CROWD]
        return np.append(numbers[order], crowd), ordered, [*ranks, None]

    def needed(self, figure: Figure) -> int:
        """On how many questions a forecaster must have a figure to be ranked by it."""
        lacking = self.tournament.questions.quantiles & (figure.measure in NOT_OF_QUANTILES)
        needed, scored = self.tournament.rules.min_questions, int((self.scored & ~lacking).sum())
        # On a board of a few of the questions, nobody is asked for more than it has.
        return scored if needed == "all" else needed if self.among.all() else min(needed, scored)

    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The groups that an adjusted figure cannot compare, if several, largest first."""
        group = self.pairs.group
        if group is None or group.max() < 1:
            return ()
        groups: list[list[str]] = [[] for _ in range(group.max() + 1)]
        for name, number in zip(self.tournament.names, group[:-1].tolist(), strict=True):
            if number != NO_GROUP:
                groups[number].append(name)
        return tuple(tuple(sorted(names)) for names in groups)

    def board(self) -> WireBoard:
        """The accuracy board. The table must have the figures of `board_figures`."""
        rules, figures = self.tournament.rules, self.figures
        with ThreadPoolExecutor(CORES) as pool:
            totals = pool.map(lambda name: self.terms(name).combined(), figures)
            numbers, names, ranks = self.ranking(rules.rank_by, self.terms(rules.rank_by))
            shown = {n: nullable(total[numbers]) for n, total in zip(figures, totals, strict=True)}
        more = [name for name in figures if name not in STANDARD_FIGURES]
        columns: dict[str, Sequence[Any]] = {
            **shown,
            "rank": ranks,
            "forecaster": names,
            "questions": self.scored_on[numbers].tolist(),
            "more": [{name: shown[name][at] for name in more} for at in range(len(names))],
        }
        *rows, crowd = map(
            WireRow, *(columns[n] for n in WireRow.__struct_fields__ if n in columns)
        )
        return WireBoard(
            rank_by=rules.rank_by,
            min_questions=rules.min_questions,
            leaderboard=tuple(rows),
            crowd=crowd if crowd.questions else None,
            disclosure=disclosure(self.tournament, self.among),
            groups=self.groups(),
        )


def board_figures(tournament: Tournament) -> list[str]:
    """The figures that every board of a tournament has."""
    return [*STANDARD_FIGURES, tournament.rules.rank_by]


def rank(
    values: Floats, names: Sequence[str], eligible: Mask, better: Literal["higher", "lower"]
) -> tuple[list[int], list[int | None]]:
    """The order of a board's rows, and the rank of each in that order (1, 2, 2, 4).

    The unranked come last. Ties are listed by name.
    """
    merit = np.nan_to_num(-values if better == "higher" else values, nan=np.inf)
    merit = merit.round(TIE_DECIMALS)
    eligible = eligible & ~np.isnan(values)
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
    order = by_name[np.lexsort((merit[by_name], ~eligible[by_name]))]
    ranked = merit[order[: np.count_nonzero(eligible)]]
    ranks: list[int | None] = (np.searchsorted(ranked, ranked) + 1).tolist()
    return order.tolist(), ranks + [None] * (len(order) - len(ranks))


def nullable(values: Floats) -> list[float | None]:
    """Figures as they are published: None for missing, and never a negative zero."""
    rounded = values.round(PUBLISHED_DECIMALS) + 0.0
    column: list[float | None] = np.where(np.isnan(values), None, rounded).tolist()  # type: ignore[call-overload]
    return column


def disclosure(tournament: Tournament, among: Mask, shown: Mask | None = None) -> Disclosure:
    """What must be said beside a board of these questions: the accuracy board, or those `shown`."""
    state, questions = tournament.record.state, tournament.questions
    status = Counter(map(state.status, compress(questions.ids, among & questions.asked)))
    counting = tournament.counting
    return Disclosure(
        grace=state.longest_grace,
        outside_crowd=tuple(sorted(f.id for f in state.forecasters.values() if f.outside_crowd)),
        unranked=tuple(sorted(f.id for f in state.forecasters.values() if f.unranked)),
        forecasts=counting.tally(None if among.all() else among[counting.entries.question]),
        resolved=status["resolved"],
        void=status["void"],
        unresolved=status["unresolved"],
        readings_after_outcome=read_after_outcome(tournament.record, among),
        left_out=int(
            (among & questions.resolved & ~(questions.scored if shown is None else shown)).sum()
        ),
    )
