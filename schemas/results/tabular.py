"""Results that are tables, and tables as CSV that a spreadsheet can safely open."""

import csv
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from msgspec import Struct, to_builtins

if TYPE_CHECKING:
    import pandas
    import polars


# How a cell starts that a spreadsheet would run. It gets an apostrophe. One that has apostrophes
# there already gets another, so that taking one off gives the cell back. Polars reads this alike.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"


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
        """The main table as a polars frame."""
        import polars

        return polars.DataFrame(self.rows() or self._empty(), infer_schema_length=None)

    def to_pandas(self) -> "pandas.DataFrame":
        """The main table as a pandas frame. It needs pandas: install `foreseal[pandas]`."""
        import pandas

        return pandas.DataFrame(self.rows() or self._empty())

    def _empty(self) -> dict[str, list[Any]]:
        return {name: [] for name in self.columns()}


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
