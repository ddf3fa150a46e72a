"""Check 1 for a ledger: what SQL shows of the file is the log that replay reads."""

from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.storage.store import Store
from foreseal.ledger.verify.finding import Finding
from foreseal.schemas.errors import Problem


def check_definitions(store: Store) -> list[Problem]:
    cause = "it was added, dropped or redefined, so the file may not show what was signed"
    return [Problem(cause, f"{store.path}, {name}") for name in store.changed_definitions()]


def check_tables(store: Store) -> Finding:
    """The events view numbers lines by their chunk's place, and shows chunks that replay skips."""
    sql = "SELECT first, count, CAST(ifnull(lines, '') AS BLOB) FROM chunks WHERE first >= ?"
    after, end = -(1 << 63), 0
    while rows := store.run(f"{sql} ORDER BY first LIMIT 16", after):
        for first, number, lines in rows:
            held = lines.count(b"\n")
            if (first, number) != (end, held) or lines[-1:] != b"\n" or end % PAGE + held > PAGE:
                cause = "the row is not numbered as its lines are"
                return Finding(problems=[Problem(cause, f"{store.place_of_all()}, row {first}")])
            after, end = first + 1, first + held
    return Finding("tables and the events view; not the indexes")
