"""A table as it was read: text cells under a header, and work on whole columns of them."""

import ast
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct, field

from foreseal.intake.files.mapping import NOTHING
from foreseal.intake.names import loose
from foreseal.schemas.arrays import Ints, Mask, starts_of_runs
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.limits import MAX_LINE

# The header is looked for in this many rows.
TOP_ROWS = 50
# The column that numbers a file's rows.
ROW = "row"
# Added once or more to a standard column's name: what to try where that names no question.
NEXT_CHOICE = "?"
# A table is held as a full grid. Past this many cells, a tenth of them must be in the file.
SPARSE_CELLS = 5_000_000
_SAMPLE = 1000


class RowLabels(Struct, frozen=True):
    """Names a row as its owner sees it. Positions count from 0, below the header."""

    file: str
    first: int = 1
    unit: str = "row"
    # Where cells hold line breaks, an editor's numbers are not a spreadsheet's.
    lines: Ints | None = None

    def place(self, position: int) -> str:
        """The file and number of the row at a position."""
        number = self.first + position
        line = number if self.lines is None else self.lines[position]
        return f"{self.file}, {self.unit} {number}" + (f" (line {line})" if line != number else "")


class Sheet(Struct, frozen=True):
    """A table as text: a column for each name in `header`, with empty rows kept in place."""

    labels: RowLabels
    header: list[str]
    cells: pl.DataFrame
    # Position → the cells of a row that has too many or too few.
    ragged: dict[int, list[str]] = field(default_factory=dict)
    # A workbook whose formats were not read, so that a 0.7 may be a cell that shows 70%.
    hides_percent: bool = False
    separator: str = ""
    # None for a frame or standard input.
    path: str | None = None
    # The fields of the JSON around the rows, by their `header_key`.
    outer: dict[str, str] = field(default_factory=dict)
    # The columns that a mapping took from those fields, the file's name, or the row's number.
    from_name: dict[str, str] = field(default_factory=dict)
    # Columns that nothing could use, and that were not read.
    unread: tuple[str, ...] = ()
    # Where it holds the rows of several files with one header, end to end: each of those.
    parts: Sequence["Sheet"] = ()


def is_too_sparse(rows: int, columns: int, given: int) -> bool:
    """Whether a grid would take far more memory than the `given` cells of its file warrant."""
    return rows * columns > max(SPARSE_CELLS, 10 * given)


def too_sparse(file: str, rows: int, columns: int, remedy: str) -> Refused:
    """The error for a table that `is_too_sparse`."""
    return Refused(
        f"{file} spans {rows:,} rows and {columns:,} columns, nearly all empty, which is past the "
        f"limit of {SPARSE_CELLS:,} cells for such a table. {remedy}",
        code="too-large",
    )


def header_key(name: str) -> str:
    """What spellings of a column's name share: "Question ID" is question_id."""
    return loose(name.replace("_", " ").replace("-", " ").replace("\ufeff", ""))


def likeness(row: Sequence[str | None], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: the names in it that are wanted, and its width."""
    names = [header_key(cell[:500]) for cell in row if cell and not cell.isspace()]
    return len(set(names).intersection(wanted)), len(names)


def find_header(
    file: str, top: Sequence[Sequence[str | None]], wanted: Collection[str], given: int | None
) -> int:
    """The header's position among the first rows. What is above it must be a title, not data."""
    marks = [likeness(row, wanted) for row in top]
    if not any(width for _, width in marks):
        raise Refused(
            f"{file} is empty. It needs a row of column names, and rows under it.", code="bad-file"
        )
    if given is not None:
        if not 0 < given <= len(top):
            raise Refused(f"{file}: --header-row must be from 1 to {len(top)}, not {given}.")
        return given - 1
    at = marks.index(max(marks))
    full = [row for row, (_, width) in enumerate(marks[:at]) if width >= max(marks[at][1], 3)]
    if full:
        raise Refused(
            f"{file}: row {at + 1} looks like the header, but row {full[0] + 1} above it is as "
            f"full. Move the header to the top, or skip what is above with --header-row {at + 1}.",
            code="ambiguous",
        )
    return at


def read_list(text: str) -> list[str] | None:
    """The items of a cell that holds a list of names or numbers, as JSON or Python writes one."""
    with suppress(*UNREADABLE):
        return list(map(str, msgspec.json.decode(text, type=list[str | int | float])))
    with suppress(*UNREADABLE, ValueError, SyntaxError, TypeError, MemoryError):
        if text.lstrip().startswith("[") and len(text) < MAX_LINE:
            return list(map(str, msgspec.convert(ast.literal_eval(text), list[str | int | float])))
    return None


def is_blank(cells: pl.Series) -> pl.Series:
    """Which cells are empty, or only white space."""
    return cells.str.strip_chars().fill_null("") == ""


def text_frame(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Names columns by position, since a header may repeat a name or leave one out."""
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)})


def runs(*columns: Ints | pl.Series) -> tuple[Ints | slice, Callable[[Any], Any]]:
    """The first row of each run of equal rows, and what spreads a column of theirs over the runs.

    A long file repeats its keys for each option or level. Where few repeat, each row is a run.
    """

    def starts(rows: slice) -> Mask:
        texts = (c[rows] for c in columns if isinstance(c, pl.Series))
        found = [c.ne_missing(c.shift()).to_numpy() for c in texts]
        found += [starts_of_runs(c[rows]) for c in columns if not isinstance(c, pl.Series)]
        first: Mask = np.logical_or.reduce(found)
        first[:1] = True
        return first

    if len(columns[0]) < _SAMPLE or starts(slice(_SAMPLE)).mean() > 0.3:
        return slice(None), lambda column: column
    first = np.flatnonzero(starts(slice(None)))
    lengths = np.diff(first, append=len(columns[0]))

    def spread(column: Any) -> Any:
        if isinstance(column, pl.Series):
            return column.rechunk().gather(
                np.repeat(np.arange(len(first), dtype=np.uint32), lengths)
            )
        return np.repeat(column, lengths)

    return first, spread


def distinct(cells: pl.Series) -> tuple[Ints, list[str]]:
    """Each cell's position among the distinct texts, and those in order of first appearance."""
    first, spread = runs(cells)
    cells = cells[first].fill_null("")
    texts = cells.unique(maintain_order=True)
    codes = cells.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.int32)
    return spread(codes), texts.to_list()


def recoded(cells: pl.Series, meaning: Callable[[str], object]) -> pl.Series:
    """Each cell's meaning, worked out once for each distinct text."""
    codes, texts = distinct(cells)
    return pl.Series(list(map(meaning, texts))).gather(codes)


def is_nothing(cells: pl.Series) -> pl.Series:
    """Which cells are blank, or say NA or the like."""
    return cells.str.strip_chars().str.to_lowercase().is_in(NOTHING).fill_null(True)


def grouped(*keys: Ints | pl.Series) -> tuple[Ints, Ints]:
    """Numbers the groups of rows that agree in every key, in order. Also gives their first rows."""
    first, spread = runs(*keys)
    frame = pl.DataFrame({str(at): key[first] for at, key in enumerate(keys)})
    leader = frame.with_row_index().select(pl.col("index").min().over(frame.columns))[:, 0]
    leads = leader.to_numpy() == np.arange(len(frame))
    group = (np.cumsum(leads, dtype=np.int32) - 1)[leader.to_numpy()]
    leaders = np.flatnonzero(leads)
    return spread(group), leaders if isinstance(first, slice) else first[leaders]
