"""A witness cosigns a snapshot only if it extends all that they have cosigned for that origin.

witness/key                     the private key, in the Foreseal home
witness/LOG/SIZE.checkpoint     each checkpoint that was cosigned, and in `keys` the log's keys
witness/LOG/refused-ROOT/       a checkpoint that was refused, beside the one that it contradicts
"""

import hashlib
from pathlib import Path

from foreseal.intake.times import Clock, host_clock
from foreseal.ledger.evidence.embargo import SignedLog, signed_at
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.cosignatures import claimed_seconds, cosignature, is_cosigned
from foreseal.ledger.log.keys import WITNESS_KEY, PrivateKey, is_key_name, typed_key
from foreseal.ledger.log.notes import MAX_SIGNATURES, Note, Signature
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.database import locked
from foreseal.ledger.storage.durable import PRIVATE_FOLDER
from foreseal.ledger.storage.keyring import home, read_key, write_key
from foreseal.ledger.storage.snapshot import CHECKPOINT, Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import MAX_ID
from foreseal.schemas.frozen.times import SECOND, stamp
from foreseal.schemas.results.verification import Cosignature


def witness_key(name: str | None = None) -> str:
    """This machine's public witness key. The first call must give a name, and makes the key."""
    path = home() / "witness" / "key"
    if name is not None:
        if not is_key_name(name) or len(name) > MAX_ID:
            raise Refused(f"A witness's name has 1 to {MAX_ID} characters, and no space or +.")
        durable.make_folder(path.parent, mode=PRIVATE_FOLDER)
        with locked(path.parent):
            if not path.exists():
                write_key(path, PrivateKey.generate(name, WITNESS_KEY))
    public = _own_key().public
    if name not in (None, public.name):
        raise Refused(f"You are the witness {public.name} here. Use another FORESEAL_HOME.")
    return str(public)


def cosign(snapshot: PathArg, *, key: str | None = None, clock: Clock = host_clock) -> Cosignature:
    """Adds a cosignature to a snapshot's checkpoint. `key` is needed the first time for a log."""
    own, folder = _own_key(), Snapshot.at(snapshot)
    signed = signed_at(folder.path)
    head, note = signed.checkpoint, Note.parse(signed.note)
    if key is not None and str(typed_key(key, "--key")) not in signed.keys:
        raise Refused(
            f"{folder.path} is signed by another key, {signed.keys[-1]}.", code="wrong-log"
        )
    others = tuple(line for line in note.signatures if not line.names(own.public))
    if len(others) >= MAX_SIGNATURES:
        raise Refused(
            f"{folder.path} has {MAX_SIGNATURES} signatures already, which is the limit.",
            code="too-large",
        )
    memory = home() / "witness" / hashlib.sha256(head.origin.encode()).hexdigest()[:20]
    with locked(memory.parent):
        line = _given_before(memory, head, own)
        if line is None:
            _require_one_history(memory, signed, pinned=key is not None)
            line = cosignature(head.text, own, int(clock().timestamp()))
            # It is remembered before it is handed over, so no crash lets a fork be cosigned.
            durable.make_folder(memory, mode=PRIVATE_FOLDER)
            durable.replace(memory / "keys", "\n".join(signed.keys).encode())
            kept = Note(head.text, (*others, line))
            durable.replace(memory / f"{head.size}.checkpoint", bytes(kept))
        if line not in note.signatures:
            durable.replace(folder.path / CHECKPOINT, bytes(Note(head.text, (*others, line))))
    time = stamp((claimed_seconds(line) or 0) * SECOND)
    return Cosignature(own.public.name, time, True, str(own.public))


def _own_key() -> PrivateKey:
    path = home() / "witness" / "key"
    if not path.exists():
        raise Refused(
            "You have no witness key yet. Make one: `foreseal witness-key NAME`.", code="no-key"
        )
    return read_key(path)


def _given_before(memory: Path, head: Checkpoint, own: PrivateKey) -> Signature | None:
    path = memory / f"{head.size}.checkpoint"
    lines = Note.parse(path.read_bytes()).signatures if path.exists() else ()
    return next((line for line in lines if is_cosigned(head.text, line, own.public)), None)


def _require_one_history(memory: Path, signed: SignedLog, *, pinned: bool) -> None:
    head, path = signed.checkpoint, signed.source.path
    sizes = sorted(int(seen.stem) for seen in memory.glob("[0-9]*.checkpoint"))
    if not sizes:
        if not pinned:
            raise Refused(
                f"You have not cosigned for {head.origin} before, and anyone can use that name. "
                "Add --key with the key that its organiser published."
            )
        return
    keys = (memory / "keys").read_text("utf-8").split("\n")
    if not set(keys) & set(signed.keys):
        raise Refused(
            f"{path} is not the {head.origin} that you know, whose key is {keys[-1]}.",
            code="wrong-log",
        )
    size = max((size for size in sizes if size <= head.size), default=sizes[-1])
    note = (memory / f"{size}.checkpoint").read_bytes()
    if head.size < size or (size < sizes[-1] and signed.extends(Checkpoint.claimed_by(note))):
        note = (memory / f"{sizes[-1]}.checkpoint").read_bytes()
        cause = f"has fewer events than the {sizes[-1]:,} that you cosigned: it is older, or a fork"
    elif not signed.extends(Checkpoint.claimed_by(note)):
        cause = f"is a fork: it does not begin with the {size:,} events that you cosigned"
        if signed.source.embargoed:
            cause += ", as far as its embargo.json shows"
    elif keys[-1] not in signed.keys:
        cause = "is signed by a key that the log has replaced"
    else:
        return
    evidence = memory / f"refused-{head.root[:8].hex()}"
    durable.make_folder(evidence)
    durable.replace(evidence / "cosigned.checkpoint", note)
    durable.replace(evidence / "offered.checkpoint", signed.note)
    raise Refused(
        f"Not cosigned: {path} {cause}. Both signed checkpoints are in {evidence}. "
        "Keep the snapshot with them.",
        code="fork",
    )
