"""Results that are tables, and tables as CSV that a spreadsheet can safely open."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import chain
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from msgspec import Struct, structs, to_builtins

if TYPE_CHECKING:
    import pandas
    import polars


# How a cell starts that a spreadsheet would run. It gets an apostrophe. One that has apostrophes
# there already gets another, so that taking one off gives the cell back. Polars reads this alike.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"

_TIMES = {"recorded", "made", "opens", "closes", "known", "expires"}
_TIMES |= {"entered", "last_entered", "answered", "last_answered"}
# Quantiles are among them, where the question asks for a date.
_DAYS = re.compile(r"date|cutoff|value|(q|crowd)\(.*\)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(_DAY.pattern + r"T[\d:.]+Z")
# In a notebook: how many rows are shown, and how many characters of a cell.
_SHOWN, _CELL = 60, 300


class Tabular(Struct, frozen=True):
    """A result that can be shown as a table."""

    # The field that holds the main table.
    table = ""

    def rows(self) -> list[dict[str, Any]]:
        """The main table as flat rows: what `--csv` prints."""
        return list(to_builtins(getattr(self, self.table)))

    def columns(self) -> tuple[str, ...]:
        """The columns that the table has even when it has no rows."""
        row = get_args(get_type_hints(type(self))[self.table])[0] if self.table else None
        return tuple(getattr(row, "__struct_fields__", ()))

    def to_dict(self) -> dict[str, Any]:
        """The whole result in plain types: what `--json` prints."""
        return dict(to_builtins(self))

    def to_polars(self) -> "polars.DataFrame":
        """The main table as a polars frame, with times as datetimes in UTC, and days as dates."""
        import polars

        frame = polars.DataFrame(self.rows() or self._empty(), infer_schema_length=None)
        return frame.with_columns(
            polars.Series(name, values, polars.Datetime("us", "UTC") if timed else polars.Date)
            for name, timed, values in _dated(frame)
        )

    def to_pandas(self) -> "pandas.DataFrame":
        """As `to_polars`, in a pandas frame. It needs pandas: install `foreseal[pandas]`."""
        import pandas

        frame = pandas.DataFrame(self.rows() or self._empty())
        for name, timed, values in _dated(frame):
            frame[name] = pandas.Series(
                values, dtype="datetime64[us, UTC]" if timed else "datetime64[us]"
            )
        return frame

    def _empty(self) -> dict[str, list[Any]]:
        return {name: [] for name in self.columns()}

    def _repr_html_(self) -> str:
        """What a notebook shows: the first rows, and what must be read with them."""
        rows = self.rows()
        heads = list(dict.fromkeys(chain(*rows[:_SHOWN]))) or self.columns()
        cells = [[row.get(name) for name in heads] for row in rows[:_SHOWN]]
        more = [f"… and {len(rows) - _SHOWN:,} more rows."] * (len(rows) > _SHOWN)
        # The classes keep a notebook from reading $ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table>'
            f"<thead><tr>{_tagged('th', heads)}</tr></thead><tbody>"
            + "".join(f"<tr>{_tagged('td', row)}</tr>" for row in cells)
            + f"</tbody></table>{_tagged('p', [*more, *self._remarks(heads)])}</div>"
        )

    def _remarks(self, heads: Sequence[str]) -> Iterator[str]:
        """Its single values that the table lacks, such as a verdict, and its notices."""
        fields = structs.asdict(self)
        if disclosure := fields.get("disclosure"):
            fields |= {"grace": disclosure.grace or None}
        single = {n: v for n, v in fields.items() if isinstance(v, str | int) and n not in heads}
        if single:
            yield " · ".join(f"{name}: {value}" for name, value in single.items())
        yield from (*fields.get("supposing", ()), *fields.get("notices", ()))
        if isinstance(board := fields.get("board"), Tabular):
            yield from board._remarks(heads)


def _tagged(tag: str, values: Iterable[Any]) -> str:
    from html import escape

    def shown(value: Any) -> str:
        text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        return escape(text if tag == "p" or len(text) <= _CELL else f"{text[:_CELL]}…")

    return "".join(f"<{tag}>{shown(value)}</{tag}>" for value in values)


def _dated(frame: Any) -> Iterator[tuple[str, bool, list[date | None]]]:
    """A frame's columns of times or days: name, whether they are times, and values.

    They are known by name, so that no user's text is taken for a date. One that also holds
    something else, such as a number, stays as it is.
    """
    for name in frame.columns:
        timed = name in _TIMES
        if timed or _DAYS.fullmatch(name):
            form, read = (_TIME, datetime.fromisoformat) if timed else (_DAY, date.fromisoformat)
            # pandas has NaN for a missing text.
            cells = [cell if cell == cell else None for cell in frame[name].to_list()]
            given = [cell for cell in cells if cell is not None]
            if (given or timed) and all(form.fullmatch(str(cell)) for cell in given):
                with suppress(ValueError):
                    yield name, timed, [cell and read(cell) for cell in cells]


def with_names(rows: list[dict[str, Any]], names: dict[str, str]) -> list[dict[str, Any]]:
    """Adds a last column of display names, where there are any."""
    return [row | {"name": names.get(row["forecaster"])} for row in rows] if names else rows


def guarded(cell: Any) -> Any:
    """A cell that no spreadsheet will run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def csv_text(rows: Iterable[Iterable[Any]], separator: str = ",", ending: str = "\n") -> str:
    """Rows as CSV, with every cell guarded."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(
        map(guarded, row) for row in rows
    )
    return text.getvalue()
