"""embargo.json: what stands in for the events in an embargoed snapshot.

It has the log's genesis and rotations, which show whose key signs, and a consistency proof from
each earlier seal, which shows a witness that the log only grew. It has no forecast.
"""

from collections.abc import Callable
from functools import partial

import msgspec
from msgspec import Struct

from foreseal.ledger.admission.admit import keys_of
from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.merkle import check_consistency, prove_consistency
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.replay import replay, source_at
from foreseal.ledger.storage.snapshot import CHECKPOINT, EMBARGO, Snapshot
from foreseal.ledger.storage.source import PathArg, Source
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.events import Genesis, Rotation
from foreseal.schemas.frozen.fields import Id, Index

MAX_EMBARGO = 1 << 23


class _Embargo(Struct, frozen=True, forbid_unknown_fields=True):
    seal: Id
    genesis: Genesis
    rotations: tuple[tuple[Index, Rotation], ...]
    # An earlier seal's size → the proof that this checkpoint extends it.
    consistency: dict[int, tuple[bytes, ...]]


class SignedLog(Struct, frozen=True):
    """A checkpoint whose signature is good, whether or not its events are at hand."""

    source: Source
    note: bytes
    checkpoint: Checkpoint
    # Every key that the log has had. The last signed the note.
    keys: list[str]
    seal: str | None
    extends: Callable[[Checkpoint], bool]


def embargo_file(history: History, tree: Tree, index: int, name: str) -> bytes:
    """The bytes of embargo.json for a seal."""
    earlier = [at + 1 for at, _ in history.state.seals.values() if at < index]
    embargo = _Embargo(
        name,
        history.state.genesis,
        tuple((at, e) for at, e in history.folded_between(0, index) if isinstance(e, Rotation)),
        {n: tuple(prove_consistency(tree.subtree, old_size=n, size=index + 1)) for n in earlier},
    )
    return msgspec.json.encode(embargo) + b"\n"


def signed_history(history: History) -> SignedLog:
    """The signed checkpoint of a log that has been replayed."""
    head, state = history.checkpoint, history.state
    seal, extends = next(reversed(state.seals), None), partial(history.tree.extends, head=head)
    return SignedLog(history.source, history.note, head, state.keys, seal, extends)


def signed_embargo(snapshot: Snapshot) -> SignedLog:
    """An embargoed snapshot's checkpoint, checked with the keys that embargo.json shows."""
    with snapshot.naming(EMBARGO):
        try:
            embargo = msgspec.json.decode(snapshot.read(EMBARGO, MAX_EMBARGO), type=_Embargo)
        except UNREADABLE as error:
            raise Invalid(f"the file cannot be read ({str(error)[:200]})") from None
        keys = keys_of([(0, embargo.genesis), *embargo.rotations])
    with snapshot.naming(CHECKPOINT):
        head = Checkpoint.open(note := snapshot.note(), PublicKey.parse(keys[-1]))

    def extends(old: Checkpoint) -> bool:
        proof = embargo.consistency.get(old.size, ())
        return old.origin == head.origin and check_consistency(
            proof, old_size=old.size, old_root=old.root, size=head.size, root=head.root
        )

    return SignedLog(snapshot, note, head, keys, embargo.seal, extends)


def signed_at(path: PathArg) -> SignedLog:
    """A ledger, a snapshot or an embargoed snapshot, checked as far as it can be."""
    source = source_at(path)
    if isinstance(source, Snapshot) and source.embargoed:
        return signed_embargo(source)
    return signed_history(replay(source))
