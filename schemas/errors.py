"""Expected failures. Each says what is wrong, where, and what to do about it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, Self

# A message names this many problems; `ForesealError.problems` has them all.
PROBLEMS_SHOWN = 200
# Of problems that differ only in their names and numbers, it shows this many.
_ALIKE = 3
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|; did you mean.*\?|[\d.,]+""")
# Every cause that a later release might not find says so in these words.
NEWER = "needs a newer Foreseal"


# What a program can act on. docs/python.md says what each means, and none ever changes its meaning.
Code = Literal[
    "bad-value", "ambiguous", "unknown-name", "conflict", "late", "too-large", "private", "erased",
    "bad-file", "bad-rows", "exists", "not-found", "storage", "no-key", "stale", "fork", "clock",
    "embargoed",
    "hidden", "newer-format", "outside", "damaged", "wrong-files", "not-canonical", "wrong-root",
    "bad-signature", "inadmissible", "wrong-text", "wrong-scores", "wrong-log", "bad-evidence",
    "changed", "bad-invitation", "too-many", "too-slow",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing that is wrong: why, where, and a stable code for its kind."""

    cause: str
    place: str = ""
    code: Code = "bad-value"

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class ForesealError(Exception):
    """The root of every error that Foreseal raises on purpose."""

    code: Code = "storage"

    def __init__(
        self, summary: str, problems: Iterable[Problem] = (), code: Code | None = None
    ) -> None:
        super().__init__(summary)
        self.summary = summary
        self.problems = tuple(problems)
        self.code = code or self.code

    def __str__(self) -> str:
        return "\n".join([self.summary, *listed(self.problems, PROBLEMS_SHOWN)])

    def at(self, place: str = "") -> Problem:
        """The error as a problem at a place."""
        return Problem(self.summary, place, self.code)

    @classmethod
    def listing(cls, problems: Iterable[Problem]) -> Self:
        """An error for problems that together stopped a write."""
        found = tuple(problems)
        return cls(f"Nothing was recorded: {plural(len(found), 'problem')}.", found, "bad-rows")


class Refused(ForesealError):
    """The request cannot be carried out as it stands. Nothing was written."""

    code: Code = "bad-value"


class Invalid(ForesealError):
    """Stored bytes are malformed, or are not the ones that were signed."""

    code: Code = "damaged"


def plural(number: int, noun: str) -> str:
    """A count with its noun: "1 row", or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(problems: Sequence[Problem], most: int) -> list[str]:
    """Indented lines for up to `most` problems. Of one cause, all but a few are only counted."""
    kind_of = cache(partial(_PARTICULARS.sub, ""))
    totals, seen, shown = Counter(kind_of(p.cause) for p in problems), Counter[str](), list[str]()
    rest = len(problems)
    for problem in problems:
        kind = kind_of(problem.cause)
        seen[kind] += 1
        if len(shown) >= most or not rest:
            break
        if seen[kind] <= _ALIKE:
            more = totals[kind] - _ALIKE if seen[kind] == _ALIKE else 0
            shown.append(f"{problem} (and {more:,} more like it)" if more else str(problem))
            rest -= 1 + more
    return [f"  {line}" for line in shown + [f"and {rest:,} more"] * bool(rest)]


def some(names: Sequence[object], limit: int = 10) -> str:
    """The first names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + more
