"""Admits forecasts and withdrawals, a column at a time.

They change nothing in the state, and the state remembers the index at which each question,
forecaster and option appeared. So entries can be checked together, after the events among them.
"""

from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter

import numpy as np
from msgspec import structs

from foreseal.ledger.admission.fold import BAD_TIME
from foreseal.ledger.admission.parting import Parted, packed, ragged
from foreseal.schemas.arrays import Cells, Floats, Ints, Mask, offsets_of, take_ragged
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.quantities import MAX_VALUE
from foreseal.schemas.frozen.times import NOT_A_TIME, stamp
from foreseal.schemas.state import Numbering, State

UNKNOWN = -1
_INDEX_BITS = 40


def numbered(state: State, run: Parted) -> Entries:
    """A run's entries, unchecked. A question or forecaster that the state lacks is UNKNOWN."""
    question = _numbers(state.question_ids, run.questions)
    forecaster = _numbers(state.forecaster_ids, run.forecasters)
    return structs.replace(run.entries, question=question, forecaster=forecaster)


def entry_faults(state: State, run: Parted, entries: Entries) -> Iterator[tuple[int, str]]:
    """The row and cause of everything that the log may not hold."""
    asked = _defined_before(state.question_ids, entries.question, entries.index)
    for row in _rows(~asked):
        yield row, f"there is no question {run.questions[row]!r}"
    for row in _rows(~_defined_before(state.forecaster_ids, entries.forecaster, entries.index)):
        yield row, f"there is no forecaster {run.forecasters[row]!r}"
    for row in _rows(entries.made == NOT_A_TIME):
        yield row, f"made {BAD_TIME}"
    for row in _rows(entries.made > entries.recorded):
        yield row, f"made ({stamp(int(entries.made[row]))}) is later than the time of recording"
    if asked.any():
        options, checked = _options_then(state, entries), entries.kind == EntryKind.forecast
        if len(run.committed):
            checked &= ~(entries.hidden & np.isin(entries.index, run.committed))
        if entries.cells.dtype.kind == "f":
            levels = quantile_shapes(state)[entries.question, 0] > 0
            for row in _rows(np.where(levels, run.with_ppb, run.with_quantiles)):
                yield row, f"the question takes {'quantiles' if levels[row] else 'no quantiles'}"
        yield from cell_faults(
            state, entries.question, entries.offsets, entries.cells, options, checked
        )


def quantile_shapes(state: State) -> Floats:
    """A row for each question: how many levels it has, and the bounds of its values."""
    return np.frombuffer(state.quantile_shapes).reshape(-1, 3)


def cell_faults(
    state: State, question: Ints, offsets: Ints, cells: Cells, options: Ints, among: Mask
) -> Iterator[tuple[int, str]]:
    """The row and cause of all probabilities and quantiles, of some rows, that do not fit."""
    if not among.all():
        rows = np.flatnonzero(among)
        some = question[rows], *take_ragged(offsets, cells, rows), options[rows], among[rows]
        yield from ((int(rows[at]), cause) for at, cause in cell_faults(state, *some))
        return
    if cells.dtype.kind != "f":
        yield from ppb_faults(offsets, cells, options)
        return
    (levels, least, most), widths = quantile_shapes(state)[question].T, np.diff(offsets)
    if len(others := np.flatnonzero(levels == 0)):
        starts, ppb = take_ragged(offsets, cells, others)
        for at, cause in ppb_faults(
            starts, ppb.clip(-1, CERTAIN + 1).astype(np.int32), options[others]
        ):
            yield int(others[at]), cause
    for row in _rows((levels > 0) & (widths != levels)):
        yield row, f"there are {widths[row]} quantiles for {levels[row]:.0f} levels"
    falls = np.flatnonzero(cells[1:] < cells[:-1]) + 1
    rows = np.searchsorted(offsets, falls, "right") - 1
    for row in rows[(offsets[rows] != falls) & (levels[rows] > 0)].tolist():
        yield row, "a quantile is lower than the one before it; give them from low to high"
    rows = np.flatnonzero((levels > 0) & (widths > 0))
    inside = (cells[offsets[rows]] >= least[rows]) & (cells[offsets[rows + 1] - 1] <= most[rows])
    for row in rows[~inside].tolist():
        yield row, outside("a quantile", least[row], most[row])


def outside(what: str, least: float, most: float) -> str:
    """Says that a value is past a question's bounds."""
    if most < MAX_VALUE:
        return f"{what} is outside the years 1900 to 2999"
    return f"{what} is outside {'-10¹⁵ to 10¹⁵' if least else '0 to 10¹⁵, as a log scale needs'}"


def probability_fault(ppb: tuple[int, ...], options: int) -> str | None:
    """The first of `ppb_faults` for one row. Columns are slow, so they only name a fault."""
    if len(ppb) == options and min(ppb) >= 0 and 0 < max(ppb) <= CERTAIN:
        return None
    return next(ppb_faults(*ragged([ppb]), np.array([options])))[1]


def row_sums(offsets: Ints, values: Ints) -> Ints:
    """The sum of each of the rows that lie end to end."""
    return np.diff(offsets_of(values)[offsets])


def ppb_faults(offsets: Ints, ppb: Ints, options: Ints) -> Iterator[tuple[int, str]]:
    """The row and cause of all probabilities that do not fit their question's options."""
    widths = np.diff(offsets)
    for row in _rows(widths != options):
        yield row, f"there are {widths[row]} probabilities for {options[row]} options"
    for cell in _rows((ppb < 0) | (ppb > CERTAIN)):
        yield int(np.searchsorted(offsets, cell, "right")) - 1, "a probability is outside 0 to 1"
    for row in _rows(row_sums(offsets, ppb) <= 0):
        yield row, "the probabilities must add up to more than 0"


def _options_then(state: State, entries: Entries) -> Ints:
    """How many options each entry's question had when the entry was recorded.

    A forecast may stop short of those that were added out of others, and they are not counted.
    """
    options = np.frombuffer(state.first_widths, np.int64)[entries.question]
    if state.added_options:
        added = np.sort([number << _INDEX_BITS | index for number, index in state.added_options])
        question = entries.question.astype(np.int64) << _INDEX_BITS
        options += np.searchsorted(added, question | entries.index)
        options -= np.searchsorted(added, question)
    if state.splits:
        ids, widths = list(state.questions), entries.widths
        for row in _rows((widths > 0) & (widths < options)):
            splits = state.splits.get(ids[entries.question[row]], {})
            if all(option in splits for option in range(widths[row], options[row])):
                options[row] = widths[row]
    return options


def _defined_before(ids: Numbering, numbers: Ints, index: Ints) -> Mask:
    known: Mask = numbers != UNKNOWN
    return known & (ids.defined_at(numbers) < index) if ids.numbers else known


def _numbers(ids: Numbering, names: list[str]) -> Ints:
    if len(names) > 1:
        with suppress(KeyError):
            return packed(itemgetter(*names)(ids.numbers))
    return packed([ids.numbers.get(name, UNKNOWN) for name in names])


def _rows(mask: Mask) -> list[int]:
    rows: list[int] = np.flatnonzero(mask).tolist()
    return rows
