"""Applies a mapping to a sheet: finds its columns, filters its rows, and translates its values."""

import difflib
import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl
from msgspec import Struct, structs

from foreseal.intake.files.mapping import (
    CONTEXTS,
    EVERYDAY,
    FORECASTS,
    NUMBERS,
    QUESTIONS,
    STANDARD_COLUMNS,
    ImportKind,
    Mapping,
    Value,
    cell_text,
)
from foreseal.intake.files.sheet import (
    NEXT_CHOICE,
    Sheet,
    header_key,
    is_blank,
    is_nothing,
    recoded,
    runs,
)
from foreseal.intake.files.templates import Columns, in_cells, listed_header, names_in, shortened
from foreseal.intake.files.wide import header_fields, stacked
from foreseal.intake.names import loose
from foreseal.schemas.arrays import Ints, Mask, ranges, starts_of_runs
from foreseal.schemas.errors import Refused

# Left unread, a column with one of these names would change the scores without a word.
_SYNONYMS = {
    "made": r"(.* )?(date|time|datetime|timestamp|(created|submitted|updated|made)( at| on)?)",
    "option": "answer|choice|candidate|answer option",
    "options": "answers|choices|candidates",
    "closes": "deadline|clos(e|es|ing) (date|time|at)",
    "withdrawn": "withdraw|retracted",
}
_FEW_VALUES = 20


class Mapped(Struct, frozen=True):
    """A sheet's rows under the standard names. A wide row has become one row for each cell."""

    frame: pl.DataFrame
    # Each row's position in the sheet, and in a wide file its column's.
    position: Ints
    column: Ints | None
    # Rows that are not empty, and how many of them a filter left out.
    read: int
    filtered: int
    filtered_by: Counter[str]
    unused: list[str]
    # The cells of the unused columns, by their names.
    spare: dict[str, pl.Series]


def wanted_names(kind: ImportKind, mapping: Mapping) -> set[str]:
    """The keys of the names that a header may be expected to have."""
    sources = *mapping.columns.values(), *mapping.where, *mapping.unless
    named = [name for source in sources for name in names_in(source)]
    return set(map(header_key, [*kind.columns, *named, *mapping.take]))


def check_names(kind: ImportKind, mapping: Mapping) -> None:
    """Refuses a mapping that names a standard column which does not exist."""
    for name in (*mapping.columns, *mapping.set, *mapping.values):
        if name not in STANDARD_COLUMNS and name not in kind.columns:
            raise Refused(
                f"{name!r} is not a standard column. The standard name comes first, as in --column "
                f"question=race. For {kind.name} they are: {', '.join(kind.columns)}."
            )


def apply_mapping(sheet: Sheet, kind: ImportKind, mapping: Mapping) -> Mapped:
    """A sheet's rows under the standard names."""
    source = Columns(sheet, mapping)
    filled = _filled(sheet.cells)
    keep = filled.copy()
    filtered_by = Counter[str]()
    for filters, wanted in ((mapping.where, True), (mapping.unless, False)):
        for name, values in filters.items():
            for cells in source.choices([name] if "{" in name else name):
                if (out := keep & (_among(cells, values) != wanted)).any():
                    filtered_by += _counted(re.sub("[{}]", "", name), cells.filter(out))
                    keep &= ~out
    # A ragged row's cells may be in the wrong columns, so no filter can vouch for it.
    keep[list(sheet.ragged)] = True
    if kind is QUESTIONS:
        keep = source.spread_lists(mapping.columns.get("question", []), keep)
    columns = _standard_columns(source, kind, mapping)
    if kind.pending and columns.keys() >= set(kind.pending):
        pending = ~_filled(pl.DataFrame({name: columns[name] for name in kind.pending}))
        keep &= ~pending | np.isin(source.position, list(sheet.ragged))
    rows, column, frame = np.flatnonzero(keep), None, pl.DataFrame(columns)
    read, left = int(filled.sum()), int(starts_of_runs(source.position[rows]).sum())
    if mapping.across in kind.across:
        fields = header_fields(sheet, source.wide_columns(), kind, mapping)
        source.used.update(fields)
        row, column, wide = stacked(sheet, source.position[rows], fields, kind, mapping)
        rows = rows[row]
        frame = wide.with_columns(c[rows] for c in frame if c.name not in wide)
    elif not keep.all():
        frame = frame.filter(keep) if frame.width else frame
    spare = {sheet.header[at]: sheet.cells.to_series(at) for at in source.spare()}
    unused = [*spare, *sheet.unread]
    if kind is FORECASTS and "probability" in frame:
        # Beside probabilities, these are read only for a question of quantiles.
        own = (n for n in ("level", "value") if n in columns and source.has(n))
        spare |= {name: source.column(name) for name in own if name not in mapping.columns}
    frame = frame.with_columns(
        _translated(cells, table)
        for name, table in mapping.values.items()
        for cells in frame
        if cells.name.rstrip(NEXT_CHOICE) == name
    )
    frame = _with_one_number(frame) if kind is FORECASTS else frame
    _check_columns(sheet, kind, frame.columns, unused)
    mapped = Mapped(
        frame, source.position[rows], column, read, read - left, filtered_by, unused, spare
    )
    return _with_lists_spread(mapped) if kind is FORECASTS else mapped


def _standard_columns(source: Columns, kind: ImportKind, mapping: Mapping) -> dict[str, pl.Series]:
    columns = {}
    # `--column category=type` says what that column means.
    renamed = {header_key(s) for s in mapping.columns.values() if isinstance(s, str)}
    taken = [*in_cells(mapping), *(name for name in EVERYDAY if header_key(name) in renamed)]
    for name in kind.columns:
        if name in mapping.set:
            columns[name] = source.constant(cell_text(mapping.set[name]))
        elif name not in mapping.columns:
            # The title around a JSON list is the document's, and not that of each question.
            found = name not in taken and source.has(name, around=name not in ("title", *EVERYDAY))
            columns |= {name: source.column(name)} if found else {}
        elif choices := source.choices(templates := mapping.columns[name]):
            if name == "question" and "{" in str(templates):
                choices = list(map(shortened, choices))
                # Only the ledger can say which of several is a question's id.
                later = enumerate(choices[1:] if kind is not QUESTIONS else (), 1)
                columns |= {name + NEXT_CHOICE * at: choice for at, choice in later}
            columns[name] = pl.select(pl.coalesce(choices)).to_series()
        elif name in kind.required:
            source.choices(templates[-1] if templates else name)
    return columns


def _counted(name: str, cells: pl.Series) -> Counter[str]:
    counts = cells.fill_null("").value_counts(sort=True).rows()
    if len(counts) > _FEW_VALUES:
        return Counter({name: len(cells)})
    return Counter({f"{name}={text}": count for text, count in counts})


def _with_one_number(frame: pl.DataFrame) -> pl.DataFrame:
    """Gathers the NUMBERS under `probability`, and says in `given_as` which each row had."""
    given = [name for name in NUMBERS if name in frame]
    if given in ([], ["probability"]):
        return frame
    if len(given) == 1:
        which = pl.lit(NUMBERS.index(given[0]), pl.Int8)
        return frame.rename({given[0]: "probability"}).with_columns(given_as=which)
    has = {name: ~is_nothing(frame[name]) for name in given}
    return frame.with_columns(
        probability=pl.coalesce(*(pl.when(has[name]).then(name) for name in given), *given),
        given_as=pl.coalesce(*(pl.when(has[n]).then(NUMBERS.index(n)) for n in given), 0).cast(
            pl.Int8
        ),
        has_value=has.get("value", False),
    ).drop(NUMBERS[1:], strict=False)


def _with_lists_spread(mapped: Mapped) -> Mapped:
    """Gives each probability of a list a row, with its place in the list and the list's length."""
    cells = mapped.frame["probability"]
    if not cells.str.contains_any(["[", "|"]).any():
        return mapped
    text = pl.col("probability").str.strip_chars()
    is_list = text.str.contains(r"(?s)^\[.*\]$|\|").fill_null(False)
    # Between brackets, commas part the items unless something else does.
    parted = pl.when(text.str.contains("[;|]")).then(text.str.replace_all(";", "|", literal=True))
    inner = parted.otherwise(text.str.replace_all(",", "|", literal=True)).str.strip_chars("[]")
    items = pl.when(is_list).then(inner).otherwise(text).fill_null("").str.split("|")
    frame = mapped.frame.with_columns(probability=items, listed=is_list * items.list.len())
    lengths = frame["probability"].list.len().to_numpy().astype(np.int64)
    rows = np.repeat(np.arange(len(frame)), lengths)
    item = pl.col("probability").str.strip_chars(" \"'")
    # A platform writes None for an option that did not exist yet.
    absent = (pl.col("listed") > 0) & item.is_in(["None", "null"])
    frame = frame.explode("probability").with_columns(
        probability=pl.when(absent).then(pl.lit("0")).otherwise(item),
        absent=absent,
        place=pl.Series(ranges(np.zeros_like(lengths), lengths)),
    )
    column = None if mapped.column is None else mapped.column[rows]
    return structs.replace(mapped, frame=frame, position=mapped.position[rows], column=column)


def _filled(cells: pl.DataFrame) -> Mask:
    """Which rows hold anything. In most files, the first column settles it."""
    filled = np.zeros(len(cells), bool)
    for column in cells:
        if filled.all():
            break
        if filled.any():
            rest = np.flatnonzero(~filled)
            filled[rest] = ~is_blank(column[rest]).to_numpy()
        else:
            first, spread = runs(column)
            filled = ~spread(is_blank(column[first]).to_numpy())
    return filled


def _among(cells: pl.Series, values: Value | list[Value]) -> Mask:
    listed = {
        _plain(cell_text(value)) for value in (values if isinstance(values, list) else [values])
    }
    starts = tuple(value[:-1] for value in listed if value.endswith("*") and len(value) > 1)
    return (
        recoded(cells, lambda t: (plain := _plain(t)) in listed or plain.startswith(starts))
        .to_numpy()
        .astype(bool)
    )


def _translated(cells: pl.Series, table: dict[str, Value]) -> pl.Series:
    meanings = {_plain(text): cell_text(meaning) for text, meaning in table.items()}

    def meaning(text: str) -> str:
        return meanings.get(_plain(text), meanings.get("*", text) if text.strip() else text)

    return recoded(cells, meaning).cast(pl.String).replace("", None).alias(cells.name)


def _plain(text: str) -> str:
    """Case and spacing do not matter, and 1.0 is 1. But 01 is not."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", loose(text))


def _check_columns(
    sheet: Sheet, kind: ImportKind, found: Collection[str], unused: list[str]
) -> None:
    file = sheet.labels.file
    if missing := [name for name in kind.required if name not in found]:
        name = missing[0]
        remedy = (
            f"Say which it is with --column {name}=NAME, or give one value for all rows with "
            f"--set {name}=VALUE." + " For a wide file, see --across." * (name == kind.value)
        )
        raise Refused(
            f"{file} has no column {' or '.join(map(repr, missing))}. It has: "
            f"{listed_header(sheet.header)}. {'Rename one.' if kind is CONTEXTS else remedy}",
            code="bad-file",
        )
    for name in kind.optional:
        for typed in unused if name not in found else ():
            key = header_key(typed)
            if _resembles(key, name) or re.fullmatch(_SYNONYMS.get(name, name), key):
                raise Refused(
                    f"{file} has a column {typed!r} and none named {name!r}. If that is what it "
                    f'means, add --column "{name}={typed}". If not, add --ignore "{typed}".',
                    code="ambiguous",
                )


def _resembles(key: str, name: str) -> bool:
    return sorted(key) == sorted(name) or bool(difflib.get_close_matches(key, [name], 1, 0.8))
