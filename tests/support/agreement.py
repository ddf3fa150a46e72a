"""Holds the package's boards against the oracle's."""

import pytest
from msgspec import structs

from support.oracle import CROWD


def assert_agrees(board, oracle, questions=None):
    expected = oracle.board(questions)
    rows = {row.forecaster: row for row in [*board.leaderboard, board.crowd] if row}
    assert rows.keys() == expected.keys()
    for name, figures in expected.items():
        for figure, exact in figures.items():
            close = None if exact is None else pytest.approx(float(exact), abs=1e-11)
            assert getattr(rows[name], figure) == close, (name, figure)
    totals = {name: figures["relative_brier_total"] for name, figures in expected.items()}
    totals = {n: round(total, 9) for n, total in totals.items() if total is not None and n != CROWD}
    for row in board.leaderboard:
        own = totals.get(row.forecaster)
        assert row.rank == (None if own is None else 1 + sum(t > own for t in totals.values()))


def moves(rescore):
    return [pytest.approx(structs.astuple(move), abs=1e-11) for move in rescore.moves]


def assert_numbers_agree(board, oracle):
    expected = oracle.numbers_board()
    tables = {(t.category, t.type, t.unit, t.scale): t for t in board.tables}
    assert tables.keys() == expected.keys()
    for key, (questions, exact) in expected.items():
        table = tables[key]
        rows = {row.forecaster: row for row in [*table.leaderboard, table.crowd] if row}
        assert (table.questions, rows.keys()) == (questions, exact.keys())
        for name, figures in exact.items():
            for figure, value in figures.items():
                close = None if value is None else pytest.approx(float(value), 1e-9, 1e-10)
                assert getattr(rows[name], figure) == close, (key, name, figure)
        ranked = {
            name: float(f"{row['relative_wis']:.9g}")
            for name, row in exact.items()
            if name != CROWD and row["relative_wis"] is not None
            if 2 * row["questions"] >= questions
        }
        for row in table.leaderboard:
            own = ranked.get(row.forecaster)
            assert row.rank == (None if own is None else 1 + sum(v < own for v in ranked.values()))
