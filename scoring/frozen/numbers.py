"""The numbers board: the last standing quantiles against each outcome, in tables of one unit."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import floor, isnan, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreseal.schemas.arrays import Floats, Ints, Mask, number_distinct, stable_order, sum_by
from foreseal.schemas.frozen.scores import CROWD, NumberRow, NumberTable, WireNumbersBoard
from foreseal.scoring.frozen.board import ScoreTable, disclosure, rank
from foreseal.scoring.frozen.figures import Figure
from foreseal.scoring.frozen.quantiles import wis_parts
from foreseal.scoring.frozen.spells import Spells, spells_of
from foreseal.scoring.frozen.tournament import Pairs, Tournament, pairs_of

RELATIVE_WIS = "relative_wis"
# With more forecasters than this, a table has no pairwise figure, and ranks by `wis`.
MAX_RIVALS = 2000
COVERAGES = (50, 80, 90, 95)

# The means of a score in the question's unit.
NUMBER_FIGURES = {
    name: Figure(name, "weighted mean", "lower", title, "0=exact")
    for name, title in {
        "wis": "WIS",
        "dispersion": "Dispersion",
        "overprediction": "Overprediction",
        "underprediction": "Underprediction",
        "median_error": "Median error",
    }.items()
}
_MEASURES = [*NUMBER_FIGURES, *(f"coverage_{percent}" for percent in COVERAGES)]
_QUESTIONS_AT_ONCE = 256
_DIGITS = 12


class NumberScores(ScoreTable):
    """A score table of quantile questions that have one category, type, unit and scale."""

    def __init__(self, tournament: Tournament, among: Mask, pairs: Pairs | None = None) -> None:
        self.tournament, self.among, self.scored = tournament, among, among
        self.figures = {name: Figure(name, "weighted mean", "lower", "", "") for name in _MEASURES}
        self.pairs = pairs or final_scores(tournament, among)

    def needed(self, figure: Figure) -> int:
        """Half of the table's questions."""
        return (int(self.scored.sum()) + 1) // 2


def tables_of(tournament: Tournament, among: Mask | None = None) -> list[Ints]:
    """The numbers of the resolved quantile questions, a table at a time, in the order defined."""
    questions, asked = tournament.questions, list(tournament.record.state.questions.values())
    tables = defaultdict(list)
    for at in np.flatnonzero(
        questions.resolved & questions.quantiles & (True if among is None else among)
    ).tolist():
        if quantity := asked[at].quantity:
            tables[asked[at].category, quantity.type, quantity.unit, quantity.scale].append(at)
    return list(map(np.array, tables.values()))


def numbers_board(tournament: Tournament, among: Mask | None = None) -> WireNumbersBoard:
    """The numbers board, on all questions or some."""
    questions, tables = tournament.questions, tables_of(tournament, among)
    among = np.ones(len(questions.ids), bool) if among is None else among
    table_of = np.full(len(among), len(tables))
    for number, table in enumerate(tables):
        table_of[table] = number
    pairs = final_scores(tournament, table_of < len(tables))
    order = stable_order(table_of[pairs.question])
    stops = np.searchsorted(table_of[pairs.question][order], np.arange(1, len(tables)))
    found = []
    for number, rows in zip(range(len(tables)), np.split(order, stops), strict=False):
        values = {name: column[rows] for name, column in pairs.values.items()}
        own = Pairs(pairs.question[rows], pairs.forecaster[rows], values)
        found.append(_table(NumberScores(tournament, table_of == number, own)))
    return WireNumbersBoard(tuple(found), disclosure(tournament, among, questions.quantiles))


def final_scores(tournament: Tournament, chosen: Mask) -> Pairs:
    """The scores of the last standing forecasts on these resolved quantile questions."""
    blocks = spells_of(tournament.counting, tournament.questions, tournament.windows, chosen)
    return pairs_of([partial(_measured, tournament, block) for block in blocks], _MEASURES)


def _measured(tournament: Tournament, find: Callable[[], Spells]) -> list[NDArray[Any]]:
    questions, spells = tournament.questions, find()
    final = spells.stop == tournament.windows.days[spells.questions][spells.question]
    position, who, q = spells.question[final], spells.forecaster[final], spells.p[:, final]

    member, scales = tournament.members[who], questions.scales[spells.questions]
    size = sum_by(position, member, len(spells.questions))
    crowded = np.flatnonzero(size)
    sums = [sum_by(position, row * member, len(size)) for row in scales[position].clipped(q)]
    mean = np.array(sums)[:, crowded] / size[crowded]
    crowd = scales[crowded].crowd(mean, questions.value[spells.questions[crowded]])
    position, q = np.append(position, crowded), np.append(q, crowd, axis=1)
    who = np.append(who, np.full(len(crowded), tournament.crowd))

    number, levels = spells.questions[position], questions.levels(spells.questions[0])
    value, covered = questions.value[number], []
    for percent in COVERAGES:
        at = np.flatnonzero(levels == (100 - percent) / 200)
        inside = (q[at[0]] <= value) & (value <= q[-1 - at[0]]) if len(at) else np.nan
        covered.append(np.broadcast_to(inside, len(value)).astype(np.float64))
    miss = scales[position].misses(q, value)
    parts, keys = wis_parts(miss, levels, 0), (number.astype(np.int32), who.astype(np.int32))
    return [*keys, parts[0] + parts[1] + parts[2], *parts, np.abs(miss[len(q) // 2]), *covered]


def _table(scores: NumberScores) -> NumberTable:
    tournament, pairs = scores.tournament, scores.pairs
    state, crowd = tournament.record.state, tournament.crowd
    answered = scores.scored_on
    numbers = np.flatnonzero(answered[:crowd])
    names = [tournament.names[number] for number in numbers.tolist()]
    columns = {name: scores.terms(name).combined()[np.append(numbers, crowd)] for name in _MEASURES}

    relative, baseline = np.full(len(numbers) + 1, np.nan), None
    if pairwise := len(numbers) <= MAX_RIVALS:
        real = pairs.forecaster != crowd
        question, who = pairs.question[real], np.searchsorted(numbers, pairs.forecaster[real])
        weighted = pairs.values["wis"][real] * tournament.questions.weight[question]
        relative[:-1] = relative_wis(question, who, weighted, len(numbers))
    name = state.account(state.rules.baseline or "")
    if name in names and (divisor := relative[names.index(name)]) > 0:
        relative, baseline = relative / divisor, name
    columns[RELATIVE_WIS], rank_by = relative, RELATIVE_WIS if pairwise else "wis"

    eligible = answered[numbers] >= scores.needed(NUMBER_FIGURES["wis"])
    # Ties are judged to nine digits, since a figure may be of any size.
    merit = np.array([float(f"{value:.8e}") for value in columns[rank_by][:-1].tolist()])
    places = np.where(np.isnan(merit), np.nan, np.searchsorted(np.sort(merit), merit))
    eligible &= tournament.competing[numbers]
    order, ranks = rank(places, names, eligible, "lower")
    shown = np.array([*order, -1])
    *rows, last = map(
        NumberRow,
        [*ranks, None],
        [*(names[at] for at in order), CROWD],
        answered[np.append(numbers, crowd)][shown].tolist(),
        *(significant(columns[figure][shown]) for figure in NumberRow.__struct_fields__[3:]),
    )
    first = state.questions[tournament.questions.ids[int(scores.scored.argmax())]]
    assert first.quantity
    return NumberTable(
        category=first.category,
        type=first.quantity.type,
        unit=first.quantity.unit,
        scale=first.quantity.scale or "linear",
        questions=int(scores.scored.sum()),
        rank_by=rank_by,
        baseline=baseline,
        leaderboard=tuple(rows),
        crowd=last if last.questions else None,
    )


def relative_wis(question: Ints, who: Ints, score: Floats, forecasters: int) -> Floats:
    """The geometric mean of each one's ratios of summed scores on shared questions, or NaN.

    Two sums of 0 give 1. A sum of 0 against a positive one gives 0, and the other no ratio.
    """
    sums, shared = np.zeros((2, forecasters, forecasters))
    _, (question,) = number_distinct(int(question.max(initial=0)) + 1, question)
    chunk, column = np.divmod(question, _QUESTIONS_AT_ONCE)
    order = stable_order(chunk)
    for rows in np.split(order, np.flatnonzero(np.diff(chunk[order])) + 1):
        present, (row,) = number_distinct(forecasters, who[rows])
        scores, answered = np.zeros((2, len(present), int(column[rows].max(initial=0)) + 1))
        scores[row, column[rows]], answered[row, column[rows]] = score[rows], 1
        # Unlike @, einsum adds in an order that no number of threads can change.
        sums[np.ix_(present, present)] += np.einsum("iq,jq->ij", scores, answered)
        shared[np.ix_(present, present)] += answered @ answered.T
    counted = (shared > 0) & ((sums.T > 0) | (sums == 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(counted & (sums.T > 0), np.log(sums) - np.log(sums.T), 0)
        return np.where(
            (shared > 0).sum(axis=1) > 1, np.exp(logs.sum(axis=1) / counted.sum(axis=1)), np.nan
        )


def significant(values: Floats) -> list[float | None]:
    """Figures in any unit as they are published: to twelve digits, and None if missing."""
    return [
        None if isnan(v) else round(v, max(_DIGITS - 1 - floor(log10(abs(v) or 1)), 0)) + 0.0
        for v in values.tolist()
    ]
