"""The accuracy board in the terminal, and moves on a board."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from foreseal.report.terminal.parts import ROWS, View, left_out, line, lines, table
from foreseal.report.words import wording
from foreseal.report.words.events import describe_logged
from foreseal.report.words.text import MISSING, amount, figure
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.fields import type_of
from foreseal.schemas.frozen.judging import Rating, Reading
from foreseal.schemas.results.boards import Board, Corrected, Move, Rescore, Row, WhatIf
from foreseal.schemas.results.events import Logged
from foreseal.scoring.frozen.figures import FIGURES, STANDARD_FIGURES
from foreseal.scoring.frozen.numbers import NUMBER_FIGURES, RELATIVE_WIS

if TYPE_CHECKING:
    from foreseal.ledger.write.importing import Imported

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


def moves_view(
    moves: Sequence[Move], rank_by: str, limit: int | None = ROWS, label: wording.Label = str
) -> View:
    """Who moved, from which rank and figure to which."""
    if not moves:
        return lines("Nobody's rank or score moves.")
    tables = len({move.table for move in moves})

    def cells(move: Move) -> list[str]:
        climb = (move.rank_before or 0) - (move.rank_after or 0)
        how = "other figures" if not climb and move.before == move.after else ""
        if climb and move.rank_before and move.rank_after:
            how = f"{'up' if climb > 0 else 'down'} {abs(climb):,}"
        return [
            label(move.forecaster) + f" ({move.table})" * (tables > 1),
            f"{rank_cell(move.rank_before)} → {rank_cell(move.rank_after)}",
            how,
            cell(rank_by, move.before),
            cell(rank_by, move.after),
        ]

    heads = ["Forecaster", "Rank", "", f"{rank_by}\nbefore", "after"]
    return lines(table(heads, map(cells, moves[:limit])), left_out(len(moves), limit))


def causes_view(
    causes: Sequence[Logged], limit: int | None = ROWS, label: wording.Label = str
) -> View:
    """The decisions since a seal."""
    # Corrections first: in a long list, they are what a reader is looking for.
    ordered = sorted(causes, key=lambda cause: type_of(cause.event) != "correction")
    rows = (
        [str(c.index), type_of(c.event), describe_logged(c, label=label)] for c in ordered[:limit]
    )
    return lines(table(["Event", "Type", "What"], rows, words=[1, 2]), left_out(len(causes), limit))


def rescore_view(rescore: Rescore, limit: int | None = ROWS) -> View:
    """A re-scored accuracy board, with its moves and their causes."""
    return rescored(rescore, board_view(rescore.board, limit), rescore.board.rank_by, limit)


def rescored(rescore: Rescore, board: View, rank_by: str, limit: int | None) -> View:
    """Either board, with the moves on it and their causes."""
    later = f"Left out, as recorded after the seal: {plural(rescore.later_inputs, 'input')}."
    steps, tables = rescore.moves_from, {"Moves against the published board": rescore.moves}
    ids = [row["forecaster"] for row in rescore.board.rows()] + [
        m.forecaster for m in rescore.moves
    ]
    label = wording.labeller(rescore.board.names, ids)
    if steps.newly_resolved:
        resolved = plural(len(steps.newly_resolved), "newly resolved question")
        judged = any(isinstance(cause.event, Rating | Reading) for cause in rescore.causes)
        first = f"Moves from corrections{' and judging' * judged}, against the published board"
        tables = {
            first: steps.corrections,
            f"Then moves from {resolved}": steps.resolutions,
        }
    return lines(
        line(f"The inputs sealed in {rescore.seal!r}, under the decisions to date", "bold"),
        board,
        line(later, "dim") if rescore.later_inputs else None,
        *(
            lines("", line(head, "bold"), moves_view(tables[head], rank_by, limit, label))
            for head in tables
        ),
        "",
        line("Decisions since the seal", "bold"),
        causes_view(rescore.causes, limit, label) if rescore.causes else "None.",
    )


def corrected_view(corrected: Corrected, limit: int | None = ROWS) -> View:
    """What a correction did, or on a dry run would do."""
    if not corrected.changes_anything:
        return lines("That would change nothing. Nothing was recorded.")
    tally = corrected.forecasts and f"On this question: {wording.counted(corrected.forecasts)}"
    said = [tally or None, *corrected.notices]
    if corrected.rank_by is None:
        return lines(f"Recorded the correction as event {corrected.index}.", *said)
    return lines(dry_moves_view(corrected, limit), *said, "Dry run: nothing was recorded.")


def dry_moves_view(dry_run: "Corrected | Imported", limit: int | None) -> View:
    """Whom a dry run would move, by name."""
    label = wording.labeller(dry_run.names, (move.forecaster for move in dry_run.moves))
    return moves_view(dry_run.moves, dry_run.rank_by or "", limit, label)


def what_if_view(
    view: Callable[[Any, int | None], View], what_if: WhatIf, limit: int | None = ROWS
) -> View:
    """An unofficial board in its own view, marked as unofficial."""
    return lines(
        line(f"UNOFFICIAL. What if: {'; '.join(what_if.supposing)}.", "bold yellow"),
        view(what_if.board, limit),
        line("This board is unofficial: the ledger records no such decisions.", "yellow"),
    )
