"""Forecasts, withdrawals and answers as columns, whole and as the ledger's index sums them up."""

import hashlib
from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foreseal.schemas.arrays import Cells, Growing, Ints, Mask, take_ragged
from foreseal.schemas.frozen.fields import CERTAIN, MAX_OPTIONS

Fingerprints = NDArray[np.uint64]
Streams = NDArray[np.void]
# An entry in the `streams` index. Ledger files hold these bytes.
STREAM = np.dtype(
    [
        ("question", "<i4"),
        ("forecaster", "<i4"),
        ("index", "<i4"),
        ("untimed", "?"),
        ("made", "<i8"),
        ("effective", "<i8"),
        ("fingerprint", "<u8"),
    ]
)
# In the index, the fingerprint of a forecast whose opening the file lacks.
UNOPENED = 2
_COLUMNS = {
    "index": np.int64,
    "kind": np.int8,
    "question": np.int32,
    "forecaster": np.int32,
    "made": np.int64,
    "untimed": np.bool_,
    "recorded": np.int64,
}


class EntryKind(IntEnum):
    """What a forecaster entered on a question."""

    forecast = 0
    withdrawal = 1
    answer = 2


class Entries(Struct, frozen=True):
    """Forecasts, withdrawals or answers as columns, a row each.

    Questions and forecasters are numbers, in the order of their definitions. `untimed` marks a row
    that claimed no time. Row i has the probabilities or quantiles cells[offsets[i]:offsets[i + 1]].
    """

    index: Ints
    kind: Ints
    question: Ints
    forecaster: Ints
    made: Ints
    untimed: Mask
    recorded: Ints
    offsets: Ints
    cells: Cells

    def __len__(self) -> int:
        return len(self.index)

    @property
    def widths(self) -> Ints:
        """How many cells each row has."""
        return np.diff(self.offsets)

    @property
    def hidden(self) -> Mask:
        """Which rows are hidden forecasts whose opening is not at hand."""
        empty = self.offsets[1:] == self.offsets[:-1]
        return np.asarray(empty & (self.kind == EntryKind.forecast.value))

    def take(self, rows: Ints | Mask) -> "Entries":
        """A copy of these rows."""
        offsets, cells = take_ragged(self.offsets, self.cells, rows)
        return Entries(
            **{n: getattr(self, n)[rows] for n in _COLUMNS}, offsets=offsets, cells=cells
        )

    def before(self, index: int) -> "Entries":
        """The rows before an index, without copying. The rows must be in log order."""
        stop = int(np.searchsorted(self.index, index))
        columns = {name: getattr(self, name)[:stop] for name in _COLUMNS}
        offsets = self.offsets[: stop + 1]
        return Entries(**columns, offsets=offsets, cells=self.cells[: offsets[-1]])

    @staticmethod
    def join(parts: Sequence["Entries"]) -> "Entries":
        """The parts' rows, end to end."""
        whole = GrowingEntries(sum(map(len, parts)))
        for part in parts:
            whole.add(part)
        return whole.entries()


class GrowingEntries:
    """Entries that are gathered a part at a time."""

    def __init__(self, expected: int) -> None:
        self._columns = {name: Growing(dtype, expected) for name, dtype in _COLUMNS.items()}
        self._offsets = Growing(np.int64, expected + 1)
        self._cells = Growing(np.int32, 2 * expected)
        self._offsets.add(np.zeros(1, np.int64))

    def add(self, part: Entries) -> None:
        """Puts rows at the end."""
        for name, column in self._columns.items():
            column.add(getattr(part, name))
        self._offsets.add(part.offsets[1:] + len(self._cells.values))
        self._cells.add(part.cells)

    def entries(self) -> Entries:
        """All the rows so far."""
        columns = {name: column.values for name, column in self._columns.items()}
        return Entries(**columns, offsets=self._offsets.values, cells=self._cells.values)


def fingerprints(offsets: Ints, cells: Cells) -> Fingerprints:
    """A 64-bit digest of each row. Trailing zeros add nothing, and only an empty row gives 0."""
    widths = np.diff(offsets)
    if cells.dtype.kind == "f":
        # A probability has the same digest with quantiles beside it as without.
        bits, whole = cells.view(np.uint64), cells.clip(0, CERTAIN).astype(np.uint64)
        cells = np.where(whole == cells, whole, bits ^ (bits >> np.uint64(32)))
    option = np.arange(len(cells)) - np.repeat(offsets[:-1], widths)
    running = np.zeros(len(cells) + 1, np.uint64)
    np.cumsum(cells.astype(np.uint64) * _multipliers()[option], out=running[1:])
    return np.maximum(np.diff(running[offsets]), widths > 0)


def stream_kinds(streams: Streams) -> Ints:
    """The kind of each indexed entry. The index stores a withdrawal as the fingerprint 0."""
    return np.where(streams["fingerprint"] == 0, EntryKind.withdrawal, EntryKind.forecast)


@cache
def _multipliers() -> Fingerprints:
    noise = hashlib.shake_128(b"foreseal streams").digest(8 * MAX_OPTIONS)
    odd: Fingerprints = np.frombuffer(noise, "<u8") | np.uint64(1)
    return odd
