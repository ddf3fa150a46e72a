"""The rows of an import under the standard names, and readers for each type of column.

A reader rejects the rows that it cannot read and gives them a harmless value, so that one run finds
every problem.
"""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import Any, get_args

import numpy as np
import polars as pl
from msgspec import Struct, field
from numpy.typing import NDArray

from foreseal.intake.files.dates import TWO_DATES, read_times
from foreseal.intake.files.mapping import NOTHING, TIMES, ImportKind, Mapping
from foreseal.intake.files.matching import no_question, question_numbers, seem_known, starred
from foreseal.intake.files.sheet import NEXT_CHOICE, Sheet, distinct, recoded, runs
from foreseal.intake.names import loose
from foreseal.intake.review import Review
from foreseal.intake.times import Form, to_instants
from foreseal.intake.zones import zone_name
from foreseal.schemas.arrays import Ints, Mask, starts_of_runs
from foreseal.schemas.errors import Code
from foreseal.schemas.frozen.events import ForecasterKind
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import NOT_A_TIME
from foreseal.schemas.state import State


class Places(Struct, frozen=True):
    """Where each row of an import came from. Sheet i gave the rows from starts[i] on."""

    sheets: list[Sheet]
    starts: Ints
    # Each row's position in its sheet, and in a wide file its column's.
    position: Ints
    column: Ints | None

    def file_numbers(self, rows: list[int]) -> list[int]:
        """Which sheet each row is from."""
        return list((np.searchsorted(self.starts, rows, "right") - 1).tolist())

    def files(self) -> Ints:
        """`file_numbers` for all rows."""
        return np.repeat(np.arange(len(self.sheets), dtype=np.int32), np.diff(self.starts))

    def of(self, rows: list[int]) -> list[str]:
        """Where the file's owner would find each row."""
        sheets = [self.sheets[file] for file in self.file_numbers(rows)]
        positions = self.position[rows].tolist()
        places = [sheet.labels.place(at) for sheet, at in zip(sheets, positions, strict=True)]
        if self.column is None:
            return places
        cells = zip(places, sheets, self.column[rows].tolist(), strict=True)
        return [f"{place}, column {sheet.header[at][:40]!r}" for place, sheet, at in cells]

    def count(self) -> int:
        """How many of the files' own rows these are. A wide row gives several."""
        starts = starts_of_runs(self.position)
        starts[self.starts[:-1][self.starts[:-1] < len(starts)]] = True
        return int(starts.sum())

    def take(self, rows: Ints) -> "Places":
        """The places of some rows, which are in order."""
        column = None if self.column is None else self.column[rows]
        return Places(self.sheets, np.searchsorted(rows, self.starts), self.position[rows], column)


# How many rows a dry run shows as they were understood.
SHOWN = 5

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "x"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", *NOTHING), False),
}
# Looking for a similar name is slow, and after this many a reader has seen the pattern.
_HINTS = 50
_COUNT = r"^\s*\d{5,}([.,]\d+)?\s*$"
_ROUNDED = r"^\s*\d[.,]\d+[eE]\+?\d\d\s*$"


class Rows(Struct):
    """All the files of an import as one table, whose rows are numbered from 0.

    Reading it needs no ledger, so no writer waits meanwhile. `meet` must come before any reader.
    """

    kind: ImportKind
    mapping: Mapping
    frame: pl.DataFrame
    places: Places
    # Row → why it cannot be trusted.
    ragged: dict[int, str]
    # Rows that are not empty, and how many of them were left out on purpose.
    read: int
    filtered: int
    filtered_by: dict[str, int]
    unused: tuple[str, ...]
    # For each file, the cells of the columns that are not used.
    spare: list[dict[str, pl.Series]]
    # The questions whose rows were left out, since the ledger does not have them.
    skipped: tuple[str, ...] = ()
    # What to do about a row whose question is not known.
    unknown_remedy: str = "import its definition first"
    review: Review = field(default_factory=Review)
    # The first rows as they were understood. A kind may put better ones here.
    understood: list[dict[str, str]] = field(default_factory=list)

    def leave_out(self, keep: Mask) -> None:
        """Drops the other rows before the review."""
        if not keep.all():
            before = self.places.count()
            self._take(np.flatnonzero(keep))
            self.filtered += before - self.places.count()

    def _take(self, rows: Ints) -> None:
        ragged = np.flatnonzero(np.isin(rows, list(self.ragged))).tolist()
        self.ragged = {at: self.ragged[rows[at]] for at in ragged}
        self.frame, self.places = self.frame[rows], self.places.take(rows)

    def meet(self, state: State, *, skip_bad: bool) -> None:
        """Leaves out what the mapping says this ledger lacks, and begins the review."""
        self._choose_questions(state)
        if self.kind.name == "resolutions" and self.frame["question"].str.ends_with("*").any():
            codes, texts = distinct(self.frame["question"])
            ids = pl.Series("question", starred(state, texts)).gather(codes)
            self._take(np.repeat(np.arange(len(self)), ids.list.len().to_numpy()))
            self.frame = self.frame.with_columns(ids.explode().replace("", None))
        if self.mapping.skip_unknown and self.kind.name not in ("questions", "forecasters"):
            codes, texts = distinct(self.frame["question"])
            numbers = question_numbers(state, texts)
            wide = self.mapping.across == "questions"
            skipped = (numbers < 0) & ~seem_known(state, texts, numbers, by_title=wide)
            self.skipped = tuple(filter(None, compress(texts, skipped)))
            keep = ~skipped[codes]
            keep[list(self.ragged)] = True
            self.leave_out(keep)
        frame, self.review = self.frame, Review(self.places.of, skip_bad=skip_bad)
        self.review.reject_all(self.ragged, "bad-file")
        self.understood = frame.head(SHOWN).fill_null("").to_dicts()
        for name in self.kind.required:
            if name != self.kind.value and frame[name].has_nulls():
                self.reject(name, frame[name].is_null().to_numpy(), "")
        for name in {"question", "forecaster"}.intersection(frame.columns):
            if frame[name][runs(frame[name])[0]].unique().str.contains(_ROUNDED).any():
                rounded = frame[name].str.contains(_ROUNDED).fill_null(False)
                cause = "is a number that a spreadsheet has rounded; store ids as text"
                self.reject(name, rounded.to_numpy(), cause)

    def _choose_questions(self, state: State) -> None:
        """Where a row may be about one of several questions, takes the first in the ledger."""
        for mark in (NEXT_CHOICE * number for number in count(1)):
            if f"question{mark}" not in self.frame:
                return
            codes, texts = distinct(self.frame["question"])
            stays = pl.Series((question_numbers(state, texts) >= 0)[codes])
            stays |= self.frame[f"question{mark}"].is_null()
            names = [name for name in ("question", "option") if name + mark in self.frame]
            chosen = (self.frame[n].zip_with(stays, self.frame[n + mark]) for n in names)
            self.frame = self.frame.with_columns(chosen).drop(name + mark for name in names)

    def __len__(self) -> int:
        return len(self.places.position)

    def cells(self, name: str) -> pl.Series:
        """A column as it was written. An empty cell is null, as is all of an absent column."""
        if name in self.frame:
            return self.frame[name]
        return pl.repeat(None, len(self), dtype=pl.String, eager=True)

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """The rows not rejected so far: every standard column, verbatim, and "" where empty."""
        absent = dict.fromkeys(self.kind.columns, "")
        for row, record in enumerate(self.frame.fill_null("").iter_rows(named=True)):
            if row not in self.review.rejected:
                yield row, absent | record

    def reject(
        self, name: str, bad: Mask, cause: str, code: Code = "bad-value", *, halt: bool = False
    ) -> None:
        """Rejects rows for their cell in this column. `cause` follows the cell's text."""
        if not len(rows := np.flatnonzero(bad)):
            return
        causes = (
            f"{name} ({text[:80]!r}) {cause}" if text.strip() else f"{name} is empty"
            for text in self.cells(name)[rows].fill_null("")
        )
        self.review.reject_all(dict(zip(rows.tolist(), causes, strict=True)), code, halt=halt)

    def flags(self, name: str) -> Mask:
        """Reads a column of true and false. An empty cell is false."""
        if name not in self.frame:
            return np.zeros(len(self), bool)
        codes, texts = distinct(self.frame[name])
        meanings = np.array([_FLAGS.get(loose(text), -1) for text in texts], np.int8)[codes]
        self.reject(name, meanings < 0, "is not true or false; --value translates other words")
        return np.asarray(meanings > 0)

    def kinds(self, name: str) -> pl.Series:
        """Reads a column of kinds of forecaster. An empty cell is "", and a bad one null."""
        kinds = recoded(self.cells(name), loose).cast(pl.String)
        known = kinds.is_in(["", *get_args(ForecasterKind)])
        self.reject(name, ~known.to_numpy(), "is not person, model or aggregate")
        return kinds.set(~known, None)

    def times(self, name: str, rules: Rules, *, skip: Mask | None = None) -> Ints:
        """A column's instants, with NOT_A_TIME where a cell is empty, bad or to be skipped."""
        instants = np.full(len(self), NOT_A_TIME)
        if name in self.frame:
            cells = self.frame[name]
            if skip is not None:
                cells = cells.clone().scatter(np.flatnonzero(skip), None)
            zone = zone_name(self.mapping.zone) if self.mapping.zone else rules.zone
            file = self.places.files()
            first, spread = runs(cells, file)
            instants, forms = self._read_times(cells[first], file[first], zone)
            instants, causes = to_instants(
                rules, instants, forms, closes=name == "closes", zone=zone
            )
            run = spread(np.arange(len(forms))) if causes else file[:0]
            instants, forms = spread(instants), spread(forms)
            for row in np.flatnonzero(np.isin(run, list(causes))).tolist():
                problem = causes[run[row]]
                self.review.reject(
                    row, f"{name} ({cells[row][:80]!r}) {problem.cause}", problem.code
                )
            if (unread := forms == Form.unread).any():
                counted = cells.str.contains(_COUNT).fill_null(False).to_numpy()
                cause = "is a number; add --date-format excel if it counts days, or unix if seconds"
                self.reject(name, unread & counted, cause, "ambiguous")
                cause = "is not a date or time; write it as 2030-01-31 18:00, or see --date-format"
                self.reject(name, unread, f"{cause} and --zone")
            self.reject(name, forms == Form.two_ways, TWO_DATES, "ambiguous", halt=True)
        if name in self.kind.required:
            missing = instants == NOT_A_TIME
            self.reject(name, missing if skip is None else missing & ~skip, "is not a time")
        return instants

    def _read_times(self, cells: pl.Series, file: Ints, zone: str) -> tuple[Ints, Ints]:
        """The order of day and month in one file says nothing of another."""

        def read(cells: pl.Series, number: int | None) -> tuple[Ints, Ints]:
            part = slice(0) if number is None else slice(*self.places.starts[number : number + 2])
            every = [column[part] for column in self.frame if column.name in TIMES]
            return read_times(cells, self.mapping.date_format, zone, every)

        times, forms = read(cells, 0 if len(self.places.sheets) == 1 else None)
        for number in np.unique(file[forms == Form.two_ways]).tolist():
            own = slice(*np.searchsorted(file, [number, number + 1]))
            times[own], forms[own] = read(cells[own], number)
        return times, forms

    def questions(self, state: State) -> Ints:
        """The ledger's number for each row's question, or -1. A title stands for its question."""
        codes, texts = distinct(self.frame["question"])
        found, causes = question_numbers(state, texts), dict[int, str]()
        numbers = found[codes]
        near = seem_known(state, texts, found, by_title=self.mapping.across == "questions")
        rows = np.flatnonzero(numbers < 0)
        for row, code in zip(rows.tolist(), codes[rows].tolist(), strict=True):
            if code not in causes:
                causes[code] = no_question(
                    state, texts[code], near[code], self.unknown_remedy, hint=len(causes) < _HINTS
                )
            self.review.reject(row, causes[code], "unknown-name")
        return numbers

    def unread_difference(self, rows: Ints, groups: Ints) -> dict[int, str]:
        """By place among these rows: an unread column in which the rows of a group differ."""
        files, found = np.array(self.places.file_numbers(rows.tolist())), dict[int, str]()
        for file, spare in enumerate(self.spare):
            own = np.flatnonzero(files == file)
            for name, cells in spare.items() if len(own) else ():
                table = pl.DataFrame(
                    {"cell": cells[self.places.position[rows[own]]], "group": groups[own]}
                )
                parted = table.select(pl.col("cell").n_unique().over("group") > 1)[:, 0]
                found = dict.fromkeys(own[parted.to_numpy()].tolist(), name) | found
        return found

    def release(self, *names: str) -> None:
        """Frees these columns' text, which in a large import is most of the memory in use."""
        # `drop` would first copy the others, to line up their chunks.
        self.frame = pl.DataFrame([cells for cells in self.frame if cells.name not in names])


def by_question(values: Iterable[int], question: Ints, dtype: type = bool) -> NDArray[Any]:
    """Each row's value, from one for each of the ledger's questions. An unknown question has 0."""
    return np.array([*values, 0], dtype)[question]
