"""Writes receipts to files. A receipt is evidence, so none is ever written over."""

import re
from collections.abc import Sequence
from pathlib import Path

from foreseal.ledger.evidence.receipts import Receipt, receipts
from foreseal.ledger.read.opening import SourceArg
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import tag_of
from foreseal.schemas.progress import advance


def write_receipts(source: SourceArg, indexes: Sequence[int], *, out: PathArg) -> list[Path]:
    """A file for each event, named FORECASTER-INDEX.tlog-proof. Repeating it changes nothing."""
    durable.make_folder(Path(out))
    paths = []
    for issued in receipts(source, indexes):
        owner = getattr(issued.event, "forecaster", None) or tag_of(issued.event)
        paths.append(
            Path(out, f"{re.sub(r'[^0-9A-Za-z]', '_', owner)[:80]}-{issued.index}.tlog-proof")
        )
        write_receipt(issued, paths[-1])
        advance("Writing receipts", len(paths), len(indexes))
    return paths


def write_receipt(issued: Receipt, path: Path) -> None:
    if not path.exists() or issued.data.startswith(found := path.read_bytes()):
        # It is not synced: the log can give it again, and a cut-off file is completed here.
        path.write_bytes(issued.data)
    elif found.split(b"\n")[:3] != issued.data.split(b"\n")[:3]:
        raise Refused(f"{path} is not this event's receipt, and was left as it is. Name another.")
