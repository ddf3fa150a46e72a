"""Replaces the signing key, on the authority of the key in force or of the recovery key."""

from pathlib import Path

from msgspec import Struct

from foreseal.ledger.admission.custody import endorsement_message, recovery_hash, rotation_message
from foreseal.ledger.log.keys import PrivateKey, to_base64
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.durable import PRIVATE
from foreseal.ledger.storage.keyring import read_key
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.writer import Ledger, LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Rotation

# In the key's folder while a rotation is under way: the public half of its new key.
_UNDER_WAY = "rotating"


class Rotated(Struct, frozen=True):
    """The new signing key, and the one that it replaced."""

    key: str
    retired: str
    # Of the rotation's event.
    index: int
    # False where an earlier call had recorded the rotation, and this one only finished it.
    new: bool
    # False where this machine had no saved checkpoint, and so could not have noticed a stale copy.
    guarded: bool


def rotate_key(ledger: LedgerArg, *, recovery_key: PathArg | None = None) -> Rotated:
    """Makes a new signing key, records it, and deletes the old one from this machine.

    With the file `recovery_key`, neither the old key nor anything else in the home is needed.
    """
    ledger = as_ledger(ledger)
    keyring, key = ledger.keyring, PrivateKey.generate(ledger.genesis.origin)
    recovery = None if recovery_key is None else _recovery_key(ledger, Path(recovery_key))
    if recovery:
        keyring.create()
    marker = keyring.folder / _UNDER_WAY
    with ledger.writing(new_key=key if recovery else None, behind="keep the log's time") as draft:
        state, guarded = draft.state, keyring.last_note() is not None
        earlier = marker.read_text("utf-8") if marker.exists() else None
        last = ledger.store.event(state.size - 1)
        recorded = (
            isinstance(last, Rotation)
            and last.key == earlier
            and (last.recovery_key is None) == (recovery is None)
            and keyring.holds(last.key)
        )
        if not recorded:
            # A key that never reached the log is not used again: it may have leaked since.
            keyring.forget([earlier] if earlier and earlier not in state.keys else [])
            durable.replace(marker, str(key.public).encode(), mode=PRIVATE)
            keyring.save_key(key)
            draft.add([_rotation(draft, key, recovery)])
            draft.key = key
        rotated = Rotated(state.keys[-1], state.keys[-2], state.size - 1, not recorded, guarded)
    marker.unlink(missing_ok=True)
    return rotated


def _recovery_key(ledger: Ledger, path: Path) -> PrivateKey:
    if not path.is_file():
        raise Refused(
            f"{path} is not a file. Name the file that `init` wrote the recovery key to.",
            code="not-found",
        )
    key = read_key(path)
    if recovery_hash(str(key.public)) != ledger.genesis.recovery:
        raise Refused(
            f"{path} is not the recovery key of {ledger.path}. Use the one that `init` made with "
            "this ledger.",
            code="no-key",
        )
    return key


def _rotation(draft: Draft, key: PrivateKey, recovery: PrivateKey | None) -> Rotation:
    state, new = draft.state, str(key.public)
    endorsed = endorsement_message(state.genesis.origin, state.genesis.recovery)
    authorised = rotation_message(state.size, state.keys[-1], new)
    return Rotation(
        recorded=draft.recorded,
        key=new,
        endorsement=to_base64(key.sign(endorsed)),
        authorisation=to_base64((recovery or draft.key).sign(authorised)),
        recovery_key=str(recovery.public) if recovery else None,
    )
