"""Who moved between two boards."""

from operator import attrgetter
from typing import Any

from msgspec.structs import astuple, replace

from foreseal.schemas.frozen.scores import (
    OVERALL,
    Scores,
    WireBoard,
    WireNumbersBoard,
    WireReasoningBoard,
    WireRow,
)
from foreseal.schemas.results.boards import Move
from foreseal.schemas.results.tables import key_of, table_names
from foreseal.scoring.frozen.figures import STANDARD_FIGURES
from foreseal.scoring.frozen.numbers import RELATIVE_WIS
from foreseal.scoring.frozen.published import TOLERANCE

# Forecaster → (rank, the figure that the board ranks by, any others), in the board's order.
Ranking = dict[str, tuple[Any, ...]]


def accuracy_moves(before: WireBoard, after: WireBoard) -> tuple[Move, ...]:
    """Who moved between two accuracy boards, in any figure that both have."""
    others = attrgetter(*STANDARD_FIGURES)
    old, new = (board.leaderboard[0].more if board.leaderboard else {} for board in (before, after))
    more = [name for name in new if name in old]

    def value(row: WireRow) -> float | None:
        return row.more.get(after.rank_by, getattr(row, after.rank_by, None))

    def ranking(board: WireBoard) -> Ranking:
        return {
            row.forecaster: (row.rank, value(row), *others(row), *map(row.more.get, more))
            for row in board.leaderboard
        }

    return _moves(ranking(before), ranking(after))


def reasoning_moves(
    before: WireReasoningBoard | None, after: WireReasoningBoard | None
) -> tuple[Move, ...]:
    """Who moved between two reasoning boards. None is a board with nobody on it."""
    old, new = (board.leaderboard if board else () for board in (before, after))
    return _moves(
        *({row.forecaster: (row.rank, row.overall) for row in rows} for rows in (old, new))
    )


def numbers_moves(
    before: WireNumbersBoard | None, after: WireNumbersBoard | None
) -> tuple[Move, ...]:
    """Who moved in each table of two numbers boards. None is a board with no table."""
    old, new = (
        {
            key_of(table): {
                row.forecaster: (row.rank, getattr(row, table.rank_by), *astuple(row)[2:])
                for row in table.leaderboard
            }
            for table in (board.tables if board else ())
        }
        for board in (before, after)
    )
    names = table_names(new, old)
    return tuple(
        replace(move, table=names[key])
        for key in {**new, **old}
        for move in _moves(old.get(key, {}), new.get(key, {}))
    )


def moves_by_board(before: Scores, after: Scores) -> dict[str, tuple[Move, ...]]:
    """The moves on each board that has any, by the figure that it ranks by. Accuracy is first."""
    found = {
        after.accuracy.rank_by: accuracy_moves(before.accuracy, after.accuracy),
        RELATIVE_WIS: numbers_moves(before.numbers, after.numbers),
        OVERALL: reasoning_moves(before.reasoning, after.reasoning),
    }
    return {figure: moves for figure, moves in found.items() if moves}


def _moves(before: Ranking, after: Ranking) -> tuple[Move, ...]:
    """Everyone with a changed rank or figure, in the new order, then those who left the board."""
    found = []
    for name in {**after, **before}:
        old, new = before.get(name, (None, None)), after.get(name, (None, None))
        if len(old) != len(new) or not all(map(_same, old, new)):
            found.append(Move(name, old[0], new[0], old[1], new[1]))
    return tuple(found)


def _same(old: float | None, new: float | None) -> bool:
    if old is None or new is None:
        return old is new
    return abs(old - new) <= TOLERANCE * max(abs(new) / 1000, 1)
