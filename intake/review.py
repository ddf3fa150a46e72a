"""Gathers what is wrong with a batch of rows, so that all of it is reported in one go."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Code, Problem, Refused

# Of rows that one option would mend, a message lists this many.
EXAMPLES = 3


class Review:
    """The problems of a batch's rows, which are numbered from 0 as they were given.

    `places` says where rows came from. With `skip_bad`, bad rows are left out and the rest go on.
    """

    def __init__(
        self, places: Callable[[list[int]], list[str]] | None = None, *, skip_bad: bool = False
    ) -> None:
        # Row → its first problem, which has no place yet.
        self.rejected: dict[int, Problem] = {}
        self._places = places
        self._skip_bad = skip_bad
        self._unlisted: set[int] = set()
        self._group: Ints | None = None

    def reject(self, row: int, cause: str, code: Code = "bad-value") -> None:
        """Rejects a row, unless it has been rejected already."""
        self.rejected.setdefault(row, Problem(cause, "", code))

    def reject_all(self, causes: dict[int, str], code: Code, *, halt: bool = False) -> None:
        """Rejects rows. With `halt`, the cause puts the others in doubt too, so none goes on."""
        fresh = [row for row in causes if row not in self.rejected]
        self.rejected |= {row: Problem(causes[row], "", code) for row in fresh}
        if halt and fresh:
            self._skip_bad = False
            if rest := fresh[EXAMPLES:]:
                self._unlisted.update(rest)
                cause = f"{causes[fresh[EXAMPLES - 1]]} (and {len(rest):,} more like it)"
                self.rejected[fresh[EXAMPLES - 1]] = Problem(cause, "", code)

    def reject_rivals(self, offered: Mapping[int, object], ids: list[str]) -> None:
        """Rejects rows that differ about one id: the first has no better claim than the last."""
        versions = Counter(id for id, _ in set(zip(ids, offered.values(), strict=True)))
        for row, id in zip(offered, ids, strict=True):
            if versions[id] > 1:
                cause = f"another row says something else about {id!r}; keep only one"
                self.reject(row, cause, "conflict")

    @contextmanager
    def row(self, row: int) -> Iterator[None]:
        """Turns a refusal inside the block into this row's rejection."""
        try:
            yield
        except Refused as refusal:
            self.reject(row, str(refusal), refusal.code)

    def by_group(
        self, group: Ints, first: Ints, *, together: Ints | None = None
    ) -> tuple["Review", Ints]:
        """A review of whole groups of rows, and each row's number in it.

        A group with a bad row is not offered, and its rows have -1. `together` numbers larger
        groups that stand or fall as one.
        """
        self._group = group if together is None else together
        if not self.rejected:
            return _Groups(self, first), group
        good = ~np.isin(self._group[first], self._group[list(self.rejected)])
        return _Groups(self, first[good]), np.where(good, np.cumsum(good) - 1, -1)[group]

    def with_copies(self, rows: int, of: Ints) -> "Review":
        """A review of these many rows and then of further ones, each of which stands `of` a row."""
        return _Groups(self, np.append(np.arange(rows), of))

    def left_out(self) -> dict[int, str]:
        """Why each row is left out: the rejected ones, and the other rows of their groups."""
        causes = {row: problem.cause for row, problem in self.rejected.items()}
        if self._group is None or not causes:
            return causes
        rows = np.flatnonzero(np.isin(self._group, self._group[list(causes)]))
        return dict.fromkeys(rows.tolist(), "it belongs with a rejected row") | causes

    def located(self, problems: dict[int, Problem]) -> dict[int, Problem]:
        """Rows' problems in order, each with its place."""
        rows = sorted(problems)
        places = self._places(rows) if self._places and rows else [""] * len(rows)
        return {
            r: Problem(problems[r].cause, place, problems[r].code)
            for r, place in zip(rows, places, strict=True)
        }

    def conclude(self) -> dict[int, Problem]:
        """The rejected rows, if the batch may go on without them."""
        rejected = self.located({r: p for r, p in self.rejected.items() if r not in self._unlisted})
        if not rejected or self._skip_bad:
            return rejected
        first = rejected[min(rejected)]
        if self._places:
            raise Refused.listing(dict.fromkeys(rejected.values()))
        raise Refused(first.cause, code=first.code)


class _Groups(Review):
    """Reports each group at its first row, among the problems that single rows had."""

    def __init__(self, rows: Review, first: Ints) -> None:
        super().__init__()
        self._rows, self._first = rows, first

    def reject(self, row: int, cause: str, code: Code = "bad-value") -> None:
        super().reject(row, cause, code)
        self._rows.reject(int(self._first[row]), cause, code)

    def located(self, problems: dict[int, Problem]) -> dict[int, Problem]:
        located = self._rows.located({int(self._first[at]): problems[at] for at in problems})
        return {at: located[int(self._first[at])] for at in sorted(problems)}

    def conclude(self) -> dict[int, Problem]:
        rejected = self._rows.conclude()
        own = np.flatnonzero(np.isin(self._first, list(rejected))) if rejected else self._first[:0]
        return {at: rejected[int(self._first[at])] for at in own.tolist()}
