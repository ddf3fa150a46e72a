"""Talks to a contest's server, and believes of it only what the log's key bears out."""

import time
from collections.abc import Iterable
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
# A submission may wait this many seconds for a command of the organiser's.
_PATIENCE = 120
# Seconds for which the server's time is carried forward.
_FRESH = 30


class Connection:
    """A server whose log has a key that an invitation named. Threads may share it."""

    def __init__(self, base: str, log_keys: Iterable[str]) -> None:
        self.base, self.host = base, httpx2.URL(base).netloc.decode()
        self._pinned, self._retired = list(log_keys), 0
        local = is_loopback(httpx2.URL(base).host)
        self._http = httpx2.Client(base_url=base, timeout=_PATIENCE, trust_env=not local)
        self.refresh()
        self._pinned = [key for key in self._pinned if self.has_had(key)]
        # A receipt by a key that was already replaced would prove nothing against the log.
        self._retired = len(self._keys) - 1

    def close(self) -> None:
        """Closes its connections."""
        self._http.close()

    def refresh(self) -> None:
        """Fetches the contest: its keys, each authorised by the one before, and its time."""
        contest, fetched = self.ask("v1/contest", Contest), time.monotonic()
        chain = [(each.index, self.event(each.line)) for each in contest.keys]
        keys = keys_of(chain)
        if not any(_spelt(key) in keys for key in self._pinned):
            raise Invalid(
                f"{self.base} serves another log than the one that invited you. Nothing was sent. "
                "Ask the organiser.",
                code="wrong-log",
            )
        genesis = chain[0][1]
        assert isinstance(genesis, Genesis)
        self.contest, self.genesis, self._keys = contest, genesis, keys
        self._dated = micros(contest.now), fetched

    def has_had(self, log_key: str) -> bool:
        """Whether the key in a link is one of this log's."""
        return _spelt(log_key) in self._keys

    def now(self) -> int:
        """An instant that the server's clock has reached."""
        if time.monotonic() - self._dated[1] > _FRESH:
            self.refresh()
        then, fetched = self._dated
        # This machine's clock may run a little faster than the server's.
        return then + int((time.monotonic() - fetched) * 990_000)

    def event(self, line: str) -> Event:
        """The event on a line that the server sent."""
        event, cause = decode_line(line.encode())
        if event is None or cause:
            raise Invalid(f"{self.base} sent a line that cannot be read: {cause}.")
        return event

    def receipt(self, text: str) -> Receipt:
        """A receipt that the log's key signed, even if that key is newer than this connection."""
        try:
            return open_receipts(text.encode(), self._keys[self._retired :])[0]
        except Invalid:
            self.refresh()
            return open_receipts(text.encode(), self._keys[self._retired :])[0]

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
        # What is signed next must have the rules and the time as they now are.
        if refusal.code in ("changed", "clock") and (body or signed):
            self.refresh()
        raise Refused(refusal.message, code=refusal.code)


def _spelt(log_key: str) -> str:
    return str(typed_key(log_key, "The link's key"))
