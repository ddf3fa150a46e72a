"""What a dishonest organiser or a forger would do to a ledger or snapshot that a test made."""

import hashlib
import shutil
from pathlib import Path

import foreseal
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import leaf_hashes, root_of, split_lines

EVENTS = "events/000000.jsonl"


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def mend_sums(folder):
    lines = [f"{sha256(folder / name)}  {name}\n" for name in (EVENTS, "scores.json")]
    (folder / "SHA256SUMS").write_text("".join(lines))


def reseal(folder, key, scores):
    """Puts in other scores, properly sealed and signed."""
    old = sha256(folder / "scores.json")
    (folder / "scores.json").write_bytes(scores)
    log = (folder / EVENTS).read_text().replace(old, sha256(folder / "scores.json")).encode()
    (folder / EVENTS).write_bytes(log)
    leaves = leaf_hashes(split_lines(log))
    checkpoint = Checkpoint(key.public.name, len(leaves), root_of(leaves))
    (folder / "checkpoint").write_bytes(checkpoint.sign(key))
    mend_sums(folder)


def take_over(ledger, copy):
    """Goes on from an old copy with the real key, by deleting the guard against forks."""
    (ledger.keyring.folder / "checkpoint").unlink()
    return foreseal.Ledger(shutil.copy(copy, "rebuilt.ledger"), clock=ledger.clock)
