"""What one request, entrant or address may take of the server. docs/serving.md lists them."""

import time
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

from msgspec import Struct

from foreseal.schemas.errors import Refused


class Limits(Struct, frozen=True, kw_only=True):
    """The server's limits. Each is far above what an entrant needs."""

    # Bytes of a request's body, and of its headers.
    body: int = 262_144
    head: int = 32_768
    # Seconds for a request to arrive, for a reply to be taken, and for a connection to lie idle.
    patience: float = 30
    connections: int = 1000
    entries_a_day: int = 10_000
    # For one entrant: each read counts 10, and each entry that it gives 1, or 10 with a receipt.
    reading_a_minute: int = 60_000
    # For one address: requests that are malformed, or that no invitation or key stands behind.
    failures_a_minute: int = 600


class Allowance:
    """Counts what each has used in the current period. Every period starts all afresh."""

    def __init__(self, most: int, seconds: int, used_up: str) -> None:
        self._most, self._seconds, self._used_up = most, seconds, used_up
        self._period, self._used = 0, Counter[str]()

    def _catch_up(self) -> int:
        """Starts afresh if a new period has begun. Gives the seconds left of the period."""
        period, passed = divmod(int(time.time()), self._seconds)
        if period != self._period:
            self._period, self._used = period, Counter()
        return self._seconds - passed

    def require(self, who: str) -> None:
        """Refuses whoever has used their allowance up."""
        left = self._catch_up()
        if self._used[who] >= self._most:
            wait = f"{left} seconds" if left <= 120 else f"{left // 60 + 1:,} minutes"
            raise Refused(f"{self._used_up} Try again in {wait}.", code="too-many")

    def use(self, who: str, amount: int = 1) -> None:
        """Counts a use."""
        self._catch_up()
        self._used[who] += amount

    def spend(self, who: str) -> None:
        """Counts one use, if any is left."""
        self.require(who)
        self.use(who)


@lru_cache(4096)
def network_of(host: str) -> str:
    """Whom an address is counted for. One IPv6 customer has a whole /64."""
    with suppress(ValueError):
        if isinstance(address := ip_address(host), IPv6Address) and not address.ipv4_mapped:
            return address.packed[:8].hex()
    return host
