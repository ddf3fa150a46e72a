"""A log's corrections, with who moved at the latest of them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from foreseal.ledger.history import History
from foreseal.ledger.read.boards import scores_of
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.changes import AmendForecaster, Reopen, ReplaceResolution
from foreseal.schemas.frozen.events import Correction, Resolution, subject_of
from foreseal.schemas.progress import advance
from foreseal.schemas.results.boards import Move
from foreseal.scoring.analysis.moves import moves_by_board

# Finding who moved means scoring the log twice. By default that is done for this many corrections,
# the fewer the longer the log, counting a folded event as the forecasts that take as long.
FEWEST, MOST = 5, 50
_FORECASTS_IN_ALL, _PER_FOLDED_EVENT = 5_000_000, 20
MOVES_SHOWN = 10


class Moved(NamedTuple):
    """On the board that ranks by `figure`: how many moved, and those whose rank moved furthest."""

    figure: str
    total: int
    moves: list[Move]
    # On the numbers board: the name of the table.
    table: str | None


class CorrectionView(NamedTuple):
    """A correction, with each board on which anyone moved, or None if that was not sought."""

    at: int
    event: Correction
    moved: list[Moved] | None
    # The resolution that it replaced or took back.
    replaced: Resolution | ReplaceResolution | None


def corrections_of(history: History, traced: int | None) -> list[CorrectionView]:
    """A log's corrections, the latest first. The first `traced` say who moved."""
    found = list(_untraced(history))[::-1]
    if traced is None:
        work = len(history.entries) + _PER_FOLDED_EVENT * len(history.folded)
        traced = min(max(_FORECASTS_IN_ALL // work, FEWEST), MOST)
    sought = [place for place, correction in enumerate(found) if correction.moved is None][:traced]
    for done, place in enumerate(sought, 1):
        found[place] = found[place]._replace(moved=_moved(history, found[place].at))
        advance("Finding who moved", done, len(sought))
    return found


def _untraced(history: History) -> Iterator[CorrectionView]:
    resolutions: dict[str, Resolution | ReplaceResolution] = {}
    for at, event in history.folded:
        subject = subject_of(event)
        if isinstance(event, Correction):
            question = subject.question if isinstance(subject, ReplaceResolution | Reopen) else ""
            still = isinstance(subject, AmendForecaster) and subject.only_name
            yield CorrectionView(at, event, [] if still else None, resolutions.get(question))
        if isinstance(subject, Resolution | ReplaceResolution):
            resolutions[subject.question] = subject


def _moved(history: History, at: int) -> list[Moved] | None:
    """The inputs as they were at a correction, scored without it and with it."""
    try:
        both = [scores_of(history.view(inputs=at, decisions=n)) for n in (at, at + 1)]
    except Refused as refusal:
        # A question that was resolved and reopened between two seals is still hidden.
        if refusal.code == "hidden":
            return None
        raise
    ranked_by = {
        t.name: t.rank_by for scores in both if scores.numbers for t in scores.numbers.tables
    }
    return [
        Moved(ranked_by.get(table or "", figure), len(moves), _furthest(moves), table)
        for figure, on_board in moves_by_board(*both).items()
        for table, in_table in groupby(on_board, lambda move: move.table)
        for moves in [tuple(in_table)]
    ]


def _furthest(moves: tuple[Move, ...]) -> list[Move]:
    def distance(move: Move) -> float:
        if move.rank_before is None or move.rank_after is None:
            return 0 if move.rank_before == move.rank_after else float("inf")
        return abs(move.rank_before - move.rank_after)

    kept = set(sorted(moves, key=distance, reverse=True)[:MOVES_SHOWN])
    return [move for move in moves if move in kept]
