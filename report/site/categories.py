"""Each category's questions, and the boards on those alone."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from foreseal.report.site.data import QuestionView, SiteData
from foreseal.schemas.results.boards import Board
from foreseal.scoring.analysis.cutoffs import suspect_questions
from foreseal.scoring.frozen.board import ScoreTable, board_figures, rank


class Judged(NamedTuple):
    """A contestant's reasoning score in one category."""

    rank: int | None
    forecaster: str
    score: float


class CategoryView(NamedTuple):
    """A category. Until one of its questions is resolved, it has no accuracy board."""

    name: str
    races: list[QuestionView]
    board: Board | None
    judged: list[Judged]


def categories_of(data: SiteData) -> Iterator[CategoryView]:
    """Every category, scored when it is asked for, so that one board is held at a time."""
    races, tournament = defaultdict(list), data.tournament
    for race in data.races:
        races[race.question.category].append(race)
    for name in data.categories:
        among, board = np.zeros(len(data.races), bool), None
        among[[race.number for race in races[name]]] = True
        if any(race.scored for race in races[name]):
            table = ScoreTable(tournament, among, board_figures(tournament))
            flagged = suspect_questions(tournament, table.scored)
            board = structs.replace(Board.of(table.board()), known_by_cutoff=flagged)
        yield CategoryView(name, races[name], board, _judged(data, name))


def _judged(data: SiteData, category: str) -> list[Judged]:
    scores = {
        row.forecaster: score
        for row in (data.reasoning.leaderboard if data.reasoning else ())
        if (score := row.categories.get(category)) is not None
    }
    ids = list(scores)
    competing = np.array([not data.state.forecasters[id].unranked for id in ids], bool)
    order, ranks = rank(np.array(list(scores.values()), float), ids, competing, "higher")
    return [Judged(place, ids[at], scores[ids[at]]) for at, place in zip(order, ranks, strict=True)]
