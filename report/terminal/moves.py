"""Who moved on a board, and why: a re-score or a correction in the terminal."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from foreseal.report.terminal.boards import cell, rank_cell
from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words import wording
from foreseal.report.words.events import describe_logged
from foreseal.report.words.text import ROWS
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.fields import type_of
from foreseal.schemas.frozen.judging import Rating, Reading
from foreseal.schemas.frozen.scores import OVERALL
from foreseal.schemas.results.boards import (
    Board,
    Corrected,
    Move,
    NumbersBoard,
    ReasoningBoard,
    Rescore,
)
from foreseal.schemas.results.events import Logged
from foreseal.scoring.frozen.numbers import RELATIVE_WIS

if TYPE_CHECKING:
    from foreseal.ledger.write.importing import Imported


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


def rescore_view(
    view: Callable[[Any, int | None], View], rescore: Rescore, limit: int | None = ROWS
) -> View:
    """A re-scored board in its own view, with the moves on it and their causes."""
    board, rank_by = rescore.board, _ranked_by(rescore.board)
    ids = [row["forecaster"] for row in board.rows()] + [move.forecaster for move in rescore.moves]
    label = wording.labeller(board.names, ids)
    later = f"Left out, as recorded after the seal: {plural(rescore.later_inputs, 'input')}."
    return lines(
        line(f"The inputs sealed in {rescore.seal!r}, under the decisions to date", "bold"),
        view(board, limit),
        line(later, "dim") if rescore.later_inputs else None,
        *(
            lines("", line(title, "bold"), moves_view(moves, rank_by, limit, label))
            for title, moves in _steps(rescore).items()
        ),
        "",
        line("Decisions since the seal", "bold"),
        causes_view(rescore.causes, limit, label) if rescore.causes else "None.",
    )


def _ranked_by(board: Board | NumbersBoard | ReasoningBoard) -> str:
    if isinstance(board, Board):
        return board.rank_by
    return RELATIVE_WIS if isinstance(board, NumbersBoard) else OVERALL


def _steps(rescore: Rescore) -> dict[str, tuple[Move, ...]]:
    """The moves by title: all together, or in two steps where questions were resolved since."""
    steps = rescore.moves_from
    if not steps.newly_resolved:
        return {"Moves against the published board": rescore.moves}
    judged = any(isinstance(cause.event, Rating | Reading) for cause in rescore.causes)
    first = f"Moves from corrections{' and judging' * judged}, against the published board"
    second = f"Then moves from {plural(len(steps.newly_resolved), 'newly resolved question')}"
    return {first: steps.corrections, second: steps.resolutions}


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
