"""The reasoning board of a ledger or snapshot, and the answers behind it."""

from collections import defaultdict
from collections.abc import Mapping

import msgspec
from msgspec import structs

from foreseal.ledger.read.boards import (
    Period,
    board_for_reader,
    questions_among,
    rescored,
    scores_at,
)
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.arrays import Mask
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.frozen.judging import Reading
from foreseal.schemas.frozen.prompts import RatingReply, completion_in, content_of
from foreseal.schemas.frozen.scores import AnswerRow
from foreseal.schemas.results import judging as results
from foreseal.schemas.results.boards import ReasoningBoard, ReasoningRescore
from foreseal.schemas.state import Record, State
from foreseal.scoring.analysis.moves import reasoning_moves
from foreseal.scoring.frozen.counting import counted_answers, once_known, readings_of
from foreseal.scoring.methods import method_numbered


def score_reasoning(
    source: SourceArg,
    *,
    as_of: str | None = None,
    question: str | None = None,
    category: str | None = None,
    resolved: Period | None = None,
) -> ReasoningBoard:
    """The reasoning board: today's, or at the seal `as_of`; on all questions, or on some."""
    return board_for_reader(source, _reasoning_of, as_of, question, category, resolved)


def rescore_reasoning(source: SourceArg, seal: str) -> ReasoningRescore:
    """The board on a seal's answers, exactly as sealed, under every rating and correction since."""
    history = load(source)
    published = scores_at(history, seal).reasoning
    return ReasoningRescore(
        seal, *rescored(history, seal, published, _reasoning_of, reasoning_moves)
    )


def _reasoning_of(record: Record, among: Mask | None = None) -> ReasoningBoard:
    """A record's reasoning board, by its scoring method."""
    return ReasoningBoard.of(method_numbered(record.state.method).reasoning_board(record, among))


def transcripts(
    source: SourceArg,
    *,
    as_of: str | None = None,
    question: str | None = None,
    forecaster: str | None = None,
) -> results.Transcripts:
    """Each answer of the board verbatim, with each judge's marks and reasons, and its calls."""
    history = load(source)
    record = history.as_of(as_of)
    state = record.state
    rows = _reasoning_of(record, questions_among(state, question)).answers
    if forecaster is not None:
        name = state.account(history.forecaster(forecaster, state))
        rows = tuple(row for row in rows if row.forecaster == name)
    texts = {digest: text.text for digest, text in history.texts().items()} if rows else {}
    calls = defaultdict(list)
    for reading in readings_of(record):
        calls[reading.answer].append(_call(state, reading, texts))
    return results.Transcripts(
        tuple(_transcript(state, row, calls[row.answer], texts) for row in rows)
    )


def _transcript(
    state: State, row: AnswerRow, calls: list[results.ReadCall], texts: Mapping[str, str]
) -> results.Transcript:
    answer, ratings = state.judging.answers[row.answer], state.judging.ratings
    return results.Transcript(
        question=row.question,
        forecaster=row.forecaster,
        answer=row.answer,
        recorded=answer.recorded,
        language=answer.language,
        state=row.state,
        score=row.score,
        spread=row.spread,
        text=texts.get(answer.text),
        opinions=tuple(
            results.Opinion(
                **structs.asdict(marks),
                reasons=_reasons(texts.get(ratings[row.answer, marks.judge].reply or "", "")),
            )
            for marks in row.ratings
        ),
        calls=tuple(calls),
    )


def _reasons(reply: str) -> str | None:
    verdict = content_of(completion_in(reply), RatingReply)
    reasons = verdict.reasons if isinstance(verdict, RatingReply) else None
    if reasons is None or isinstance(reasons, str):
        return reasons
    return msgspec.json.encode(reasons).decode()


def _call(state: State, reading: Reading, texts: Mapping[str, str]) -> results.ReadCall:
    call, options = reading.call, state.questions[reading.question].options
    total = sum(call.ppb)
    return results.ReadCall(
        question=reading.question,
        probabilities={name: ppb / total for name, ppb in zip(options, call.ppb, strict=False)},
        winner=call.winner,
        refusal=call.refusal,
        rest=call.rest,
        quote=texts.get(call.quote or ""),
        reader=call.reader,
        after_outcome=once_known(state, reading.question, reading.recorded),
    )


def unread(source: SourceArg) -> results.Unread:
    """The answers that lack a reading, on their question or a race that its other answers call."""
    record = load(source).view()
    state, judging = record.state, record.state.judging
    races: dict[str, dict[str, None]] = defaultdict(dict)
    for index, race in judging.readings:
        if state.questions[race].kind == QuestionKind.choice:
            races[judging.answers[index].question][race] = None
    found = []
    for index in counted_answers(record):
        answer = judging.answers[index]
        asked = state.questions[answer.question]
        own = {asked.id: None} if asked.kind == QuestionKind.choice or not races[asked.id] else {}
        found += [
            results.Uncalled(index, asked.id, answer.forecaster, race)
            for race in own | races[asked.id]
            if (index, race) not in judging.readings and not judging.refused(index)
        ]
    return results.Unread(tuple(found))
