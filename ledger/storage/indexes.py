"""Two indexes in the ledger file, which spare an append from reading the log.

`folded` repeats the events that build the state. The head carries a mac over it and the checkpoint
that only the key's holder can make, so a stale or edited copy is noticed before it is used.

`streams` sums up each entry under its question. A write finds duplicates with it, and counts what a
resolution leaves out. No admission rule and no score reads it.
"""

import hashlib

import msgspec
import numpy as np

from foreseal.ledger.log.hashing import Pages
from foreseal.ledger.storage.store import Store
from foreseal.schemas.entries import STREAM, UNOPENED, Entries, Streams, fingerprints
from foreseal.schemas.frozen.codec import decode_lines, encode_lines
from foreseal.schemas.frozen.events import Folded
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import effective_times

EMPTY_DIGEST = bytes(32)
_FLUSH_AT = 1 << 20
_INDEXES = msgspec.json.Decoder(list[int])


class Indexer:
    """Extends the indexes. It gathers entries, so that a question gets few rows in any order."""

    def __init__(self, store: Store, digest: bytes = EMPTY_DIGEST) -> None:
        self._store, self._digest = store, digest
        self._folded: Folded = []
        self._streams: list[Streams] = []

    def add(self, state: State, entries: Entries, folded: Folded) -> None:
        """Takes the log's next events."""
        self._folded += folded
        packed = np.empty(len(entries), STREAM)
        for name in ("question", "forecaster", "index", "untimed"):
            packed[name] = getattr(entries, name)
        packed["effective"] = effective_times(state, entries)
        packed["made"] = np.minimum(entries.made, packed["effective"])
        packed["fingerprint"] = fingerprints(entries.offsets, entries.cells)
        packed["fingerprint"][entries.hidden] = UNOPENED
        self._streams.append(packed)
        if sum(map(len, self._streams)) >= _FLUSH_AT:
            self._flush()

    def finish(self) -> bytes:
        """Stores what is left, and gives the digest of `folded`."""
        self._flush()
        if not self._folded:
            return self._digest
        indexes, events = zip(*self._folded, strict=True)
        row = msgspec.json.encode(indexes), encode_lines(events)
        self._store.add_folded(indexes[0], *row)
        return digest_of([row], self._digest)

    def _flush(self) -> None:
        joined, self._streams = b"".join(self._streams), []  # type: ignore[arg-type]
        self._store.add_streams(np.frombuffer(joined, STREAM))


def digest_of(rows: list[tuple[bytes, bytes]], digest: bytes = EMPTY_DIGEST) -> bytes:
    """The digest of `folded` once it has gained these rows."""
    for indexes, lines in rows:
        hasher = hashlib.sha256(digest + hashlib.sha256(indexes).digest())
        hasher.update(lines)
        digest = hasher.digest()
    return digest


def decode_folded(rows: list[tuple[bytes, bytes]]) -> Folded:
    """The events in rows of `folded`. It raises ValueError if they are damaged."""
    folded: Folded = []
    for indexes, lines in rows:
        folded += zip(_INDEXES.decode(indexes), decode_lines(lines) or (), strict=True)
    return folded


def rebuild(store: Store, state: State, entries: Entries, folded: Folded, pages: Pages) -> bytes:
    """Writes every derived table afresh from a replay, and gives the digest of `folded`."""
    store.clear_indexes()
    store.add_pages(0, pages.roots)
    indexer = Indexer(store)
    indexer.add(state, entries, folded)
    return indexer.finish()
