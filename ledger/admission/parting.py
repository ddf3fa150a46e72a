"""Takes a run of events apart into columns. It needs no state, so any core can do it."""

import struct
from collections.abc import Sequence
from functools import reduce
from operator import attrgetter, iadd
from typing import cast

import numpy as np
from msgspec import Struct

from foreseal.ledger.admission.hidden import Matched, Openings, as_signed, matched
from foreseal.schemas.arrays import Cells, Floats, Ints, Mask, offsets_of
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.frozen.events import Entry, Event, Folded, Forecast, PlainForecast, Withdrawal
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.openings import Opening
from foreseal.schemas.frozen.quantities import MAX_VALUE, values_of
from foreseal.schemas.frozen.times import micros_column

# `parted` names each optional field of a forecast, so that none goes unchecked.
assert Forecast.__struct_fields__[5:] == (
    "rationale",
    "untimed",
    "quantiles",
    "decimals",
    "commitment",
    "signature",
)


class Parted(Struct, frozen=True):
    """Events from the index `first`, with nothing checked yet that rests on those before."""

    first: int
    # When each was recorded.
    times: Ints
    # Those that are not entries.
    others: Folded
    # The entries. They have their questions and forecasters by name, and not yet by number.
    entries: Entries
    questions: list[str]
    forecasters: list[str]
    # Which entries have a signature; `ppb`; and `quantiles` or `decimals`.
    signed: Mask
    with_ppb: Mask
    with_quantiles: Mask
    # A rationale's hash → the index of its forecast.
    texts: dict[str, int]
    # The indexes of the hidden forecasts, opened or not.
    committed: Ints
    # By index: the faults of events, and of openings.
    faults: dict[int, str]
    wrong_openings: dict[int, str]


def parted(events: Sequence[Event], first: int, openings: Openings) -> Parted:
    """The events from an index on, with the values of their openings, as columns."""
    index = np.arange(first, first + len(events))
    times = recorded = micros_column([event.recorded for event in events])
    others: Folded = []
    texts: dict[str, int] = {}
    kind, untimed = np.full(len(events), EntryKind.forecast, np.int8), np.zeros(len(events), bool)
    # Most runs are plain forecasts throughout. Their type shows it, or else one quick pass.
    plain = len(events) and isinstance(events[0], PlainForecast)
    odd = [
        e
        for e in (() if plain else events)
        if type(e) is not Forecast
        or e.rationale
        or e.untimed
        or e.quantiles
        or e.decimals
        or e.signature
    ]
    if [e for e in odd if type(e) is not Forecast or e.rationale or e.untimed]:
        for row, event in enumerate(events):
            if type(event) is not Forecast and type(event) is not Withdrawal:
                others.append((first + row, event))
                continue
            if type(event) is Withdrawal:
                kind[row] = EntryKind.withdrawal
            if event.untimed:
                untimed[row] = True
            if event.rationale:
                texts[event.rationale] = first + row
    if others:
        events = [event for event in events if isinstance(event, Entry)]
        odd = [event for event in odd if isinstance(event, Entry)]
        kept = np.delete(np.arange(len(index)), [at - first for at, _ in others])
        index, kind, untimed, recorded = index[kept], kind[kept], untimed[kept], recorded[kept]

    rows, odd_rows = cast(Sequence[Entry], events), cast(Sequence[Entry], odd)
    signed = np.zeros(len(rows), bool)
    if any(map(attrgetter("signature"), odd_rows)):
        signed = np.array([event.signature is not None for event in rows])
        openings = as_signed(openings, index[signed])
    hidden = Matched(rows, index[:0], {}, {})
    if len(openings.found) or [event for event in rows if event.commitment]:
        hidden = matched(rows, index, openings)

    values = hidden.values
    cells: Cells
    with_ppb: Mask
    with_quantiles: Mask
    if any(e.quantiles or e.decimals for e in odd_rows) or [
        o for o in openings.found if o.quantiles or o.decimals
    ]:
        offsets, cells = _with_quantiles(values)
        # In a hub's log, no run needs a closer look.
        with_ppb, with_quantiles = np.zeros(len(rows), bool), np.diff(offsets) > 0
        if any(map(attrgetter("ppb"), values)) or not with_quantiles.all():
            with_ppb = np.array([bool(each.ppb) for each in values], bool)
            with_quantiles = np.array([bool(e.quantiles or e.decimals) for e in values], bool)
    else:
        offsets, cells = ragged([each.ppb for each in values])
        with_ppb, with_quantiles = np.diff(offsets) > 0, np.zeros(len(rows), bool)
    made, unnumbered = micros_column([event.made for event in rows]), index[:0]
    return Parted(
        first,
        times,
        others,
        Entries(index, kind, unnumbered, unnumbered, made, untimed, recorded, offsets, cells),
        [event.question for event in rows],
        [event.forecaster for event in rows],
        signed,
        with_ppb,
        with_quantiles,
        texts,
        hidden.committed,
        hidden.faults,
        hidden.wrong,
    )


def ragged(
    rows: Sequence[Sequence[int]], kind: str = "i", most: int = CERTAIN
) -> tuple[Ints, Ints]:
    """The offsets and cells of rows of whole numbers. One too large to fit is just past `most`."""
    flat: list[int] = reduce(iadd, rows, [])
    try:
        cells = packed(flat, kind)
    except struct.error:
        cells = packed([value if abs(value) <= most else most + 1 for value in flat], kind)
    return offsets_of(packed(list(map(len, rows)))), cells


def _with_quantiles(events: Sequence[Entry | Opening]) -> tuple[Ints, Floats]:
    """A whole number past the bound stays past it, whatever its decimals."""
    offsets, integers = ragged([e.quantiles or e.ppb for e in events], "q", MAX_VALUE)
    cells = values_of(offsets, integers, packed([event.decimals or 0 for event in events]))
    cells[(integers > MAX_VALUE) | (integers < -MAX_VALUE)] = np.inf
    return offsets, cells


def packed(values: Sequence[int], kind: str = "i") -> Ints:
    """Python integers as a column. It is about twice as quick as np.array."""
    return np.frombuffer(struct.Struct(f"{len(values)}{kind}").pack(*values), kind)
