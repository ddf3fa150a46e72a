"""Gathers rows into whole forecasts."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from foreseal.intake.files.mapping import NUMBERS
from foreseal.intake.files.people import display_names
from foreseal.intake.files.probabilities import read_probabilities
from foreseal.intake.files.rows import SHOWN, Rows, by_question
from foreseal.intake.files.sheet import distinct, grouped
from foreseal.intake.files.values import read_values
from foreseal.intake.given import GivenForecasts, whole_forecasts
from foreseal.intake.names import find_option, former_spellings, loose, starts_with_no, tidy
from foreseal.intake.quantities import bins_of, value_text
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Cells, Ints, Mask, number_distinct
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN, Rules
from foreseal.schemas.frozen.quantities import level_name
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.state import State


def forecasts_in(rows: Rows, state: State, now: int) -> tuple[GivenForecasts, Review]:
    """The whole forecasts and withdrawals in some rows, and a review that numbers them."""
    questions = list(state.questions.values())
    question = rows.questions(state)
    forecaster, names = distinct(rows.cells("forecaster"))
    rows.release("forecaster")
    made, until, by_deadline = _times(rows, state.rules, now)
    traits, called = _traits(rows, forecaster), display_names(rows, forecaster)
    withdrawn = rows.flags("withdrawn")
    width = by_question((q.width for q in questions), question, np.int32)
    quantiles = by_question((q.kind == QuestionKind.quantiles for q in questions), question)
    numbers, cdf = _numbers(rows, questions, question, quantiles, ~withdrawn, forecaster)
    option, unnamed = _options(rows, state, question, withdrawn, cdf)
    _reject_unfit_questions(rows, state, question, unnamed, withdrawn)
    rationales = rows.frame.get_column("rationale", default=None)
    has_lists = "listed" in rows.frame
    by_option = has_lists or "option" in rows.frame
    if has_lists:
        # A list from before its question gained an option may be in the ledger.
        length = _list_lengths(rows)
        width = np.where((length > 0) & ~cdf, length, width).astype(np.int32)
    # A row of the file is a whole forecast if its headers name options, or a list has them all.
    whole_rows = rows.mapping.options_in_header or (has_lists and "option" not in rows.frame)
    rows.release(*rows.frame.columns)

    group = first = np.arange(len(rows), dtype=np.int32)
    if by_option:
        tidied, _ = distinct(pl.Series(list(map(tidy, names)), dtype=pl.String))
        keys = question, tidied[forecaster], made
        group, first = _grouped_as_forecasts(
            rows, (*keys, *[rows.places.position] * whole_rows), option, withdrawn
        )
        _reject_broken_off(rows, keys, group, width)
        until = None if until is None else _shared_end(rows, until, group)
    review, offer = rows.review.by_group(group, first)
    if len(kept := first[offer[first] >= 0]) < len(rows):
        question, forecaster, made = question[kept], forecaster[kept], made[kept]
    given = (offer >= 0) & ~withdrawn
    cells = slice(None) if given.all() and not cdf.any() else given & ~cdf
    widths = (width * ~withdrawn)[kept]
    if state.added_options:
        # One row was a whole forecast while its question had two options. It may be in the ledger.
        alone = np.bincount(offer[cells], minlength=len(kept)) == 1
        began_with_two = by_question(state.first_widths, question, np.int32) == 2
        then = began_with_two & alone & (option[kept] < 2) & (widths > 0)
        widths[then & ~(by_option & (numbers[kept] == CERTAIN))] = 2
    offsets, whole, named = whole_forecasts(
        widths, offer[cells], option[cells], numbers[cells], quantiles[kept]
    )
    for at in np.flatnonzero(cdf[kept]).tolist():
        with review.row(at):
            points = numbers[kept[at] : kept[at] + length[kept[at]]].astype(np.int64)
            whole[offsets[at] : offsets[at + 1]] = bins_of(questions[question[at]].quantity, points)
            named[at] = widths[at]
    texts = {} if rationales is None else _rationales(rationales.filter(given), offer[given])
    entered = np.where(withdrawn[kept], EntryKind.withdrawal, EntryKind.forecast).astype(np.int8)
    forecasts = GivenForecasts(
        *(entered, question, forecaster, names, made, offsets, whole, named),
        rationales=texts,
        until=None if until is None else until[kept],
        by_deadline=None if by_deadline is None else by_deadline[kept],
        traits=traits,
        display_names=called,
        unread_difference=lambda some, groups: rows.unread_difference(kept[some], groups),
    )
    rows.understood = _understood(questions, forecasts)
    return forecasts, review


def _times(rows: Rows, rules: Rules, now: int) -> tuple[Ints, Ints | None, Mask | None]:
    """Each row's `made`, `until` and `by_deadline`, as `GivenForecasts` has them."""
    made = rows.times("made", rules)
    rows.release("made")
    until = rows.times("until", rules) if "until" in rows.frame else None
    if "made_before" not in rows.frame:
        return made, until, None
    # Until its deadline, a row was made by now. Afterwards, the deadline is all that is known.
    deadline = rows.times("made_before", rules)
    by_deadline = (made == NOT_A_TIME) & (deadline != NOT_A_TIME) & (deadline <= now)
    return np.where(by_deadline, deadline, made), until, by_deadline


def _reject_unfit_questions(
    rows: Rows, state: State, question: Ints, unnamed: Mask, withdrawn: Mask
) -> None:
    """Rejects rows whose question takes no numbers, or needs the option that is `unnamed`."""
    questions = state.questions.values()
    in_words = by_question((q.kind == QuestionKind.free_text for q in questions), question)
    rows.reject("question", in_words, "has no options: it takes answers in words")
    if not unnamed.any():
        return

    levels = (q.kind == QuestionKind.quantiles and q.width > 1 for q in questions)
    cause = "has several levels; give a row for each with a level column, or a list of values"
    rows.reject("question", unnamed & by_question(levels, question), cause)

    many = (
        q.width > 2 and at_first != 2
        for q, at_first in zip(questions, state.first_widths, strict=True)
    )
    cause = "has more than two options; give a row for each with an option column, or see --across"
    rows.reject("question", unnamed & by_question(many, question), cause)

    doubtful = unnamed & by_question((starts_with_no(q.options) for q in questions), question)
    # A constant would also rename the option of every other row.
    alike = (doubtful | withdrawn).all()
    cause = "has a no as its first option, so one number could be for either; "
    cause += "add --set option=NAME" if alike else "name its option in an option column"
    rows.reject("question", doubtful, cause, "ambiguous")


def _numbers(
    rows: Rows, questions: list[Question], question: Ints, quantiles: Mask, needed: Mask, who: Ints
) -> tuple[Cells, Mask]:
    """Each row's probability or quantile, and which rows are points of a CDF."""
    cdf = np.zeros(len(rows), bool)
    if "given_as" in rows.frame:
        given_as = rows.frame["given_as"].fill_null(0).to_numpy()
        cdf = needed & (given_as == NUMBERS.index("cdf"))
        hidden = needed & quantiles & (given_as != NUMBERS.index("value"))
        if "has_value" in rows.frame:
            cause = "takes values, and this row has a probability too; see --ignore and --column"
            rows.reject("question", hidden & rows.frame["has_value"].to_numpy(), cause, "ambiguous")
        if (values := needed & ~quantiles & (given_as == NUMBERS.index("value"))).any():
            cause = "takes probabilities; if `value` has them, add --column probability=value"
            rows.reject("question", values, cause, "ambiguous")
        listed = _list_lengths(rows) > 0
        binned = by_question((q.kind == QuestionKind.bins for q in questions), question)
        rows.reject("question", cdf & ~binned, "has no edges, and so takes no CDF")
        rows.reject("question", cdf & ~listed, "takes its CDF as one list, as in 0.1|0.6|0.9")
    if "absent" in rows.frame:
        gaps = needed & (quantiles | cdf) & rows.frame["absent"].fill_null(False).to_numpy()
        rows.reject("question", gaps, "takes a list with no None or null in it")
    percent = bool(rows.mapping.percent)
    if not quantiles.any():
        rows.release("level")
        rows.unused = tuple(dict.fromkeys(chain(rows.unused, *rows.spare)))
        return read_probabilities(rows, needed, who, percent=percent), cdf
    for spare in rows.spare:
        for name in {"level", "value"}.difference(rows.unused):
            spare.pop(name, None)
    if "level" in rows.frame:
        level = rows.frame["level"].zip_with(
            pl.Series(quantiles) & rows.frame["level"].is_not_null(), rows.cells("option")
        )
        rows.frame = rows.frame.with_columns(option=level).drop("level")
    numbers = read_values(
        rows, "probability", needed & quantiles, question, [q.quantity for q in questions]
    )
    if (needed & ~quantiles).any():
        numbers += read_probabilities(rows, needed & ~quantiles, who, percent=percent)
    return numbers, cdf


def _options(
    rows: Rows, state: State, question: Ints, withdrawn: Mask, cdf: Mask
) -> tuple[Ints, Mask]:
    """Each row's option or level, by position, and which rows name none, and so the first."""
    option, unnamed = np.zeros(len(rows), np.int32), ~withdrawn
    if "option" in rows.frame:
        codes, texts = distinct(rows.cells("option"))
        unnamed &= np.array([not text.strip() for text in texts], bool)[codes]
        option = _named_options(rows, state, question, codes, texts, withdrawn)
    if "listed" in rows.frame:
        length = _list_lengths(rows)
        widths = by_question((q.width for q in state.questions.values()), question, np.int32)
        in_list = unnamed & (length > 0)
        fewest = by_question(state.first_widths, question, np.int32)
        fits = cdf | ((np.where(fewest > 0, fewest, widths) <= length) & (length <= widths))
        for row in np.flatnonzero((length > 0) & ~withdrawn & ~(fits & unnamed)).tolist():
            things = ("probabilities", "options") if fewest[row] else ("values", "levels")
            cause = f"the list has {length[row]} {things[0]} for {widths[row]} {things[1]}"
            rows.review.reject(row, cause if unnamed[row] else "a row with a list names no option")
        option = np.where(in_list, rows.frame["place"].fill_null(0).to_numpy(), option)
        unnamed &= ~in_list
    return option, unnamed


def _named_options(
    rows: Rows, state: State, question: Ints, codes: Ints, texts: list[str], withdrawn: Mask
) -> Ints:
    """The position of the option that each row names as `texts[code]`, or -1 if it is rejected."""
    questions, former = list(state.questions.values()), former_spellings(state)

    @cache
    def position(number: int, code: int) -> int | str:
        """The option's position, or why it has none."""
        if number < 0 or not (questions[number].width and texts[code].strip()):
            return 0
        respelt = former.get(questions[number].id, {}).get(loose(texts[code]))
        try:
            return find_option(questions[number], respelt or texts[code])
        except Refused as refusal:
            return refusal.summary

    # Questions with the same options or levels share one look-up of each text.
    firsts: dict[object, int] = {}
    asks = (
        (q.options, q.quantity and q.quantity.levels, *former.get(q.id, {}).items())
        for q in questions
    )
    alike = [firsts.setdefault(asked, number) for number, asked in enumerate(asks)]
    forms, form = np.unique([*alike, -1], return_inverse=True)
    count = len(texts)
    pairs, (pair,) = number_distinct(len(forms) * count, (form * count)[question] + codes)
    found = (position(int(forms[key // count]), key % count) for key in pairs.tolist())
    option: Ints = np.array([-1 if isinstance(at, str) else at for at in found], np.int32)[pair]
    option[withdrawn] = 0
    for row in np.flatnonzero(option < 0).tolist():
        cause = position(int(question[row]), int(codes[row]))
        rows.review.reject(row, str(cause), "unknown-name")
    return option


def _list_lengths(rows: Rows) -> Ints:
    """The length of the list that each row is an item of, or 0."""
    if "listed" not in rows.frame:
        return np.zeros(len(rows), np.int8)
    return rows.frame["listed"].fill_null(0).to_numpy()


def _traits(rows: Rows, forecaster: Ints) -> dict[int, tuple[Any, bool]]:
    """The kind of each name, and whether it is outside the crowd, as its first row has them."""
    if {"forecaster_kind", "outside_crowd"}.isdisjoint(rows.frame.columns):
        return {}
    kinds, outside = rows.kinds("forecaster_kind"), rows.flags("outside_crowd")
    known = kinds.is_not_null().to_numpy()
    names, first = np.unique(forecaster[known], return_index=True)
    own = zip(kinds.filter(known)[first], outside[known][first].tolist(), strict=True)
    return {
        name: (kind or None, out) for name, (kind, out) in zip(names.tolist(), own, strict=True)
    }


def _grouped_as_forecasts(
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
    # In a wide file, a row's keys are the same for all of its cells.
    if not len(bad) or rows.places.column is not None:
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
        cells, made = given.cells[given.offsets[at] : given.offsets[at + 1]], int(given.made[at])
        # As it will be scored: scaled to add up to 1.
        said = map("{} {:g}".format, questions[number].options, cells / max(cells.sum(), 1))
        if (quantity := questions[number].quantity) and quantity.levels:
            values = (
                value_text(value, quantity.type) for value in cells.clip(*quantity.bounds).tolist()
            )
            said = map("{}={}".format, map(level_name, quantity.levels), values)
        shown.append(
            {
                "question": questions[number].id,
                "forecaster": given.names[given.forecaster[at]],
                "made": "" if made == NOT_A_TIME else brief(stamp(made)),
                "forecast": ", ".join(said) or "withdrawn",
            }
        )
    return shown
