"""What this machine keeps outside a ledger: its private keys and last signed checkpoint."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import PrivateKey, PublicKey
from foreseal.ledger.log.notes import Note
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.durable import PRIVATE, PRIVATE_FOLDER
from foreseal.schemas.errors import Invalid

RECOVERY_FILE = "recovery.secret"


def home() -> Path:
    """The folder in which this machine keeps its keys."""
    return Path(os.environ.get("FORESEAL_HOME") or click.get_app_dir("foreseal")).expanduser()


def read_key(path: Path) -> PrivateKey:
    """Reads a private key's file."""
    try:
        return PrivateKey.parse(path.read_text("utf-8-sig", "replace").strip())
    except Invalid as error:
        raise Invalid(f"{path} is not a private key: {error.summary}.") from None


def write_key(path: Path, key: PrivateKey) -> None:
    """Writes a private key to a file that only its owner can read."""
    durable.sweep(path.parent, path.name)
    durable.replace(path, f"{key.secret()}\n".encode(), mode=PRIVATE)
    durable.keep_out_of_git(path)


class Keyring:
    """One ledger's folder under a home. It is named for the first key, so copies share it."""

    def __init__(self, first_key: str, *, under: Path | None = None) -> None:
        root, name = under or home(), PublicKey.parse(first_key).point[:10].hex()
        self.first_key = first_key
        self.folder = root / "ledgers" / name
        # Apart from the folder, so that copying or deleting that does not take it along.
        self.recovery_file = root / "recovery" / name / RECOVERY_FILE

    def recovery_key_here(self) -> Path | None:
        """The recovery key, if it is still where an `init` that was told no other place put it."""
        return next(filter(Path.is_file, [self.recovery_file, self.folder / RECOVERY_FILE]), None)

    def create(self) -> None:
        """Makes the folder."""
        durable.make_folder(self.folder, mode=PRIVATE_FOLDER)

    def save_key(self, key: PrivateKey) -> None:
        """Stores a private key."""
        self.create()
        write_key(self._path(key.public.id), key)

    def private_keys(self) -> list[PrivateKey]:
        """Every signing key that is here."""
        return [read_key(path) for path in sorted(self.folder.glob("*.key"))]

    def holds(self, key: str) -> bool:
        """Whether the private half of a key is here."""
        path = self._path(PublicKey.parse(key).id)
        return path.is_file() and str(read_key(path).public) == key

    def forget(self, keys: Iterable[str]) -> None:
        """Deletes those of these keys that are here. The caller holds the lock."""
        for key in filter(self.holds, keys):
            self._path(PublicKey.parse(key).id).unlink()
            durable.sync_folder(self.folder)

    def signer_of(self, note: bytes) -> PrivateKey | None:
        """The private key that a checkpoint names. The caller checks the signature."""
        for signature in Note.parse(note).signatures:
            if self._path(signature.key_id).is_file():
                return read_key(self._path(signature.key_id))
        return None

    def last_note(self) -> bytes | None:
        """The last checkpoint that is known here to have been signed, with its signature."""
        path = self.folder / "checkpoint"
        try:
            Checkpoint.claimed_by(note := path.read_bytes())
        except FileNotFoundError:
            return None
        except Invalid as error:
            raise Invalid(
                f"{path} is damaged: {error.summary}. If you are sure that you have the newest "
                "copy of the ledger, delete that file, and the next write will save it again."
            ) from None
        return note

    def last_signed(self) -> Checkpoint | None:
        """What `last_note` says."""
        note = self.last_note()
        return None if note is None else Checkpoint.claimed_by(note)

    def remember(self, note: bytes) -> None:
        """Saves the checkpoint that was signed last."""
        durable.sweep(self.folder)
        durable.replace(self.folder / "checkpoint", note, mode=PRIVATE)

    def _path(self, key_id: bytes) -> Path:
        return self.folder / f"{key_id.hex()}.key"
