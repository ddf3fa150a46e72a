"""What a server's reply is: an answer, a thought, a refusal or a failure. `verify` replays it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.fields import MAX_ID
from foreseal.schemas.frozen.judging import MAX_TOKENS, Failure, Usage

Content = TypeVar("Content")
Extent = tuple[int, int]

# What a `finish_reason` may say. Any other ends a whole reply.
_FILTERED = re.compile("filter|sensitive|safety|refus|prohibited|blocklist|recitation", re.I)
_CUT = re.compile("length|max_(output_)?tokens|context_window", re.I)
_BROKEN = re.compile("error|abort|resource|timeout|cancel|interrupt|fail", re.I)
_POLICY = re.compile("content_(filter|policy)|moderation", re.I)
_FLAGGED = re.compile("(input|prompt|content|message)s? .{0,20}flagged|flagged.input", re.I)
_PASSING = {408, 429, *range(500, 600)}
# In brackets only capitals make a tag, as "[think]" may be a link or a word put into a quotation.
_THOUGHT_TAG = re.compile(r"(?i:</?(?:think|thinking|thought)>)|\[/?THINK\]")
_OBJECT = re.compile(r'\{\s*"')
# Each try at an object may read to the end of the text.
_OBJECTS_TRIED = 50
# No server's window is smaller, so a lower count of tokens is of something else.
_LEAST_WINDOW = 500


class Completion(Struct, frozen=True):
    """What a model said, and what its server said of it. With a `failure`, it is no answer."""

    content: str = ""
    thought: str = ""
    refused: bool = False
    failure: Failure | None = None
    finish: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    usage: Usage | None = None
    # The status and the name that an error in the body gives itself.
    error_status: int | None = None
    error_name: str = ""


def completion_in(reply: str, status: int = 200) -> Completion:
    """The meaning of a reply's body. Words that the token limit cut short are still an answer."""
    try:
        body = _first(msgspec.json.decode(reply))
    except UNREADABLE:
        body = {}
    choice = _first(body.get("choices"))
    message, finish = _first(choice.get("message")), _label(choice.get("finish_reason"))
    content, thought = _words(message)
    error = body.get("error") or choice.get("error")
    code, kind = (_first(error).get(name) for name in ("code", "type"))
    name, own_status = f"{code or ''} {kind or ''}", code if type(code) is int else None
    flagged = (own_status or status) == 403 and _FLAGGED.search(str(error))
    # A filter that is out of order has refused nothing.
    barred = flagged or (_POLICY.search(name) and (own_status or status) not in _PASSING)
    refusal = "" if content.strip() else _string(message.get("refusal"))
    refused = bool(refusal or barred or _FILTERED.search(finish or ""))
    failure: Failure | None = None
    if refused:
        content = refusal or content
    elif status != 200:
        failure = "status"
    elif not choice:
        failure = "no-reply"
    elif error or _BROKEN.search(finish or ""):
        failure = "broken"
    elif not content.strip():
        failure = "cut" if is_cut(finish) else "empty"
    model, fingerprint = _label(body.get("model")), _label(body.get("system_fingerprint"))
    usage = _usage(_first(body.get("usage")))
    return Completion(
        content, thought, refused, failure, finish, model, fingerprint, usage, own_status, name
    )


def is_cut(finish: str | None) -> bool:
    """Whether a `finish_reason` says that the token limit ended the reply."""
    return bool(_CUT.search(finish or ""))


def prompt_was_cut(said: Completion, request: bytes) -> bool:
    """Whether the server counted fewer tokens than the prompt has words, and so dropped some."""
    tokens = said.usage.input if said.usage else None
    if tokens is None or tokens < _LEAST_WINDOW:
        return False
    messages = msgspec.json.decode(request)["messages"]
    return tokens < sum(len(str(message["content"]).split()) for message in messages)


def thoughts_in(text: str) -> list[Extent]:
    """Where a text thinks aloud, with the tags. Either end of the text may stand for a tag."""
    found: list[Extent] = []
    start = None
    for tag in _THOUGHT_TAG.finditer(text):
        if "/" not in tag[0]:
            start = tag.start() if start is None else start
        elif start is not None or not found:
            found.append((start or 0, tag.end()))
            start = None
    return found if start is None else [*found, (start, len(text))]


def parted(text: str) -> tuple[str, str]:
    """A text's answer and its thought. One with no thought is the answer, verbatim."""
    if not (thoughts := thoughts_in(text)):
        return text, ""
    bounds = [0, *(bound for thought in thoughts for bound in thought), len(text)]
    said = "".join(text[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True))
    return said.strip(), _joined(_THOUGHT_TAG.sub("", text[a:b]) for a, b in thoughts)


def without_thoughts(text: str) -> str:
    """A text with spaces for its thoughts, so that every other character keeps its place."""
    pieces, done = [], 0
    for start, stop in thoughts_in(text):
        pieces += [text[done:start], " " * (stop - start)]
        done = stop
    return "".join(pieces) + text[done:]


def objects_in(text: str) -> Iterator[tuple[dict[str, Any], Extent]]:
    """The outermost JSON objects in a text, with their places. None gives a member twice."""
    decoder, done = json.JSONDecoder(object_pairs_hook=_once_each, strict=False), 0
    starts = (found.start() for found in _OBJECT.finditer(text) if found.start() >= done)
    for start in islice(starts, _OBJECTS_TRIED):
        with suppress(ValueError, RecursionError):
            value, done = decoder.raw_decode(text, start)
            yield value, (start, done)


def content_of(said: Completion, kind: type[Content]) -> Content | Failure:
    """The one JSON object of a kind that a model wrote, or why there is none.

    Words may stand around it, and 80.0 is 80. Nothing is clamped, and two that differ are neither.
    """
    if said.refused or said.failure:
        return said.failure or "refused"
    found = []
    for value, _ in objects_in(said.content):
        with suppress(msgspec.ValidationError, UnicodeError):
            found.append(msgspec.convert(value, kind, strict=False))
    if found and all(each == found[0] for each in found):
        return found[0]
    return "cut" if is_cut(said.finish) else "invalid"


def _once_each(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(members)) < len(members):
        raise ValueError("a member is given twice")
    return found


def _words(message: dict[str, Any]) -> tuple[str, str]:
    content = message.get("content")
    parts = list(map(_first, content)) if isinstance(content, list) else []
    said, thought = parted(_string(content) or _texts(p for p in parts if p.get("type") == "text"))
    asides = [message.get("reasoning_content") or message.get("reasoning")]
    asides += [part.get("thinking") for part in parts]
    nested = (_texts(map(_first, a)) if isinstance(a, list) else _string(a) for a in asides)
    return said, _joined([*nested, thought])


def _usage(given: dict[str, Any]) -> Usage | None:
    def tokens(name: str) -> int | None:
        count = given.get(name)
        return count if type(count) is int and 0 <= count < MAX_TOKENS else None

    sent, written, cost = tokens("prompt_tokens"), tokens("completion_tokens"), given.get("cost")
    # Some servers count thinking in the total alone.
    if sent is not None and (total := tokens("total_tokens")):
        written = max(written or 0, total - sent)
    priced = isinstance(cost, int | float) and 0 <= cost < 10**9
    usage = Usage(sent, written, f"{cost:z.12f}".rstrip("0").rstrip(".") if priced else None)
    return None if usage == Usage() else usage


def _first(value: Any) -> dict[str, Any]:
    """An object itself, or the first of a list. Anything else is an empty one."""
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _label(value: Any) -> str | None:
    return _string(value)[:MAX_ID] or None


def _texts(parts: Iterator[dict[str, Any]]) -> str:
    return "".join(_string(part.get("text")) for part in parts)


def _joined(thoughts: Iterator[str] | list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, thoughts)))


# The stricter rules of the first protocol, by which its judges' ratings stand.

_CODE_BLOCK = re.compile(r"```(?:json)?(.*)```", re.S)


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Body(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    system_fingerprint: str | None = None


def bare_completion_in(reply: str) -> Completion:
    """The meaning of a reply's body, where only a string that ends with "stop" is whole."""
    try:
        body = msgspec.json.decode(reply, type=_Body)
    except UNREADABLE:
        return Completion(failure="no-reply")
    content, finish = body.choices[0].message.content or "", _label(body.choices[0].finish_reason)
    return Completion(
        content,
        failure="cut" if finish not in (None, "stop") else None if content.strip() else "empty",
        finish=finish,
        model=_label(body.model),
        fingerprint=_label(body.system_fingerprint),
    )


def bare_content_of(said: Completion, kind: type[Content]) -> Content | Failure:
    """The JSON object that is all that a model wrote, or why there is none."""
    if said.failure:
        return said.failure
    block = _CODE_BLOCK.fullmatch(content := said.content.strip())
    with suppress(*UNREADABLE):
        return msgspec.json.decode(block[1] if block else content, type=kind)
    return "invalid"
