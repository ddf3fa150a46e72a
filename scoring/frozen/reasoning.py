"""The reasoning board: from ratings to answers, questions, categories and contestants."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs

from foreseal.schemas.arrays import Mask
from foreseal.schemas.frozen.judging import AXES
from foreseal.schemas.frozen.scores import (
    DEFAULT_CATEGORY,
    NO_ROUND,
    AnswerRow,
    AnswerState,
    JudgeMarks,
    RaceRow,
    ReasoningRow,
    WireReasoningBoard,
)
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen import counting
from foreseal.scoring.frozen.board import rank
from foreseal.scoring.frozen.panel import (
    judge_row,
    krippendorff_alpha,
    mean,
    published,
    rank_correlation,
    score_of,
)
from foreseal.scoring.frozen.questions import questions_of


def reasoning_board(
    record: Record, among: Mask | None = None, round: str | None = None
) -> WireReasoningBoard:
    """The board of a round, by default the latest, on some of the questions.

    The panel and the contestants are those of the whole round.
    """
    state, judging = record.state, record.state.judging
    among = np.ones(len(state.questions), bool) if among is None else among
    counted = counting.count_answers(record, questions_of(record))
    names = [judging.answers[at].round or NO_ROUND for at in counted.entries.index.tolist()]
    rounds = tuple(dict.fromkeys(names[row] for row in _as_made(counted, counted.counts)))
    round = round or (rounds[-1] if rounds else None)
    own = np.array([round in (name, None) for name in names], bool)
    standing = _standing(state, counted, own)
    panel = [
        name
        for name in judging.judges
        if name not in judging.retired and any((at, name) in judging.ratings for at in standing)
    ]
    chosen = [at for at in standing if among[state.question_ids.numbers[_question(state, at)]]]
    answers = list(_answer_rows(record, chosen, panel))
    races = list(_race_rows(state, answers))
    rated = [row for row in answers if row.state == "rated"]
    return WireReasoningBoard(
        leaderboard=_leaderboard(state, standing if answers else [], races, answers),
        categories=tuple(sorted({race.category for race in races})),
        questions=tuple(races),
        answers=tuple(answers),
        judges=tuple(
            judge_row(record, j, answers, j.name in panel) for j in judging.judges.values()
        ),
        alpha={axis: _alpha(answers, axis) for axis in AXES},
        length_correlation=rank_correlation(
            [row.length for row in rated], [row.score or 0 for row in rated]
        ),
        languages=dict(
            sorted(Counter(filter(None, (judging.answers[at].language for at in chosen))).items())
        ),
        counting=structs.asdict(counted.tally(own & among[counted.entries.question])),
        readings_after_outcome=counting.read_after_outcome(record, among),
        grace=state.longest_grace,
        round=None if {*rounds, round} <= {NO_ROUND, None} else round,
        rounds=() if rounds == (NO_ROUND,) else rounds,
    )


def _question(state: State, answer: int) -> str:
    return state.judging.answers[answer].question


def _as_made(counted: counting.Counting, chosen: Mask) -> list[int]:
    rows = np.flatnonzero(chosen)
    return list(rows[np.argsort(counted.entries.made[rows], kind="stable")].tolist())


def _standing(state: State, counted: counting.Counting, own: Mask) -> list[int]:
    """The answers that count, by question. Of merged accounts' answers, the last made stands."""
    entries, names = counted.entries, list(state.forecasters)
    latest = {
        (int(entries.question[row]), names[counted.account[row]]): int(entries.index[row])
        for row in _as_made(counted, own & counted.counts)
    }
    return [latest[key] for key in sorted(latest)]


def _answer_rows(record: Record, chosen: list[int], panel: list[str]) -> Iterator[AnswerRow]:
    state, judging = record.state, record.state.judging
    failed = {(rating.answer, rating.judge) for rating in judging.failures if not rating.control}
    tried = panel or [name for name in judging.judges if name not in judging.retired]
    # An answer in words has no outcome of its own, but the races that it calls have.
    called = defaultdict(list)
    for reading in counting.readings_of(record):
        called[reading.answer].append(reading.question)
    for at in chosen:
        answer, refused = judging.answers[at], judging.refused(at)
        ratings = () if refused else tuple(_marks(state, at, panel, [answer.question, *called[at]]))
        scores = [score_of(marks) for marks in ratings]
        figures: list[float | None] = [None] * (1 + len(AXES))
        verdict: AnswerState
        if refused:
            verdict, figures = "refused", [0.0] * len(figures)
        elif panel and len(ratings) == len(panel):
            verdict = "rated"
            figures = [mean(scores), *(mean(getattr(m, axis) for m in ratings) for axis in AXES)]
        else:
            gaps = ((at, name) for name in tried if (at, name) not in judging.ratings)
            verdict = "unrated" if failed.isdisjoint(gaps) else "failed"
        score, specificity, grounding, calibration = figures
        yield AnswerRow(
            question=answer.question,
            forecaster=state.account(answer.forecaster),
            answer=at,
            state=verdict,
            score=score,
            specificity=specificity,
            grounding=grounding,
            calibration=calibration,
            spread=published(max(scores) - min(scores)) if len(scores) > 1 else None,
            length=answer.length,
            ratings=ratings,
        )


def _marks(state: State, answer: int, panel: list[str], races: list[str]) -> Iterator[JudgeMarks]:
    for name in panel:
        rating = state.judging.ratings.get((answer, name))
        if rating and (marks := rating.marks):
            yield JudgeMarks(
                name,
                marks.specificity,
                marks.grounding,
                marks.calibration,
                after_outcome=any(
                    counting.once_known(state, race, rating.recorded) for race in races
                ),
                corrected=(answer, name) in state.judging.corrected,
            )


def _race_rows(state: State, answers: Sequence[AnswerRow]) -> Iterator[RaceRow]:
    scores: dict[str, list[float]] = {row.question: [] for row in answers}
    for row in answers:
        if row.score is not None:
            scores[row.question].append(row.score)
    for question, values in scores.items():
        category = state.questions[question].category or DEFAULT_CATEGORY
        lowest, highest = min(values, default=None), max(values, default=None)
        yield RaceRow(question, category, len(values), mean(values), lowest, highest)


def _alpha(answers: Sequence[AnswerRow], axis: str) -> float | None:
    alpha = krippendorff_alpha([getattr(marks, axis) for marks in row.ratings] for row in answers)
    return None if alpha is None else published(float(alpha))


def _leaderboard(
    state: State, standing: list[int], races: Sequence[RaceRow], answers: Sequence[AnswerRow]
) -> tuple[ReasoningRow, ...]:
    entered = defaultdict(list)
    for answer in map(state.judging.answers.__getitem__, standing):
        entered[state.account(answer.forecaster)].append(answer.recorded)
    category_of = {race.question: race.category for race in races}
    sizes = dict(sorted(Counter(category_of.values()).items()))
    own: dict[str, dict[str, list[AnswerRow]]] = {name: defaultdict(list) for name in entered}
    for row in answers:
        own[row.forecaster][category_of[row.question]].append(row)

    def by_category(name: str, figure: str) -> dict[str, float | None]:
        return {
            category: mean(getattr(row, figure) for row in rows) if len(rows) == size else None
            for category, size in sizes.items()
            for rows in [own[name][category]]
        }

    def row_of(name: str, place: int | None) -> ReasoningRow:
        states = Counter(row.state for rows in own[name].values() for row in rows)
        return ReasoningRow(
            rank=place,
            forecaster=name,
            overall=overall[name],
            categories=by_category(name, "score"),
            **{axis: mean(by_category(name, axis).values()) for axis in AXES},
            rated=states["rated"],
            refused=states["refused"],
            unrated=states["failed"] + states["unrated"],
            missing=len(races) - states.total(),
            family=state.forecasters[name].family,
            entered=min(entered[name]),
            last_entered=max(entered[name]),
        )

    names = list(entered)
    overall = {name: mean(by_category(name, "score").values()) for name in names}
    values = np.array(list(overall.values()), float)
    competing = np.array([not state.forecasters[name].unranked for name in names], bool)
    order, ranks = rank(values, names, competing, "higher")
    return tuple(row_of(names[at], place) for at, place in zip(order, ranks, strict=True))
