"""People in the terminal: the addresses behind a board."""

from collections.abc import Callable
from typing import Any

from foreseal.ledger.read.people import PrivateBoard
from foreseal.report.terminal.boards import rank_cell
from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words.text import MISSING


def private_view(
    view: Callable[[Any, int | None], View], private: PrivateBoard, limit: int | None
) -> View:
    """A board in its own view, and under it each row's address, for which that has no room."""
    rows = [
        [rank_cell(row["rank"]), row.get("name") or row["forecaster"], row["address"] or MISSING]
        for row in private.rows()
    ]
    return lines(
        view(private.board, limit),
        "",
        line("PRIVATE: do not publish these addresses.", "bold yellow"),
        table(["#", "Forecaster", "Address"], rows[:limit], words=[1, 2]),
        left_out(len(rows), limit),
    )
