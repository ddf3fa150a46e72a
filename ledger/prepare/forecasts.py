"""Prepares forecasts and withdrawals, one or a million, as columns."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from foreseal.intake.given import GivenForecasts, Traits
from foreseal.intake.names import addresses_in
from foreseal.intake.quantities import as_integers
from foreseal.intake.review import Review
from foreseal.ledger.admission.entries import quantile_shapes
from foreseal.ledger.prepare import screening
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.endings import with_endings
from foreseal.ledger.prepare.forecasters import NameMatcher
from foreseal.ledger.prepare.people import first_names, give_names
from foreseal.ledger.prepare.screening import Policy
from foreseal.ledger.prepare.timing import timing
from foreseal.schemas.arrays import Cells, Ints, Mask, offsets_of, ranges, take_ragged
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.events import Entry, Forecast, Withdrawal
from foreseal.schemas.frozen.fields import MAX_TEXT
from foreseal.schemas.frozen.times import NOT_A_TIME, stamps
from foreseal.schemas.progress import advance
from foreseal.schemas.results.events import Appended

_BATCH = 8192


def add_forecasts(draft: Draft, given: GivenForecasts, review: Review, policy: Policy) -> Appended:
    """Drops what the ledger has, checks the rest, and drafts it with any new forecasters."""
    matcher = NameMatcher(draft, given.names, policy.id_case)
    for row in np.flatnonzero((matcher.numbers < 0)[given.forecaster]).tolist():
        problem = matcher.problems[int(given.forecaster[row])]
        review.reject(row, problem.cause, problem.code)
    known = draft.stored.streams(np.flatnonzero(np.bincount(given.question)).tolist())
    given, review, notices = with_endings(draft, given, matcher.numbers, known, review)
    duplicate, more = screening.repeats(draft, given, matcher, known, policy, review)
    notices += more
    del known
    _reject_unsound(draft, given, matcher, ~duplicate, policy, review)
    rejected = review.conclude()
    if policy.imported and draft.state.splits:
        given, more = screening.without_unnamed_options(draft.state, given)
        notices += more

    keep = ~duplicate
    keep[list(rejected)] = False
    rows = np.flatnonzero(keep)
    used = np.flatnonzero(np.bincount(given.forecaster[rows]))
    names, unfit = first_names(draft, matcher.ids, given)

    def traits(at: int) -> Traits:
        kind, outside = given.traits.get(at, (None, False))
        name = draft.keep_text(names[at]) if at in names else None
        return Traits(kind or policy.kind, None, outside, name)

    newcomers = matcher.define(used.tolist(), traits)
    notices += give_names(draft, matcher.ids, names) + unfit
    texts, of_rationales = _kept_rationales(draft, given, matcher.ids, keep)
    given = structs.replace(given, rationales=texts)
    state, kept = draft.state, slice(None) if keep.all() else rows
    untimed, cells = given.made[kept] == NOT_A_TIME, (given.offsets, given.cells)
    entries = Entries(
        np.arange(state.size, state.size + len(rows)),
        given.kind[kept],
        given.question[kept],
        matcher.numbers[given.forecaster[kept]],
        np.where(untimed, draft.now, given.made[kept]),
        untimed,
        np.broadcast_to(draft.now, len(rows)),
        *(cells if keep.all() else take_ragged(*cells, rows)),
    )
    late, tally = timing(draft, entries, rows, review, late=policy.late)
    draft.end_with(_events(draft, entries, np.array(matcher.ids, object), rows, given))
    notices += of_rationales
    if outside := screening.out_of_range(state, entries):
        notices.append(f"With a value outside the question's range: {plural(outside, 'forecast')}.")
    return Appended(
        first=state.size,
        added=len(rows),
        duplicates=int(np.count_nonzero(duplicate)),
        new_forecasters=newcomers,
        late=late,
        forecasts=tally,
        rejected=rejected,
        notices=tuple(notices),
        withdrawals=int(np.count_nonzero(entries.kind == EntryKind.withdrawal)),
        rationales=len(texts),
    )


def _reject_unsound(
    draft: Draft,
    given: GivenForecasts,
    matcher: NameMatcher,
    new: Mask,
    policy: Policy,
    review: Review,
) -> None:
    """Rejects the rows whose numbers, time, rationale or forecaster cannot be taken."""
    for row, cause in screening.faults(draft.state, draft.now, given, policy):
        if new[row]:
            review.reject(row, cause)
    for row, text in given.rationales.items():
        if len(text) > MAX_TEXT and new[row]:
            review.reject(row, f"the rationale has more than {MAX_TEXT:,} characters", "too-large")
    screening.reject_strangers(draft, given, matcher.numbers, review)
    if draft.state.enrolments:
        screening.reject_enrolled(draft.state, given, matcher.numbers, new, review)


def _kept_rationales(
    draft: Draft, given: GivenForecasts, ids: list[str], keep: Mask
) -> tuple[dict[int, str], list[str]]:
    """The rationales of the rows to `keep`, but for any that was erased; and notices."""
    texts = offered = {row: text for row, text in given.rationales.items() if keep[row]}
    if draft.state.erased or draft.state.erased_forecasters:
        by = list(zip(ids, given.names, strict=True))
        texts = {
            r: t for r, t in offered.items() if not draft.brings_back(t, *by[given.forecaster[r]])
        }
    notices = []
    if erased := len(offered) - len(texts):
        notices.append(f"Left out, for holding what was erased: {plural(erased, 'rationale')}.")
    if exposing := sum(bool(addresses_in(text)) for text in texts.values()):
        notices.append(
            f"There is an e-mail address in {plural(exposing, 'rationale')}, which a seal will "
            "publish. `foreseal erase --event` removes a rationale."
        )
    return texts, notices


def _events(
    draft: Draft, entries: Entries, ids: NDArray[Any], rows: Ints, given: GivenForecasts
) -> Iterator[list[Entry]]:
    """The entries as events, a batch at a time. `ids` follows `given.names`."""
    questions = np.array(list(draft.state.questions), object)
    of_quantiles = quantile_shapes(draft.state)[:, 0] > 0
    for start in range(0, len(entries), _BATCH):
        part = slice(start, start + _BATCH)
        offsets = entries.offsets[start : start + _BATCH + 1]
        ppb, values, places = as_spelt(offsets, entries.cells, of_quantiles[entries.question[part]])
        texts = map(given.rationales.get, rows[part].tolist()) if given.rationales else ()
        events: list[Any] = list(
            map(
                Forecast,
                repeat(draft.recorded),
                questions[entries.question[part]].tolist(),
                ids[given.forecaster[rows[part]]].tolist(),
                stamps(entries.made[part]),
                ppb,
                [text and draft.keep_text(text) for text in texts] or repeat(None),
                entries.untimed[part].tolist(),
                values,
                places,
            )
        )
        for at in np.flatnonzero(entries.kind[part] == EntryKind.withdrawal).tolist():
            f = events[at]
            events[at] = Withdrawal(f.recorded, f.question, f.forecaster, f.made, f.untimed)
        yield events
        advance("Recording forecasts", start + len(events), len(entries))


def as_spelt(
    offsets: Ints, cells: Cells, of_quantiles: Mask
) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]], list[int | None]]:
    """The `ppb`, `quantiles` and `decimals` of some rows, as their events spell them."""
    widths, cells = np.diff(offsets), cells[offsets[0] : offsets[-1]]
    quantiles = np.flatnonzero(of_quantiles & (widths > 0))
    decimals: Ints = np.zeros(0, np.int64)
    if cells.dtype.kind == "f":
        own: Ints | slice = slice(None)
        if len(quantiles) < len(widths):
            own = ranges(offsets[quantiles] - offsets[0], widths[quantiles])
        integers, decimals = as_integers(offsets_of(widths[quantiles]), cells[own])
        cells = cells.astype(np.int64)
        cells[own] = integers
    flat = cells.tolist()
    if widths.min() == widths.max() > 0:
        ppb = list(zip(*[iter(flat)] * int(widths[0]), strict=True))
    else:
        ppb = [tuple(flat[a:b]) for a, b in pairwise((offsets - offsets[0]).tolist())]
    values: list[tuple[int, ...]] = [()] * len(ppb)
    places: list[int | None] = [None] * len(ppb)
    for at, number in zip(quantiles.tolist(), decimals.tolist(), strict=True):
        ppb[at], values[at], places[at] = (), ppb[at], number or None
    return ppb, values, places
