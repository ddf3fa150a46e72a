"""Asks a list of models the ledger's open questions, once each."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from msgspec import Struct

from foreseal.intake.given import GivenAnswer
from foreseal.intake.names import checked_id, email_in, find_question, loose
from foreseal.intake.review import Review
from foreseal.judge.client import FAILURES, Endpoint, Reply
from foreseal.judge.definition import checked_prompt, load_contestants, shipped
from foreseal.judge.runner import Attempt, Job, PaceOptions, Runner, planned
from foreseal.ledger.admission.judging import wording_of
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.judging import add_answers, check_family
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.judging import Asked, Settings
from foreseal.schemas.results.judging import Run

# The server broke off for a reason of its own, so what came is not the model's answer.
_BROKEN_OFF = ("insufficient_system_resource", "aborted", "error")


class _Asking(Struct, frozen=True):
    question: str
    forecaster: str
    family: str | None
    language: str | None
    settings: Settings
    prompt: str


def ask(
    ledger: LedgerArg,
    models: PathArg,
    *,
    questions: Sequence[str] = (),
    dry_run: bool = False,
    **pace: Unpack[PaceOptions],
) -> Run:
    """Asks each model of a TOML file the open questions, or `questions`, that it has left."""
    ledger, listed = as_ledger(ledger), load_contestants(models)
    template = checked_prompt(listed.prompt or shipped("ask.txt"), "question")
    language = listed.language and checked_id(listed.language, "language")
    with ledger.writing(dry_run=True) as draft:
        state, now = draft.state, draft.recorded
    chosen = {find_question(state, name).id for name in questions or state.questions}
    still_open = [
        q for id, q in state.questions.items() if id in chosen and state.status(id, now) == "open"
    ]
    shut = len(chosen) - len(still_open)
    notices = [f"Not asked, questions closed or resolved: {shut:,}."] if shut else []

    spellings = {loose(name): name for name in state.forecasters}
    jobs: list[Job[_Asking]] = []
    seen = set()
    for entry in listed.model:
        name, settings = checked_id(entry.name, "model's name"), entry.settings()
        family = entry.family and checked_id(entry.family, "family")
        if email_in(name) or name in seen or spellings.setdefault(loose(name), name) != name:
            raise Refused(f"{models}: {name!r} is an address, a repeat, or another's but for case.")
        seen.add(name)
        if name in state.forecasters:
            check_family(name, family, state.forecasters[name].family)
        endpoint = Endpoint(settings.endpoint, None if dry_run else entry.key_env)
        for q in still_open:
            if (q.id, name) not in state.judging.answered:
                prompt = prompts.fill(
                    template, question=prompts.question_text(wording_of(q)), date=now[:10]
                )
                asking = _Asking(q.id, name, family, language, settings, prompt)
                jobs.append(
                    Job(
                        f"{name} on {q.id}",
                        endpoint,
                        prompts.request_body(settings, prompt),
                        asking,
                    )
                )
    if dry_run:
        return planned(jobs, notices)
    return Runner(jobs, _interpret, pace).run(ledger, "Asking", notices)


def _interpret(job: Job[_Asking], reply: Reply) -> Attempt:
    """The first words stand, even if max_tokens cut them: asking again would be a second run."""
    if reply.failure:
        return Attempt(problem=str(reply))
    if not (said := prompts.completion_in(reply.text)) or said.finish in _BROKEN_OFF:
        return Attempt(
            problem=f"the server broke off ({said.finish})" if said else FAILURES["no-reply"]
        )
    refused = not said.content.strip() and bool(said.refusal or said.finish == "content_filter")
    if not said.content.strip() and not refused:
        return Attempt(problem=FAILURES["cut" if said.finish == "length" else "empty"])
    return Attempt(partial(_record, job.subject, said, refused))


def _record(asking: _Asking, said: prompts.Completion, refused: bool, draft: Draft) -> None:
    if (asking.question, asking.forecaster) not in draft.state.judging.answered:
        prompt = draft.keep_text(asking.prompt)
        offer = GivenAnswer(
            asking.question,
            asking.forecaster,
            (said.refusal or "") if refused else said.content,
            draft.now,
            refused,
            asking.language,
            asking.family,
            Asked(asking.settings, prompt, said.model, said.fingerprint, said.finish),
        )
        add_answers(draft, {0: offer}, Review())
