"""Has a judge rate the answers that it has not rated yet."""

from collections import Counter
from functools import partial
from typing import Unpack

from msgspec import structs

from foreseal.judge.client import Reply
from foreseal.judge.definition import JudgeArg, ReadyJudge, ready_judge
from foreseal.judge.runner import AttemptResult, Job, PaceOptions, Runner, add_attempt, only_run
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.rounds import answers_in_round
from foreseal.ledger.replay import replay
from foreseal.ledger.writer import Ledger, LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.judging import CONTROLS, Control, Failure, JudgeMethod, Rating
from foreseal.schemas.frozen.replies import Completion
from foreseal.schemas.results.judging import Run
from foreseal.schemas.state import Record
from foreseal.scoring.frozen.counting import counted_answers


def rate(
    ledger: LedgerArg,
    judge: JudgeArg,
    *,
    round: str | None = None,
    controls: bool = True,
    accept_model_change: bool = False,
    dry_run: bool = False,
    **pace: Unpack[PaceOptions],
) -> Run:
    """Rates every answer that counts, or a round's, and four controls. Repeat it to go on.

    A reply from another model than the judge's first stops the run, and is no rating unless
    `accept_model_change` is given.
    """
    ledger = as_ledger(ledger)
    runner = Runner[Rating](ledger, "rate", pace, dry_run=dry_run)
    # Registering comes under the lock, as it could replace the judge of a run that is going on.
    name = ready_judge(ledger, judge, dry_run=True).name
    with only_run(ledger, f"rate {name}", dry_run=dry_run):
        ready = ready_judge(ledger, judge, dry_run=dry_run)
        record = replay(ledger.store).view()
        judging = record.state.judging
        jobs, notices = _jobs(ledger, record, ready, round, controls)
        if accept_model_change:
            changed = [r for r in reversed(judging.failures) if r.failure == "model-changed"]
            replies = {(r.judge, r.answer, r.control): r.reply for r in changed}
            with ledger.writing(dry_run=dry_run) as draft:
                jobs = runner.without_stored(
                    jobs, partial(_take_set_aside, draft, ready.method, replies)
                )
        ratings = [*judging.ratings.values(), *judging.controls.values()]
        models = {rating.model for rating in ratings if rating.judge == ready.name}
        interpret = partial(_interpret, ready.method, None if accept_model_change else models)
        return runner.run(record.state, jobs, interpret, notices)


def _jobs(
    ledger: Ledger, record: Record, judge: ReadyJudge, round: str | None, controls: bool
) -> tuple[list[Job[Rating]], list[str]]:
    judging, chosen = record.state.judging, answers_in_round(record.state, round)
    counted = [at for at in counted_answers(record) if at in chosen]
    open_to = [at for at in counted if not judging.refused(at)]
    failures = [rating for rating in judging.failures if rating.judge == judge.name]
    last = {(r.answer, r.control, r.request): r.failure for r in failures}

    def job(at: int, control: Control | None) -> Job[Rating] | None:
        body = prompts.rating_request(judging, judge.method, at, control, ledger.store.text)
        if body is None:
            return None
        a, request = judging.answers[at], prompts.request_hash(body)
        blank = Rating("", at, a.question, a.forecaster, judge.name, control, request=request)
        label = f"control {control}" if control else f"{a.forecaster} on {a.question}"
        return judge.job(label, body, blank, last.get((at, control, request)), a)

    unrated = [at for at in open_to if not judging.rating_of(at, judge.name, None)]
    jobs = [found for at in unrated if (found := job(at, None))]
    skipped = {
        "that do not count": len(chosen) - len(counted),
        "refused, which score 0": len(counted) - len(open_to),
        "erased or withheld": len(unrated) - len(jobs),
    }
    for control in CONTROLS if controls else ():
        if (judge.name, control) not in judging.controls:
            first = next((found for at in open_to if (found := job(at, control))), None)
            jobs += [first] if first else []
    # What has failed most goes last, so that it cannot hold up the rest run after run.
    failed = Counter((rating.answer, rating.control) for rating in failures)
    jobs.sort(key=lambda job: failed[job.subject.answer, job.subject.control])
    return jobs, [f"Not sent, answers {why}: {n:,}." for why, n in skipped.items() if n]


def _take_set_aside(
    draft: Draft,
    method: JudgeMethod,
    replies: dict[tuple[str, int, Control | None], str | None],
    job: Job[Rating],
) -> bool:
    """Makes a rating of a changed model's stored reply. Its usage is on record already."""
    digest = replies.get((job.subject.judge, job.subject.answer, job.subject.control))
    if reply := digest and draft.stored.text(digest):
        _interpret(method, None, job, Reply(reply, Completion(), 200)).record(draft)
    return bool(reply)


def _interpret(
    method: JudgeMethod, models: set[str | None] | None, job: Job[Rating], reply: Reply
) -> AttemptResult:
    """`models` are those that the judge's ratings came from so far. None accepts any."""
    blank, protocol = job.subject, prompts.protocol_of(method)

    def failed(failure: Failure, problem: str | None = None) -> AttemptResult:
        rating = structs.replace(blank, failure=failure)
        return AttemptResult(partial(_record, method, rating, reply), failure, problem)

    if reply.status != 200 or reply.said.failure == "prompt-cut":
        return failed(reply.said.failure or "refused")
    said = protocol.completion(reply.text)
    blank = structs.replace(blank, model=said.model, fingerprint=said.fingerprint)
    if not isinstance(verdict := protocol.verdict(said), prompts.RatingReply):
        return failed(verdict)
    if models and blank.model not in models:
        return failed(
            "model-changed",
            f"the server's model changed to {blank.model!r}; register it as another judge, or add "
            "--accept-model-change to mix the two, which the board will say",
        )
    if models is not None:
        models.add(blank.model)
    return AttemptResult(
        partial(_record, method, structs.replace(blank, marks=verdict.marks), reply)
    )


def _record(method: JudgeMethod, rating: Rating, reply: Reply, draft: Draft) -> None:
    if draft.state.judging.judges[rating.judge].method != method:
        raise Refused(f"{rating.judge!r} was registered anew meanwhile. Repeat the command.")
    add_attempt(draft, structs.replace(rating, recorded=draft.recorded), reply)
