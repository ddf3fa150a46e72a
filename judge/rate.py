"""Has a judge rate the answers that it has not rated yet."""

from collections import Counter
from functools import partial
from typing import Unpack

from msgspec import structs

from foreseal.judge.client import FAILURES, Reply
from foreseal.judge.definition import JudgeArg, ReadyJudge, ready_judge
from foreseal.judge.runner import Attempt, Job, PaceOptions, Runner, planned
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.replay import replay
from foreseal.ledger.writer import Ledger, LedgerArg, as_ledger
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.judging import CONTROLS, Control, Rating
from foreseal.schemas.results.judging import Run
from foreseal.schemas.state import Judging, Record
from foreseal.scoring.frozen.counting import counted_answers


def rate(
    ledger: LedgerArg,
    judge: JudgeArg,
    *,
    controls: bool = True,
    accept_model_change: bool = False,
    dry_run: bool = False,
    **pace: Unpack[PaceOptions],
) -> Run:
    """Rates every answer that counts, and four control answers. Repeat it to go on after a stop.

    A reply from another model than the judge's first stops the run, and is no rating unless
    `accept_model_change` is given.
    """
    ledger = as_ledger(ledger)
    record = replay(ledger.store).view()
    judging, ready = record.state.judging, ready_judge(ledger, record.state, judge, dry_run=dry_run)
    jobs, notices = _jobs(ledger, record, ready, controls)
    if accept_model_change:
        jobs = _take_set_aside(ledger, judging, jobs, notices, dry_run)
    if dry_run:
        return planned(jobs, notices)
    ratings = [*judging.ratings.values(), *judging.controls.values()]
    models = {rating.model for rating in ratings if rating.judge == ready.name}
    interpret = partial(_interpret, None if accept_model_change else models)
    return Runner(jobs, interpret, pace).run(ledger, "Rating", notices)


def _jobs(
    ledger: Ledger, record: Record, judge: ReadyJudge, controls: bool
) -> tuple[list[Job[Rating]], list[str]]:
    state, judging = record.state, record.state.judging
    counted = counted_answers(record)
    open_to = [at for at in counted if not judging.refused(at)]
    found = {at: ledger.store.text(judging.answers[at].text) for at in open_to}
    texts = {at: text for at, text in found.items() if text is not None}
    wanted: list[tuple[int, Control | None]] = [(at, None) for at in texts]
    if controls and texts:
        wanted += [(min(texts), control) for control in CONTROLS]
    # What has failed most goes last, so that it cannot hold up the rest run after run.
    failed = Counter((r.answer, r.control) for r in judging.failures if r.judge == judge.name)
    jobs = []
    for at, control in sorted(wanted, key=failed.__getitem__):
        if not judging.rating_of(at, judge.name, control):
            a = judging.answers[at]
            body = prompts.rating_request(state, judge.method, at, texts[at], control)
            blank = Rating(
                "",
                at,
                a.question,
                a.forecaster,
                judge.name,
                control,
                request=prompts.request_hash(body),
            )
            label = f"control {control}" if control else f"{a.forecaster} on {a.question}"
            jobs.append(Job(label, judge.endpoint, body, blank))
    skipped = {
        "that do not count": len(judging.answers) - len(counted),
        "refused, which score 0": len(counted) - len(open_to),
        "erased or withheld": len(open_to) - len(texts),
    }
    return jobs, [f"Not sent, answers {why}: {n:,}." for why, n in skipped.items() if n]


def _take_set_aside(
    ledger: Ledger, judging: Judging, jobs: list[Job[Rating]], notices: list[str], dry_run: bool
) -> list[Job[Rating]]:
    """Makes ratings of a changed model's stored replies, and gives the jobs that remain.

    Asking again would pay twice, and be a way to pick a score.
    """
    changed = [r for r in reversed(judging.failures) if r.failure == "model-changed"]
    replies = {(r.judge, r.answer, r.control): r.reply for r in changed}
    remaining = []
    with ledger.writing(dry_run=dry_run) as draft:
        for job in jobs:
            digest = replies.get((job.subject.judge, job.subject.answer, job.subject.control))
            reply = digest and ledger.store.text(digest)
            if reply and (record := _interpret(None, job, Reply(reply, 200)).record):
                record(draft)
            else:
                remaining.append(job)
    if taken := len(jobs) - len(remaining):
        notices.append(f"Taken from the changed model's stored replies: {plural(taken, 'rating')}.")
    return remaining


def _interpret(models: set[str | None] | None, job: Job[Rating], reply: Reply) -> Attempt:
    """`models` are those that the judge's ratings came from so far. None accepts any."""
    blank = job.subject

    def attempt(rating: Rating, problem: str | None = None, fatal: bool = False) -> Attempt:
        return Attempt(partial(_record, rating, reply), problem, fatal=fatal)

    if reply.failure:
        return attempt(
            structs.replace(blank, failure=reply.failure, status=reply.status), str(reply)
        )
    completion = prompts.completion_in(reply.text)
    if completion:
        blank = structs.replace(blank, model=completion.model, fingerprint=completion.fingerprint)
    verdict = prompts.content_of(completion, prompts.RatingReply)
    if not isinstance(verdict, prompts.RatingReply):
        return attempt(structs.replace(blank, failure=verdict), FAILURES[verdict])
    if models and blank.model not in models:
        problem = (
            f"the server's model changed to {blank.model!r}; register it as another judge, or add "
            "--accept-model-change to mix the two, which the board will say"
        )
        return attempt(structs.replace(blank, failure="model-changed"), problem, fatal=True)
    if models is not None:
        models.add(blank.model)
    return attempt(structs.replace(blank, marks=verdict.marks))


def _record(rating: Rating, reply: Reply, draft: Draft) -> None:
    # Another run may have got there first, and then its rating stands.
    if not draft.state.judging.rating_of(rating.answer, rating.judge, rating.control):
        kept = draft.keep_text(reply.text) if reply.status else None
        draft.add([structs.replace(rating, recorded=draft.recorded, reply=kept)])
