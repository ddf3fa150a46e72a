"""Has a model read the call in each answer. Its word is checked against the answer's own."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Unpack, get_args

from msgspec import Struct, structs

from foreseal.intake.calls import locate, named_beside, stated_numbers, stated_within
from foreseal.intake.names import find_option, find_question
from foreseal.judge.client import Reply
from foreseal.judge.definition import JudgeArg, ReadyJudge, ready_judge, shipped
from foreseal.judge.runner import AttemptResult, Job, PaceOptions, Runner, add_attempt, only_run
from foreseal.ledger.admission.answers import wording_of
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.readings import add_stated, stated_notices
from foreseal.ledger.prepare.rounds import answers_in_round
from foreseal.ledger.read.reasoning import unread
from foreseal.ledger.replay import replay
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.events import Question, QuestionKind
from foreseal.schemas.frozen.judging import Attempt, Call, Failure, Reading
from foreseal.schemas.frozen.replies import Extent, content_of, without_thoughts
from foreseal.schemas.frozen.stated import completed
from foreseal.schemas.results.judging import Run
from foreseal.scoring.frozen.counting import counted_answers

_Kind = Literal["probabilities", "winner", "refusal", "unclear"]


class _Named(Struct):
    option: str
    probability: str | float | None = None


class _Report(Struct):
    kind: _Kind
    quote: str = ""
    calls: list[_Named] = []
    winner: str | None = None


class _Passage(Struct, frozen=True):
    answer: int
    text: str
    called: Question
    reader: str


def read_calls(
    ledger: LedgerArg,
    judge: JudgeArg,
    *,
    question: str | None = None,
    on: Sequence[str] = (),
    round: str | None = None,
    dry_run: bool = False,
    **pace: Unpack[PaceOptions],
) -> Run:
    """Reads the unread answers with a judge's model. What it cannot read stays in `unread`.

    The answers to `question` are read for the questions `on`, where those are given.
    """
    if on and not question:
        raise Refused("--on needs --question, to say whose answers call those questions.")
    ledger = as_ledger(ledger)
    runner = Runner[_Passage](ledger, "read", pace, dry_run=dry_run)
    with only_run(ledger, "read", dry_run=dry_run):
        history = replay(ledger.store)
        state, answers = history.state, history.state.judging.answers
        only, chosen = (
            question and find_question(state, question).id,
            answers_in_round(state, round),
        )
        targets = dict.fromkeys(find_question(state, name).id for name in on)
        wanted = [(at, called) for at in counted_answers(history.view()) for called in targets]
        wanted = wanted if on else [(a.answer, a.on) for a in unread(history).answers]
        wanted = [w for w in wanted if w[0] in chosen and only in (None, answers[w[0]].question)]
        reader = ready_judge(ledger, judge, dry_run=dry_run)
        with ledger.writing(dry_run=dry_run) as draft:
            jobs, notices = _jobs(draft, reader, wanted)
        return runner.run(draft.state, jobs, _interpret, notices)


def _jobs(
    draft: Draft, reader: ReadyJudge, wanted: list[tuple[int, str]]
) -> tuple[list[Job[_Passage]], list[str]]:
    """Code first reads what it can of the answers that earlier releases recorded."""
    judging, template, method = draft.state.judging, shipped("read.txt"), reader.method
    wanted = [key for key in wanted if key not in judging.readings and not judging.refused(key[0])]
    texts = {at: text for at, _ in wanted if (text := draft.stored.text(judging.answers[at].text))}
    own = [at for at, name in wanted if at in texts and judging.answers[at].question == name]
    stated = add_stated(draft, {at: texts[at] for at in own})
    last = {(a.answer, a.question, a.request): a.failure for a in judging.attempts}
    jobs = []
    for at, name in wanted:
        answer, called = judging.answers[at], draft.state.questions[name]
        if at in texts and (at, name) not in draft.state.judging.readings:
            prompt = prompts.fill(
                template,
                question=prompts.question_text(wording_of(called)),
                answer=prompts.fenced(without_thoughts(texts[at]).strip()),
            )
            body = prompts.request_body(
                method.settings, prompt, None, method.response_format, _schema(called)
            )
            failed = last.get((at, name, prompts.request_hash(body)))
            label = f"{answer.forecaster} on {name}"
            passage = _Passage(at, texts[at], called, reader.name)
            jobs.append(reader.job(label, body, passage, failed, answer))
    erased = len(wanted) - stated - len(jobs)
    notices = [*stated_notices(stated)]
    if essays := sum(job.subject.called.kind == QuestionKind.free_text for job in jobs):
        notices.append(
            f"Read only for a refusal: {plural(essays, 'answer')} in free text. To read the "
            "questions that such answers call, give --question ID --on ID."
        )
    return jobs, notices + [f"Not sent, answers erased or withheld: {erased:,}."] * bool(erased)


def _schema(called: Question) -> dict[str, object]:
    named = prompts.object_schema(
        option={"type": "string", "enum": called.options or [""]},
        probability={"type": "string", "maxLength": 20},
    )
    return prompts.object_schema(
        quote={"type": "string", "maxLength": 600},
        kind={"type": "string", "enum": get_args(_Kind)},
        calls={"type": "array", "items": named, "maxItems": len(called.options) or 1},
        winner={"type": "string", "enum": [*called.options, ""]},
    )


def _interpret(job: Job[_Passage], reply: Reply) -> AttemptResult:
    report = content_of(reply.said, _Report)
    if not isinstance(report, _Report):
        return AttemptResult(partial(_attempt, job, reply, report), report)
    try:
        return AttemptResult(partial(_record, job.subject, *_checked(job.subject, report), reply))
    except Refused as refusal:
        record = partial(_attempt, job, reply, "unclear")
        return AttemptResult(record, "unclear", f"left for you to read: {refusal}")


def _checked(passage: _Passage, report: _Report) -> tuple[Call, Extent | None]:
    called, text = passage.called, without_thoughts(passage.text)
    # A question in words has no call to make. All that can be read of it is a refusal.
    if called.kind == QuestionKind.free_text and report.kind != "refusal":
        return Call(), None
    if report.kind == "unclear":
        raise Refused("the model found no clear call")
    span = locate(text, report.quote)
    if report.kind == "refusal":
        return Call(refusal=True), span
    if not called.options:
        raise Refused("a model does not read quantiles; give them to `foreseal reading`")
    named = {find_option(called, call.option): call.probability for call in report.calls}
    winner = find_option(called, report.winner) if report.winner else None
    picks = [at for at in {*named, winner} if at is not None]
    if report.kind == "winner" and len(picks) == 1:
        return Call(winner=called.options[picks[0]]), span
    if report.kind == "winner" or not named or len(named) < len(report.calls):
        raise Refused("the model named no option, or too many")
    quoted, cells = stated_within(text, span), {}
    for option, words in named.items():
        numbers = [ppb for ppb, _ in stated_numbers(str(words))]
        if len(numbers) != 1 or numbers[0] not in quoted:
            raise Refused(f"the model's probability, {str(words)[:40]!r}, is not in its quote")
        cells[option] = numbers[0]
    ppb, rest = completed(called.options, cells)
    return Call(ppb, rest=rest, yields=True, named=named_beside(ppb, called.options, winner)), span


def _record(passage: _Passage, call: Call, span: Extent | None, reply: Reply, draft: Draft) -> None:
    judging, called = draft.state.judging, passage.called.id
    # A reading by hand may have got there first, and then it stands.
    if (passage.answer, called) not in judging.readings:
        if span:
            quote = draft.keep_text(passage.text[slice(*span)])
            call = structs.replace(call, quote=quote, at=span[0])
        if call.winner:
            # The option may have been respelt since the request.
            at = passage.called.options.index(call.winner)
            call = structs.replace(call, winner=draft.state.questions[called].options[at])
        kept = draft.keep_text(reply.text)
        call = structs.replace(call, reader=passage.reader, reply=kept, usage=reply.said.usage)
        forecaster = judging.answers[passage.answer].forecaster
        draft.add([Reading(draft.recorded, passage.answer, called, forecaster, call)])


def _attempt(job: Job[_Passage], reply: Reply, failure: Failure, draft: Draft) -> None:
    passage = job.subject
    attempt = Attempt(
        draft.recorded,
        passage.called.id,
        draft.state.judging.answers[passage.answer].forecaster,
        failure,
        answer=passage.answer,
        reader=passage.reader,
        request=prompts.request_hash(job.body),
    )
    add_attempt(draft, attempt, reply)
