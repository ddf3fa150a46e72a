"""Lists a log's seals, each with its hash and its outside evidence."""

import hashlib
from collections.abc import Iterable

from msgspec import structs

from foreseal.ledger.evidence.attestations import Examiner, examine_seals
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.read.opening import SourceArg, load
from foreseal.ledger.replay import History
from foreseal.ledger.storage.snapshot import FILE_EVENTS, sums_file
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Invalid
from foreseal.schemas.progress import advance
from foreseal.schemas.results.verification import Seals


def seals(
    source: SourceArg, *, witnesses: Iterable[str] = (), timestamp_root: PathArg | None = None
) -> Seals:
    """The seals in log order. Evidence is `checked` only against the keys and root given here."""
    examiner, history = Examiner(witnesses, timestamp_root), load(source)
    found, hashes = examine_seals(history, examiner), seal_hashes(history)
    if examiner.problems:
        raise Invalid(f"{history.source.path} holds false evidence.", examiner.problems)
    return Seals(tuple(structs.replace(seal, sha256=hashes[seal.name]) for seal in found))


def seal_hashes(history: History) -> dict[str, str]:
    """Name → the SHA-256 of that seal's SHA256SUMS, from one pass over the log."""
    hashes: dict[str, str] = {}
    full: list[str] = []
    digest, done = hashlib.sha256(), 0
    page: list[bytes] = []
    for name, (index, seal) in history.state.seals.items():
        while done <= index:
            if done and done % FILE_EVENTS == 0:
                full.append(digest.hexdigest())
                digest = hashlib.sha256()
            if done % PAGE == 0:
                page = history.page(done // PAGE)
            lines = page[done % PAGE :][: index + 1 - done]
            digest.update(b"\n".join([*lines, b""]))
            done += len(lines)
            advance("Hashing seals", done, history.state.size)
        sums = sums_file([*full, digest.hexdigest()], seal.scores)
        hashes[name] = hashlib.sha256(sums).hexdigest()
    return hashes
