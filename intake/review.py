"""Gathers what is wrong with a batch of rows, so that all of it is reported in one go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from foreseal.ledger.admission.fold import Inadmissible
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Problem, Refused

# Of rows that one option would mend, a message lists this many.
_EXAMPLES = 5


class Review:
    """Rows are numbered from 0, as they were offered.

    `places` says where rows came from. With `skip_bad`, bad rows are left out and the rest go on.
    """

    def __init__(
        self, places: Callable[[list[int]], list[str]] | None = None, *, skip_bad: bool = False
    ) -> None:
        self.causes: dict[int, str] = {}
        self._places = places
        self._skip_bad = skip_bad
        self._unlisted: set[int] = set()
        self._group: Ints | None = None

    def reject(self, row: int, cause: str) -> None:
        self.causes.setdefault(row, cause)

    def reject_all(self, causes: dict[int, str], *, halt: bool = False) -> None:
        """With `halt`, the cause puts the other rows in doubt too, so none of them goes on."""
        fresh = [row for row in causes if row not in self.causes]
        self.causes |= {row: causes[row] for row in fresh}
        if halt and fresh:
            self._skip_bad = False
            if rest := fresh[_EXAMPLES:]:
                self._unlisted.update(rest)
                self.causes[fresh[_EXAMPLES - 1]] += f" (and {len(rest):,} more like it)"

    @contextmanager
    def row(self, row: int) -> Iterator[None]:
        """Turns a refusal inside the block into this row's rejection."""
        try:
            yield
        except (Refused, Inadmissible) as refusal:
            self.reject(row, str(refusal))

    def by_group(
        self, group: Ints, first: Ints, *, together: Ints | None = None
    ) -> tuple["Review", Ints]:
        """For rows that are offered in groups: a review of those, and each row's number in it.

        A group with a bad row is not offered, and its rows have -1. `together` numbers larger
        groups that stand or fall as one.
        """
        self._group = group if together is None else together
        if not self.causes:
            return _Groups(self, first), group
        good = ~np.isin(self._group[first], self._group[list(self.causes)])
        return _Groups(self, first[good]), np.where(good, np.cumsum(good) - 1, -1)[group]

    def left_out(self) -> dict[int, str]:
        """The rejected rows, and the other rows of their groups."""
        if self._group is None or not self.causes:
            return self.causes
        rows = np.flatnonzero(np.isin(self._group, self._group[list(self.causes)]))
        return dict.fromkeys(rows.tolist(), "it belongs with a rejected row") | self.causes

    def located(self, causes: dict[int, str]) -> dict[int, Problem]:
        rows = sorted(causes)
        places = self._places(rows) if self._places and rows else [""] * len(rows)
        return {row: Problem(causes[row], place) for row, place in zip(rows, places, strict=True)}

    def conclude(self) -> dict[int, Problem]:
        """The rejected rows, if the batch may go on without them."""
        rejected = self.located({r: c for r, c in self.causes.items() if r not in self._unlisted})
        if not rejected or self._skip_bad:
            return rejected
        problems = list(rejected.values())
        raise Refused.listing(problems) if self._places else Refused(problems[0].cause)


class _Groups(Review):
    """Reports each group at its first row, among the problems that single rows had."""

    def __init__(self, rows: Review, first: Ints) -> None:
        super().__init__()
        self._rows, self._first = rows, first

    def reject(self, row: int, cause: str) -> None:
        super().reject(row, cause)
        self._rows.reject(int(self._first[row]), cause)

    def located(self, causes: dict[int, str]) -> dict[int, Problem]:
        located = self._rows.located({int(self._first[at]): causes[at] for at in causes})
        return dict(zip(sorted(causes), located.values(), strict=True))

    def conclude(self) -> dict[int, Problem]:
        rejected = self._rows.conclude()
        return {at: rejected[int(self._first[at])] for at in sorted(self.causes)}
