"""Finds the offered forecasts that the ledger already has, and those that contradict one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foreseal.intake.zones import from_local, starts_of_dates, to_local
from foreseal.schemas.arrays import Ints, Mask, stable_order, starts_of_runs
from foreseal.schemas.entries import Fingerprints, Streams
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import DAY, NOT_A_TIME, SECOND
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import Excluded, excluded_events, exclusions

_REPEAT_WITHIN = 3600 * SECOND
# What a time may have been cut to, and what was added first to round it.
_CUTS = ((1000, 0), (1000, 500), (SECOND, 0), (SECOND, SECOND // 2), (60 * SECOND, 0))
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Offered(NamedTuple):
    """All that tells one given entry from another. `made` is NOT_A_TIME where it claims no time."""

    question: Ints
    forecaster: Ints
    made: Ints
    fingerprint: Fingerprints

    @classmethod
    def of(cls, known: Streams) -> "Offered":
        """Indexed entries as they were once offered."""
        made = np.where(known["untimed"], NOT_A_TIME, known["made"])
        return cls(known["question"], known["forecaster"], made, known["fingerprint"])

    def take(self, rows: Ints) -> "Offered":
        """A copy of these rows."""
        return Offered._make(column[rows] for column in self)


def without_excluded_imports(state: State, known: Streams) -> Streams:
    """The entries that a file may repeat. Those of an excluded import may be imported again."""
    kept: Streams = known[exclusions(state, known["index"]) != Excluded.with_import]
    return kept


def compare(
    state: State, known: Streams, offered: Offered, *, last_wins: bool
) -> tuple[Mask, Mask]:
    """Which rows are duplicates, and which give other probabilities for a time already taken.

    A row with no time repeats the forecaster's last such row, or else is an update. With
    `last_wins` the same goes for rows with one time, in the order offered. Otherwise, offered rows
    that contradict each other are all in conflict: none is preferred.

    A forecast that was excluded by itself does not return with next week's export, and leaves its
    time free for a mended one.
    """
    known = without_excluded_imports(state, known)
    question, forecaster, time, fingerprint = Offered._make(
        map(np.append, Offered.of(known), offered)
    )
    group, old = _numbered(_streams(question, forecaster), time), len(known)
    duplicate, conflict = np.zeros((2, len(time)), bool)
    # Only rows that share a stream and a time need a closer look, and most batches have none.
    if len(rows := np.flatnonzero(np.bincount(group)[group] > 1)):
        excluded = np.pad(excluded_events(state, known["index"]), (0, len(time) - old))
        ordered = (time[rows] == NOT_A_TIME) | last_wins
        columns = group[rows], fingerprint[rows], rows >= old, excluded[rows], ordered
        duplicate[rows], conflict[rows] = _within_groups(*columns, last_wins)
    return duplicate[old:], conflict[old:]


def rivals(offered: Offered) -> tuple[Ints, Ints]:
    """The rows that share a stream and a time with a different one, and the group of each."""
    group = _numbered(_streams(offered.question, offered.forecaster), offered.made)
    last = _last(group, np.ones(len(group), bool))
    rows = np.flatnonzero(_any(group, offered.fingerprint != offered.fingerprint[last]))
    return rows, group[rows]


def twins(known: Streams, offered: Offered) -> Ints:
    """For each row, the index of an entry that says the same at the same time, or -1."""
    if not len(known):
        return np.full(len(offered.made), -1)
    had, keys = _keys(Offered.of(known)), _keys(offered)
    order = np.argsort(had)
    at = order[np.searchsorted(had, keys, sorter=order).clip(max=len(had) - 1)]
    return np.where(had[at] == keys, known["index"][at], -1)


def said_nearby(rows: Offered, others: Offered) -> Mask:
    """For each row, whether one of the others says the same less than a day before or after."""
    at = _latest(_keys(others, 0), others.made, _keys(rows, 0), rows.made + DAY)
    return np.append(others.made, NOT_A_TIME)[at] > rows.made - DAY


def untimed_since(known: Streams, rows: Offered) -> Ints:
    """When each row was recorded with no time, or NOT_A_TIME.

    Only the last such entry of its stream, up to the row's `made`, can be the row.
    """
    known = known[known["untimed"]]
    at = _latest(_stream_keys(Offered.of(known)), known["made"], _stream_keys(rows), rows.made + 1)
    same = np.append(known["fingerprint"], np.uint64(0))[at] == rows.fingerprint
    return np.where(same, np.append(known["made"], NOT_A_TIME)[at], NOT_A_TIME)


def sent_early(state: State, known: Streams, due: Offered) -> Mask:
    """Which rows, dated by a deadline that has passed, were recorded before it with no time.

    An entry is the row of the next deadline only: a later round may go back to its numbers.
    """
    if not known["untimed"].any():
        return np.zeros(len(due.made), bool)
    how, streams = exclusions(state, known["index"]), _stream_keys(due)
    previous = np.append(due.made, NOT_A_TIME)[_latest(streams, due.made, streams, due.made)]
    sent = untimed_since(known[how != Excluded.with_import], due)
    excluded = untimed_since(known[how == Excluded.by_itself], due)
    return np.asarray(np.maximum(sent, excluded) > previous)


def _latest(keys: Fingerprints, times: Ints, wanted: Fingerprints, before: Ints) -> Ints:
    """For each wanted key: the position of the last that has it and an earlier time, or -1."""
    key, asked = np.append(wanted, keys), len(wanted)
    order = np.lexsort((np.append(before, times), key))
    last = order[np.maximum.accumulate(np.where(order >= asked, np.arange(len(key)), 0))]
    found = np.empty(len(key), np.int64)
    found[order] = np.where((last >= asked) & (key[last] == key[order]), last - asked, -1)
    return found[:asked]


def times_taken(state: State, known: Streams, offered: Offered) -> Mask:
    """Which rows claim the time of an entry of their stream that counts."""
    if not len(offered.made):
        return np.zeros(0, bool)
    held = Offered.of(known[~known["untimed"] & ~excluded_events(state, known["index"])])
    new, old = (rows._replace(fingerprint=0 * rows.fingerprint) for rows in (offered, held))
    return np.isin(_keys(new), _keys(old))


def less_exact(state: State, known: Streams, offered: Offered, fresh: Mask) -> Mask:
    """Which `fresh` rows are entries whose time lost its fraction, seconds or clock on the way.

    Spreadsheets cut them, and round fractions. An entry that a row matches exactly is no other's.
    """
    found, rows = np.zeros(len(fresh), bool), np.flatnonzero(fresh & (offered.made != NOT_A_TIME))
    if not (len(known) and len(rows)):
        return found
    known = without_excluded_imports(state, known[~known["untimed"]])
    new, held = offered.take(rows), Offered.of(known)
    old = held.take(np.flatnonzero(np.isin(_keys(held, 0), _keys(new, 0))))
    if len(old.made):
        old = old.take(np.flatnonzero(~np.isin(_keys(old), _keys(offered))))
    if not len(old.made):
        return found
    keys, dates = _keys(new), to_local(state.rules.zone, old.made) // DAY
    found[rows] = np.isin(keys, _keys(old, starts_of_dates(state.rules, dates)))
    both = Offered._make(map(np.append, new, held))
    for unit, half in _CUTS:
        found[rows] |= np.isin(keys, _keys(old, (old.made + half) // unit * unit))
        cut = both._replace(made=(both.made + half) // unit * unit)
        if (later := np.isin(_keys(new, cut.made[: len(rows)]), _keys(old))).any():
            # After another forecast in the same minute, the first one again is an update.
            later &= ~np.isin(np.arange(len(rows)), rivals(cut)[0])
            found[rows] |= later
    return found


def _keys(rows: Offered, made: Ints | int | None = None) -> Fingerprints:
    """A 64-bit digest of all that each row says, with its own time or another."""
    key = rows.fingerprint
    for column in (rows.question, rows.forecaster, rows.made if made is None else made):
        key = (key ^ (key >> np.uint64(29))) * _ODD + np.asarray(column, np.int64).view(np.uint64)
    return key


def _stream_keys(rows: Offered) -> Fingerprints:
    return _keys(rows._replace(fingerprint=np.zeros_like(rows.fingerprint)), 0)


def _streams(question: Ints, forecaster: Ints) -> Ints:
    """A name that was rejected has the number -1."""
    return question.astype(np.int64) * (int(forecaster.max(initial=0)) + 2) + forecaster + 1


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
            for times in rereadings(then, now, old["made"]):
                moved = old.copy()
                moved["made"] = times
                parts.append(moved[times != old["made"]])
    if len(parts) == 1:
        return known
    joined = np.concatenate(parts)
    return joined[joined["index"].argsort(stable=True)]


def rereadings(then: Rules, now: Rules, made: Ints) -> tuple[Ints, Ints]:
    """Instants read by other rules: as times with no offset, and as bare dates where they fit."""
    local = to_local(then.zone, made)
    bare = starts_of_dates(then, local // DAY) == made
    return from_local(now.zone, local)[0], np.where(bare, starts_of_dates(now, local // DAY), made)
