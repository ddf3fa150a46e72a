"""Hands a ledger's numbers back as tidy tables: frames, CSV, Parquet or one SQLite file."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Literal

import polars as pl

from foreseal.ledger.read.boards import questions_among
from foreseal.ledger.replay import SourceArg, load
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.snapshot import CHECKPOINT, SUMS
from foreseal.ledger.storage.source import PathArg
from foreseal.report.export.frames import Frames, Pieces
from foreseal.report.words import wording
from foreseal.schemas.errors import Refused
from foreseal.schemas.progress import advance
from foreseal.schemas.results.tabular import guarded
from foreseal.scoring.frozen.board import disclosure

Format = Literal["csv", "parquet", "sqlite"]
Makers = dict[str, Callable[[], Pieces]]

_ABOUT = "ABOUT-THIS-EXPORT.txt"
_DATABASE = "foreseal.sqlite"
_LIST = "Files that a later export here may replace:"
_TIME = "%Y-%m-%dT%H:%M:%S%.6fZ"
_KEYS = {"questions": "question", "forecasters": "forecaster"}


def tables(
    source: SourceArg, *, as_of: str | None = None, daily: bool = False
) -> dict[str, pl.DataFrame]:
    """The tables of `export`, as polars frames. `daily` adds every day's standing forecasts."""
    return {name: pl.concat(pieces()) for name, pieces in _tables(source, as_of, daily)[0].items()}


def export(
    source: SourceArg,
    out: PathArg,
    *,
    format: Format = "csv",
    as_of: str | None = None,
    daily: bool = False,
) -> list[Path]:
    """Writes the tables into the folder `out`. It replaces only what an earlier export wrote."""
    if format not in ("csv", "parquet", "sqlite"):
        raise Refused(f"There is no format {format!r}. Use csv, parquet or sqlite.")
    folder = Path(out)
    if (folder / SUMS).exists() and (folder / CHECKPOINT).exists():
        raise Refused(
            f"{folder} is a snapshot, which must stay as it is. Name another: --out.", code="exists"
        )
    found, about = _tables(source, as_of, daily)
    names = [_DATABASE] if format == "sqlite" else [f"{name}.{format}" for name in found]
    ours = _earlier_files(folder)
    for name in names:
        if (folder / name).exists() and name not in ours:
            raise Refused(
                f"{folder / name} was not made by an export. Name another folder: --out.",
                code="exists",
            )

    with durable.staging(folder / "export") as scratch:
        write = {"csv": _write_csv, "parquet": _write_parquet, "sqlite": _write_sqlite}[format]
        for done, (name, pieces) in enumerate(found.items(), 1):
            write(scratch, name, pieces())
            advance("Exporting", done, len(found))
        listing = "\n".join([*about, "", _LIST, *sorted({*ours, *names}), ""])
        durable.replace(folder / _ABOUT, listing.encode())
        durable.swap_in(scratch, folder)
    return [folder / name for name in names]


def _tables(source: SourceArg, as_of: str | None, daily: bool) -> tuple[Makers, list[str]]:
    """The tables by name, and what a reader must know about them."""
    frames = Frames(load(source), as_of)
    tournament, record = frames.tournament, frames.tournament.record
    names = ["questions", "forecasters", "forecasts", "corrections", "board", "scores", "crowd"]
    names += ["answers", "ratings"] * bool(record.state.judging.answers) + ["standing"] * daily
    about = [
        f"Exported from {record.inputs_before:,} events of {record.state.genesis.origin}.",
        "These tables are not signed. To check them, verify a snapshot and export it yourself.",
        *wording.disclosures(disclosure(tournament, questions_among(record.state))),
    ]
    return {name: getattr(frames, name) for name in names}, about


def _earlier_files(folder: Path) -> list[str]:
    about = folder / _ABOUT
    return about.read_text("utf-8").rpartition(_LIST)[2].split() if about.is_file() else []


def _write_csv(folder: Path, name: str, pieces: Pieces) -> None:
    with (folder / f"{name}.csv").open("wb") as file:
        for number, piece in enumerate(pieces):
            for column in piece.select(pl.col(pl.String)):
                risky = {c: guarded(c) for c in column.unique() if guarded(c) != c}
                piece = piece.with_columns(column.replace(risky)) if risky else piece
            piece.write_csv(file, include_header=number == 0, datetime_format=_TIME)


def _write_parquet(folder: Path, name: str, pieces: Pieces) -> None:
    parts = []
    for number, piece in enumerate(pieces):
        parts.append(folder / f"{name}-{number}.part")
        piece.write_parquet(parts[-1])
    if len(parts) == 1:
        parts[0].replace(folder / f"{name}.parquet")
    else:
        pl.scan_parquet(parts, glob=False).sink_parquet(folder / f"{name}.parquet")
        for part in parts:
            part.unlink()


def _write_sqlite(folder: Path, name: str, pieces: Pieces) -> None:
    """Keys and indexes let Datasette link each row to its question and forecaster."""
    import sqlite_utils

    with closing(sqlite_utils.Database(folder / _DATABASE, execute_plugins=False)) as db:
        table, links = db.table(name), []
        for piece in pieces:
            plain = piece.with_columns(
                pl.col(pl.Datetime).dt.to_string(_TIME), pl.col(pl.Date).dt.to_string()
            )
            if not table.exists():
                links = [(key, of, key) for of, key in _KEYS.items() if key in piece and of != name]
                columns = {column: kind.to_python() for column, kind in plain.schema.items()}
                table.create(columns, pk=_KEYS.get(name), foreign_keys=links)
            with db.atomic():
                marks = ", ".join("?" * plain.width)
                db.conn.executemany(f'INSERT INTO "{name}" VALUES ({marks})', plain.iter_rows())
        for key, _, _ in links:
            table.create_index([key])
