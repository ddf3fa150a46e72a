"""Makes many calls at once, and records their replies as they come.

Calls run in a thread of their own. The caller's thread commits what has arrived, so the ledger is
never locked while a model thinks, and one commit serves every reply that came since the last.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, ExitStack, contextmanager
from decimal import Decimal
from queue import SimpleQueue
from typing import Generic, TypedDict, TypeVar

from msgspec import Struct, structs

from foreseal.intake.given import GivenAnswer
from foreseal.intake.review import Review
from foreseal.judge.client import FAILURES, Endpoint, Function, Reply, Send
from foreseal.ledger.prepare.clock import commit_time
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.judging import add_answers
from foreseal.ledger.prepare.questions import status_for_entry
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.database import locked
from foreseal.ledger.storage.keyring import home
from foreseal.ledger.writer import Ledger
from foreseal.schemas.errors import Problem, Refused, plural
from foreseal.schemas.frozen.judging import Attempt, Failure, Rating, Settings, Usage
from foreseal.schemas.frozen.prompts import request_hash
from foreseal.schemas.frozen.replies import Completion
from foreseal.schemas.frozen.times import from_datetime, stamp
from foreseal.schemas.interrupts import on_interrupt
from foreseal.schemas.progress import advance
from foreseal.schemas.results.judging import Run, totals
from foreseal.schemas.state import Charge, State, Task

Subject = TypeVar("Subject")

# Seconds for which Ctrl-C waits for the calls that are already paid for.
_PATIENCE = 30
_TICK = 0.02
_COMMIT_EVERY = 0.15
# Once a commit has taken this long, no request starts until it ends: a kill would lose the replies.
_SLOW_COMMIT = 0.25
# An endpoint is given up after this many jobs in a row end with nothing.
_HOPELESS = 10
_DOING = {"ask": "Asking", "rate": "Rating", "read": "Reading"}
_ABANDONED = Reply("abandoned before its reply came", Completion(failure="timeout"))
_NOT_AGAIN = "Not sent, as the failure would only repeat: {}. --retry-failed pays for another try."


class PaceOptions(TypedDict, total=False):
    """How many calls a run makes at once, and how long it goes on trying and paying."""

    workers: int
    # Further attempts at a call, and the seconds before the first, which then double.
    retries: int
    backoff: float
    # Seconds for one whole call, and after which the run starts no more.
    timeout: float
    deadline: float | None
    # The cost, as servers give it, and the tokens, after which the run starts no more.
    budget: float | None
    token_budget: int | None
    # Whether to send again a call whose failure would probably repeat.
    retry_failed: bool


class _Pace(Struct, frozen=True):
    workers: int = 4
    retries: int = 3
    backoff: float = 1
    timeout: float = 300
    deadline: float | None = None
    budget: float | None = None
    token_budget: int | None = None
    retry_failed: bool = False


class Job(Struct, Generic[Subject], frozen=True):
    """One call to the contestant or judge `name`. `subject` is what its reply is recorded with."""

    label: str
    name: str
    settings: Settings
    endpoint: Endpoint | Function
    body: bytes
    subject: Subject
    # How the same call last failed, in an earlier run.
    failed: Failure | None
    round: str | None
    # The question that it asks, which must still be open when a call starts.
    asks: str | None = None
    # The hash of the answer that it is about. Once that is erased, nothing made of it is kept.
    about: str | None = None

    def repeats(self, failure: Failure | None) -> bool:
        """Whether the same call would only buy the same failure again."""
        fixed_words = failure == "invalid" and self.settings.temperature == "0"
        return fixed_words or failure in ("cut", "refused", "unclear", "model-changed")


class AttemptResult(Struct, frozen=True):
    """What one attempt came to. With no `failure`, the job is done."""

    # Adds the attempt's events to a commit, or gives the answer to add.
    record: Callable[[Draft], GivenAnswer | None]
    failure: Failure | None = None
    # The failure in words, where the reply does not tell it.
    problem: str | None = None


# An attempt, its problem if it failed, and whether it was its job's last.
_Arrival = tuple[Job[Subject], AttemptResult, str | None, bool]


def record_all(draft: Draft, records: Sequence[Callable[[Draft], GivenAnswer | None]]) -> None:
    """Drafts what some attempts came to. Answers cost far less together than one by one."""
    if answers := [answer for record in records if (answer := record(draft))]:
        add_answers(draft, dict(enumerate(answers)), Review())


def add_attempt(draft: Draft, attempt: Attempt | Rating, reply: Reply) -> None:
    """Drafts an attempt with what its reply gave: any body and usage, and a status that failed."""
    status = reply.status if attempt.failure == "status" else None
    kept = draft.keep_text(reply.text) if reply.status else None
    draft.add([structs.replace(attempt, status=status, reply=kept, usage=reply.said.usage)])


@contextmanager
def only_run(ledger: Ledger, task: str, *, dry_run: bool) -> Iterator[None]:
    """Refuses a task that is running already, so that two runs do not pay for the same calls."""
    with ExitStack() as held:
        if not dry_run:
            folder = home() / "runs" / request_hash(f"{ledger.genesis.key}\n{task}".encode())
            durable.make_folder(folder, mode=durable.PRIVATE_FOLDER)
            busy = f"Another `{task}` is running on {ledger.path}. Repeat this when it has ended."
            held.enter_context(locked(folder, busy=busy))
        yield


class Runner(Generic[Subject]):
    """Makes the calls of one run, with retries. A dry run lists them, and sends none."""

    def __init__(self, ledger: Ledger, task: Task, options: PaceOptions, *, dry_run: bool) -> None:
        self._ledger, self._task, self._dry_run = ledger, task, dry_run
        self._pace = pace = _Pace(**options)
        if not 1 <= pace.workers <= 256 or pace.retries < 0 or not pace.timeout > 0:
            raise Refused("Give 1 to 256 workers, 0 or more retries, and a timeout above 0.")
        if not all(limit is None or limit > 0 for limit in (pace.budget, pace.token_budget)):
            raise Refused("A budget must be above 0.")
        self._arrived: SimpleQueue[_Arrival[Subject]] = SimpleQueue()
        self._misses: dict[object, int] = {}
        # Why nothing more goes to an endpoint, or under None to any.
        self._given_up: dict[object, str] = {}
        self._charges: list[Charge] = []
        self._cost, self._tokens, self._stored = Decimal(), 0, 0
        self._interrupted = False
        self._held_back = self._too_late = self._erased = 0
        self._stop_at = math.inf if pace.deadline is None else time.monotonic() + pace.deadline
        self._abandon_at = self._hold_at = math.inf

    def without_stored(
        self, jobs: Sequence[Job[Subject]], take: Callable[[Job[Subject]], bool]
    ) -> list[Job[Subject]]:
        """The jobs that `take` cannot settle from a stored reply.

        Calling again would pay twice, and be a way to pick a result.
        """
        remaining = [job for job in jobs if not take(job)]
        self._stored += len(jobs) - len(remaining)
        return remaining

    def run(
        self,
        state: State,
        jobs: Sequence[Job[Subject]],
        interpret: Callable[[Job[Subject], Reply], AttemptResult],
        notices: Sequence[str],
    ) -> Run:
        """Makes the calls, and commits their replies as they come."""
        # Each commit renews the state, which then has what others wrote meanwhile.
        self._state, again = state, self._pace.retry_failed
        sent = [job for job in jobs if again or not job.repeats(job.failed)]
        problems = [
            Problem(f"{FAILURES[job.failed]} (not sent again)", job.label, "outside")
            for job in jobs
            if job.failed and not again and job.repeats(job.failed)
        ]
        if self._stored:
            notices = [
                *notices,
                f"Taken from the changed model's stored replies: {self._stored:,}.",
            ]
        if problems:
            notices = [*notices, _NOT_AGAIN.format(plural(len(problems), "request"))]
        if self._dry_run:
            requests = tuple((job.endpoint.url, job.body.decode()) for job in sent)
            return Run(len(sent), notices=tuple(notices), requests=requests)
        self._held_back = len(problems)
        done, failed = self._commit_all(sent, interpret, problems)
        if self._too_late:
            late = plural(self._too_late, "request")
            notices = [*notices, f"Not sent, as the question closed during the run: {late}."]
        if self._erased:
            erased = plural(self._erased, "answer")
            notices = [*notices, f"Left out, as erased during the run: {erased}."]
        needed = len(jobs) - self._too_late - self._erased
        unmade = done + len(problems) < needed
        if not unmade:
            self._given_up.pop(None, None)
        early = "interrupted" if self._interrupted else "the deadline passed" if unmade else None
        stopped = "; ".join(dict.fromkeys(self._given_up.values())) or early
        facts = done, failed, tuple(problems), stopped, self._interrupted, tuple(notices)
        return Run(needed, *facts, spent=totals(self._charges), held_back=self._held_back)

    def _commit_all(
        self,
        jobs: Sequence[Job[Subject]],
        interpret: Callable[[Job[Subject], Reply], AttemptResult],
        problems: list[Problem],
    ) -> tuple[int, int]:
        """Gives how many jobs were done and how many attempts failed, and adds to `problems`."""
        done = failed = ended = 0
        with on_interrupt(self._interrupt), ThreadPoolExecutor(1) as thread:
            calling = thread.submit(asyncio.run, self._call_all(jobs, interpret))
            try:
                while not (calling.done() and self._arrived.empty()):
                    wait([calling], _COMMIT_EVERY)
                    for job, _, problem, last in self._commit_arrived(calling):
                        ended += last
                        if job.about in self._state.erased:
                            self._erased += last
                            continue
                        done += not problem
                        failed += bool(problem)
                        if problem and last:
                            problems.append(Problem(problem, job.label, "outside"))
                    advance(_DOING[self._task], ended, len(jobs))
            finally:
                self._stop_at = self._abandon_at = 0
            calling.result()
        advance(_DOING[self._task], len(jobs), len(jobs))
        return done, failed

    def _commit_arrived(self, calling: Future[None]) -> list[_Arrival[Subject]]:
        """Commits the attempts that have arrived, and gives them.

        They are paid for. So if the ledger refuses, as when it is long locked, no more calls start,
        and it is tried once more when those in flight have ended.
        """
        batch: list[_Arrival[Subject]] = []

        def commit() -> None:
            batch.extend(self._arrived.get() for _ in range(self._arrived.qsize()))
            if batch:
                self._hold_at = time.monotonic() + _SLOW_COMMIT
                with self._ledger.writing() as draft:
                    erased = draft.state.erased
                    record_all(
                        draft, [r.record for job, r, _, _ in batch if job.about not in erased]
                    )
                self._state, self._hold_at = draft.state, math.inf

        try:
            commit()
        except Refused as refusal:
            self._given_up[None] = f"a commit was refused at first ({refusal.summary})"
            wait([calling])
            commit()
        return batch

    def _interrupt(self, *_: object) -> None:
        """Starts no more calls. Ctrl-C must not land in a commit, whose replies are paid for."""
        if not self._interrupted:
            logging.getLogger("foreseal").warning(
                "Finishing the requests in flight. Press Ctrl-C again to abandon them."
            )
        self._abandon_at = time.monotonic() + (0 if self._interrupted else _PATIENCE)
        self._interrupted, self._stop_at = True, 0

    async def _call_all(
        self,
        jobs: Sequence[Job[Subject]],
        interpret: Callable[[Job[Subject], Reply], AttemptResult],
    ) -> None:
        queue = iter(jobs)

        async def work() -> None:
            for job in queue:
                await self._attempts(senders[job.endpoint], job, interpret)

        async with AsyncExitStack() as stack:
            senders = {
                endpoint: await stack.enter_async_context(endpoint.opened())
                for endpoint in {job.endpoint for job in jobs}
            }
            workers = [asyncio.create_task(work()) for _ in range(self._pace.workers)]
            pending = set(workers)
            while pending and time.monotonic() < self._abandon_at:
                _, pending = await asyncio.wait(pending, timeout=_TICK)
            for worker in pending:
                worker.cancel()
            for result in await asyncio.gather(*workers, return_exceptions=True):
                if isinstance(result, Exception):
                    raise result

    async def _attempts(
        self,
        send: Send,
        job: Job[Subject],
        interpret: Callable[[Job[Subject], Reply], AttemptResult],
    ) -> None:
        pace, to, until = self._pace, job.endpoint, 0.0
        for number in range(pace.retries + 1):
            while not (until <= time.monotonic() < self._hold_at or self._stopping(to)):
                await asyncio.sleep(_TICK)
            if self._stopping(to):
                return
            if job.asks and self._closed(job.asks):
                self._too_late += 1
                return
            if job.about in self._state.erased:
                self._arrived.put((job, AttemptResult(lambda _: None), None, True))
                return
            try:
                reply = await send(job.body, pace.timeout)
            except asyncio.CancelledError:
                self._arrived.put((job, interpret(job, _ABANDONED), _ABANDONED.text, True))
                raise
            result = interpret(job, reply)
            self._charge(job, reply)
            failure = result.failure
            problem = failure and (result.problem or reply.problem(failure))
            again = reply.transient and not job.repeats(failure) and number < pace.retries
            self._arrived.put((job, result, problem, last := not (failure and again)))
            if last:
                self._held_back += job.repeats(failure)
                missed = failure not in (None, "unclear", "refused")
                self._misses[to] = self._misses.get(to, 0) + 1 if missed else 0
                fatal = failure and (reply.fatal or failure == "model-changed")
                if fatal or self._misses[to] >= _HOPELESS:
                    run = "" if fatal else f"{_HOPELESS} in a row failed, the last with: "
                    self._given_up.setdefault(to, f"{run}{problem}")
                return
            pause = max(reply.retry_after, min(pace.backoff * 2 ** min(number, 20), 60))
            until = time.monotonic() + pause

    def _charge(self, job: Job[Subject], reply: Reply) -> None:
        """Counts what a call took. A budget that the server gives no way to keep stops the run."""
        usage = reply.said.usage or Usage()
        if reply.said.usage:
            self._charges.append(Charge(self._task, job.name, job.settings.model, job.round, usage))
        self._cost += Decimal(usage.cost or 0)
        self._tokens += (usage.input or 0) + (usage.output or 0)
        budget, paid = self._pace.budget, reply.status == 200 and reply.said.failure != "no-reply"
        for limit, spent, told, what in (
            (budget and Decimal(str(budget)), self._cost, usage.cost, "cost"),
            (self._pace.token_budget, self._tokens, usage.output, "tokens"),
        ):
            if limit and spent >= limit:
                self._given_up.setdefault(None, f"the budget is spent ({what}: {spent:,})")
            elif limit and paid and told is None:
                cause = f"the server of {job.name} tells no {what}, so that budget cannot be kept"
                cause += " (leave it out, or use --token-budget)" * (what == "cost")
                self._given_up.setdefault(job.endpoint, cause)

    def _closed(self, question: str) -> bool:
        now = commit_time(self._state, from_datetime(self._ledger.clock()), "keep the log's time")
        return status_for_entry(self._state, question, stamp(now)) != "open"

    def _stopping(self, endpoint: object) -> bool:
        given_up = endpoint in self._given_up or None in self._given_up
        return given_up or time.monotonic() >= self._stop_at
