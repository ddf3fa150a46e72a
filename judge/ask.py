"""Asks models the ledger's open questions: once each, or once in each round."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Unpack

from msgspec import Struct, structs

from foreseal.intake.given import GivenAnswer
from foreseal.intake.names import find_question
from foreseal.judge.client import Reply
from foreseal.judge.contestants import Models, ReadyModel, ready_models
from foreseal.judge.rounds import Plan, settled
from foreseal.judge.runner import (
    AttemptResult,
    Job,
    PaceOptions,
    Runner,
    add_attempt,
    only_run,
    record_all,
)
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.questions import status_for_entry
from foreseal.ledger.prepare.rounds import round_name
from foreseal.ledger.read.boards import questions_among
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused, some
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.judging import Asked, Attempt, Failure
from foreseal.schemas.frozen.replies import Completion, completion_in
from foreseal.schemas.results.judging import Run
from foreseal.schemas.state import State

if TYPE_CHECKING:
    from foreseal.intake.files.loading import Table

_ASK_AGAIN = "With no round, a model answers a question once. To ask again, add --round NAME."


class _Asking(Struct, frozen=True):
    question: str
    round: str | None
    contestant: ReadyModel
    prompt: str
    system: str | None
    # An attempt that another model replied to, and that is not accepted yet.
    set_aside: Attempt | None


def ask(
    ledger: LedgerArg,
    models: Models,
    *,
    round: str | None = None,
    context: "Table | Mapping[str, str] | None" = None,
    questions: Sequence[str] = (),
    category: str | None = None,
    accept_model_change: bool = False,
    dry_run: bool = False,
    **pace: Unpack[PaceOptions],
) -> Run:
    """Asks each model the open questions that it has left, or those of them that are chosen.

    `models` is a TOML file, a `Model` or a function, a list of those, or functions by name. A new
    `round` is recorded before its first call, and a repeat finishes it. `context` is what the
    models are told with each question: a dict, or a table with the columns question and context.
    """
    if context is not None and round is None:
        raise Refused("A context belongs to a round. Name one, as in --round week-1.")
    ledger, contestants = as_ledger(ledger), ready_models(models)
    runner = Runner[_Asking](ledger, "ask", pace, dry_run=dry_run)
    with only_run(ledger, "ask", dry_run=dry_run):
        with ledger.writing(dry_run=dry_run) as draft:
            round = None if round is None else round_name(draft.state, round)
            wanted = _wanted(draft, contestants, context, questions, category)
            plan = settled(draft, round, wanted, accept_change=accept_model_change)
            jobs = _jobs(draft, round, plan, dry_run)
            all_answered = bool(round is None and plan.contexts and not jobs)
            if accept_model_change:
                jobs = runner.without_stored(jobs, partial(_take_set_aside, draft))
        # Contestant → the model that its server names. The first reply sets a newcomer's.
        answers = draft.state.judging.answers.values()
        served = {a.forecaster: a.asked.model for a in answers if a.asked and a.asked.model}
        interpret = partial(_interpret, None if accept_model_change else served)
        return runner.run(
            draft.state, jobs, interpret, [*plan.notices, *[_ASK_AGAIN] * all_answered]
        )


def _wanted(
    draft: Draft,
    contestants: list[ReadyModel],
    context: "Table | Mapping[str, str] | None",
    questions: Sequence[str],
    category: str | None,
) -> Plan:
    state, now = draft.state, draft.recorded
    named = {find_question(state, name).id for name in questions or state.questions}
    chosen = compress(state.questions.values(), questions_among(state, category=category))
    among = [question for question in chosen if question.id in named]
    is_open = [q.id for q in among if status_for_entry(state, q.id, now) == "open"]
    shut, told = len(among) - len(is_open), _contexts(state, context)
    notices = [f"Not asked, questions that are not open: {shut:,}."] * bool(shut)
    if context is not None and not any(told.values()):
        raise Refused("The context is empty. Fill it in, or leave it out.")
    if context is not None and (bare := [id for id in is_open if not told.get(id)]):
        notices.append(f"No context was given for: {some(bare)}.")
    return Plan(contestants, {id: told.get(id, "") for id in is_open}, notices)


def _contexts(state: State, given: "Table | Mapping[str, str] | None") -> dict[str, str]:
    if given is None or isinstance(given, Mapping):
        return {find_question(state, id).id: text.strip() for id, text in (given or {}).items()}
    # Tables need polars, which takes long to load.
    from foreseal.intake.files.answers import contexts_in

    return contexts_in(given, state)


def _jobs(draft: Draft, round: str | None, plan: Plan, dry_run: bool) -> list[Job[_Asking]]:
    """By question, so that a run which stops early has treated the models alike."""
    judging, jobs = draft.state.judging, []
    tried = {
        (a.question, a.forecaster, a.asked.settings): a
        for a in judging.attempts
        if a.asked and a.round == round
    }
    called = [(c, c.settings, c.endpoint(dry_run=dry_run)) for c in plan.contestants if c.settings]
    for id, context in plan.contexts.items():
        question = draft.state.questions[id]
        for contestant, settings, endpoint in called:
            if (id, contestant.name, round) not in judging.answered:
                messages = contestant.messages(question, context, draft.recorded)
                last = tried.get((id, contestant.name, settings))
                aside = last if last and last.failure == "model-changed" else None
                asking = _Asking(id, round, contestant, *messages, aside)
                body = prompts.request_body(settings, *messages)
                label = f"{contestant.name} on {id}"
                failure = last.failure if last else None
                call = label, contestant.name, settings, endpoint, body
                jobs.append(Job(*call, asking, failure, round, id))
    return jobs


def _take_set_aside(draft: Draft, job: Job[_Asking]) -> bool:
    """Makes an answer of a changed model's stored reply. Its usage is on record already."""
    if not ((aside := job.subject.set_aside) and aside.asked):
        return False
    digests = aside.reply, aside.asked.prompt, aside.asked.system
    reply, prompt, system = (draft.stored.text(digest or "") for digest in digests)
    if not (reply and prompt):
        return False
    asking = structs.replace(job.subject, prompt=prompt, system=system)
    said = structs.replace(completion_in(reply), usage=None)
    record_all(draft, [partial(_answer, asking, said)])
    return True


def _interpret(served: dict[str, str] | None, job: Job[_Asking], reply: Reply) -> AttemptResult:
    """The first words stand, even if max_tokens cut them: asking again would be a second run."""
    said, asking = reply.said, job.subject
    if said.failure:
        return AttemptResult(partial(_attempt, asking, reply, said.failure), said.failure)
    if served is not None and said.model and reply.status == 200:
        before = served.setdefault(job.name, said.model)
        if before != said.model:
            problem = (
                f"the model behind {job.name} changed from {before!r} to {said.model!r}; give it "
                "another name, or add --accept-model-change, which the board will disclose"
            )
            record = partial(_attempt, asking, reply, "model-changed")
            return AttemptResult(record, "model-changed", problem)
    return AttemptResult(partial(_answer, asking, said))


def _asked(asking: _Asking, said: Completion, draft: Draft) -> Asked:
    assert asking.contestant.settings
    prompt = draft.keep_text(asking.prompt)
    system = draft.keep_text(asking.system) if asking.system else None
    labels = said.model, said.fingerprint, said.finish
    return Asked(asking.contestant.settings, prompt, *labels, system)


def _answer(asking: _Asking, said: Completion, draft: Draft) -> GivenAnswer | None:
    name = asking.contestant.name
    # An answer by hand may have got there first, and then it stands.
    if (asking.question, name, asking.round) in draft.state.judging.answered:
        return None
    return GivenAnswer(
        asking.question,
        name,
        said.content,
        draft.now,
        said.refused,
        asking.contestant.language,
        asked=_asked(asking, said, draft),
        round=asking.round,
        thought=said.thought,
        usage=said.usage,
    )


def _attempt(asking: _Asking, reply: Reply, failure: Failure, draft: Draft) -> None:
    attempt = Attempt(
        draft.recorded,
        asking.question,
        asking.contestant.name,
        failure,
        round=asking.round,
        asked=_asked(asking, reply.said, draft),
    )
    add_attempt(draft, attempt, reply)
