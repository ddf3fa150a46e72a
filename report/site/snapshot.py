"""Puts a verified snapshot in the site, and the downloads that are made from it.

Pages are made from what that copy holds, so none can show an alias, an erased text, a hidden value
or a later event.
"""

import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from msgspec import inspect, structs

from foreseal.ledger.evidence.attestations import EvidenceChecker, evidence_in_log
from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import from_base64
from foreseal.ledger.log.notes import MAX_SIGNATURES, Note, Signature
from foreseal.ledger.replay import load, replay, source_at
from foreseal.ledger.storage.snapshot import (
    CHECKPOINT,
    MAX_SCORES,
    MORE_TEXTS,
    NAMES,
    OPENINGS,
    TEXTS,
    TOKENS,
    Snapshot,
)
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.ledger.verify.checklist import verify
from foreseal.ledger.write.publishing import write_side_files, write_snapshot
from foreseal.report.site.data import SiteData
from foreseal.report.site.numbers import TABLES_PER_PAGE
from foreseal.report.words.text import as_csv
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.judging import AXES
from foreseal.schemas.frozen.scores import NumberTable
from foreseal.schemas.results.boards import Board
from foreseal.schemas.results.statistics import Uncertainty
from foreseal.schemas.results.tabular import with_names
from foreseal.schemas.results.verification import Verification
from foreseal.scoring.frozen.figures import FIGURES, STANDARD_FIGURES

SNAPSHOT = "snapshot"
# Large enough that a thread which compresses seldom waits for the interpreter.
_PIECE = 16 << 20
_Ranked = TypeVar("_Ranked", bound=Board | Uncertainty | NumberTable)


def publish_snapshot(
    source: Path, site: Path, witnesses: Iterable[str], timestamp_root: PathArg | None
) -> tuple[History, Verification]:
    """Copies a source's latest snapshot into the site, if it verifies."""
    opened, folder = source_at(source), site / SNAPSHOT
    # Read once, since `witnesses` may be an iterator.
    keys = [str(key) for key in EvidenceChecker(witnesses).witnesses]
    if isinstance(opened, Store):
        _write_latest(opened, folder, EvidenceChecker(keys))
    elif opened.embargoed:
        raise Refused(
            f"{source} is under embargo, and a site would show every forecast. When it is time, "
            "repeat `foreseal seal` with --no-embargo, and build the site from that snapshot.",
            code="embargoed",
        )

    check = partial(verify, witnesses=keys, timestamp_root=timestamp_root, quorum=0)
    verification = check(folder if isinstance(opened, Store) else source)
    if verification.status == "failed":
        raise Invalid(
            f"{source} does not verify, so no site was built. `foreseal verify {source}` gives "
            "the whole checklist.",
            verification.problems[:10],
        )
    if isinstance(opened, Store):
        return load(folder), verification
    history = _copy(opened, folder)
    # A source may hold openings that are not due. The copy lacks them, and so must the pages.
    at_hand = history.entries.index[~history.entries.hidden]
    if np.isin(history.withheld(history.state.size - 1), at_hand).any():
        return load(folder), check(folder)
    return history, verification


def _write_latest(store: Store, folder: Path, checker: EvidenceChecker) -> None:
    history = replay(store)
    if not history.state.seals:
        raise Refused(
            f"{store.path} has no seal yet, and a site shows only what is sealed. "
            f"Run `foreseal seal {store.path} NAME` first."
        )
    index, seal = next(reversed(history.state.seals.values()))
    if seal.embargo:
        raise Refused(
            f"The seal {seal.name!r} was made under embargo, and a site would show every forecast. "
            "Build it from its snapshot, once `foreseal seal --no-embargo` has revealed it.",
            code="embargoed",
        )
    write_snapshot(history, store, index, seal, folder)
    _attach_evidence(history, seal.name, folder, checker)


def _attach_evidence(history: History, seal: str, folder: Path, checker: EvidenceChecker) -> None:
    """A seal's timestamps and cosignatures enter the log after it, but belong beside its note."""
    signed = (folder / CHECKPOINT).read_bytes()
    note, checkpoint = Note.parse(signed), Checkpoint.claimed_by(signed)
    sound = [e for e in evidence_in_log(history).get(seal, []) if checker.check(e, checkpoint)]
    tokens = (piece.data for piece in sound if piece.kind == "timestamp")
    for name, token in zip(TOKENS, tokens, strict=False):
        (folder / name).write_bytes(from_base64(token, "a timestamp"))
    lines = [Signature.parse(piece.data) for piece in sound if piece.kind == "cosignature"]
    signatures = (*note.signatures, *lines)[:MAX_SIGNATURES]
    (folder / CHECKPOINT).write_bytes(bytes(Note(checkpoint.text, signatures)))


def _copy(snapshot: Snapshot, folder: Path) -> History:
    """Only a snapshot's own files and texts: whatever else lies there is not for the public."""
    (folder / "events").mkdir(parents=True)
    for name in snapshot.event_files:
        shutil.copyfile(snapshot.path / name, folder / name)
    history = load(snapshot.path)
    write_side_files(history, history.state.size - 1, folder, {})
    for name in filter(snapshot.has, set(NAMES) - {"events", TEXTS, MORE_TEXTS, OPENINGS}):
        with snapshot.naming(name):
            (folder / name).write_bytes(snapshot.read(name, MAX_SCORES))
    return history


def write_zip(site: Path) -> None:
    """Starts the downloads with the snapshot, since a static host cannot hand over a folder."""
    (folder := site / "downloads").mkdir()
    with ZipFile(folder / "snapshot.zip", "x", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(path for path in (site / SNAPSHOT).rglob("*") if path.is_file()):
            # Opened by name, a member has a fixed date, so the same snapshot gives the same bytes.
            with (
                path.open("rb") as file,
                archive.open(path.relative_to(site).as_posix(), "w") as to,
            ):
                shutil.copyfileobj(file, to, _PIECE)


def write_tables(site: Path, data: SiteData) -> dict[str, int]:
    """Adds the CSV files to the downloads, and gives each download's size by its name."""
    folder = site / "downloads"
    for name, rows in _tables(data).items():
        if rows:
            (folder / name).write_bytes(as_csv(with_names(rows, data.display_names)))
    return {path.name: path.stat().st_size for path in folder.iterdir()}


def _tables(data: SiteData) -> dict[str, list[dict[str, Any]]]:
    """The rows of each CSV file."""
    numbers = []
    if data.numbers:
        board = data.numbers.board
        numbers = structs.replace(board, tables=tuple(map(_with_crowd, board.tables))).rows()
    return {
        "accuracy.csv": _with_crowd(data.board).rows(),
        "intervals.csv": _with_crowd(data.estimates).rows(),
        "numbers.csv": numbers,
        "reasoning.csv": data.reasoning.rows() if data.reasoning else [],
    }


def _with_crowd(table: _Ranked) -> _Ranked:
    """The same table, with the crowd as its last row."""
    crowd = [table.crowd] if table.crowd and table.leaderboard else []
    return structs.replace(table, leaderboard=(*table.leaderboard, *crowd))


def known_to_verify_page() -> dict[str, Any]:
    """What the page must know of this release. Taken from the types, it cannot fall behind them."""
    return {
        "events": _shape(inspect.type_info(Event)),
        "files": NAMES,
        "figures": {n: {"title": f.title, "decimals": f.decimals} for n, f in FIGURES.items()},
        "standard": STANDARD_FIGURES,
        "axes": AXES,
        "tablesPerPage": TABLES_PER_PAGE,
    }


def _shape(info: inspect.Type, *, is_text: bool = False) -> Any:
    """A part's fields, by its tag if it has one. Any other value is a "text" hash, or "plain"."""
    parts = list(_parts_in(info))
    if not parts:
        return "text" if is_text else "plain"

    def fields(part: inspect.StructType) -> dict[str, Any]:
        texts = getattr(part.cls, "text_fields", ())
        return {f.encode_name: _shape(f.type, is_text=f.name in texts) for f in part.fields}

    if parts[0].tag_field is None:
        return {"fields": fields(parts[0])}
    return {"tag": parts[0].tag_field, "variants": {part.tag: fields(part) for part in parts}}


def _parts_in(info: inspect.Type) -> Iterator[inspect.StructType]:
    if isinstance(info, inspect.StructType):
        yield info
    elif isinstance(info, inspect.Metadata):
        yield from _parts_in(info.type)
    elif isinstance(info, inspect.CollectionType):
        yield from _parts_in(info.item_type)
    elif isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from _parts_in(member)
