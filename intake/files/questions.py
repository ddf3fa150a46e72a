"""Turns rows into questions. They may be rows of a file of forecasts."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import polars as pl
from msgspec import structs

from foreseal.intake.files.mapping import NOTHING
from foreseal.intake.files.matching import question_numbers
from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.files.sheet import grouped, read_list, recoded
from foreseal.intake.files.values import may_be_thousands
from foreseal.intake.files.wide import pattern_of
from foreseal.intake.given import YES_NO, new_question
from foreseal.intake.names import loose, starts_with_no, tidy
from foreseal.intake.quantities import bin_names, new_quantity
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.fields import CERTAIN, Rules
from foreseal.schemas.frozen.quantities import Quantity, level_name
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, micros
from foreseal.schemas.state import State

# In `opens`: when the question's first forecast was made. In `options`: it is answered in words.
_FIRST = "first"
_FREE_TEXT = "free text"
_QUANTITY = ("type", "levels", "edges", "range", "scale", "unit")
_TEXTS = ("question", "options", "title", "criteria", "category", "weight", *_QUANTITY)
# What files call each type, but for choice, which has many names.
_TYPES = {"number": "number", "numeric": "number", "date": "date"}
_THOUSANDS_IN_LIST = r"(?:^|[^\d.,])([1-9]\d{0,2}\.\d{3})(?:$|[^\d,eE]|, )"
_CHOICE = re.compile("|choice|binary|boolean|categorical|mc|multi.*|yes.*no")


def questions_in(rows: Rows, state: State, recorded: str) -> tuple[dict[int, Question], Review]:
    """The questions that some rows define, and a review that numbers them.

    What rows of forecasts only suggest, the options and the opening, gives way to the ledger.
    """
    ids = recoded(rows.cells("question"), loose).cast(pl.String)
    (opens, suggested), closes = _opens(rows, state.rules, ids), rows.times("closes", state.rules)
    ordered = rows.flags("ordered")
    texts = pl.DataFrame({name: rows.cells(name).fill_null("") for name in _TEXTS})
    _reject_thousands(rows, texts)
    gathered, levels = _gathered(rows.cells("option"), ids), _gathered(rows.cells("level"), ids)
    quantity_of = cache(_quantity)
    # Rows that say the same are one question. Where each gives an option, none may be left out.
    group, first = grouped(
        *(texts[name] for name in _TEXTS if name in rows.frame),
        opens,
        closes,
        ordered.view(np.int8),
    )
    review, offer = rows.review.by_group(
        group, first, together=grouped(ids)[0] if gathered or levels else None
    )
    offered: dict[int, Question] = {}
    kept = first[offer[first] >= 0].tolist()
    recorded_as = [*state.questions.values(), None]
    numbers = question_numbers(state, texts["question"][kept].to_list()).tolist()
    for at, (row, text) in enumerate(zip(kept, texts[kept].iter_rows(named=True), strict=True)):
        with review.row(at):
            known, start = recorded_as[numbers[at]], int(opens[row])
            options: Sequence[str] | None = _options(text["options"], rows.mapping.option_pattern)
            seen, cells = gathered.get(ids[row], ()), tuple(text[name] for name in _QUANTITY)
            quantity = quantity_of(
                cells, seen, levels.get(ids[row], ()), known and known.quantity, options is None
            )
            if quantity and options and list(options) != bin_names(quantity):
                raise Refused(
                    "the row has options, and its type, levels or edges ask for a number or date; "
                    "to keep the options, add --ignore type, or whichever column it is",
                    code="ambiguous",
                )
            if options is None:
                # A file of yes-or-no forecasts often gives only the Yes rows.
                seen = YES_NO if seen and set(map(loose, seen)) <= {"yes", "no"} else seen
                seen = seen[::-1] if starts_with_no(seen) else seen
                fits = known and set(map(loose, seen)) <= set(map(loose, known.options))
                options = known.options if known and fits else seen or YES_NO
            offered[at] = new_question(
                recorded,
                known.id if known else text["question"],
                opens=min(start, micros(known.opens)) if known and suggested[row] else start,
                options=options,
                title=text["title"],
                criteria=text["criteria"],
                ordered=bool(ordered[row]),
                closes=None if closes[row] == NOT_A_TIME else int(closes[row]),
                category=text["category"],
                weight=None if loose(text["weight"]) in NOTHING else text["weight"],
                quantity=quantity,
            )
    rows.understood = [
        {
            "question": q.id,
            "title": q.title or "",
            "options": _asked(q),
            "opens": brief(q.opens),
            "closes": brief(q.closes) if q.closes else "",
            "weight": q.weight or "1",
        }
        for q in list(offered.values())[:SHOWN]
    ]
    review.reject_rivals(offered, [question.id for question in offered.values()])
    return offered, review


def _reject_thousands(rows: Rows, texts: pl.DataFrame) -> None:
    """Where the comma is the decimal mark, 1.500 may be fifteen hundred."""
    for name in (name for name in ("weight", "edges", "range") if name in rows.frame):
        cells = texts[name]
        if name != "weight":
            cells = cells.str.extract(_THOUSANDS_IN_LIST).fill_null("")
        doubtful = may_be_thousands(rows, cells, np.flatnonzero(cells != ""))
        rows.reject(name, doubtful, "reads two ways; write it as 1500, 1.5 or 1.2340", "ambiguous")


def _opens(rows: Rows, rules: Rules, ids: pl.Series) -> tuple[Ints, Mask]:
    asks = recoded(rows.cells("opens"), lambda text: loose(text) == _FIRST).to_numpy().astype(bool)
    opens = rows.times("opens", rules, skip=asks)
    if asks.any():
        made = pl.DataFrame({"id": ids, "made": rows.times("made", rules)})
        earliest = pl.col("made").replace(NOT_A_TIME, None).min().over("id").fill_null(NOT_A_TIME)
        opens = np.where(asks, made.select(earliest)[:, 0].to_numpy(), opens)
        rows.reject("opens", opens == NOT_A_TIME, "needs a time in a `made` column")
    return opens, asks


def _gathered(cells: pl.Series, ids: pl.Series) -> dict[str, tuple[str, ...]]:
    """Each question's options or levels, in the order in which its rows first name them."""
    pairs = pl.DataFrame({"id": ids, "name": cells}).drop_nulls().unique(maintain_order=True)
    lists = pairs.group_by("id").agg("name").iter_rows()
    return {id: names for id, given in lists if (names := _each_once(tuple(given)))}


@lru_cache(maxsize=64)
def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    spellings: dict[str, str] = {}
    for name in filter(None, map(tidy, names)):
        spellings.setdefault(loose(name), name)
    return tuple(spellings.values())


def _quantity(
    cells: tuple[str, ...],
    options: tuple[str, ...],
    levels: tuple[str, ...],
    known: Quantity | None,
    unlisted: bool,
) -> Quantity | None:
    """What a row asks for, if a number or date. `options` and `levels` are those of its forecasts.

    What it leaves out is as `known`. Its options are `unlisted` if it has no cell for them.
    """
    type, listed, edges, *rest = ("" if loose(cell) in NOTHING else cell for cell in cells)
    if (name := loose(type)) not in _TYPES:
        if not _CHOICE.fullmatch(name):
            raise Refused(
                f"type ({type[:80]!r}) is not choice, number or date; translate it with --value, "
                "or add --ignore type"
            )
        if name or not (listed or edges or (unlisted and (known or levels))):
            return None
    range, scale, unit = (cell or None for cell in rest)
    kind = _TYPES.get(name) or (known.type if known else None)
    suggested = None if edges or (known and known.edges) else levels or options or None
    try:
        found = new_quantity(kind, listed or suggested, edges or None, range, scale, unit)
        if suggested and not (listed or known) and CERTAIN // 2 not in found.levels:
            raise Refused("the levels must include 0.5")
    except Refused as refusal:
        if listed or edges or not (name or levels):
            raise
        column = "type" if name else "level"
        raise Refused(
            f"{refusal.summary}; if that is not what {column!r} means, add --ignore {column}",
            code=refusal.code,
        ) from None
    if not known:
        return found
    other_levels = listed or edges or (suggested and not set(found.levels) <= set(known.levels))
    stated = {"range": range, "scale": scale, "unit": unit, "edges": edges, "levels": other_levels}
    return structs.replace(
        found, **{name: getattr(known, name) for name in stated if not stated[name]}
    )


def _asked(question: Question) -> str:
    quantity = question.quantity
    if not (quantity and quantity.levels):
        return (" < " if question.ordered else " | ").join(question.options) or _FREE_TEXT
    parts = (
        quantity.unit,
        quantity.scale and "log",
        quantity.range and "{} to {}".format(*quantity.range),
    )
    levels = " ".join(map(level_name, quantity.levels))
    return f"{', '.join(filter(None, [quantity.type, *parts]))} at {levels}"


def _options(text: str, pattern: str | None) -> list[str] | None:
    if loose(text) in (*NOTHING, "[]"):
        return None
    if loose(text) == _FREE_TEXT:
        return []
    if pattern:
        found = [match[match.lastindex or 0] for match in pattern_of(pattern).finditer(text)]
        if not found:
            raise Refused(f"the option pattern finds nothing in {text[:80]!r}")
        return found
    if (items := read_list(text)) is None and "|" not in text:
        raise Refused(f"options ({text[:80]!r}) has only one; write A|B|C, or see --option-pattern")
    return text.split("|") if items is None else items or None
