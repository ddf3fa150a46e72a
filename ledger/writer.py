"""The write: a draft is prepared, then appended, signed and made durable."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import RLock

from msgspec import Struct

from foreseal.intake.names import addresses_in
from foreseal.intake.times import Clock, host_clock
from foreseal.ledger.admission.admit import refold
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, leaf_hashes, split_lines
from foreseal.ledger.log.keys import PrivateKey
from foreseal.ledger.log.offload import Hasher
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.prepare.clock import Behind, commit_time, require_usual_pause
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.replay import replay
from foreseal.ledger.storage.database import locked
from foreseal.ledger.storage.indexes import EMPTY_DIGEST, Indexer, decode_folded, digest_of, rebuild
from foreseal.ledger.storage.keyring import Keyring
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import ForesealError, Invalid, Refused
from foreseal.schemas.frozen.codec import decode_line
from foreseal.schemas.frozen.events import Genesis
from foreseal.schemas.frozen.times import from_datetime, micros
from foreseal.schemas.state import State


class Head(Struct, frozen=True):
    """All that an append needs to know of the log before it."""

    # Empty until the first commit.
    note: bytes
    key: PrivateKey
    state: State
    # Of the `folded` index.
    digest: bytes = EMPTY_DIGEST
    # The leaf hashes of the page that is filling.
    tail: Sequence[bytes] = ()


class Ledger:
    """A ledger file. Passing one in place of a path saves reloading its state for each write.

    Threads may share it. `confirm_clock` accepts a pause since the last event that is unusual for
    this ledger. `public_addresses` are e-mail addresses that may enter the log, for ever.
    """

    def __init__(
        self,
        path: PathArg,
        *,
        clock: Clock = host_clock,
        confirm_clock: bool = False,
        public_addresses: Iterable[str] = (),
    ) -> None:
        self.path = Path(path)
        self.store = Store.open(self.path)
        self.clock = clock
        self.confirm_clock = confirm_clock
        self.public_addresses = addresses_in(" ".join(public_addresses))
        self._head: Head | None = None
        self._version = 0, 0
        self._turn = RLock()

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    @cached_property
    def genesis(self) -> Genesis:
        """The first event as the file has it, unchecked."""
        genesis = self.store.event(0)
        if not isinstance(genesis, Genesis):
            raise Invalid(f"{self.path} is damaged, or needs a newer Foreseal: see `verify`.")
        return genesis

    @cached_property
    def keyring(self) -> Keyring:
        """Where this machine keeps the ledger's keys."""
        return Keyring(self.genesis.key)

    @property
    def head(self) -> Head:
        """The head as the last write through this object left it."""
        assert self._head
        return self._head

    @contextmanager
    def writing(
        self, *, dry_run: bool = False, new_key: PrivateKey | None = None, behind: Behind = "refuse"
    ) -> Iterator[Draft]:
        """Yields a draft to prepare, then appends all of it, signed and durable, or none.

        Under the key's lock: commit, then save the checkpoint beside the key, and only then return.
        A crash in between leaves the ledger ahead of the saved checkpoint, which is safe.

        With `new_key` the key in force is not needed, and the draft must rotate to the new one.
        """
        if not self.keyring.folder.is_dir():
            raise self._keyless()
        with self._turn, locked(self.keyring.folder):
            with self.store.transaction(keep=not dry_run):
                head = self._load_head(new_key)
                saved = self._require_latest(head)
                draft = Draft(head.state, head.key, self._now(head.state, behind), self.store)
                draft.public_addresses = self.public_addresses
                yield draft
                if dry_run:
                    deque(draft.batches(), 0)
                    return
                # A commit that fails may have reached the disk all the same.
                self._head = None
                head = append(self.store, head, draft)
            self._head = None if new_key or behind == "resume" else head
            self._settle(head, saved)

    def _settle(self, head: Head, saved: Checkpoint | None) -> None:
        """What follows a commit. Every write does it, and so finishes one that was cut short."""
        try:
            if saved != Checkpoint.claimed_by(head.note):
                self.keyring.remember(head.note)
            self.keyring.forget(head.state.keys[:-1])
        except OSError as error:
            raise ForesealError(
                f"{self.path} is whole and has the events, but {self.keyring.folder} could not be "
                f"brought up to date: {error.strerror}. Mend that, then repeat the command."
            ) from error

    def _load_head(self, new_key: PrivateKey | None) -> Head:
        """The head: as last seen, or from the indexes, or from a replay that rebuilds them."""
        seen, self._version = self._version, self.store.version()
        if self._head and seen == self._version and not new_key:
            return self._head
        self._head = None
        self.store.require_own_tables()
        note = self.store.note()
        if not (key := new_key or self.keyring.signer_of(note)):
            raise self._keyless()
        self._head = self._indexed_head(note, key)
        if self._head:
            return self._head
        # This head is not kept yet, since a refusal would take back the indexes that it rests on.
        log = replay(self.store)
        digest = rebuild(self.store, log.state, log.entries, log.folded, log.pages)
        self.store.set_head(note, key.mac(digest + note))
        return Head(note, key, log.state, digest, log.pages.tail)

    def _indexed_head(self, note: bytes, key: PrivateKey) -> Head | None:
        """The head from the indexes and the last page, if they are those of this checkpoint."""
        digest = digest_of(rows := self.store.folded())
        if self.store.mac() != key.mac(digest + note):
            return None
        checkpoint = Checkpoint.open(note, key.public)
        size = checkpoint.size
        last_page = split_lines(self.store.page((size - 1) // PAGE))
        if len(last_page) != (size - 1) % PAGE + 1:
            return None
        leaves = leaf_hashes(last_page)
        tree = Tree(self.store.node, lambda _: leaves)
        # This proof rests on the last page's own lines, and on the nodes that an append builds on.
        included = tree.includes(leaves[-1], size - 1, checkpoint)
        if not included or tree.root(size) != checkpoint.root:
            return None
        last, _ = decode_line(last_page[-1])
        assert last is not None
        state, _ = refold(decode_folded(rows), size)
        state.recorded = micros(last.recorded)
        return Head(note, key, state, digest, leaves if size % PAGE else [])

    def _require_latest(self, head: Head) -> Checkpoint | None:
        """The last checkpoint signed here. To sign a log that does not extend it is to fork."""
        saved, own = self.keyring.last_signed(), Checkpoint.claimed_by(head.note)
        if saved is None or saved == own or self.store.tree().extends(saved, own):
            return saved
        # The proof may have failed only because a stored node is wrong.
        if saved.size < own.size and replay(self.store).tree.extends(saved, own):
            return saved
        raise self._stale(saved, own)

    def _stale(self, saved: Checkpoint, own: Checkpoint) -> Refused:
        return Refused(
            f"{self.path} is a stale or forked copy: it has {own.size:,} events, and does not "
            f"extend the {saved.size:,} that its key has signed. Write to the newer copy, or catch "
            f"this one up with `foreseal restore {self.path} --from NEWER`. If those events are "
            f"lost, start a successor with `foreseal init NEW --succeeds {self.path}`.",
            code="stale",
        )

    def _keyless(self) -> Refused:
        saved, own = self.keyring.last_signed(), Checkpoint.claimed_by(self.store.note())
        # A copy from before a rotation names a key that has been deleted since.
        if saved and saved.size > own.size:
            return self._stale(saved, own)
        return Refused(
            f"{self.path} is read-only here: its private key is not in {self.keyring.folder}. "
            "Copy that folder from the machine that has it, or point FORESEAL_HOME at its home. "
            f"If the key is lost, use `foreseal rotate {self.path} --recovery-key FILE`.",
            code="no-key",
        )

    def _now(self, state: State, behind: Behind) -> int:
        now = from_datetime(self.clock())
        if not self.confirm_clock:
            require_usual_pause(state, now, lambda: decode_folded(self.store.folded()))
        return commit_time(state, now, behind)


def append(store: Store, head: Head, draft: Draft) -> Head:
    """Stores, hashes and indexes a draft's events, and signs the new root. The caller commits."""
    state, indexer = draft.state, Indexer(store, head.digest)
    with Hasher(head.tail) as hasher:
        for batch in draft.batches():
            for first, count, lines in batch.chunks:
                store.add_chunk(first, count, lines)
                hasher.add(lines)
            store.add_texts(batch.texts)
            store.add_openings(batch.openings)
            indexer.add(state, batch.admitted.entries, batch.admitted.folded)
        if state.size == draft.first:
            return head
        store.add_aliases(draft.aliases.items())
        digest, pages = indexer.finish(), hasher.finish()
    store.add_pages(draft.first // PAGE, pages.roots)

    assert str(draft.key.public) == state.keys[-1]
    tree = Tree(store.node, lambda _: pages.tail)
    note = tree.checkpoint(state.genesis.origin, state.size).sign(draft.key)
    # A reset moves the times of earlier entries, so the next write must index them again.
    reset = len(state.clock_resets) > len(head.state.clock_resets)
    store.set_head(note, None if reset else draft.key.mac(digest + note))
    for seal, scores in draft.scores.items():
        store.add_seal(seal, note, scores)
    return Head(note, draft.key, state, digest, pages.tail)


LedgerArg = Ledger | PathArg


def as_ledger(ledger: LedgerArg) -> Ledger:
    """A Ledger itself, or the one at a path."""
    return ledger if isinstance(ledger, Ledger) else Ledger(ledger)
