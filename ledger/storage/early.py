"""Lets a command hash its source on another core, while it loads the code that will read it."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from foreseal.ledger.storage.blocks import head_start
from foreseal.ledger.storage.folder import Folder
from foreseal.schemas.errors import ForesealError


def hashing_early(path: Path) -> AbstractContextManager[None]:
    """Gives a source's first replay a head start. Any fault in it is left for that to find."""
    try:
        if path.is_dir():
            return head_start(path, Folder(path).parts())
        from foreseal.ledger.storage.chunks import Chunks

        (ledger := Chunks.open(path)).require_own_tables()
        return head_start(path, ledger.parts(ledger.stored()))
    except (ForesealError, OSError):
        return nullcontext()
