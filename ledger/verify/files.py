"""Check 1: a snapshot has the files that SHA256SUMS lists, and a ledger shows the log it holds."""

import hashlib

from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.storage.snapshot import (
    FILE_EVENTS,
    MAX_SCORES,
    MAX_SUMS,
    NAMES,
    SCORES,
    SUMS,
    Snapshot,
    parse_sums,
)
from foreseal.ledger.storage.store import Store
from foreseal.schemas.arrays import count_lines
from foreseal.schemas.errors import Invalid, plural, some
from foreseal.schemas.results.verification import Finding


def check_files(snapshot: Snapshot) -> tuple[Finding, str | None]:
    """Checks a replayed snapshot's files against SHA256SUMS, and gives the seal's hash."""
    try:
        data = snapshot.read(SUMS, MAX_SUMS)
        listed = parse_sums(data)
    except Invalid as error:
        return Finding().fail(error.summary, SUMS), None

    found, digests, present = Finding(), dict(snapshot.digests), set(snapshot.event_files)
    try:
        digests[SCORES] = hashlib.sha256(snapshot.read(SCORES, MAX_SCORES)).hexdigest()
    except Invalid as error:
        found.fail(error.summary, SCORES)
    for name, digest in listed.items():
        if digests.get(name, digest) != digest:
            found.fail(f"its SHA-256 is not the one in {SUMS}", name)
        elif name != SCORES and name not in present and not snapshot.embargoed:
            found.fail("the file is missing", name)
    for name in snapshot.in_events:
        if name not in listed:
            found.fail(f"the file is not in {SUMS}", name)
    for name, length in snapshot.lengths.items():
        last = name == snapshot.event_files[-1]
        if length != FILE_EVENTS and not (last and 0 < length < FILE_EVENTS):
            cause = f"it has {plural(length, 'line')}, and a full file has {FILE_EVENTS:,}"
            found.fail(cause, name)
    found.detail = f"{SCORES} alone" if snapshot.embargoed else plural(len(listed), "file")
    if strays := sorted({path.name for path in snapshot.path.glob("[!.]*")} - {*NAMES}):
        found.notices.append(f"No part of the snapshot, so unchecked: {some(strays)}.")
    return found, hashlib.sha256(data).hexdigest()


def check_definitions(store: Store) -> Finding:
    """Checks that a ledger file's tables, views and triggers are those of its layout."""
    cause = "it was added, dropped or redefined, so the file may not show what was signed"
    return Finding(faults=[(cause, f"{store.path}, {n}") for n in store.changed_definitions()])


def check_tables(store: Store) -> Finding:
    """Checks that the events view shows the lines that replay reads, under their own indexes."""
    end = 0
    for first, number, lines in store.chunks():
        held = count_lines(lines)
        if (first, number) != (end, held) or lines[-1:] != b"\n" or end % PAGE + held > PAGE:
            place = f"{store.place_of('events')}, row {first}"
            return Finding().fail("the row is not numbered as its lines are", place)
        end += held
    return Finding("tables and the events view; not the indexes")
