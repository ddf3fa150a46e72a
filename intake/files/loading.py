"""From the files or frames of an import, in any format, to one table of its rows."""

import io
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from zlib import crc32

import numpy as np
import polars as pl
from msgspec import structs

from foreseal.intake.files import archives
from foreseal.intake.files.columns import Mapped, apply_mapping, check_names, wanted_names
from foreseal.intake.files.delimited import as_utf8, read_delimited
from foreseal.intake.files.frames import from_frame, from_pandas, read_json
from foreseal.intake.files.mapping import FORECASTS, QUESTIONS, TIMES, ImportKind, Mapping
from foreseal.intake.files.rejects import unguarded
from foreseal.intake.files.rows import Places, Rows
from foreseal.intake.files.sheet import ROW, RowLabels, Sheet, is_too_sparse, too_sparse
from foreseal.intake.files.together import batches, end_to_end, read_together
from foreseal.intake.files.workbook import OLD_EXCEL, ZIP, read_workbook
from foreseal.schemas.arrays import offsets_of
from foreseal.schemas.errors import Refused, plural

if TYPE_CHECKING:
    import pandas

# "-" is standard input.
Table: TypeAlias = "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pandas.DataFrame"

_Batch = TypeVar("_Batch")
_Done = TypeVar("_Done")
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv")
_DAY_OR_MONTH = r"^\D*\d\d?[/.-]"


def tables_in(files: "Table | Sequence[Table]") -> tuple[list[Table], list[Path]]:
    """The tables that were given, with a folder standing for those in it; and its other files."""
    tables: list[Table] = []
    others = []
    for given in files if isinstance(files, Sequence) and not isinstance(files, str) else [files]:
        if isinstance(given, str | os.PathLike) and str(given) and Path(given).is_dir():
            inside = list(_files_in(Path(given), set()))
            if not (found := [path for path in inside if path.suffix.lower() in archives.TABLES]):
                raise Refused(f"The folder {given} has no table to import.", code="not-found")
            tables += found
            others += [p for p in inside if p.suffix.lower() not in (*archives.TABLES, ".md")]
        else:
            tables.append(given)
    return tables, others


def _files_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """At any depth, and through links, but each folder once."""
    seen.add(folder.resolve())
    try:
        inside = sorted(folder.iterdir())
    except OSError as error:
        raise Refused(f"{folder} cannot be read: {error.strerror}.", code="not-found") from None
    # Not what is hidden, or the lock that Excel keeps beside an open workbook.
    for path in (path for path in inside if not path.name.startswith((".", "~$"))):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files_in(path, seen)


def read_tables(
    tables: Sequence[Table], kind: ImportKind, mapping: Mapping, *, keep_cells: bool
) -> Rows:
    """Reads and maps the files. Their own cells are kept only to write rejected rows from."""
    check_names(kind, mapping)
    if not tables:
        raise Refused("There is no file to import.")
    wanted = wanted_names(kind, mapping)
    # Only probabilities are ever in percent.
    mapping = mapping if kind is FORECASTS else structs.replace(mapping, percent=None)
    parts, sheets, ragged, starts = [], [], {}, [0]

    def mapped(batch: list[Table]) -> list[tuple[Sheet, Mapped]]:
        read = partial(_read_table, name=kind.name, mapping=mapping, wanted=wanted)
        joined = len(batch) > 1 and read_together(list(map(str, batch)), mapping, wanted)
        each = [joined] if joined else end_to_end([unguarded(read(t)) for t in batch])
        return [(sheet, apply_mapping(sheet, kind, mapping)) for sheet in each]

    spare, seen = [], pl.Series(dtype=pl.UInt64)
    for sheet, part in chain.from_iterable(_in_threads(mapped, batches(tables, mapping))):
        if kind is QUESTIONS and not (keep_cells or sheet.ragged):
            part = _unseen(part, seen)
        for row in np.flatnonzero(np.isin(part.position, list(sheet.ragged))).tolist():
            cells = len(sheet.ragged[part.position[row]])
            ragged[starts[-1] + row] = _ragged(cells, len(sheet.header))
        files = sheet.parts or [sheet]
        above = offsets_of(np.array([len(file.cells) for file in files]))
        bounds = np.searchsorted(part.position, above)
        starts += (starts[-1] + bounds[1:]).tolist()
        position = part.position - np.repeat(above[:-1].astype(np.int32), np.diff(bounds))
        parts.append(structs.replace(part, position=position, spare={}))
        for file, first in zip(files, above.tolist(), strict=False):
            unread = part.spare.items() if kind is FORECASTS else ()
            spare.append({name: cells.slice(first, len(file.cells)) for name, cells in unread})
            sheets.append(file if keep_cells else structs.replace(file, cells=pl.DataFrame()))
    numbered = [sheet.from_name for sheet in sheets if ROW in sheet.from_name]
    if len({tuple(names.items()) for names in numbered}) < len(numbered):
        raise Refused(
            "Each file's rows are numbered afresh, so {row} alone would take two people for one. "
            "Put {file} in the template too.",
            code="ambiguous",
        )
    position = np.concatenate([part.position for part in parts])
    columns = [part.column for part in parts if part.column is not None]
    return Rows(
        kind,
        mapping,
        pl.concat([part.frame for part in parts], how="diagonal"),
        Places(sheets, np.array(starts), position, np.concatenate(columns) if columns else None),
        ragged,
        read=sum(part.read for part in parts),
        filtered=sum(part.filtered for part in parts),
        filtered_by=dict(sum((part.filtered_by for part in parts), Counter[str]()).most_common()),
        spare=spare,
        unused=tuple(dict.fromkeys(name for part in parts for name in part.unused if name)),
    )


def _unseen(part: Mapped, seen: pl.Series) -> Mapped:
    """Leaves out repeated rows. Files of forecasts say the same of a question many times over."""
    digests = part.frame.hash_rows(crc32(str(part.frame.columns).encode()))
    first = digests.arg_unique()
    # What such a date means depends on the other rows of its file.
    if any(
        c.gather(first).str.contains(_DAY_OR_MONTH).any() for c in part.frame if c.name in TIMES
    ):
        return part
    rows = first.filter(~digests.gather(first).is_in(seen.implode())).to_numpy()
    seen.append(digests.gather(rows))
    column = None if part.column is None else part.column[rows]
    return structs.replace(
        part, frame=part.frame[rows], position=part.position[rows], column=column
    )


def _in_threads(work: Callable[[_Batch], _Done], batches: list[_Batch]) -> Iterator[_Done]:
    """In order, and only a little ahead, so that a refusal does not wait for the rest."""
    if len(batches) == 1:
        yield work(batches[0])
        return
    with ThreadPoolExecutor(2) as pool:
        coming = deque[Future[_Done]]()
        for batch in batches:
            coming.append(pool.submit(work, batch))
            if len(coming) > 2:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)


def _read_table(table: Any, name: str, mapping: Mapping, wanted: Collection[str]) -> Sheet:
    """`wanted` has the keys of the column names to expect, by which the header is found."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return from_frame(RowLabels("the frame", 0), table.lazy().collect())
    if hasattr(table, "iloc"):
        return from_pandas(RowLabels("the frame", 0), table)
    if not isinstance(table, str | os.PathLike):
        raise Refused(f"Give a file's path, or a polars or pandas frame, not {type(table)}.")
    path = os.fspath(table)
    if path == "-":
        return _read_bytes("standard input", sys.stdin.buffer.read(), name, mapping, wanted)
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.", code="not-found") from None
    file = path
    if data.startswith(ZIP):
        with archives.opened(path, data) as archive:
            if not archives.is_workbook(archive):
                member = archives.table_in(path, archive, mapping.sheet, name)
                data = archive.read(member)
                file, path = f"{path}/{member}", f"{Path(path).parent}/{member}"
    return structs.replace(_read_bytes(file, data, name, mapping, wanted), path=path)


def _read_bytes(
    file: str, data: bytes, name: str, mapping: Mapping, wanted: Collection[str]
) -> Sheet:
    if data.startswith((ZIP, OLD_EXCEL)):
        return read_workbook(file, data, name, mapping, wanted)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _read_parquet(file, data)
    data = as_utf8(file, data, mapping.encoding)
    bracket = data[:1000].lstrip().startswith((b"{", b"["))
    if file.lower().endswith(_JSON) or (bracket and not file.lower().endswith(_DELIMITED)):
        return read_json(file, data, name, None if mapping.across else wanted)
    return read_delimited(file, data, mapping, wanted)


def _read_parquet(file: str, data: bytes) -> Sheet:
    try:
        lazy = pl.scan_parquet(io.BytesIO(data))
        rows, columns = lazy.select(pl.len()).collect().item(), len(lazy.collect_schema())
        # Real forecasts take far more than a byte for each hundred cells.
        if is_too_sparse(rows, columns, 10 * len(data)):
            raise too_sparse(file, rows, columns, "Write it again without the empty rows.")
        frame = lazy.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise Refused(
            f"{file} is a damaged Parquet file ({error}). Write it again.", code="bad-file"
        ) from None
    return from_frame(RowLabels(file), frame)


def _ragged(cells: int, columns: int) -> str:
    remedy = (
        "it may be cut short; give it a separator for each column"
        if cells < columns
        else "put quotation marks round a cell that holds the separator, such as a decimal comma"
    )
    return f"the row has {plural(cells, 'cell')} and the header has {columns:,}; {remedy}"
