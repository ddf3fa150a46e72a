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
from foreseal.schemas.errors import Invalid, Problem, plural
from foreseal.schemas.results.verification import Finding


def check_files(snapshot: Snapshot) -> tuple[Finding, str | None]:
    """Also gives the seal's hash. The snapshot must have been replayed, which hashes its events."""
    try:
        data = snapshot.read(SUMS, MAX_SUMS)
        listed = parse_sums(data)
    except Invalid as error:
        return Finding(problems=[Problem(error.summary, SUMS, "wrong-files")]), None

    problems, digests, present = [], dict(snapshot.digests), set(snapshot.event_files)
    try:
        digests[SCORES] = hashlib.sha256(snapshot.read(SCORES, MAX_SCORES)).hexdigest()
    except Invalid as error:
        problems.append(Problem(error.summary, SCORES, "wrong-files"))
    for name, digest in listed.items():
        if digests.get(name, digest) != digest:
            problems.append(Problem(f"its SHA-256 is not the one in {SUMS}", name, "wrong-files"))
        elif name != SCORES and name not in present and not snapshot.embargoed:
            problems.append(Problem("the file is missing", name, "wrong-files"))
    for name in snapshot.in_events:
        if name not in listed:
            problems.append(Problem(f"the file is not in {SUMS}", name, "wrong-files"))
    for name, length in snapshot.lengths.items():
        last = name == snapshot.event_files[-1]
        if length != FILE_EVENTS and not (last and 0 < length < FILE_EVENTS):
            cause = f"it has {plural(length, 'line')}, and a full file has {FILE_EVENTS:,}"
            problems.append(Problem(cause, name, "wrong-files"))
    detail = f"{SCORES} alone" if snapshot.embargoed else plural(len(listed), "file")
    strays = sorted(path.name for path in snapshot.path.glob("[!.]*") if path.name not in NAMES)
    notices = (
        [f"No part of the snapshot, so unchecked: {', '.join(strays[:10])}."] if strays else []
    )
    return Finding(detail, problems, notices=notices), hashlib.sha256(data).hexdigest()


def check_definitions(store: Store) -> list[Problem]:
    cause = "it was added, dropped or redefined, so the file may not show what was signed"
    return [
        Problem(cause, f"{store.path}, {name}", "wrong-files")
        for name in store.changed_definitions()
    ]


def check_tables(store: Store) -> Finding:
    """The events view numbers lines by their chunk's place, and shows chunks that replay skips."""
    end = 0
    for first, number, lines in store.chunks():
        held = lines.count(b"\n")
        if (first, number) != (end, held) or lines[-1:] != b"\n" or end % PAGE + held > PAGE:
            place = f"{store.place_of('events')}, row {first}"
            return Finding(
                problems=[Problem("the row is not numbered as its lines are", place, "wrong-files")]
            )
        end += held
    return Finding("tables and the events view; not the indexes")
