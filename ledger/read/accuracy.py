"""The accuracy board of a ledger or snapshot: today's, a seal's, and a seal's re-scored."""

from collections.abc import Sequence
from functools import partial

from msgspec import structs

from foreseal.ledger.read.boards import Period, board_for_reader, rescored, scores_at, tournament_of
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.arrays import Mask
from foreseal.schemas.results.boards import Board, Rescore
from foreseal.schemas.state import Record
from foreseal.scoring.analysis.cutoffs import suspect_questions
from foreseal.scoring.analysis.moves import accuracy_moves
from foreseal.scoring.frozen.board import ScoreTable, board_figures


def score(
    source: SourceArg,
    *,
    as_of: str | None = None,
    question: str | None = None,
    category: str | None = None,
    resolved: Period | None = None,
    figures: Sequence[str] = (),
) -> Board:
    """The accuracy board: today's, or at the seal `as_of`; on all questions, or on some.

    `resolved` is the first and last date of a period, and takes the outcomes that became known in
    it. `figures` names further figures to compute, beyond the standard ones.
    """
    return board_for_reader(
        source, partial(board_of, more=figures), as_of, question, category, resolved
    )


def rescore(source: SourceArg, seal: str) -> Rescore:
    """The board on a seal's inputs, exactly as sealed, under every decision made since."""
    history = load(source)
    published = scores_at(history, seal).accuracy
    return Rescore(seal, *rescored(history, seal, published, board_of, accuracy_moves))


def board_of(record: Record, among: Mask | None = None, more: Sequence[str] = ()) -> Board:
    """A record's accuracy board, on all questions or some, with any further figures."""
    tournament = tournament_of(record)
    table = ScoreTable(tournament, among, [*board_figures(tournament), *more])
    return structs.replace(
        Board.of(table.board()),
        notices=_unread_notice(record, table.scored) if record.state.judging.answers else (),
        known_by_cutoff=suspect_questions(tournament, table.scored),
    )


def _unread_notice(record: Record, scored: Mask) -> tuple[str, ...]:
    from foreseal.ledger.read.reasoning import unread_in

    numbers = record.state.question_ids.numbers
    unread = {row.answer for row in unread_in(record).answers if scored[numbers[row.on]]}
    notice = f"Answers that are unread, and so neither a call nor a miss: {len(unread):,}."
    return (f"{notice} `foreseal unread` lists them.",) if unread else ()
