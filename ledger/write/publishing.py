"""Writes a seal's snapshot. The folder appears whole or not at all, and replaces no other."""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from foreseal.ledger.evidence.embargo import embargo_file
from foreseal.ledger.history import History
from foreseal.ledger.log.hashing import PAGE, split_lines
from foreseal.ledger.storage import durable, snapshot
from foreseal.ledger.storage.store import Store
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Seal
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.openings import index_of, span_of
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.progress import advance

_README = """\
# {name}

A Foreseal snapshot of `{origin}`: {events:,} events, sealed {when} by the organiser's clock.

To check the log and recompute every score, run this here:

    foreseal verify . --key KEY

Take KEY from the organiser's own site or announcement. This folder says that it is
`{key}`,
but a forger could say the same of another key.

Without Foreseal, you can check that the files are the sealed ones:

    sha256sum --check SHA256SUMS
    sha256sum SHA256SUMS

The second command must print the hash that the organiser published. This folder's is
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
        raise Refused(
            f"{folder} already exists, and was left as it is. Name a new folder: --out.",
            code="exists",
        )
    parent = next(parent for parent in folder.absolute().parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise Refused(
            f"{folder} cannot be made: {parent} is not a writable folder. Use --out.",
            code="storage",
        )


def write_snapshot(
    history: History,
    store: Store,
    index: int,
    seal: Seal,
    folder: Path,
    *,
    embargo: bool | None = None,
) -> str:
    """Writes a seal's snapshot, and gives its hash. `history` reaches at least to the seal.

    An embargoed folder gains its events only if `embargo` is False.
    """
    note, scores = _sealed_files(history, store, index, seal.name)
    folder = folder.absolute()
    durable.make_folder(folder.parent)
    with durable.staging(folder) as new:
        if embargo:
            durable.write_new(
                new / snapshot.EMBARGO, [embargo_file(history, store.tree(), index, seal.name)]
            )
        else:
            (new / "events").mkdir()
            write_side_files(history, index, new, _texts_in(folder, history))
        digests = [
            _write_hashed(None if embargo else new / name, content)
            for name, content in _event_files(store, index + 1)
        ]
        sums = snapshot.sums_file(digests, _write_hashed(new / snapshot.SCORES, [scores]))
        sha256 = _write_hashed(new / snapshot.SUMS, [sums])
        readme = _README.format(
            name=seal.name,
            origin=history.state.genesis.origin.replace("`", "'"),
            events=index + 1,
            when=brief(seal.recorded),
            key=history.state.key_at(index).replace("`", "'"),
            sha256=sha256,
        )
        # A checkpoint that is there already may have gained cosignatures, and then it stays.
        kept = folder / snapshot.CHECKPOINT
        if not (kept.is_file() and kept.read_bytes().startswith(note)):
            durable.write_new(new / snapshot.CHECKPOINT, [note])
        durable.write_new(new / snapshot.README, [(readme + _EMBARGOED * bool(embargo)).encode()])
        durable.write_new(new / snapshot.ATTRIBUTES, [b"* -text\n"])
        if not embargo:
            durable.sync_folder(new / "events")
        durable.sync_folder(new)
        _make_way(folder, sums, embargo)
        durable.swap_in(new, folder, () if embargo else [snapshot.MORE_TEXTS])
        if not embargo:
            (folder / snapshot.EMBARGO).unlink(missing_ok=True)
    return sha256


def write_side_files(history: History, index: int, folder: Path, more: dict[str, Text]) -> None:
    """Writes the texts and openings that the seal at an index shows. `more` has further texts."""
    withheld, holders = history.withheld(index), history.text_hashes
    texts = [text for text in (history.texts() | more).values() if holders[text.hash] < index]
    events = np.array([holders[text.hash] for text in texts], np.int64)
    hidden = np.isin(events, withheld, kind="table")
    # One rationale may have been given for a closed question and an open one together.
    unsaid = {text.text for text in compress(texts, hidden)}
    own = np.isin(events, history.committed, kind="table")
    shown = (t for t, hiding in zip(texts, own, strict=True) if not (hiding and t.text in unsaid))
    folders = set()
    for name, content in snapshot.side_files(shown, _openings(history, index, withheld)):
        folders.add(parent := (folder / name).parent)
        parent.mkdir(exist_ok=True)
        durable.write_new(folder / name, content)
    for each in folders - {folder}:
        durable.sync_folder(each)


def _openings(history: History, seal: int, withheld: Ints) -> Iterator[bytes]:
    shown = np.zeros(seal + 1, bool)
    shown[history.committed[history.committed < seal]] = True
    shown[withheld] = False
    for _, block in history.source.openings() if shown.any() else ():
        first, last = span_of(block)
        # Replay has found the indexes to rise, so none of a block's lies outside its ends.
        if last < seal and shown[first : last + 1].all():
            yield block
        elif shown[first : last + 1].any():
            lines = block.splitlines(keepends=True)
            yield b"".join(compress(lines, shown[np.minimum(list(map(index_of, lines)), seal)]))


def _sealed_files(history: History, store: Store, index: int, name: str) -> tuple[bytes, bytes]:
    # A seal that is newer than the replay was stored a moment ago, under the writer's lock.
    if name in history.state.seals:
        note, scores = history.sealed_files(name) or (None, None)
    else:
        note, scores = store.seal_note(name, index + 1), store.scores(name)
    if not note or not scores:
        raise Refused(
            f"{store.path} has the seal {name!r} in its log, but not that seal's scores and "
            f"checkpoint. `foreseal restore {store.path} --from SNAPSHOT` can supply them.",
            code="not-found",
        )
    return note, scores


def _texts_in(folder: Path, history: History) -> dict[str, Text]:
    """A restored ledger may lack texts of which the folder that it rewrites has the last copy."""
    found = (
        (text for _, text in snapshot.Snapshot(folder).texts())
        if (folder / snapshot.SUMS).is_file()
        else ()
    )
    return {t.hash: t for t in found if isinstance(t, Text) and t.intact and history.keeps(t)}


def _event_files(store: Store, size: int) -> Iterator[tuple[str, Iterator[bytes]]]:
    def pages(first: int) -> Iterator[bytes]:
        for start in range(first, min(first + snapshot.FILE_EVENTS, size), PAGE):
            advance("Writing the snapshot", min(start + PAGE, size), size)
            lines = store.page(start // PAGE)
            if size - start < PAGE:
                lines = b"\n".join([*split_lines(lines)[: size - start], b""])
            yield lines

    for first in range(0, size, snapshot.FILE_EVENTS):
        yield snapshot.event_file(first // snapshot.FILE_EVENTS), pages(first)


def _write_hashed(path: Path | None, content: Iterable[bytes]) -> str:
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


def _make_way(folder: Path, sums: bytes, embargo: bool | None) -> None:
    """Refuses any folder but an empty one, or the same snapshot, whose files are then mended."""
    if not (folder / snapshot.SUMS).is_file():
        check_destination(folder)
        if folder.exists():
            folder.rmdir()
    elif (folder / snapshot.SUMS).read_bytes() != sums:
        raise Refused(
            f"{folder} holds a different snapshot, and was left as it is. Use --out.", code="exists"
        )
    elif embargo and (folder / "events").exists():
        raise Refused(
            f"{folder} already shows its events. Write the embargoed one to another --out.",
            code="exists",
        )
    elif embargo is None and snapshot.Snapshot(folder).embargoed:
        raise Refused(
            f"{folder} is under embargo. Add --embargo to keep it so, or --no-embargo to reveal "
            "every forecast there.",
            code="embargoed",
        )
