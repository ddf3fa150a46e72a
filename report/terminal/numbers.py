"""The numbers board in the terminal."""

from foreseal.report.terminal.boards import rank_cell
from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words import wording
from foreseal.report.words.text import ROWS, amount, figure
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.scores import NumberRow, NumberTable
from foreseal.schemas.results.boards import NumbersBoard
from foreseal.scoring.frozen.numbers import COVERAGES


def numbers_view(board: NumbersBoard, limit: int | None = ROWS) -> View:
    """Each table of the numbers board, with what must stand under it."""
    ids = (row.forecaster for each in board.tables for row in each.leaderboard)
    label = wording.labeller(board.names, ids)
    footnotes = [line(s, "dim") for s in wording.disclosures(board.disclosure, label, numbers=True)]
    if not board.tables:
        return lines("No scores yet: no quantile question has an outcome.", *footnotes)
    shown = list(board.tables_by_name().items())[:limit]
    rankings = dict.fromkeys(wording.number_ranking(each, label) for _, each in shown)
    return lines(
        *(lines(_table_view(name, each, label, limit), "") for name, each in shown),
        left_out(len(board.tables), limit),
        *(line(sentence, "dim") for sentence in rankings),
        line("WIS = spread + too high + too low. --csv has every figure.", "dim"),
        *footnotes,
        wording.cutoffs(board.known_by_cutoff, label),
        *board.notices,
    )


def _table_view(name: str, found: NumberTable, label: wording.Label, limit: int | None) -> View:
    title = line(f"{name}: {plural(found.questions, 'question')}", "bold")
    if not found.leaderboard:
        return lines(title, "No forecast stood on the last day.")
    rows = [*found.leaderboard[:limit], *filter(None, [found.crowd])]
    known = [p for p in COVERAGES if any(getattr(r, f"coverage_{p}") is not None for r in rows)]
    # The 90% interval, or the nearest that there is.
    covered = sorted(known, key=lambda percent: abs(percent - 90))[:1]

    def cells(row: NumberRow) -> list[str]:
        parts = row.wis, row.dispersion, row.overprediction, row.underprediction
        return [
            *(rank_cell(row.rank), label(row.forecaster), f"{row.questions:,}"),
            *(figure(row.relative_wis, 3), *map(amount, parts)),
            *(figure(getattr(row, f"coverage_{percent}"), 2) for percent in covered),
        ]

    heads = ["#", "Forecaster", "Qs", "Relative\nWIS", "WIS", "Spread", "Too\nhigh", "Too\nlow"]
    grid = table([*heads, *(f"In\n{percent}%" for percent in covered)], map(cells, rows), words=[1])
    return lines(title, grid, left_out(len(found.leaderboard), limit))
