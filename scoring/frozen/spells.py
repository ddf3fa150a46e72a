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
    # The forecast's index in the log.
    index: Ints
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
    wanted = counting.counts & (chosen & (questions.kind != QuestionKind.free_text))[of_entry]
    if (hidden := wanted & counting.entries.hidden).any():
        raise Refused(
            f"The forecasts on {questions.ids[of_entry[hidden.argmax()]]!r} are hidden until the "
            "close. A later snapshot will have them; a restored ledger needs them from a backup.",
            code="hidden",
        )
    sizes = np.bincount(of_entry[wanted], minlength=len(chosen))
    blocks = _blocks(sizes, questions.width, questions.shapes())

    block_of = np.full(len(chosen), len(blocks), np.min_scalar_type(max(len(blocks), 256)))
    position = np.zeros(len(chosen), np.int64)
    for number, block in enumerate(blocks):
        block_of[block], position[block] = number, np.arange(len(block))
    by_block = np.argsort(np.where(wanted, block_of[of_entry], len(blocks)), kind="stable")

    def find(block: Ints, stop: int) -> Spells:
        rows = by_block[stop - sizes[block].sum() : stop]
        read, quantity = _probabilities, questions.quantities[block[0]]
        if quantity and quantity.levels:
            read = _dates if quantity.type == "date" else _quantiles
        vectors = partial(read, counting.entries, int(questions.width[block[0]]))
        if questions.splits:
            vectors = partial(_as_split, vectors, counting.entries, questions)
        return _spells(counting, windows, block, rows, position[of_entry[rows]], vectors)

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
    entries = counting.entries
    # Put each stream in order of `made`, then of the log.
    by_made = np.argsort(entries.made[rows], kind="stable")
    account = counting.account[rows]
    stream = question * (int(account.max()) + 1) + account
    order = by_made[stable_order(stream[by_made])]
    rows, question, account = rows[order], question[order], account[order]

    days = windows.days[block][question]
    start = windows.calendar.of(counting.effective[rows]) - windows.first[block][question]
    np.clip(start, 0, days, out=start)

    # An entry stands until the first day on which any later entry of its stream is in effect.
    # Lifting each stream above the one before lets one running minimum serve them all.
    lift = np.cumsum(starts_of_runs(stream[order])) * (int(days.max()) + 1)
    soonest = np.minimum.accumulate((start + lift)[::-1])[::-1]
    stop = days.copy()
    np.minimum(soonest[1:] - lift[:-1], days[:-1], out=stop[:-1])

    stands = np.flatnonzero((start < stop) & (entries.kind[rows] == EntryKind.forecast))
    return Spells(
        questions=block,
        question=question[stands],
        forecaster=account[stands],
        index=entries.index[rows[stands]],
        start=start[stands],
        stop=stop[stands],
        p=vectors(rows[stands]),
    )


def _quantiles(entries: Entries, width: int, rows: Ints) -> Floats:
    cells = entries.cells.take(entries.offsets[rows] + np.arange(width)[:, None])
    return cells.astype(np.float64, copy=False)


def _dates(entries: Entries, width: int, rows: Ints) -> Floats:
    """To the second, as an outcome is. No decimal of a day says 08:00 exactly."""
    return np.rint(_quantiles(entries, width, rows) * 86_400) / 86_400


def _probabilities(entries: Entries, width: int, rows: Ints) -> Floats:
    """Scaled to add up to 1. An option that was added after the forecast is 0."""
    option, first_cell = np.arange(width)[:, None], entries.offsets[rows]
    ppb = entries.cells.take(first_cell + option, mode="clip").astype(np.float64)
    ppb[option >= entries.offsets[rows + 1] - first_cell] = 0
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
