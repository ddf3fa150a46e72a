"""Finds the offered forecasts that the ledger already has, and those that contradict one."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from foreseal.intake.names import PSEUDONYM
from foreseal.intake.zones import from_local, starts_of_dates, to_local
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.storage.indexes import Streams
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import DAY, NOT_A_TIME, SECOND
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import Excluded, excluded_events, exclusions

_REPEAT_WITHIN = 3600 * SECOND


def compare(
    state: State,
    known: Streams,
    question: Ints,
    forecaster: Ints,
    made: Ints,
    marks: NDArray[np.uint64],
    *,
    last_wins: bool,
) -> tuple[Mask, Mask]:
    """Which rows are duplicates, and which give other probabilities for a time already taken.

    A row with no time (NOT_A_TIME) repeats the forecaster's last such row, or else is an update.
    With `last_wins` the same goes for rows with one time, in the order offered.
    Otherwise, offered rows that contradict each other are all in conflict: none is preferred.
    The rows of an excluded import may be imported again. A forecast that was excluded by itself
    does not return with next week's export, and leaves its time free for a mended one.
    """
    known = known[exclusions(state, known["index"]) != Excluded.with_import]
    old = len(known)
    stream = np.append(known["question"], question).astype(np.int64) << 32
    stream |= np.append(known["forecaster"], forecaster)
    time = np.append(np.where(known["untimed"], NOT_A_TIME, known["made"]), made)
    excluded = np.append(excluded_events(state, known["index"]), np.zeros(len(made), bool))

    # Only rows that share a stream and a time need a closer look, and most batches have none.
    rows = _suspects(stream, time)
    duplicate, conflict = np.zeros(len(time), bool), np.zeros(len(time), bool)
    if len(rows):
        group = _numbered(stream[rows], time[rows])
        marks = np.append(known["fingerprint"], marks)[rows]
        ordered = (time[rows] == NOT_A_TIME) | last_wins
        duplicate[rows], conflict[rows] = _within_groups(
            group, marks, rows >= old, excluded[rows], ordered, last_wins=last_wins
        )
    return duplicate[old:], conflict[old:]


def _within_groups(
    group: Ints,
    marks: NDArray[np.uint64],
    new: Mask,
    excluded: Mask,
    ordered: Mask,
    *,
    last_wins: bool,
) -> tuple[Mask, Mask]:
    """A group has one stream and time. The ledger's rows come first, then the `new` ones."""
    same = _numbered(group, marks.view(np.int64))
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


def just_made(
    state: State, known: Streams, forecaster: int, fingerprint: int, now: int
) -> int | None:
    """The index of the entry that one made now would only repeat: its stream's latest, if that is
    the same and recent. Later on, the same numbers are a forecast reaffirmed, which is recorded.
    """
    known = known[(known["made"] > now - _REPEAT_WITHIN) & ~excluded_events(state, known["index"])]
    own = known["forecaster"] == forecaster
    if state.merges and own.any():
        accounts = np.array([state.account(name) for name in state.forecasters], object)
        own = accounts[known["forecaster"]] == accounts[forecaster]
    latest = known[own][known["made"][own].argsort(stable=True)[-1:]]
    return (
        int(latest["index"][0]) if len(latest) and latest["fingerprint"][0] == fingerprint else None
    )


def _suspects(stream: Ints, time: Ints) -> Ints:
    """The rows whose stream and time may be another row's too, in order."""
    mixed = _mix(stream, time)
    ordered = np.sort(mixed)
    if not (ordered[1:] == ordered[:-1]).any():
        return np.empty(0, np.int64)
    order = np.argsort(mixed)
    twin = np.append(ordered[1:] == ordered[:-1], False)
    return np.sort(order[twin | np.roll(twin, 1)])


def _numbered(first: Ints, second: Ints) -> Ints:
    """The same small number for rows that agree in both columns, and only for those."""
    order = np.argsort(_mix(first, second))
    differs = (np.diff(first[order]) != 0) | (np.diff(second[order]) != 0)
    if (differs & (np.diff(_mix(first, second)[order]) == 0)).any():
        order = np.lexsort((second, first))
        differs = (np.diff(first[order]) != 0) | (np.diff(second[order]) != 0)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.append(0, np.cumsum(differs))
    return numbers


def _mix(first: Ints, second: Ints) -> Ints:
    return first * 0x1E3779B97F4A7C15 + (first >> 32) * 0x2545F4914F6CDD1D + second


def _any(group: Ints, chosen: Mask) -> Mask:
    """For each row, whether any row of its group is chosen."""
    found = np.zeros(len(group), bool)
    found[group[chosen]] = True
    return found[group]


def _last(group: Ints, chosen: Mask) -> Ints:
    """For each row, the last chosen row of its group, or -1."""
    last = np.full(len(group), -1)
    np.maximum.at(last, group[chosen], np.flatnonzero(chosen))
    return last[group]


def with_rereadings(state: State, known: Streams) -> Streams:
    """The entries, and a copy of each at the time that its row would now be read as."""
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
    "this address repeats every forecast of {}, whose alias was erased or not restored; remove its "
    "rows, or restore the aliases from a backup, or if it is someone else, define them first with "
    "`foreseal forecaster`"
)


def returning_rows(
    draft: Draft,
    known: Streams,
    new_addresses: list[int],
    offered: tuple[Ints, Ints, Ints, NDArray[np.uint64]],
) -> Iterator[tuple[int, str]]:
    """The rows of each new address that repeats all that such a pseudonym has in `known`.

    `offered` is the forecaster, question, time and fingerprint of each row.
    """
    if not new_addresses:
        return
    names, aliased = list(draft.state.forecasters), {name for _, name in draft.store.aliases()}
    orphans = [
        n for n, name in enumerate(names) if PSEUDONYM.fullmatch(name) and name not in aliased
    ]
    theirs = known[np.isin(known["forecaster"], orphans)]
    if not len(theirs):
        return
    times = np.where(theirs["untimed"], NOT_A_TIME, theirs["made"])
    columns = theirs["forecaster"], theirs["question"], times, theirs["fingerprint"]
    entries = set(zip(*(column.tolist() for column in columns), strict=True))
    sizes, holders = Counter(entry[0] for entry in entries), defaultdict(list)
    for orphan, *entry in entries:
        holders[*entry].append(orphan)

    rows = np.flatnonzero(np.isin(offered[0], new_addresses))
    given = set(zip(*(column[rows].tolist() for column in offered), strict=True))
    shared = Counter(
        (who, orphan) for who, *entry in given for orphan in holders.get((*entry,), ())
    )
    twins = {who: names[orphan] for (who, orphan), n in shared.items() if n == sizes[orphan]}
    for row, who in zip(rows.tolist(), offered[0][rows].tolist(), strict=True):
        if who in twins:
            yield row, _CAUSE.format(twins[who])
