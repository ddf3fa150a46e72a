"""Version 1 of the HTTP API: each operation, and how a refusal is answered."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec
from msgspec import structs
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from foreseal.ledger.write.inviting import invitee
from foreseal.ledger.write.receiving import Result
from foreseal.ledger.writer import Ledger
from foreseal.report.site.words import forecaster_page
from foreseal.schemas import messages
from foreseal.schemas.errors import Code, ForesealError, Refused
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.times import from_datetime
from foreseal.server import reading
from foreseal.server.limits import Allowance, Limits, network_of
from foreseal.server.queue import CommitFailed, Queue
from foreseal.server.site import LatestSite

# Every refusal that an entrant can get. Any other error is the server's own, and is not shown.
STATUSES: dict[Code, int] = {
    "bad-value": 400,
    "bad-signature": 401,
    "no-key": 401,
    "bad-invitation": 403,
    "not-found": 404,
    "unknown-name": 404,
    "too-slow": 408,
    "changed": 409,
    "clock": 409,
    "conflict": 409,
    "late": 409,
    "too-large": 413,
    "too-many": 429,
    "storage": 503,
}
_FAILURES = {400, 401, 403, 413}
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_UNAVAILABLE = (
    "The server cannot do that just now. Send the same again later: nothing is recorded twice. "
    "If it goes on, tell the organiser."
)
_READ_COST = _RECEIPT_COST = 10
_log = logging.getLogger("foreseal")


class Api:
    """The operations. A docstring here is the operation's description in the OpenAPI document."""

    def __init__(self, ledger: Ledger, site: LatestSite, title: str | None, limits: Limits) -> None:
        self._ledger, self._site, self._title, self._limits = ledger, site, title, limits
        most = limits.entries_a_day
        self.queue = Queue(
            ledger, Allowance(most, 86_400, f"You have sent {most:,} entries today.")
        )
        self._reading = Allowance(limits.reading_a_minute, 60, "You have read very much just now.")
        self._failures = Allowance(
            limits.failures_a_minute, 60, "Too many requests from your address have failed."
        )
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._last_faults: dict[str, tuple[str, float]] = {}

    async def contest(self, _: Request, __: None) -> messages.Contest:
        """The log's checkpoint and keys, and the time by which entries are dated."""
        latest = await self.queue.latest()
        seal = self._site.seal if self._site.shows(latest.state) else None
        return await asyncio.to_thread(reading.contest, latest, self._now(), self._title, seal)

    async def questions(self, _: Request, __: None) -> messages.Questions:
        """The open questions, soonest to close first."""
        state = (await self.queue.latest()).state
        return await asyncio.to_thread(reading.open_questions, state, self._now())

    async def invitation(self, _: Request, sent: messages.Secret) -> messages.Invitee:
        """Whom an invitation is for. Asking uses nothing up."""
        latest = await self.queue.latest()
        return await asyncio.to_thread(
            invitee, latest.store, latest.state, sent.secret, self._now()
        )

    async def join(self, _: Request, sent: messages.Application) -> Result | None:
        """Enrols a key. The same request again gets the same enrolment."""
        return await self.queue.send(sent)

    async def submit(self, _: Request, sent: messages.Submission) -> Result | None:
        """Records a forecast or withdrawal. The same request again only gets its receipt again."""
        return await self.queue.send(sent)

    async def entries(self, request: Request, chosen: messages.Selection) -> messages.OwnEntries:
        """The entries of whoever signed the request."""
        # The signature must be fresh on arrival, however long a command then holds the request up.
        arrived, query = self._now(), request.scope["query_string"].decode("latin-1")
        latest = await self.queue.latest()
        authorization, host = (request.headers.get(name, "") for name in ("authorization", "host"))
        target = f"v1/entries?{query}" if query else "v1/entries"
        forecaster = reading.signer_of(latest.state, authorization, host, target, arrived)
        # One at a time, or an entrant could overrun their allowance, and take every thread.
        async with self._turns.setdefault(forecaster, asyncio.Lock()):
            self._reading.require(forecaster)
            self._reading.use(forecaster, _READ_COST)
            own = await asyncio.to_thread(
                reading.own_entries, latest, forecaster, chosen, self._now()
            )
            each = _RECEIPT_COST if chosen.receipts else 1
            self._reading.use(forecaster, len(own.entries) * each)
        page, site = forecaster_page(forecaster), self._site.shows(latest.state)
        return structs.replace(
            own, page=f"site/{page}" if site and (site / page).exists() else None
        )

    def endpoint(self, operation: "Operation") -> Callable[[Request], Awaitable[Response]]:
        """The function that answers an operation's requests, whatever goes wrong."""

        async def answer(request: Request) -> Response:
            address = network_of(request.scope["client"][0])
            try:
                # A neighbour's failures must not keep a signed forecast from its close.
                if operation.takes in (messages.Secret, messages.Application):
                    self._failures.require(address)
                given = await self._given(request, operation)
                result = await operation.run(self, request, given)
            except Exception as error:
                result = error
            response = self.refusal_for(result) if isinstance(result, Exception) else reply(result)
            if response.status_code in _FAILURES:
                self._failures.use(address)
            return response

        return answer

    def refusal_for(self, error: Exception) -> Response:
        """The reply to an error. A fault of the server's own is only logged."""
        if isinstance(error, Refused) and error.code in STATUSES.keys() - {"storage"}:
            return refusal(error)
        self.log_fault("Entrants are being turned away", error)
        return refusal(Refused(_UNAVAILABLE, code="storage"))

    def log_fault(self, effect: str, error: Exception) -> None:
        """Tells the organiser of a fault, once a minute while it lasts."""
        cause = error.args[0] if isinstance(error, CommitFailed) else error
        if (fault := (str(cause), time.monotonic() // 60)) != self._last_faults.get(effect):
            expected = isinstance(cause, ForesealError | OSError)
            _log.error("%s: %s", effect, cause, exc_info=None if expected else cause)
        self._last_faults[effect] = fault

    async def _given(self, request: Request, operation: "Operation") -> Any:
        if operation.takes is None:
            return None
        try:
            if operation.method == "GET":
                return msgspec.convert(dict(request.query_params), operation.takes, strict=False)
            body = bytearray()
            async for part in request.stream():
                body += part
                if len(body) > self._limits.body:
                    raise Refused(
                        f"A request has at most {self._limits.body:,} bytes. Send less.",
                        code="too-large",
                    )
            return msgspec.json.decode(body, type=operation.takes)
        except UNREADABLE as error:
            cause = f"The request is not as v1/openapi.json describes it: {str(error)[:200]}."
            raise Refused(cause) from None
        except ClientDisconnect:
            raise Refused("The request broke off. Send it again.") from None

    def _now(self) -> int:
        return from_datetime(self._ledger.clock())


class Operation(NamedTuple):
    """A method and path, what it takes as its query or body, what it gives, and its function."""

    method: str
    path: str
    takes: type[messages.Request] | None
    gives: type
    run: Callable[[Api, Request, Any], Awaitable[object]]


OPERATIONS = [
    Operation("GET", "/v1/contest", None, messages.Contest, Api.contest),
    Operation("GET", "/v1/questions", None, messages.Questions, Api.questions),
    Operation("POST", "/v1/invitation", messages.Secret, messages.Invitee, Api.invitation),
    Operation("POST", "/v1/enrolments", messages.Application, messages.Enrolled, Api.join),
    Operation("POST", "/v1/entries", messages.Submission, messages.Recorded, Api.submit),
    Operation("GET", "/v1/entries", messages.Selection, messages.OwnEntries, Api.entries),
]


def reply(message: object, status: int = 200) -> Response:
    """A message as JSON."""
    return Response(msgspec.json.encode(message), status, _HEADERS, "application/json")


def refusal(error: Refused) -> Response:
    """A refusal as JSON."""
    return reply(messages.Refusal(error.code, error.summary), STATUSES[error.code])
