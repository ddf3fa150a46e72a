"""Gathers rows into whole forecasts."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import polars as pl

from foreseal.intake.files.probabilities import read_probabilities
from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.files.sheet import distinct, grouped, recoded
from foreseal.intake.given import GivenForecasts, spread
from foreseal.intake.names import find_option, loose, starts_with_no, tidy
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import ForecasterKind, Question, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.state import State


def forecasts_in(rows: Rows, state: State, now: int) -> tuple[GivenForecasts, Review]:
    """The whole forecasts and withdrawals in some rows, and a review that numbers them."""
    questions = list(state.questions.values())
    question = rows.questions(state)
    forecaster, names = distinct(rows.cells("forecaster"))
    rows.release("forecaster")
    made = rows.times("made", state.rules)
    rows.release("made")
    until = rows.times("until", state.rules) if "until" in rows.frame else None
    by_deadline = None
    if "made_before" in rows.frame:
        # Until its deadline, a row was made by now. Afterwards, the deadline is all that is known.
        deadline = rows.times("made_before", state.rules)
        by_deadline = (made == NOT_A_TIME) & (deadline != NOT_A_TIME) & (deadline <= now)
        made = np.where(by_deadline, deadline, made)
    traits = _traits(rows, forecaster)
    withdrawn = rows.flags("withdrawn")
    ppb = read_probabilities(rows, ~withdrawn, forecaster, percent=bool(rows.mapping.percent))
    # The last width is for the -1 of an unknown question.
    width = np.array([*(len(q.options) for q in questions), 0], np.int32)[question]
    began_with_two = np.append(np.equal(state.first_widths, 2), False)[question]
    option, unnamed = _options(rows, state, question, withdrawn)
    choice = np.array([*(q.kind == QuestionKind.choice for q in questions), False])[question]
    rows.reject("question", ~choice, "has no options: it takes answers in words")
    cause = "has more than two options; give a row for each with an option column, or see --across"
    rows.reject("question", unnamed & (width > 2) & ~began_with_two, cause)
    no_first = np.array([*(starts_with_no(q.options) for q in questions), False])[question]
    # A constant would also rename the option of every other row.
    alike = (unnamed & no_first | withdrawn).all()
    cause = "has a no as its first option, so one number could be for either; "
    cause += "add --set option=NAME" if alike else "name its option in an option column"
    rows.reject("question", unnamed & no_first, cause, "ambiguous")
    rationales = rows.frame.get_column("rationale", default=None)
    by_option, has_lists = (
        not {"option", "listed"}.isdisjoint(rows.frame.columns),
        "listed" in rows.frame,
    )
    if has_lists:
        # A list from before its question gained an option may be in the ledger.
        length = rows.frame["listed"].fill_null(0).to_numpy()
        width = np.where(length > 0, length, width).astype(np.int32)
    # A row of the file is a whole forecast if its headers name options, or a list has them all.
    whole_rows = rows.mapping.options_in_header or (has_lists and "option" not in rows.frame)
    rows.release(*rows.frame.columns)

    group = first = np.arange(len(rows), dtype=np.int32)
    if by_option:
        tidied, _ = distinct(pl.Series(list(map(tidy, names)), dtype=pl.String))
        keys = question, tidied[forecaster], made
        group, first = _forecasts(
            rows, (*keys, *[rows.places.position] * whole_rows), option, withdrawn
        )
        _reject_broken_off(rows, keys, group, width)
        until = None if until is None else _shared_end(rows, until, group)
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
    whole = spread(widths, offer[cells], option[cells], ppb[cells], np.zeros(len(kept), bool))
    texts = {} if rationales is None else _rationales(rationales.filter(given), offer[given])
    kind = np.where(withdrawn[kept], EntryKind.withdrawal, EntryKind.forecast).astype(np.int8)
    forecasts = GivenForecasts(
        *(kind, question, forecaster, names, made, *whole),
        rationales=texts,
        until=None if until is None else until[kept],
        by_deadline=None if by_deadline is None else by_deadline[kept],
        traits=traits,
        unread_difference=lambda some, groups: rows.unread_difference(kept[some], groups),
    )
    rows.understood = _understood(questions, forecasts)
    return forecasts, review


def _options(rows: Rows, state: State, question: Ints, withdrawn: Mask) -> tuple[Ints, Mask]:
    """Each row's option, by position, and which rows name none. For those it is the first."""
    questions, option = list(state.questions.values()), np.zeros(len(rows), np.int32)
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
    if "listed" in rows.frame:
        length = rows.frame["listed"].fill_null(0).to_numpy()
        widths = np.array([*(len(q.options) for q in questions), 0])[question]
        in_list = unnamed & (length > 0)
        fits = (np.append(state.first_widths, 0)[question] <= length) & (length <= widths)
        for row in np.flatnonzero((length > 0) & ~withdrawn & ~(fits & unnamed)).tolist():
            cause = f"the list has {length[row]} probabilities for {widths[row]} options"
            rows.review.reject(row, cause if unnamed[row] else "a row with a list names no option")
        option = np.where(in_list, rows.frame["place"].fill_null(0).to_numpy(), option)
        unnamed &= ~in_list
    return option, unnamed


def _traits(rows: Rows, forecaster: Ints) -> dict[int, tuple[Any, bool]]:
    """The kind of each name, and whether it is outside the crowd, as its first row has them."""
    if {"forecaster_kind", "outside_crowd"}.isdisjoint(rows.frame.columns):
        return {}
    kinds, outside = recoded(rows.cells("forecaster_kind"), loose), rows.flags("outside_crowd")
    known = kinds.cast(pl.String).is_in(["", *get_args(ForecasterKind)]).to_numpy()
    rows.reject("forecaster_kind", ~known, "is not person, model or aggregate")
    names, first = np.unique(forecaster[known], return_index=True)
    own = zip(kinds.filter(known)[first], outside[known][first].tolist(), strict=True)
    return {
        name: (kind or None, out) for name, (kind, out) in zip(names.tolist(), own, strict=True)
    }


def _forecasts(
    rows: Rows, keys: Sequence[Ints], option: Ints, withdrawn: Mask
) -> tuple[Ints, Ints]:
    """Which forecast each row is part of, and each forecast's first row.

    Where every option under one key is there n times, that is n forecasts, and intake says whether
    they repeat or contradict each other. Any other repetition of an option is a mistake.
    """
    group, first = grouped(*keys, withdrawn.view(np.int8))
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


def _shared_end(rows: Rows, until: Ints, group: Ints) -> Ints:
    """A forecast has one end, which any of its rows may give."""
    latest = np.full(len(group), NOT_A_TIME)
    np.maximum.at(latest, group, until)
    for row in np.flatnonzero((until != NOT_A_TIME) & (until != latest[group])).tolist():
        rows.review.reject(row, "another row of this forecast has another until", "conflict")
    return latest[group]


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
        ppb, made = given.cells[given.offsets[at] : given.offsets[at + 1]], int(given.made[at])
        # As it will be scored: scaled to add up to 1.
        cells = zip(questions[number].options, (ppb / max(ppb.sum(), 1)).tolist(), strict=False)
        shown.append(
            {
                "question": questions[number].id,
                "forecaster": given.names[given.forecaster[at]],
                "made": "" if made == NOT_A_TIME else brief(stamp(made)),
                "forecast": ", ".join(f"{name} {p:g}" for name, p in cells) or "withdrawn",
            }
        )
    return shown
