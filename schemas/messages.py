"""What an entrant and the server send each other. Version 1 only ever gains members."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from foreseal.schemas.errors import Code
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.fields import (
    CERTAIN,
    MAX_ID,
    MAX_OPTIONS,
    EntrantKey,
    EntrantSignature,
    Id,
    Index,
    Sha256,
    Time,
)
from foreseal.schemas.frozen.quantities import MAX_VALUE, Decimals
from foreseal.schemas.state import QuestionStatus

MAX_RATIONALE = 20_000
# Whether an entry counts, or why not.
EntryStatus = Literal["counted", "excluded", "after_known", "after_close"]
Random = Annotated[
    str, Meta(pattern="^[0-9a-f]{32}$", max_length=32, description="16 random bytes, in hex")
]
Line = Annotated[str, Meta(description="A line of the log, without its newline")]
Receipt = Annotated[str, Meta(description="A C2SP tlog-proof")]
_Share = Annotated[int, Meta(ge=0, le=CERTAIN, description="Parts per billion")]
_Whole = Annotated[int, Meta(ge=-MAX_VALUE, le=MAX_VALUE)]


class Request(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What an entrant sends. A member that the server does not know is refused, never dropped."""


class Secret(Request, frozen=True):
    """The secret of an invitation."""

    secret: Random


class Application(Request, frozen=True):
    """Asks to enrol a key. `name` is taken only for a forecaster who has none."""

    secret: Random
    key: EntrantKey
    signature: EntrantSignature
    name: Annotated[str, Meta(max_length=MAX_ID)] | None = None


class Rationale(Request, frozen=True):
    """Why. Its hash is signed, and its text is published when its forecast is."""

    salt: Random
    text: Annotated[str, Meta(min_length=1, max_length=MAX_RATIONALE)]


class Submission(Request, frozen=True):
    """A signed forecast, or with `withdraw` the end of one. `salt` hides a forecast's values."""

    question: Id
    forecaster: Id
    made: Annotated[Time, Meta(min_length=27, max_length=27)]
    terms: Sha256
    signature: EntrantSignature
    ppb: Annotated[tuple[_Share, ...], Meta(max_length=MAX_OPTIONS)] = ()
    quantiles: Annotated[tuple[_Whole, ...], Meta(max_length=MAX_OPTIONS)] = ()
    decimals: Decimals | None = None
    salt: Random | None = None
    rationale: Rationale | None = None
    withdraw: bool = False


class Selection(Request, frozen=True):
    """Which of one's own entries to read."""

    after: Annotated[int, Meta(ge=0, description="Only those with a higher index")] = 0
    question: Annotated[str, Meta(description="Only those on this question")] = ""
    latest: Annotated[bool, Meta(description="Only the last that counts on each open one")] = False
    receipts: Annotated[bool, Meta(description="Give each a receipt")] = False


class KeyEvent(Struct, frozen=True):
    """The genesis or a rotation."""

    index: Index
    line: Line


class Contest(Struct, frozen=True):
    """The log as it stands. Under `hides`, a forecast needs a salt. `seal` is that of site/."""

    origin: str
    title: str
    now: Time
    checkpoint: str
    keys: tuple[KeyEvent, ...]
    hides: bool
    seal: str | None


class ServedQuestion(Struct, frozen=True):
    """A question. Only `lines`, its definition and corrections, are bound by a signature.

    `asked` and `terms` are what they come to. A forecast is public from the first seal after
    `public_after`: the question's close, or now.
    """

    lines: tuple[Line, ...]
    asked: Question
    terms: Sha256
    status: QuestionStatus
    outcome: str | None
    public_after: Literal["close", "now"]


class ServedQuestions(Struct, frozen=True):
    """The open questions, soonest to close first."""

    questions: tuple[ServedQuestion, ...]


class Invitee(Struct, frozen=True):
    """Whom an invitation is for, if not for anyone, and whether they have a key already."""

    forecaster: str | None
    name: str | None
    asks_name: bool
    replaces_key: bool
    expires: Time


class Enrolled(Struct, frozen=True):
    """A key is enrolled, and the receipt proves it."""

    forecaster: str
    name: str | None
    receipt: Receipt


class Recorded(Struct, frozen=True):
    """An entry is durably in the log. It is not `new` if it had been sent before."""

    index: Index
    new: bool
    status: EntryStatus
    receipt: Receipt


class OwnEntry(Struct, frozen=True):
    """One of an entrant's entries, with the line of its opening if it is hidden."""

    index: Index
    line: Line
    opening: str | None
    rationale: str | None
    status: EntryStatus
    receipt: Receipt | None


class OwnEntries(Struct, frozen=True):
    """An entrant's entries in log order, and their questions. `page` is theirs on the site.

    Where there are `more`, ask again with `after` as the last index.
    """

    forecaster: str
    name: str | None
    entries: tuple[OwnEntry, ...]
    questions: tuple[ServedQuestion, ...]
    more: bool
    page: str | None = None


class Refusal(Struct, frozen=True):
    """Why a request was not carried out. The message gives the cause and the way out."""

    code: Code
    message: str
