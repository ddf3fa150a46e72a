"""Gathers rows into whole forecasts."""

import numpy as np
import polars as pl

from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.files.sheet import distinct, grouped, is_nothing
from foreseal.intake.given import GivenForecasts, spread
from foreseal.intake.names import find_option, tidy
from foreseal.intake.numbers import read_number, to_ppb
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.state import State


def forecasts_in(rows: Rows, state: State, *, percent: bool) -> tuple[GivenForecasts, Review]:
    """The whole forecasts and withdrawals in some rows, and a review that numbers them."""
    questions = list(state.questions.values())
    question = rows.questions(state)
    forecaster, names = distinct(rows.cells("forecaster"))
    rows.release("forecaster")
    made = rows.times("made", state.rules)
    rows.release("made")
    withdrawn = rows.flags("withdrawn")
    ppb = _read_probabilities(rows, ~withdrawn, percent=percent)
    # The last width is for the -1 of an unknown question.
    width = np.array([*(len(q.options) for q in questions), 0], np.int32)[question]
    began_with_two = np.append(np.equal(state.first_widths, 2), False)[question]
    option, unnamed = _options(rows, questions, question, withdrawn)
    choice = np.array([*(q.kind == QuestionKind.choice for q in questions), False])[question]
    rows.reject("question", ~choice, "has no options: it takes answers in words")
    cause = "has more than two options; give a row for each with an option column, or see --across"
    rows.reject("question", unnamed & (width > 2) & ~began_with_two, cause)
    rationales = rows.frame.get_column("rationale", default=None)
    by_option = "option" in rows.frame
    rows.release(*rows.frame.columns)

    group = first = np.arange(len(rows), dtype=np.int32)
    if by_option:
        tidied, _ = distinct(pl.Series(list(map(tidy, names)), dtype=pl.String))
        keys = question, tidied[forecaster], made
        group, first = _forecasts(rows, keys, option, withdrawn)
        _reject_broken_off(rows, keys, group, width)
    review, offer = rows.review.by_group(group, first)
    if len(kept := first[offer[first] >= 0]) < len(rows):
        question, forecaster, made = question[kept], forecaster[kept], made[kept]
    given = (offer >= 0) & ~withdrawn
    cells = slice(None) if given.all() else given
    widths = (width * ~withdrawn)[kept]
    if state.added_options:
        # One row was a whole forecast while its question had two options. It may be in the ledger.
        alone = np.bincount(offer[cells], minlength=len(kept)) == 1
        then = began_with_two[kept] & alone & (option[kept] < 2) & (widths > 0)
        widths[then & ~(by_option & (ppb[kept] == CERTAIN))] = 2
    whole = spread(widths, offer[cells], option[cells], ppb[cells])
    texts = {} if rationales is None else _rationales(rationales.filter(given), offer[given])
    kind = np.where(withdrawn[kept], EntryKind.withdrawal, EntryKind.forecast).astype(np.int8)
    forecasts = GivenForecasts(kind, question, forecaster, names, made, *whole, rationales=texts)
    rows.understood = _understood(questions, forecasts)
    return forecasts, review


def _options(
    rows: Rows, questions: list[Question], question: Ints, withdrawn: Mask
) -> tuple[Ints, Mask]:
    """Each row's option, by position, and which rows name none. For those it is the first."""
    option = np.zeros(len(rows), np.int32)
    unnamed = ~withdrawn
    if "option" in rows.frame:
        codes, texts = distinct(rows.cells("option"))
        unnamed &= np.array([not text.strip() for text in texts], bool)[codes]
        pair, first = grouped(question, codes)
        found, causes = np.zeros(len(first), np.int32), {}
        pairs = zip(question[first].tolist(), codes[first].tolist(), strict=True)
        for at, (number, code) in enumerate(pairs):
            try:
                if number >= 0 and questions[number].options and texts[code].strip():
                    found[at] = find_option(questions[number], texts[code])
            except Refused as refusal:
                found[at], causes[at] = -1 - at, refusal.summary
        option = np.where(withdrawn, 0, found[pair])
        for row in np.flatnonzero(option < 0).tolist():
            rows.review.reject(row, causes[int(pair[row])], "unknown-name")
    return option, unnamed


def _forecasts(
    rows: Rows, keys: tuple[Ints, Ints, Ints], option: Ints, withdrawn: Mask
) -> tuple[Ints, Ints]:
    """Which forecast each row is part of, and each forecast's first row.

    Where every option under one key is there n times, that is n forecasts, and intake says whether
    they repeat or contradict each other. Any other repetition of an option is a mistake.
    """
    # Where the headers name the options, a row of the file is a whole forecast.
    apart = [rows.places.position] if rows.mapping.options_in_header else []
    group, first = grouped(*keys, withdrawn.view(np.int8), *apart)
    cell = (group.astype(np.int64) << 32) + option
    ordered = np.sort(cell[~withdrawn])
    if not (ordered[1:] == ordered[:-1]).any():
        return group, first
    counts = pl.DataFrame({"group": group, "cell": cell}).select(
        turn=pl.int_range(pl.len()).over("cell"), times=pl.len().over("cell"), group="group"
    )
    uneven = counts.select(pl.col("times").n_unique().over("group") > 1)[:, 0].to_numpy()
    turn = np.where(withdrawn, 0, counts["turn"].to_numpy())
    for row in np.flatnonzero(uneven & (turn > 0)).tolist():
        rows.review.reject(
            row, "an earlier row of this forecast has the same option; mend one", "conflict"
        )
    return grouped(group, np.where(uneven, 0, turn))


def _reject_broken_off(rows: Rows, keys: tuple[Ints, Ints, Ints], group: Ints, width: Ints) -> None:
    """A row with a mistyped key leaves its forecast, which could pass for whole without it."""
    bad = np.array(list(rows.review.rejected), np.int64)
    if not len(bad):
        return
    size = np.bincount(group)
    for beside in (np.maximum(bad - 1, 0), np.minimum(bad + 1, len(group) - 1)):
        lacking = (width[beside] > 2) & (size[group[beside]] + size[group[bad]] <= width[beside])
        alike = np.sum([key[bad] == key[beside] for key in keys], axis=0) == 2
        for row in beside[lacking & alike].tolist():
            rows.review.reject(row, "the bad row beside this one seems to be part of its forecast")


def _rationales(cells: pl.Series, offer: Ints) -> dict[int, str]:
    """Where the rows of a forecast give different reasons, it keeps them all."""
    texts = pl.DataFrame({"offer": offer, "text": cells.str.strip_chars()})
    texts = texts.filter(pl.col("text") != "").unique(maintain_order=True)
    return dict(texts.group_by("offer").agg(pl.col("text").str.join("\n\n")).iter_rows())


def _understood(questions: list[Question], given: GivenForecasts) -> list[dict[str, str]]:
    shown = []
    for at, number in enumerate(given.question[:SHOWN].tolist()):
        ppb, made = given.ppb[given.offsets[at] : given.offsets[at + 1]], int(given.made[at])
        cells = zip(questions[number].options, (ppb / CERTAIN).tolist(), strict=False)
        shown.append(
            {
                "question": questions[number].id,
                "forecaster": given.names[given.forecaster[at]],
                "made": "" if made == NOT_A_TIME else brief(stamp(made)),
                "forecast": ", ".join(f"{name} {p:g}" for name, p in cells) or "withdrawn",
            }
        )
    return shown


def _read_probabilities(rows: Rows, needed: Mask, *, percent: bool) -> Ints:
    """Parts per billion, and 0 in the rows that are rejected or not `needed`."""
    cells = rows.cells("probability")
    numbers, marked = _numbers(cells, needed)
    if (unread := needed & np.isnan(numbers)).any():
        empty = is_nothing(cells).to_numpy()
        rows.reject(
            "probability", unread & empty, "is not a number; to withdraw, set withdrawn to true"
        )
        rows.reject("probability", unread, "is not a number")
    needed = needed & ~unread
    numbers[~needed] = 0
    ppb = to_ppb(numbers, marked | percent)
    # A ragged row's number may belong to another column, and says nothing of this one.
    needed[list(rows.review.rejected)] = False
    _check_scale(rows, ppb, needed & ~marked, marked=bool(marked.any()), percent=percent)
    outside = (ppb < 0) | (ppb > CERTAIN)
    rows.reject(
        "probability", outside, f"is outside 0 to {'100%' if percent or marked.any() else 1}"
    )
    ppb[outside] = 0
    return ppb


def _numbers(cells: pl.Series, needed: Mask) -> tuple[Floats, Mask]:
    """`read_number` for a column. Plain numbers, with 0. or 0, in front, take a short cut."""
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() > cells.null_count():
        plain = cells.str.replace("0,", "0.", literal=True).cast(pl.Float64, strict=False)
    numbers, marked = plain.fill_null(np.nan).to_numpy(writable=True), np.zeros(len(cells), bool)
    if len(rest := np.flatnonzero(needed & ~np.isfinite(numbers))):
        codes, texts = distinct(cells[rest])
        numbers[rest], marked[rest] = np.array(list(map(read_number, texts)))[codes].T
    return numbers, marked


def _check_scale(rows: Rows, ppb: Ints, bare: Mask, *, marked: bool, percent: bool) -> None:
    """Where the scale is in doubt, so is every number, and --rejects may not let the rest in."""
    if not percent:
        cause = "is above 1; if the column is in percent, add --percent, and if not, mend it"
        rows.reject("probability", bare & (ppb > CERTAIN), cause, "ambiguous", halt=True)
        if marked:
            cause = "could be 1% or 100% among these percentages; write it with %"
            rows.reject("probability", bare & (ppb == CERTAIN), cause, "ambiguous")
        return
    places = rows.places
    for file, start, stop in zip(places.sheets, places.starts, places.starts[1:], strict=False):
        if file.workbook and not (bare & (ppb > CERTAIN // 100))[start:stop].any():
            own = np.zeros(len(ppb), bool)
            own[start:stop] = (bare & (ppb > 0))[start:stop]
            cause = (
                "and the rest are at most 1, and a workbook stores a cell that shows 70% as 0.7; "
                "leave out --percent, or if they are all 1% or less, save the sheet as CSV"
            )
            rows.reject("probability", own, cause, "ambiguous", halt=True)
