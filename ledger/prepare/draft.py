"""The events of one commit, while its transaction is open."""

import secrets
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec import Struct

from foreseal.ledger.admission.admit import admit
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, split_lines
from foreseal.ledger.log.keys import PrivateKey
from foreseal.ledger.log.offload import Hasher
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.storage import indexes
from foreseal.ledger.storage.source import MAX_EVENTS
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import Problem, Refused
from foreseal.schemas.frozen.codec import decode_line, decode_lines, encode_lines, has_long_line
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.fields import MAX_TEXT, SALT_BYTES, text_hash
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.state import State


class Head(Struct):
    """All that an append needs to know of the log before it."""

    # Empty until the first commit.
    note: bytes
    key: PrivateKey
    state: State
    # Of the `folded` index.
    digest: bytes
    # The leaf hashes of the page that is filling.
    tail: list[bytes]


class Draft:
    """Events are admitted and stored as they are added. An exception must end the draft."""

    def __init__(self, store: Store, head: Head, now: int, cleanup: ExitStack) -> None:
        self.store = store
        self.state = head.state
        # The key that will sign. A rotation replaces it.
        self.key = head.key
        self.now = now
        # Every event of a commit has this time, and no event of another commit has it.
        self.recorded = stamp(now)
        self.first = head.state.size
        # The bytes of scores.json, where the last event is a seal.
        self.sealed: tuple[str, bytes] | None = None
        self._head = head
        self._spoiled = False
        self._hasher = cleanup.enter_context(Hasher(head.tail))
        self._streams = indexes.StreamWriter(store)
        self._folded: list[tuple[int, Event]] = []

    def add(self, events: Sequence[Event]) -> None:
        """Appends the events, or refuses them all."""
        first = self.state.size
        if first + len(events) > MAX_EVENTS:
            raise Refused(f"A ledger holds at most {MAX_EVENTS:,} events. Start a new one.")
        admitted = admit(self.state, events)
        edges = [0, *range(-first % PAGE or PAGE, len(events), PAGE), len(events)]
        for start, stop in zip(edges, edges[1:] if events else (), strict=False):
            lines = encode_lines(events[start:stop])
            # The decoder holds each field's bounds, and nothing is signed that it would refuse.
            if has_long_line(lines) or (admitted.folded and decode_lines(lines) is None):
                for index, line in enumerate(split_lines(lines), first + start):
                    if cause := decode_line(line)[1]:
                        admitted.faults.setdefault(index, cause)
            self.store.add_chunk(first + start, stop - start, lines)
            self._hasher.add(lines)
        if admitted.faults:
            self._spoiled = True
            raise Refused.listing(Problem(cause) for _, cause in sorted(admitted.faults.items()))
        self._streams.add(self.state, admitted.entries, admitted.untimed)
        self._folded += admitted.folded

    def keep_text(self, text: str) -> str:
        """Stores a text beside the log, and returns the hash for an event to hold."""
        if len(text) > MAX_TEXT:
            raise Refused(f"A text has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
        salt = secrets.token_hex(SALT_BYTES)
        digest = text_hash(salt, text)
        self.store.run("INSERT INTO texts VALUES (?, ?, ?)", digest, salt, text)
        return digest

    def sign(self) -> Head:
        """Completes the tree and stores the new checkpoint. The caller then commits."""
        assert not self._spoiled, "a draft with faults must be abandoned"
        self._streams.flush()
        digest = indexes.add_folded(self.store, self._head.digest, self._folded)
        pages = self._hasher.finish()
        self.store.add_pages(self.first // PAGE, pages.roots)
        size = self.state.size
        root = Tree(self.store.node, lambda _: pages.tail).root(size)
        checkpoint = Checkpoint(self.state.genesis.origin, size, root)
        assert str(self.key.public) == self.state.keys[-1]
        note = checkpoint.sign(self.key)
        tag = self.key.mac(digest + note)
        self.store.run("INSERT OR REPLACE INTO head VALUES (0, ?, ?)", note, tag)
        if self.sealed:
            name, scores = self.sealed
            self.store.run("INSERT OR REPLACE INTO seals VALUES (?, ?, ?)", name, note, scores)
        return Head(note, self.key, self.state, digest, pages.tail)
