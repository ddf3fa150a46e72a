"""Hands a ledger's numbers back as tidy tables: frames, CSV, Parquet or one SQLite file."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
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
from foreseal.scoring.analysis.cutoffs import suspect_questions
from foreseal.scoring.frozen.board import disclosure

Format = Literal["csv", "parquet", "sqlite"]
Makers = dict[str, Callable[[], Pieces]]

_ABOUT = "ABOUT-THIS-EXPORT.txt"
_DATABASE = "foreseal.sqlite"
_LIST = "Files that a later export here may replace:"
_ERASED = "Texts that were erased, and are not here:"
_TIME = "%Y-%m-%dT%H:%M:%S%.6fZ"
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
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
    """Writes the tables into the folder `out`. It touches only what an earlier export wrote."""
    if format not in ("csv", "parquet", "sqlite"):
        raise Refused(f"There is no format {format!r}. Use csv, parquet or sqlite.")
    folder = Path(out)
    if (folder / SUMS).exists() and (folder / CHECKPOINT).exists():
        raise Refused(
            f"{folder} is a snapshot, which must stay as it is. Name another: --out.", code="exists"
        )
    found, about = _tables(source, as_of, daily)
    names = [_DATABASE] if format == "sqlite" else [f"{name}.{format}" for name in found]
    if folder.exists() and not folder.is_dir():
        raise Refused(f"{folder} is a file. Name a folder: --out.", code="exists")
    earlier, _, listed = _earlier_listing(folder).rpartition(_LIST)
    ours = {name for name in listed.split() if re.fullmatch(r"\w+\.(csv|parquet|sqlite)", name)}
    # Files in another format stay only if they cannot hold what has been erased since.
    erasures = [line for line in about if line.startswith(_ERASED)]
    stale = set() if set(erasures) <= set(earlier.splitlines()) else ours - set(names)
    for name in names:
        if (folder / name).exists() and name not in ours:
            raise Refused(
                f"{folder / name} was not made by an export. Name another folder: --out.",
                code="exists",
            )

    with _naming(folder), durable.staging(folder / "export") as scratch:
        write = {"csv": _write_csv, "parquet": _write_parquet, "sqlite": _write_sqlite}[format]
        for done, (name, pieces) in enumerate(found.items(), 1):
            write(scratch, name, pieces())
            advance("Exporting", done, len(found))
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        listing = "\n".join([*about, "", _LIST, *sorted({*ours, *names} - stale), ""])
        durable.replace(folder / _ABOUT, listing.encode())
        durable.swap_in(scratch, folder)
    return [folder / name for name in names]


def _tables(source: SourceArg, as_of: str | None, daily: bool) -> tuple[Makers, list[str]]:
    """The tables by name, and what a reader must know about them."""
    frames = Frames(history := load(source), as_of)
    tournament, record = frames.tournament, frames.tournament.record
    names = ["questions", "forecasters", "forecasts", "corrections", "board", "scores", "crowd"]
    names += ["numbers_board", "numbers_scores"] * frames.has_quantiles
    judging = record.state.judging
    names += ["answers", "ratings"] * bool(judging.answers) + ["rounds"] * bool(judging.rounds)
    names += ["attempts"] * bool(judging.answers or judging.attempts) + ["standing"] * daily
    about = [
        f"Exported from {record.inputs_before:,} events of {record.state.genesis.origin}.",
        "These tables are not signed. To check them, verify a snapshot and export it yourself.",
        # By id, which is what the tables are joined on.
        *wording.disclosures(disclosure(tournament, questions_among(record.state)), str),
    ]
    if flagged := wording.cutoffs(
        suspect_questions(tournament, tournament.questions.resolved), str
    ):
        about.append(flagged)
    if erased := len(history.state.erased):
        about.append(f"{_ERASED} {erased:,}.")
    frames.require_few_days(daily=daily)
    return {name: getattr(frames, name) for name in names}, about


def _earlier_listing(folder: Path) -> str:
    return (folder / _ABOUT).read_text("utf-8") if (folder / _ABOUT).is_file() else ""


@contextmanager
def _naming(folder: Path) -> Iterator[None]:
    """Each library has its own error for a disk that is full."""
    try:
        yield
    except (OSError, sqlite3.Error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise Refused(
            f"The export to {folder} could not be written: {cause}. Check that the folder is "
            "writable and its disk has room, then repeat the command.",
            code="storage",
        ) from None


def _write_csv(folder: Path, name: str, pieces: Pieces) -> None:
    with (folder / f"{name}.csv").open("wb") as file:
        for number, piece in enumerate(pieces):
            # A value is a number or date of our own spelling, and -3 must stay a number.
            for column in piece.select(pl.col(pl.String)).drop("value", strict=False):
                risky = {c: guarded(c) for c in column.unique() if guarded(c) != c}
                if column.name == "outcome" and "type" in piece:
                    risky = {c: safe for c, safe in risky.items() if not _NEGATIVE.fullmatch(c)}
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
