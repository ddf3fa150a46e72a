"""One call to a model: where it may go, with which key, and under what deadline."""

import asyncio
import inspect
import os
import re
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import partial

import httpx2
import msgspec
from msgspec import Struct, structs

from foreseal.intake.links import is_loopback
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import MAX_TEXT
from foreseal.schemas.frozen.judging import Failure
from foreseal.schemas.frozen.replies import Completion, completion_in, prompt_was_cut

# A copied file with a changed endpoint must not carry these keys to another company.
_OWNERS = {
    "DEEPSEEK_API_KEY": "api.deepseek.com",
    "OPENAI_API_KEY": "api.openai.com",
    "OPENROUTER_API_KEY": "openrouter.ai",
    "ANTHROPIC_API_KEY": "api.anthropic.com",
}
# A shorter key could be an ordinary word of an answer, which must stay verbatim.
_DISTINCTIVE = 8
_MAX_WAIT = 120
_VERSION = re.compile(r"api-version=[\w.-]{1,40}")
# What a ledger has in place of the address of a function.
PYTHON = "python"

FAILURES: dict[Failure, str] = {
    "no-reply": "the server said 200, and sent no chat completion",
    "empty": "the reply is empty, or all thought",
    "cut": "the token limit came before the end of the reply; raise max_tokens",
    "broken": "the server broke off",
    "refused": "the model or its server refused",
    "invalid": "the reply is not the JSON that was asked for; see response_format",
    "prompt-cut": "the server dropped part of the prompt; give it a longer context window",
    "unclear": "the model's reading was not borne out; see `foreseal unread`",
    "model-changed": "another model replied; --accept-model-change takes its stored reply",
}


class Reply(Struct, frozen=True):
    """A reply's body less the key, and what it means. With no `status`: what went wrong."""

    text: str
    said: Completion
    status: int | None = None
    retry_after: float = 0

    @property
    def transient(self) -> bool:
        """Whether the server might do better with the same request in a moment."""
        status = self._meant_status
        passing = status is None or status in (200, 408, 429) or status >= 500
        return passing and not self.fatal and self.said.failure != "prompt-cut"

    @property
    def fatal(self) -> bool:
        """Whether no request would fare better: a redirect, or a wrong key, balance or URL."""
        status = self._meant_status or 0
        spent = "insufficient_quota" in self.said.error_name
        return spent or 300 <= status < 400 or status in (401, 402, 404, 405)

    @property
    def _meant_status(self) -> int | None:
        own = self.said.error_status
        return own if self.status == 200 and own and 400 <= own < 600 else self.status

    def problem(self, failure: Failure) -> str:
        """A failure in words, with the server's own where they say more."""
        words = " ".join(self.text[:2000].split())[:200]
        if failure in ("no-reply", "broken"):
            return f"{FAILURES[failure]}: {self.said.finish or words}".rstrip(": ")
        own = f"HTTP {self.status} {words}".rstrip() if self.status else words
        return FAILURES.get(failure, own)


# Sends a request's body, and waits so many seconds for all of the reply.
Send = Callable[[bytes, float], Awaitable[Reply]]


class Endpoint:
    """A chat completions URL and its key. A dry run makes one with no key."""

    def __init__(self, endpoint: str, key_env: str | None = None) -> None:
        base, mark, version = checked_endpoint(endpoint).partition("?")
        self.url = f"{base}/chat/completions{mark}{version}"
        host = httpx2.URL(self.url).host
        self._local = is_loopback(host)
        self._key = os.environ.get(key_env, "").strip() if key_env else ""
        if key_env and not self._local:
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
        key = {"api-key": self._key} if version else {"Authorization": f"Bearer {self._key}"}
        self._headers = {"Content-Type": "application/json", **(key if self._key else {})}

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Send]:
        """A way to send that follows no redirect, and shows no proxy the key in plain http."""
        async with httpx2.AsyncClient(
            timeout=None,
            follow_redirects=False,
            trust_env=not self._local,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        ) as client:
            yield partial(self._post, client)

    async def _post(self, client: httpx2.AsyncClient, body: bytes, seconds: float) -> Reply:
        """The deadline is for the whole call, since blank lines can hold off a read timeout."""
        received = bytearray()
        try:
            async with (
                asyncio.timeout(seconds),
                client.stream("POST", self.url, content=body, headers=self._headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > 2 * MAX_TEXT:
                        break
        except TimeoutError:
            return _timed_out(seconds)
        except httpx2.HTTPError as error:
            cause = self._scrub(str(error) or type(error).__name__, error=True)
            return Reply(f"no reply from {self.url}: {cause}", Completion(failure="network"))
        status, wait = response.status_code, _pause(response.headers.get("Retry-After", ""))
        text = self._scrub(received.decode(errors="replace"), error=status != 200)
        return _heard(body, text, status, wait)

    def _scrub(self, text: str, *, error: bool) -> str:
        """Removes the key from what a server sent back, however JSON has escaped it."""
        if not self._key:
            return text
        spelling = "".join(
            rf"(?:\\{{0,3}}{re.escape(c)}|\\{{1,2}}u(?i:{ord(c):04x}))" for c in self._key
        )
        anywhere = error or len(self._key) >= _DISTINCTIVE
        return re.sub(spelling if anywhere else f"(?<=Bearer ){spelling}", "[key removed]", text)


class Function:
    """A Python function that stands for a model. It takes the prompt, and gives the reply."""

    url = PYTHON

    def __init__(self, function: Callable[[str], object]) -> None:
        self._function = function

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Send]:
        """A way to send."""
        yield self._call

    async def _call(self, body: bytes, seconds: float) -> Reply:
        prompt = "\n\n".join(each["content"] for each in msgspec.json.decode(body)["messages"])
        result = Future[object]()
        result.set_running_or_notify_cancel()

        def work() -> None:
            try:
                result.set_result(self._function(prompt))
            except Exception as error:
                result.set_exception(error)

        # No pool, whose threads would keep the program alive for a function that hangs.
        threading.Thread(target=work, daemon=True).start()
        try:
            async with asyncio.timeout(seconds):
                given = await asyncio.wrap_future(result)
                given = await given if inspect.isawaitable(given) else given
            if not (isinstance(given, dict) and "choices" in given):
                plain = given is None or isinstance(given, str)
                content = given if plain else msgspec.json.encode(given).decode()
                given = {"choices": [{"message": {"content": content}}]}
            return _heard(body, msgspec.json.encode(given).decode(), 200)
        except TimeoutError:
            return _timed_out(seconds)
        except Exception as error:
            return Reply(f"the function failed: {error!r}", Completion(failure="network"))


def checked_endpoint(endpoint: str) -> str:
    """The base URL. It is published, so it is not echoed if it could hold a secret."""
    try:
        url = httpx2.URL(endpoint)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise Refused("The endpoint must be a URL, such as https://example.org/v1.")
    base, mark, query = endpoint.partition("?")
    if url.userinfo or url.fragment or (mark and not _VERSION.fullmatch(query)):
        raise Refused(
            "The endpoint is published, so it may have no password, and no query but api-version: "
            "use key_env.",
            code="private",
        )
    if url.scheme == "http" and not is_loopback(url.host):
        raise Refused(
            f"Plain http is for this machine only. Reach {url.host} by https or a tunnel."
        )
    return base.rstrip("/").removesuffix("/chat/completions") + mark + query


def _heard(request: bytes, text: str, status: int, wait: float = 0) -> Reply:
    said = completion_in(text := text[:MAX_TEXT], status)
    if status == 200 and prompt_was_cut(said, request):
        said = structs.replace(said, failure="prompt-cut", refused=False)
    return Reply(text, said, status, wait)


def _timed_out(seconds: float) -> Reply:
    return Reply(f"no whole reply within {seconds:g} s (--timeout)", Completion(failure="timeout"))


def _pause(retry_after: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.replace(".", "", 1).isdecimal():
            return min(float(retry_after), _MAX_WAIT)
        return min(parsedate_to_datetime(retry_after).timestamp() - time.time(), _MAX_WAIT)
    return 0
