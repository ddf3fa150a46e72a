"""Standing forecasts, as spells: the run of window days on which one forecast stands.

There is never a row per forecaster and day. Questions are taken in blocks that have the same
shape and fit the processor's cache.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Floats, Ints, Mask, stable_order, starts_of_runs
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.scoring.frozen.counting import Counting
from foreseal.scoring.frozen.questions import Questions, Windows

BLOCK_CELLS = 1 << 17


class Spells(Struct, frozen=True):
    """The spells of a block of questions, by question, then forecaster, then day."""

    # The block's question numbers. `question` is a position among them.
    questions: Ints
    question: Ints
    forecaster: Ints
    # The forecast's row among the entries.
    entries: Entries
    row: Ints
    # Days from the first of the window: the spell is [start, stop).
    start: Ints
    stop: Ints
    # Options down, spells across, each adding up to 1. Or levels down, with the values as given.
    p: Floats


def spells_of(
    counting: Counting, questions: Questions, windows: Windows, chosen: Mask
) -> list[Callable[[], Spells]]:
    """For each block of the chosen questions, a function that finds its spells."""
    of_entry = counting.entries.question
    chosen = chosen & (questions.kind != QuestionKind.free_text)
    wanted = counting.counts & chosen.take(of_entry)
    if (hidden := wanted & counting.entries.hidden).any():
        raise Refused(
            f"The forecasts on {questions.ids[of_entry[hidden.argmax()]]!r} are hidden until the "
            "close. A later snapshot will have them; a restored ledger needs them from a backup.",
            code="hidden",
        )
    # An entry that is not wanted is put on a question past the last, and so in a last block.
    of_entry = np.where(wanted, of_entry, np.intp(len(chosen)))
    sizes = np.bincount(of_entry, minlength=len(chosen) + 1)[:-1]
    blocks = _blocks(sizes, questions.width, questions.shapes())

    block_of = np.full(len(chosen) + 1, len(blocks), np.min_scalar_type(len(blocks)))
    position = np.zeros(len(chosen), np.int64)
    for number, block in enumerate(blocks):
        block_of[block], position[block] = number, np.arange(len(block))
    by_block = np.argsort(block_of.take(of_entry), kind="stable")

    def find(block: Ints, stop: int) -> Spells:
        rows = by_block[stop - sizes[block].sum() : stop]
        read, quantity = _probabilities, questions.quantities[block[0]]
        if quantity and quantity.levels:
            read = _dates if quantity.type == "date" else _quantiles
        vectors = partial(read, counting.entries, int(questions.width[block[0]]))
        if questions.splits:
            vectors = partial(_as_split, vectors, counting.entries, questions)
        return _spells(
            counting, windows, block, rows, position.take(counting.entries.question[rows]), vectors
        )

    stops = np.cumsum([sizes[block].sum() for block in blocks]).tolist()
    return [partial(find, block, stop) for block, stop in zip(blocks, stops, strict=True)]


def _blocks(sizes: Ints, widths: Ints, shapes: Ints) -> list[Ints]:
    """Question numbers in blocks. A question too large for a block is alone in one."""
    numbers = np.flatnonzero(sizes)
    numbers = numbers[np.argsort(shapes[numbers], kind="stable")]
    cells = sizes[numbers] * widths[numbers]
    starts = starts_of_runs(shapes[numbers], (np.cumsum(cells) - cells) // BLOCK_CELLS)
    return np.split(numbers, np.flatnonzero(starts | (cells >= BLOCK_CELLS)))[1:]


def _spells(
    counting: Counting,
    windows: Windows,
    block: Ints,
    rows: Ints,
    question: Ints,
    vectors: Callable[[Ints], Floats],
) -> Spells:
    # The log's columns are read in its own order, which is several times quicker than in any other.
    entries, account, days = counting.entries, counting.account[rows], windows.days[block]
    start = windows.calendar.of(counting.effective[rows]) - windows.first[block][question]

    # Put each stream in order of `made`, then of the log.
    by_made = np.argsort(entries.made[rows], kind="stable")
    stream = question * (int(account.max()) + 1) + account
    order = by_made[stable_order(stream[by_made])]
    question = question[order]
    stop = days[question]
    start = np.minimum(np.maximum(start[order], 0), stop)

    # An entry stands until the first day on which any later entry of its stream is in effect.
    # Lifting each stream above the one before lets one running minimum serve them all.
    lift = np.cumsum(starts_of_runs(stream[order])) * (int(days.max()) + 1)
    soonest = np.minimum.accumulate((start + lift)[::-1])[::-1]
    np.minimum(soonest[1:] - lift[:-1], stop[:-1], out=stop[:-1])

    forecast = entries.kind[rows] == EntryKind.forecast.value
    stands = np.flatnonzero((start < stop) & forecast[order])
    order = order[stands]
    return Spells(
        questions=block,
        question=question[stands],
        forecaster=account[order],
        entries=entries,
        row=rows[order],
        start=start[stands],
        stop=stop[stands],
        p=vectors(rows[order]),
    )


def _quantiles(entries: Entries, width: int, rows: Ints) -> Floats:
    cells = entries.cells.take(entries.offsets[rows] + np.arange(width)[:, None])
    return cells.astype(np.float64, copy=False)


def _dates(entries: Entries, width: int, rows: Ints) -> Floats:
    """To the second, as an outcome is. No decimal of a day says 08:00 exactly."""
    return np.rint(_quantiles(entries, width, rows) * 86_400) / 86_400


def _probabilities(entries: Entries, width: int, rows: Ints) -> Floats:
    """Scaled to add up to 1. An option that was added after the forecast is 0."""
    option, first_cell = np.arange(width)[:, None], entries.offsets.take(rows)
    ppb = entries.cells.take(first_cell + option, mode="clip").astype(np.float64)
    if (widths := entries.offsets[1:].take(rows) - first_cell).min(initial=width) < width:
        ppb[option >= widths] = 0
    ppb /= ppb.sum(axis=0)
    return ppb


def _as_split(
    read: Callable[[Ints], Floats], entries: Entries, questions: Questions, rows: Ints
) -> Floats:
    """Where the outcome was added out of an option, earlier forecasts give it that one's share.

    One that was made before then is earlier even if it was imported after, with 0 for the outcome.
    """
    p, question = read(rows), entries.question[rows]
    widths, made = entries.offsets[rows + 1] - entries.offsets[rows], entries.made[rows]
    for number in questions.splits.keys() & set(np.unique(question).tolist()):
        outcome = option = int(questions.outcome[number])
        own = np.flatnonzero(question == number)
        while split := questions.splits[number].get(option):
            source, added = split
            own = own[(widths[own] <= option) | ((made[own] < added) & (p[outcome, own] == 0))]
            p[outcome, own], p[source, own] = p[source, own], 0
            option = source
    return p
