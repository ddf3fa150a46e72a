"""Who moved between two boards."""

from operator import attrgetter

from foreseal.schemas.frozen.scores import Board, Row
from foreseal.schemas.results.events import Move
from foreseal.scoring.frozen.figures import STANDARD_FIGURES
from foreseal.scoring.frozen.published import TOLERANCE

# Forecaster → (rank, the figure that the board ranks by, any others), in the board's order.
Ranking = dict[str, tuple[int | None, float | None, *tuple[float | None, ...]]]


def accuracy_moves(before: Board, after: Board) -> tuple[Move, ...]:
    others = attrgetter(*STANDARD_FIGURES)

    def value(row: Row) -> float | None:
        return row.more.get(after.rank_by, getattr(row, after.rank_by, None))

    def ranking(board: Board) -> Ranking:
        return {row.forecaster: (row.rank, value(row), *others(row)) for row in board.leaderboard}

    return moves(ranking(before), ranking(after))


def moves(before: Ranking, after: Ranking) -> tuple[Move, ...]:
    """Everyone with a changed rank or figure, in the new order, then those who left the board."""
    found = []
    for name in {**after, **before}:
        old, new = before.get(name, (None, None)), after.get(name, (None, None))
        if len(old) != len(new) or not all(map(_same, old, new)):
            found.append(Move(name, old[0], new[0], old[1], new[1]))
    return tuple(found)


def _same(old: float | None, new: float | None) -> bool:
    return old is new if old is None or new is None else abs(old - new) <= TOLERANCE
