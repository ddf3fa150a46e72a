"""The rows of an import under the standard names, and readers for each type of column.

A reader rejects the rows that it cannot read and gives them a harmless value, so that one run finds
every problem.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from msgspec import Struct, structs

from foreseal.intake.files.dates import order_shown, read_times
from foreseal.intake.files.mapping import NOTHING, TIMES, ImportKind, Mapping
from foreseal.intake.files.sheet import RowLabels, distinct
from foreseal.intake.names import find_question, loose
from foreseal.intake.review import Review
from foreseal.intake.times import Form, to_instants
from foreseal.intake.zones import zone_name
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Code, Refused
from foreseal.schemas.frozen.times import NOT_A_TIME
from foreseal.schemas.state import State


class SourceFile(Struct, frozen=True):
    labels: RowLabels
    header: list[str]
    workbook: bool
    separator: str


class Places(Struct, frozen=True):
    """File i has the rows from starts[i] to starts[i + 1]."""

    files: list[SourceFile]
    starts: Ints
    # Each row's position in its sheet, and in a wide file its column's.
    position: Ints
    column: Ints | None

    def __len__(self) -> int:
        return len(self.position)

    def file_numbers(self, rows: list[int]) -> list[int]:
        return list((np.searchsorted(self.starts, rows, "right") - 1).tolist())

    def of(self, rows: list[int]) -> list[str]:
        files = [self.files[file] for file in self.file_numbers(rows)]
        positions = self.position[rows].tolist()
        places = [o.labels.place(at) for o, at in zip(files, positions, strict=True)]
        if self.column is None:
            return places
        cells = zip(places, files, self.column[rows].tolist(), strict=True)
        return [f"{place}, column {file.header[at][:40]!r}" for place, file, at in cells]

    def only(self, keep: Mask) -> "Places":
        return structs.replace(
            self,
            starts=np.searchsorted(np.flatnonzero(keep), self.starts),
            position=self.position[keep],
            column=None if self.column is None else self.column[keep],
        )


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


class Rows:
    """Rows are numbered from 0 across all the files, in `review` as everywhere else."""

    def __init__(
        self,
        state: State,
        frame: pl.DataFrame,
        places: Places,
        kind: ImportKind,
        mapping: Mapping,
        review: Review,
    ) -> None:
        self.state = state
        self.frame = frame
        self.places = places
        self.kind = kind
        self.mapping = mapping
        self.review = review
        # The first rows as they were understood. A kind may put better ones here.
        self.understood: list[dict[str, str]] = [
            {name: text or "" for name, text in row.items()}
            for row in frame.head(SHOWN).iter_rows(named=True)
        ]
        for name in kind.required:
            if name != kind.value and frame[name].has_nulls():
                self.reject(name, frame[name].is_null().to_numpy(), "")
        for name in {"question", "forecaster"}.intersection(frame.columns):
            if frame[name].unique().str.contains(_ROUNDED).any():
                rounded = frame[name].str.contains(_ROUNDED).fill_null(False)
                cause = "is a number that a spreadsheet has rounded; store ids as text"
                self.reject(name, rounded.to_numpy(), cause)

    def __len__(self) -> int:
        return len(self.places)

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
        """An empty cell is false."""
        if name not in self.frame:
            return np.zeros(len(self), bool)
        codes, texts = distinct(self.frame[name])
        meanings = np.array([_FLAGS.get(loose(text), -1) for text in texts], np.int8)[codes]
        self.reject(name, meanings < 0, "is not true or false; --value translates other words")
        return np.asarray(meanings > 0)

    def times(self, name: str, *, skip: Mask | None = None) -> Ints:
        """Instants, with NOT_A_TIME where a cell is empty, bad or to be skipped."""
        instants = np.full(len(self), NOT_A_TIME)
        if name in self.frame:
            cells = self.frame[name]
            if skip is not None:
                cells = cells.clone().scatter(np.flatnonzero(skip), None)
            unread, two_ways = np.zeros((2, len(self)), bool)
            for start, stop in pairwise(self.places.starts.tolist()):
                part = slice(start, stop)
                instants[part], unread[part], two_ways[part] = self._times(name, cells, part)
            if unread.any():
                counted = cells.str.contains(_COUNT).fill_null(False).to_numpy()
                cause = "is a number; add --date-format excel if it counts days, or unix if seconds"
                self.reject(name, unread & counted, cause, "ambiguous")
                cause = "is not a date or time; write it as 2030-01-31 18:00, or see --date-format"
                self.reject(name, unread, f"{cause} and --zone")
            cause = "reads as more than one date; add --date-format dmy, mdy or ymd"
            self.reject(name, two_ways, cause, "ambiguous", halt=True)
        if name in self.kind.required:
            missing = instants == NOT_A_TIME
            self.reject(name, missing if skip is None else missing & ~skip, "is not a time")
        return instants

    def questions(self) -> Ints:
        """The ledger's number for each row's question, or -1. A title stands for its question."""
        codes, texts = distinct(self.frame["question"])
        numbers, causes = question_numbers(self.state, texts)[codes], dict[int, str]()
        rows = np.flatnonzero(numbers < 0)
        for row, code in zip(rows.tolist(), codes[rows].tolist(), strict=True):
            if code not in causes:
                causes[code] = _no_question(self.state, texts[code], hint=len(causes) < _HINTS)
            self.review.reject(row, causes[code], "unknown-name")
        return numbers

    def release(self, *names: str) -> None:
        """Frees these columns' text, which in a large import is most of the memory in use."""
        self.frame = self.frame.drop(names, strict=False)

    def _times(self, name: str, column: pl.Series, part: slice) -> tuple[Ints, Mask, Mask]:
        """One file's cells: the order of day and month in one says nothing of another."""
        cells, rules = column[part], self.state.rules
        zone = zone_name(self.mapping.zone) if self.mapping.zone else rules.zone

        def shown() -> str | None:
            return order_shown(pl.concat([c[part] for c in self.frame if c.name in TIMES]))

        read = read_times(cells, self.mapping.date_format, zone, shown)
        missing = read.times == NOT_A_TIME
        read.times[missing], read.forms[missing] = 0, Form.instant
        instants, causes = to_instants(
            rules, read.times, read.forms, closes=name == "closes", zone=zone
        )
        instants[missing] = NOT_A_TIME
        for row, (cause, _, code) in causes.items():
            instants[row] = NOT_A_TIME
            self.review.reject(part.start + row, f"{name} ({cells[row][:80]!r}) {cause}", code)
        return instants, read.unread, read.two_ways


def question_numbers(state: State, texts: list[str]) -> Ints:
    """-1 for a text that is no question's id, and not the title of exactly one."""
    exact = state.question_ids.numbers
    spellings: dict[str, int] = {}
    if not exact.keys() >= set(texts):
        for number, question in enumerate(state.questions.values()):
            if title := loose(question.title or ""):
                spellings[title] = -1 if title in spellings else number
        spellings |= {name.casefold(): number for name, number in exact.items()}
    numbers = [exact[text] if text in exact else spellings.get(loose(text), -1) for text in texts]
    return np.array(numbers, np.int32)


def _no_question(state: State, typed: str, *, hint: bool) -> str:
    cause = f"there is no question {typed[:200]!r}"
    try:
        if hint:
            find_question(state, typed)
    except Refused as refusal:
        cause = re.sub("; `foreseal question`.*", "", refusal.summary)
    return f"{cause}; import its definition first, or add --skip-unknown"
