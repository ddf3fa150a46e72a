"""A what-if board in the terminal. It says above and below that it is unofficial."""

from foreseal.report.terminal.boards import board_view
from foreseal.report.terminal.parts import ROWS, View, line, lines
from foreseal.schemas.results.events import WhatIf


def what_if_view(what_if: WhatIf, limit: int | None = ROWS) -> View:
    return lines(
        line(f"UNOFFICIAL. What if: {'; '.join(what_if.supposing)}.", "bold yellow"),
        board_view(what_if.board, limit),
        line("This board is unofficial: the ledger records no such decisions.", "yellow"),
    )
