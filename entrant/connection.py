"""Talks to a contest's server, and believes of it only what the log's key bears out."""

import time
from typing import TypeVar

import httpx2
import msgspec

from foreseal.intake.links import is_loopback
from foreseal.ledger.admission.admit import keys_of
from foreseal.ledger.evidence.receipts import Receipt, open_receipts
from foreseal.ledger.log.keys import typed_key
from foreseal.schemas.errors import ForesealError, Invalid, Refused
from foreseal.schemas.frozen.codec import UNREADABLE, decode_line
from foreseal.schemas.frozen.events import Event, Genesis
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.messages import Contest, Refusal, Request

Reply = TypeVar("Reply")
# Seconds before each further try. No request does harm by being sent twice.
_PAUSES = (0.5, 2.0, 8.0)
_BUSY = (408, 502, 503, 504)
# A submission may wait this many seconds for a command of the maintainer's.
_PATIENCE = 120
# Seconds for which the server's time is carried forward.
_FRESH = 30


class Connection:
    """A server whose log has the key that an invitation named. Threads may share it."""

    def __init__(self, base: str, log_key: str) -> None:
        self.base, self.host = base, httpx2.URL(base).netloc.decode()
        self._pinned = str(typed_key(log_key, "The link's key"))
        local = is_loopback(httpx2.URL(base).host)
        self._http = httpx2.Client(base_url=base, timeout=_PATIENCE, trust_env=not local)
        self.refresh()

    def close(self) -> None:
        """Closes its connections."""
        self._http.close()

    def refresh(self) -> None:
        """Fetches the contest: its keys, each authorised by the one before, and its time."""
        contest, fetched = self.ask("v1/contest", Contest), time.monotonic()
        chain = [(each.index, self.event(each.line)) for each in contest.keys]
        if self._pinned not in (keys := keys_of(chain)):
            raise Invalid(
                f"{self.base} serves another log than the one that invited you. Nothing was sent. "
                "Ask the organiser.",
                code="wrong-log",
            )
        genesis = chain[0][1]
        assert isinstance(genesis, Genesis)
        self.contest, self.genesis, self._keys, self._fetched = contest, genesis, keys, fetched

    def now(self) -> int:
        """An instant that the server's clock has reached."""
        if time.monotonic() - self._fetched > _FRESH:
            self.refresh()
        # This machine's clock may run a little faster than the server's.
        return micros(self.contest.now) + int((time.monotonic() - self._fetched) * 990_000)

    def event(self, line: str) -> Event:
        """The event on a line that the server sent."""
        event, cause = decode_line(line.encode())
        if event is None or cause:
            raise Invalid(f"{self.base} sent a line that cannot be read: {cause}.")
        return event

    def receipt(self, text: str) -> Receipt:
        """A receipt that the log's key signed, even if that key is newer than this connection."""
        try:
            return open_receipts(text.encode(), self._keys)[0]
        except Invalid:
            self.refresh()
            return open_receipts(text.encode(), self._keys)[0]

    def ask(
        self, target: str, reply: type[Reply], body: Request | None = None, signed: str = ""
    ) -> Reply:
        """The reply to a GET, or with a `body` to a POST. A refusal is raised with its code."""
        headers = {"authorization": signed} if signed else {"content-type": "application/json"}
        method, content = ("POST", msgspec.json.encode(body)) if body else ("GET", None)
        for pause in (*_PAUSES, None):
            try:
                response = self._http.request(method, target, content=content, headers=headers)
                if response.status_code not in _BUSY or pause is None:
                    break
            except httpx2.TransportError as error:
                if pause is None:
                    raise ForesealError(
                        f"{self.base} did not answer: {error}. Check the address and your "
                        "connection, then repeat it: nothing is recorded twice.",
                        code="outside",
                    ) from None
            time.sleep(pause)
        try:
            if response.is_success:
                return msgspec.json.decode(response.content, type=reply)
            refusal = msgspec.json.decode(response.content, type=Refusal)
        except UNREADABLE:
            raise ForesealError(
                f"{self.base} answered with status {response.status_code}, and not as a contest "
                "does. Check the address, or try again later.",
                code="outside",
            ) from None
        raise Refused(refusal.message, code=refusal.code)
