"""One writer takes all that has queued, and commits it together."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from foreseal.ledger.write.receiving import Latest, Reception, Result, Sending
from foreseal.ledger.writer import Ledger
from foreseal.server.limits import Allowance

_MOST_AT_ONCE = 512
# While the clock has kept this close to the seconds that have passed, it has not jumped.
_STEADY = 86_400


class CommitFailed(Exception):
    """Nothing of a commit may be acknowledged. Its cause is for the organiser alone."""


class Queue:
    """Hands what requests bring to the writer's thread, and each result back to its request."""

    def __init__(self, ledger: Ledger, entries: Allowance) -> None:
        self._ledger, self._thread = ledger, ThreadPoolExecutor(1, "writer")
        self._reception = self._thread.submit(Reception, ledger, entries.spend).result()
        self._waiting: list[tuple[Sending | None, asyncio.Future[Result | None]]] = []
        self._writing: asyncio.Task[None] | None = None
        self._started = ledger.clock().timestamp() - time.monotonic()

    def send(self, sending: Sending | None) -> "asyncio.Future[Result | None]":
        """The result of a sending, once its commit is durable. None only waits for a commit."""
        self._waiting.append((sending, done := asyncio.get_running_loop().create_future()))
        self._writing = self._writing or asyncio.create_task(self._write())
        return done

    async def latest(self) -> Latest:
        """The ledger as it stands. It waits for the writer only if the file has moved on."""
        known = self._reception.latest
        note = await asyncio.to_thread(known.store.note)
        if note not in (known.note, self._reception.latest.note):
            await self.send(None)
        return self._reception.latest

    async def close(self) -> None:
        """Finishes what has queued."""
        if self._writing:
            await self._writing
        self._thread.shutdown()

    async def _write(self) -> None:
        while batch := self._waiting[:_MOST_AT_ONCE]:
            del self._waiting[: len(batch)]
            taking = self._thread.submit(self._take, [sending for sending, _ in batch if sending])
            try:
                results = iter(await asyncio.wrap_future(taking))
            except Exception as error:
                for done in (done for _, done in batch if not done.cancelled()):
                    done.set_exception(CommitFailed(error))
                continue
            for sending, done in batch:
                result = next(results) if sending else None
                if not done.cancelled():
                    done.set_result(result)
        self._writing = None

    def _take(self, sendings: list[Sending]) -> list[Result]:
        # A long pause casts no doubt on a clock that has been watched throughout it.
        drift = self._ledger.clock().timestamp() - time.monotonic() - self._started
        self._ledger.confirm_clock = abs(drift) < _STEADY
        return self._reception.take(sendings)
