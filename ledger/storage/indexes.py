"""Two indexes in the ledger file, which spare an append from reading the log.

`folded` repeats the events that build the state. The head carries a tag over it and the checkpoint
that only the key's holder can make, so a stale or edited copy is noticed before it is used.

`streams` sums up each entry under its question. Intake finds duplicates with it, and counts what a
resolution leaves out. No admission rule and no score reads it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from foreseal.ledger.replay import History
from foreseal.ledger.storage.store import Store
from foreseal.schemas.arrays import Ints
from foreseal.schemas.frozen.codec import decode_lines, encode_lines
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.fields import MAX_OPTIONS
from foreseal.schemas.state import Entries, State
from foreseal.scoring.frozen.counting import effective_times

Folded = Sequence[tuple[int, Event]]

EMPTY_DIGEST = bytes(32)
_FLUSH_AT = 1 << 20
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
Streams = NDArray[np.void]


def add_folded(store: Store, digest: bytes, folded: Folded) -> bytes:
    """Stores the next folded events, and returns the digest of the index with them."""
    if not folded:
        return digest
    indexes = msgspec.json.encode([index for index, _ in folded])
    lines = encode_lines([event for _, event in folded])
    store.run("INSERT INTO folded VALUES (?, ?, ?)", folded[0][0], indexes, lines)
    return _chain(digest, indexes, lines)


def folded_rows(store: Store) -> tuple[list[tuple[bytes, bytes]], bytes]:
    """The index as stored, and its digest."""
    rows = store.run(
        "SELECT CAST(ifnull(indexes, '') AS BLOB), CAST(ifnull(lines, '') AS BLOB)"
        " FROM folded ORDER BY first"
    )
    digest = EMPTY_DIGEST
    for indexes, lines in rows:
        digest = _chain(digest, indexes, lines)
    return rows, digest


def decode_folded(rows: list[tuple[bytes, bytes]]) -> Folded:
    """For rows whose digest has been found true."""
    indexes = [index for row, _ in rows for index in msgspec.json.decode(row)]
    events = decode_lines(b"".join([lines for _, lines in rows]))
    assert events is not None
    return list(zip(indexes, events, strict=True))


def fingerprints(offsets: Ints, ppb: Ints) -> NDArray[np.uint64]:
    """A 64-bit mark of each row's probabilities. Trailing zeros add nothing; a withdrawal is 0."""
    option = np.arange(len(ppb)) - np.repeat(offsets[:-1], np.diff(offsets))
    running = np.zeros(len(ppb) + 1, np.uint64)
    np.cumsum(ppb.astype(np.uint64) * _multipliers()[option], out=running[1:])
    return np.diff(running[offsets])


class StreamWriter:
    """Gathers entries, so that a question gets few rows however the log orders them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: list[Streams] = []

    def add(self, state: State, entries: Entries, untimed: Ints) -> None:
        packed = np.empty(len(entries), STREAM)
        for name in ("question", "forecaster", "index", "made"):
            packed[name] = getattr(entries, name)
        packed["untimed"] = np.isin(entries.index, untimed) if len(untimed) else False
        packed["effective"] = effective_times(state, entries)
        packed["fingerprint"] = fingerprints(entries.offsets, entries.ppb)
        self._held.append(packed)
        if sum(map(len, self._held)) >= _FLUSH_AT:
            self.flush()

    def flush(self) -> None:
        packed, self._held = np.frombuffer(b"".join(self._held), STREAM), []  # type: ignore[arg-type]
        packed = _sorted_by(packed, "question")
        parts = np.split(packed, np.flatnonzero(np.diff(packed["question"], prepend=-1)))[1:]
        rows = ((int(part["question"][0]), part.tobytes()) for part in parts)
        self._store.many("INSERT INTO streams VALUES (?, ?)", rows)


def find_entries(store: Store, questions: Iterable[int]) -> Streams:
    """What earlier commits hold on these question numbers, in log order."""
    sql = "SELECT CAST(entries AS BLOB) FROM streams WHERE question = ?"
    joined = b"".join([row[0] for number in questions for row in store.run(sql, number)])
    return _sorted_by(np.frombuffer(joined, STREAM, len(joined) // STREAM.itemsize), "index")


def rebuild(store: Store, history: History) -> bytes:
    """Writes every derived table afresh from a replay, and returns the digest of `folded`."""
    for table in ("folded", "streams", "nodes"):
        store.run(f"DELETE FROM {table}")
    store.add_pages(0, history.pages.roots)
    streams = StreamWriter(store)
    streams.add(history.state, history.entries, history.untimed)
    streams.flush()
    return add_folded(store, EMPTY_DIGEST, history.folded)


def _sorted_by(packed: Streams, field: str) -> Streams:
    """A stable sort. Sorting keys that carry their own row is quicker than an indirect one."""
    keys = np.sort(packed[field].astype(np.int64) << 32 | np.arange(len(packed)))
    return packed.take(keys & 0xFFFFFFFF)


@cache
def _multipliers() -> NDArray[np.uint64]:
    noise = hashlib.shake_128(b"foreseal streams").digest(8 * MAX_OPTIONS)
    odd: NDArray[np.uint64] = np.frombuffer(noise, "<u8") | np.uint64(1)
    return odd


def _chain(digest: bytes, indexes: bytes, lines: bytes) -> bytes:
    return hashlib.sha256(digest + hashlib.sha256(indexes).digest() + lines).digest()
