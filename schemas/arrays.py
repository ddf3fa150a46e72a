"""Names for numpy columns, and the operations on them that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Probabilities in parts per billion. Where there are quantiles among them, all are floats.
Cells = NDArray[Any]
# A growing column never has room for more than this many times what it holds.
_STEP = 32


class Growing:
    """A column that is filled a part at a time, so that no part need be kept."""

    def __init__(self, dtype: DTypeLike, expected: int) -> None:
        """If `expected` is right, few values are moved. If it is wrong, little room is wasted."""
        self._expected = expected
        self.values = self._room = np.empty(0, dtype)

    def add(self, part: NDArray[Any]) -> None:
        """Puts values at the end. A wider type widens the whole column."""
        start, stop = len(self.values), len(self.values) + len(part)
        dtype = np.promote_types(self.values.dtype, part.dtype)
        if stop > len(self._room) or dtype != self.values.dtype:
            room = self._expected if stop <= self._expected else 2 * stop
            while room > _STEP * stop:
                room //= _STEP
            self._room = np.empty(room, dtype)
            self._room[:start] = self.values
        self._room[start:stop] = part
        self.values = self._room[:stop]


def offsets_of(widths: Ints) -> Ints:
    """Where each row starts when rows of these widths lie end to end, and where the last ends."""
    offsets = np.zeros(len(widths) + 1, np.int64)
    np.cumsum(widths, out=offsets[1:])
    return offsets


def sum_by(groups: Ints, values: Floats | Ints | Mask, length: int = 0) -> Floats:
    """Each group's sum. Values are added in order, so the result is the same on every run."""
    return np.bincount(groups, values, length).astype(np.float64, copy=False)


def ranges(starts: Ints, widths: Ints) -> Ints:
    """The ranges [start, start + width), end to end."""
    offsets = offsets_of(widths)
    return np.repeat(starts - offsets[:-1], widths) + np.arange(offsets[-1])


def take_ragged(offsets: Ints, values: Cells, rows: Ints | Mask) -> tuple[Ints, Cells]:
    """The offsets and values of some of the rows that lie end to end."""
    starts = offsets[:-1][rows]
    widths = offsets[1:][rows] - starts
    return offsets_of(widths), values[ranges(starts, widths)]


def stable_order(keys: Ints) -> Ints:
    """The order that sorts numbers from 0 up, and leaves equal ones as they were."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting keys that carry their own row is several times quicker than an indirect sort.
    return np.sort(keys.astype(np.int64) << bits | np.arange(len(keys))) & ((1 << bits) - 1)


def starts_of_runs(*keys: Ints) -> Mask:
    """Which rows differ from the row before in any key."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def number_distinct(limit: int, *columns: Ints) -> tuple[Ints, list[Ints]]:
    """The distinct values of the columns, all below `limit`, and each value's rank among them."""
    values = np.concatenate(columns)
    if limit > 4 * len(values):
        distinct, ranks = np.unique(values, return_inverse=True)
    else:
        seen = np.zeros(limit, bool)
        seen[values] = True
        distinct, ranks = np.flatnonzero(seen), (np.cumsum(seen) - 1)[values]
    return distinct, np.split(ranks, np.cumsum([len(column) for column in columns[:-1]]))


def count_lines(lines: bytes) -> int:
    """How many newlines there are. It is several times as quick as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")))
