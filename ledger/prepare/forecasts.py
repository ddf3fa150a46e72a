"""Takes in forecasts and withdrawals, one or a million, as columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, repeat

import numpy as np
from msgspec import Struct, field, structs

from foreseal.intake.review import Review
from foreseal.ledger.admission.entries import ppb_faults, row_sums
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.duplicates import compare, just_made, returning_rows, with_rereadings
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher
from foreseal.ledger.prepare.timing import check_lateness, tally
from foreseal.ledger.storage.indexes import find_entries, fingerprints
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.frozen.events import Entry, Forecast, ForecasterKind, Withdrawal
from foreseal.schemas.frozen.fields import CERTAIN, MAX_TEXT
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp, stamps
from foreseal.schemas.progress import advance
from foreseal.schemas.results.events import Appended
from foreseal.schemas.state import Entries
from foreseal.scoring.frozen.counting import effective_times

# Half a percentage point for each option.
SUM_TOLERANCE = CERTAIN // 200
_BATCH = 8192


class GivenForecasts(Struct, frozen=True):
    """Forecasts as they were understood, a row each. A withdrawal has no probabilities."""

    # The ledger's question numbers.
    question: Ints
    # Positions in `names`, which are as typed.
    forecaster: Ints
    names: Sequence[str]
    # NOT_A_TIME where the row claims no time.
    made: Ints
    # As `numbers.spread` gives them.
    offsets: Ints
    ppb: Ints
    rationales: Mapping[int, str] = field(default_factory=dict)


class Policy(Struct, frozen=True):
    """What the caller has settled that intake would otherwise refuse to guess."""

    normalise: bool = False
    late: bool = False
    id_case: IdCase = "refuse"
    # Of different forecasts with one time, the last offered stands.
    last_wins: bool = False
    # What new forecasters are.
    kind: ForecasterKind = "person"
    # One forecast from a command, not the rows of a file that may have been imported before.
    typed: bool = False


def add_forecasts(draft: Draft, offers: GivenForecasts, policy: Policy, review: Review) -> Appended:
    """Drops what the ledger has, checks the rest, and appends it with any new forecasters."""
    state = draft.state
    matcher = NameMatcher(draft, offers.names, policy.id_case)
    forecaster = matcher.numbers[offers.forecaster]
    for row in np.flatnonzero(forecaster < 0).tolist():
        review.reject(row, matcher.causes[int(offers.forecaster[row])])
    duplicate = _drop_duplicates(draft, offers, matcher, policy, review)
    for row, cause in _faults(draft, offers, policy):
        if not duplicate[row]:
            review.reject(row, cause)
    rejected = review.conclude()
    keep = ~duplicate
    keep[list(rejected)] = False
    rows = np.flatnonzero(keep)

    ids, newcomers = matcher.enrol(
        np.flatnonzero(np.bincount(forecaster[rows])).tolist(), policy.kind
    )
    first = state.size
    made = np.where(offers.made == NOT_A_TIME, draft.now, offers.made)
    recorded = np.broadcast_to(draft.now, len(made))
    entries = Entries(rows, offers.question, forecaster, made, recorded, offers.offsets, offers.ppb)
    if len(rows) < len(made):
        entries = structs.replace(entries, index=made).take(rows)
    entries = structs.replace(entries, index=np.arange(first, first + len(rows)))
    effective = effective_times(state, entries)
    late = check_lateness(draft, rows, entries.made, effective, review, late=policy.late)

    for events in _events(draft, entries, ids, rows, offers):
        draft.add(events)
        advance("Recording forecasts", state.size - first, len(rows))
    numbers = np.array([state.forecaster_ids.numbers.get(name, -1) for name in ids], np.int64)
    entries = structs.replace(entries, forecaster=numbers[entries.forecaster])
    return Appended(
        first=first,
        added=len(rows),
        duplicates=int(np.count_nonzero(duplicate)),
        new_forecasters=tuple(newcomers),
        late=late,
        forecasts=tally(draft, entries, effective),
        rejected=rejected,
    )


def _drop_duplicates(
    draft: Draft, offers: GivenForecasts, matcher: NameMatcher, policy: Policy, review: Review
) -> Mask:
    known = find_entries(draft.store, np.flatnonzero(np.bincount(offers.question)).tolist())
    forecaster = matcher.numbers[offers.forecaster]
    marks = fingerprints(offers.offsets, offers.ppb)
    if policy.typed and offers.made[0] == draft.now:
        index = just_made(draft.state, known, int(forecaster[0]), marks[0], draft.now)
        return np.array([index is not None and _says(draft, index, offers.rationales.get(0))])
    offered = forecaster, offers.question, offers.made, marks
    for row, cause in returning_rows(draft, known, matcher.new_addresses, offered):
        review.reject(row, cause)
    known = known[np.isin(known["forecaster"], forecaster, kind="table")] if len(known) else known
    duplicate, conflict = compare(
        draft.state,
        known if policy.typed else with_rereadings(draft.state, known),
        offers.question,
        forecaster,
        offers.made,
        marks,
        last_wins=policy.last_wins,
    )
    for row in np.flatnonzero(conflict).tolist():
        when = "no time" if offers.made[row] == NOT_A_TIME else "the same time"
        review.reject(
            row,
            f"this forecaster has a different forecast on this question with {when}, here or in "
            "the ledger; give "
            "each its own time, or add --same-time last to let the later row stand",
        )
    return duplicate & (forecaster >= 0)


def _says(draft: Draft, index: int, rationale: str | None) -> bool:
    """Whether an earlier entry already has this rationale, if there is one to have."""
    earlier = draft.store.event(index)
    kept = earlier.rationale if isinstance(earlier, Forecast) else None
    return rationale in (None, kept and draft.store.text(kept))


def _faults(draft: Draft, offers: GivenForecasts, policy: Policy) -> Iterator[tuple[int, str]]:
    widths, sums = np.diff(offers.offsets), row_sums(offers.offsets, offers.ppb)
    if draft.state.added_options:
        options = np.array([len(question.options) for question in draft.state.questions.values()])
        for row in np.flatnonzero((widths > 0) & (widths < options[offers.question])).tolist():
            yield row, "the question has gained an option; give a row for each, naming its option"
    for row, cause in ppb_faults(offers.offsets, offers.ppb, widths):
        if widths[row]:
            yield row, cause
    off = (widths > 0) & (np.abs(sums - CERTAIN) > SUM_TOLERANCE * widths) & (not policy.normalise)
    for row in np.flatnonzero(off).tolist():
        total = f"{sums[row] / CERTAIN:g}"
        yield row, f"the probabilities add up to {total}, not 1; mend them, or add --normalise"
    for row in np.flatnonzero(offers.made > draft.now).tolist():
        claimed = brief(stamp(int(offers.made[row])))
        yield row, f"made ({claimed}) is in the future; check the date and the ledger's zone"
    if draft.state.rules.archive:
        for row in np.flatnonzero(offers.made == NOT_A_TIME).tolist():
            yield row, "an archive takes no forecast without a time; give it one as `made`"
    for row, text in offers.rationales.items():
        if len(text) > MAX_TEXT:
            yield row, f"the rationale has more than {MAX_TEXT:,} characters"


def _events(
    draft: Draft, entries: Entries, ids: list[str], rows: Ints, offers: GivenForecasts
) -> Iterator[list[Entry]]:
    questions, names = np.array(list(draft.state.questions), object), np.array(ids, object)
    untimed = offers.made[rows] == NOT_A_TIME
    for start in range(0, len(entries), _BATCH):
        part = slice(start, start + _BATCH)
        offsets = entries.offsets[start : start + _BATCH + 1]
        widths, flat = np.diff(offsets), entries.ppb[offsets[0] : offsets[-1]].tolist()
        if widths.min() == widths.max() > 0:
            ppb = list(zip(*[iter(flat)] * int(widths[0]), strict=True))
        else:
            ppb = [tuple(flat[a:b]) for a, b in pairwise((offsets - offsets[0]).tolist())]
        texts = map(offers.rationales.get, rows[part].tolist()) if offers.rationales else ()
        forecasts = list(
            map(
                Forecast,
                repeat(draft.recorded),
                questions[entries.question[part]].tolist(),
                names[entries.forecaster[part]].tolist(),
                stamps(entries.made[part]),
                ppb,
                [text and draft.keep_text(text) for text in texts] or repeat(None),
                untimed[part].tolist(),
            )
        )
        events: list[Entry] = [*forecasts]
        for at in np.flatnonzero(widths == 0).tolist():
            f = forecasts[at]
            events[at] = Withdrawal(f.recorded, f.question, f.forecaster, f.made, f.untimed)
        yield events
