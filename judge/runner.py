"""Makes many calls at once, and records their replies as they come.

Calls run in a thread of their own. The caller's thread commits what has arrived, so the ledger is
never locked while a model thinks, and one commit serves every reply that came since the last.
"""

import asyncio
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, contextmanager
from queue import SimpleQueue
from typing import Generic, TypedDict, TypeVar

import httpx2
from msgspec import Struct

from foreseal.judge.client import Endpoint, Reply, call, client_for
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.writer import Ledger
from foreseal.schemas.errors import Problem, Refused
from foreseal.schemas.progress import advance
from foreseal.schemas.results.judging import Run

Subject = TypeVar("Subject")

# Seconds for which Ctrl-C waits for the calls that are already paid for.
_PATIENCE = 30
_TICK = 0.02
_COMMIT_EVERY = 0.15
# An endpoint is given up after this many jobs in a row end with nothing.
_HOPELESS = 10


class PaceOptions(TypedDict, total=False):
    """How many calls a run makes at once, and how long it goes on trying."""

    workers: int
    # Further attempts at a call, and the seconds before the first, which then double.
    retries: int
    backoff: float
    # Seconds for one whole call, and after which the run starts no more.
    timeout: float
    deadline: float | None


class _Pace(Struct, frozen=True):
    workers: int = 4
    retries: int = 3
    backoff: float = 1
    timeout: float = 300
    deadline: float | None = None


class Job(Struct, Generic[Subject], frozen=True):
    """One call to make. `subject` is what the caller needs to record its reply."""

    label: str
    endpoint: Endpoint
    body: bytes
    subject: Subject


class Attempt(Struct, frozen=True):
    """What one attempt came to. With no `problem`, the job is done."""

    # Adds the attempt's events to a commit.
    record: Callable[[Draft], None] | None = None
    problem: str | None = None
    retry: bool = True
    # Whether nothing more should be sent to this endpoint.
    fatal: bool = False


def planned(jobs: Sequence[Job[Subject]], notices: Sequence[str]) -> Run:
    """The result of a dry run: every request, and none sent."""
    requests = tuple((job.endpoint.url, job.body.decode()) for job in jobs)
    return Run(len(jobs), notices=tuple(notices), requests=requests)


class Runner(Generic[Subject]):
    """Makes the calls of one run, with retries."""

    def __init__(
        self,
        jobs: Sequence[Job[Subject]],
        interpret: Callable[[Job[Subject], Reply], Attempt],
        options: PaceOptions,
    ) -> None:
        self._jobs, self._interpret = jobs, interpret
        self._pace = pace = _Pace(**options)
        if not 1 <= pace.workers <= 256 or pace.retries < 0 or not pace.timeout > 0:
            raise Refused("Give 1 to 256 workers, 0 or more retries, and a timeout above 0.")
        # Each attempt, and whether it was its job's last.
        self._arrived: SimpleQueue[tuple[Job[Subject], Attempt, bool]] = SimpleQueue()
        self._misses: dict[Endpoint, int] = {}
        self._given_up: dict[Endpoint, str] = {}
        self._interrupted = False
        self._stop_at = math.inf if pace.deadline is None else time.monotonic() + pace.deadline
        self._abandon_at = math.inf

    def run(self, ledger: Ledger, task: str, notices: Sequence[str]) -> Run:
        """Makes the calls, and commits their replies as they come."""
        done = failed = 0
        problems: list[Problem] = []
        with self._catching_interrupts(), ThreadPoolExecutor(1) as thread:
            calling = thread.submit(asyncio.run, self._call_all())
            try:
                while not (calling.done() and self._arrived.empty()):
                    wait([calling], _COMMIT_EVERY)
                    batch = [self._arrived.get() for _ in range(self._arrived.qsize())]
                    if records := [attempt.record for _, attempt, _ in batch if attempt.record]:
                        with ledger.writing() as draft:
                            for record in records:
                                record(draft)
                    for job, attempt, last in batch:
                        done, failed = done + (not attempt.problem), failed + bool(attempt.problem)
                        if attempt.problem and last:
                            problems.append(Problem(attempt.problem, job.label, "outside"))
                    advance(task, done + len(problems), len(self._jobs))
            finally:
                self._stop_at = self._abandon_at = 0
            calling.result()
        advance(task, len(self._jobs), len(self._jobs))
        unmade = done + len(problems) < len(self._jobs)
        early = "interrupted" if self._interrupted else "the deadline passed" if unmade else None
        stopped = "; ".join(dict.fromkeys(self._given_up.values())) or early
        return Run(
            len(self._jobs), done, failed, tuple(problems), stopped, self._interrupted, (*notices,)
        )

    @contextmanager
    def _catching_interrupts(self) -> Iterator[None]:
        """Ctrl-C must not land inside a commit, which holds replies that are paid for."""

        def interrupt(*_: object) -> None:
            if not self._interrupted:
                logging.getLogger("foreseal").warning(
                    "Finishing the calls in flight. Press Ctrl-C again to abandon them."
                )
            self._abandon_at = time.monotonic() + (0 if self._interrupted else _PATIENCE)
            self._interrupted, self._stop_at = True, 0

        in_main = threading.current_thread() is threading.main_thread()
        signals = (signal.SIGINT, signal.SIGTERM) if in_main else ()
        before = {number: signal.signal(number, interrupt) for number in signals}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    async def _call_all(self) -> None:
        queue = iter(self._jobs)

        async def work() -> None:
            for job in queue:
                await self._attempts(clients[job.endpoint], job)

        async with AsyncExitStack() as stack:
            clients = {
                endpoint: await stack.enter_async_context(client_for(endpoint))
                for endpoint in {job.endpoint for job in self._jobs}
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

    async def _attempts(self, client: httpx2.AsyncClient, job: Job[Subject]) -> None:
        pace, to = self._pace, job.endpoint
        for number in range(pace.retries + 1):
            if self._stopping(to):
                return
            reply = await call(client, to, job.body, pace.timeout)
            attempt = self._interpret(job, reply)
            fatal = attempt.fatal or reply.fatal
            again = attempt.retry and reply.transient and number < pace.retries and not fatal
            last = not (attempt.problem and again)
            self._arrived.put((job, attempt, last))
            if last:
                missed = attempt.problem and attempt.retry
                self._misses[to] = self._misses.get(to, 0) + 1 if missed else 0
                if fatal or self._misses[to] >= _HOPELESS:
                    run = "" if fatal else f"{_HOPELESS} in a row failed, the last with: "
                    self._given_up.setdefault(to, f"{run}{attempt.problem}")
                return
            pause = max(reply.retry_after, min(pace.backoff * 2 ** min(number, 20), 60))
            until = time.monotonic() + pause
            while time.monotonic() < until and not self._stopping(to):
                await asyncio.sleep(_TICK)

    def _stopping(self, endpoint: Endpoint) -> bool:
        return endpoint in self._given_up or time.monotonic() >= self._stop_at
