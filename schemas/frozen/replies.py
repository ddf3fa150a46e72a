"""What a server's reply means. Rating and `verify` read a reply with the same code."""

import re
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from foreseal.schemas.frozen.fields import MAX_ID
from foreseal.schemas.frozen.judging import Failure, Mark, Marks

Content = TypeVar("Content")

_UNREADABLE = (msgspec.DecodeError, RecursionError)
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


class Completion(Struct, frozen=True):
    content: str
    refusal: str | None
    finish: str | None
    model: str | None
    fingerprint: str | None


class Verdict(Struct, frozen=True):
    specificity: Mark
    grounding: Mark
    calibration: Mark
    reasons: Any = None

    @property
    def marks(self) -> Marks:
        return Marks(self.specificity, self.grounding, self.calibration)


def completion_in(reply: str) -> Completion | None:
    """None where the body of a 200 is not a chat completion."""
    try:
        body = msgspec.json.decode(reply, type=_Body)
    except _UNREADABLE:
        return None
    choice = body.choices[0]
    labels = (choice.finish_reason, body.model, body.system_fingerprint)
    return Completion(
        choice.message.content or "",
        choice.message.refusal,
        *((label or "")[:MAX_ID] or None for label in labels),
    )


def content_of(completion: Completion | None, kind: type[Content]) -> Content | Failure:
    """The JSON object that the model wrote, or why there is none. Nothing is mended or clamped."""
    if completion is None:
        return "no-reply"
    if completion.finish not in (None, "stop"):
        return "cut"
    if not (content := completion.content.strip()):
        return "empty"
    block = _CODE_BLOCK.fullmatch(content)
    with suppress(*_UNREADABLE):
        return msgspec.json.decode(block[1] if block else content, type=kind)
    return "invalid"
