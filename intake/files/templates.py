"""Finds a sheet's columns by what a mapping calls them, and builds others from templates."""

import hashlib
import os
import re
from collections.abc import Iterable
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
import polars as pl

from foreseal.intake.files.mapping import NOTHING, REJECTED, STANDARD_COLUMNS, Mapping
from foreseal.intake.files.sheet import (
    ROW,
    Sheet,
    header_key,
    is_blank,
    is_nothing,
    read_list,
    recoded,
    runs,
)
from foreseal.intake.files.wide import pattern_of
from foreseal.intake.names import email_in, tidy
from foreseal.schemas.arrays import Ints, Mask, offsets_of
from foreseal.schemas.errors import Refused, some
from foreseal.schemas.frozen.fields import MAX_ID

_SLOT = re.compile(r"\{([^{}]+)\}")
# Columns that every file has, without a header.
_IMPLICIT = ("file", "folder", ROW)
# The first or second column, if its every cell is an e-mail address. Later ones may be others'.
_ADDRESSES = "@"
# Stands for itself, so that {horizon|*} ends an id that is for every horizon.
_ANY = "*"


class Columns:
    """A sheet's columns, and those that its name or its JSON gives. It notes which are used."""

    def __init__(self, sheet: Sheet, mapping: Mapping) -> None:
        self._files = sheet.parts or [sheet]
        self._starts = offsets_of(np.array([len(file.cells) for file in self._files]))
        self.used: set[int] = set()
        self.cells = sheet.cells
        # Each row's position in the sheet.
        self.position = np.arange(len(sheet.cells), dtype=np.int32)
        self._sheet, self._mapping = sheet, mapping
        self._keys = list(map(header_key, sheet.header))
        self._ignored = set(map(header_key, [*mapping.ignore, *REJECTED]))
        self._pattern = pattern_of(mapping.name_pattern or "")
        # A file of rejected rows has columns of its own in front.
        added = [*REJECTED, *_IMPLICIT, *self._pattern.groupindex]
        front = set(map(header_key, added if REJECTED[0] in sheet.header else ()))
        self._own = range(len(list(takewhile(front.__contains__, self._keys))), len(self._keys))

    def has(self, name: str, *, around: bool = True) -> bool:
        """Whether the file gives a column of this name, and it is not ignored."""
        key = header_key(name)
        in_file = key in self._keys or (around and key in self._sheet.outer)
        return (in_file and key not in self._ignored) or name in self._pattern.groupindex

    def column(self, name: str) -> pl.Series:
        """A column by its name, or as #1 by its number."""
        key = header_key(name)
        if name == _ANY:
            return self.constant(name)
        if key not in self._keys and name == ROW:
            for file in self._files:
                file.from_name[name] = ""
            above = self._starts[self._file_numbers()] - self._sheet.labels.first
            return pl.Series(self.position - above).cast(pl.String)
        if key not in self._keys and key in self._sheet.outer:
            return self.constant(self._sheet.from_name.setdefault(name, self._sheet.outer[key]))
        if key not in self._keys and name in (*_IMPLICIT, *self._pattern.groupindex):
            texts = (f.from_name.setdefault(name, self._part_of_path(f, name)) for f in self._files)
            return pl.Series([text or None for text in texts], dtype=pl.String).gather(
                self._file_numbers()
            )
        self.used.add(at := self._position(name))
        return self.cells.to_series(at)

    def constant(self, text: str) -> pl.Series:
        """One text for every row."""
        return pl.repeat(text or None, len(self.cells), dtype=pl.String, eager=True)

    def choices(self, templates: str | list[str]) -> list[pl.Series]:
        """What each template gives, but for those of a list whose columns the file lacks."""
        if isinstance(templates, str):
            return [self._built(templates, strict=False)]
        usable = [t for t in templates if all(any(map(self._found, s)) for s in self._slots(t))]
        return [self._built(t, strict=t != templates[-1]) for t in usable]

    def spread_lists(self, templates: str | list[str], keep: Mask) -> Mask:
        """Gives each item of a list, in a column of these templates, a row of its own."""
        for name in dict.fromkeys(filter(self.has, names_in(templates))):
            cells = self.column(name)
            if header_key(name) in self._keys and cells.filter(keep).str.starts_with("[").any():
                items = [
                    (kept and read_list(text or "")) or [text]
                    for text, kept in zip(cells, keep, strict=True)
                ]
                rows = np.repeat(np.arange(len(items)), list(map(len, items)))
                spread = pl.Series(cells.name, list(chain(*items)), pl.String)
                self.cells = self.cells[rows].with_columns(spread)
                self.position, keep = self.position[rows], keep[rows]
        return keep

    def spare(self) -> list[int]:
        """The positions of the columns that have not been used, and are not ignored."""
        return [
            at
            for at, key in enumerate(self._keys)
            if at not in self.used
            and key not in self._ignored
            and (key or not is_blank(self.cells.to_series(at)).all())
        ]

    def wide_columns(self) -> list[int]:
        """The positions of the columns that a wide file has across. Addresses are never one."""
        if self._mapping.take:
            return list(map(self._position, self._mapping.take))
        named = [name for source in self._mapping.columns.values() for name in names_in(source)]
        standard = STANDARD_COLUMNS.difference(in_cells(self._mapping))
        others = set(map(header_key, [*named, *standard]))
        spare = [at for at in self.spare() if self._keys[at] not in others]
        return [at for at in spare if not self._holds_addresses(at)]

    def _file_numbers(self) -> Ints:
        return np.repeat(
            np.arange(len(self._files)), np.diff(np.searchsorted(self.position, self._starts))
        )

    def _slots(self, template: str) -> list[list[str]]:
        if header_key(template) in self._keys or not _SLOT.search(template):
            return [[template]]
        return [slot.split("|") for slot in _SLOT.findall(template)]

    def _found(self, name: str) -> bool:
        return self.has(name) or name in (*_IMPLICIT, _ANY) or len(self._positions(name)) == 1

    def _built(self, template: str, *, strict: bool) -> pl.Series:
        """One with an empty slot is empty, so no id is half built. If `strict`, NA is empty too."""
        if self._slots(template) == [[template]]:
            text = self.column(template)
            return text.zip_with(~is_nothing(text), self.constant("")) if strict else text
        slots = [list(filter(self._found, names)) or names for names in self._slots(template)]
        columns = {name: self.column(name) for name in chain(*slots)}
        (first, spread), parts = runs(*columns.values()), []
        for at, part in enumerate(_SLOT.split(template)):
            if at % 2:
                *preferred, text = (self._slot(n, columns[n][first]) for n in slots[at // 2])
                if strict:
                    preferred, text = [*preferred, text], text.clear(len(text))
                for better in reversed(preferred):
                    text = text.zip_with(is_nothing(better), better)
                parts.append(pl.lit(text.replace("", None)))
            else:
                parts.append(pl.lit(part))
        built: pl.Series = spread(pl.select(pl.concat_str(parts)).to_series())
        return built

    def _slot(self, name: str, cells: pl.Series) -> pl.Series:
        if header_key(name) in map(header_key, self._mapping.keys):
            return recoded(cells, _as_key).cast(pl.String)
        return cells.str.strip_chars()

    def _holds_addresses(self, at: int) -> bool:
        cells = self.cells.to_series(at).drop_nulls()
        return bool(len(cells) and email_in(cells[0]) and cells.str.contains("@").all())

    def _positions(self, name: str) -> list[int]:
        wanted, own = header_key(name), self._own
        found = [at for at, key in enumerate(self._keys) if key == wanted]
        if not found and re.fullmatch("#[1-9][0-9]{0,5}", name):
            return list(own[int(name[1:]) - 1 :][:1])
        return found or list(filter(self._holds_addresses, own[:2] if name == _ADDRESSES else ()))

    def _position(self, name: str) -> int:
        file, found = self._sheet.labels.file, self._positions(name)
        if len(found) == 1:
            return found[0]
        if name == _ADDRESSES:
            cause = "has no one column of addresses at its start. Add --column forecaster=COLUMN."
        elif found:
            cause = f"has {len(found)} columns named {name!r}. Rename all but one."
        else:
            cause = f"has no column {name!r}. It has: {listed_header(self._sheet.header)}."
        raise Refused(f"{file} {cause}", code="bad-file")

    def _part_of_path(self, file: Sheet, name: str) -> str:
        if file.path is None:
            raise Refused(f"{file.labels.file} has no name to take {name!r} from.")
        path = Path(file.path)
        if name in _IMPLICIT and name not in self._pattern.groupindex:
            return (
                path.stem if name == "file" else Path(os.path.normpath(path.absolute())).parent.name
            )
        if not (found := self._pattern.fullmatch(path.stem)):
            cause = f"{path}: the name {path.stem!r} does not match {self._pattern.pattern}"
            raise Refused(cause, code="bad-file")
        return found[name] or ""


def names_in(templates: str | list[str]) -> list[str]:
    """The names of the columns that some templates may take."""
    each = [templates] if isinstance(templates, str) else templates
    return [n for t in each for n in [n for s in _SLOT.findall(t) for n in s.split("|")] or [t]]


def shortened(ids: pl.Series) -> pl.Series:
    """Cuts a built id that is too long, and keeps it distinct by a hash of the whole."""

    def short(text: str) -> str | None:
        if len(whole := tidy(text)) <= MAX_ID:
            return text or None
        return f"{whole[: MAX_ID - 20]}…{hashlib.sha256(whole.encode()).hexdigest()[:12]}"

    return recoded(ids, short).cast(pl.String) if (ids.str.len_bytes() > MAX_ID).any() else ids


def listed_header(header: Iterable[str]) -> str:
    """A header as a message shows it."""
    return some([repr(name[:40]) for name in header if name], 30) or "none"


def in_cells(mapping: Mapping) -> tuple[str, ...]:
    """The standard columns that a wide file cannot have, since its headers and cells give them."""
    of_a_question = ("type", "range", "scale", "unit") * (mapping.across == "questions")
    level = ("level",) * mapping.options_in_header
    return ("value", *level, *of_a_question) if mapping.across else ()


def _as_key(text: str) -> str:
    text = re.sub(r"(?<=\d)(\.0+|[T ]00:00:00(\.0+)?(Z|\+00:00)?)$", "", text.strip())
    return "NA" if text.lower() in NOTHING else text
