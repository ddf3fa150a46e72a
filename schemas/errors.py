"""Expected failures. Each says what is wrong, where, and what to do about it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

# A message names this many problems; `ForesealError.problems` has them all.
PROBLEMS_SHOWN = 200


class Problem(NamedTuple):
    cause: str
    place: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class ForesealError(Exception):
    """The root of every error that Foreseal raises on purpose."""

    def __init__(self, summary: str, problems: Iterable[Problem] = ()) -> None:
        super().__init__(summary)
        self.summary = summary
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join([self.summary, *listed(self.problems, PROBLEMS_SHOWN)])

    @classmethod
    def listing(cls, problems: Iterable[Problem]) -> Self:
        """An error for problems that together stopped a write."""
        found = tuple(problems)
        return cls(f"Nothing was recorded: {plural(len(found), 'problem')}.", found)


class Refused(ForesealError):
    """The request cannot be carried out as it stands. Nothing was written."""


class Invalid(ForesealError):
    """Stored bytes are malformed, or are not the ones that were signed."""


def plural(number: int, noun: str) -> str:
    """`plural(1, "row")` is "1 row", and `plural(1200, "row")` is "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(problems: Sequence[Problem], most: int) -> list[str]:
    """Indented lines for the first `most` problems, and one that counts the rest."""
    rest = [f"and {len(problems) - most:,} more"] if len(problems) > most else []
    return [f"  {line}" for line in (*problems[:most], *rest)]
