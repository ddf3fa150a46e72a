"""Lets an `init` that was cut short be finished or cleared away by the next one.

A ledger, its key and its recovery key go to three places, and no rename covers them all. So the
genesis is first noted in the home, under the ledger's path, and the note is removed last.
"""

import hashlib
import os
import shutil
from pathlib import Path

from foreseal.ledger.admission.custody import recovery_hash
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.keyring import PRIVATE, PRIVATE_FOLDER, Keyring, home, read_key
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.codec import decode_line, encode_lines
from foreseal.schemas.frozen.events import Genesis


class Start:
    """The caller holds the lock on `folder`."""

    def __init__(self, ledger: Path) -> None:
        self.folder = home() / "starting"
        self._note = self.folder / hashlib.sha256(os.fsencode(ledger.resolve())).hexdigest()
        durable.make_folder(self.folder, mode=PRIVATE_FOLDER)

    def begin(self, genesis: Genesis) -> None:
        durable.sweep(self.folder)
        durable.replace(self._note, encode_lines([genesis]), mode=PRIVATE)

    def unfinished(self) -> Genesis | None:
        event = decode_line(self._note.read_bytes()[:-1])[0] if self._note.exists() else None
        return event if isinstance(event, Genesis) else None

    def end(self) -> None:
        self._note.unlink()

    def abandon(self, recovery_file: Path | None) -> None:
        """Deletes the keys of a ledger that never appeared."""
        if (genesis := self.unfinished()) is None:
            return
        keyring = Keyring(genesis.key)
        # A checkpoint is saved only once the ledger is in place. It must have been moved since.
        if keyring.last_note() is None:
            if recovery_file and is_recovery_key(recovery_file, genesis):
                recovery_file.unlink()
            if keyring.folder.exists():
                shutil.rmtree(keyring.folder)
        self.end()


def is_recovery_key(path: Path, genesis: Genesis) -> bool:
    try:
        return path.is_file() and recovery_hash(str(read_key(path).public)) == genesis.recovery
    except Invalid:
        return False
