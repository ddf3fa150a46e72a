"""The reasoning board of a ledger or snapshot, and the answers behind it."""

import json
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from msgspec import structs

from foreseal.ledger.prepare.rounds import find_round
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
from foreseal.schemas.frozen.judging import Reading, Usage
from foreseal.schemas.frozen.prompts import RatingReply
from foreseal.schemas.frozen.quantities import level_name
from foreseal.schemas.frozen.replies import completion_in, content_of, is_cut
from foreseal.schemas.frozen.scores import AnswerRow, WireReasoningBoard
from foreseal.schemas.results import judging as results
from foreseal.schemas.results.boards import ReasoningBoard, ReasoningRescore
from foreseal.schemas.state import Charge, Record, State
from foreseal.scoring.analysis.contestants import contestant_rows
from foreseal.scoring.analysis.cutoffs import suspect_answers
from foreseal.scoring.analysis.moves import reasoning_moves
from foreseal.scoring.frozen.counting import (
    count_calls,
    counted_answers,
    once_known,
    readings_of,
    set_aside,
)
from foreseal.scoring.frozen.questions import questions_of
from foreseal.scoring.methods import method_numbered


def score_reasoning(
    source: SourceArg,
    *,
    round: str | None = None,
    as_of: str | None = None,
    question: str | None = None,
    category: str | None = None,
    resolved: Period | None = None,
) -> ReasoningBoard:
    """The reasoning board of the latest round, or of `round`; on all questions, or on some.

    It is today's, or that at the seal `as_of`.
    """
    board_for = partial(_reasoning_of, round=round)
    return board_for_reader(source, board_for, as_of, question, category, resolved)


def rescore_reasoning(source: SourceArg, seal: str) -> ReasoningRescore:
    """The board on a seal's answers, exactly as sealed, under every rating and correction since."""
    history = load(source)
    published = scores_at(history, seal).reasoning
    board_for = partial(_reasoning_of, round=published.round if published else None)
    return ReasoningRescore(seal, *rescored(history, seal, published, board_for, reasoning_moves))


def _reasoning_of(
    record: Record, among: Mask | None = None, round: str | None = None
) -> ReasoningBoard:
    board = _sealable(record, among, round)
    contestants, spent = (
        contestant_rows(record, board),
        results.totals(_by_round(record.state)),
    )
    return structs.replace(ReasoningBoard.of(board), contestants=contestants, spent=spent)


def _sealable(record: Record, among: Mask | None, round: str | None) -> WireReasoningBoard:
    """A round's board, by the record's scoring method."""
    method = method_numbered(record.state.method)
    return method.reasoning_board(record, among, find_round(record.state, round))


def transcripts(
    source: SourceArg,
    *,
    round: str | None = None,
    as_of: str | None = None,
    question: str | None = None,
    forecaster: str | None = None,
) -> results.Transcripts:
    """Each answer that counts, verbatim: how it was asked, its marks and reasons, and its calls.

    They are those of every round, earliest first, unless one is named.
    """
    history = load(source)
    record = history.as_of(as_of)
    state = record.state
    board = _sealable(record, among := questions_among(state, question), round)
    earlier = (_sealable(record, among, name) for name in (() if round else board.rounds[:-1]))
    rows = [row for each in (*earlier, board) for row in each.answers]
    if forecaster is not None:
        name = state.account(history.forecaster(forecaster, state))
        rows = [row for row in rows if row.forecaster == name]
    texts = {digest: text.text for digest, text in history.texts().items()} if rows else {}
    questions, readings = questions_of(record), readings_of(record)
    calls, aside = defaultdict(list), set_aside(record, questions)
    counts = count_calls(state, questions, readings, [()] * len(readings)).counts.tolist()
    for reading, counted in zip(readings, counts, strict=True):
        key = reading.answer, reading.question
        calls[reading.answer].append(_call(state, reading, texts, key in aside, not counted))
    suspect = suspect_answers(state)
    return results.Transcripts(
        tuple(_transcript(state, r, calls[r.answer], texts, r.answer in suspect) for r in rows)
    )


def _transcript(
    state: State,
    row: AnswerRow,
    calls: list[results.ReadCall],
    texts: Mapping[str, str],
    suspect: bool,
) -> results.Transcript:
    answer, ratings = state.judging.answers[row.answer], state.judging.ratings
    asked, usage = answer.asked, answer.usage or Usage()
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
        round=answer.round,
        made=answer.made,
        context=texts.get(state.judging.context(answer) or ""),
        thought=texts.get(answer.thought or ""),
        system=texts.get(asked.system or "") if asked else None,
        prompt=texts.get(asked.prompt) if asked else None,
        model=asked.settings.model if asked else None,
        returned_model=asked.model if asked else None,
        cut=bool(asked and is_cut(asked.finish)),
        input_tokens=usage.input,
        output_tokens=usage.output,
        cost=float(usage.cost) if usage.cost else None,
        cutoff=state.forecasters[answer.forecaster].cutoff,
        known_by_cutoff=suspect,
    )


def _by_round(state: State) -> list[Charge]:
    """What was charged, by round and then name, and not as replies happened to arrive."""
    places = {name: at for at, name in enumerate([None, *state.judging.rounds])}
    return sorted(state.judging.charges, key=lambda c: (places[c.round], c.task, c.name))


def _reasons(reply: str) -> str | None:
    verdict = content_of(completion_in(reply), RatingReply)
    if (reasons := verdict.reasons if isinstance(verdict, RatingReply) else None) is None:
        return None
    words = reasons if isinstance(reasons, str) else json.dumps(reasons, ensure_ascii=False)
    return words.encode(errors="replace").decode()


def _call(
    state: State, reading: Reading, texts: Mapping[str, str], aside: bool, late: bool
) -> results.ReadCall:
    call, race = reading.call, state.questions[reading.question]
    total, levels = sum(call.ppb), race.quantity.levels if race.quantity else ()
    return results.ReadCall(
        question=reading.question,
        probabilities={name: p / total for name, p in zip(race.options, call.ppb, strict=False)},
        winner=call.winner_among(race.options),
        refusal=call.refusal,
        rest=call.rest,
        quote=texts.get(call.quote or ""),
        reader=call.reader,
        after_outcome=once_known(state, reading.question, reading.recorded),
        quantiles=dict(zip(map(level_name, levels), call.quantiles, strict=False)),
        stated=call.stated,
        set_aside=aside,
        late=late,
    )


def unread(source: SourceArg) -> results.Unread:
    """The answers that lack a reading, on their question or a race that its other answers call."""
    return unread_in(load(source).view())


def unread_in(record: Record) -> results.Unread:
    """`unread` for a record."""
    state, judging = record.state, record.state.judging
    races: dict[str, dict[str, None]] = defaultdict(dict)
    for index, race in judging.readings:
        if state.questions[race].kind == QuestionKind.choice:
            races[judging.answers[index].question][race] = None
    found = []
    for index in counted_answers(record) if judging.answers else ():
        answer = judging.answers[index]
        asked = state.questions[answer.question]
        own = (
            {asked.id: None} if asked.kind != QuestionKind.free_text or not races[asked.id] else {}
        )
        found += [
            results.Uncalled(index, asked.id, answer.forecaster, race, answer.round)
            for race in own | races[asked.id]
            if (index, race) not in judging.readings and not judging.refused(index)
        ]
    return results.Unread(tuple(found))
