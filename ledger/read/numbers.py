"""The numbers board of a ledger or snapshot: today's, a seal's, and a seal's re-scored."""

from msgspec import structs

from foreseal.ledger.read.boards import Period, board_for_reader, rescored, scores_at, tournament_of
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.arrays import Mask
from foreseal.schemas.results.boards import NumbersBoard, NumbersRescore
from foreseal.schemas.state import Record
from foreseal.scoring.analysis.cutoffs import suspect_questions
from foreseal.scoring.analysis.moves import numbers_moves


def score_numbers(
    source: SourceArg,
    *,
    as_of: str | None = None,
    question: str | None = None,
    category: str | None = None,
    resolved: Period | None = None,
) -> NumbersBoard:
    """The numbers board: today's, or at the seal `as_of`; on all quantile questions, or on some."""
    return board_for_reader(source, numbers_of, as_of, question, category, resolved)


def rescore_numbers(source: SourceArg, seal: str) -> NumbersRescore:
    """The numbers board on a seal's forecasts, exactly as sealed, under every decision since."""
    history = load(source)
    published = scores_at(history, seal).numbers
    return NumbersRescore(seal, *rescored(history, seal, published, numbers_of, numbers_moves))


def numbers_of(record: Record, among: Mask | None = None) -> NumbersBoard:
    """A record's numbers board, by its scoring method."""
    tournament, baseline = tournament_of(record), record.state.rules.baseline
    board = NumbersBoard.of(tournament.method.numbers_board(tournament, among))
    shown = tournament.questions.resolved & tournament.questions.quantiles
    flagged = suspect_questions(tournament, shown if among is None else shown & among)
    board = structs.replace(board, known_by_cutoff=flagged)
    if baseline is None or baseline in record.state.forecaster_ids.numbers or not board.tables:
        return board
    notice = f"The baseline is not used: there is no forecaster {baseline!r}. --baseline sets it."
    return structs.replace(board, notices=(notice,))
