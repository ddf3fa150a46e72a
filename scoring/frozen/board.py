"""The accuracy board: scores per question, combined across questions and ranked."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from foreseal.schemas.arrays import Floats, Ints, Mask, sum_by
from foreseal.schemas.frozen.scores import CROWD, Board, Disclosure, Row
from foreseal.schemas.frozen.times import NEVER
from foreseal.scoring.frozen.calls import read_after_outcome
from foreseal.scoring.frozen.difficulty import NO_GROUP, without_difficulty
from foreseal.scoring.frozen.figures import STANDARD_FIGURES, Figure, figure_named
from foreseal.scoring.frozen.tournament import THREADS, Pairs, Tournament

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
        return np.bincount(self.forecaster, minlength=self.slots)

    def combined(self) -> Floats:
        """Each forecaster's figure, or NaN."""
        held = sum_by(self.forecaster, self.weight, self.slots)
        total = sum_by(self.forecaster, self.value * self.weight, self.slots)
        divisor = held if self.is_mean else 1.0
        figure: Floats = np.divide(total, divisor, out=np.full(self.slots, np.nan), where=held > 0)
        return figure


def board_figures(tournament: Tournament, more: Sequence[str] = ()) -> dict[str, Figure]:
    names = (*STANDARD_FIGURES, tournament.rules.rank_by, *more)
    return {name: figure_named(name) for name in names}


def pairs_for(tournament: Tournament, among: Mask, figures: dict[str, Figure]) -> Pairs:
    chosen = among & tournament.questions.scored
    pairs = tournament.pairs(chosen, (figure.measure for figure in figures.values()))
    for measure in {figure.measure: None for figure in figures.values() if figure.adjusted}:
        scores = pairs.question, pairs.forecaster, pairs.values[measure]
        adjusted, group = without_difficulty(*scores, tournament.questions, tournament.crowd)
        pairs = structs.replace(pairs, values={**pairs.values, measure: adjusted}, group=group)
    return pairs


def terms_of(tournament: Tournament, among: Mask, figure: Figure, pairs: Pairs) -> Terms:
    questions, values = tournament.questions, pairs.values[figure.measure]
    weight = np.ones(len(among)) if figure.across == "mean" else questions.weight
    if figure.across == "share":
        weight = weight / (weight[among & questions.scored].sum() or 1)
    missing = np.isnan(values)
    present = ~missing if missing.any() else slice(None)
    question, is_mean = pairs.question[present], figure.across in ("mean", "weighted mean")
    who = pairs.forecaster[present].astype(np.intp)
    return Terms(tournament.crowd + 1, who, question, values[present], weight[question], is_mean)


def accuracy_board(
    tournament: Tournament, among: Mask, figures: dict[str, Figure], pairs: Pairs
) -> Board:
    """The board on some of the questions, from `pairs_for` with the same arguments."""
    rules = tournament.rules
    answered = np.bincount(pairs.forecaster, minlength=tournament.crowd + 1)
    ranking = figures[rules.rank_by]

    def total(figure: Figure) -> Floats:
        return terms_of(tournament, among, figure, pairs).combined()

    with ThreadPoolExecutor(THREADS) as pool:
        combining = pool.map(total, figures.values())
        terms = terms_of(tournament, among, ranking, pairs)
        numbers, ranks = ranked_by(tournament, among, ranking, pairs, terms)
        totals = dict(zip(figures, combining, strict=True))
    labels = [*(tournament.names[number] for number in numbers[:-1].tolist()), CROWD]
    columns = {name: nullable(total[numbers]) for name, total in totals.items()}
    more = [name for name in figures if name not in STANDARD_FIGURES]
    rows = [
        Row(*fields, more={name: columns[name][at] for name in more})  # type: ignore[misc]
        for at, fields in enumerate(
            zip(
                ranks,
                labels,
                answered[numbers].tolist(),
                *(columns[name] for name in STANDARD_FIGURES),
                strict=True,
            )
        )
    ]
    crowd = rows.pop()
    return Board(
        rank_by=rules.rank_by,
        min_questions=rules.min_questions,
        leaderboard=tuple(rows),
        crowd=crowd if crowd.questions else None,
        disclosure=disclosure(tournament, among),
        groups=groups_of(tournament, pairs),
    )


def ranked_by(
    tournament: Tournament, among: Mask, figure: Figure, pairs: Pairs, terms: Terms
) -> tuple[Ints, list[int | None]]:
    """The forecaster numbers in the order of a board ranked by a figure, and their ranks.

    The crowd comes last. An adjusted figure ranks the largest group alone.
    """
    scored = int(np.count_nonzero(among & tournament.questions.scored))
    needed = _needed(tournament.rules.min_questions, scored, whole=bool(among.all()))
    eligible = terms.answered() >= max(needed, 1)
    if figure.adjusted:
        eligible &= pairs.group == 0
    numbers = np.flatnonzero(np.bincount(pairs.forecaster)[: tournament.crowd])
    names = [tournament.names[number] for number in numbers.tolist()]
    order, ranks = rank(terms.combined()[numbers], names, eligible[numbers], figure.better)
    return np.append(numbers[order], tournament.crowd), [*ranks, None]


def groups_of(tournament: Tournament, pairs: Pairs) -> tuple[tuple[str, ...], ...]:
    """The groups that an adjusted figure cannot compare, largest first, if there are several."""
    if pairs.group is None or pairs.group.max() < 1:
        return ()
    groups: list[list[str]] = [[] for _ in range(pairs.group.max() + 1)]
    for name, group in zip(tournament.names, pairs.group[:-1].tolist(), strict=True):
        if group != NO_GROUP:
            groups[group].append(name)
    return tuple(tuple(sorted(names)) for names in groups)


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


def disclosure(tournament: Tournament, among: Mask) -> Disclosure:
    state, questions = tournament.record.state, tournament.questions
    shown = among & questions.asked
    settled = shown & (questions.known != NEVER)
    counting = tournament.counting
    return Disclosure(
        grace=state.longest_grace,
        outside_crowd=tuple(sorted(f.id for f in state.forecasters.values() if f.outside_crowd)),
        forecasts=counting.tally(None if among.all() else among[counting.entries.question]),
        resolved=int(np.count_nonzero(shown & questions.scored)),
        void=int(np.count_nonzero(settled & ~questions.scored)),
        unresolved=int(np.count_nonzero(shown & ~settled)),
        readings_after_outcome=read_after_outcome(tournament.record, among),
    )


def _needed(min_questions: int | Literal["all"], scored: int, *, whole: bool) -> int:
    """On a board of a few of the questions, nobody is asked for more than it has."""
    if min_questions == "all":
        return scored
    return min_questions if whole else min(min_questions, scored)
