"""Turns a file with questions, forecasters or options across into one with a row for each cell."""

import re
from collections import Counter

import numpy as np
import polars as pl

from foreseal.intake.files.mapping import QUESTIONS, ImportKind, Mapping
from foreseal.intake.files.sheet import NEXT_CHOICE, Sheet, is_blank, is_nothing
from foreseal.intake.names import loose, tidy
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Refused

# A column's position → the standard columns that its header gives.
Fields = dict[int, dict[str, str | None]]

_OUTCOMES = ("0", "1", "0.0", "1.0")


def pattern_of(text: str) -> re.Pattern[str]:
    """Compiles a user's regular expression."""
    try:
        return re.compile(text, re.DOTALL)
    except re.error as error:
        raise Refused(f"The pattern {text} is not a regular expression: {error}.") from None


def header_fields(sheet: Sheet, columns: list[int], kind: ImportKind, mapping: Mapping) -> Fields:
    """What each wide column is about. A header that the pattern does not match is not one."""
    file, axis = sheet.labels.file, str(mapping.across).removesuffix("s")
    axis = "made" if axis == "date" else axis
    pattern = pattern_of(mapping.header_pattern or f"(?P<{axis}>.*)")
    if axis not in pattern.groupindex:
        raise Refused(f"The header pattern needs a group for the {axis}, as in (?P<{axis}>.*).")
    matches = {at: pattern.fullmatch(tidy(sheet.header[at])) for at in columns}
    fields = {at: found.groupdict() for at, found in matches.items() if found}
    if not fields:
        raise Refused(
            f"{file} has no columns left for {mapping.across}. Name them with --take.",
            code="bad-file",
        )
    names = Counter(loose(sheet.header[at]) for at in fields)
    for at in fields:
        name, cells = sheet.header[at], sheet.cells.to_series(at)
        if not name.strip():
            raise Refused(
                f'{file}: column {at + 1} has no name. Name it, or add --ignore "".',
                code="bad-file",
            )
        if names[loose(name)] > 1:
            raise Refused(
                f"{file} has several columns named {name!r}. Rename all but one.", code="bad-file"
            )
        named = mapping.take or mapping.header_pattern
        if axis == "forecaster" and not named and _like_outcomes(cells):
            raise Refused(
                f"{file}: the column {name!r} has only 0s and 1s, as outcomes do. If it is not a "
                f'forecaster, add --ignore "{name}". If it is, name the forecasters with --take.',
                code="ambiguous",
            )
    if kind is QUESTIONS and not mapping.take and "options" not in mapping.set:
        _refuse_survey_columns(sheet, fields)
    if axis == "question" and "option" in pattern.groupindex:
        _allow_for_brackets(sheet, fields, defining=kind is QUESTIONS)
    return fields


def _allow_for_brackets(sheet: Sheet, fields: Fields, *, defining: bool) -> None:
    """A header that seems to name an option may be a title that only ends that way."""
    columns = Counter(found["question"] for found in fields.values())
    for at, found in fields.items():
        whole = {"question": tidy(sheet.header[at]), "option": None}
        yes_or_no = loose(found["option"] or "no") in ("yes", "no")
        if not defining:
            fields[at] = found | whole | {name + NEXT_CHOICE: found[name] for name in whole}
        elif columns[found["question"]] == 1 and not yes_or_no:
            fields[at] = found | whole


def _refuse_survey_columns(sheet: Sheet, fields: Fields) -> None:
    """Words, or numbers that are mostly out of the other columns' scale, answer no question."""
    tops = {at: sheet.cells.to_series(at).head(200) for at in fields}
    numbers = (top.str.replace(",", ".").cast(pl.Float64, strict=False) for top in tops.values())
    typical = np.array([column.median() for column in numbers], float)
    fractions = np.count_nonzero((typical > 0) & (typical < 1))
    most = 1 if fractions >= np.count_nonzero(typical > 1) else 100
    for (at, top), number in zip(tops.items(), typical, strict=True):
        if number > most or _is_prose(top):
            name = sheet.header[at][:200]
            held = f"numbers above {most}" if number > most else "words"
            raise Refused(
                f"{sheet.labels.file}: the column {name!r} holds {held}, not probabilities, and "
                f'would become a public question. Add --ignore "{name}", or name the questions '
                "with --take.",
                code="private",
            )


def _is_prose(cells: pl.Series) -> bool:
    texts = cells.filter(~is_nothing(cells))
    return 2 * texts.str.contains(r"^\s*[\[%]?\s*[.,]?\d").sum() < len(texts)


def _like_outcomes(cells: pl.Series) -> bool:
    texts = cells.drop_nulls()
    return len(texts) > 3 and texts[0] in _OUTCOMES and texts.is_in(_OUTCOMES).all()


def stacked(
    sheet: Sheet, rows: Ints, fields: Fields, kind: ImportKind, mapping: Mapping
) -> tuple[Ints, Ints, pl.DataFrame]:
    """For each cell that says something: which of `rows` it is in, its column, and its fields."""
    cells = pl.concat(sheet.cells[rows, list(fields)].get_columns(), rechunk=True)
    empty = is_nothing(cells) if kind.value in (None, "probability") else is_blank(cells)
    present = ~empty.to_numpy().reshape(len(fields), len(rows)).T
    if kind.value is None and mapping.across == "questions":
        # A question exists whether or not anyone answered it.
        present[:] = True
    # A row with no cell is a withdrawal or a mistake if it is one forecast, or if it is ragged.
    whole = np.isin(rows, list(sheet.ragged)) | (mapping.across == "options")
    present[whole & ~present.any(axis=1), 0] = True
    row, column = np.nonzero(present)
    frame = pl.DataFrame(list(fields.values()), dict.fromkeys(fields[min(fields)], pl.String))
    frame = frame[column]
    if kind.value:
        frame = frame.with_columns(cells[column * len(rows) + row].alias(kind.value))
    return row, np.array(list(fields), np.int32)[column], frame
