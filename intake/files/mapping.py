"""The standard columns of each kind of import, and how a file's own are mapped to them."""

import os
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct, structs

from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.judging import AXES


class ImportKind(Struct, frozen=True):
    """A kind of import. `name` is its command, its mapping's section and its default sheet."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    # The column that the cells of a wide file fill. Its own reader says whether it may be empty.
    value: str | None = None
    # What the headers of a wide file may name.
    across: tuple[str, ...] = ("questions", "forecasters")
    # Columns that it reads if they are there. Unlike an optional one, none is ever missed.
    extra: tuple[str, ...] = ()
    # A row with nothing in any of these is waiting to be filled in, and is left out.
    pending: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """Every standard column that it reads."""
        return self.required + self.optional + self.extra


QUESTIONS = ImportKind(
    "questions",
    ("question", "opens"),
    ("title", "options", "ordered", "closes", "category", "weight", "criteria"),
    across=("questions", "options"),
    extra=("option", "made", "type", "levels", "level", "edges", "range", "scale", "unit"),
)
FORECASTS = ImportKind(
    "forecasts",
    ("question", "forecaster", "probability"),
    ("made", "option", "withdrawn", "rationale"),
    value="probability",
    across=("questions", "forecasters", "options", "dates"),
    extra=(
        *("until", "made_before", "forecaster_kind", "forecaster_name", "outside_crowd"),
        *("level", "value", "cdf"),
    ),
)
FORECASTERS = ImportKind(
    "forecasters",
    ("forecaster",),
    ("name", "family", "unranked"),
    across=(),
    extra=("kind", "outside_crowd"),
)
RESOLUTIONS = ImportKind(
    "resolutions",
    ("question", "outcome", "known"),
    ("source",),
    "outcome",
    ("questions",),
    extra=("as_of",),
    pending=("outcome", "known"),
)
ANSWERS = ImportKind(
    "answers",
    required=("question", "forecaster", "text"),
    optional=("made", "refused", "language", "family"),
    value="text",
    extra=("round", "context"),
)
CONTEXTS = ImportKind("contexts", ("question", "context"), value="context", across=())
READINGS = ImportKind(
    "readings",
    ("question", "forecaster"),
    ("option", "probability", "winner", "refusal", "no_call", "quote"),
    across=(),
    extra=("round", "on"),
)
RATINGS = ImportKind(
    "ratings",
    ("question", "forecaster", "judge", *AXES),
    ("control",),
    value="specificity",
    extra=("round",),
)

# One file, and so one mapping, may hold all three.
STANDARD_COLUMNS = frozenset(QUESTIONS.columns + FORECASTS.columns + RESOLUTIONS.columns)
TIMES = ("made", "made_before", "until", "opens", "closes", "known", "as_of")
# The columns that may hold a forecast's numbers. Each row takes the first that it has.
NUMBERS = ("probability", "cdf", "value")
# Everyday words, which a file may well use for something else.
EVERYDAY = ("type", "level", "value", "range", "scale", "unit", "as_of")
# What R, pandas, SQL and spreadsheets write for nothing. In an id or a text, these stay text.
NOTHING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "-", "–", "—")
# The first two columns of a file of rejected rows.
REJECTED = ("rejected_from", "rejected_because")


Value = str | int | float | bool


_SHIPPED = files(__package__) / "mappings"
_SECTIONS = (
    "questions",
    "forecasters",
    "forecasts",
    "resolutions",
    "answers",
    "ratings",
    "readings",
)


class Mapping(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """How to read a file that does not have the standard columns. A TOML file has the same keys."""

    # Standard column → the file's column, or a template such as "{state}-{year}". Of a list of
    # them, each row takes the first that it has a value for.
    columns: dict[str, str | list[str]] = {}
    # Standard column → one value for every row.
    set: dict[str, Value] = {}
    # Standard column → what the file says → what it means. "*" stands for anything else.
    values: dict[str, dict[str, Value]] = {}
    # The file's column → the values of the rows to keep, and to leave out. They may end in *. In
    # place of a column, a template applies to the files that have its columns.
    where: dict[str, Value | list[Value]] = {}
    unless: dict[str, Value | list[Value]] = {}
    # Columns that a template spells one way, whatever type each file gave them: 1.0 as 1, midnight
    # as its date, and nothing as NA.
    keys: Sequence[str] = ()
    # Leave out rows about questions that the ledger does not have.
    skip_unknown: bool | None = None

    # What the headers of a wide file name, and which columns those are. Default: all spare ones.
    across: Literal["questions", "forecasters", "options", "dates"] | None = None
    take: Sequence[str] = ()
    ignore: Sequence[str] = ()

    # Regular expressions. The named groups of the first two become columns.
    name_pattern: str | None = None
    header_pattern: str | None = None
    option_pattern: str | None = None

    percent: bool | None = None
    date_format: str | None = None
    zone: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None

    # What applies to one kind of import only.
    questions: "Mapping | None" = None
    forecasts: "Mapping | None" = None
    resolutions: "Mapping | None" = None
    answers: "Mapping | None" = None
    ratings: "Mapping | None" = None
    forecasters: "Mapping | None" = None
    readings: "Mapping | None" = None

    @property
    def options_in_header(self) -> bool:
        """Whether the headers of a wide file name options."""
        return self.across == "options" or "(?P<option>" in (self.header_pattern or "")

    @property
    def delimiter(self) -> str | None:
        """The separator as one character, if it was given."""
        mark = "\t" if self.separator in ("tab", r"\t") else self.separator
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise Refused(f"The separator must be one character, or tab, not {mark!r}.")
        return mark


# A Mapping, a TOML file, the name of a shipped mapping, or several, of which later ones prevail.
MappingArg: TypeAlias = (
    Mapping | str | os.PathLike[str] | Sequence[Mapping | str | os.PathLike[str]] | None
)


def mapping_for(kind: str, given: MappingArg) -> Mapping:
    """All the layers as one, with each one's section for this kind laid over it."""
    layers = [given] if isinstance(given, Mapping | str | os.PathLike) else given or ()
    merged = Mapping()
    for layer in layers:
        mapping = _checked("The mapping", layer) if isinstance(layer, Mapping) else _load(layer)
        merged = _overlaid(_overlaid(merged, mapping), getattr(mapping, kind) or Mapping())
    return merged


def cell_text(value: Value) -> str:
    """A mapping's value as a cell would have it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _overlaid(under: Mapping, over: Mapping) -> Mapping:
    fields = structs.asdict(under)
    # A column has one source, so a later constant replaces an earlier column, and the reverse.
    for name in ("columns", "set"):
        fields[name] = {k: v for k, v in fields[name].items() if k not in over.columns | over.set}
    for name, value in structs.asdict(over).items():
        if name == "values":
            fields[name] = under.values | {k: under.values.get(k, {}) | value[k] for k in value}
        elif name == "ignore":
            fields[name] = [*under.ignore, *value]
        elif isinstance(value, dict):
            fields[name] = fields[name] | value
        elif name not in _SECTIONS and value not in (None, (), []):
            fields[name] = value
    return Mapping(**fields)


def _load(name: str | os.PathLike[str]) -> Mapping:
    shipped = {file.name.removesuffix(".toml"): file for file in _SHIPPED.iterdir()}
    file = shipped.get(str(name), Path(name))
    try:
        return _checked(str(name), tomllib.loads(file.read_text("utf-8-sig")))
    except OSError as error:
        raise Refused(
            f"The mapping {name} cannot be read: {error.strerror}. Give a TOML file, or one of "
            f"{', '.join(sorted(shipped))}.",
            code="not-found",
        ) from None
    except ValueError as error:
        raise Refused(f"{name} is not valid TOML: {error}.", code="bad-file") from None


def _checked(name: str, plain: Any) -> Mapping:
    try:
        # This also spells TOML's own dates as text.
        return msgspec.convert(msgspec.to_builtins(plain, str_keys=True), Mapping)
    except (msgspec.ValidationError, TypeError) as error:
        raise Refused(
            f"{name}: {error}. docs/importing.md lists a mapping's keys.", code="bad-file"
        ) from None
