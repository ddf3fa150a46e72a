"""The boards of a ledger or snapshot: today's, a seal's, and a seal's re-scored."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from foreseal.intake.names import find_question, unknown
from foreseal.intake.zones import calendar_between, ledger_days
from foreseal.ledger.replay import History, SourceArg, load
from foreseal.schemas.arrays import Mask
from foreseal.schemas.frozen.events import EvidenceEvent, Forecaster, Question, Seal
from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.frozen.scores import Board, Scores
from foreseal.schemas.frozen.times import NEVER
from foreseal.schemas.results.events import Logged, Rescore
from foreseal.schemas.state import Record, State
from foreseal.scoring.analysis.moves import accuracy_moves
from foreseal.scoring.frozen.board import accuracy_board, board_figures, pairs_for
from foreseal.scoring.frozen.days import Calendar
from foreseal.scoring.frozen.published import published_scores
from foreseal.scoring.frozen.questions import Windows, questions_of, windows_of
from foreseal.scoring.frozen.tournament import Pairs, Tournament
from foreseal.scoring.reuse import pairs_given


def score(
    source: SourceArg,
    *,
    as_of: str | None = None,
    question: str | None = None,
    category: str | None = None,
    figures: Sequence[str] = (),
) -> Board:
    """The accuracy board: today's, or at the seal `as_of`; on all questions, or on some.

    `figures` names further figures to compute, beyond the standard ones.
    """
    record = record_of(source, as_of)
    return board_of(record, questions_among(record.state, question, category), figures)


def rescore(source: SourceArg, seal: str) -> Rescore:
    """The board on a seal's inputs, exactly as sealed, under every decision made since."""
    history = load(source)
    index, _ = history.seal(seal)
    record = history.view(inputs=index)
    tournament, everything = tournament_of(record), questions_among(record.state)
    figures = board_figures(tournament)
    pairs = pairs_for(tournament, everything, figures)
    board = accuracy_board(tournament, everything, figures, pairs)
    published = _published(history, seal)
    before = published.accuracy if published else _board_at(history, seal, tournament, pairs)
    return Rescore(seal, board, accuracy_moves(before, board), *since_seal(history, seal))


def since_seal(history: History, seal: str) -> tuple[tuple[Logged, ...], int]:
    """The decisions that a re-score takes in, and how many later inputs it leaves out."""
    index, _ = history.seal(seal)
    since = history.folded_between(index, history.state.size)
    no_cause = (Answer, Forecaster, Question, Seal, EvidenceEvent)
    later_entries = len(history.entries) - len(history.entries.before(index))
    return (
        tuple(Logged(*item) for item in since if not isinstance(item[1], no_cause)),
        later_entries + sum(isinstance(event, Answer) for _, event in since),
    )


def record_of(source: SourceArg, as_of: str | None = None) -> Record:
    """Everything to date, or everything before a seal."""
    history = load(source)
    index = None if as_of is None else history.seal(as_of)[0]
    return history.view(inputs=index, decisions=index)


def board_of(record: Record, among: Mask | None = None, more: Sequence[str] = ()) -> Board:
    tournament = tournament_of(record)
    among = questions_among(record.state) if among is None else among
    figures = board_figures(tournament, more)
    return accuracy_board(tournament, among, figures, pairs_for(tournament, among, figures))


def questions_among(state: State, question: str | None = None, category: str | None = None) -> Mask:
    among = np.ones(len(state.questions), bool)
    if question is not None:
        number = state.question_ids.numbers[find_question(state, question).id]
        among &= np.arange(len(among)) == number
    if category is not None:
        categories = [question.category for question in state.questions.values()]
        if category not in categories:
            raise unknown("category", category, {name for name in categories if name})
        among &= np.array([name == category for name in categories])
    return among


def scores_at(history: History, seal: str) -> Scores:
    """What a seal published, where the source still has those bytes; else the same, recomputed."""
    return _published(history, seal) or published_scores(tournament_of(record_of(history, seal)))


def _published(history: History, seal: str) -> Scores | None:
    published = history.source.scores(seal)
    if published and hashlib.sha256(published).hexdigest() == history.seal(seal)[1].scores:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return msgspec.json.decode(published, type=Scores)
    return None


def _board_at(history: History, seal: str, today: Tournament, pairs: Pairs) -> Board:
    """A seal's board, recomputed with what `today` has worked out of the same inputs."""
    then = tournament_of(record_of(history, seal))
    everything, figures = questions_among(then.record.state), board_figures(then)
    pairs = pairs_given(then, today, pairs) or pairs_for(then, everything, figures)
    return accuracy_board(then, everything, figures, pairs)


def tournament_of(record: Record, calendar: Calendar | None = None) -> Tournament:
    """Scoring's view of a record, with days from this machine's zone data unless given."""
    questions = questions_of(record)
    calendar = calendar or calendar_between(record.state.rules, *questions.span() or (0, 0))
    return Tournament(record, questions, calendar)


def windows_to_date(tournament: Tournament, chosen: Mask, *, until: int = 0) -> Windows:
    """Windows for the chosen questions, resolved or not.

    That of an unresolved question runs to the record's last event, or to `until` if that is later.
    """
    questions, record = tournament.questions, tournament.record
    latest = int(record.entries.recorded[-1:].max(initial=max(record.state.recorded, until)))
    so_far = np.where(questions.known == NEVER, np.maximum(questions.opens, latest) + 1, NEVER)
    ends = np.minimum(questions.ends(tournament.rules), so_far)
    span = (int(questions.opens[chosen].min()), int(ends[chosen].max())) if chosen.any() else (0, 0)
    return windows_of(questions, ledger_days(tournament.rules, *span), ends)
