"""One call to a model, under a deadline for the whole of it."""

import asyncio
from typing import Literal

import httpx2
from msgspec import Struct

from foreseal.judge.endpoint import Endpoint
from foreseal.schemas.frozen.texts import MAX_TEXT

_MAX_WAIT = 120


class Reply(Struct, frozen=True):
    """`text` is the body with the key removed, or with no `status`, what went wrong."""

    text: str
    status: int | None = None
    failure: Literal["status", "timeout", "network"] | None = None
    retry_after: int = 0

    @property
    def transient(self) -> bool:
        return self.status is None or self.status in (200, 408, 429) or self.status >= 500

    @property
    def fatal(self) -> bool:
        """No other request would fare better: a redirect, or the key, balance or URL is wrong."""
        return self.status is not None and (300 <= self.status < 400 or 401 <= self.status <= 405)

    def __str__(self) -> str:
        words = " ".join(self.text[:2000].split())[:200]
        return f"HTTP {self.status} {words}".rstrip() if self.status else words


def client_for(endpoint: Endpoint) -> httpx2.AsyncClient:
    """It follows no redirect. Plain http goes through no proxy, which would see the key."""
    return httpx2.AsyncClient(
        timeout=None,
        follow_redirects=False,
        trust_env=not endpoint.local,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
    )


async def call(client: httpx2.AsyncClient, to: Endpoint, body: bytes, seconds: float) -> Reply:
    """A server can keep a read timeout at bay with blank lines, so the deadline is a total."""
    received = bytearray()
    try:
        async with (
            asyncio.timeout(seconds),
            client.stream("POST", to.url, content=body, headers=to.headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > 2 * MAX_TEXT:
                    break
    except TimeoutError:
        return Reply(f"no whole reply within {seconds:g} s (--timeout)", failure="timeout")
    except httpx2.HTTPError as error:
        cause = to.scrub(str(error) or type(error).__name__, error=True)
        return Reply(f"no reply from {to.url}: {cause}", failure="network")
    failed, wait = response.status_code != 200, response.headers.get("Retry-After", "")[:9]
    return Reply(
        to.scrub(received.decode(errors="replace"), error=failed)[:MAX_TEXT],
        response.status_code,
        "status" if failed else None,
        min(int(wait), _MAX_WAIT) if wait.isdecimal() else 0,
    )
