"""Decides which given forecasts are new and sound, and offers a way out only where it is safe."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from math import nan

import numpy as np
from msgspec import Struct, structs

from foreseal.intake.given import GivenForecasts
from foreseal.intake.names import email_in, tidy, unknown
from foreseal.intake.numbers import SUM_TOLERANCE
from foreseal.intake.review import Review
from foreseal.ledger.admission.entries import cell_faults, quantile_shapes, row_sums
from foreseal.ledger.prepare import duplicates, returning
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher
from foreseal.schemas.arrays import Ints, Mask, offsets_of, ranges
from foreseal.schemas.entries import UNOPENED, Entries, EntryKind, Streams, fingerprints
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen.events import Event, Forecast, ForecasterKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.state import State

# With options left out, a sum below this may be a forecast half filled in.
_NEARLY_WHOLE = 0.9
# A sum in this range is a slip in adding up.
_SLIP = (0.8, 1.25)
# Looking for a similar name is slow.
_HINTS = 20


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


def repeats(
    draft: Draft,
    given: GivenForecasts,
    matcher: NameMatcher,
    known: Streams,
    policy: Policy,
    review: Review,
) -> tuple[Mask, list[str]]:
    """Which rows the ledger has, and notices. It rejects those that contradict it or each other."""
    state, forecaster = draft.state, matcher.numbers[given.forecaster]
    offered = duplicates.Offered(
        given.question, forecaster, given.made, fingerprints(given.offsets, given.cells)
    )
    if not policy.imported and given.made[0] == draft.now:
        index = duplicates.just_made(state, known, offered)
        earlier = None if index is None else draft.stored.event(index)
        return np.array([bool(earlier) and _says(draft, earlier, given.rationales.get(0))]), []
    for row, cause in returning.returning_rows(draft, known, matcher.new_addresses, offered):
        review.reject(row, cause, "private")
    before = returning.rows_from_before(draft, known, matcher.rejoined, offered)
    known = known[np.isin(known["forecaster"], forecaster, kind="table")] if len(known) else known
    known = duplicates.with_rereadings(state, known) if policy.imported else known
    duplicate, conflict = duplicates.compare(state, known, offered, last_wins=policy.last_wins)
    notices = _unrecorded_rationales(draft, given, known, offered)
    if policy.imported:
        if (inexact := duplicates.less_exact(state, known, offered, ~duplicate)).any():
            count = plural(int(inexact.sum()), "forecast")
            notices.append(f"Taken as already recorded, with a more or less exact time: {count}.")
        before |= inexact
    if (lacking := _matching_unopened(state, given, known, offered, ~duplicate)).any():
        notices.append(
            "Not added, as they match hidden forecasts whose openings this file lacks: "
            f"{plural(int(lacking.sum()), 'row')}. `foreseal restore` takes those from a backup."
        )
        before |= lacking
    if given.by_deadline is not None and len(rows := np.flatnonzero(given.by_deadline)):
        before[rows] |= duplicates.sent_early(state, known, offered.take(rows))
    conflict &= ~before & (forecaster >= 0)
    if policy.imported and state.first_known and not state.rules.archive:
        _reject_hindsight(state, known, offered, ~duplicate & ~before, review)
    if policy.imported and (conflict.any() or (policy.last_wins and duplicate.any())):
        _reject_other_owners(given, offered, conflict | policy.last_wins, review)
        _reject_unplaced(state, known, offered, ~duplicate & ~before, review)
    for row in np.flatnonzero(conflict).tolist():
        when = "no time" if given.made[row] == NOT_A_TIME else "the same time"
        cause = (
            f"this forecaster has a different forecast on this question with {when}, here or in "
            "the ledger; give each its own time, or add --same-time last to let the later row stand"
        )
        review.reject(row, cause, "conflict")
    return (duplicate | before) & (forecaster >= 0), notices


def _matching_unopened(
    state: State, given: GivenForecasts, known: Streams, offered: duplicates.Offered, new: Mask
) -> Mask:
    """Which rows have the time of a hidden forecast whose opening is lost, and so may be it."""
    if not len(unopened := known[known["fingerprint"] == UNOPENED]):
        return np.zeros(len(new), bool)
    blank = offered._replace(fingerprint=np.full_like(offered.fingerprint, UNOPENED))
    found = duplicates.twins(unopened, blank) >= 0
    found |= duplicates.less_exact(state, unopened, blank, new)
    if given.by_deadline is not None:
        untimed = blank._replace(made=np.full_like(blank.made, NOT_A_TIME))
        found |= given.by_deadline & (duplicates.twins(unopened, untimed) >= 0)
    return found


def _reject_hindsight(
    state: State, known: Streams, offered: duplicates.Offered, new: Mask, review: Review
) -> None:
    """Rejects new rows that would replace a forecast on a question whose outcome is known."""
    resolved = [state.question_ids.numbers[id] for id in state.first_known]
    rows = np.flatnonzero(new & np.isin(offered.question, resolved))
    for row in rows[duplicates.times_taken(state, known, offered.take(rows))].tolist():
        cause = "the forecast with this time was different, and the outcome is known"
        review.reject(row, f"{cause}; restore the row", "conflict")


def _reject_other_owners(
    given: GivenForecasts, offered: duplicates.Offered, among: Mask, review: Review
) -> None:
    """Rows with one name and time may be from two people, or on two things. No row then wins."""
    rows, groups = duplicates.rivals(offered)
    # The withdrawals that ends have added are no rows of the file.
    own = np.isin(groups, groups[among[rows]]) & (given.kind[rows] == EntryKind.forecast)
    rows, groups = rows[own], groups[own]
    columns = given.unread_difference(rows, groups) if given.unread_difference else {}
    spellings = defaultdict(set)
    for group, name in zip(groups.tolist(), given.forecaster[rows].tolist(), strict=True):
        spellings[group].add(email_in(given.names[name]) or tidy(given.names[name]))
    for at, (row, group) in enumerate(zip(rows.tolist(), groups.tolist(), strict=True)):
        if len(spellings[group]) > 1:
            cause = (
                f"{some(sorted(map(repr, spellings[group])))} have different forecasts with one "
                "time, as two people would; add --id-case distinct, or remove a row"
            )
        elif name := columns.get(at):
            cause = (
                f"another row with this question, forecaster and time differs in {name!r}; if "
                "that column tells them apart, build it into an id with --column or choose with "
                "--where; if it means nothing, name it with --ignore"
            )
        else:
            continue
        if among[row]:
            review.reject(row, cause, "conflict")


def _reject_unplaced(
    state: State, known: Streams, offered: duplicates.Offered, new: Mask, review: Review
) -> None:
    """At a time that was cut, a new row would come before the entry that it shares it with."""
    rows, groups = duplicates.rivals(offered)
    cut = duplicates.less_exact(state, known, offered, np.isin(np.arange(len(new)), rows))[rows]
    for row in rows[new[rows] & np.isin(groups, groups[cut])].tolist():
        cause = "the ledger has a more exact time for another row with this one; give both in full"
        review.reject(row, cause, "conflict")


def _unrecorded_rationales(
    draft: Draft, given: GivenForecasts, known: Streams, offered: duplicates.Offered
) -> list[str]:
    if not (given.rationales and len(known)):
        return []
    rows = np.array(list(given.rationales))
    index = duplicates.twins(known, offered.take(rows))
    order = np.argsort(index)[np.count_nonzero(index < 0) :]
    pairs = zip(draft.stored.events(index[order].tolist()), rows[order].tolist(), strict=True)
    added = sum(not _says(draft, entry, given.rationales[row], erased=True) for entry, row in pairs)
    return [
        f"Not recorded, since the forecast already is: {plural(added, 'rationale')}, added or "
        "changed. A rationale goes in only with a new forecast, at a new time."
    ] * bool(added)


def _says(
    draft: Draft, entry: Event | None, rationale: str | None, *, erased: bool = False
) -> bool:
    """Whether an entry has this rationale, if there is one to have, or else an `erased` one."""
    kept = entry.rationale if isinstance(entry, Forecast) else None
    text = kept and draft.stored.text(kept)
    return rationale in (None, text) or (erased and kept is not None and text is None)


def faults(
    state: State, now: int, given: GivenForecasts, policy: Policy
) -> Iterator[tuple[int, str]]:
    """Each row whose numbers or time cannot be taken, and why."""
    widths, forecast = np.diff(given.offsets), given.kind == EntryKind.forecast
    if state.added_options:
        options = np.array([len(question.options) for question in state.questions.values()])
        for row in np.flatnonzero(forecast & (widths < options[given.question])).tolist():
            yield row, "the question has gained an option; give a row for each, naming its option"
    quantiles = quantile_shapes(state)[given.question, 0] > 0
    for row in np.flatnonzero(forecast & quantiles & (given.named < widths)).tolist():
        cause = f"only {given.named[row]} of the {widths[row]} levels have a value; give each one"
        yield row, cause
    yield from cell_faults(state, given.question, given.offsets, given.cells, widths, forecast)
    if (forecast & ~quantiles).any():
        yield from _wrong_sums(given, forecast & ~quantiles, policy)
    for row in np.flatnonzero(given.made > now).tolist():
        claimed = brief(stamp(int(given.made[row])))
        yield row, f"made ({claimed}) is in the future; check the date and the ledger's zone"
    if state.rules.archive:
        for row in np.flatnonzero(given.made == NOT_A_TIME).tolist():
            yield row, "an archive takes no forecast without a time; give it one as `made`"


def _wrong_sums(given: GivenForecasts, among: Mask, policy: Policy) -> Iterator[tuple[int, str]]:
    """Scaling mends a slip in adding up. It would make a certainty of a forecast half filled in."""
    widths, ppb = np.diff(given.offsets), given.cells
    ppb = ppb.clip(0, CERTAIN).astype(np.int64) if ppb.dtype.kind == "f" else ppb
    sums = row_sums(given.offsets, ppb)
    off = among & (np.abs(sums - CERTAIN) > SUM_TOLERANCE * widths)
    if not off.any():
        return
    # A form may have filled its empty cells with 0.
    lone = policy.imported & (row_sums(given.offsets, (ppb > 0).astype(np.int64)) == 1)
    partial = ((given.named < widths) | lone) & (sums < _NEARLY_WHOLE * CERTAIN)
    for row in np.flatnonzero(off & (partial | (not policy.normalise))).tolist():
        remedy = "mend them"
        if partial[row]:
            remedy = "give the other options theirs too, all with one time"
        elif _SLIP[0] <= sums[row] / CERTAIN <= _SLIP[1]:
            remedy = "mend them, or add --normalise"
        yield row, f"the probabilities add up to {sums[row] / CERTAIN:g}, not 1; {remedy}"


def reject_strangers(draft: Draft, given: GivenForecasts, numbers: Ints, review: Review) -> None:
    """Rejects withdrawals by unknown names. A mistyped one would leave the forecast standing."""
    who, names = numbers[given.forecaster], draft.state.forecasters
    withdrawn = given.kind == EntryKind.withdrawal
    if not (new := withdrawn & (who >= len(names))).any():
        return
    forecast = ~withdrawn
    forecast[list(review.rejected)] = False
    for done, row in enumerate(np.flatnonzero(new & ~np.isin(who, who[forecast])).tolist()):
        error = unknown(
            "forecaster", given.names[given.forecaster[row]], names if done < _HINTS else ()
        )
        review.reject(row, f"{error.summary}; a withdrawal must follow a forecast", error.code)


def reject_enrolled(
    state: State, given: GivenForecasts, numbers: Ints, new: Mask, review: Review
) -> None:
    """Rejects new rows for forecasters who have a key, since only they can sign one."""
    who = numbers[given.forecaster]
    rows = np.flatnonzero(new & (who >= 0) & (who < len(state.forecasters)))
    for row in rows[state.enrolled(who[rows], np.array(state.size))].tolist():
        cause = (
            f"{given.names[given.forecaster[row]]!r} has joined, and signs their own entries; ask "
            "them to send it from their page, and leave their rows out of a file with --unless"
        )
        review.reject(row, cause, "no-key")


def out_of_range(state: State, entries: Entries) -> int:
    """How many quantile forecasts reach outside their question's range, as by a slip of scale."""
    if entries.cells.dtype.kind != "f":
        return 0
    asked = [question.quantity for question in state.questions.values()]
    bounds = [
        tuple(map(q.number, q.range)) if q and q.levels and q.range else (nan, nan) for q in asked
    ]
    rows = np.flatnonzero(entries.widths)
    low, high = np.array(bounds)[entries.question[rows]].T
    first, last = entries.cells[entries.offsets[rows]], entries.cells[entries.offsets[rows + 1] - 1]
    return int(((first < low) | (last > high)).sum())


def without_unnamed_options(
    state: State, given: GivenForecasts
) -> tuple[GivenForecasts, list[str]]:
    """A file's rows without the last options, added out of others, that they could not name.

    Those are the rows from before the correction, or all rows where the file knows nothing of the
    option, as with a form that was never changed. They are then scored as earlier forecasts are.
    """
    starts, widths, notices = given.offsets[:-1], np.diff(given.offsets), []
    for id, splits in state.splits.items():
        options = state.questions[id].options
        rows = np.flatnonzero(given.question == state.question_ids.numbers[id])
        for option in takewhile(splits.__contains__, reversed(range(len(options)))):
            source, added = splits[option]
            rows = rows[widths[rows] == option + 1]
            nothing = given.cells[starts[rows] + option] == 0
            earlier = (given.made[rows] < added) & (given.made[rows] != NOT_A_TIME)
            lacking = bool((nothing & (given.named[rows] <= option)).all())
            widths[rows[nothing & (earlier | lacking)]] = option
            if lacking and not earlier.all():
                notices.append(
                    f"The file lacks the option {options[option]!r} of {id!r}. If that occurs, its "
                    f"forecasts are scored by what they give to {options[source]!r}."
                )
    cells = given.cells[ranges(starts, widths)]
    return structs.replace(given, offsets=offsets_of(widths), cells=cells), notices
