"""Results that are tables."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct, to_builtins

if TYPE_CHECKING:
    import pandas
    import polars


class Tabular(Struct, frozen=True):
    def rows(self) -> list[dict[str, Any]]:
        """The main table as flat rows: what `--csv` prints."""
        raise NotImplementedError

    def columns(self) -> tuple[str, ...]:
        """The columns that the table has even when it has no rows."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """The whole result in plain types: what `--json` prints."""
        return dict(to_builtins(self))

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.rows() or self._empty(), infer_schema_length=None)

    def to_pandas(self) -> "pandas.DataFrame":
        """Needs pandas, which Foreseal does not install unless asked: `foreseal[pandas]`."""
        import pandas

        return pandas.DataFrame(self.rows() or self._empty())

    def _empty(self) -> dict[str, list[Any]]:
        return {name: [] for name in self.columns()}
