"""What `verify` found."""

from typing import Any, Literal, Self

from msgspec import Struct, field

from foreseal.schemas.errors import NEWER, Code, Problem
from foreseal.schemas.frozen.scores import Disclosure
from foreseal.schemas.results.tabular import Tabular

Verdict = Literal["verified", "consistent", "embargoed", "failed"]


class Check(Struct, frozen=True):
    """A step of the checklist. It is "not made" where it does not apply, or has no footing."""

    number: int
    name: str
    result: Literal["passed", "failed", "not made"]
    detail: str = ""
    problems: tuple[Problem, ...] = ()


class Finding(Struct):
    """What one check found. With no faults it passed, unless it was not `made`."""

    detail: str = ""
    made: bool = True
    notices: list[str] = field(default_factory=list)
    # What the check leaves to the organiser's word.
    unproved: list[str] = field(default_factory=list)
    # Each one's cause and place.
    faults: list[tuple[str, str]] = field(default_factory=list)

    def fail(self, cause: str, place: str = "") -> Self:
        """Adds a fault."""
        self.faults.append((cause, place))
        return self

    def add(self, other: "Finding") -> None:
        """Takes over another finding's faults and remarks."""
        self.faults += other.faults
        self.notices += other.notices
        self.unproved += other.unproved

    def as_check(self, number: int, name: str, code: Code) -> Check:
        """The finding as the checklist shows it."""
        problems = (Problem(c, at, "newer-format" if NEWER in c else code) for c, at in self.faults)
        if self.faults:
            return Check(number, name, "failed", "", tuple(problems))
        return Check(number, name, "passed" if self.made else "not made", self.detail)


class Timestamp(Struct, frozen=True):
    """An RFC 3161 token over a seal's checkpoint.

    Until it is `checked` against a root that the reader trusts, anyone could have made it.
    """

    time: str
    authority: str
    checked: bool


class Cosignature(Struct, frozen=True):
    """A witness's line on a checkpoint. Until it is `checked`, anyone could have written it."""

    name: str
    time: str
    checked: bool
    key: str | None = None


class SealEvidence(Struct, frozen=True):
    """A seal, and what others have signed of it. `recorded` is by the organiser's clock."""

    name: str
    # How many events it covers, itself included.
    events: int
    recorded: str | None
    timestamps: tuple[Timestamp, ...]
    cosignatures: tuple[Cosignature, ...]
    # The hash to publish. `verify` leaves it out, as it would mean reading the log again.
    sha256: str | None = None


class Seals(Tabular, frozen=True):
    """A table of seals, with their evidence."""

    seals: tuple[SealEvidence, ...]
    table = "seals"


class Signing(Struct, frozen=True):
    """How far a board rests on entrants' own signatures. It counts on resolved questions."""

    enrolled: int
    # Scored forecasts that their forecaster signed, and that count under that forecaster's id.
    signed: int
    # The ways round a signature. These count withdrawals too.
    before_enrolment: int
    merged: int
    read: int
    excluded: int
    late: int
    corrected_since: int
    # The forecasters who were given another key, and the scored entries that such keys signed.
    replaced_keys: tuple[str, ...]
    under_later_keys: int


class Claims(Struct, frozen=True):
    """What the log shows of its scored forecasts, against the earliest `known` ever recorded."""

    scored: int
    sealed_before_known: int
    # Under a checked timestamp or cosignature from before the outcome.
    vouched_before_known: int
    # They would not count without the ledger's grace.
    only_by_grace: int
    # Indexes of the events that came once an outcome they bear on was known.
    corrections_after_outcome: tuple[int, ...]
    readings_after_outcome: tuple[int, ...]
    # Indexes of the corrections that set the log's time back.
    clock_resets: tuple[int, ...]
    # Forecasts with no opening: those still hidden, and those excluded though theirs was due.
    hidden: int = 0
    excluded_unopened: int = 0
    # Scored forecasts that came after a seal had revealed the others on their question.
    after_revealed: int = 0
    # Where any forecaster has enrolled.
    signing: Signing | None = None


class Verification(Tabular, frozen=True):
    """What `verify` found. Without something from outside, a sound log is only `consistent`."""

    status: Verdict
    checks: tuple[Check, ...]
    origin: str | None = None
    key: str | None = None
    events: int | None = None
    seal: str | None = None
    sha256: str | None = None
    claims: Claims | None = None
    disclosure: Disclosure | None = None
    notices: tuple[str, ...] = ()
    seals: tuple[SealEvidence, ...] = ()
    # In plain words.
    proved: tuple[str, ...] = ()
    maintainers_word: tuple[str, ...] = ()
    # For how many events it relied on this machine's earlier check of the same bytes.
    reused: int = 0

    @property
    def ok(self) -> bool:
        """Whether the log is sound, and tied to something from outside."""
        return self.status == "verified"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def problems(self) -> list[Problem]:
        """The problems of every check."""
        return [problem for check in self.checks for problem in check.problems]

    def rows(self) -> list[dict[str, Any]]:
        """A row for each check."""
        return [
            {
                "number": check.number,
                "name": check.name,
                "result": check.result,
                "detail": "; ".join(map(str, check.problems)) or check.detail,
            }
            for check in self.checks
        ]
