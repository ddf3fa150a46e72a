"""A ledger that can be written to, and the order in which a commit becomes durable."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from threading import RLock

from foreseal.ledger.admission.admit import refold
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, leaf_hashes, split_lines
from foreseal.ledger.log.keys import PrivateKey
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.prepare.draft import Draft, Head
from foreseal.ledger.replay import replay
from foreseal.ledger.storage import indexes
from foreseal.ledger.storage.keyring import Keyring, locked
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import ForesealError, Invalid, Refused
from foreseal.schemas.frozen.codec import decode_line
from foreseal.schemas.frozen.events import Genesis
from foreseal.schemas.frozen.times import DAY, SECOND, brief, from_datetime, micros, stamp

Clock = Callable[[], datetime]

MAX_BEHIND = 300 * SECOND
MAX_AHEAD = 400 * DAY


def host_clock() -> datetime:
    return datetime.now(UTC)


class Ledger:
    """A ledger file. Passing one in place of a path saves reloading its state for each write.

    `confirm_clock` accepts a clock that is more than 400 days past the last event.
    """

    def __init__(
        self, path: PathArg, *, clock: Clock = host_clock, confirm_clock: bool = False
    ) -> None:
        self.path = Path(path)
        self.store = Store.open(self.path)
        self.clock = clock
        self.confirm_clock = confirm_clock
        self._head: Head | None = None
        self._version = 0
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
        return Keyring(self.genesis.key)

    @contextmanager
    def writing(
        self, *, dry_run: bool = False, new_key: PrivateKey | None = None
    ) -> Iterator[Draft]:
        """Appends all of the draft's events, signed and durable, or none of them.

        Under the key's lock: commit, then save the checkpoint beside the key, and only then return.
        A crash in between leaves the ledger ahead of the saved checkpoint, which is safe.
        With `new_key` the key in force is not needed, and the draft must rotate to the new one.
        """
        keyring = self.keyring
        if not keyring.folder.is_dir():
            raise self._keyless()
        with self._turn, locked(keyring.folder):
            # A draft changes the state in place, so a failure must leave none behind.
            head, self._head = self._head, None
            with self.store.transaction(keep=not dry_run), ExitStack() as cleanup:
                # The number changes whenever another connection has written to the file.
                version = self.store.one("PRAGMA data_version")
                if head is None or version != self._version or new_key:
                    head = self._load_head(new_key)
                saved = self._require_latest(head)
                draft = Draft(self.store, head, self._now(head), cleanup)
                yield draft
                if dry_run:
                    return
                if draft.state.size > draft.first:
                    head = draft.sign()
            self._settle(head, saved)
            if not new_key:
                self._head, self._version = head, version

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
        self.store.require_own_tables()
        note = self.store.note()
        key = new_key or self.keyring.signer_of(note)
        if key is None:
            raise self._keyless()
        head = self._indexed_head(note, key)
        if head is None:
            history = replay(self.store)
            digest = indexes.rebuild(self.store, history)
            self.store.run("UPDATE head SET tag = ?", key.mac(digest + note))
            head = Head(note, key, history.state, digest, history.pages.tail)
        return head

    def _indexed_head(self, note: bytes, key: PrivateKey) -> Head | None:
        """The head from the indexes and the last page, if they are those of this checkpoint."""
        rows, digest = indexes.folded_rows(self.store)
        if self.store.one("SELECT tag FROM head") != key.mac(digest + note):
            return None
        checkpoint = Checkpoint.open(note, key.public)
        size = checkpoint.size
        last_page = split_lines(self.store.page((size - 1) // PAGE))
        if len(last_page) != (size - 1) % PAGE + 1:
            return None
        leaves = leaf_hashes(last_page)
        tree = Tree(self.store.node, lambda _: leaves)
        # This proof rests on the last page's own lines, and on the nodes that an append builds on.
        if (
            not tree.includes(leaves[-1], size - 1, checkpoint)
            or tree.root(size) != checkpoint.root
        ):
            return None
        last, _ = decode_line(last_page[-1])
        assert last is not None
        state, _ = refold(indexes.decode_folded(rows), size)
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
            f"lost, start a successor with `foreseal init NEW --succeeds {self.path}`."
        )

    def _keyless(self) -> Refused:
        saved, own = self.keyring.last_signed(), Checkpoint.claimed_by(self.store.note())
        # A copy from before a rotation names a key that has been deleted since.
        if saved and saved.size > own.size:
            return self._stale(saved, own)
        return Refused(
            f"{self.path} is read-only here: its private key is not in {self.keyring.folder}. "
            "Copy that folder from the machine that has it, or point FORESEAL_HOME at its home. "
            f"If the key is lost, use `foreseal rotate {self.path} --recovery-key FILE`."
        )

    def _now(self, head: Head) -> int:
        now, last = from_datetime(self.clock()), head.state.recorded
        times = f"says {brief(stamp(now))}, and the last event was recorded {brief(stamp(last))}"
        if now < last - MAX_BEHIND:
            raise Refused(f"This machine's clock {times}. Set the clock right, then try again.")
        if now > last + MAX_AHEAD and not self.confirm_clock:
            raise Refused(
                f"This machine's clock {times}, over 400 days earlier. No later event could go "
                "back from that time. If the clock is right, add --confirm-clock."
            )
        return max(now, last + 1)


LedgerArg = Ledger | PathArg


def as_ledger(ledger: LedgerArg) -> Ledger:
    return ledger if isinstance(ledger, Ledger) else Ledger(ledger)
