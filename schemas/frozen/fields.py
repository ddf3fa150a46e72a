"""What all events are made of.

An event's bytes are permanent, so field order is frozen, and the only defaults are None, False,
() and UNSET, which are left out of the line. A field can then be added without changing old lines.
"""

import hashlib
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

FORMAT = 1
CERTAIN = 1_000_000_000
MAX_OPTIONS = 1000
MAX_ID = 200

# Admission checks times and probabilities a column at a time, which is quicker than the decoder
# checking each one. So their bounds are given to the JSON Schema alone.
Time = Annotated[
    str,
    Meta(
        description="UTC, to the microsecond, in the years 1900 to 2999",
        extra_json_schema={"pattern": r"^(19|2\d)\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$"},
    ),
]
Ppb = Annotated[
    int,
    Meta(
        description="A probability in parts per billion",
        extra_json_schema={"minimum": 0, "maximum": CERTAIN},
    ),
]
Day = Annotated[str, Meta(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$", max_length=10)]
Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID)]
Option = Annotated[str, Meta(min_length=1)]
Index = Annotated[int, Meta(ge=0, lt=1 << 40, description="An event's place in the log, from 0")]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
TextHash = Annotated[
    str,
    Meta(pattern="^[0-9a-f]{64}$", max_length=64, description="SHA-256 of a salt and a text"),
]
EntrantSignature = Annotated[
    str, Meta(min_length=88, max_length=88, description="Ed25519, in base64")
]
EntrantKey = Annotated[str, Meta(min_length=44, max_length=44, description="Ed25519, in base64")]
Weight = Annotated[
    str, Meta(pattern=r"^(0|[1-9][0-9]{0,11})(\.[0-9]{0,11}[1-9])?$(?!\n)", description="A decimal")
]


class Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """An event, or a piece of one."""

    # The fields that hold a TextHash, or Parts that do.
    text_fields: ClassVar[tuple[str, ...]] = ()

    def text_hashes(self) -> Iterator[str]:
        """The hashes of the texts that it holds, at any depth."""
        for name in self.text_fields:
            value = getattr(self, name)
            if isinstance(value, Part):
                yield from value.text_hashes()
            elif isinstance(value, str) and value:
                yield value
            elif isinstance(value, tuple):
                yield from (digest for part in value for digest in part.text_hashes())


class BaseEvent(Part, frozen=True, tag_field="type", tag=str.lower):
    """What every event has: its type, and when it was recorded."""

    recorded: Time


class BaseChange(Part, frozen=True, tag_field="kind"):
    """What a correction does."""


def type_of(part: Part) -> str:
    """An event's type, or a change's kind, as its line spells it."""
    return str(part.__struct_config__.tag)


MAX_GRACE = 36_500 * 86_400


class Rules(Part, frozen=True):
    """How a tournament is scored. docs/scoring.md says what each rule does."""

    zone: Id
    day_start: Annotated[str, Meta(pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$", max_length=5)]
    grace: Annotated[int, Meta(ge=0, le=MAX_GRACE, description="Seconds")] | Literal["unlimited"]
    window_ends: Literal["known", "close"]
    rank_by: Id
    min_questions: Annotated[int, Meta(ge=1, lt=1 << 40)] | Literal["all"]
    floor: Annotated[
        int, Meta(ge=1, le=CERTAIN // 2, description="Least probability in a log score, in ppb")
    ]
    # The forecaster whose relative WIS the others' are divided by.
    baseline: Id | None = None
    # Forecasts are hidden until their question closes. Without it, each seal shows them all.
    reveal: Literal["close"] | None = None

    @property
    def archive(self) -> bool:
        """Whether forecasts count from the time that they claim, however late recorded."""
        return self.grace == "unlimited"


TOURNAMENT = Rules(
    zone="UTC",
    day_start="00:00",
    grace=0,
    window_ends="known",
    rank_by="relative_brier_total",
    min_questions=1,
    floor=CERTAIN // 1000,
)


MAX_TEXT = 1_000_000
SALT_BYTES = 16


class Text(Part, frozen=True):
    """A line of texts.jsonl."""

    hash: TextHash
    salt: Annotated[str, Meta(pattern="^[0-9a-f]{32}$", max_length=2 * SALT_BYTES)]
    text: Annotated[str, Meta(max_length=MAX_TEXT)]

    @property
    def intact(self) -> bool:
        """Whether the salt and text lead to the hash."""
        return text_hash(self.salt, self.text) == self.hash


def text_hash(salt: str, text: str) -> str:
    """The hash by which an event holds a text."""
    return hashlib.sha256(bytes.fromhex(salt) + text.encode()).hexdigest()
