"""Writes a seal's snapshot. The folder appears whole or not at all, and replaces no other."""

import hashlib
import os
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from foreseal.ledger.evidence.embargo import embargo_file
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, split_lines
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.replay import History
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.snapshot import (
    ATTRIBUTES,
    CHECKPOINT,
    EMBARGO,
    FILE_EVENTS,
    README,
    SCORES,
    SUMS,
    TEXTS,
    Snapshot,
    event_file,
    sums_file,
)
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.events import Seal
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.progress import advance

_README = """\
# {name}

A Foreseal snapshot of `{origin}`: {events:,} events, sealed {when} by the maintainer's clock.

To check the log and recompute every score, run this here:

    foreseal verify . --key KEY

Take KEY from the maintainer's own site or announcement. This folder says that it is
`{key}`,
but a forger could say the same of another key.

Without Foreseal, you can check that the files are the sealed ones:

    sha256sum --check SHA256SUMS
    sha256sum SHA256SUMS

The second command must print the hash that the maintainer published. This folder's is
`{sha256}`.
"""


_EMBARGOED = """
## Under embargo

The events and texts are held back, so the commands above can check only the signature and
`scores.json`'s hash. Keep this folder. When the full snapshot is out, run:

    foreseal verify FULL --since THIS_FOLDER
"""


def check_destination(folder: Path) -> None:
    """Refuses, before a new seal is recorded, a place that its snapshot could not take."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise Refused(f"{folder} already exists, and was left as it is. Name a new folder: --out.")
    parent = next(parent for parent in folder.absolute().parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise Refused(f"{folder} cannot be made: {parent} is not a writable folder. Use --out.")


def write_snapshot(
    history: History,
    store: Store,
    index: int,
    seal: Seal,
    folder: Path,
    *,
    embargo: bool | None = None,
) -> str:
    """Returns the seal's hash. `history` is a replay of the store, at least up to the seal.

    An embargoed folder gains its events only if `embargo` is False.
    """
    note, scores = stored_seal(history, store, index, seal)
    folder = folder.absolute()
    durable.make_folder(folder.parent)
    scratch = durable.scratch_beside(folder)
    try:
        scratch.mkdir()
        if embargo:
            durable.write_new(
                scratch / EMBARGO, [embargo_file(history, store.tree(), index, seal.name)]
            )
        else:
            (scratch / "events").mkdir()
            held = history.texts() | _texts_in(folder, history)
            texts = (t for t in held.values() if history.text_hashes[t.hash] < index)
            durable.write_new(scratch / TEXTS, (msgspec.json.encode(t) + b"\n" for t in texts))
        digests = [
            _write_hashed(None if embargo else scratch / name, content)
            for name, content in _event_files(store, index + 1)
        ]
        sums = sums_file(digests, _write_hashed(scratch / SCORES, iter([scores])))
        sha256 = _write_hashed(scratch / SUMS, iter([sums]))
        readme = _README.format(
            name=seal.name,
            origin=history.state.genesis.origin.replace("`", "'"),
            events=index + 1,
            when=brief(seal.recorded),
            key=history.key_at(index).replace("`", "'"),
            sha256=sha256,
        )
        readme += _EMBARGOED if embargo else ""
        durable.write_new(scratch / CHECKPOINT, [note])
        durable.write_new(scratch / README, [readme.encode()])
        durable.write_new(scratch / ATTRIBUTES, [b"* -text\n"])
        if not embargo:
            durable.sync_folder(scratch / "events")
        durable.sync_folder(scratch)
        _put_in_place(scratch, folder, embargo)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return sha256


def _texts_in(folder: Path, history: History) -> dict[str, Text]:
    """A restored ledger may lack texts of which the folder that it rewrites has the last copy."""
    found = (text for _, text in Snapshot(folder).texts()) if (folder / SUMS).is_file() else ()
    return {t.hash: t for t in found if isinstance(t, Text) and t.intact and history.keeps(t)}


def stored_seal(history: History, store: Store, index: int, seal: Seal) -> tuple[bytes, bytes]:
    """The checkpoint and scores that were stored with a seal, checked against the log."""
    note = store.one("SELECT CAST(checkpoint AS BLOB) FROM seals WHERE name = ?", seal.name)
    scores = store.scores(seal.name)
    if not note or not scores:
        raise Refused(
            f"{store.path} has the seal {seal.name!r} in its log, but not that seal's scores and "
            f"checkpoint. `foreseal restore {store.path} --from SNAPSHOT` can supply them."
        )
    # A seal that is newer than the replay was stored a moment ago, under the writer's lock.
    tree = history.tree if index < history.state.size else store.tree()
    expected = tree.checkpoint(history.state.genesis.origin, index + 1)
    with suppress(Invalid):
        checkpoint = Checkpoint.open(note, PublicKey.parse(history.key_at(index)))
        if checkpoint == expected and hashlib.sha256(scores).hexdigest() == seal.scores:
            return note, scores
    raise Invalid(f"{store.path}, table seals: the row {seal.name!r} is not what was sealed.")


def _event_files(store: Store, size: int) -> Iterator[tuple[str, Iterator[bytes]]]:
    def pages(first: int) -> Iterator[bytes]:
        for start in range(first, min(first + FILE_EVENTS, size), PAGE):
            advance("Writing the snapshot", min(start + PAGE, size), size)
            lines = store.page(start // PAGE)
            if size - start < PAGE:
                lines = b"\n".join([*split_lines(lines)[: size - start], b""])
            yield lines

    for first in range(0, size, FILE_EVENTS):
        yield event_file(first // FILE_EVENTS), pages(first)


def _write_hashed(path: Path | None, content: Iterator[bytes]) -> str:
    """With no path, it only hashes."""
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        for part in content:
            digest.update(part)
            yield part

    if path is None:
        deque(hashed(), 0)
    else:
        durable.write_new(path, hashed())
    return digest.hexdigest()


def _put_in_place(scratch: Path, folder: Path, embargo: bool | None) -> None:
    if not (folder / SUMS).is_file():
        check_destination(folder)
        if folder.exists():
            folder.rmdir()
        durable.move(scratch, folder)
        return
    if (folder / SUMS).read_bytes() != (scratch / SUMS).read_bytes():
        raise Refused(f"{folder} holds a different snapshot, and was left as it is. Use --out.")
    if embargo and (folder / "events").exists():
        raise Refused(
            f"{folder} already shows its events. Write the embargoed one to another --out."
        )
    if embargo is None and Snapshot(folder).embargoed:
        raise Refused(
            f"{folder} is under embargo. Add --embargo to keep it so, or --no-embargo to reveal "
            "every forecast there."
        )
    # The same snapshot: mend its files, and keep any cosignatures and timestamps that it has.
    if not embargo:
        (folder / "events").mkdir(exist_ok=True)
    for path in sorted(scratch.rglob("*")):
        target = folder / path.relative_to(scratch)
        cosigned = path.name == CHECKPOINT and target.is_file()
        if path.is_file() and not (cosigned and target.read_bytes().startswith(path.read_bytes())):
            durable.move(path, target)
    if not embargo:
        (folder / EMBARGO).unlink(missing_ok=True)
