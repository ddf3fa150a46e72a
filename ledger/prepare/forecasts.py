"""Prepares forecasts and withdrawals, one or a million, as columns."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from foreseal.intake.given import GivenForecasts
from foreseal.intake.names import addresses_in
from foreseal.intake.numbers import SUM_TOLERANCE
from foreseal.intake.review import Review
from foreseal.ledger.admission.entries import ppb_faults, row_sums
from foreseal.ledger.prepare import duplicates
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher
from foreseal.ledger.prepare.timing import timing
from foreseal.schemas.arrays import Ints, Mask, take_ragged
from foreseal.schemas.entries import Entries, EntryKind, fingerprints
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.events import Entry, Forecast, ForecasterKind, Withdrawal
from foreseal.schemas.frozen.fields import CERTAIN, MAX_TEXT
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp, stamps
from foreseal.schemas.progress import advance
from foreseal.schemas.results.events import Appended

_BATCH = 8192


class Policy(Struct, frozen=True):
    """What the caller has settled that a write would otherwise refuse to guess."""

    normalise: bool = False
    late: bool = False
    id_case: IdCase = "refuse"
    # Of different forecasts with one time, the last offered stands.
    last_wins: bool = False
    # What new forecasters are.
    kind: ForecasterKind = "person"
    # The rows of a file, which may have been imported before, and not one forecast from a command.
    imported: bool = False


def add_forecasts(draft: Draft, given: GivenForecasts, review: Review, policy: Policy) -> Appended:
    """Drops what the ledger has, checks the rest, and drafts it with any new forecasters."""
    matcher = NameMatcher(draft, given.names, policy.id_case)
    for row in np.flatnonzero((matcher.numbers < 0)[given.forecaster]).tolist():
        problem = matcher.problems[int(given.forecaster[row])]
        review.reject(row, problem.cause, problem.code)
    duplicate = _duplicates(draft, given, matcher, policy, review)
    for row, cause in _faults(draft, given, policy):
        if not duplicate[row]:
            review.reject(row, cause)
    for row, text in given.rationales.items():
        if len(text) > MAX_TEXT and not duplicate[row]:
            review.reject(row, f"the rationale has more than {MAX_TEXT:,} characters", "too-large")
    rejected = review.conclude()

    keep = ~duplicate
    keep[list(rejected)] = False
    rows = np.flatnonzero(keep)
    used = np.flatnonzero(np.bincount(given.forecaster[rows]))
    newcomers = matcher.enrol(used.tolist(), policy.kind)
    offered = len(texts := {row: text for row, text in given.rationales.items() if keep[row]})
    if draft.state.erased or draft.state.erased_forecasters:
        by = list(zip(matcher.ids, given.names, strict=True))
        texts = {
            r: t for r, t in texts.items() if not draft.brings_back(t, *by[given.forecaster[r]])
        }
        given = structs.replace(given, rationales=texts)
    state, kept = draft.state, slice(None) if keep.all() else rows
    untimed, cells = given.made[kept] == NOT_A_TIME, (given.offsets, given.ppb)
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
    repeats = int(np.count_nonzero(duplicate))
    notices = []
    if erased := offered - len(texts):
        notices.append(f"Left out, for holding what was erased: {plural(erased, 'rationale')}.")
    if exposing := sum(bool(addresses_in(text)) for text in texts.values()):
        notices.append(
            f"With an e-mail address, that a seal publishes: {plural(exposing, 'rationale')}."
            " `foreseal erase --event` removes one."
        )
    return Appended(
        state.size, len(rows), repeats, newcomers, (), late, tally, rejected, (*notices,)
    )


def _duplicates(
    draft: Draft, given: GivenForecasts, matcher: NameMatcher, policy: Policy, review: Review
) -> Mask:
    """Which rows the ledger has. Those that contradict it, or each other, are rejected."""
    state, forecaster = draft.state, matcher.numbers[given.forecaster]
    known = draft.stored.streams(np.flatnonzero(np.bincount(given.question)).tolist())
    offered = duplicates.Offered(
        given.question, forecaster, given.made, fingerprints(given.offsets, given.ppb)
    )
    if not policy.imported and given.made[0] == draft.now:
        index = duplicates.just_made(state, known, offered)
        return np.array([index is not None and _says(draft, index, given.rationales.get(0))])
    for row, cause in duplicates.returning_rows(draft, known, matcher.new_addresses, offered):
        review.reject(row, cause, "private")
    before = duplicates.rows_from_before(draft, known, matcher.rejoined, offered)
    known = known[np.isin(known["forecaster"], forecaster, kind="table")] if len(known) else known
    known = duplicates.with_rereadings(state, known) if policy.imported else known
    duplicate, conflict = duplicates.compare(state, known, offered, last_wins=policy.last_wins)
    for row in np.flatnonzero(conflict & (forecaster >= 0)).tolist():
        when = "no time" if given.made[row] == NOT_A_TIME else "the same time"
        cause = (
            f"this forecaster has a different forecast on this question with {when}, here or in "
            "the ledger; give each its own time, or add --same-time last to let the later row stand"
        )
        review.reject(row, cause, "conflict")
    return (duplicate | before) & (forecaster >= 0)


def _says(draft: Draft, index: int, rationale: str | None) -> bool:
    """Whether an earlier entry already has this rationale, if there is one to have."""
    earlier = draft.stored.event(index)
    kept = earlier.rationale if isinstance(earlier, Forecast) else None
    return rationale in (None, kept and draft.stored.text(kept))


def _faults(draft: Draft, given: GivenForecasts, policy: Policy) -> Iterator[tuple[int, str]]:
    widths, sums = np.diff(given.offsets), row_sums(given.offsets, given.ppb)
    forecast = given.kind == EntryKind.forecast
    if draft.state.added_options:
        options = np.array([len(question.options) for question in draft.state.questions.values()])
        for row in np.flatnonzero(forecast & (widths < options[given.question])).tolist():
            yield row, "the question has gained an option; give a row for each, naming its option"
    for row, cause in ppb_faults(given.offsets, given.ppb, widths):
        if forecast[row]:
            yield row, cause
    off = forecast & (np.abs(sums - CERTAIN) > SUM_TOLERANCE * widths) & (not policy.normalise)
    for row in np.flatnonzero(off).tolist():
        total = f"{sums[row] / CERTAIN:g}"
        yield row, f"the probabilities add up to {total}, not 1; mend them, or add --normalise"
    for row in np.flatnonzero(given.made > draft.now).tolist():
        claimed = brief(stamp(int(given.made[row])))
        yield row, f"made ({claimed}) is in the future; check the date and the ledger's zone"
    if draft.state.rules.archive:
        for row in np.flatnonzero(given.made == NOT_A_TIME).tolist():
            yield row, "an archive takes no forecast without a time; give it one as `made`"


def _events(
    draft: Draft, entries: Entries, ids: NDArray[Any], rows: Ints, given: GivenForecasts
) -> Iterator[list[Entry]]:
    """The entries as events, a batch at a time. `ids` follows `given.names`."""
    questions = np.array(list(draft.state.questions), object)
    for start in range(0, len(entries), _BATCH):
        part = slice(start, start + _BATCH)
        offsets = entries.offsets[start : start + _BATCH + 1]
        widths, flat = np.diff(offsets), entries.ppb[offsets[0] : offsets[-1]].tolist()
        if widths.min() == widths.max() > 0:
            ppb = list(zip(*[iter(flat)] * int(widths[0]), strict=True))
        else:
            ppb = [tuple(flat[a:b]) for a, b in pairwise((offsets - offsets[0]).tolist())]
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
            )
        )
        for at in np.flatnonzero(entries.kind[part] == EntryKind.withdrawal).tolist():
            f = events[at]
            events[at] = Withdrawal(f.recorded, f.question, f.forecaster, f.made, f.untimed)
        yield events
        advance("Recording forecasts", start + len(events), len(entries))
