"""What all boards of a ledger or snapshot share: their questions, notices, seals and moves."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, compress
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import structs, to_builtins

from foreseal.intake.names import find_question, unknown
from foreseal.intake.times import TimeArg, parse_time
from foreseal.intake.zones import calendar_between, ledger_days
from foreseal.ledger.history import History
from foreseal.ledger.read.changes import with_changes
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.arrays import Mask
from foreseal.schemas.errors import Invalid, Refused, plural, some
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.events import EvidenceEvent, Forecaster, Question, Resolution, Seal
from foreseal.schemas.frozen.judging import Answer, Attempt, Round
from foreseal.schemas.frozen.scores import OVERALL, Scores
from foreseal.schemas.frozen.times import NEVER, stamp
from foreseal.schemas.results.boards import Board, Move, NumbersBoard, ReasoningBoard, Steps
from foreseal.schemas.results.events import Logged
from foreseal.schemas.results.tables import question_tables
from foreseal.schemas.state import Record, State
from foreseal.scoring.analysis.moves import moves_by_board
from foreseal.scoring.frozen.days import Calendar
from foreseal.scoring.frozen.numbers import RELATIVE_WIS
from foreseal.scoring.frozen.published import differences, encode_scores, published_scores
from foreseal.scoring.frozen.questions import Windows, questions_of, windows_of
from foreseal.scoring.frozen.tournament import Tournament
from foreseal.scoring.methods import LATEST_METHOD, METHODS, method_numbered

_Board = TypeVar("_Board", bound=Board | NumbersBoard | ReasoningBoard)
# From the first time to the last. A date is included whole.
Period = tuple[TimeArg, TimeArg]


def board_for_reader(
    source: SourceArg,
    board_for: Callable[[Record, Mask], _Board],
    as_of: str | None,
    question: str | None,
    category: str | None,
    resolved: Period | None,
) -> _Board:
    """Any board on the questions asked for, with its notices and today's names."""
    history = load(source)
    record = history.as_of(as_of)
    board = board_for(record, questions_among(record.state, question, category, resolved))
    notices = *board.notices, *period_notice(resolved), *method_notices(record, sealed=bool(as_of))
    return structs.replace(board, notices=notices, names=names_of(history, record.state))


def names_of(history: History, state: State, moves: Iterable[Move] = ()) -> dict[str, str]:
    """Today's display names of the accounts that are scored, and of any other that moved.

    A merged account is otherwise left out, so that one person is not their own namesake.
    """
    gone = state.merges.keys() - {move.forecaster for move in moves}
    return {id: name for id, name in history.names().items() if id not in gone}


def period_notice(resolved: Period | None) -> tuple[str, ...]:
    """What to say under the board of a period."""
    return ("Only the questions resolved from {} to {}.".format(*resolved),) if resolved else ()


def rescored(
    history: History,
    seal: str,
    published: Any,
    board_for: Callable[[Record], _Board],
    moves: Callable[[Any, _Board], tuple[Move, ...]],
) -> tuple[_Board, tuple[Move, ...], tuple[Logged, ...], int, Steps]:
    """The fields of a re-score of any board, after the seal's name."""
    record = history.view(inputs=history.seal(seal)[0])
    board, (causes, later_inputs) = board_for(record), _since_seal(history, seal)
    resolved, moved = record.state.resolutions, moves(published, board)
    # A question that was resolved, reopened and resolved again has had a correction.
    new = {c.event.question for c in causes if isinstance(c.event, Resolution)} & resolved.keys()
    new -= history.as_of(seal).state.resolutions.keys() if new else set()
    steps = Steps(moved, (), ())
    if new and all(isinstance(cause.event, Resolution) for cause in causes):
        steps = Steps((), moved, tuple(sorted(new)))
    elif new:
        then = structs.replace(
            record.state, resolutions={q: r for q, r in resolved.items() if q not in new}
        )
        between = board_for(structs.replace(record, state=then))
        steps = Steps(moves(published, between), moves(between, board), tuple(sorted(new)))
    names = names_of(history, record.state, moved)
    return structs.replace(board, names=names), moved, causes, later_inputs, steps


def moves_under(
    history: History, state: State, notices: Iterable[str], first: str | None = None
) -> dict[str, Any]:
    """What a dry run reports of a draft's decisions: its `moves`, `rank_by`, `names` and `notices`.

    The moves are of a board on which anyone moves: the one ranked by `first`, if that does.
    """
    before = history.view()
    moved = moves_by_board(scores_of(before), scores_of(Record(state, before.entries, state.size)))
    still = OVERALL if state.judging.answers else state.rules.rank_by
    figure = first if first and first in moved else next(iter(moved), still)
    moves, boards = moved.pop(figure, ()), {RELATIVE_WIS: "numbers", OVERALL: "reasoning"}
    others = (moved_on(boards.get(name, "accuracy"), moved[name]) for name in moved)
    names = names_of(history, state, moves)
    return {"rank_by": figure, "moves": moves, "names": names, "notices": (*others, *notices)}


def moved_on(board: str, moves: Sequence[Move]) -> str:
    """What to say of a board that moves, and is not the one shown."""
    whose = plural(len({move.forecaster for move in moves}), "forecaster")
    ranks = len({move.forecaster for move in moves if move.rank_before != move.rank_after})
    return f"On the {board} board, scores move for {whose}, and ranks for {ranks:,}."


def _since_seal(history: History, seal: str) -> tuple[tuple[Logged, ...], int]:
    """The decisions that a re-score takes in, and how many later inputs it leaves out."""
    index, _ = history.seal(seal)
    since = history.folded_between(index, history.state.size)
    no_cause = (Round, Answer, Attempt, Forecaster, Question, Seal, EvidenceEvent)
    later_entries = len(history.entries) - len(history.entries.before(index))
    return (
        with_changes(history, (Logged(*e) for e in since if not isinstance(e[1], no_cause))),
        later_entries + sum(isinstance(event, Answer) for _, event in since),
    )


def only_numbers(state: State, **among: Any) -> bool:
    """Whether there are resolved questions, all of them for the numbers board alone.

    Until one is resolved, it goes by the open ones.
    """
    asked = list(compress(state.questions.values(), questions_among(state, **among)))
    asked = [q for q in asked if state.status(q.id) == "resolved"] or asked
    return bool(asked) and all(
        q.quantity and q.quantity.levels and not q.quantity.range for q in asked
    )


def scores_of(record: Record, days: Calendar | None = None) -> Scores:
    """The boards of a record, as a seal would publish them.

    Between seals, a question can have an outcome and hidden forecasts. It counts as unresolved.
    """
    tournament, state = tournament_of(record, days), record.state
    unscorable = tournament.questions.resolved & (tournament.hidden > 0)
    if hidden := set(compress(state.questions, unscorable)):
        known = {id: r for id, r in state.resolutions.items() if id not in hidden}
        tournament = tournament_of(
            structs.replace(record, state=structs.replace(state, resolutions=known)), days
        )
    return published_scores(tournament)


def questions_among(
    state: State,
    question: str | None = None,
    category: str | None = None,
    resolved: Period | None = None,
) -> Mask:
    """By question number: the question, category, table or period that was named, or else all."""
    among = np.ones(len(state.questions), bool)
    if question is not None:
        number = state.question_ids.numbers[find_question(state, question).id]
        among &= np.arange(len(among)) == number
    if category is not None:
        categories = [question.category for question in state.questions.values()]
        if category not in categories:
            tables = question_tables(state)
            if category not in tables:
                raise unknown("category", category, {name for name in categories + tables if name})
            categories = tables
        among &= np.array([name == category for name in categories])
    if resolved is not None:
        among &= _resolved_in(state, resolved)
    return among


def _resolved_in(state: State, period: Period) -> Mask:
    first, stop = (
        stamp(parse_time(time, "resolved", state.rules, state.recorded + last, closes=last))
        for time, last in zip(period, (False, True), strict=True)
    )
    inside = {id for id, outcome in state.resolutions.items() if first <= outcome.known < stop}
    if not inside:
        raise Refused(f"No outcome became known from {period[0]} to {period[1]}.")
    return np.array([id in inside for id in state.questions])


def scores_at(history: History, seal: str) -> Scores:
    """What a seal published, where the source or the cache has it; else the same, recomputed."""
    with suppress(Invalid, *UNREADABLE):
        published = history.checked_scores(seal) or history.sealed_scores(seal)
        return msgspec.json.decode(published or b"", type=Scores)
    scores = published_scores(tournament_of(history.as_of(seal)))
    history.keep_scores(seal, encode_scores(scores))
    return scores


def method_notices(
    record: Record, *, sealed: bool, days: Calendar | None = None
) -> tuple[str, ...]:
    """What to say where the latest scoring method would change a record's figures.

    A seal's reader is told only of a known fault, and an organiser also how to adopt the method.
    """
    method = method_numbered(record.state.method)
    faults = [METHODS[number].fault for number in range(method.number, LATEST_METHOD)]
    if (sealed and not any(faults)) or not any(not f or f.may_show(record) for f in faults):
        return ()
    adopted = structs.replace(record, state=structs.replace(record.state, method=LATEST_METHOD))
    old, new = (scores_of(each, days) for each in (record, adopted))
    if not any(differences(*(to_builtins(structs.replace(s, method=0)) for s in (old, new)))):
        return ()
    moves = list(chain(*moves_by_board(old, new).values()))
    ranks = [
        f"{move.forecaster} from {move.rank_before or 'none'} to {move.rank_after or 'none'}"
        for move in moves
        if move.rank_before != move.rank_after
    ]
    whose = f"the figures of {some(sorted({m.forecaster for m in moves}))}" if moves else "figures"
    moved = f"and move these ranks: {some(ranks)}" if ranks else "but no rank"
    words = "; ".join(dict.fromkeys(fault.words for fault in faults if fault))
    notice = (
        f"These scores are by method {method.number}"
        + f", which has a known fault: {words}" * bool(words)
        + f". Method {LATEST_METHOD} would change {whose}, {moved}."
    )
    return (notice + " The organiser can adopt it with `foreseal correct method`." * (not sealed),)


def tournament_of(record: Record, calendar: Calendar | None = None) -> Tournament:
    """Readies a record for scoring by its method. Days are from this machine's zones by default."""
    questions = questions_of(record)
    calendar = calendar or calendar_between(record.state.rules, *questions.span() or (0, 0))
    return Tournament(record, questions, calendar, method_numbered(record.state.method))


def windows_to_date(tournament: Tournament, chosen: Mask, *, until: int = 0) -> Windows:
    """Windows for the chosen questions, resolved or not.

    That of an unresolved question runs to the record's last event, or to `until` if that is later.
    """
    questions, record = tournament.questions, tournament.record
    reset = max((reset.index for reset in record.state.clock_resets), default=0)
    last = record.entries.recorded[-1:][record.entries.index[-1:] > reset]
    latest = int(last.max(initial=max(record.state.recorded, until)))
    so_far = np.where(questions.known == NEVER, np.maximum(questions.opens, latest) + 1, NEVER)
    ends = np.minimum(questions.ends(tournament.rules), so_far)
    span = (int(questions.opens[chosen].min()), int(ends[chosen].max())) if chosen.any() else (0, 0)
    return windows_of(questions, ledger_days(tournament.rules, *span), ends)
