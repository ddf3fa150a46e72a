"""The receipts that an entrant keeps on this machine. None is ever replaced."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock

from foreseal.ledger.evidence.receipts import Receipt, file_stem, write_receipt
from foreseal.ledger.log.proofs import Proof
from foreseal.ledger.storage import durable
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.codec import decode_line
from foreseal.schemas.frozen.events import Entry


class SavedReceipts:
    """A folder with a file for each event. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._saving = folder, Lock()

    def path(self, forecaster: str, index: int, line: bytes) -> Path:
        """An event's file. It has a hash too if a rewritten log gave that index twice."""
        path = self.folder / f"{file_stem(forecaster)}-{index}.tlog-proof"
        second = path.with_stem(f"{path.stem}-{hashlib.sha256(line).hexdigest()[:12]}")
        taken = (proof := _proof_in(path)) and proof.extra != line
        return second if taken or second.exists() else path

    def save(self, forecaster: str, held: Receipt) -> None:
        """Writes a receipt, unless its event has one here."""
        with self._saving:
            durable.make_folder(self.folder, mode=durable.PRIVATE_FOLDER)
            line = Proof.parse(held.data).extra or b""
            write_receipt(held, self.path(forecaster, held.index, line))

    def entries(self, forecaster: str) -> Iterator[Path]:
        """The files of a forecaster's forecasts and withdrawals."""
        for path in sorted(self.folder.glob(f"{file_stem(forecaster)}-*.tlog-proof")):
            event = decode_line(proof.extra or b"")[0] if (proof := _proof_in(path)) else None
            if isinstance(event, Entry) and event.forecaster == forecaster:
                yield path


def _proof_in(path: Path) -> Proof | None:
    """None if the file is missing, or was cut off."""
    with suppress(FileNotFoundError, Invalid):
        return Proof.parse(path.read_bytes())
    return None
