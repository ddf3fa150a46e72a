"""Has a model read the call in each answer. Its word is checked against the answer's own."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Unpack

from msgspec import Struct, structs

from foreseal.intake.calls import Extent, completed, locate, stated_numbers
from foreseal.intake.names import find_option, find_question
from foreseal.judge.client import FAILURES, Reply
from foreseal.judge.definition import JudgeArg, ready_judge, shipped
from foreseal.judge.runner import Attempt, Job, PaceOptions, Runner, planned
from foreseal.ledger.admission.judging import wording_of
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.read.reasoning import unread
from foreseal.ledger.replay import replay
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.events import Question, QuestionKind
from foreseal.schemas.frozen.judging import Call, Reading
from foreseal.schemas.results.judging import Run
from foreseal.scoring.frozen.counting import counted_answers


class _Named(Struct):
    option: str
    probability: str | float | None = None


class _Report(Struct):
    kind: Literal["probabilities", "winner", "refusal", "unclear"]
    quote: str = ""
    calls: list[_Named] = []


class _Passage(Struct, frozen=True):
    answer: int
    text: str
    race: Question
    reader: str


def read_calls(
    ledger: LedgerArg,
    judge: JudgeArg,
    *,
    question: str | None = None,
    on: Sequence[str] = (),
    dry_run: bool = False,
    **pace: Unpack[PaceOptions],
) -> Run:
    """Reads the unread answers with a judge's model. What it cannot read stays in `unread`.

    The answers to `question` are read for the questions `on`, where those are given.
    """
    if on and not question:
        raise Refused("--on needs --question, to say whose answers call those races.")
    ledger = as_ledger(ledger)
    history = replay(ledger.store)
    state, judging = history.state, history.state.judging
    only = question and find_question(state, question).id
    races = dict.fromkeys(find_question(state, name).id for name in on)
    wanted = [(at, race) for at in counted_answers(history.view()) for race in races]
    wanted = wanted if on else [(a.answer, a.on) for a in unread(history).answers]
    reader = ready_judge(ledger, state, judge, dry_run=dry_run)
    template, method = shipped("read.txt"), reader.method
    jobs, skipped = [], 0
    for at, name in wanted:
        answer, race = judging.answers[at], state.questions[name]
        done = (at, name) in judging.readings or judging.refused(at)
        if done or (only and answer.question != only):
            continue
        if race.kind != QuestionKind.choice or (text := ledger.store.text(answer.text)) is None:
            skipped += 1
            continue
        prompt = prompts.fill(
            template, question=prompts.question_text(wording_of(race)), answer=prompts.fenced(text)
        )
        body = prompts.request_body(method.settings, prompt, method.response_format, _schema(race))
        passage = _Passage(at, text, race, reader.name)
        jobs.append(Job(f"{answer.forecaster} on {name}", reader.endpoint, body, passage))
    notice = f"Not sent, answers erased, or with no race to call (see --on): {skipped:,}."
    notices = [notice] if skipped else []
    if dry_run:
        return planned(jobs, notices)
    return Runner(jobs, _interpret, pace).run(ledger, "Reading", notices)


def _schema(race: Question) -> dict[str, object]:
    named = prompts.object_schema(
        option={"type": "string", "enum": race.options},
        probability={"type": "string", "maxLength": 20},
    )
    return prompts.object_schema(
        quote={"type": "string", "maxLength": 600},
        kind={"type": "string", "enum": ["probabilities", "winner", "refusal", "unclear"]},
        calls={"type": "array", "items": named, "maxItems": len(race.options)},
    )


def _interpret(job: Job[_Passage], reply: Reply) -> Attempt:
    if reply.failure:
        return Attempt(problem=str(reply))
    report = prompts.content_of(prompts.completion_in(reply.text), _Report)
    if not isinstance(report, _Report):
        return Attempt(problem=FAILURES[report])
    try:
        return Attempt(partial(_record, job.subject, *_checked(job.subject, report), reply.text))
    except Refused as refusal:
        return Attempt(problem=f"left for you to read: {refusal}", retry=False)


def _checked(passage: _Passage, report: _Report) -> tuple[Call, Extent]:
    if report.kind == "unclear":
        raise Refused("the model found no clear call")
    race, span = passage.race, locate(passage.text, report.quote)
    if report.kind == "refusal":
        return Call(refusal=True), span
    named = {find_option(race, call.option): call.probability for call in report.calls}
    if not named or len(named) < len(report.calls) or (report.kind == "winner" and len(named) > 1):
        raise Refused("the model named no option, or too many")
    if report.kind == "winner":
        return Call(winner=race.options[next(iter(named))]), span
    # Numbers are found in the whole answer, so that a quote cannot make 5% out of 75%.
    quoted = {p for p, (a, b) in stated_numbers(passage.text) if span[0] <= a and b <= span[1]}
    cells = {}
    for option, words in named.items():
        numbers = [ppb for ppb, _ in stated_numbers(str(words))]
        if len(numbers) != 1 or numbers[0] not in quoted:
            raise Refused(f"the model's probability, {str(words)[:40]!r}, is not in its quote")
        cells[option] = numbers[0]
    ppb, rest = completed(race, cells)
    return Call(ppb, rest=rest), span


def _record(passage: _Passage, call: Call, span: Extent, reply: str, draft: Draft) -> None:
    judging, race = draft.state.judging, passage.race.id
    if (passage.answer, race) not in judging.readings:
        quote, kept = draft.keep_text(passage.text[slice(*span)]), draft.keep_text(reply)
        call = structs.replace(call, quote=quote, at=span[0], reader=passage.reader, reply=kept)
        forecaster = judging.answers[passage.answer].forecaster
        draft.add([Reading(draft.recorded, passage.answer, race, forecaster, call)])
