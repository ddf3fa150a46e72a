"""A log's corrections, with who moved at the latest of them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from foreseal.ledger.history import History
from foreseal.ledger.read.boards import scores_of
from foreseal.ledger.read.changes import changes_at
from foreseal.report.site.words import figure_cell
from foreseal.schemas.frozen.events import Correction, Resolution
from foreseal.schemas.frozen.scores import Scores
from foreseal.schemas.progress import advance
from foreseal.schemas.results.boards import Move
from foreseal.schemas.results.events import Changed
from foreseal.scoring.analysis.claims import is_rename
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
    # How many more kept their rank, and their figure as far as it is shown.
    unseen: int


class CorrectionView(NamedTuple):
    """A correction, or the outcome that followed a reopening, which has no reason.

    `moved` has each board on which anyone moved, or is None if that was not sought.
    """

    at: int
    event: Correction | Resolution
    reason: str | None
    changed: Changed
    moved: list[Moved] | None

    @property
    def counted(self) -> bool:
        """Whether it is a correction that can bear on a score, or on what was asked."""
        return isinstance(self.event, Correction) and not is_rename(self.event)


def corrections_of(history: History, traced: int | None) -> list[CorrectionView]:
    """A log's corrections, the latest first. The first `traced` say who moved."""
    found = _untraced(history)[::-1]
    if traced is None:
        work = len(history.entries) + _PER_FOLDED_EVENT * len(history.folded)
        traced = min(max(_FORECASTS_IN_ALL // work, FEWEST), MOST)
    sought = [place for place, correction in enumerate(found) if correction.moved is None][:traced]
    later: dict[int, Scores] = {}
    for done, place in enumerate(sought, 1):
        at = found[place].at
        # The log after a correction is the log before the next, where that follows at once.
        after = later.get(at + 1) or scores_of(history.view(inputs=at, decisions=at + 1))
        later = {at: scores_of(history.view(inputs=at, decisions=at))}
        found[place] = found[place]._replace(moved=_moved(later[at], after))
        advance("Finding who moved", done, len(sought))
    return found


def bearing_on(corrections: Iterable[CorrectionView], field: str) -> dict[str, list[int]]:
    """For each of the "questions" or "forecasters": the indexes of its corrections."""
    found = defaultdict(list)
    for correction in corrections:
        for id in getattr(correction.changed, field):
            found[id].append(correction.at)
    return found


def _untraced(history: History) -> list[CorrectionView]:
    resolved: set[str] = set()
    shown: dict[int, Correction | Resolution] = {}
    for at, event in history.folded:
        if isinstance(event, Resolution) and event.question not in resolved:
            resolved.add(event.question)
        elif isinstance(event, Correction | Resolution):
            shown[at] = event
    found = []
    for at, changed in changes_at(history, set(shown)).items():
        event, reason = shown[at], getattr(shown[at], "reason", None)
        found.append(CorrectionView(at, event, reason, changed, [] if is_rename(event) else None))
    return found


def _moved(*both: Scores) -> list[Moved]:
    """Between the inputs as they were at a correction, scored without it and with it."""
    ranked_by = {
        t.name: t.rank_by for scores in both if scores.numbers for t in scores.numbers.tables
    }
    return [
        _visible(ranked_by.get(table or "", figure), tuple(in_table), table)
        for figure, on_board in moves_by_board(*both).items()
        for table, in_table in groupby(on_board, lambda move: move.table)
    ]


def _visible(figure: str, moves: tuple[Move, ...], table: str | None) -> Moved:
    seen = [
        move
        for move in moves
        if move.rank_before != move.rank_after
        or figure_cell(figure, move.before) != figure_cell(figure, move.after)
    ]
    return Moved(figure, len(seen), _furthest(seen), table, len(moves) - len(seen))


def _furthest(moves: list[Move]) -> list[Move]:
    def distance(move: Move) -> float:
        if move.rank_before is None or move.rank_after is None:
            return 0 if move.rank_before == move.rank_after else float("inf")
        return abs(move.rank_before - move.rank_after)

    kept = set(sorted(moves, key=distance, reverse=True)[:MOVES_SHOWN])
    return [move for move in moves if move in kept]
