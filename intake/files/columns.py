"""Applies a mapping to a sheet: finds its columns, filters its rows, and translates its values."""

import difflib
import re
from collections.abc import Collection, Iterable
from pathlib import PurePath

import numpy as np
import polars as pl
from msgspec import Struct

from foreseal.intake.files.mapping import (
    REJECTED,
    STANDARD_COLUMNS,
    ImportKind,
    Mapping,
    Value,
    spelt,
)
from foreseal.intake.files.sheet import Sheet, header_key, is_blank, is_nothing, recoded
from foreseal.intake.files.wide import header_fields, pattern_of, stacked
from foreseal.intake.names import loose
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused, some

_SLOT = re.compile(r"\{([^{}]+)\}")
# Left unread, a column with one of these names would change the scores without a word.
_SYNONYMS = {
    "made": r"(.* )?(date|time|datetime|timestamp|(created|submitted|updated|made)( at| on)?)",
    "option": "answer|choice|candidate|answer option",
    "options": "answers|choices|candidates",
    "closes": "deadline|clos(e|es|ing) (date|time|at)",
    "withdrawn": "withdraw|retracted",
}


class Mapped(Struct, frozen=True):
    """A sheet's rows under the standard names. A wide row has become one row for each cell."""

    frame: pl.DataFrame
    # Each row's position in the sheet, and in a wide file its column's.
    position: Ints
    column: Ints | None
    # Rows that are not empty, and how many of them a filter left out.
    read: int
    filtered: int
    unused: list[str]


def wanted_names(kind: ImportKind, mapping: Mapping) -> set[str]:
    """The keys of the names that a header may be expected to have."""
    named = [name for source in mapping.columns.values() for name in _names_in(source)]
    return set(
        map(header_key, [*kind.columns, *named, *mapping.where, *mapping.unless, *mapping.take])
    )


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
    source = _Source(sheet, mapping)
    filled = _filled(sheet.cells)
    keep = filled.copy()
    for filters, wanted in ((mapping.where, True), (mapping.unless, False)):
        for name, values in filters.items():
            keep &= _among(source.column(name), values) == wanted
    columns = {}
    for name in kind.columns:
        if name in mapping.set:
            columns[name] = source.constant(spelt(mapping.set[name]))
        elif name in mapping.columns:
            columns[name] = source.built(mapping.columns[name])
        elif source.has(name):
            columns[name] = source.column(name)
    if kind.pending and columns.keys() >= set(kind.pending):
        keep &= _filled(pl.DataFrame({name: columns[name] for name in kind.pending}))
    # A ragged row's cells may be in the wrong columns, so no filter can vouch for it.
    keep[list(sheet.ragged)] = True
    position, column = np.flatnonzero(keep).astype(np.int32), None
    frame = pl.DataFrame(columns)
    if mapping.across in kind.across:
        fields = header_fields(sheet, source.wide_columns(), mapping)
        source.used.update(fields)
        position, column, wide = stacked(sheet, position, fields, kind, mapping)
        frame = wide.with_columns(c[position] for c in frame if c.name not in wide)
    elif not keep.all():
        frame = frame.filter(keep) if frame.width else frame
    unused = [*(sheet.header[at] for at in source.spare()), *sheet.unread]
    _check_columns(sheet, kind, frame.columns, unused)
    frame = frame.with_columns(
        _translated(frame[name], table) for name, table in mapping.values.items() if name in frame
    )
    read = int(filled.sum())
    return Mapped(frame, position, column, read, read - int(keep.sum()), unused)


class _Source:
    """A sheet's columns by name, and those that its file's name gives. It notes which are used."""

    def __init__(self, sheet: Sheet, mapping: Mapping) -> None:
        self.used: set[int] = set()
        self._sheet, self._mapping = sheet, mapping
        self._keys = list(map(header_key, sheet.header))
        self._ignored = set(map(header_key, [*mapping.ignore, *REJECTED]))
        self._pattern = pattern_of(mapping.name_pattern or "")

    def has(self, name: str) -> bool:
        in_header = header_key(name) in self._keys and header_key(name) not in self._ignored
        return in_header or name in self._pattern.groupindex

    def column(self, name: str) -> pl.Series:
        if header_key(name) not in self._keys and name in ("file", *self._pattern.groupindex):
            self._sheet.from_name[name] = self._part_of_name(name)
            return self.constant(self._sheet.from_name[name])
        at = self._position(name)
        self.used.add(at)
        return self._sheet.cells.to_series(at)

    def constant(self, text: str) -> pl.Series:
        return pl.repeat(text or None, len(self._sheet.cells), dtype=pl.String, eager=True)

    def built(self, template: str) -> pl.Series:
        """A column, or a template. One with an empty slot is empty, so no id is half built."""
        if header_key(template) in self._keys or not _SLOT.search(template):
            return self.column(template)
        parts = []
        for at, part in enumerate(_SLOT.split(template)):
            if at % 2:
                names = [name for name in part.split("|") if self.has(name)] or part.split("|")
                *preferred, text = (self.column(name).str.strip_chars() for name in names)
                for better in reversed(preferred):
                    text = text.zip_with(is_nothing(better), better)
                parts.append(pl.lit(text.replace("", None)))
            else:
                parts.append(pl.lit(part))
        return pl.select(pl.concat_str(parts)).to_series()

    def spare(self) -> list[int]:
        return [
            at
            for at, key in enumerate(self._keys)
            if at not in self.used
            and key not in self._ignored
            and (key or not is_blank(self._sheet.cells.to_series(at)).all())
        ]

    def wide_columns(self) -> list[int]:
        if self._mapping.take:
            return list(map(self._position, self._mapping.take))
        others = {header_key(n) for s in self._mapping.columns.values() for n in _names_in(s)}
        others |= STANDARD_COLUMNS
        return [at for at in self.spare() if self._keys[at] not in others]

    def _position(self, name: str) -> int:
        file, header = self._sheet.labels.file, self._sheet.header
        found = [at for at, key in enumerate(self._keys) if key == header_key(name)]
        if not found:
            raise Refused(
                f"{file} has no column {name!r}. It has: {_listed(header)}.", code="bad-file"
            )
        if len(found) > 1:
            raise Refused(
                f"{file} has {len(found)} columns named {name!r}. Rename all but one.",
                code="bad-file",
            )
        return found[0]

    def _part_of_name(self, name: str) -> str:
        path = self._sheet.path
        if path is None:
            raise Refused(f"{self._sheet.labels.file} has no name to take {name!r} from.")
        stem = PurePath(path).stem
        if name == "file":
            return stem
        if not (found := self._pattern.fullmatch(stem)):
            raise Refused(
                f"{path}: the name {stem!r} does not match {self._pattern.pattern}", code="bad-file"
            )
        return found[name] or ""


def _names_in(template: str) -> list[str]:
    return [name for slot in _SLOT.findall(template) for name in slot.split("|")] or [template]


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
            filled = ~is_blank(column).to_numpy()
    return filled


def _among(cells: pl.Series, values: Value | list[Value]) -> Mask:
    listed = {_plain(spelt(value)) for value in (values if isinstance(values, list) else [values])}
    return recoded(cells, lambda text: _plain(text) in listed).to_numpy().astype(bool)


def _translated(cells: pl.Series, table: dict[str, Value]) -> pl.Series:
    meanings = {_plain(text): spelt(meaning) for text, meaning in table.items()}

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
        raise Refused(
            f"{file} has no column {' or '.join(map(repr, missing))}. It has: "
            f"{_listed(sheet.header)}. Say which it is with --column {name}=NAME, or give one "
            f"value for all rows with --set {name}=VALUE."
            + (" For a wide file, see --across." if name == kind.value else ""),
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


def _listed(header: Iterable[str]) -> str:
    names = [repr(name[:40]) for name in header if name]
    return some(names, 30) or "none"
