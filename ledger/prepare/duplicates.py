"""Finds the offered forecasts that the ledger already has, and those that contradict one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foreseal.intake.names import PSEUDONYM
from foreseal.intake.zones import from_local, starts_of_dates, to_local
from foreseal.ledger.prepare.draft import Draft
from foreseal.schemas.arrays import Ints, Mask, stable_order, starts_of_runs
from foreseal.schemas.entries import Fingerprints, Streams
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import DAY, NOT_A_TIME, SECOND
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import Excluded, excluded_events, exclusions

_REPEAT_WITHIN = 3600 * SECOND


class Offered(NamedTuple):
    """All that tells one given entry from another. `made` is NOT_A_TIME where it claims no time."""

    question: Ints
    forecaster: Ints
    made: Ints
    fingerprint: Fingerprints


def compare(
    state: State, known: Streams, offered: Offered, *, last_wins: bool
) -> tuple[Mask, Mask]:
    """Which rows are duplicates, and which give other probabilities for a time already taken.

    A row with no time repeats the forecaster's last such row, or else is an update. With
    `last_wins` the same goes for rows with one time, in the order offered. Otherwise, offered rows
    that contradict each other are all in conflict: none is preferred.

    The rows of an excluded import may be imported again. A forecast that was excluded by itself
    does not return with next week's export, and leaves its time free for a mended one.
    """
    known = known[exclusions(state, known["index"]) != Excluded.with_import]
    question, forecaster, time, fingerprint = map(np.append, _offered(known), offered)
    # A name that was rejected has the number -1.
    stream = question.astype(np.int64) * (int(forecaster.max(initial=0)) + 2) + forecaster + 1
    group, old = _numbered(stream, time), len(known)
    duplicate, conflict = np.zeros((2, len(time)), bool)
    # Only rows that share a stream and a time need a closer look, and most batches have none.
    if len(rows := np.flatnonzero(np.bincount(group)[group] > 1)):
        excluded = np.pad(excluded_events(state, known["index"]), (0, len(time) - old))
        ordered = (time[rows] == NOT_A_TIME) | last_wins
        columns = group[rows], fingerprint[rows], rows >= old, excluded[rows], ordered
        duplicate[rows], conflict[rows] = _within_groups(*columns, last_wins)
    return duplicate[old:], conflict[old:]


def _offered(known: Streams) -> Offered:
    """Indexed entries as they were once offered."""
    made = np.where(known["untimed"], NOT_A_TIME, known["made"])
    return Offered(known["question"], known["forecaster"], made, known["fingerprint"])


def _within_groups(
    group: Ints,
    fingerprint: NDArray[Any],
    new: Mask,
    excluded: Mask,
    ordered: Mask,
    last_wins: bool,
) -> tuple[Mask, Mask]:
    """A group has one stream and time. The ledger's rows come first, then the `new` ones."""
    same = _numbered(group, fingerprint)
    live = ~new & ~excluded
    # Where order decides, the ledger's earlier rows may come again, as an update.
    had = np.where(ordered, _any(same, excluded) & ~_any(same, live), _any(same, ~new))
    fresh = new & ~had
    standing, last = _last(group, live), _last(group, fresh)
    conflict = fresh & (_any(group, fresh & (same != same[last])) | (~ordered & (standing >= 0)))
    conflict &= not last_wins
    unchanged = (standing >= 0) & (same[standing] == same)
    added = (np.arange(len(group)) == last) & ~unchanged
    return new & ~added & ~conflict, conflict


def just_made(state: State, known: Streams, offered: Offered) -> int | None:
    """The index of the entry that one made now would only repeat, if there is one.

    That is its stream's latest, if recent. Later on, the same numbers are a forecast reaffirmed.
    """
    _, (forecaster,), (now,), (fingerprint,) = offered
    known = known[(known["made"] > now - _REPEAT_WITHIN) & ~excluded_events(state, known["index"])]
    own = known["forecaster"] == forecaster
    if state.merges and own.any():
        accounts = np.array([state.account(name) for name in state.forecasters], object)
        own = accounts[known["forecaster"]] == accounts[forecaster]
    latest = known[own][known["made"][own].argsort(stable=True)[-1:]]
    return next(iter(latest["index"][latest["fingerprint"] == fingerprint].tolist()), None)


def _numbered(small: Ints, other: NDArray[Any]) -> Ints:
    """The same small number for rows that agree in both columns, and only for those."""
    order = np.argsort(other)
    order = order[stable_order(small[order])]
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(starts_of_runs(small[order], other[order]), dtype=np.int32) - 1
    return numbers


def _any(group: Ints, chosen: Mask) -> Mask:
    """For each row, whether any row of its group is chosen."""
    found = np.zeros(group.max() + 1, bool)
    found[group[chosen]] = True
    return found[group]


def _last(group: Ints, chosen: Mask) -> Ints:
    """For each row, the last chosen row of its group, or -1."""
    last = np.full(group.max() + 1, -1)
    np.maximum.at(last, group[chosen], np.flatnonzero(chosen))
    return last[group]


def with_rereadings(state: State, known: Streams) -> Streams:
    """The entries, and a copy of each at the time that its row would now be read as.

    After the zone or the start of day is corrected, a growing export's old rows would look new.
    """
    now, parts = state.rules, [known]
    ends = [index for index, _ in state.past_rules[1:]]
    for (first, then), stop in zip(state.past_rules, ends, strict=False):
        if (then.zone, then.day_start) != (now.zone, now.day_start):
            old = known[(known["index"] > first) & (known["index"] < stop) & ~known["untimed"]]
            for times in _rereadings(then, now, old["made"]):
                moved = old.copy()
                moved["made"] = times
                parts.append(moved[times != old["made"]])
    if len(parts) == 1:
        return known
    joined = np.concatenate(parts)
    return joined[joined["index"].argsort(stable=True)]


def _rereadings(then: Rules, now: Rules, made: Ints) -> tuple[Ints, Ints]:
    """As a time with no offset, and, where it could have been one, as a bare date."""
    local = to_local(then.zone, made)
    bare = starts_of_dates(then, local // DAY) == made
    return from_local(now.zone, local)[0], np.where(bare, starts_of_dates(now, local // DAY), made)


_CAUSE = (
    "this address repeats the forecasts of {}, whose alias was erased or not restored; remove its "
    "rows, or restore the aliases from a backup, or if it is someone else, define them first with "
    "`foreseal forecaster`"
)


def returning_rows(
    draft: Draft, known: Streams, new_addresses: list[int], offered: Offered
) -> Iterator[tuple[int, str]]:
    """The rows of each new address that repeats a pseudonym with neither alias nor erasure mark.

    A ledger restored from a snapshot has neither, and nor has an erasure by release 0.1.0. Next
    week's export would then enter the same person, and their forecasts, a second time.
    """
    if not new_addresses:
        return
    names, aliased = list(draft.state.forecasters), {name for _, name in draft.stored.aliases()}
    lost = (n for n, name in enumerate(names) if PSEUDONYM.fullmatch(name) and name not in aliased)
    orphans = [number for number in lost if not draft.was_erased(names[number])]
    theirs = known[np.isin(known["forecaster"], orphans)]
    if not len(theirs):
        return
    entries = set(zip(*(column.tolist() for column in _offered(theirs)), strict=True))
    sizes, holders = Counter(entry[1] for entry in entries), defaultdict(list)
    for question, orphan, *said in entries:
        holders[question, *said].append(orphan)

    rows = np.flatnonzero(np.isin(offered.forecaster, new_addresses))
    given = set(zip(*(column[rows].tolist() for column in offered), strict=True))
    shared = Counter(
        (who, orphan) for q, who, *said in given for orphan in holders.get((q, *said), ())
    )
    sizes.update(who for _, who, *_ in given)
    erased = draft.state.erased_forecasters
    twins = {
        who: names[orphan]
        for (who, orphan), n in shared.items()
        if n == min(sizes[who], sizes[orphan]) or names[orphan] in erased
    }
    for row, who in zip(rows.tolist(), offered.forecaster[rows].tolist(), strict=True):
        if who in twins:
            yield row, _CAUSE.format(twins[who])


def rows_from_before(draft: Draft, known: Streams, rejoined: list[int], offered: Offered) -> Mask:
    """Which rows of people who have rejoined are entries that an erased forecaster already has."""
    rows, found = (
        np.flatnonzero(np.isin(offered.forecaster, rejoined)),
        np.zeros(len(offered.made), bool),
    )
    if len(rows):
        erased = [
            draft.state.forecaster_ids.numbers[name] for name in draft.state.erased_forecasters
        ]
        theirs = _offered(known[np.isin(known["forecaster"], erased)])
        had = set(zip(theirs.question, theirs.made, theirs.fingerprint, strict=True))
        found[rows] = [
            (offered.question[r], offered.made[r], offered.fingerprint[r]) in had for r in rows
        ]
    return found
