"""Check 7: the published scores are the sealed ones, and replay gives the same."""

import json
from bisect import bisect_left
from collections import Counter
from datetime import date
from itertools import islice, pairwise
from operator import itemgetter
from typing import Any

import msgspec

from foreseal.intake.zones import calendar_between
from foreseal.ledger.history import History
from foreseal.ledger.read.boards import method_notices, tournament_of
from foreseal.ledger.storage.decoding import MAX_FAULTS
from foreseal.ledger.storage.snapshot import SCORES, Snapshot
from foreseal.ledger.storage.source import Source
from foreseal.schemas.errors import Invalid, Refused, plural, some
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.scores import SCORES_FORMAT, Offset
from foreseal.schemas.results.verification import Finding
from foreseal.scoring.frozen.published import differences, encode_scores, published_scores
from foreseal.scoring.frozen.tournament import Tournament

# Room for a calendar of 1,100 years, and for figures that another platform spells at more length.
_SLACK = 1 << 20
# How far a revision of the zone database is taken to move a day, and how often in a year.
_MAX_REVISION = 3600
_MAX_CHANGES = 4
# In forecasts scored: what a ledger's earlier seals may cost, and what a seal or other event does.
_EARLIER_WORK, _SEAL_WORK, _FOLDED_WORK = 3_000_000, 20_000, 20


class _Header(msgspec.Struct):
    format: int
    calendar: msgspec.Raw = msgspec.Raw(b"[]")


def check_scores(history: History) -> tuple[Finding, Tournament | None]:
    """Checks the seals whose scores are at hand. Also gives the whole log's tournament, if made."""
    state, source = history.state, history.source
    *earlier, latest = state.seals or [None]
    is_last = latest is not None and state.seals[latest][0] == state.size - 1
    if isinstance(source, Snapshot):
        if latest is None or not is_last:
            cause = "a snapshot's last event must be its seal"
            return Finding().fail(cause, source.place(state.size - 1)), None
        finding, tournament = check_seal(history, latest, source, SCORES)
        finding.detail += "; last seal" if earlier else ""
        return finding, tournament
    if latest is None:
        return Finding("nothing is sealed yet", made=False), None
    place = f"{source.path}, scores of"
    finding, tournament = check_seal(history, latest, source, f"{place} {latest}")
    # Each earlier seal costs a scoring of all before it, so a long log recomputes only the last.
    budget, passed_over = _EARLIER_WORK, []
    for name, (index, _) in reversed(state.seals.items()):
        try:
            if not history.sealed_files(name):
                finding.notices += [
                    f"The scores of seal {name} are not in this file, so unchecked."
                ]
            elif name != latest:
                folded = bisect_left(history.folded, index, key=itemgetter(0))
                if (budget := budget - index - _FOLDED_WORK * folded - _SEAL_WORK) < 0:
                    passed_over.append(name)
                else:
                    finding.add(check_seal(history, name, source, f"{place} {name}")[0])
        except Invalid:
            cause = f"the row {name!r} is not what was sealed"
            finding.fail(cause, f"{source.path}, table seals")
    if passed_over:
        finding.unproved.append(
            f"That the scores of {plural(len(passed_over), 'earlier seal')} follow from the log "
            f"({some(passed_over)}). They are as sealed; verify each snapshot to recompute them."
        )
    return finding, tournament if is_last else None


def check_seal(
    history: History, name: str, holder: Source, place: str
) -> tuple[Finding, Tournament | None]:
    """Recomputes the scores that `holder` has for a seal, by the method that the seal names."""
    try:
        if (published := history.sealed_scores(name, holder)) is None:
            raise Invalid("the scores are missing")
        tournament = tournament_of(history.as_of(name), _calendar(published))
        scores = published_scores(tournament)
        found = _differences(published, computed := encode_scores(scores))
        if not (notices := _calendar_notices(tournament)):
            history.keep_scores(name, computed)
        unproved = [f"The calendar of days that seal {name} published."] * bool(notices)
        faults = method_notices(tournament.record, sealed=True, days=tournament.calendar)
        notices += [f"Seal {name}: {notice}" for notice in faults]
    except Invalid as error:
        return Finding().fail(error.summary, place), None
    except (*UNREADABLE, ValueError, Refused) as error:
        return Finding().fail(f"the scores cannot be checked: {error}", place), None
    tables = scores.numbers.tables if scores.numbers else ()
    names = {row.forecaster for table in tables for row in table.leaderboard}
    rows = len(names | {row.forecaster for row in scores.accuracy.leaderboard})
    asked = len(scores.questions) + scores.accuracy.disclosure.left_out
    detail = f"{plural(rows, 'forecaster')}, {plural(asked, 'question')}"
    return Finding(
        detail,
        notices=notices,
        unproved=unproved,
        faults=[(c, f"{place}, {at}") for at, c in found],
    ), tournament


def _calendar(published: bytes) -> tuple[Offset, ...]:
    header = msgspec.json.decode(published, type=_Header)
    if header.format != SCORES_FORMAT:
        raise Refused(f"their format, {header.format}, needs a newer Foreseal", code="newer-format")
    if len(header.calendar) > _SLACK:
        raise ValueError(f"their calendar is longer than {_SLACK:,} bytes")
    calendar = msgspec.json.decode(header.calendar, type=tuple[Offset, ...])
    dates = [date.fromisoformat(offset.date) for offset in calendar]
    if not dates or any(earlier >= later for earlier, later in pairwise(dates)):
        raise ValueError("their calendar is empty or out of order")
    return calendar


def _differences(published: bytes, computed: bytes) -> list[tuple[str, str]]:
    if published == computed:
        return []
    if len(published) > 2 * len(computed) + _SLACK:
        raise ValueError("they are over twice as long as replay gives")
    theirs = json.loads(published.decode(), object_pairs_hook=_each_key_once)
    return list(islice(differences(theirs, msgspec.json.decode(computed)), MAX_FAULTS))


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two values they take, so both would have to be right."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object in them gives a field twice")
    return fields


def _calendar_notices(tournament: Tournament) -> list[str]:
    """Zone rules do get revised, but a calendar that no revision explains is refused."""
    zone, theirs = tournament.rules.zone, tournament.calendar
    try:
        own = calendar_between(tournament.rules, *tournament.questions.span() or (0, 0))
    except Refused as error:
        return [f"The published calendar was used unchecked. {error.summary}"]
    dates = sorted(offset.date for offset in set(own) ^ set(theirs))
    if not dates:
        return []
    limit = _MAX_REVISION if "/" in zone and not zone.startswith("Etc/") else 0
    offsets = {offset.seconds for offset in own}
    added = Counter(offset.date[:4] for offset in set(theirs) - set(own))
    if max(added.values(), default=0) > _MAX_CHANGES or any(
        min(abs(offset.seconds - seconds) for seconds in offsets) > limit for offset in theirs
    ):
        raise ValueError(
            f"their calendar is not that of {zone}, from {dates[0]}, by more than a revision of "
            "the zone's rules explains (unless this machine's tzdata is out of date)"
        )
    return [
        f"This machine's data for {zone} differ from the published calendar, first on {dates[0]}. "
        "The published calendar was used, on the organiser's word; `foreseal score` uses this "
        "machine's, and shows whether that moves anyone."
    ]
