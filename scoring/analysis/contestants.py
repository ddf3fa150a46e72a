"""What stands beside the reasoning board and in no seal: intervals, dates, models and cutoffs."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.frozen.replies import is_cut
from foreseal.schemas.frozen.scores import NO_ROUND, WireReasoningBoard
from foreseal.schemas.results.judging import ContestantRow, Served
from foreseal.schemas.results.statistics import FEWEST_QUESTIONS
from foreseal.schemas.state import Record
from foreseal.scoring.analysis.cutoffs import model_of, suspect_answers
from foreseal.scoring.analysis.intervals import intervals
from foreseal.scoring.frozen.board import Terms
from foreseal.scoring.frozen.panel import published

_RESAMPLES = 2000


def contestant_rows(record: Record, board: WireReasoningBoard) -> tuple[ContestantRow, ...]:
    """A row for each contestant of a board, and for any that its round asked in vain."""
    state, judging = record.state, record.state.judging
    round = None if board.round == NO_ROUND else board.round
    own: dict[str, dict[int, Answer]] = {row.forecaster: {} for row in board.leaderboard}
    for row in board.answers:
        own[row.forecaster][row.answer] = judging.answers[row.answer]
    failed = Counter(
        state.account(a.forecaster) for a in judging.attempts if a.asked and a.round == round
    )
    history = defaultdict(list)
    for at, answer in judging.answers.items():
        if answer.asked and at < record.inputs_before:
            history[state.account(answer.forecaster)].append((at, answer))
    bounds, suspect = _intervals(board), suspect_answers(state)

    def row_of(name: str, answers: dict[int, Answer]) -> ContestantRow:
        made, last = [answer.made for answer in answers.values()], max(answers, default=-1)
        low, high = bounds.get(name, (None, None))
        return ContestantRow(
            name,
            low=low,
            high=high,
            answered=min(made, default=None),
            last_answered=max(made, default=None),
            cut=sum(is_cut(a.asked.finish) for a in answers.values() if a.asked),
            failed_attempts=failed[name],
            cutoff=state.forecasters[name].cutoff,
            known_by_cutoff=tuple(a.question for at, a in answers.items() if at in suspect),
            models=_served(answer for at, answer in history[name] if at <= last),
        )

    return tuple(row_of(name, own.get(name, {})) for name in {**own, **failed})


def _served(answers: Iterable[Answer]) -> tuple[Served, ...]:
    found: dict[object, Served] = {}
    for answer in answers:
        if (asked := answer.asked) and model_of(answer):
            first = Served(asked.settings, asked.model, answer.round, answer.made)
            found.setdefault((asked.settings, asked.model or asked.settings.model), first)
    return tuple(found.values())


def _intervals(board: WireReasoningBoard) -> dict[str, tuple[float, float]]:
    """Of overall scores, in which each category has one share, parted among its questions."""
    scored = [row.forecaster for row in board.leaderboard if row.overall is not None]
    if not scored or len(board.questions) < FEWEST_QUESTIONS:
        return {}
    names = {name: at for at, name in enumerate(scored)}
    numbers = {race.question: at for at, race in enumerate(board.questions)}
    sizes = Counter(race.category for race in board.questions)
    weights = np.array([1 / sizes[race.category] for race in board.questions])
    rows = [row for row in board.answers if row.forecaster in names]
    question = np.array([numbers[row.question] for row in rows])
    terms = Terms(
        slots=len(names),
        forecaster=np.array([names[row.forecaster] for row in rows]),
        question=question,
        value=np.array([row.score for row in rows], float),
        weight=weights[question],
        is_mean=True,
    )
    low, high = intervals(terms, (np.zeros(len(rows)), np.full(len(rows), 100.0)), _RESAMPLES, 0)
    return {n: (published(float(low[at])), published(float(high[at]))) for n, at in names.items()}
