"""One call to a model: where it may go, with which key, and under what deadline."""

import asyncio
import os
import re
from ipaddress import ip_address
from typing import Literal

import httpx2
from msgspec import Struct

from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import MAX_TEXT

# A copied file with a changed endpoint must not carry these keys to another company.
_OWNERS = {
    "DEEPSEEK_API_KEY": "api.deepseek.com",
    "OPENAI_API_KEY": "api.openai.com",
    "OPENROUTER_API_KEY": "openrouter.ai",
    "ANTHROPIC_API_KEY": "api.anthropic.com",
}
# A shorter key could be an ordinary word of an answer, which must stay verbatim.
_DISTINCTIVE = 8


class Endpoint:
    """A chat completions URL and its key. A dry run makes one with no key."""

    def __init__(self, endpoint: str, key_env: str | None = None) -> None:
        self.url = f"{checked_endpoint(endpoint)}/chat/completions"
        host = httpx2.URL(self.url).host
        self.local = _is_loopback(host)
        self._key = os.environ.get(key_env, "").strip() if key_env else ""
        if key_env and not self.local:
            if _OWNERS.get(key_env, host) != host:
                raise Refused(
                    f"{key_env} is for {_OWNERS[key_env]}, and is not sent to {host}.",
                    code="private",
                )
            if not self._key:
                raise Refused(
                    f"Set the environment variable {key_env} to the key for {host}.", code="no-key"
                )
        if not re.fullmatch("[!-~]*", self._key):
            raise Refused(f"{key_env} holds a space or a character that no API key has. Reset it.")

    @property
    def headers(self) -> dict[str, str]:
        """The headers of a request, with the key."""
        bearer = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return {"Content-Type": "application/json", **bearer}

    def scrub(self, text: str, *, error: bool) -> str:
        """Removes the key from what a server sent back, however JSON has escaped it."""
        if not self._key:
            return text
        spelling = "".join(
            rf"(?:\\{{0,3}}{re.escape(c)}|\\{{1,2}}u(?i:{ord(c):04x}))" for c in self._key
        )
        anywhere = error or len(self._key) >= _DISTINCTIVE
        return re.sub(spelling if anywhere else f"(?<=Bearer ){spelling}", "[key removed]", text)


def checked_endpoint(endpoint: str) -> str:
    """The base URL. It is published, so it is not echoed if it could hold a secret."""
    try:
        url = httpx2.URL(endpoint)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise Refused("The endpoint must be a URL, such as https://example.org/v1.")
    if url.userinfo or url.query or url.fragment:
        raise Refused(
            "The endpoint is published, so it may have no password or query: use key_env.",
            code="private",
        )
    if url.scheme == "http" and not _is_loopback(url.host):
        raise Refused(
            f"Plain http is for this machine only. Reach {url.host} by https or a tunnel."
        )
    return endpoint.rstrip("/").removesuffix("/chat/completions")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


_MAX_WAIT = 120
FAILURES = {
    "no-reply": "the server said 200, and sent no chat completion",
    "empty": "the reply is empty",
    "cut": "the reply was cut short; see max_tokens",
    "invalid": "the reply is not the JSON that was asked for; see response_format",
}


class Reply(Struct, frozen=True):
    """What a server replied: its body less the key, or with no `status`, what went wrong."""

    text: str
    status: int | None = None
    failure: Literal["status", "timeout", "network"] | None = None
    retry_after: int = 0

    @property
    def transient(self) -> bool:
        """Whether the same request might fare better later."""
        return self.status is None or self.status in (200, 408, 429) or self.status >= 500

    @property
    def fatal(self) -> bool:
        """Whether no request would fare better: a redirect, or a wrong key, balance or URL."""
        return self.status is not None and (300 <= self.status < 400 or 401 <= self.status <= 405)

    def __str__(self) -> str:
        words = " ".join(self.text[:2000].split())[:200]
        return f"HTTP {self.status} {words}".rstrip() if self.status else words


def client_for(endpoint: Endpoint) -> httpx2.AsyncClient:
    """An HTTP client that follows no redirect, and shows no proxy the key in plain http."""
    return httpx2.AsyncClient(
        timeout=None,
        follow_redirects=False,
        trust_env=not endpoint.local,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
    )


async def call(client: httpx2.AsyncClient, to: Endpoint, body: bytes, seconds: float) -> Reply:
    """Posts one request under a total deadline, since blank lines can hold off a read timeout."""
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
