"""What a successor ledger takes from the one that it follows."""

import re

from msgspec import Struct

from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.notes import Note
from foreseal.ledger.read.opening import SourceArg, load
from foreseal.ledger.storage.keyring import Keyring
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.rules import Rules


class Succession(Struct, frozen=True):
    origin: str
    rules: Rules
    # The old log's last signed checkpoint.
    note: str


def succession(old: SourceArg, origin: str | None) -> Succession:
    """Names the last checkpoint known to have been signed, so that a lost tail is not hidden."""
    history = load(old)
    genesis, keyring = history.state.genesis, Keyring(history.state.genesis.key)
    if origin == genesis.origin:
        raise Refused(
            f"A successor cannot also be called {origin}: two histories under one name are a "
            "fork. Give another --origin, or none."
        )
    note = keyring.last_note()
    if note is None or history.tree.extends(Checkpoint.claimed_by(note), history.checkpoint):
        note = own_note(history.note, history.state.keys[-1])
    if origin is None:
        counted = genesis.succeeds and re.fullmatch("(.*)/part-([0-9]+)", genesis.origin)
        stem, number = (counted[1], int(counted[2])) if counted else (genesis.origin, 1)
        origin = f"{stem}/part-{number + 1}"
    return Succession(origin, history.state.rules, note.decode())


def own_note(note: bytes, key: str) -> bytes:
    """A checkpoint as the log signed it, without the cosignatures that a snapshot may have."""
    parsed, signer = Note.parse(note), PublicKey.parse(key)
    own = next(signature for signature in parsed.signatures if signature.names(signer))
    return bytes(Note(parsed.unverified_text, (own,)))
