"""The accuracy board in the terminal, and the cells that all boards share."""

from collections.abc import Callable
from typing import Any

from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words import wording
from foreseal.report.words.text import MISSING, ROWS, amount, figure
from foreseal.schemas.results.boards import Board, Row, WhatIf
from foreseal.scoring.frozen.figures import FIGURES, STANDARD_FIGURES
from foreseal.scoring.frozen.numbers import NUMBER_FIGURES, RELATIVE_WIS

# More columns than this would not leave a name room in 80 characters.
_COLUMNS = 6


def head(name: str) -> str:
    """A figure's column head: its name, its scale, and which way is better."""
    shown = (FIGURES | NUMBER_FIGURES)[name]
    return "\n".join([*shown.title.split(), shown.scale, shown.better, "better"])


def cell(name: str, value: float | None) -> str:
    """A figure with the decimals and sign that its kind takes."""
    if name in (*NUMBER_FIGURES, RELATIVE_WIS):
        return amount(value)
    if name not in FIGURES:
        return figure(value, 1)
    return figure(value, FIGURES[name].decimals, signed=FIGURES[name].signed)


def rank_cell(rank: int | None) -> str:
    """A rank, or a dash."""
    return MISSING if rank is None else str(rank)


def board_view(board: Board, limit: int | None = ROWS) -> View:
    """The accuracy board, with what must stand under it."""
    label = wording.labeller(board.names, (row.forecaster for row in board.leaderboard))
    footnotes = [line(sentence, "dim") for sentence in wording.disclosures(board.disclosure, label)]
    if not board.leaderboard:
        why = board.disclosure.resolved and "no forecast or read call stood on a resolved question"
        if board.disclosure.resolved == board.disclosure.left_out > 0:
            why = "all are on `--board numbers`"
        return lines(
            f"No scores yet: {why or 'no question has an outcome'}.", *footnotes, *board.notices
        )
    more = board.leaderboard[0].more
    names = list(dict.fromkeys([board.rank_by, *more, *STANDARD_FIGURES]))[:_COLUMNS]
    groups = {name: f" (group {number:,})" for name, number in board.group_numbers().items()}

    def cells(row: Row) -> list[str]:
        figures = (cell(name, row.figure(name)) for name in names)
        name = label(row.forecaster) + groups.get(row.forecaster, "")
        return [rank_cell(row.rank), name, f"{row.questions:,}", *figures]

    rows = [*board.leaderboard[:limit], *filter(None, [board.crowd])]
    return lines(
        table(["#", "Forecaster", "Qs", *map(head, names)], map(cells, rows), words=[1]),
        left_out(len(board.leaderboard), limit),
        "",
        line(wording.ranking(board, label), "dim"),
        *footnotes,
        wording.cutoffs(board.known_by_cutoff, label),
        *board.notices,
    )


def what_if_view(
    view: Callable[[Any, int | None], View], what_if: WhatIf, limit: int | None = ROWS
) -> View:
    """An unofficial board in its own view, marked as unofficial."""
    return lines(
        line(f"UNOFFICIAL. What if: {'; '.join(what_if.supposing)}.", "bold yellow"),
        view(what_if.board, limit),
        line("This board is unofficial: the ledger records no such decisions.", "yellow"),
    )
